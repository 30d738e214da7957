"""Selects the text files of a directory or a glob: not ignored, not secret, not binary and not behind a link."""

from __future__ import annotations

import os
import stat
from collections.abc import Generator, Iterable
from contextlib import closing
from itertools import groupby, islice
from typing import NamedTuple

from q.core.environment import Environment
from q.tools.project.errors import FileAccessError
from q.tools.project.gitignore import list_unignored_paths
from q.tools.project.paths import (
    find_work_tree,
    get_secret_identities,
    is_within,
    list_private_directories,
    resolve_path,
)
from q.tools.project.secret_files import is_secret_directory, is_secret_entry, is_secret_file

BINARY_PROBE_BYTES = 8000  # as in git
UTF16_BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff")
OPEN_FLAGS = os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW | os.O_NOCTTY


class TextFileList(NamedTuple):
    paths: list[str]
    is_truncated: bool


def is_binary(first_bytes: bytes) -> bool:
    return first_bytes.find(0, 0, BINARY_PROBE_BYTES) >= 0 and not first_bytes.startswith(UTF16_BYTE_ORDER_MARKS)


def list_text_files(env: Environment, directory: str, max_count: int) -> TextFileList:
    """Return the first `max_count` text files under `directory`. Each path starts with `directory` as given."""
    real_directory = os.path.realpath(resolve_path(env, directory))
    if not os.path.isdir(real_directory) or not os.access(real_directory, os.R_OK | os.X_OK):
        raise FileAccessError(f"Cannot list {directory}: it is not a readable directory.")
    with closing(open_regular_files(env, real_directory)) as files:
        text_paths = (path for path, descriptor, _ in files if _has_text(descriptor))
        paths = [os.path.join(directory, path) for path in islice(text_paths, max_count + 1)]
    return TextFileList(paths[:max_count], len(paths) > max_count)


def filter_glob_matches(env: Environment, paths: Iterable[str], base_directory: str = ".") -> list[str]:
    """Return those of `paths` that are regular files, and neither ignored nor secret, in their original order.

    `base_directory` is the part of the glob before its first wildcard. A match that a link leads out of it is dropped.
    Binary files remain, since a glob such as *.png selects them on purpose.
    """
    base_directory = os.path.realpath(resolve_path(env, base_directory))
    real_paths = {path: os.path.realpath(resolve_path(env, path)) for path in paths}
    if not real_paths:
        return []
    with closing(open_regular_files(env, base_directory, set(real_paths.values()))) as files:
        selected_paths = {os.path.join(base_directory, path) for path, _, _ in files}
    return [
        path
        for path, real_path in real_paths.items()
        if real_path in selected_paths and not is_secret_file(resolve_path(env, path))
    ]


def open_regular_files(
    env: Environment, directory: str, candidate_paths: set[str] | None = None
) -> Generator[tuple[str, int, int]]:
    """Yield the relative path, descriptor and size of each unignored, non-secret file under the real path `directory`.

    The descriptor is valid until the next item. `candidate_paths`, if given, limits the files by their real path.
    """
    secret_identities = get_secret_identities(env, directory)
    private_directories = [path for path in list_private_directories(env) if not is_within(directory, path)]
    pending_prefixes = [""]
    while pending_prefixes:
        prefix = pending_prefixes.pop(0)
        paths = list_unignored_paths(env, os.path.join(directory, prefix).rstrip("/") or "/")
        for subdirectory, entries in groupby(
            (prefix + path for path in paths), lambda path: path[: path.rfind("/") + 1]
        ):
            parent = os.path.join(directory, subdirectory).rstrip("/")
            parent_descriptor = _open_searchable_directory(parent or "/", private_directories)
            if parent_descriptor is None:
                continue
            try:
                for path in entries:
                    name = path[len(subdirectory) :]
                    if is_secret_entry(name, real_path := f"{parent}/{name}"):
                        continue
                    try:
                        descriptor = os.open(name, OPEN_FLAGS, dir_fd=parent_descriptor)
                    except OSError:
                        continue
                    try:
                        status = os.fstat(descriptor)
                        if not stat.S_ISREG(status.st_mode):
                            if name not in (".", "..") and find_work_tree(real_path) == real_path:
                                pending_prefixes.append(f"{path}/")
                        elif (status.st_dev, status.st_ino) not in secret_identities and (
                            candidate_paths is None or real_path in candidate_paths
                        ):
                            yield path, descriptor, status.st_size
                    finally:
                        os.close(descriptor)
            finally:
                os.close(parent_descriptor)


def _open_searchable_directory(path: str, private_directories: list[str]) -> int | None:
    """Return a descriptor of `path`, or None. git's index can name a directory that a link has since replaced."""
    if is_secret_directory(path) or any(is_within(path, directory) for directory in private_directories):
        return None
    try:
        return os.open(path, OPEN_FLAGS | os.O_DIRECTORY) if os.path.realpath(path) == path else None
    except OSError:
        return None


def _has_text(descriptor: int) -> bool:
    try:
        return not is_binary(os.read(descriptor, BINARY_PROBE_BYTES))
    except OSError:
        return False
