"""Keep the head of a stream, its tail and the best excerpts between them, in bounded memory."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from q.reduction.scanning import BlockScanner, Hit
from q.reduction.secret_context import MARGIN_BYTES, Excerpt, get_context_after, get_context_before
from q.reduction.severity import SUSPICIOUS
from q.reduction.structure import Structure, detect_structure

_SCAN_BYTES = 1 << 17
_MIN_HEAD_BYTES, _MIN_TAIL_BYTES = 1 << 15, 1 << 17
_EDGE_MARGIN_BYTES = 8192  # the head and the tail have one cut each, so their margins can be wide
_MAX_LINE_BYTES = 1000
_BYTES_BEFORE_FAILURE, _BYTES_AFTER_FAILURE = 400, 1600
_MAX_MERGED_HIT_BYTES = 8192
_MIN_EXCERPT_BYTES, _MAX_SCALED_BUDGET_BYTES = 400_000, 200_000
_MAX_PICKLED_TEMPLATES = 500


class Sample(NamedTuple):
    """Disjoint `excerpts` in order, and the `template_counts` of the input apart from `unscanned_texts`."""

    structure: Structure
    excerpts: list[Excerpt]
    template_counts: Counter[bytes]
    unscanned_texts: tuple[bytes, ...]


class ExcerptSampler:
    """Samples normalized text for budgets up to `max_budget_bytes`. Text of a few such budgets is kept whole."""

    def __init__(self, max_budget_bytes: int, name: str) -> None:
        self._name = name
        self._max_budget_bytes = max_budget_bytes
        # Together they fill the budget even after timestamps are removed.
        self._head_bytes = max(max_budget_bytes, _MIN_HEAD_BYTES)
        self._tail_bytes = max(max_budget_bytes, _MIN_TAIL_BYTES)
        self._head: Excerpt | None = None
        self._scanner: BlockScanner | None = None
        self._excerpt_heap: list[tuple[float, Excerpt]] = []
        self._free_bytes = 0
        # The text that is not yet scanned, and what precedes it.
        self._window = bytearray()
        self._window_offset = 0
        self._window_line_number = 1
        self._window_context = b""

    def __getstate__(self) -> object:
        if self._scanner:
            self._scanner.prune_templates(_MAX_PICKLED_TEMPLATES)
        return self.__dict__

    def append_block(self, block: bytes) -> None:
        self._window += block
        while len(self._window) >= self._tail_bytes + _SCAN_BYTES + (0 if self._head else self._head_bytes):
            if self._scanner:
                self._scan_block(self._scanner)
            else:
                self._store_head()

    def get_sample(self, last_block: bytes) -> Sample:
        """Return the sample of all appended text followed by `last_block`."""
        data = bytes(self._window) + last_block
        tail = Excerpt(self._window_offset, self._window_line_number, self._window_context, data, b"")
        if not self._head or not self._scanner:
            return Sample(detect_structure(self._name, data), [tail], Counter(), (data,))
        excerpts = _merge_excerpts([self._head, *sorted(excerpt for _, excerpt in self._excerpt_heap), tail])
        structure = detect_structure(self._name, self._head.data)
        return Sample(structure, excerpts, self._scanner.template_counts, (self._head.data, data))

    def _read_window(self, length: int) -> bytes:
        """Return the first `length` bytes of the window, with LF at the end of every row."""
        return bytes(memoryview(self._window)[:length]).replace(b"\r", b"\n")

    def _store_head(self) -> None:
        window = self._read_window(len(self._window))
        data = bytes(self._window[: _find_cut_before(window, self._head_bytes)])
        self._head = Excerpt(0, 1, b"", data, get_context_after(window, len(data), _EDGE_MARGIN_BYTES))
        self._scanner = BlockScanner(detect_structure(self._name, data), self._max_budget_bytes)
        # Every excerpt is redacted, which takes time. Outline lines are short and need the most context in proportion.
        budget_multiple = 32 if self._scanner.outline_pattern else 3
        scaled_bytes = (budget_multiple - 1) * min(self._max_budget_bytes, _MAX_SCALED_BUDGET_BYTES)
        self._free_bytes = self._max_budget_bytes + max(scaled_bytes, _MIN_EXCERPT_BYTES)
        self._advance_window(window[: len(data)], data.count(b"\n"))

    def _scan_block(self, scanner: BlockScanner) -> None:
        window = self._read_window(_SCAN_BYTES + _MIN_TAIL_BYTES)
        block = window[: _find_cut_before(window, _SCAN_BYTES)]
        row_count = block.count(b"\n")
        newline_count = self._window.count(b"\n", 0, len(block)) if b"\r" in self._window else row_count
        # A cut inside a long line may split a keyword.
        scanned_text = block if block.endswith(b"\n") else window[: len(block) + _MAX_LINE_BYTES]
        hits = scanner.find_hits(scanned_text, row_count)
        context, line_number, previous_start = self._window_context, self._window_line_number, 0
        for start, end, priority in _expand_hits(window, hits):
            if self._free_bytes < _MAX_MERGED_HIT_BYTES and priority <= self._excerpt_heap[0][0]:
                continue
            context = get_context_before(context + window[previous_start:start])
            line_number += self._window.count(b"\n", previous_start, start)
            previous_start = start
            data, context_after = bytes(self._window[start:end]), get_context_after(window, end)
            excerpt = Excerpt(self._window_offset + start, line_number, context, data, context_after)
            self._store_excerpt(excerpt, priority)
        self._advance_window(block, newline_count)

    def _store_excerpt(self, excerpt: Excerpt, priority: float) -> None:
        heapq.heappush(self._excerpt_heap, (priority, excerpt))
        self._free_bytes -= _measure_excerpt(excerpt)
        while self._free_bytes < 0:
            self._free_bytes += _measure_excerpt(heapq.heappop(self._excerpt_heap)[1])

    def _advance_window(self, block: bytes, newline_count: int) -> None:
        self._window_context = get_context_before(self._window_context + block, _EDGE_MARGIN_BYTES)
        self._window_offset += len(block)
        self._window_line_number += newline_count
        del self._window[: len(block)]


def _measure_excerpt(excerpt: Excerpt) -> int:
    return len(excerpt.context_before) + len(excerpt.data) + len(excerpt.context_after)


def _find_cut_before(text: bytes, offset: int) -> int:
    """Return the start of the line at `offset` or, in a long line, the start of the character there."""
    limit = max(offset - _MAX_LINE_BYTES, 0)
    if line_start := text.rfind(b"\n", limit, max(offset, 0)) + 1:
        return line_start
    if not limit:
        return 0
    return next((cut for cut in range(offset, offset - 4, -1) if text[cut] & 0xC0 != 0x80), offset)


def _expand_hits(window: bytes, hits: list[Hit]) -> Iterator[Hit]:
    """Extend `hits` to whole lines, and failures to their neighboring lines. Merge those that are close."""
    merged: Hit | None = None
    for hit in hits:
        # Repeats have a low priority and get no neighbors, so that many more of them fit.
        has_neighbors = hit.priority > SUSPICIOUS * 1.4
        start = _find_cut_before(window, hit.start - _BYTES_BEFORE_FAILURE * has_neighbors)
        end = hit.end + _BYTES_AFTER_FAILURE * has_neighbors
        end = window.find(b"\n", end, end + _MAX_LINE_BYTES) + 1 or _find_cut_before(window, end + _MAX_LINE_BYTES + 1)
        if merged and merged.start <= start <= merged.end + 2 * MARGIN_BYTES < merged.start + _MAX_MERGED_HIT_BYTES:
            merged = Hit(merged.start, max(end, merged.end), max(hit.priority, merged.priority))
            continue
        if merged:
            yield merged
        merged = Hit(max(start, merged.start if merged else 0), end, hit.priority)
    if merged:
        yield merged


def _merge_excerpts(excerpts: list[Excerpt]) -> list[Excerpt]:
    """Join the sorted `excerpts` that overlap or touch."""
    merged = excerpts[:1]
    for excerpt in excerpts[1:]:
        previous = merged[-1]
        overlap = previous.offset + len(previous.data) - excerpt.offset
        if overlap < 0:
            merged.append(excerpt)
        elif overlap < len(excerpt.data):
            data = previous.data + excerpt.data[overlap:]
            merged[-1] = previous._replace(data=data, context_after=excerpt.context_after)
    return merged
