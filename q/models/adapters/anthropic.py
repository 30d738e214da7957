"""Anthropic's Messages API."""

from __future__ import annotations

from collections.abc import Iterator

from q.core.events import (
    CitationEvent,
    CitationMarkerEvent,
    Event,
    OutputTruncatedEvent,
    TextEvent,
    ThinkingEvent,
    UsageEvent,
)
from q.core.messages import Message
from q.models.adapters.base import (
    CorruptStreamError,
    InStreamError,
    ProviderAdapter,
    RefusalError,
    parse_arguments,
    read_count,
)
from q.models.adapters.schemas import restrict_schema
from q.models.endpoint import ModelEndpoint
from q.models.profiles import Json, ModelProfile
from q.models.request import ModelRequest
from q.usage.counts import DetailedUsageEvent, UsageCounts

_INPUT_TOKEN_FIELDS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_SEARCH_TOOL = {"type": "web_search_20250305", "name": "web_search", "max_uses": 3}


class AnthropicAdapter(ProviderAdapter):
    model_list_path = "/v1/models"
    optional_fields = ("cache_control",)

    def __init__(self, endpoint: ModelEndpoint, profile: ModelProfile, request: ModelRequest) -> None:
        super().__init__(endpoint, profile, request)
        self._blocks: list[Json] = []  # the response so far, all of which is sent back after a pause
        self._is_block_open = False
        self._block_index: int | None = None
        self._block_deltas: dict[str, list[str]] = {}  # by field, for the current block
        self._usage: Json = {}
        self._stop_details: Json = {}

    def is_tool_name(self, name: str) -> bool:
        return super().is_tool_name(name) and name != _SEARCH_TOOL["name"]

    def build_headers(self, api_key: str) -> dict[str, str]:
        return {"x-api-key": api_key, "anthropic-version": "2026-10-21"}

    def get_path(self) -> str:
        return "/v1/messages"

    def build_protocol_body(self) -> Json:
        tools: list[Json] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in self.request.tools
        ]
        tools += [_SEARCH_TOOL] if self.request.web_search else []
        paused_messages = [{"role": "assistant", "content": self.get_native_message()}] if self._blocks else []
        return {
            "model": self.endpoint.model,
            "max_tokens": self.profile.max_output_tokens,
            "stream": self.request.stream,
            **({"system": self.request.system} if self.request.system else {}),
            "messages": [*map(self._build_message, self.request.messages), *paused_messages],
            **({"tools": tools} if tools else {}),
        }

    def convert_output_schema(self, schema: Json) -> Json:
        if not (restricted_schema := restrict_schema(schema)):
            return {}
        return {"output_config": {"format": {"type": "json_schema", "schema": restricted_schema}}}

    def _build_message(self, message: Message) -> Json:
        blocks = message.native or list(_build_blocks(message))
        if message.native and not self.request.web_search:
            # A search requested together with a tool call would run after that call's result, and could leak it.
            completed_ids = {block.get("tool_use_id") for block in blocks}
            blocks = [block for block in blocks if block["type"] != "server_tool_use" or block["id"] in completed_ids]
        is_text = all(isinstance(part, str) for part in message.parts)
        return {
            "role": "assistant" if message.role == "model" else "user",
            "content": message.text_content if is_text else blocks,
        }

    def parse_event(self, event: Json) -> Iterator[Event]:
        match event.get("type"):
            case "message_start":
                yield self._update_usage(event["message"])
            case "content_block_start":
                self._block_index = event.get("index")
                yield from self._start_block(event["content_block"])
            case "content_block_delta":
                if event.get("index") != self._block_index or not self._blocks:
                    if "text" not in event["delta"]:
                        raise CorruptStreamError
                    self._block_index = event.get("index")
                    yield from self._start_block({"type": "text", "text": ""})
                yield from self._extend_block(event["delta"])
            case "content_block_stop":
                yield from self._end_block()
            case "message_delta":
                yield from self._end_block()
                self._stop_details = event["delta"]
                yield self._update_usage(event)
            case "message_stop":
                if not self._stop_details:
                    raise CorruptStreamError
                self.is_complete = self._stop_details.get("stop_reason") != "pause_turn"
            case "error":
                raise InStreamError(event)

    def parse_body(self, body: Json) -> Iterator[Event]:
        if body.get("error"):
            raise InStreamError(body)
        for block in body["content"]:
            yield from self._start_block(block)
        yield from self.parse_event({"type": "message_delta", "delta": body, "usage": body.get("usage")})
        yield from self.parse_event({"type": "message_stop"})

    def _start_block(self, block: Json) -> Iterator[Event]:
        yield from self._end_block()
        self._blocks.append(block)
        self._is_block_open = True
        yield from _create_text_events(block)

    def _extend_block(self, delta: Json) -> Iterator[Event]:
        """Blocks are sequential, so `delta` belongs to the last one."""
        for field in delta.keys() & {"text", "thinking", "signature", "partial_json"}:
            self._block_deltas.setdefault(field, []).append(delta[field])
        if "citation" in delta:
            self._blocks[-1]["citations"] = [*(self._blocks[-1].get("citations") or ()), delta["citation"]]
        return _create_text_events(delta)

    def _end_block(self) -> Iterator[Event]:
        if not self._is_block_open:
            return
        block, self._is_block_open = self._blocks[-1], False
        if arguments := "".join(self._block_deltas.pop("partial_json", ())):
            block["input"] = parse_arguments(arguments)
        while self._block_deltas:
            field, deltas = self._block_deltas.popitem()
            block[field] = (block.get(field) or "") + "".join(deltas)
        if citations := [source for source in block.get("citations") or () if source.get("url")]:
            yield CitationMarkerEvent([CitationEvent(source["url"], source.get("title") or "") for source in citations])

    def get_native_message(self) -> list[Json]:
        """The API sends blank text blocks, but rejects them as input."""
        return [block for block in self._blocks if block["type"] != "text" or block["text"].strip()]

    def resume_if_paused(self) -> bool:
        if self._stop_details.get("stop_reason") != "pause_turn":
            return False
        self._usage, self._stop_details = {}, {}
        return True

    def _update_usage(self, event: Json) -> UsageEvent:
        self._usage.update({name: count for name, count in (event.get("usage") or {}).items() if count})
        counts = UsageCounts(
            input_tokens=sum(read_count(self._usage, name) for name in _INPUT_TOKEN_FIELDS),
            output_tokens=read_count(self._usage, "output_tokens"),
            cached_input_tokens=read_count(self._usage, "cache_read_input_tokens"),
            cache_write_tokens=read_count(self._usage, "cache_creation_input_tokens"),
            reasoning_tokens=read_count(self._usage, "output_tokens_details", "thinking_tokens"),
            web_searches=read_count(self._usage, "server_tool_use", "web_search_requests"),
        )
        return DetailedUsageEvent(counts)

    def finish_response(self) -> Iterator[Event]:
        reason = self._stop_details.get("stop_reason")
        if reason == "refusal":
            raise RefusalError((self._stop_details.get("stop_details") or {}).get("explanation") or "no reason given")
        if reason in ("max_tokens", "model_context_window_exceeded"):
            yield OutputTruncatedEvent()
            return
        for block in self._blocks:
            if block["type"] == "tool_use":
                call = self.add_call(block.get("id"), block["name"], block.get("input"))
                block.update(id=call.id, input=call.arguments)
        if reason == "tool_use" and not self.tool_calls:
            raise CorruptStreamError


def _create_text_events(content: Json) -> Iterator[Event]:
    yield ThinkingEvent(content.get("thinking") or "")
    yield TextEvent(content.get("text") or "")


def _build_blocks(message: Message) -> Iterator[Json]:
    for file in message.media_files:
        source = {"type": "base64", "media_type": file.type, "data": file.data}
        yield {"type": "image" if file.is_image else "document", "source": source}
    if message.text_content.strip():
        yield {"type": "text", "text": message.text_content}
    for call in message.tool_calls:
        yield {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
    for result in message.tool_results:
        yield {
            "type": "tool_result",
            "tool_use_id": result.id,
            "content": result.text_content,
            "is_error": "error" in result.result,
        }
