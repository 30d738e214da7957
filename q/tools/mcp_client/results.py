"""Converts a `tools/call` result to text."""

from __future__ import annotations

import binascii
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from q.core.text import decode_text

_TEXT_MEDIA_TYPE_PATTERN = r"text/|application/(?:[\w.-]+\+)?(?:json|xml|x-yaml|yaml|toml|javascript)\b"
_MAX_COMPARED_VALUES = 200
_MAX_WORD_LENGTH = 40
_MIN_BINARY_LENGTH = 64


def format_result(result: dict[str, Any]) -> str:
    """Return the unredacted text of all content. Binary data cannot be redacted, so it is only described."""
    blocks = result.get("content", [])
    text = "\n".join(map(_format_block, blocks))
    binary_values = {block.get("data") or block.get("resource", {}).get("blob") or "" for block in blocks}
    structured_content = _omit_values(result.get("structuredContent"), binary_values)
    if _is_repeated(structured_content, text):
        return text
    return f"{text}\n{json.dumps(structured_content, ensure_ascii=False, indent=1)}".lstrip("\n")


def _format_block(block: dict[str, Any]) -> str:
    match block["type"]:
        case "text":
            return str(block["text"])
        case "resource":
            return f"[resource {block['resource']['uri']}]\n{_format_resource(block['resource'])}"
        case "resource_link":
            return f"[resource_link {block['uri']}] {block.get('description') or block['name']}"
    return _describe_binary(block["type"], block.get("mimeType", ""), block.get("data", ""))


def _format_resource(resource: dict[str, Any]) -> str:
    if "text" in resource:
        return str(resource["text"])
    if re.match(_TEXT_MEDIA_TYPE_PATTERN, media_type := resource.get("mimeType", "")):
        with suppress(ValueError):
            return decode_text(binascii.a2b_base64(resource["blob"]))
    return _describe_binary("blob", media_type, resource["blob"])


def _describe_binary(kind: str, media_type: str, base64_data: str) -> str:
    byte_count = len(base64_data.rstrip("=")) * 3 // 4
    return f"[{kind} omitted: {media_type or 'unknown type'}, {byte_count:,} bytes]"


def _omit_values(value: Any, binary_values: set[str]) -> Any:
    """Replace each of `binary_values` in the JSON `value` with None."""
    match value:
        case str():
            return None if len(value) >= _MIN_BINARY_LENGTH and value in binary_values else value
        case list():
            return [_omit_values(item, binary_values) for item in value]
        case dict():
            return {key: _omit_values(item, binary_values) for key, item in value.items()}
    return value


def _is_repeated(structured_content: Any, text: str) -> bool:
    """Return True if `text` has the values of `structured_content`. Most servers send the same data in both."""
    values = list(islice(_iter_scalars(structured_content), _MAX_COMPARED_VALUES))
    if not values:
        return bool(text) or structured_content is None
    return all(_contains_value(text, value) for value in values)


def _contains_value(text: str, value: object) -> bool:
    """A number or a word that is only a part of a longer one, as 1 is of 12, does not count."""
    forms = {str(value), json.dumps(value, ensure_ascii=False)}
    return any(
        form in text and (len(form) > _MAX_WORD_LENGTH or re.search(_build_word_pattern(form), text)) for form in forms
    )


def _build_word_pattern(word: str) -> str:
    """The pattern starts with the literal, which is much faster to scan for than a lookbehind."""
    literal = re.escape(word)
    return rf"{literal}(?<![\w.-]{literal})(?!\.?\w)"


def _iter_scalars(value: Any) -> Iterator[object]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _iter_scalars(item)
    elif value is not None:
        yield value
