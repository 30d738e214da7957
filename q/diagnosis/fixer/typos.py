"""Rank the names that a mistyped word could stand for.

Edit distance finds the candidates, and the likelihood of each kind of typo ranks them. That distinguishes `gti`
(a typo for git) from `ack` (a different program, although it is equally close to awk).
"""

from __future__ import annotations

import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container, Iterable

    Ranking = list[tuple[int, str]]  # (cost, name) pairs in ascending order


class TypoCost:
    """The cost of each kind of typo. A more likely typo costs less."""

    LETTER_CASE = 1
    TRANSPOSITION = 5
    REPETITION = 6  # a letter inserted or omitted next to the same letter
    OMISSION = 8
    ADJACENT_KEY = 9  # an adjacent key or another vowel, substituted or inserted
    INSERTION = 10
    SUBSTITUTION = 12
    PERMUTATION = 14  # two edits that keep the same letters
    TWO_TYPOS = 16  # two edits that keep nearly the same set of letters
    TWO_EDITS = 20


_UNRELATED_COST = 100
_PREFERENCE_BONUS = 3
_VOWELS = set("aeiou")
_KEYBOARD_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")


def get_max_keyword_cost(word: str) -> int:
    """Return the highest cost to accept when `word` must be one of a program's options or subcommands."""
    length = len(word.lstrip("-"))
    if length < 4:
        return TypoCost.OMISSION if length < 3 else TypoCost.INSERTION
    return TypoCost.PERMUTATION if length < 6 else TypoCost.TWO_TYPOS


def rank_names(word: str, names: Iterable[str], max_cost: int) -> Ranking:
    """Return the `names` that are within `max_cost` of `word`."""
    if not word.isprintable():
        return []
    lowercase_word, max_edits = word.lower(), 1 if max_cost < TypoCost.PERMUTATION else 2
    min_length, max_length, letters = len(word) - max_edits, len(word) + max_edits, set(lowercase_word)
    # These two filters are several times faster than the edit distance, and leave few of 100,000 names.
    candidates = {
        name
        for name in names
        if min_length <= len(name) <= max_length and len(letters.difference(name.lower())) <= max_edits
    }
    costs = (
        (_compute_cost(lowercase_word, name.lower(), max_edits), name)
        for name in candidates - {word}
        if name.isprintable()
    )
    return sorted((cost, name) for cost, name in costs if cost <= max_cost)


def select_best_name(ranking: Ranking, preferred_names: Container[str] = ()) -> str | None:
    """Return the name with the lowest cost, or None if `ranking` is empty or tied."""
    adjusted = sorted((cost - _PREFERENCE_BONUS * (name in preferred_names), name) for cost, name in ranking)
    return adjusted[0][1] if adjusted and (len(adjusted) == 1 or adjusted[0][0] < adjusted[1][0]) else None


def correct_name(
    word: str, names: Iterable[str], max_cost: int = TypoCost.TWO_TYPOS, is_eligible: Callable[[str], bool] = bool
) -> str | None:
    """Return the best of the user-defined `names` (files, branches, targets), where a similar name may be unrelated."""
    # Numbers must be equal, so the longest one excludes nearly all of a directory of numbered files.
    if longest_number := max(re.findall(r"\d+", word), key=len, default=""):
        names = [name for name in names if longest_number in name]
    ranking = rank_names(word, names, max_cost if len(word) > 5 else min(max_cost, TypoCost.INSERTION))
    return select_best_name(
        [(cost, name) for cost, name in ranking if cost <= _get_max_name_cost(word, name) and is_eligible(name)]
    )


def generate_single_edits(word: str) -> set[str]:
    """Return the case variants of `word`, and every deletion, insertion, substitution and transposition."""
    edits = {word.lower(), word.upper(), word.capitalize()}
    characters = "".join(_KEYBOARD_ROWS) + "-_."
    for head, tail in ((word[:offset], word[offset:]) for offset in range(len(word) + 1)):
        edits |= {head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:], head + tail[:1].swapcase() + tail[1:]}
        edits |= {head + char + suffix for char in characters for suffix in (tail, tail[1:])}
    return edits - {word, "", ".", ".."}


