"""The interface that every protocol's adapter implements."""

from __future__ import annotations

import json
import re
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from q.core.events import Event
from q.core.messages import (
    MalformedArguments,
    Message,
    MessagePart,
    ToolCall,
    ToolDefinition,
    ToolResult,
    generate_call_id,
)
from q.core.text import format_single_line
from q.models.endpoint import ModelEndpoint, join_url
from q.models.profiles import Json, ModelProfile
from q.models.request import ModelRequest
from q.usage.log import MAX_COUNT

_MAX_ARGUMENT_DEPTH = 32
_MAX_TOOL_NAME_LENGTH = 64


class InStreamError(Exception):
    """A response with status 200 contains the error object `body`."""

    def __init__(self, body: Json) -> None:
        self.body = body


class RefusalError(Exception):
    """The model declined, or a content filter blocked it. The argument is the reason."""


class CorruptStreamError(Exception):
    """Part of a stream was lost or damaged in transit."""


class ProviderAdapter(ABC):
    """Builds one request and parses its response."""

    model_list_path = "/models"
    optional_fields: tuple[str, ...] = ()  # top-level body fields that an answer does not depend on
    ends_with_done = False  # whether `data: [DONE]` alone completes a stream
    announces_calls = True  # if not, the server may be silent until a tool call is complete
    has_trailing_events = False  # whether usage or an error can follow the completion event

    def __init__(self, endpoint: ModelEndpoint, profile: ModelProfile, request: ModelRequest) -> None:
        self.endpoint = endpoint
        self.profile = profile
        aliases = {tool.name: _create_alias(tool.name) for tool in request.tools if not self.is_tool_name(tool.name)}
        self.request = _apply_profile(_rename_tools(request, aliases) if aliases else request, profile)
        self._names_by_alias = {alias: name for name, alias in aliases.items()}
        self.is_complete = False  # set only by the protocol's completion event, never by the end of the body
        self.tool_calls: list[ToolCall] = []

    def is_call_id(self, call_id: str) -> bool:
        return re.fullmatch(self.profile.call_id_pattern, call_id) is not None

    def is_tool_name(self, name: str) -> bool:
        """Return False if the server would reject `name`. Such a tool gets an alias, for this request only."""
        return len(name) <= _MAX_TOOL_NAME_LENGTH

    def build_headers(self, api_key: str) -> dict[str, str]:
        return {"authorization": f"Bearer {api_key}"} if api_key else {}

    def build_url(self) -> str:
        return join_url(self.endpoint.base_url, self.get_path())

    def build_body(self) -> Json:
        thinking_options = self.profile.get_thinking_options(self.request.think, bool(self.request.tools))
        body = self.build_protocol_body()
        # Writing the cache costs extra, so a first question, which often has no follow-up, does not.
        if self.profile.requires_cache_marker and len(self.request.messages) > 1:
            body["cache_control"] = {"type": "ephemeral"}
        for fields in (*thinking_options[:1], self.build_schema_fields()):
            # Both can set members of one object, such as `output_config`.
            body |= {name: body[name] | value if name in body else value for name, value in fields.items()}
        return {name: value for name, value in body.items() if name not in self.profile.omitted_fields}

    def build_schema_fields(self) -> Json:
        """Return the body fields for native structured output, or none if the request cannot use it."""
        schema = self.request.output_schema
        if schema is None or not self.profile.can_enforce_schema(schema, bool(self.request.tools)):
            return {}
        return self.convert_output_schema(schema)

    @abstractmethod
    def convert_output_schema(self, schema: Json) -> Json:
        """Return the body fields that constrain the answer to `schema`, or none if the protocol cannot express it."""

    @abstractmethod
    def get_path(self) -> str: ...

    @abstractmethod
    def build_protocol_body(self) -> Json:
        """Return the body without the thinking option and the output schema, which `build_body` adds."""

    @abstractmethod
    def parse_event(self, event: Json) -> Iterator[Event]:
        """Parse one event of a streamed response."""

    @abstractmethod
    def parse_body(self, body: Json) -> Iterator[Event]:
        """Parse a response that was not streamed."""

    def resume_if_paused(self) -> bool:
        """Return True if the server only paused. `build_body` then requests the rest of the response."""
        return False

    @abstractmethod
    def finish_response(self) -> Iterator[Event]:
        """Yield the events that depend on the complete response, and fill `tool_calls`."""

    @abstractmethod
    def get_native_message(self) -> Any:
        """Return the complete response in the form that must accompany its tool results."""

    def parse_model_ids(self, page: Json) -> list[str]:
        """Return the ids in one page of the model list."""
        return [model["id"] for model in page["data"] or ()]

    def add_call(self, call_id: str | None, name: str, arguments: object) -> ToolCall:
        if not call_id or not str(call_id).isprintable() or any(call.id == call_id for call in self.tool_calls):
            call_id = generate_call_id()
        self.tool_calls.append(ToolCall(str(call_id), format_single_line(name), parse_arguments(arguments)))
        return self.tool_calls[-1]

    def list_unaliased_calls(self) -> list[ToolCall]:
        return [call._replace(name=self._names_by_alias.get(call.name, call.name)) for call in self.tool_calls]


