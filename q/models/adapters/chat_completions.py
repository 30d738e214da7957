"""Chat Completions, the protocol of most other servers."""

from __future__ import annotations

import json
from collections.abc import Iterator

from q.core.events import CitationEvent, Event, OutputTruncatedEvent, ThinkingEvent
from q.core.messages import MediaFile, Message, ToolCall
from q.models.adapters.base import (
    CorruptStreamError,
    InStreamError,
    ProviderAdapter,
    RefusalError,
    describe_function,
    read_count,
)
from q.models.adapters.schemas import describe_json_schema
from q.models.adapters.think_tags import ThinkTagSplitter
from q.models.endpoint import ModelEndpoint
from q.models.profiles import Json, ModelProfile
from q.models.request import ModelRequest
from q.usage.counts import DetailedUsageEvent, UsageCounts


class ChatCompletionsAdapter(ProviderAdapter):
    optional_fields = ("stream_options", "cache_control")
    ends_with_done = True
    announces_calls = False
    has_trailing_events = True

    def __init__(self, endpoint: ModelEndpoint, profile: ModelProfile, request: ModelRequest) -> None:
        super().__init__(endpoint, profile, request)
        self._content_chunks: list[str] = []
        self._reasoning_chunks: list[str] = []
        self._reasoning_details: dict[object, Json] = {}
        self._partial_calls: list[Json] = []
        self._calls_by_index: dict[int, Json] = {}
        self._refusal = ""
        self._finish_reason = ""
        self._tag_splitter = ThinkTagSplitter()

    def get_path(self) -> str:
        return "/chat/completions"

    def build_protocol_body(self) -> Json:
        request = self.request
        body: Json = {"model": self.endpoint.model, "stream": request.stream, "messages": self._build_messages()}
        if request.tools:
            body["tools"] = [{"type": "function", "function": describe_function(tool)} for tool in request.tools]
        if request.stream:
            body["stream_options"] = {"include_usage": True}
        if self.profile.max_output_tokens:
            body["max_tokens"] = self.profile.max_output_tokens
        return body

    def convert_output_schema(self, schema: Json) -> Json:
        return {"response_format": {"type": "json_schema", "json_schema": describe_json_schema(schema)}}

    def _build_messages(self) -> list[Json]:
        messages: list[Json] = [{"role": "system", "content": self.request.system}] if self.request.system else []
        messages += (item for message in self.request.messages for item in self._convert_message(message))
        if not self.profile.requires_reasoning_content:
            return messages
        # Stored turns have no reasoning, and a space is the shortest value that DeepSeek accepts.
        return [{"reasoning_content": " ", **item} if item["role"] == "assistant" else item for item in messages]

    def _convert_message(self, message: Message) -> list[Json]:
        if results := message.tool_results:
            return [{"role": "tool", "tool_call_id": result.id, "content": result.text_content} for result in results]
        if message.tool_calls:
            return [message.native or _build_call_message(message.text_content, message.tool_calls)]
        if message.media_files:
            text_part = {"type": "text", "text": message.text_content}
            return [{"role": "user", "content": [*map(self._convert_file, message.media_files), text_part]}]
        return [{"role": "user" if message.role == "user" else "assistant", "content": message.text_content}]

    def _convert_file(self, file: MediaFile) -> Json:
        if file.is_image:
            return {"type": "image_url", "image_url": {"url": file.data_url}}
        if self.profile.pdf_part_type == "document_url":
            return {"type": "document_url", "document_url": file.data_url, "document_name": file.name}
        return {"type": "file", "file": {"filename": file.name, "file_data": file.data_url}}

    def get_native_message(self) -> Json:
        message = _build_call_message("".join(self._content_chunks), self.tool_calls)
        for call, partial_call in zip(message["tool_calls"], self._partial_calls, strict=False):
            if extra_content := partial_call["extra_content"]:
                call["extra_content"] = extra_content
        state = {
            "reasoning_content": "".join(self._reasoning_chunks),
            "reasoning_details": list(self._reasoning_details.values()),
        }
        return message | {name: value for name, value in state.items() if value}

    def parse_event(self, event: Json) -> Iterator[Event]:
        if event.get("error"):
            raise InStreamError(event)
        if usage := event.get("usage") or (event.get("x_groq") or {}).get("usage"):
            yield DetailedUsageEvent(_parse_usage(usage))
        for choice in (event.get("choices") or ())[:1]:
            yield from self._parse_delta(choice.get("delta") or choice.get("message") or {})
            self._finish_reason = choice.get("finish_reason") or self._finish_reason
        self.is_complete = self.is_complete or bool(self._finish_reason)

    def parse_body(self, body: Json) -> Iterator[Event]:
        yield from self.parse_event(body)
        self.is_complete = bool(body["choices"])

    def _parse_delta(self, delta: Json) -> Iterator[Event]:
        if thinking := delta.get("reasoning") or delta.get("reasoning_content"):
            yield ThinkingEvent(thinking)
        self._reasoning_chunks.append(delta.get("reasoning_content") or "")
        for detail in delta.get("reasoning_details") or ():
            self._merge_reasoning_detail(detail)
        content = delta.get("content") or ""
        if isinstance(content, list):  # Mistral's thinking models send typed parts
            yield ThinkingEvent(
                "".join(chunk.get("text", "") for part in content for chunk in part.get("thinking", ()))
            )
            content = "".join(part.get("text", "") for part in content)
        self._content_chunks.append(content)
        yield from self._tag_splitter.split_chunk(content)
        self._refusal += delta.get("refusal") or ""
        for annotation in delta.get("annotations") or ():
            if source := annotation.get("url_citation"):
                yield CitationEvent(source["url"], source.get("title") or "")
        for position, call_delta in enumerate(delta.get("tool_calls") or ()):
            self._merge_call_delta(call_delta.get("index", position), call_delta)

    def _merge_reasoning_detail(self, detail: Json) -> None:
        merged = self._reasoning_details.setdefault((detail.get("index"), detail.get("type"), detail.get("id")), {})
        for name, value in detail.items():
            is_continuation = name in ("text", "summary", "data", "signature") and merged.get(name)
            merged[name] = merged[name] + (value or "") if is_continuation else value

    def _merge_call_delta(self, index: int, delta: Json) -> None:
        function, call = delta.get("function") or {}, self._calls_by_index.get(index)
        # Some servers give every call the same index.
        has_new_id = call and call["id"] and function.get("name") and delta.get("id") not in (None, "", call["id"])
        if not call or has_new_id:
            call = self._calls_by_index[index] = {"id": "", "name": "", "extra_content": None, "arguments": []}
            self._partial_calls.append(call)
        for field, source in (("id", delta), ("extra_content", delta), ("name", function)):
            call[field] = call[field] or source.get(field)
        arguments = function.get("arguments") or ""
        call["arguments"].append(arguments if isinstance(arguments, str) else json.dumps(arguments))

    def finish_response(self) -> Iterator[Event]:
        yield from self._tag_splitter.split_chunk("", is_last=True)
        if self._refusal or self._finish_reason == "content_filter":
            raise RefusalError(self._refusal or "content filter")
        if self._finish_reason in ("error", "abort", "insufficient_system_resource"):
            raise InStreamError({"error": f"the finish reason is {self._finish_reason}"})
        if self._finish_reason == "length":
            yield OutputTruncatedEvent()
            return
        if not all(call["name"] for call in self._partial_calls) or (
            self._finish_reason == "tool_calls" and not self._partial_calls
        ):
            raise CorruptStreamError
        for call in self._partial_calls:
            self.add_call(call["id"], call["name"], "".join(call["arguments"]))


def _parse_usage(usage: Json) -> UsageCounts:
    input_tokens, output_tokens = read_count(usage, "prompt_tokens"), read_count(usage, "completion_tokens")
    reasoning_tokens = read_count(usage, "completion_tokens_details", "reasoning_tokens")
    # xAI leaves the reasoning tokens out of `completion_tokens`, which shows in the total.
    if read_count(usage, "total_tokens") == input_tokens + output_tokens + reasoning_tokens:
        output_tokens += reasoning_tokens
    return UsageCounts(
        input_tokens,
        output_tokens,
        read_count(usage, "prompt_tokens_details", "cached_tokens") or read_count(usage, "prompt_cache_hit_tokens"),
        read_count(usage, "prompt_tokens_details", "cache_write_tokens"),
        reasoning_tokens,
    )


def _build_call_message(text: str, calls: list[ToolCall]) -> Json:
    """Servers parse the arguments of earlier calls, so malformed ones are sent back as an empty object."""
    tool_calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": json.dumps(call.arguments)}}
        for call in calls
    ]
    return {"role": "assistant", "content": text, "tool_calls": tool_calls}
