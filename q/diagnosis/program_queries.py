"""Find programs on the user's PATH, and run read-only queries with well-known ones."""

from __future__ import annotations

import os
import time

from q.core.text import decode_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from q.core.environment import Environment

SHELL_BUILTINS = """
    . : [ [[ } alias autoload bg bind bindkey break builtin case cd command compdef compgen complete continue declare
    dirs disown done echo enable esac eval exec exit export false fc fg fi for function getopts hash help history jobs
    kill let local logout mapfile popd printf pushd pwd read readarray readonly rehash return select set setopt shift
    shopt source test time times trap true type typeset ulimit umask unalias unset unsetopt wait whence which
""".split()  # noqa: SIM905

QUERY_TIMEOUT_SECONDS = 2.0
# Request uncoloured English output, and stop launchers from downloading a toolchain or checking for updates.
_QUERY_VARIABLES = {
    "LC_ALL": "C",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "CHECKPOINT_DISABLE": "1",
    "COREPACK_ENABLE_NETWORK": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "",  # an older git would fetch a partial clone's missing objects
    "GOTOOLCHAIN": "local",
    "RUSTUP_AUTO_INSTALL": "0",
    "npm_config_update_notifier": "false",
}


def is_executable(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def find_executable(name: str, directories: Iterable[str]) -> str | None:
    """Like `shutil.which`. Nothing else on the fixer's path imports shutil, which takes longer than a whole fix."""
    return next(filter(is_executable, (os.path.join(directory, name) for directory in directories)), None)


def query_program(
    argv: list[str], env: Environment, cwd: str, deadline: float | None = None, **extra_variables: str
) -> str:
    """Return the output of `argv`, or "" if the program is missing or times out. `argv` must be trusted.

    The program runs in `/`, where no project's configuration or plugins apply. A program that belongs to the project
    at `cwd`, such as one in `node_modules/.bin`, is never run. `deadline` is a `time.monotonic` value.
    """
    path_entries = env.get_variable("PATH").split(":")
    directories = [entry for entry in path_entries if _is_trusted_directory(entry, env.home_directory, cwd)]
    executable = None if "/" in argv[0] else find_executable(argv[0], directories)
    timeout = min(QUERY_TIMEOUT_SECONDS, deadline - time.monotonic()) if deadline else QUERY_TIMEOUT_SECONDS
    if not executable or timeout <= 0:
        return ""
    import signal
    import subprocess

    try:
        process = subprocess.Popen(
            [executable, *argv[1:]],
            cwd="/",
            env={**env.variables, **_QUERY_VARIABLES, "PATH": ":".join(directories), **extra_variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except OSError:
        return ""
    with process:
        try:
            return decode_text(process.communicate(timeout=timeout)[0])
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return ""


def _is_trusted_directory(directory: str, home_directory: str, cwd: str) -> bool:
    """Return False if the PATH entry `directory` is relative, is ~/bin, or is inside the project at `cwd`."""
    if not os.path.isabs(directory):
        return False
    # If `cwd` is a subdirectory, the project root is the directory that contains .venv/bin or node_modules/.bin.
    grandparent = _add_trailing_slash(os.path.dirname(os.path.dirname(os.path.normpath(directory))))
    directory, home_directory, cwd = map(_add_trailing_slash, (directory, home_directory, cwd))
    project_roots = [cwd, grandparent] if cwd.startswith(grandparent) else [cwd]
    # The home directory and its ancestors are not projects: the user's own tools are installed below them.
    is_in_project = any(directory.startswith(root) and not home_directory.startswith(root) for root in project_roots)
    return directory not in (cwd, f"{home_directory}bin/") and not is_in_project


def _add_trailing_slash(path: str) -> str:
    return os.path.normpath(path).rstrip("/") + "/"
