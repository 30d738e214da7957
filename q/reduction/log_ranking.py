"""Score the fragments of a log by severity, novelty, and distance from failures and from the end."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from itertools import accumulate, groupby, pairwise

from q.reduction.fragments import Fragment
from q.reduction.severity import FAILURE, SUSPICIOUS, rate_severity

_WORD = re.compile(r"[^\W\d]{3,}")
_PROGRESS_VERB = re.compile(r"\W*(?:Download|Compil|Install|Fetch|Unpack|Resolv)ing ")
_PROGRESS_METER = re.compile(r"\d ?%|[=#█━]{3}[> ]|\d ?[kKMG]i?B/s")
_METER_CHARACTER = re.compile(r"[%=#█━B]")  # excludes most lines, in a tenth of the time
_SOURCE_LOCATION = re.compile(r'\w\.[a-zA-Z]{1,5}(?::\d+|\(\d+[,)]|", line \d)')
_LIBRARY_PATH = re.compile(
    r"node_modules/|node:internal|/lib/python[\d.]++/(?!site-)|/usr/(?:local/)?(?:lib|go|include)|/rustc/"
)
_CI_ANNOTATION = re.compile(r"##\[error\]|::error\b|ERROR: Job failed")
_FAILURE_SUMMARY = re.compile(r"\b[1-9]\d* (?:tests? )?(?:failed|failing|errors?)\b|\bFailures: [1-9]|BUILD FAIL")
_EXIT_STATUS = re.compile(r"exit (?:code|status):? \d+\W*$")
_COMMAND_PREFIXES = ("##[group]Run ", "$ ")
_VERDICT_HALF_DISTANCE = 150  # in lines
_DECAY_AFTER_FAILURE, _DECAY_BEFORE_FAILURE, _DECAY_IN_TRACE = 0.86, 0.8, 0.94
_TYPICAL_LINE_LENGTH = 80
_MIN_LISTED_FAILURES = 6
_CONTEXT_WEIGHT = 0.7
_REPEATED_FAILURE_SCORE = 0.2  # above ordinary lines, except those at either end or next to a failure


def rank_log(fragments: list[Fragment], template_counts: Counter[bytes], budget_bytes: int) -> None:
    """Set the `severity` and the `score` of each of `fragments`."""
    severities = {text: rate_severity(text) for text in {fragment.compact_text for fragment in fragments}}
    for fragment in fragments:
        fragment.severity = severities[fragment.compact_text]
    verdict_indexes = _find_verdicts(fragments)
    failure_scores = _score_failures(fragments, verdict_indexes)
    context_scores = _score_context(fragments, failure_scores)
    position_scores = score_positions(fragments, head_weight=0.3, tail_weight=0.15 if verdict_indexes else 0.4)
    if verdict_indexes and (command_index := _find_failed_command(fragments, verdict_indexes[-1])) is not None:
        context_scores[command_index] = max(context_scores[command_index], _CONTEXT_WEIGHT / 2)
    is_repetitive = 4 * len({fragment.template for fragment in fragments}) < len(fragments)
    for index, fragment in enumerate(fragments):
        repeat_count = template_counts[fragment.template] if fragment.template else 1
        score = position_scores[index]
        if is_repetitive and fragment.template and repeat_count <= 2:
            score = max(score, 0.15)
        score = max(score, context_scores[index])
        if not fragment.severity and 0 < index < len(fragments) - 1 and _is_progress(fragment.compact_text):
            is_superseded = fragments[index + 1].template == fragment.template and repeat_count > 3
            score *= 0.0 if is_superseded else 0.5
        length_penalty = max(len(fragment.compact_text) / (2 * _TYPICAL_LINE_LENGTH), 1) ** 0.3
        fragment.score = max(score, failure_scores[index]) / length_penalty
    _demote_repeats(fragments, template_counts, budget_bytes)


def _is_progress(text: str) -> bool:
    return bool(_PROGRESS_VERB.match(text) or (_METER_CHARACTER.search(text) and _PROGRESS_METER.search(text)))


def score_positions(fragments: list[Fragment], head_weight: float, tail_weight: float) -> list[float]:
    """Return a score for each of `fragments` that falls steeply with its distance, in lines, from either end."""
    offsets = [0.0, *accumulate(max(len(fragment.compact_text) / _TYPICAL_LINE_LENGTH, 1) for fragment in fragments)]
    return [
        max(head_weight / (1 + start) ** 0.7, tail_weight / (1 + offsets[-1] - end) ** 0.5)
        for start, end in pairwise(offsets)
    ]


def _find_verdicts(fragments: list[Fragment]) -> list[int]:
    """Return the indexes at which a step ends in failure. What follows the last one is usually cleanup."""
    indexes = [index for index, fragment in enumerate(fragments) if fragment.severity == FAILURE]
    annotations = [index for index in indexes if _CI_ANNOTATION.match(fragments[index].compact_text)]
    summaries = [index for index in indexes if _FAILURE_SUMMARY.search(fragments[index].compact_text)]
    exits = [index for index in annotations if _EXIT_STATUS.search(fragments[index].compact_text)]
    return sorted({*(annotations or indexes)[-1:], *exits, *summaries})


def _score_failures(fragments: list[Fragment], verdict_indexes: list[int]) -> list[float]:
    """Score each fragment by its severity, its distance from the next verdict and the new words that it adds."""
    scores = [0.0] * len(fragments)
    indexes = [index for index, fragment in enumerate(fragments) if fragment.severity]
    verdict_numbers = [fragments[index].last_line_number for index in verdict_indexes or [-1]]
    for index in indexes:
        line_number = fragments[index].last_line_number
        next_position = bisect_left(verdict_numbers, line_number)
        distances = [number - line_number for number in verdict_numbers[next_position : next_position + 1]]
        distances += [10 * (line_number - number) for number in verdict_numbers[next_position - 1 : next_position]]
        proximity = 1 / (1 + min(distances) / _VERDICT_HALF_DISTANCE)
        scores[index] = fragments[index].severity * (0.4 + 0.6 * proximity)
    list_starts = _find_list_starts(fragments)
    word_counts: Counter[str] = Counter()
    family_counts: Counter[str] = Counter()
    for index in sorted(indexes, key=lambda index: -scores[index] * (1.3 if index in list_starts else 1)):
        words = set(_WORD.findall(fragments[index].compact_text))
        novelty = sum(1 / (1 + word_counts[word]) ** 2 for word in words) / (len(words) or 1)
        word_counts.update(words)
        family = _get_family(fragments[index])
        family_counts[family] += 1
        scores[index] *= (0.15 + 0.85 * novelty**0.5) / family_counts[family] ** 0.25
    return scores


def _find_list_starts(fragments: list[Fragment]) -> set[int]:
    """Return the start of each run of lines with one first word, since the first failure often causes the rest."""
    line_indexes = [index for index, fragment in enumerate(fragments) if fragment.starts_line]
    runs = groupby(line_indexes, key=lambda index: fragments[index].compact_text.partition(" ")[0])
    return {indexes[0] for first_word, run in runs if first_word and len(indexes := list(run)) > 1}


def _find_failed_command(fragments: list[Fragment], verdict_index: int) -> int | None:
    """Return the index of the last command that the log echoes before `verdict_index`."""
    indexes = range(verdict_index, -1, -1)
    return next((index for index in indexes if fragments[index].compact_text.startswith(_COMMAND_PREFIXES)), None)


def _get_family(fragment: Fragment) -> str:
    """Return the first and the last word of `fragment`, which one message keeps for different paths and names."""
    words = _WORD.findall(fragment.compact_text)
    return " ".join(words[:1] + words[-1:])


def _score_context(fragments: list[Fragment], failure_scores: list[float]) -> list[float]:
    """Spread each failure's score over its neighbors. It reaches further along a stack trace or a diagnostic."""
    scores = [0.0] * len(fragments)
    indexes = range(len(fragments))
    for direction, decay in ((indexes, _DECAY_AFTER_FAILURE), (indexes[::-1], _DECAY_BEFORE_FAILURE)):
        score = 0.0
        for index in direction:
            fragment = fragments[index]
            if fragment.follows_gap and direction.step > 0:
                score = 0.0
            if score > 0.005:
                text = fragment.compact_text
                has_location = bool(_SOURCE_LOCATION.search(text))
                weight = (0.7 if _LIBRARY_PATH.search(text) else 1.25) if has_location else 1.0
                scores[index] = max(scores[index], score * weight)
                score *= _DECAY_IN_TRACE if has_location or text[:1].isspace() else decay
            if fragment.severity and not (direction.step > 0 and _EXIT_STATUS.search(fragment.compact_text)):
                score = max(score, failure_scores[index] * _CONTEXT_WEIGHT * min(fragment.severity / SUSPICIOUS, 1))
            elif fragment.severity:
                score /= 3  # what follows an exit status belongs to the next command
            if fragment.follows_gap and direction.step < 0:
                score = 0.0
    return scores


