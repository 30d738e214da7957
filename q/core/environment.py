"""The immutable process state of one request. The daemon serves many clients, so no code reads `os.environ`."""

from __future__ import annotations

import os
import stat
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Final


class Environment:
    """The client's environment variables, working directory, PID and time zone offset in seconds."""

    __slots__ = ("cwd", "pid", "utc_offset", "variables")

    def __init__(self, variables: Mapping[str, str], cwd: str, pid: int, utc_offset: int | None = None) -> None:
        self.variables: Final = variables
        self.cwd: Final = cwd
        self.pid: Final = pid
        self.utc_offset: Final = time.localtime().tm_gmtoff if utc_offset is None else utc_offset

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Environment) and self.to_tuple() == other.to_tuple()

    def to_tuple(self) -> tuple[dict[str, str], str, int, int]:
        """Return the constructor's arguments, in types that `marshal` accepts."""
        return dict(self.variables), self.cwd, self.pid, self.utc_offset

    def with_variables(self, variables: Mapping[str, str]) -> Environment:
        """Return a copy in which `variables` are added or replaced."""
        return Environment({**self.variables, **variables}, self.cwd, self.pid, self.utc_offset)

    def get_variable(self, name: str) -> str:
        """Return the value of the variable `name`, or "" if it is unset."""
        return self.variables.get(name, "")

    @property
    def program_name(self) -> str:
        """The command that the user types to run q. Every message that suggests a command uses it."""
        return self.get_variable("Q_NAME") or "q"

    @property
    def home_directory(self) -> str:
        return self.get_variable("HOME") or os.path.expanduser("~")

    @property
    def search_path(self) -> str:
        """PATH, with relative entries resolved against `cwd`."""
        directories = (self.get_variable("PATH") or os.defpath).split(":")
        return ":".join(os.path.join(self.cwd, directory) for directory in directories)

    @property
    def config_directory(self) -> str:
        return self._get_xdg_directory("XDG_CONFIG_HOME", ".config")

    @property
    def state_directory(self) -> str:
        return self._get_xdg_directory("XDG_STATE_HOME", ".local/state")

    @property
    def runtime_directory(self) -> str:
        """The directory for sockets and command records. The shell scripts compute the same path."""
        base_directory = self.get_variable("XDG_RUNTIME_DIR")
        # After `su`, XDG_RUNTIME_DIR can still name the previous user's directory.
        if os.path.isdir(base_directory) and os.stat(base_directory).st_uid == os.geteuid():
            return os.path.join(base_directory, "q")
        return os.path.join(self.get_variable("TMPDIR") or "/tmp", f"q-{os.geteuid()}")

    @property
    def current_date(self) -> str:
        """The ISO date in the client's time zone."""
        return time.strftime("%Y-%m-%d", time.gmtime(time.time() + self.utc_offset))

    def _get_xdg_directory(self, variable: str, default_path: str) -> str:
        base_directory = self.get_variable(variable)
        if not os.path.isabs(base_directory):
            base_directory = os.path.join(self.home_directory, default_path)
        return os.path.join(base_directory, "q")


def ensure_private_directory(path: str) -> str:
    """Create the directory `path` if it is missing, and return it. Refuse a link, or another user's directory."""
    os.makedirs(path, 0o700, exist_ok=True)
    status = os.lstat(path)
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid():
        from q.core.errors import StorageError

        raise StorageError(f"{path} is not a directory that you own.", "Remove it, or set XDG_RUNTIME_DIR.")
    return path
