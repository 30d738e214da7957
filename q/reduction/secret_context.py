"""Redact an excerpt together with the omitted text that makes its secrets recognizable.

That context is the adjacent lines, the rest of a base64 block and its BEGIN label, the keys that enclose the excerpt
with their siblings, the header of its table and the start of the input. The redactor reads it; it is never part of the
result.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from q.reduction.json_context import find_member_start, summarize_closed_objects, summarize_open_objects
from q.reduction.normalization import decode_normalized

MARGIN_BYTES = 512
_MAX_TOKEN_BYTES = 4096  # the margin inside a long line: longer than any one-line secret
_MAX_BASE64_BYTES = 16_384
_SIBLING_BYTES = 200
_MAX_SCOPE_DEPTH = 8
_MAX_LOOKAHEAD_BYTES = 1 << 17
_MAX_TABLE_STRIDE_BYTES = 16_384
_MAX_MASKED_LINES = 2000
_BASE64_RUN = re.compile(rb"(?<![A-Za-z0-9+/_-])(?=[A-Za-z0-9+/_-]{40})(?=\S{0,40}[A-Z]\S{0,9}[A-Z])[^\s/]{0,40}[a-z]")
_LINE_PREFIX = rb"(?>(?:\d{4}-\S++ )?)"  # a CI runner's timestamp
_INDENTATION = re.compile(_LINE_PREFIX + rb"([ \t+-]*+)")  # with the markers of a diff and of a YAML list
_DELIMITERS = (b"\t", b"|", b",", b";", b"  ")

Span = tuple[int, int]


class Excerpt(NamedTuple):
    """The `data` at byte `offset` of the normalized input, which starts in line `line_number`.

    Only `data` may contain CR. In the contexts it has become LF.
    """

    offset: int
    line_number: int
    context_before: bytes
    data: bytes
    context_after: bytes


class RedactedExcerpt(NamedTuple):
    """`line_numbers` holds the input's line number for each line of `text`."""

    text: str
    line_numbers: Sequence[int]


def get_context_before(text: bytes, margin_bytes: int = MARGIN_BYTES) -> bytes:
    """Return the parts of `text` that a redactor needs in order to recognize a secret that follows it."""
    start = _find_line_start(text, len(text) - margin_bytes)
    while start > max(len(text) - _MAX_BASE64_BYTES, 0) and _has_base64_line(text, start):
        start = _find_line_start(text, start - MARGIN_BYTES)
    line_start = text.rfind(b"\n", 0, start) + 1
    if line_start < start and (member_start := find_member_start(text, start, len(text) - MARGIN_BYTES)):
        earlier_lines = get_context_before(text[:line_start]) if line_start else b""
        return earlier_lines + summarize_open_objects(text[line_start:member_start]) + text[member_start:]
    offsets = [0, *_find_enclosing_keys(text), *_find_table_header(text)]
    label_offset = text.rfind(b"-----BEGIN ", 0, start + 11) if _has_base64_line(text, start) else -1
    if label_offset >= 0 and text.find(b"-----END ", label_offset, start) < 0:
        offsets.append(label_offset)
    return _join_spans(text, [*(_get_sibling_span(text, offset) for offset in offsets), (start, len(text))])


