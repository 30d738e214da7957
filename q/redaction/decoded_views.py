"""Decoded views of a text, which map their own offsets back to offsets in the source."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate

Span = tuple[int, int]

_LINE_PADDING = " \t\r\\│"
# By their first character. Apart, each pattern starts with a literal, which `re` finds much faster.
_ESCAPES = {
    "\x1b": r"\x1b\[[0-9;]{0,40}[mK]",
    "\\": r"""\\(?:(?:u001[bB]|x1[bB]|033|e)\[[0-9;]{0,40}[mK]|u[0-9A-Fa-f]{4}|["'/\\nrt])""",
    "%": r"%[0-7][0-9A-Fa-f]",
    "&": r"&(?:amp|quot|lt|gt);",
}
_UNESCAPED_LINES = r"\n(?>(?:[^\n%\\&\x1b]*+\n){8,})"
_NAMED_ESCAPES = {"\\n": "\n", "\\r": "\r", "\\t": "\t", "&amp;": "&", "&quot;": '"', "&lt;": "<", "&gt;": ">"}


class UnescapedView:
    """`source` without one layer of colour codes and URL, JSON and XML escapes. Long runs with none are omitted."""

    def __init__(self, source: str) -> None:
        self.source = self.text = source
        self.has_escapes = False
        if any(introducer in source and re.search(pattern, source) for introducer, pattern in _ESCAPES.items()):
            self._source_parts = re.split(f"({'|'.join(_ESCAPES.values())}|{_UNESCAPED_LINES})", source)
            replacements = {escape: _decode_escape(escape) for escape in set(self._source_parts[1::2])}
            self.has_escapes = any(escape[0] != "\n" for escape in replacements)
            self._decoded_parts = self._source_parts.copy()
            self._decoded_parts[1::2] = map(replacements.__getitem__, self._source_parts[1::2])
            self.text = "".join(self._decoded_parts)

    @cached_property
    def _start_offsets(self) -> tuple[list[int], list[int]]:
        return _get_start_offsets(self._decoded_parts), _get_start_offsets(self._source_parts)

    def get_source_span(self, span: Span) -> Span:
        view_offsets, source_offsets = self._start_offsets
        first_index, last_index = (
            _count_offsets(view_offsets, span[0]) - 1,
            _count_offsets(view_offsets, span[1] - 1) - 1,
        )
        end = (
            source_offsets[last_index + 1]
            if last_index % 2
            else source_offsets[last_index] + span[1] - view_offsets[last_index]
        )
        return source_offsets[first_index] + (0 if first_index % 2 else span[0] - view_offsets[first_index]), end


class UnwrappedView:
    """`source` joined into one line, without the indentation, padding and borders around its line breaks."""

    def __init__(self, source: str) -> None:
        self.source = source
        self._lines = source.split("\n")
        self._stripped_lines = [line.strip(_LINE_PADDING) for line in self._lines]
        self.text = "".join(self._stripped_lines)

    @cached_property
    def _start_offsets(self) -> tuple[list[int], list[int]]:
        return _get_start_offsets(self._stripped_lines), _get_start_offsets(self._lines)

    def get_source_span(self, span: Span) -> Span:
        return self._get_source_offset(span[0]), self._get_source_offset(span[1] - 1) + 1

    def get_line_breaks(self, span: Span) -> list[int]:
        view_offsets = self._start_offsets[0]
        return view_offsets[_count_offsets(view_offsets, span[0]) : _count_offsets(view_offsets, span[1] - 1)]

    def _get_source_offset(self, offset: int) -> int:
        view_offsets, source_offsets = self._start_offsets
        line_index = _count_offsets(view_offsets, offset) - 1
        indent = self._lines[line_index].index(self._stripped_lines[line_index][0])
        return source_offsets[line_index] + line_index + indent + offset - view_offsets[line_index]


def find_offsets(trigger: str, text: str) -> Iterator[int]:
    offset = -1
    while (offset := text.find(trigger, offset + 1)) >= 0:
        yield offset


def fold_case(text: str) -> str:
    """Return `text` in lowercase with the same length. `str.lower` alone expands U+0130 to two characters."""
    return text.replace("İ", "i").lower()


def find_lines_containing(triggers: Iterable[str], text: str) -> list[Span]:
    if not (found_triggers := list(filter(text.__contains__, triggers))):
        return []
    return get_line_spans(sorted(offset for trigger in found_triggers for offset in find_offsets(trigger, text)), text)


def get_line_spans(offsets: list[int], text: str) -> list[Span]:
    """Return the lines of `text` that contain one of the sorted `offsets`."""
    lines, end = [], 0
    for offset in offsets:
        if offset >= end:
            end = text.find("\n", offset) + 1 or len(text)
            lines.append((text.rfind("\n", 0, offset) + 1, end))
    return lines


def _count_offsets(offsets: list[int], max_offset: int) -> int:
    """Return how many of the sorted `offsets` are at most `max_offset`."""
    from bisect import bisect_right  # a text without secrets does not need it

    return bisect_right(offsets, max_offset)


def _get_start_offsets(parts: list[str]) -> list[int]:
    return list(accumulate(map(len, parts), initial=0))


def _decode_escape(escape: str) -> str:
    if escape[0] == "\n":
        return "\n.\n"  # a separator, so that no match spans the omitted lines
    if "[" in escape:
        return ""
    if escape.startswith(("%", "\\u")):
        return chr(int(escape.lstrip("%\\u"), 16))
    return _NAMED_ESCAPES.get(escape, escape[1])