def _get_max_name_cost(word: str, name: str) -> int:
    """Return the highest plausible cost between two user-defined names, by the length of the token that differs."""
    if re.findall(r"\d", word) != re.findall(r"\d", name):
        return 0  # report-1 and report-2 belong to a series
    word_tokens, name_tokens = (re.findall(r"[^\W\d_]+", text.lower()) for text in (word, name))
    differing_pairs = [pair for pair in zip(word_tokens, name_tokens, strict=False) if pair[0] != pair[1]]
    if len(word_tokens) != len(name_tokens) or not differing_pairs:
        return TypoCost.INSERTION
    typed, expected = min(differing_pairs, key=lambda pair: len(pair[1]))
    if len(expected) < 2:
        return TypoCost.LETTER_CASE  # plan-a and plan-b belong to a series
    if len(expected) < 4 or (len(expected) == len(typed) == 4 and set(typed) ^ set(expected) <= _VOWELS):
        return TypoCost.OMISSION if len(typed) == len(expected) else TypoCost.INSERTION  # dev and dex, data and date
    if len(expected) < 6:
        return TypoCost.INSERTION
    return TypoCost.PERMUTATION if len(expected) < 8 else TypoCost.TWO_TYPOS


def _compute_cost(typed: str, name: str, max_edits: int) -> int:
    if typed == name:
        return TypoCost.LETTER_CASE
    offset = len(os.path.commonprefix([typed, name]))  # noqa: RUF071 (the prefix is meant to be by character)
    if _is_single_edit(typed[offset:], name[offset:]):
        return _compute_single_edit_cost(typed, name, offset)
    if max_edits < 2:
        return _UNRELATED_COST
    # Most typos are a single edit, and importing jellyfish takes longer than correcting one.
    from jellyfish import damerau_levenshtein_distance

    return _compute_double_edit_cost(typed, name) if damerau_levenshtein_distance(typed, name) == 2 else _UNRELATED_COST


def _is_single_edit(typed: str, name: str) -> bool:
    """Return True if `name` results from one edit at the start of `typed`."""
    return typed[1:] in (name, name[1:]) or name[1:] == typed or name == typed[1:2] + typed[:1] + typed[2:]


def _compute_single_edit_cost(typed: str, name: str, offset: int) -> int:
    if len(typed) == len(name):
        if typed[offset + 1 :] != name[offset + 1 :]:
            return TypoCost.TRANSPOSITION
        pair = {typed[offset], name[offset]}
        is_similar = pair <= _VOWELS or pair <= set("-_.: ") or _are_adjacent_keys(*pair)
        return TypoCost.ADJACENT_KEY if is_similar else TypoCost.SUBSTITUTION
    longer = max(typed, name, key=len)
    neighbors = longer[max(offset - 1, 0) : offset] + longer[offset + 1 : offset + 2]
    if longer[offset] in neighbors:
        return TypoCost.REPETITION
    if longer is name:
        return TypoCost.OMISSION
    is_adjacent = any(_are_adjacent_keys(typed[offset], neighbor) for neighbor in neighbors)
    return TypoCost.ADJACENT_KEY if is_adjacent else TypoCost.INSERTION


def _compute_double_edit_cost(typed: str, name: str) -> int:
    if sorted(typed) == sorted(name):
        return TypoCost.PERMUTATION
    # A two-letter prefix makes a different word: uninstall, redeploy, disable.
    if typed.lstrip("-")[:1] != name.lstrip("-")[:1]:
        return TypoCost.TWO_EDITS + 1
    return TypoCost.TWO_TYPOS if len(set(typed) ^ set(name)) <= 1 or set(typed) <= set(name) else TypoCost.TWO_EDITS


def _are_adjacent_keys(first_key: str, second_key: str) -> bool:
    positions = [
        (row_index, row.index(key))
        for key in (first_key, second_key)
        for row_index, row in enumerate(_KEYBOARD_ROWS)
        if key in row
    ]
    if len(positions) != 2:
        return False
    (upper_row, upper_column), (lower_row, lower_column) = sorted(positions)
    if upper_row == lower_row:
        return lower_column - upper_column == 1
    return lower_row - upper_row == 1 and upper_column - lower_column in (0, 1)
