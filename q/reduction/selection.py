"""Select the best fragments that fit a budget, and render them with a marker for each gap."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from q.reduction.fragments import Fragment, split_fragments
from q.reduction.log_ranking import rank_log
from q.reduction.sampling import Sample
from q.reduction.secret_context import RedactedExcerpt, redact_excerpt
from q.reduction.severity import SUSPICIOUS
from q.reduction.structure import Structure
from q.reduction.structure_ranking import rank_structure
from q.reduction.templates import split_templates

_MAX_PASSES = 8
_MIN_FILL_RATIO = 0.97
_MIN_ANNOTATED_REPEATS = 5  # for ordinary lines; a failure's repeats are always counted
_MAX_BRIDGED_FRAGMENTS = 3
_NEIGHBOR_FLAGS = b"\1" * (_MAX_BRIDGED_FRAGMENTS + 1)


def reduce_sample(sample: Sample, budget_bytes: int, redact: Callable[[str], str]) -> tuple[str, bool]:
    """Return the redacted text of `sample` in at most `budget_bytes`, and whether anything is missing from it."""
    excerpts = [redact_excerpt(excerpt, redact) for excerpt in sample.excerpts]
    is_complete = len(excerpts) == 1
    if is_complete and len(excerpts[0].text.encode()) <= budget_bytes:
        return excerpts[0].text, False
    fragments = split_fragments(excerpts, sample.structure)
    if not fragments:
        return "", True
    template_counts: Counter[bytes] = Counter()
    if sample.structure is Structure.LOG:
        template_counts = _count_templates(sample, excerpts)
        rank_log(fragments, template_counts, budget_bytes)
    else:
        rank_structure(fragments, sample.structure)
    return _Selection(fragments, template_counts, is_complete).fill_budget(budget_bytes), True


def _count_templates(sample: Sample, excerpts: list[RedactedExcerpt]) -> Counter[bytes]:
    """Return a lower bound of each template's count in the input. It is exact if `excerpts` are the whole input."""
    counts: Counter[bytes] = Counter()
    for excerpt in excerpts:
        counts.update(split_templates(excerpt.text.encode()))
    if sample.template_counts:
        # The scanner has counted some of the same lines, but none at either end.
        scanned_counts = sample.template_counts.copy()
        for unscanned_text in sample.unscanned_texts:
            scanned_counts.update(split_templates(unscanned_text))
        counts |= scanned_counts
    return counts


def _measure_text(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode())


