"""File system reads that return an empty result instead of raising or blocking."""

import os

from q.core.text import decode_text

_MAX_FILE_BYTES = 2_000_000


def list_directory(directory: str) -> list[str]:
    try:
        return os.listdir(directory)
    except OSError:
        return []


def read_file_prefix(path: str, max_bytes: int = _MAX_FILE_BYTES) -> bytes:
    """Return the first `max_bytes` of a regular file. Reading a pipe or device could block or consume its data."""
    if not os.path.isfile(path):
        return b""
    try:
        with open(path, "rb") as file:
            return file.read(max_bytes)
    except OSError:
        return b""


def read_text_file(path: str) -> str:
    return decode_text(read_file_prefix(path))
