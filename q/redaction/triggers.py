"""Substring searches that decide which detectors a text needs, and on which lines. All detectors share the results."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from q.core.text import MASK
from q.redaction.decoded_views import Span, find_lines_containing, find_offsets, fold_case, get_line_spans
from q.redaction.names import NAME_TRIGGERS

# Substrings that can identify a secret in a text without any sensitive name.
_MARKER_TRIGGERS = (
    "sensitive",
    "secure",
    "masked",
    "conceal",
    "hidden",
    "data:",
    '"data"',
    "kty",
    "noecho",
    "linkedid",
)
# Frequent words that start with a trigger and are no part of a sensitive name.
_ORDINARY_WORDS = (
    "passed",
    "passes",
    "passing",
    "keyword",
    "keyboard",
    "author ",
    "author:",
    "authors",
    "_path",
    "_patch",
)
_MASKED_ASSIGNMENT = r"""\w{1,20}+["']? ?[:=] ?["']?\[REDACTED\]"""
_MIN_RUN_LENGTH = 16
_RUN_TABLE = bytes(
    ord("x" if byte < 128 and (chr(byte).isalnum() or chr(byte) in "_+/.~-") else " ") for byte in range(256)
)


class TriggerIndex:
    """The triggers of `text`. Each search runs at most once."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.folded_text = fold_case(text)

    @cached_property
    def name_lines(self) -> list[Span]:
        """The lines that may contain a sensitive name, in order."""
        return get_line_spans(self._name_offsets, self.text)

    @cached_property
    def marker_lines(self) -> list[Span]:
        return find_lines_containing(_MARKER_TRIGGERS, self.folded_text)

    @cached_property
    def has_name_outside_prose(self) -> bool:
        """True if a trigger occurs anywhere but in mid-sentence. Text with none needs no parser."""
        for offset in self._name_offsets:
            words = self.folded_text[offset : offset + 60].split(" ", 3)
            if len(words) < 4 or self.text[offset - 1 : offset] != " " or not all(map(str.isalpha, words[:3])):
                return True
        return False

    @cached_property
    def long_runs(self) -> list[Span]:
        """The runs of token characters that are long enough to be a random string or base64."""
        return list(_find_long_runs(self.text))

    @cached_property
    def _name_offsets(self) -> list[int]:
        triggers = filter(self.folded_text.__contains__, NAME_TRIGGERS)
        offsets = (offset for trigger in triggers for offset in find_offsets(trigger, self.folded_text))
        offsets = (offset for offset in offsets if not self.folded_text.startswith(_ORDINARY_WORDS, offset))
        if MASK in self.text:  # a name whose value an earlier detector has masked needs no other
            pattern = re.compile(_MASKED_ASSIGNMENT)
            offsets = (offset for offset in offsets if not pattern.match(self.text, offset))
        return sorted(offsets)

    def find_name_start(self, start: int) -> int:
        """Return an offset from `start` on that precedes the next sensitive name, which may have two words."""
        from bisect import bisect_left

        position = bisect_left(self._name_offsets, start)
        offset = self._name_offsets[position] if position < len(self._name_offsets) else start
        word_start = self.text.rfind(" ", start, offset)
        return max(self.text.rfind(" ", start, max(word_start, 0)), start)


def _find_long_runs(text: str) -> Iterator[Span]:
    # With one byte for each character's class, a substring search replaces a pattern that is ten times slower.
    classes, end = text.encode("ascii", "replace").translate(_RUN_TABLE) + b" ", 0
    while (start := classes.find(b"x" * _MIN_RUN_LENGTH, end)) >= 0:
        end = classes.find(b" ", start)
        yield start, end
