"""Score the fragments of diffs, source files, documents, tables and JSON by their structure."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable

from q.reduction.fragments import Fragment
from q.reduction.log_ranking import score_positions
from q.reduction.severity import SUSPICIOUS, rate_severity
from q.reduction.structure import DEFINITION_PATTERN, HEADING_PATTERN, Structure

_GENERATED_FILE = r"[.-]lock\b|\.min\.|\.(?:snap|map|svg)\b|\bgo\.sum\b|/(?:vendor|dist|node_modules)/"
_FILE_STATUS = ("new file", "deleted file", "rename ", "Binary files", "old mode", "new mode")
_TABLE_SAMPLE_ROWS = 64
_KEY = re.compile(r'\b(\w++)"?[:=]')


def rank_structure(fragments: list[Fragment], structure: Structure) -> None:
    """Set the `score` of each of `fragments`. Higher scores are kept first."""
    rank_functions: dict[Structure, Callable[[list[Fragment]], None]] = {
        Structure.DIFF: _rank_diff,
        Structure.SOURCE: lambda fragments: _rank_outline(fragments, DEFINITION_PATTERN),
        Structure.DOCUMENT: lambda fragments: _rank_outline(fragments, HEADING_PATTERN),
        Structure.TABLE: _rank_table,
        Structure.TREE: _rank_tree,
    }
    rank_functions[structure](fragments)


def _rank_diff(fragments: list[Fragment]) -> None:
    """Rank file headers first, then an equal share of each file. Generated files get a smaller share."""
    has_diff_lines = any(fragment.text.startswith("diff -") for fragment in fragments)
    header_prefixes = ("diff -", "Only in ", "commit ") if has_diff_lines else ("+++ ",)
    file_length, file_weight, is_header = 0, 1.0, False
    for fragment in fragments:
        text = fragment.text
        if fragment.starts_line:
            is_header = text.startswith(header_prefixes)
        if is_header:
            fragment.score = 3.0
            file_length, file_weight = 0, 0.02 if re.search(_GENERATED_FILE, text) else 1.0
        elif text.startswith(_FILE_STATUS) or (not has_diff_lines and text.startswith("--- ")):
            fragment.score = 2.0
        else:
            file_length += len(text) + 1_000_000 * fragment.follows_gap
            fragment.score = file_weight / (1 + file_length)


def _rank_outline(fragments: list[Fragment], pattern: str) -> None:
    """Rank the lines that match `pattern` first, from the outermost level, then the text from its start."""
    outline_pattern = re.compile(pattern, re.MULTILINE)
    _rank_by_position(fragments, tail_weight=0.02)
    for fragment in fragments:
        if fragment.starts_line and outline_pattern.match(fragment.text):
            depth = len(fragment.text) - len(fragment.text.lstrip(" \t#"))
            fragment.score = max(fragment.score, 0.5 + 0.4 / (1 + depth))


def _rank_table(fragments: list[Fragment]) -> None:
    """Rank the header first, then the rows at either end, rows that report failures, and evenly spaced rows."""
    stride = max(len(fragments) // _TABLE_SAMPLE_ROWS, 1)
    header_line_number = fragments[0].first_line_number + (not re.search(r"\w", fragments[0].text))
    _rank_by_position(fragments, tail_weight=0.4)
    for index, fragment in enumerate(fragments):
        if fragment.first_line_number <= header_line_number and index < 20:
            fragment.score += 2.0
        elif index % stride == 0:
            fragment.score = max(fragment.score, 0.05)
    _promote_outliers(fragments, lambda fragment: fragment.template)


def _rank_tree(fragments: list[Fragment]) -> None:
    """Rank the start first, with the first use of each key, failures, and the keys that enclose all of these."""
    _rank_by_position(fragments, tail_weight=0.3)
    _promote_outliers(fragments, lambda fragment: " ".join(sorted(set(_KEY.findall(fragment.text)))))
    pending_scores: list[tuple[int, float]] = []  # by indentation, of the later lines whose parent is still to come
    for fragment in reversed(fragments):
        if fragment.starts_line and fragment.text.strip():
            width = len(fragment.text) - len(fragment.text.lstrip())
            while pending_scores and pending_scores[-1][0] > width:
                fragment.score = max(fragment.score, pending_scores.pop()[1])
            pending_scores.append((width, fragment.score))


def _rank_by_position(fragments: list[Fragment], tail_weight: float) -> None:
    for fragment, score in zip(fragments, score_positions(fragments, 1.0, tail_weight), strict=True):
        fragment.score = score


def _promote_outliers(fragments: list[Fragment], get_shape: Callable[[Fragment], object]) -> None:
    """Raise the score of failures and, where most shapes repeat, of the first fragment of each shape."""
    # Records repeat most of their lines, so each distinct text is analyzed once.
    distinct_fragments = {fragment.text: fragment for fragment in fragments}
    shapes_by_text = {text: get_shape(fragment) for text, fragment in distinct_fragments.items()}
    severities = {text: rate_severity(text) for text in distinct_fragments}
    shapes = [shapes_by_text[fragment.text] for fragment in fragments]
    is_repetitive = 10 * len(set(shapes)) < len(shapes)
    shape_counts: Counter[object] = Counter()
    failure_count = 0
    for fragment, shape in zip(fragments, shapes, strict=True):
        if is_repetitive and not shape_counts[shape]:
            fragment.score = max(fragment.score, 0.3)
        shape_counts[shape] += 1
        if (severity := severities[fragment.text]) >= SUSPICIOUS:
            failure_count += 1
            fragment.score = max(fragment.score, severity / min(shape_counts[shape], failure_count) ** 0.7)
