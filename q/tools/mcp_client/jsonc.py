"""Parses JSON with comments and trailing commas, as VS Code saves it.

A JSON5 parser would read the invalid path "C:\\Users" as "C:Users". Pygments' lexer only finds what to blank out, so
`json` still validates the rest, and its errors have the original line numbers.
"""

from __future__ import annotations

import json
import re
from typing import Any


def parse_jsonc(content: bytes) -> Any:
    """Raise ValueError if `content` is invalid. Decoding is strict, since a corrupted command must not be run."""
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        return json.loads(_blank_extensions(error.doc))


def _blank_extensions(text: str) -> str:
    """Return `text` with spaces in place of each comment and trailing comma."""
    from pygments.lexers.data import JsonLexer
    from pygments.token import Comment, Punctuation

    parts: list[str] = []
    previous_token, comma_index = "", None
    for _, token_type, value in JsonLexer().get_tokens_unprocessed(text):  # type: ignore[no-untyped-call]
        if token_type in Comment or value.isspace():
            parts.append(re.sub(r"\S", " ", value))
            continue
        for token in value if token_type is Punctuation else [value]:  # the lexer joins adjacent punctuation
            if comma_index is not None and token in ("]", "}"):
                parts[comma_index] = " "
            comma_index = len(parts) if token == "," and previous_token not in ("[", "{") else None
            parts.append(previous_token := token)
    return "".join(parts)
