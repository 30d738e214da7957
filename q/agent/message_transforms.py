"""Recursive redaction and truncation of messages."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from q.core.messages import MediaFile, Message, ToolCall, ToolResult, Turn
from q.core.text import MASK
from q.reduction.reducer import reduce_string

_MAX_SECRET_LENGTH = 2000


def redact_value(value: Any, redact: Callable[[str], str]) -> Any:
    """Apply `redact` to every string in a message, a message part or a JSON value. Drops `Message.native`."""
    match value:
        case str():
            return redact(value)
        case Message():
            return Message(value.role, redact_value(value.parts, redact))
        case MediaFile():
            return value._replace(name=redact(value.name))
        case ToolCall():
            return ToolCall(value.id, redact(value.name), redact_value(value.arguments, redact))
        case ToolResult():
            return ToolResult(value.id, redact(value.name), redact_value(value.result, redact))
        case list():
            return [redact_value(item, redact) for item in value]
        case dict():
            return {redact(key): _redact_field(key, redact_value(item, redact), redact) for key, item in value.items()}
    return value


def _redact_field(key: str, value: Any, redact: Callable[[str], str]) -> Any:
    """Mask `value` if `key` alone identifies it as a secret, as `password` does."""
    is_short_string = isinstance(value, str) and len(value) < _MAX_SECRET_LENGTH
    return MASK if is_short_string and redact(json.dumps({key: value})).endswith(f': "{MASK}"}}') else value


def truncate_result(result: ToolResult, max_length: int) -> ToolResult:
    """Reduce each string field of the redacted `result` to `max_length`."""

    def truncate_field(value: Any) -> Any:
        return (
            reduce_string(value, max_length, str).text if isinstance(value, str) and len(value) > max_length else value
        )

    return result._replace(result={key: truncate_field(value) for key, value in result.result.items()})


def truncate_turn_results(turn: Turn, max_total_length: int) -> Turn:
    """If the tool results of `turn` exceed `max_total_length` characters, give each an equal share."""
    results = [result for message in turn for result in message.tool_results]
    if sum(len(result.text_content) for result in results) <= max_total_length:
        return turn
    max_length = max_total_length // len(results)
    return [
        message._replace(parts=[truncate_result(result, max_length) for result in message.tool_results])
        if message.tool_results
        else message
        for message in turn
    ]
