"""Expands the files, directories and globs that a question attaches into file paths."""

from __future__ import annotations

import os
from itertools import islice

from q.core.errors import InputError, InputTooLargeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from q.core.environment import Environment

MAX_FILES = 100
_MAX_GLOB_MATCHES = 100_000  # before ignored files are removed
_WILDCARDS = frozenset("*?[")
_FEWER_FILES_HINT = "Attach fewer, or let the model search them with -a."


def expand_patterns(env: Environment, patterns: list[str]) -> list[str]:
    """Return the files of `patterns`. A glob is unexpanded if quoted, after `--file=`, or under zsh's noglob."""
    paths: dict[str, None] = {}
    for pattern in patterns:
        paths |= dict.fromkeys(_expand_pattern(env, pattern))
        if len(paths) > MAX_FILES:
            message = f"{escape_path(pattern)} makes more than {MAX_FILES} files to attach."
            raise InputTooLargeError(message, _FEWER_FILES_HINT)
    return list(paths)


def escape_path(path: str) -> str:
    return path if path.isprintable() else repr(path)[1:-1]


def _expand_pattern(env: Environment, pattern: str) -> list[str]:
    if not pattern:
        raise InputError("-f was given an empty name.")
    path = pattern if os.path.lexists(os.path.join(env.cwd, pattern)) else os.path.expanduser(pattern)
    if os.path.isdir(full_path := os.path.join(env.cwd, path)):
        return _expand_directory(env, path)
    if os.path.lexists(full_path) or _WILDCARDS.isdisjoint(path):
        return [path]
    return _expand_glob(env, path)


def _expand_directory(env: Environment, directory: str) -> list[str]:
    from q.tools.project.file_tree import list_text_files

    if paths := list_text_files(env, directory, MAX_FILES + 1).paths:
        return paths
    hint = "Ignored, binary and secret files are left out. To attach one, name it."
    raise InputError(f"The directory {escape_path(directory)} has no text files.", hint)


def _expand_glob(env: Environment, pattern: str) -> list[str]:
    from glob import iglob

    from q.tools.project.file_tree import filter_glob_matches

    matches = sorted(islice(iglob(pattern, root_dir=env.cwd, recursive=True), _MAX_GLOB_MATCHES + 1))
    if len(matches) > _MAX_GLOB_MATCHES:
        message = f"{escape_path(pattern)} matches more than {_MAX_GLOB_MATCHES:,} paths."
        raise InputTooLargeError(message, _FEWER_FILES_HINT)
    wildcard_index = next(index for index, character in enumerate(pattern) if character in _WILDCARDS)
    # A link to a parent directory gives one file many paths.
    matches = sorted(
        {os.path.realpath(os.path.join(env.cwd, path)): path for path in sorted(matches, key=len)[::-1]}.values()
    )
    if paths := filter_glob_matches(env, matches, os.path.dirname(pattern[:wildcard_index]) or "."):
        return paths
    hint = "Ignored and secret files are left out. To attach one, name it." if matches else ""
    raise InputError(f"No file matches {escape_path(pattern)}.", hint)
