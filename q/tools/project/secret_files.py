"""Recognizes the files that usually hold secrets, by name or as the target of a link with such a name."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress

from q.core.secret_names import SECRET_DIRECTORIES, is_secret_name

FileIdentity = tuple[int, int]  # device and inode

_SECRET_PATH_SUFFIXES = (
    *("/.docker/config.json", "/gh/hosts.yml", "/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-"),
)


def is_secret_entry(name: str, path: str) -> bool:
    """Return True if the entry `name`, whose absolute path is `path`, is secret in a directory that is not."""
    return is_secret_name(name) or path.endswith(_SECRET_PATH_SUFFIXES) or (name == "environ" and path[:6] == "/proc/")


def is_secret_directory(path: str) -> bool:
    """Return True if every file under `path` is treated as secret."""
    return not SECRET_DIRECTORIES.isdisjoint(path.lower().split("/"))


def is_secret_file(path: str) -> bool:
    """Return True if the absolute `path`, or the file that it links to, usually holds secrets."""
    # A directory called .env is a virtual environment.
    if os.path.isdir(path):
        return is_secret_directory(path) or is_secret_directory(os.path.realpath(path))
    return any(
        is_secret_directory(candidate_path) or is_secret_entry(os.path.basename(candidate_path), candidate_path)
        for candidate_path in (os.path.normpath(path), os.path.realpath(path))
    )


def list_secret_files(directories: Iterable[str]) -> set[str]:
    """Return the real paths of the secret files and directories at the top level of `directories`."""
    paths: set[str] = set()
    for directory in directories:
        with suppress(OSError):
            names = [*filter(is_secret_name, os.listdir(directory)), *(suffix[1:] for suffix in _SECRET_PATH_SUFFIXES)]
            paths.update(os.path.join(directory, name) for name in names)
    return {os.path.realpath(path) for path in paths if os.path.exists(path) and is_secret_file(path)}


def get_file_identities(paths: Iterable[str]) -> set[FileIdentity]:
    """Return the identity of each of `paths` that exists. All hard links to a file share its identity."""
    identities = set()
    for path in paths:
        with suppress(OSError):
            status = os.stat(path)
            identities.add((status.st_dev, status.st_ino))
    return identities
