"""Finds the secret files in a project's subdirectories, such as api/.env. This runs before each confined command."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from q.core.environment import Environment
from q.tools.project.errors import FileAccessError
from q.tools.project.git import run_git
from q.tools.project.paths import find_work_tree
from q.tools.project.secret_files import is_secret_entry, is_secret_file

MAX_SCANNED_ENTRIES = 2000  # bounds the time that the scan adds to a command
_GIT_TIMEOUT_SECONDS = 2
_SKIPPED_DIRECTORIES = frozenset({".git", "node_modules", "site-packages", "__pycache__"})


def list_nested_secret_files(env: Environment, project_root: str) -> set[str]:
    """Return the real paths of the untracked secret files and directories among the shallowest entries.

    Denying a tracked file would not hide it from `git show`, and could make `git status` report it as modified.
    """
    paths_by_work_tree = defaultdict[str | None, set[str]](set)
    for entry in islice(_walk_breadth_first(project_root), MAX_SCANNED_ENTRIES):
        if is_secret_entry(entry.name, entry.path) and is_secret_file(entry.path):
            directory = os.path.dirname(entry.path)
            if directory != project_root:
                paths_by_work_tree[find_work_tree(directory)].add(entry.path)
    return {
        os.path.realpath(path)
        for work_tree, paths in paths_by_work_tree.items()
        for path in (paths - _list_tracked_paths(env, work_tree, paths) if work_tree else paths)
        if os.path.exists(path)
    }


def _walk_breadth_first(root: str) -> Iterator[os.DirEntry[str]]:
    directories = [root]
    for directory in directories:
        with suppress(OSError), os.scandir(directory) as entries:
            for entry in entries:
                yield entry
                if entry.is_dir(follow_symlinks=False) and entry.name not in _SKIPPED_DIRECTORIES:
                    directories.append(entry.path)


def _list_tracked_paths(env: Environment, work_tree: str, paths: set[str]) -> set[str]:
    output = None
    with suppress(FileAccessError):
        output = run_git(env, work_tree, ["--literal-pathspecs", "ls-files", "-z", "--", *paths], _GIT_TIMEOUT_SECONDS)
    return {os.path.join(work_tree, path) for path in (output or "").split("\0")}