def _apply_profile(request: ModelRequest, profile: ModelProfile) -> ModelRequest:
    request = request._replace(stream=request.stream and profile.supports_streaming)
    if profile.supports_system_message or not request.messages:
        return request
    first_message, *later_messages = request.messages
    merged_message = first_message._replace(parts=[request.system, *first_message.parts])
    return request._replace(system="", messages=[merged_message, *later_messages])


def _create_alias(name: str) -> str:
    return f"t_{name[: _MAX_TOOL_NAME_LENGTH - 11]}_{zlib.crc32(name.encode()):08x}"


def _rename_tools(request: ModelRequest, aliases: dict[str, str]) -> ModelRequest:
    def rename_part(part: MessagePart) -> MessagePart:
        if isinstance(part, ToolCall | ToolResult):
            return part._replace(name=aliases.get(part.name, part.name))
        return part

    def rename_message(message: Message) -> Message:
        return message._replace(parts=[*map(rename_part, message.parts)])

    tools = [tool._replace(name=aliases.get(tool.name, tool.name)) for tool in request.tools]
    return request._replace(tools=tools, messages=[*map(rename_message, request.messages)])


def parse_arguments(arguments: object) -> Json:
    """Return a tool call's `arguments`, given as JSON text or a value, or MalformedArguments if not an object."""
    try:
        parsed = json.loads(arguments.strip() or "{}") if isinstance(arguments, str) else arguments
        # NaN and a lone surrogate can be parsed, but cannot be sent back.
        json.dumps(parsed, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return MalformedArguments()
    if parsed is None:
        return {}
    if isinstance(parsed, dict) and _measure_depth(parsed) <= _MAX_ARGUMENT_DEPTH:
        return parsed
    return MalformedArguments()


def _measure_depth(value: object) -> int:
    values, depth = [value], 0
    while containers := [item for item in values if isinstance(item, dict | list)]:
        values = [child for item in containers for child in (item.values() if isinstance(item, dict) else item)]
        depth += 1
    return depth


def read_count(usage: object, *path: str) -> int:
    """Return the count at `path` in `usage`, or 0 if it is missing or invalid. A bad count must not fail an answer."""
    for name in path:
        usage = usage.get(name) if isinstance(usage, dict) else None
    if isinstance(usage, str) and re.fullmatch("[0-9]{1,10}", usage):
        return int(usage)
    return int(usage) if isinstance(usage, int | float) and 0 <= usage <= MAX_COUNT else 0


def describe_function(tool: ToolDefinition) -> Json:
    """Return `tool` in the form that OpenAI's protocols share."""
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