class _Selection:
    """A growing subset of `fragments`. Sizes are estimated while it grows, and corrected by rendering it."""

    def __init__(self, fragments: list[Fragment], template_counts: Counter[bytes], has_exact_counts: bool) -> None:
        self._fragments = fragments
        self._template_counts = template_counts
        self._count_format = " [+{:,} similar]\n" if has_exact_counts else " [+{:,} or more similar]\n"
        self._sizes = [_measure_text(fragment.compact_text) for fragment in fragments]
        self._ranked_indexes = sorted(range(len(fragments)), key=lambda index: -fragments[index].score)
        self._unselected_indexes = self._ranked_indexes
        self._texts: dict[int, str] = {}  # by fragment index, in the order of selection
        self._is_near_previous, self._is_near_next = bytearray(len(fragments)), bytearray(len(fragments))
        self._mark_neighbors(-1)
        self._mark_neighbors(len(fragments))
        self._follows_gap = [fragment.follows_gap for fragment in fragments]
        self._counted_templates: set[bytes] = set()
        last_line_number = fragments[-1].last_line_number
        self._marker_bytes = _measure_text(_format_gap(last_line_number - 1, last_line_number))

    def fill_budget(self, budget_bytes: int) -> str:
        """Select fragments by score until `budget_bytes` are used, and return the rendered text."""
        text = self._render_text()
        for pass_index in range(_MAX_PASSES):
            free_bytes = budget_bytes - _measure_text(text)
            # The estimates are too high, so the first passes leave the remainder to the next best fragment.
            if self._add_fragments(free_bytes, skip_oversized=pass_index >= _MAX_PASSES // 2):
                text = self._render_text()
            elif pass_index >= _MAX_PASSES // 2:
                break
        if len(self._texts) == len(self._fragments):
            self._restore_timestamps(budget_bytes - _measure_text(text))
            text = self._render_text()
        text = self._shrink_text(text, budget_bytes)
        if _measure_text(text) < _MIN_FILL_RATIO * budget_bytes:
            self._add_partial_fragment(budget_bytes)
            text = self._shrink_text(self._render_text(), budget_bytes)
        return text

    def _add_fragments(self, free_bytes: int, skip_oversized: bool) -> bool:
        """Select the best fragments that fit in `free_bytes`. Return True if any was added."""
        initial_count = len(self._texts)
        self._unselected_indexes = [index for index in self._unselected_indexes if index not in self._texts]
        for index in self._unselected_indexes:
            if index in self._texts:
                continue
            if skip_oversized:
                # An upper bound rejects most fragments, in a tenth of the time of bridging their gaps.
                max_joined_count = self._is_near_previous[index] + self._is_near_next[index]
                min_size = self._sizes[index] + self._marker_bytes * (1 - max_joined_count)
                if min_size > free_bytes or not (max_joined_count or self._fragments[index].severity):
                    continue
            start, end = self._bridge_gap(index, -1), self._bridge_gap(index, 1)
            is_joined_before, is_joined_after = self._is_joined(start, -1), self._is_joined(end, 1)
            if skip_oversized and not (is_joined_before or is_joined_after or self._fragments[index].severity):
                continue  # an isolated scrap is not worth its marker
            size = sum(self._sizes[start : end + 1]) + self._marker_bytes * (1 - is_joined_before - is_joined_after)
            fragment = self._fragments[index]
            needs_count = fragment.template not in self._counted_templates and self._is_repeated(fragment)
            size += (len(self._count_format) + 1) * needs_count
            if size > free_bytes:
                if skip_oversized:
                    continue
                break
            free_bytes -= size
            if needs_count:
                self._counted_templates.add(fragment.template)
            for added_index in range(start, end + 1):
                self._texts[added_index] = self._fragments[added_index].compact_text
                self._mark_neighbors(added_index)
        return len(self._texts) > initial_count

    def _mark_neighbors(self, index: int) -> None:
        """Flag the fragments that a bridged gap could join to `index`, which is selected or just outside the input."""
        self._is_near_previous[index + 1 : index + 1 + len(_NEIGHBOR_FLAGS)] = _NEIGHBOR_FLAGS
        self._is_near_next[max(index - len(_NEIGHBOR_FLAGS), 0) : max(index, 0)] = _NEIGHBOR_FLAGS[: max(index, 0)]

    def _is_adjacent(self, index: int, step: int) -> bool:
        """Return True if a fragment exists at `index + step` and no text is missing between the two."""
        return 0 <= index + step < len(self._fragments) and not self._follows_gap[index + (step > 0)]

    def _is_joined(self, index: int, step: int) -> bool:
        """Return True if the fragment at `index` needs no gap marker on the side of `step`."""
        if index + step in self._texts:
            return not self._follows_gap[index + (step > 0)]
        return not 0 <= index + step < len(self._fragments)

    def _bridge_gap(self, index: int, step: int) -> int:
        """Return the far end of the gap beside `index` if the gap is smaller than its marker, or else `index`."""
        end, gap_bytes = index, 0
        for _ in range(_MAX_BRIDGED_FRAGMENTS + 1):
            if self._is_joined(end, step):
                return end
            if not self._is_adjacent(end, step):
                break
            end += step
            gap_bytes += self._sizes[end]
            if gap_bytes > self._marker_bytes:
                break
        return index

    def _is_repeated(self, fragment: Fragment) -> bool:
        min_count = 1 if fragment.severity >= SUSPICIOUS else _MIN_ANNOTATED_REPEATS
        is_repeated = bool(fragment.template) and self._template_counts[fragment.template] > min_count
        return is_repeated and any(map(str.isalnum, fragment.compact_text))

    def _restore_timestamps(self, free_bytes: int) -> None:
        """Spend `free_bytes` on the original text of the best fragments."""
        for index in self._ranked_indexes:
            text = self._fragments[index].text
            if (extra_bytes := _measure_text(text) - self._sizes[index]) <= free_bytes:
                self._texts[index] = text
                free_bytes -= extra_bytes

    def _add_partial_fragment(self, budget_bytes: int) -> None:
        """Select the start of the best fragment that does not fit whole, preferably one that adds no gap."""
        indexes = [index for index in self._ranked_indexes if index not in self._texts]
        for index in [*indexes[:1], *[index for index in indexes if self._is_joined(index, -1)][:1]]:
            fragment = self._fragments[index]
            self._fragments[index] = replace(fragment, template=b"")
            self._texts[index] = "…\n"
            free_bytes = budget_bytes - _measure_text(self._render_text())
            if free_bytes > 0:
                prefix = fragment.compact_text.encode()[:free_bytes].decode(errors="ignore").removesuffix("\n")
                self._texts[index] = f"{prefix}…\n"
                return
            del self._texts[index]

    def _shrink_text(self, text: str, budget_bytes: int) -> str:
        """Deselect the latest fragments while `text`, the rendered selection, exceeds `budget_bytes`."""
        while (excess_bytes := _measure_text(text) - budget_bytes) > 0:
            if not self._texts:
                return ""  # not even a marker fits
            while excess_bytes > 0 and self._texts:
                excess_bytes -= _measure_text(self._texts.popitem()[1])
            text = self._render_text()
        return text

    def _render_text(self) -> str:
        indexes = sorted(self._texts)
        omitted_counts = self._count_omitted_repeats(indexes)
        parts: list[str] = []
        previous_index = -1
        for index in indexes:
            if not self._is_joined(index, -1):
                parts.append(self._describe_gap(previous_index, index))
            text = self._texts[index]
            parts.append(text[:-1] + self._count_format.format(count) if (count := omitted_counts.get(index)) else text)
            previous_index = index
        if previous_index < len(self._fragments) - 1:
            parts.append(self._describe_gap(previous_index, len(self._fragments)))
        return "".join(parts)

    def _count_omitted_repeats(self, indexes: list[int]) -> dict[int, int]:
        """Return the number of omitted lines of each repeated template, by the index of the line that reports it."""
        if not self._template_counts:
            return {}
        reporting_indexes: dict[bytes, int] = {}
        for index in indexes:
            fragment = self._fragments[index]
            if not self._is_joined(index, 1):
                if self._is_repeated(fragment):
                    reporting_indexes[fragment.template] = index
            elif fragment.severity >= SUSPICIOUS and self._is_repeated(fragment):
                reporting_indexes.setdefault(fragment.template, index)
        shown_counts = Counter(split_templates("".join(self._fragments[index].text for index in indexes).encode()))
        return {
            index: max(self._template_counts[template] - shown_counts[template], 0)
            for template, index in reporting_indexes.items()
        }

    def _describe_gap(self, previous_index: int, next_index: int) -> str:
        """Return the marker for the text between two selected fragments. A cut line counts as part of the gap."""
        first_number, last_number = 1, self._fragments[-1].last_line_number
        is_mid_line = previous_index >= 0 and not self._texts[previous_index].endswith("\n")
        if previous_index >= 0:
            first_number = self._fragments[previous_index].last_line_number + (not is_mid_line)
            if self._is_adjacent(previous_index, 1):
                first_number = self._fragments[previous_index + 1].first_line_number
        if next_index < len(self._fragments):
            last_number = self._fragments[next_index].first_line_number - 1
            if self._is_adjacent(next_index, -1):
                last_number = self._fragments[next_index - 1].last_line_number
        if first_number < last_number:
            return "\n" * is_mid_line + _format_gap(first_number, last_number)
        shown_numbers = {
            self._fragments[index].last_line_number
            if index == previous_index
            else self._fragments[index].first_line_number
            for index in (previous_index, next_index)
            if 0 <= index < len(self._fragments)
        }
        if last_number < first_number or first_number in shown_numbers:
            return "\n" * is_mid_line + f"[… part of line {min(first_number, last_number + 1)} omitted]\n"
        return "\n" * is_mid_line + _format_gap(first_number, last_number)


def _format_gap(first_number: int, last_number: int) -> str:
    if first_number == last_number:
        return f"[… line {first_number} omitted]\n"
    return f"[… lines {first_number}-{last_number} omitted]\n"
