"""Provider-independent messages. Their JSON form is what `q -l` prints and conversations.db stores."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from q.core.permissions import Permission

_TEXT_TYPE, _CALL_TYPE, _RESULT_TYPE = "text/plain", "application/x-request", "application/x-result"
_MAX_DISPLAYED_BASE64_LENGTH = 2000


class MediaFile(NamedTuple):
    """An image or a PDF. `type` is its media type, and `data` is base64."""

    name: str
    type: str
    data: str

    @property
    def is_image(self) -> bool:
        return self.type.startswith("image/")

    @property
    def data_url(self) -> str:
        return f"data:{self.type};base64,{self.data}"


class ToolDefinition(NamedTuple):
    """`parameters` is a JSON Schema. `permissions` lists every permission that a call may require."""

    name: str
    description: str
    parameters: dict[str, Any]
    permissions: frozenset[Permission]


class ToolCall(NamedTuple):
    """A model's request to run a tool."""

    id: str
    name: str
    arguments: dict[str, Any]

    @property
    def display_text(self) -> str:
        return f"{self.name} {json.dumps(self.arguments, ensure_ascii=False)}"


class MalformedArguments(dict[str, Any]):
    """An empty placeholder for tool call arguments that were not a JSON object."""


class ToolResult(NamedTuple):
    """The result of the ToolCall with the same `id`. If the call failed, `result` has the key `error`."""

    id: str
    name: str
    result: dict[str, Any]

    @property
    def text_content(self) -> str:
        """The text that the model reads. A `body` is not JSON-encoded, which would escape all its quotes."""
        if body := self.result.get("body"):
            return "\n".join(filter(None, (self.result.get("error"), body)))
        return json.dumps(self.result, ensure_ascii=False)


MessagePart = str | MediaFile | ToolCall | ToolResult


class Message(NamedTuple):
    """`role` is "system", "user", "model" or "tool". A user message has the typed text, then one part per attachment.

    `native` is a model message in its provider's own format. It is sent back within one question, and never stored.
    """

    role: str
    parts: list[MessagePart]
    native: Any = None

    @property
    def text_content(self) -> str:
        return "\n\n".join(part for part in self.parts if isinstance(part, str))

    @property
    def typed_text(self) -> str:
        """The text that the user typed, without attachments."""
        return next((part for part in self.parts[:1] if isinstance(part, str)), "")

    @property
    def attached_parts(self) -> list[MessagePart]:
        return self.parts[1:] if self.role == "user" else []

    @property
    def media_files(self) -> list[MediaFile]:
        return [part for part in self.parts if isinstance(part, MediaFile)]

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]

    @property
    def tool_results(self) -> list[ToolResult]:
        return [part for part in self.parts if isinstance(part, ToolResult)]

    @property
    def character_count(self) -> int:
        """The characters that this message takes in a model's context, excluding media files."""
        return sum(len(str(part)) for part in self.parts if not isinstance(part, MediaFile))

    def abridge_media(self) -> Message:
        """Return a copy for display, with long base64 data truncated."""
        return self._replace(parts=[_abridge_part(part) for part in self.parts])

    def to_json(self) -> dict[str, object]:
        return {"role": self.role, "parts": [_serialize_part(part) for part in self.parts]}

    @classmethod
    def from_json(cls, message: dict[str, Any]) -> Message:
        return cls(message["role"], [_deserialize_part(part) for part in message["parts"]])


# A user message and all messages that answer it. A turn is stored, sent and dropped as a unit.
Turn = list[Message]


def generate_call_id() -> str:
    """Return a random ID for a ToolCall. Mistral requires exactly nine letters or digits."""
    return os.urandom(5).hex()[:9]


def _abridge_part(part: MessagePart) -> MessagePart:
    if not isinstance(part, MediaFile) or len(part.data) <= _MAX_DISPLAYED_BASE64_LENGTH:
        return part
    return part._replace(data=f"{part.data[:40]}... ({len(part.data):,} characters)")


def _serialize_part(part: MessagePart) -> dict[str, object]:
    if isinstance(part, str):
        return {"text": part, "type": _TEXT_TYPE}
    if isinstance(part, MediaFile):
        return part._asdict()
    return {**part._asdict(), "type": _CALL_TYPE if isinstance(part, ToolCall) else _RESULT_TYPE}


def _deserialize_part(part: dict[str, Any]) -> MessagePart:
    if part["type"] == _TEXT_TYPE:
        return str(part["text"])
    if part["type"] == _CALL_TYPE:
        return ToolCall(part["id"], part["name"], part["arguments"])
    if part["type"] == _RESULT_TYPE:
        return ToolResult(part["id"], part["name"], part["result"])
    return MediaFile(part["name"], part["type"], part["data"])
