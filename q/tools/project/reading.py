"""The operations behind the `read_file` and `list_directory` tools. The caller checks permission first."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from q.core.environment import Environment
from q.core.text import format_count, strip_control_sequences
from q.tools.project.errors import FileAccessError
from q.tools.project.file_tree import BINARY_PROBE_BYTES, OPEN_FLAGS, is_binary
from q.tools.project.paths import PathClass, classify_path, resolve_path
from q.tools.project.text_blocks import read_blocks, redact_block

DEFAULT_LINE_COUNT = 400
MAX_RESULT_LENGTH = 18_000  # below the limit of a tool result, so that a page is never reduced
MAX_LINE_LENGTH = 2000
MAX_DIRECTORY_ENTRIES = 500


def read_file(
    env: Environment, path: str, offset: int | None = None, limit: int | None = None, *, redact: Callable[[str], str]
) -> str:
    """Return at most `limit` numbered lines of `path`, from line `offset`. The first line is 1, and 0 means 1."""
    for name, value in (("offset", offset), ("limit", limit)):
        if value is not None and (type(value) is not int or value < 0):
            raise FileAccessError(f"Invalid {name} {value!r}: expected a positive integer.")
    with open_text_file(env, path) as descriptor:
        return read_page(partial(os.read, descriptor), path, offset, limit, redact) or "[The file is empty.]"


def read_page(
    read_bytes: Callable[[int], bytes], name: str, offset: int | None, limit: int | None, redact: Callable[[str], str]
) -> str:
    """Return numbered lines of the text `name`, with a note on how to continue. Return "" if the text is empty."""
    offset, limit = offset or 1, limit or DEFAULT_LINE_COUNT
    lines: list[str] = []
    result_length = line_count = 0
    for block in read_blocks(read_bytes):
        previous_line_count = line_count
        line_count = block.line_number + block.data.count(b"\n") - block.data.endswith(b"\n")
        if line_count < offset or line_count == previous_line_count:
            continue
        for line_number, line in redact_block(block, redact):
            if line_number < offset or line_number <= previous_line_count:  # the rest of a truncated line
                continue
            numbered_line = f"{line_number}\t{_truncate_line(line)}"
            result_length += len(numbered_line) + 1
            if line_number >= offset + limit or result_length > MAX_RESULT_LENGTH:
                return "\n".join([*lines, f"[More lines follow. Continue with offset={max(line_number, offset + 1)}.]"])
            lines.append(numbered_line)
    if offset > max(line_count, 1):
        raise FileAccessError(f"Invalid offset {offset}: {name} has {format_count(line_count, 'line')}.")
    return "\n".join(lines) or ("[These lines are redacted.]" if line_count else "")


def list_directory(env: Environment, path: str = ".", *, redact: Callable[[str], str]) -> str:
    """Return one line for each entry of `path`, directories first, with the sizes of files and the targets of links."""
    with convert_os_errors(env, path), os.scandir(resolve_path(env, path)) as iterator:
        entries = sorted(iterator, key=lambda entry: (not entry.is_dir(follow_symlinks=False), entry.name))
    lines = [_describe_entry(entry) for entry in entries[:MAX_DIRECTORY_ENTRIES]]
    if len(entries) > len(lines):
        lines.append(f"[Showing {len(lines)} of {len(entries):,} entries. Use search_files to find a file by content.]")
    return redact("\n".join(lines)) or "[The directory is empty.]"


def format_path(path: str) -> str:
    """Return `path` on one line, quoted if it has a control character or an invalid byte."""
    return path if path.isprintable() else ascii(path)


@contextmanager
def open_text_file(env: Environment, path: str) -> Iterator[int]:
    """Yield a descriptor of `path`. The type is checked first, since opening a device or FIFO has side effects."""
    with convert_os_errors(env, path):
        real_path = os.path.realpath(resolve_path(env, path))
        mode = os.stat(real_path).st_mode
        if stat.S_ISDIR(mode):
            raise FileAccessError(f"{format_path(path)} is a directory.", "Use list_directory.")
        if not stat.S_ISREG(mode):
            raise FileAccessError(f"{format_path(path)} is a FIFO, socket or device, not a regular file.")
        descriptor = os.open(real_path, OPEN_FLAGS)
        try:
            if is_binary(os.pread(descriptor, BINARY_PROBE_BYTES, 0)):
                raise FileAccessError(f"{format_path(path)} is a binary file.")
            yield descriptor
        finally:
            os.close(descriptor)


@contextmanager
def convert_os_errors(env: Environment, path: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise FileAccessError(f"No such file or directory: {format_path(path)}.", _suggest_path(env, path)) from None
    except OSError as error:
        if error.errno is None:  # the TimeoutError of a regex
            raise
        raise FileAccessError(f"Cannot read {format_path(path)}: {error.strerror}.") from None


def _suggest_path(env: Environment, path: str) -> str:
    import difflib

    directory, name = os.path.split(path)
    with suppress(OSError):
        if classify_path(env, directory) is PathClass.INSIDE:
            for similar_name in difflib.get_close_matches(name, os.listdir(resolve_path(env, directory)), 1):
                if similar_name != name:
                    return f"Did you mean {format_path(os.path.join(directory, similar_name))}?"
    return "Relative paths start at the working directory; list_directory shows what exists."


def _truncate_line(line: str) -> str:
    line = strip_control_sequences(line)
    return line if len(line) <= MAX_LINE_LENGTH else f"{line[:MAX_LINE_LENGTH]}…[line truncated]"


def _describe_entry(entry: os.DirEntry[str]) -> str:
    name = format_path(entry.name)
    with suppress(OSError):
        if entry.is_symlink():
            return f"{name} -> {format_path(os.readlink(entry.path))}"
        if entry.is_dir():
            return f"{name}/"
        return f"{name} ({format_count(entry.stat().st_size, 'byte') if entry.is_file() else 'special file'})"
    return name
