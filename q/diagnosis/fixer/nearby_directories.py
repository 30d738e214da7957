"""Bounded searches of the directories above and below the working directory."""

from __future__ import annotations

import os
from itertools import islice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_MAX_ANCESTORS = 6
_MAX_ENTRIES = 500  # in a larger directory, a match cannot be shown to be the only one
_MAX_GRANDCHILD_PARENTS = 30
_DEPENDENCY_DIRECTORIES = ("node_modules", "vendor", "venv", "site-packages", "third_party", "__pycache__")


def list_ancestors(directory: str, home_directory: str) -> list[str]:
    """Return `directory` and its ancestors, nearest first, up to the repository's root or `home_directory`."""
    directories = [os.path.normpath(directory)]
    while len(directories) <= _MAX_ANCESTORS and directories[-1] != os.path.normpath(home_directory):
        parent_directory = os.path.dirname(directories[-1])
        if parent_directory in ("/", "", "/tmp") or os.path.exists(f"{directories[-1]}/.git"):
            break
        directories.append(parent_directory)
    return directories


def list_subdirectories(directory: str) -> list[str]:
    """Return the paths of the subdirectories of `directory`, or none if it has more than `_MAX_ENTRIES` entries."""
    try:
        with os.scandir(directory) as iterator:
            entries = list(islice(iterator, _MAX_ENTRIES + 1))
            return sorted(entry.path for entry in entries if entry.is_dir()) if len(entries) <= _MAX_ENTRIES else []
    except OSError:
        return []


def find_nearby_directory(directory: str, home_directory: str, is_match: Callable[[str], bool]) -> str | None:
    """Return the relative path of the only match among the ancestors and children, or else the grandchildren."""
    children = _list_source_directories(directory)
    matches = [
        *islice(filter(is_match, list_ancestors(directory, home_directory)[1:]), 1),
        *filter(is_match, children),
    ]
    # Two levels below the home directory are unrelated projects.
    if not matches and len(children) <= _MAX_GRANDCHILD_PARENTS and not _is_same_path(directory, home_directory):
        matches = [path for child in children for path in _list_source_directories(child) if is_match(path)]
    relative_path = os.path.relpath(matches[0], directory) if len(matches) == 1 else None
    return f"./{relative_path}" if relative_path and relative_path[0] in "-+" else relative_path


def _is_same_path(first_path: str, second_path: str) -> bool:
    return os.path.normpath(first_path) == os.path.normpath(second_path)


def _list_source_directories(directory: str) -> list[str]:
    return [
        path
        for path in list_subdirectories(directory)
        if (name := os.path.basename(path))[0] != "." and name not in _DEPENDENCY_DIRECTORIES
    ]
