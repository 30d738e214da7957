"""The operation behind the `search_files` tool. The caller checks permission first."""

from __future__ import annotations

import io
import math
import os
import re
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

from q.core.environment import Environment
from q.core.text import decode_text, format_count, strip_control_sequences
from q.tools.project.errors import FileAccessError
from q.tools.project.file_tree import BINARY_PROBE_BYTES, UTF16_BYTE_ORDER_MARKS, is_binary, open_regular_files
from q.tools.project.paths import resolve_path
from q.tools.project.reading import convert_os_errors, format_path, open_text_file
from q.tools.project.text_blocks import BLOCK_BYTES, read_blocks, redact_block

if TYPE_CHECKING:
    import regex

Match = tuple[str, int, str]  # path, line number and text

MAX_MATCH_COUNT = 100
MAX_MATCH_LENGTH = 240
SEARCH_TIMEOUT_SECONDS = 10.0
_BATCH_FILE_COUNT = 64
_BYTE_ORDER_MARKS = (*UTF16_BYTE_ORDER_MARKS, b"\xef\xbb\xbf")
_MAX_PATTERN_LENGTH = 1000
_MAX_REPETITION_COUNT = 100_000


def search_files(env: Environment, pattern: str, path: str = ".", *, redact: Callable[[str], str]) -> str:
    """Return `PATH:LINE:TEXT` for each line that matches the regex `pattern`, in the file or directory `path`."""
    matcher = _LineMatcher(_compile_pattern(pattern), redact)
    lines: list[str] = []
    try:
        with closing(_search_path(env, path, matcher)) as matches:
            for file_path, line_number, text in matches:
                if len(lines) == MAX_MATCH_COUNT:
                    lines.append(f"[Showing the first {MAX_MATCH_COUNT} matches. Narrow the pattern or the path.]")
                    break
                lines.append(f"{redact(format_path(file_path))}:{line_number}:{text}")
    except TimeoutError:
        message = f"The search exceeded the timeout of {SEARCH_TIMEOUT_SECONDS:g} s."
        hint = "Simplify the pattern or narrow the path."
        if not lines:
            raise FileAccessError(message, hint) from None
        lines.append(f"[{message} These results are incomplete. {hint}]")
    return "\n".join(lines) or (
        f"[No matches in {format_count(matcher.file_count, 'file')}. "
        "Ignored, binary and secret files and links are not searched.]"
    )


class _LineMatcher:
    """Finds the matching lines of files, and raises TimeoutError once the search's timeout has expired."""

    def __init__(self, pattern: regex.Pattern[str], redact: Callable[[str], str]) -> None:
        self.file_count = 0
        self._pattern = pattern
        self._redact = redact
        self._deadline = time.monotonic() + SEARCH_TIMEOUT_SECONDS

    def search_batch(self, contents: dict[str, bytes]) -> Iterator[Match]:
        """Search small files, given by path. One search of them all is several times cheaper than one of each."""
        if self._has_match(b"\n".join(contents.values())):
            for path, data in contents.items():
                yield from self.search_file(path, io.BytesIO(data).read)

    def search_file(self, path: str, read_bytes: Callable[[int], bytes]) -> Iterator[Match]:
        for block in read_blocks(read_bytes):
            if not self._has_match(block.data):
                continue
            # Match the redacted lines: otherwise a series of patterns could reveal a secret one character at a time.
            for line_number, line in redact_block(block, self._redact):
                if match := self._search_text(line):
                    start = max(match.start() - MAX_MATCH_LENGTH // 3, 0) if len(line) > MAX_MATCH_LENGTH else 0
                    end = start + MAX_MATCH_LENGTH
                    text = strip_control_sequences(line[start:end])
                    yield path, line_number, f"{'…' if start else ''}{text}{'…' if end < len(line) else ''}"

    def _has_match(self, data: bytes) -> bool:
        text = decode_text(data)
        return self._search_text(text.replace("\r\n", "\n") if "\r" in text else text) is not None

    def _search_text(self, text: str) -> regex.Match[str] | None:
        remaining_seconds = self._deadline - time.monotonic()
        if remaining_seconds <= 0:
            raise TimeoutError
        return self._pattern.search(text, timeout=remaining_seconds)


def _search_path(env: Environment, path: str, matcher: _LineMatcher) -> Generator[Match]:
    real_path = os.path.realpath(resolve_path(env, path))
    if not os.path.isdir(real_path):
        with open_text_file(env, path) as descriptor:
            matcher.file_count += 1
            yield from matcher.search_file(path, partial(os.read, descriptor))
        return
    with convert_os_errors(env, path):
        os.scandir(real_path).close()
    prefix = "" if path in ("", ".", "./") else os.path.join(path, "")
    batch: dict[str, bytes] = {}
    with closing(open_regular_files(env, real_path)) as files:
        for relative_path, descriptor, size in files:
            try:
                data = os.pread(descriptor, size if size <= BLOCK_BYTES else BINARY_PROBE_BYTES, 0)
            except OSError:
                continue
            if is_binary(data):
                continue
            matcher.file_count += 1
            is_batched = size <= BLOCK_BYTES and not data.startswith(_BYTE_ORDER_MARKS)
            if is_batched:
                batch[prefix + relative_path] = data
            if not is_batched or len(batch) == _BATCH_FILE_COUNT:
                yield from matcher.search_batch(batch)
                batch.clear()
            if not is_batched:
                yield from matcher.search_file(prefix + relative_path, partial(os.read, descriptor))
    yield from matcher.search_batch(batch)


def _compile_pattern(pattern: str) -> regex.Pattern[str]:
    import regex

    if not 0 < len(pattern) <= _MAX_PATTERN_LENGTH:
        raise FileAccessError(f"Invalid pattern: expected 1 to {_MAX_PATTERN_LENGTH} characters, not {len(pattern)}.")
    # Compilation has no timeout and unrolls counted repetitions, which multiply when groups are nested.
    group_count = math.prod(int(count) or 1 for count in re.findall(r"\)\s*\{(\d+)", pattern))
    atom_count = max(map(int, re.findall(r"(?<!\))\{(\d+)", pattern)), default=1) or 1
    if group_count * atom_count > _MAX_REPETITION_COUNT:
        raise FileAccessError(f"Invalid pattern {pattern!r}: it repeats more than {_MAX_REPETITION_COUNT:,} times.")
    # The pattern applies to each line, but a first pass runs it on many lines at once.
    line_anchors = {r"\A": "^", r"\Z": "$", r"\z": "$"}
    line_pattern = re.sub(r"\\.", lambda escape: line_anchors.get(escape[0], escape[0]), pattern)
    try:
        return regex.compile(line_pattern, regex.MULTILINE)
    except (regex.error, RecursionError, ValueError, KeyError) as error:
        raise FileAccessError(
            f"Invalid pattern {pattern!r}: {error}.", "It is a regex; escape literal punctuation with a backslash."
        ) from None
