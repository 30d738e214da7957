"""Programs, aliases and functions that have q's name."""

from __future__ import annotations

import os
import re
from contextlib import suppress

from q.core.environment import Environment

_MAX_FILE_COUNT = 100
_MAX_FILE_BYTES = 1_000_000
_COMMAND_START = r"(?m)^(?:[^#\n]*(?:[;&|{]|\bthen|\belse))?[ \t]*"
_SOURCE_COMMAND = re.compile(rf"{_COMMAND_START}(?:source|\.)[ \t]+([^\s;&|]+)")


def find_conflicting_program(name: str, env: Environment) -> str | None:
    """Return the path of a program on PATH that is called `name` and is not q, such as Amazon Q."""
    for directory in filter(None, env.get_variable("PATH").split(os.pathsep)):
        path = os.path.join(directory, name)
        if os.path.isfile(path) and os.access(path, os.X_OK):
            with suppress(PermissionError), open(path, "rb") as program:
                # A version manager's shim forwards to whatever is installed, which is q here.
                if re.search(rb"from q\.cli import|\b(pyenv|asdf)\"? exec ", program.read(2048)):
                    continue
            return path
    return None


def find_hiding_definition(name: str, startup_paths: list[str], env: Environment) -> str | None:
    """Describe an alias or function called `name` in `startup_paths`, or in the files that they source.

    The files are read and not run, since running them has side effects. A definition that calls q does not count.
    """
    escaped_name = re.escape(name)
    definition_pattern = re.compile(
        rf"{_COMMAND_START}(?:alias[ \t]+(?:[^\n;]*[ \t])??['\"]?{escaped_name}['\"]?=(?P<alias>'[^']*'|\"[^\"]*\"|\S*)"
        rf"|(?:function[ \t]+{escaped_name}[\s({{]|{escaped_name}[ \t]*\(\))(?P<function>[^}}]{{0,2000}}))"
    )
    paths = list(startup_paths)
    for path in paths:
        text = _read_script(path)
        for match in definition_pattern.finditer(text):
            kind = match.lastgroup or ""
            if not re.search(rf"(?<![\w:.-]){escaped_name}(?![\w.-])", match[kind]):
                return f"{kind} {name} in {path}"
        for word in _SOURCE_COMMAND.findall(text):
            sourced_path = _expand_path(word, os.path.dirname(path), env)
            if sourced_path not in paths and len(paths) < _MAX_FILE_COUNT and "/shell/q." not in sourced_path:
                paths.append(sourced_path)
    return None


def _read_script(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    with suppress(OSError), open(path, "rb") as file:
        return os.fsdecode(file.read(_MAX_FILE_BYTES))
    return ""


def _expand_path(word: str, directory: str, env: Environment) -> str:
    """Expand `~` and variables in `word`. ZDOTDIR need not be exported, so it defaults to `directory`."""
    variables = {"ZDOTDIR": directory, **env.variables}
    path = re.sub(r"^~(?=/)", "$HOME", re.sub("['\"]", "", word))
    path = re.sub(r"\$\{(\w+)[^}]*\}|\$(\w+)", lambda match: variables.get(match[1] or match[2], ""), path)
    return os.path.join(env.home_directory, path)
