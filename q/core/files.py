"""Directory locks and atomic writes, so that neither a crash nor a concurrent writer loses data."""

from __future__ import annotations

import errno
import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_TEMPORARY_PREFIX = ".q-draft-"


@contextmanager
def lock_directory(directory: str) -> Iterator[None]:
    """Create `directory` if it is missing, and hold an exclusive lock on it."""
    os.makedirs(os.path.realpath(directory), 0o700, exist_ok=True)  # it may be a dangling link
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def write_atomically(path: str, content: bytes, mode: int = 0o600) -> None:
    """Replace the file at `path` with `content` in one step.

    A symbolic link stays a link, even a dangling one. A read-only file raises PermissionError.
    """
    real_path = os.path.realpath(path)
    try:
        if os.path.islink(path):
            os.makedirs(os.path.dirname(real_path), 0o700, exist_ok=True)
        _replace_file(real_path, content, mode)
    except OSError as error:  # `error` names the temporary file, or no file
        raise OSError(error.errno, error.strerror, real_path) from error


def _replace_file(path: str, content: bytes, mode: int) -> None:
    import tempfile

    old_stat = os.stat(path) if os.path.exists(path) else None
    if old_stat and not (old_stat.st_mode & 0o222 and os.access(path, os.W_OK)):
        raise PermissionError(errno.EACCES, "Permission denied", path)
    _remove_abandoned_files(directory := os.path.dirname(path))
    descriptor, temporary_path = tempfile.mkstemp(dir=directory, prefix=f"{_TEMPORARY_PREFIX}{os.getpid()}-")
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fchmod(descriptor, mode)
            if old_stat:
                with suppress(PermissionError):
                    os.fchown(descriptor, old_stat.st_uid, old_stat.st_gid)
            os.fsync(descriptor)
        os.replace(temporary_path, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary_path)


def _remove_abandoned_files(directory: str) -> None:
    """Delete the temporary files of killed writers. One may hold an API key that the user has since removed."""
    with suppress(OSError):
        for name in os.listdir(directory):
            if match := re.fullmatch(rf"{re.escape(_TEMPORARY_PREFIX)}(\d{{1,9}})-\w+", name):
                try:
                    os.kill(int(match[1]), 0)
                except ProcessLookupError:
                    os.unlink(os.path.join(directory, name))
                except PermissionError:  # The writer runs as another user.
                    continue
