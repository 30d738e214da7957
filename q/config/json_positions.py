"""Line numbers in a JSON text, which the json module does not report. Imported only for errors and edits."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator

MAX_DEPTH = 64

_TOKEN_PATTERN = r'(?P<string>"(?>(?:[^"\\]++|\\.)*)")(?P<colon>\s*+:)?|[{}\[\]]|NaN|-?Infinity|-?\d[\d.eE+-]*+'


class RoundTripError(ValueError):
    """Loading the text and saving it again would lose or change something."""

    def __init__(self, line_number: int, reason: str) -> None:
        super().__init__(f"line {line_number} {reason}")


def find_key_line(text: str, key_path: tuple[str, ...]) -> int:
    """Return the line number of the key at `key_path`. Of duplicate keys, the last counts, as in json.loads."""
    offsets = [token.start() for token, keys, _ in _scan_tokens(text) if token["colon"] and tuple(keys) == key_path]
    return _get_line_number(text, offsets[-1]) if offsets else 1


def validate_round_trip(text: str) -> None:
    """Raise RoundTripError for a duplicate key, nesting deeper than MAX_DEPTH, or a number that is not finite."""
    for token, keys, is_duplicate in _scan_tokens(text):
        if is_duplicate:
            reason = f"repeats the key {json.dumps(keys[-1][:60])}"
        elif len(keys) > MAX_DEPTH:
            reason = f"is nested more than {MAX_DEPTH} deep"
        elif token[0][0] not in '"{}[]' and not math.isfinite(float(token[0])):
            reason = "has a number that is out of range"
        else:
            continue
        raise RoundTripError(_get_line_number(text, token.start()), reason)


def _scan_tokens(text: str) -> Iterator[tuple[re.Match[str], list[str], bool]]:
    """Yield each token, the keys on its path, and whether it is a key that its object already has."""
    keys: list[str] = []
    seen_keys: list[set[str]] = []
    for token in re.finditer(_TOKEN_PATTERN, text):
        is_duplicate = False
        if token["colon"]:
            keys[-1] = json.loads(token["string"])
            is_duplicate = keys[-1] in seen_keys[-1]
            seen_keys[-1].add(keys[-1])
        elif token[0] in ("{", "["):
            keys.append("")
            seen_keys.append(set())
        elif token[0] in ("}", "]"):
            del keys[-1], seen_keys[-1]
        yield token, keys, is_duplicate


def _get_line_number(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
