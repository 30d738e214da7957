"""Runs git's read-only queries, with every setting disabled through which a repository could start a program."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Sequence

from q.core.environment import Environment
from q.tools.project.errors import FileAccessError
from q.tools.project.paths import find_project_root, is_within

_INHERITED_VARIABLES = ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")
# A partial clone fetches missing objects on demand, which would run the repository's core.sshCommand.
_FIXED_VARIABLES = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
_FIXED_OPTIONS = ("--no-pager", "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null")


def find_git_program(env: Environment) -> str | None:
    """Return the path of git. A relative PATH entry, or one in the project, could supply the project's own program."""
    root = find_project_root(env)
    for directory in filter(os.path.isabs, f"{env.get_variable('PATH')}:{os.defpath}".split(":")):
        path = os.path.join(directory, "git")
        # The default directories are trusted even if the working directory is /usr.
        is_trusted = directory in os.defpath.split(":") or not (root and is_within(directory, root))
        if is_trusted and os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    return None


def run_git(env: Environment, directory: str, arguments: Sequence[str], timeout_seconds: float) -> str | None:
    """Return the output of git in `directory`, decoded like file names, or None if git fails or is missing."""
    if not (program := find_git_program(env)):
        return None
    variables = {name: env.variables[name] for name in _INHERITED_VARIABLES if name in env.variables}
    try:
        result = subprocess.run(
            [program, *_FIXED_OPTIONS, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            cwd=directory,
            env=variables | _FIXED_VARIABLES,
            timeout=timeout_seconds,
        )
    except subprocess.TimeoutExpired:
        raise FileAccessError(f"git exceeded the timeout of {timeout_seconds:g} s in {directory}.") from None
    except OSError:
        return None
    return None if result.returncode else os.fsdecode(result.stdout)
