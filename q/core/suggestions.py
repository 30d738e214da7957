"""The "Did you mean ...?" suggestion for q's own commands, options and settings."""

from __future__ import annotations

from collections.abc import Iterable

_SHORT_NAME_LENGTH = 6  # a shorter name tolerates one edit, any other name two


def find_closest_name(word: str, names: Iterable[str]) -> str | None:
    """Return the name with the smallest edit distance from `word`, or None if no name is close."""
    from jellyfish import damerau_levenshtein_distance

    normalized_word = word.lower().encode(errors="replace").decode()  # jellyfish rejects lone surrogates
    distances = [(damerau_levenshtein_distance(normalized_word, name.lower()), name) for name in names]
    if not distances:
        return None
    distance, name = min(distances)
    return name if distance <= (1 if len(name) < _SHORT_NAME_LENGTH else 2) else None
