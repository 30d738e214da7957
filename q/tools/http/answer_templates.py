"""Fills a tool's `answer` template from its response and inputs."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from q.tools.http.entry import InvalidEntryError
from q.tools.http.templates import Scalar

_FIELD_PLACEHOLDER = r"\{\{\s*(reply|input)((?:\.[^\s.{}?]+)*)(\??)\s*\}\}"


def fill_answer_template(
    template: str, response_text: str, status_code: int, input_values: Mapping[str, Scalar]
) -> str:
    """Return the filled `template`, or `response_text` if it lacks a required field or is not JSON."""
    get_document = cache(lambda: _parse_json(response_text))
    missing_fields: list[str] = []

    def replace_placeholder(placeholder: re.Match[str]) -> str:
        source, path, is_optional = placeholder.groups()
        value: Any = input_values if source == "input" else get_document() if path else response_text.strip()
        try:
            for key in path.split(".")[1:]:
                value = value[int(key)] if isinstance(value, list) else value[key]
        except (LookupError, ValueError, TypeError):
            if not is_optional:
                missing_fields.append(source + path)
            return ""
        return "" if is_optional and value is None else _format_value(value)

    answer = re.sub(_FIELD_PLACEHOLDER, replace_placeholder, template).strip()
    if missing_fields:
        return f"The answer template found no {missing_fields[0]}. {describe_response(response_text, status_code)}"
    return answer


def describe_response(response_text: str, status_code: int) -> str:
    text = response_text.strip()
    return f"The response was:\n{text}" if text else f"The response was empty (HTTP {status_code})."


def validate_answer_template(template: str) -> None:
    if unknown := re.search(r"\{\{[^{}]*\}\}", re.sub(_FIELD_PLACEHOLDER, "", template)):
        raise InvalidEntryError(
            f"answer contains {unknown[0]}, which is neither {{{{reply.FIELD}}}} nor {{{{input.NAME}}}}"
        )


class _FloatLiteral(float):
    """A number that keeps its JSON spelling, so that version 3.10 is not shown as 3.1."""

    def __init__(self, text: str) -> None:
        self.text = text


def _parse_json(text: str) -> Any:
    """Return None, which has no fields, if `text` is not JSON."""
    try:
        return json.loads(text, parse_float=_FloatLiteral)
    except (ValueError, RecursionError):
        return None


def _format_value(value: Any) -> str:
    if isinstance(value, list) and not any(isinstance(item, dict | list) for item in value):
        return ", ".join(map(_format_value, value))
    if isinstance(value, _FloatLiteral):
        return value.text
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
