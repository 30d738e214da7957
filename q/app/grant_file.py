"""permissions.json, which holds the grants that outlast one question."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from q.core.environment import Environment
from q.core.errors import StorageError

if TYPE_CHECKING:
    from q.platform.process_identity import ShellIdentity

FORMAT_VERSION = 1


class Grant(NamedTuple):
    """An empty `project`, `shell` or `conversation_id` means that the grant is not limited to one."""

    name: str
    project: str = ""
    shell: ShellIdentity | None = None
    conversation_id: str = ""

    @property
    def has_expired(self) -> bool:
        """True if `shell` has exited. In a shared home directory, another host's processes are not visible."""
        from q.platform.process_identity import has_shell_exited

        return bool(self.shell and self.shell.host == os.uname().nodename and has_shell_exited(self.shell))


def get_grants_path(env: Environment) -> str:
    return os.path.join(env.state_directory, "permissions.json")


def load_grants(env: Environment) -> list[Grant]:
    """Return the stored grants, including expired ones. Raise StorageError if the file cannot be trusted."""
    path = get_grants_path(env)
    try:
        with open(path, "rb") as file:
            # A checked-out file is not private, so a project gains nothing by pointing XDG_STATE_HOME at itself.
            if (status := os.fstat(file.fileno())).st_uid != os.geteuid() or status.st_mode & 0o077:
                raise ValueError("expected a file that you own, with mode 600")
            document = json.load(file)
        if document["version"] != FORMAT_VERSION:
            raise ValueError(f"expected version {FORMAT_VERSION}, not {document['version']!r}")
        return [_parse_grant(entry) for entry in document["grants"]]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        reason = "a field is missing or has the wrong type" if isinstance(error, KeyError | TypeError) else reason
        hint = f"Its grants do not apply. To remove it: {env.program_name} permissions revoke"
        raise StorageError(f"Cannot use {path}: {reason}.", hint) from None


def update_grants(env: Environment, transform: Callable[[list[Grant]], list[Grant]]) -> None:
    """Replace the unexpired grants with the result of `transform`, under a lock."""
    from q.core.files import lock_directory, write_atomically

    try:
        with lock_directory(env.state_directory):
            grants = transform([grant for grant in load_grants(env) if not grant.has_expired])
            document = {"version": FORMAT_VERSION, "grants": [*map(_serialize_grant, dict.fromkeys(grants))]}
            write_atomically(get_grants_path(env), f"{json.dumps(document, indent=2)}\n".encode())
    except OSError as error:
        raise StorageError(f"Cannot write {get_grants_path(env)}: {error.strerror}.") from None


def delete_grants(env: Environment) -> None:
    """Delete the file, even if it is invalid."""
    from q.core.files import lock_directory

    with lock_directory(env.state_directory), suppress(FileNotFoundError):
        os.unlink(get_grants_path(env))


def _parse_grant(entry: dict[str, Any]) -> Grant:
    from q.platform.process_identity import ShellIdentity

    shell = None if entry["shell"] is None else ShellIdentity(**entry["shell"])
    texts = (entry["name"], entry["project"], entry["conversationId"])
    has_valid_shell = not shell or (isinstance(shell.pid, int) and 0 < shell.pid < 1 << 31)
    if not (has_valid_shell and all(isinstance(text, str) for text in texts)):
        raise TypeError
    return Grant(entry["name"], entry["project"], shell, entry["conversationId"])


def _serialize_grant(grant: Grant) -> dict[str, object]:
    shell = grant.shell._asdict() if grant.shell else None
    return {"name": grant.name, "project": grant.project, "shell": shell, "conversationId": grant.conversation_id}
