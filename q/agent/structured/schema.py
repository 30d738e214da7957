"""The schema that an answer must satisfy. A client imports this module to read a schema file, so it imports little."""

from __future__ import annotations

import re
from itertools import islice

from q.agent.structured.field_list import parse_field_list
from q.agent.structured.strict_json import format_path, parse_strict_json
from q.core.errors import ModelOutputError, UsageError
from q.core.text import format_single_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from jsonschema import ValidationError

    from q.models.profiles import Json

MAX_SCHEMA_BYTES = 1_000_000
_MAX_REPORTED_ERRORS = 5
_MAX_QUOTED_VALUE_LENGTH = 80


class OutputSchema:
    """`spec` is JSON Schema or a field list. If it is invalid, the UsageError names `source` and the position."""

    def __init__(self, spec: str, source: str = "--schema") -> None:
        from q.agent.structured.validator import create_validator

        self._valid_answers: dict[str, object] = {}  # an answer is checked for a retry, and then parsed for output
        try:
            self.json_schema = _parse_spec(spec)
            self._validator = create_validator(self.json_schema)
        except ValueError as error:
            raise UsageError(f"Invalid {source}. {format_single_line(str(error), 400)}.") from None

    def parse_answer(self, answer: str) -> object:
        """Return the JSON value in `answer`. Raise ModelOutputError, with the reasons, unless it is valid."""
        if answer in self._valid_answers:
            return self._valid_answers[answer]
        try:
            value = _extract_json(answer)
        except ValueError as error:
            raise ModelOutputError(f"The answer is not one JSON value. {error}.") from None
        try:
            errors = list(islice(self._validator.iter_errors(value), _MAX_REPORTED_ERRORS))
        except (RecursionError, OverflowError):
            raise ModelOutputError("The answer is too deeply nested, or has a number too large, to validate.") from None
        if errors:
            raise ModelOutputError(" ".join(map(_describe_error, errors)))
        self._valid_answers = {answer: value}
        return value

    def find_error(self, answer: str, is_truncated: bool) -> str:
        """Return why `answer` is invalid, or "" if it is valid."""
        if is_truncated:  # A truncated number would still parse.
            return "The answer exceeded the output token limit."
        try:
            self.parse_answer(answer)
        except ModelOutputError as error:
            return error.message
        return ""

    def redact_schema(self, redact: Callable[[str], str]) -> Json:
        from q.agent.message_transforms import redact_value

        redacted_schema: Json = redact_value(self.json_schema, redact)
        return redacted_schema


def is_json_text(spec: str) -> bool:
    return spec.lstrip().startswith(("{", "[", '"')) or spec.strip() in ("true", "false")


def _parse_spec(spec: str) -> Json:
    if len(spec.encode(errors="replace")) > MAX_SCHEMA_BYTES:
        raise ValueError(f"It exceeds the limit of {MAX_SCHEMA_BYTES:,} bytes")
    if not is_json_text(spec):
        return parse_field_list(spec)
    if (schema := parse_strict_json(spec)) is True:
        return {}
    if not isinstance(schema, dict):
        raise ValueError("At $, expected a JSON object")
    return schema


def _extract_json(answer: str) -> Any:
    """Parse `answer`, or else its only fenced block or its only object. Without a native schema, models add prose."""
    try:
        return parse_strict_json(answer)
    except ValueError:
        blocks = re.split(r"(?m)^[ \t]*```\w*[ \t]*$", answer)
        if len(blocks) == 3:
            return parse_strict_json(blocks[1])
        start, end = answer.find("{"), answer.rfind("}") + 1
        is_array_item = answer[:start].rstrip().endswith("[")
        if start < 0 or is_array_item or ":" not in answer[start:end]:
            raise
        return parse_strict_json(answer[start:end])


def _describe_error(error: ValidationError) -> str:
    """The message starts with the whole value, which is shortened so that the reason after it remains."""
    from jsonschema.exceptions import best_match

    error = best_match([error]) or error
    value_text = repr(error.instance)
    message = error.message.replace(value_text, format_single_line(value_text, _MAX_QUOTED_VALUE_LENGTH), 1)
    return format_single_line(f"At {format_path(error.absolute_path)}, {message}", 400) + "."