def get_context_after(text: bytes, start: int, margin_bytes: int = MARGIN_BYTES) -> bytes:
    """Return the parts of `text` from `start` on that a redactor needs in order to recognize a secret before it."""
    end = _find_line_end(text, start + margin_bytes)
    while end < min(start + _MAX_BASE64_BYTES, len(text)) and _has_base64_line(text, end - MARGIN_BYTES // 2):
        end = _find_line_end(text, end + MARGIN_BYTES)
    if text[end - 1 : end] != b"\n" and (member_start := find_member_start(text, end, end + _MAX_BASE64_BYTES)):
        line_end = text[member_start : start + _MAX_LOOKAHEAD_BYTES].partition(b"\n")[0]
        return text[start:member_start] + summarize_closed_objects(line_end)
    spans = [(start, end)]
    # Kubernetes prints `kind: Secret` after the data.
    offset = _find_line_start(text, start - 1)
    for _ in range(2):
        width = _measure_indentation(text, offset)
        pattern = _build_outer_line_pattern(text, offset)
        if not width or not (match := re.compile(pattern).search(text, offset, start + _MAX_LOOKAHEAD_BYTES)):
            break
        offset = match.start() + 1
        spans.append((max(offset, start), max(_get_sibling_span(text, offset)[1], start)))
    return _join_spans(text, spans)


def redact_excerpt(excerpt: Excerpt, redact: Callable[[str], str]) -> RedactedExcerpt:
    """Apply `redact` to `excerpt` and its context, then cut the context off. Half a secret matches no pattern."""
    before, after = decode_normalized(excerpt.context_before), decode_normalized(excerpt.context_after)
    data = decode_normalized(excerpt.data)
    original_text = before + data.replace("\r", "\n") + after
    text = redact(original_text)
    first_index, break_count = before.count("\n"), data.count("\n") + data.count("\r")
    line_numbers: Sequence[int] = range(excerpt.line_number, excerpt.line_number + break_count + 1)
    if "\r" in data:
        increments = map("\n".__eq__, re.findall("[\r\n]", data))
        line_numbers = list(accumulate(increments, initial=excerpt.line_number))
    leading_count, trailing_count = first_index, after.count("\n")
    if text.count("\n") != leading_count + break_count + trailing_count:
        # A mask has replaced line breaks, so the line that holds the start of `data` may start earlier.
        indexes = list(_align_lines(original_text.split("\n"), text.split("\n")))
        leading_count = bisect_right(indexes, first_index) - 1
        trailing_count = len(indexes) - bisect_right(indexes, first_index + break_count)
        data_indexes = indexes[leading_count : len(indexes) - trailing_count]
        line_numbers = [line_numbers[max(index - first_index, 0)] for index in data_indexes]
        first_index = indexes[leading_count]
    text = text.split("\n", leading_count)[-1].rsplit("\n", trailing_count)[0]
    partial_before, partial_after = before.split("\n", first_index)[-1], after.partition("\n")[0]
    start = len(redact(partial_before)) if partial_before else 0
    end = len(text) - (len(redact(partial_after)) if partial_after else 0)
    # A cut stays inside its own line, so that `line_numbers` remains valid.
    start, end = min(start, len(text.partition("\n")[0])), max(end, text.rfind("\n") + 1)
    return RedactedExcerpt(text[start:end], line_numbers)


def _align_lines(original_lines: list[str], redacted_lines: list[str]) -> Iterator[int]:
    """Yield the index in `original_lines` of each of `redacted_lines`, where one mask may replace several lines."""
    removed_count = len(original_lines) - len(redacted_lines)
    shift = 0
    is_after_mask = False
    for index, line in enumerate(redacted_lines):
        start = index + shift
        if is_after_mask and shift < removed_count:
            candidates = original_lines[start : start + min(removed_count - shift, _MAX_MASKED_LINES) + 1]
            shift += candidates.index(line) if line in candidates else 0
        is_after_mask = original_lines[index + shift : index + shift + 1] != [line]
        yield index + shift


def _has_base64_line(text: bytes, offset: int) -> bool:
    return bool(_BASE64_RUN.search(text, offset, offset + MARGIN_BYTES // 2))


def _find_line_start(text: bytes, offset: int) -> int:
    limit = max(offset - _MAX_TOKEN_BYTES, 0)
    return text.rfind(b"\n", limit, max(offset, 0)) + 1 or limit


def _find_line_end(text: bytes, offset: int) -> int:
    limit = min(offset + _MAX_TOKEN_BYTES, len(text))
    return text.find(b"\n", offset, limit) + 1 or limit


def _get_sibling_span(text: bytes, offset: int) -> Span:
    return _find_line_start(text, offset - _SIBLING_BYTES), _find_line_end(text, offset + _SIBLING_BYTES)


def _join_spans(text: bytes, spans: list[Span]) -> bytes:
    parts: list[bytes] = []
    previous_end = 0
    for start, end in sorted(spans):
        if parts and start > previous_end and not parts[-1].endswith(b"\n"):
            parts.append(b" ...\n")  # a bare newline would read as a wrapped token
        if end > previous_end:
            parts.append(text[max(start, previous_end) : end])
            previous_end = end
    return b"".join(parts)


def _measure_indentation(text: bytes, line_start: int) -> int:
    match = _INDENTATION.match(text, line_start, line_start + 200)
    return len(match[1]) if match else 0


def _build_outer_line_pattern(text: bytes, line_start: int) -> bytes:
    """Return a pattern for the newline before a line that is indented less than the one at `line_start`."""
    prefix = _LINE_PREFIX if text[line_start : line_start + 1].isdigit() else b""
    return rb"\n%b[ \t+-]{0,%d}+[^\s+-]" % (prefix, max(_measure_indentation(text, line_start) - 1, 0))


def _find_enclosing_keys(text: bytes) -> Iterator[int]:
    """Yield the offsets of the lines that enclose the last nonblank line of `text`, from the innermost."""
    offset = text.rfind(b"\n", 0, len(text.rstrip())) + 1
    for _ in range(_MAX_SCOPE_DEPTH):
        yield offset
        width = _measure_indentation(text, offset)
        if not width or not offset:
            return
        offset = _find_last_match(_build_outer_line_pattern(text, offset), text, offset) + 1


def _find_last_match(pattern: bytes, text: bytes, end: int) -> int:
    """Return the offset of the last match of `pattern` before `end`, or -1. Only a forward search is fast."""
    for distance in (MARGIN_BYTES, _MAX_BASE64_BYTES, end):
        if last_matches := deque(re.compile(pattern).finditer(text, max(end - distance, 0), end), maxlen=1):
            return last_matches[0].start()
    return -1


def _find_table_header(text: bytes) -> Iterator[int]:
    """Yield the offset at which the rows at the end of `text` begin, for each delimiter that they contain."""

    def read_row(offset: int) -> bytes:
        start = _find_line_start(text, offset)
        return text[start : _find_line_end(text, start)].strip()

    last_offset = text.rfind(b"\n")
    last_row = read_row(last_offset) if last_offset > 0 else b""
    for delimiter in filter(last_row.__contains__, _DELIMITERS):
        # Probe backwards at growing distances for a line that is not a row, then bisect.
        row_offset, stride = last_offset, _SIBLING_BYTES // 2
        while row_offset > 0 and delimiter in read_row(max(row_offset - stride, 0)):
            row_offset, stride = max(row_offset - stride, 0), min(stride * 2, _MAX_TABLE_STRIDE_BYTES)
        while row_offset > 0 and (stride := stride // 2) > 16:
            if delimiter in read_row(max(row_offset - stride, 0)):
                row_offset = max(row_offset - stride, 0)
        row_start = _find_line_start(text, row_offset)
        yield from (row_start, _find_line_start(text, row_start - 1))  # a long rule may separate it from the rows
