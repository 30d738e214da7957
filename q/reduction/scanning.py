"""Find the lines worth keeping in a block of streamed input, with few Python operations per block."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import compress, islice
from typing import NamedTuple

from q.reduction.fragments import remove_noise
from q.reduction.keyword_filter import filter_keywords
from q.reduction.normalization import decode_normalized
from q.reduction.severity import KEYWORDS, SUSPICIOUS, WARNING, find_keyword_offsets, rate_severity
from q.reduction.structure import OUTLINE_PATTERNS, Structure
from q.reduction.templates import get_template, split_templates

_MAX_LINE_BYTES = 400  # on each side of a keyword
_MAX_SHARE_BYTES = 65_536
_MAX_TEMPLATES = 30_000
_MAX_TEMPLATE_BYTES = 4_000_000
_MAX_NOVEL_LINES = 8  # per block; where there are more, none stands out
_MAX_MEAN_LINE_BYTES, _MIN_MEAN_LINE_BYTES = 4096, 16  # outside this range, templates are useless or too slow
_THOROUGH_BYTES = 6_000_000  # so much text is searched for every keyword; the rest only for the essential ones
_ESSENTIAL_KEYWORDS = KEYWORDS[:9]
_INITIAL_RATED_BYTES, _RATED_BYTES_PER_BLOCK = 1_000_000, 1000  # bound the CPU time for rating lines
_MIN_FLOOD_HITS = 48  # of one keyword in one block
_NONZERO_DIGITS = bytes.maketrans(b"23456789", b"11111111")
_MAX_UNCOUNTED_BLOCKS = 24


class Hit(NamedTuple):
    """A span of a block, and the `priority` of keeping it."""

    start: int
    end: int
    priority: float


class BlockScanner:
    """Finds hits in consecutive blocks, for budgets up to `max_budget_bytes`."""

    def __init__(self, structure: Structure, max_budget_bytes: int) -> None:
        self.template_counts: Counter[bytes] = Counter()  # lower bounds, since some blocks are not counted
        self.outline_pattern = OUTLINE_PATTERNS.get(structure)
        self._structure = structure
        self._max_budget_bytes = max_budget_bytes
        self._max_repeat_count = max(max_budget_bytes // 50, 100)  # more lines of a template could not be listed
        self._severities: dict[int, float] = {}
        self._template_byte_count = 0
        self._searched_byte_count = 0
        self._ratable_bytes = _INITIAL_RATED_BYTES
        self._flood_bytes = max(max_budget_bytes, _MAX_SHARE_BYTES)  # what is left for the lines of floods
        self._outline_hit_count = 0
        self._uncounted_block_count = 0

    def find_hits(self, block: bytes, line_count: int) -> list[Hit]:
        """Return the hits in `block`, in order."""
        if self.outline_pattern:
            return self._find_outline_hits(block, self.outline_pattern)
        self._ratable_bytes += _RATED_BYTES_PER_BLOCK
        searched_text, novel_lines = block, list[bytes]()
        if self._uncounted_block_count:
            self._uncounted_block_count -= 1
        elif _MIN_MEAN_LINE_BYTES * line_count < len(block) < _MAX_MEAN_LINE_BYTES * line_count:
            searched_text, novel_lines = self._filter_rare_lines(block)
        priorities = dict.fromkeys(novel_lines, WARNING) | dict(self._rate_keyword_lines(searched_text))
        hits = []
        for line, priority in priorities.items():
            start = block.find(line)
            hits.append(Hit(start, start + min(len(line), 2 * _MAX_LINE_BYTES), priority))
        return sorted(hits)

    def prune_templates(self, max_count: int) -> None:
        """Forget all but the `max_count` most frequent templates, and every cached severity."""
        self._severities.clear()
        frequent_items = self.template_counts.most_common(max_count)
        self.template_counts = Counter({key: count for key, count in frequent_items if count > 1 and len(key) < 500})
        self._template_byte_count = sum(map(len, self.template_counts))

    def _find_outline_hits(self, block: bytes, pattern: str) -> list[Hit]:
        matches = re.finditer(rf"(?m)\n(?:{pattern})[^\n]{{0,400}}".encode(), b"\n" + block)
        hits = []
        for match in islice(matches, 2 * self._max_repeat_count - self._outline_hit_count):
            self._outline_hit_count += 1
            # A file of a diff may get an equal share of the budget, and there are at least this many files.
            share_bytes = min(self._max_budget_bytes // self._outline_hit_count, _MAX_SHARE_BYTES)
            end = match.end() - 1 + share_bytes * (self._structure is Structure.DIFF)
            hits.append(Hit(match.start(), end, WARNING))
        return hits

    def _filter_rare_lines(self, block: bytes) -> tuple[bytes, list[bytes]]:
        """Count the templates of `block`. Return its lines of rare templates, joined, and those that stand out."""
        if len(self.template_counts) > _MAX_TEMPLATES or self._template_byte_count > _MAX_TEMPLATE_BYTES:
            self.prune_templates(_MAX_TEMPLATES // 10)
        templates = split_templates(block)
        counts = self.template_counts
        known_count = len(counts)
        counts.update(templates)
        novel_templates = list(islice(reversed(counts), len(counts) - known_count))
        self._template_byte_count += sum(map(len, novel_templates))
        rare_templates = {template for template in set(templates) if counts[template] <= self._max_repeat_count}
        if len(rare_templates) > len(templates) // 5:
            # Counting filters out too little to repay its cost.
            is_long_input = self._searched_byte_count > _THOROUGH_BYTES
            self._uncounted_block_count = _MAX_UNCOUNTED_BLOCKS if is_long_input else 0
            if len(novel_templates) > _MAX_NOVEL_LINES:
                return block, []
        if not rare_templates and not novel_templates:
            return b"", []
        lines = block.split(b"\n")
        rare_lines = list(compress(lines, map(rare_templates.__contains__, templates)))
        rare_lines += [lines[templates.index(key)] for key in novel_templates if key not in rare_templates]
        outliers = novel_templates if len(novel_templates) <= _MAX_NOVEL_LINES else []
        return b"\n".join(rare_lines), [lines[templates.index(template)] for template in outliers]

    def _rate_keyword_lines(self, text: bytes) -> Iterator[tuple[bytes, float]]:
        """Yield each line of `text` that reports a problem, or the relevant part of a long one, with its priority."""
        lowercase_text = text.lower()
        is_thorough = self._searched_byte_count < _THOROUGH_BYTES
        keywords = KEYWORDS if is_thorough else filter_keywords(_ESSENTIAL_KEYWORDS, lowercase_text)
        self._searched_byte_count += len(text)
        max_hit_count = max(self._flood_bytes // 20, _MIN_FLOOD_HITS)
        rated_lines = set()
        for offsets in sorted(find_keyword_offsets(lowercase_text, keywords, max_hit_count), key=len):
            is_flood = len(offsets) >= _MIN_FLOOD_HITS
            for position, offset in enumerate(offsets):
                # The first occurrence of a rare keyword is always rated.
                if (is_flood and self._flood_bytes <= 0) or (self._ratable_bytes <= 0 and (position or offsets[3:])):
                    break
                limit = max(offset - _MAX_LINE_BYTES, 0)
                start = text.rfind(b"\n", limit, offset) + 1 or limit
                line = text[start : offset + _MAX_LINE_BYTES].partition(b"\n")[0]
                if line in rated_lines:
                    continue
                rated_lines.add(line)
                self._ratable_bytes = max(self._ratable_bytes - len(line), 0)
                if priority := self._rate_line(line, len(offsets)):
                    self._flood_bytes -= len(line) * is_flood
                    yield line, priority

    def _rate_line(self, line: bytes, keyword_count: int) -> float:
        text = decode_normalized(line)
        compact_text = remove_noise(text)
        key = hash(compact_text.encode().translate(_NONZERO_DIGITS))  # a severity depends only on which digits are 0
        if (severity := self._severities.get(key)) is None:
            severity = self._severities[key] = rate_severity(compact_text)
        if severity < SUSPICIOUS:
            return 0.0
        repeat_count = self.template_counts[get_template(text)] or 1
        return severity / (1 + 0.1 * math.log2(repeat_count) + 0.1 * math.log2(keyword_count))