def _demote_repeats(fragments: list[Fragment], template_counts: Counter[bytes], budget_bytes: int) -> None:
    """Lower the score of each fragment whose text or template also occurs with a higher score."""
    text_counts: Counter[str] = Counter()
    variant_counts: Counter[bytes] = Counter()
    family_counts = Counter(_get_family(fragment) for fragment in fragments if fragment.severity)
    listed_counts: Counter[str] = Counter()
    for fragment in sorted(fragments, key=lambda fragment: -fragment.score):
        text, template = fragment.compact_text, fragment.template
        if not text.strip():
            fragment.score *= 0.5
            continue
        duplicate_count = text_counts[text]
        text_counts[text] += 1
        variant_count = variant_counts[template] if template else 0
        variant_counts[template] += not duplicate_count
        fragment.score /= (1 + 2 * duplicate_count + 0.5 * variant_count) ** 0.5
        if fragment.severity < SUSPICIOUS or duplicate_count:
            continue
        # Failures that differ only in a number or a name are distinct facts, unless there are too many to list.
        family = _get_family(fragment)
        listed_counts[family] += 1
        total_count = max(family_counts[family], template_counts[template] if template else 0)
        if listed_counts[family] <= _MIN_LISTED_FAILURES or total_count * len(text) <= budget_bytes:
            fragment.score = max(fragment.score, _REPEATED_FAILURE_SCORE * fragment.severity + fragment.score / 10)
