"""Split redacted excerpts into fragments, the units that are ranked and then kept or omitted."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from q.reduction.secret_context import RedactedExcerpt
from q.reduction.severity import KEYWORDS, find_keyword_offsets
from q.reduction.structure import OUTLINE_PATTERNS, Structure
from q.reduction.templates import get_template

_MAX_FRAGMENTS = 25_000  # beyond this, ordinary lines are grouped, which bounds the time and memory for ranking
_MAX_FRAGMENT_LENGTH = 320
_TIMESTAMP = (
    r"(?:\d{4}[-/]\d\d[-/]\d\d[T ]|[A-Z][a-z]{2} [ \d]\d )?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d| UTC)?"
)
_LEADING_TIMESTAMPS = re.compile(
    rf"""(?m)^\ufeff?(?:(?:{_TIMESTAMP}|\[{_TIMESTAMP}\]|time="{_TIMESTAMP}")(?: |$)){{1,2}}"""
)
_CARET_COLOR = re.compile(r"\^\[\[[\d;]*m")  # a color code that a CI runner printed in caret notation
_RULE_CHARACTERS, _MIN_RULE_LENGTH = "-=_.*#~─━⎯ ", 24
_RULE = re.compile(rf"([{_RULE_CHARACTERS}])\1\1{{{_MIN_RULE_LENGTH - 2},}}")
_LINE_PART = re.compile(rf".{{1,{_MAX_FRAGMENT_LENGTH}}}(?:\Z|(?<=[ ,;]))\n?|.{{1,{_MAX_FRAGMENT_LENGTH}}}", re.DOTALL)


@dataclass(slots=True)
class Fragment:
    """A line, a part of a long line, or a group of ordinary lines. `text` includes the final newline."""

    text: str
    compact_text: str  # without timestamps and decoration
    template: bytes  # of the last line; empty for a part of a line
    first_line_number: int
    last_line_number: int
    starts_line: bool
    follows_gap: bool  # the text before it is not in the sample
    severity: float = 0.0
    score: float = 0.0


def remove_noise(text: str, has_rule: bool = True) -> str:
    """Return a log's `text` without leading timestamps and, if `has_rule`, with long rules and padding shortened."""
    if text.find("\n", 0, -1) >= 0:
        text = _LEADING_TIMESTAMPS.sub("", text)
    elif timestamps := _LEADING_TIMESTAMPS.match(text):  # unlike `sub`, this tries only one offset
        text = text[timestamps.end() :]
    if "^[" in text:
        text = _CARET_COLOR.sub("", text)
    return _RULE.sub(lambda rule: rule[1] * 4, text) if has_rule else text


def split_fragments(excerpts: list[RedactedExcerpt], structure: Structure) -> list[Fragment]:
    line_count = sum(len(excerpt.line_numbers) for excerpt in excerpts)
    total_length = sum(len(excerpt.text) for excerpt in excerpts)
    group_length = 3 * total_length // _MAX_FRAGMENTS if line_count > _MAX_FRAGMENTS else 0
    fragments: list[Fragment] = []
    is_log = structure is Structure.LOG
    for excerpt in excerpts:
        line_index, starts_line, follows_gap = 0, True, excerpt is not excerpts[0]
        max_ungrouped_count = _MAX_FRAGMENTS * len(excerpt.text) // (4 * total_length + 1) + 4
        has_rule = any(character * _MIN_RULE_LENGTH in excerpt.text for character in _RULE_CHARACTERS)
        for text in _split_text(excerpt.text, group_length, structure, max_ungrouped_count):
            ends_line = text.endswith("\n")
            last_index = line_index + text.count("\n") - ends_line
            compact_text = remove_noise(text, has_rule) if is_log else text
            template = get_template(text[:-1].rpartition("\n")[2]) if starts_line and ends_line else b""
            first_number, last_number = excerpt.line_numbers[line_index], excerpt.line_numbers[last_index]
            fragments.append(
                Fragment(text, compact_text, template, first_number, last_number, starts_line, follows_gap)
            )
            line_index = last_index + ends_line
            starts_line, follows_gap = ends_line, False
    return fragments


def _split_text(text: str, group_length: int, structure: Structure, max_ungrouped_count: int) -> Iterator[str]:
    """Yield the lines of `text` in groups of about `group_length` characters, and long lines in parts."""
    boundaries = _find_ungrouped_lines(text, structure, max_ungrouped_count) if group_length else []
    start = 0
    for boundary in [*boundaries, len(text)]:
        while start < boundary:
            end = text.rfind("\n", start, min(start + group_length, boundary)) + 1
            if not end:
                end = text.find("\n", start) + 1 or len(text)
                if end - start > _MAX_FRAGMENT_LENGTH:
                    yield from _LINE_PART.findall(text, start, end)
                    start = end
                    continue
            yield text[start:end]
            start = end


def _find_ungrouped_lines(text: str, structure: Structure, max_count: int) -> list[int]:
    """Return the start and end offsets of the lines of `text` that must be ranked individually."""
    if pattern := OUTLINE_PATTERNS.get(structure):
        matches = re.finditer(rf"(?m)\n(?:{pattern})", "\n" + text)
        offsets = [match.start() for match in islice(matches, 4 * max_count)]
    else:
        lowercase_text = text.encode("ascii", "replace").lower()  # one byte for each character
        offset_lists = find_keyword_offsets(lowercase_text, KEYWORDS, max_count)
        offsets = [offset for offset_list in sorted(offset_lists, key=len) for offset in offset_list][:max_count]
    boundaries = {0}
    line_end = 0
    for offset in sorted([0, *offsets, len(text) - 1]):
        if offset >= line_end:
            line_end = text.find("\n", offset) + 1 or len(text)
            boundaries |= {text.rfind("\n", 0, offset) + 1, line_end}
    return sorted(boundaries)
