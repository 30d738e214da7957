"""Displaying a command so that each of its characters is visible."""

import re

# `str.isprintable` accepts these, but they have no glyph: fillers, joiners and variation selectors.
_BLANK_CHARACTER = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)


def escape_invisible_characters(text: str) -> str:
    """Replace each control or invisible character in `text`, except newline, with its Python escape sequence."""
    return "".join(character if _is_visible(character) else ascii(character)[1:-1] for character in text)


def _is_visible(character: str) -> bool:
    return character == "\n" or (character.isprintable() and not _BLANK_CHARACTER.match(character))
