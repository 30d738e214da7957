"""OpenAI's Responses API."""

from __future__ import annotations

import json
from collections.abc import Iterator

from q.core.events import CitationEvent, Event, NoticeEvent, OutputTruncatedEvent, TextEvent, ThinkingEvent
from q.core.messages import MediaFile, Message
from q.core.text import format_single_line
from q.models.adapters.base import (
    CorruptStreamError,
    InStreamError,
    ProviderAdapter,
    RefusalError,
    describe_function,
    read_count,
)
from q.models.adapters.schemas import describe_json_schema
from q.models.endpoint import ModelEndpoint
from q.models.profiles import Json, ModelProfile
from q.models.request import ModelRequest
from q.usage.counts import DetailedUsageEvent, UsageCounts


class ResponsesAdapter(ProviderAdapter):
    optional_fields: tuple[str, ...] = ("include",)

    def __init__(self, endpoint: ModelEndpoint, profile: ModelProfile, request: ModelRequest) -> None:
        super().__init__(endpoint, profile, request)
        self.output_items: list[Json] = []
        self._text_chunks: list[str] = []
        self._last_text = "\n"
        self._refusal = ""
        self._is_truncated = False

    def get_path(self) -> str:
        return "/responses"

    def build_protocol_body(self) -> Json:
        request = self.request
        tools = [{"type": "function", **describe_function(tool), "strict": False} for tool in request.tools]
        tools += [{"type": "web_search"}] if request.web_search else []
        conditional_fields = {
            "instructions": request.system,
            "tools": tools,
            "include": ["reasoning.encrypted_content"] if request.tools else [],
            "max_output_tokens": self.profile.max_output_tokens,
        }
        return {
            "model": self.endpoint.model,
            "stream": request.stream,
            "store": False,
            "input": [item for message in request.messages for item in message.native or _build_items(message)],
            **{name: value for name, value in conditional_fields.items() if value},
        }

    def convert_output_schema(self, schema: Json) -> Json:
        return {"text": {"format": {"type": "json_schema", **describe_json_schema(schema)}}}

    def get_native_message(self) -> list[Json]:
        return self.output_items

    def parse_event(self, event: Json) -> Iterator[Event]:
        match event.get("type"):
            case "response.output_text.delta":
                yield self._append_text(event["delta"])
            case "response.output_item.added":
                yield from self._separate_message(event["item"])
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                yield ThinkingEvent(event["delta"])
            case "response.refusal.delta":
                self._refusal += event["delta"]
            case "response.output_text.annotation.added":
                yield from _parse_citations([event["annotation"]])
            case "response.output_item.done":
                self.output_items.append(event["item"])
            case "response.completed":
                yield from self._parse_final_response(event.get("response") or {})
            case "response.incomplete":
                yield from self._parse_final_response({**(event.get("response") or {}), "status": "incomplete"})
            case "error" | "response.failed" | "response.cancelled":
                if (event.get("response") or {}).get("usage"):
                    yield DetailedUsageEvent(self._parse_usage(event["response"]))
                error = event.get("error") or (event.get("response") or {}).get("error")
                raise InStreamError({"error": error or {"message": event["type"], **event}})

    def parse_body(self, body: Json) -> Iterator[Event]:
        if body.get("error") or body.get("status") in ("failed", "cancelled"):
            raise InStreamError(body)
        for item in body["output"]:
            yield from self._separate_message(item)
            for summary in item.get("summary") or ():
                yield ThinkingEvent(summary["text"])
            for part in _list_content_parts(item):
                self._refusal += part.get("refusal") or ""
                yield self._append_text(part.get("text") or "")
        yield from self._parse_final_response(body)

    @property
    def streamed_text(self) -> str:
        return "".join(self._text_chunks)

    def _append_text(self, text: str) -> TextEvent:
        self._text_chunks.append(text)
        self._last_text = text or self._last_text
        return TextEvent(text)

    def _separate_message(self, item: Json) -> Iterator[Event]:
        """Separate the messages of one response, so that a code fence starts on its own line."""
        if item.get("type") == "message" and not self._last_text.endswith("\n"):
            self._last_text = "\n\n"
            yield TextEvent(self._last_text)

    def _parse_final_response(self, response: Json) -> Iterator[Event]:
        # Some gateways send items only here. Otherwise those from the `done` events are the ones to send back.
        self.output_items = max(self.output_items, response.get("output") or [], key=len)
        yield DetailedUsageEvent(self._parse_usage(response))
        reason = (response.get("incomplete_details") or {}).get("reason")
        if self._refusal or reason == "content_filter":
            raise RefusalError(self._refusal or "content filter")
        self._is_truncated = bool(reason) or response.get("status") == "incomplete"
        self.is_complete = True
        if reason and reason != "max_output_tokens":
            yield NoticeEvent(f"The response is incomplete ({format_single_line(reason, 100)}).")

    def _parse_usage(self, response: Json) -> UsageCounts:
        """The second name of each cache count is Perplexity's."""
        usage = response.get("usage")

        def read_cache_count(*names: str) -> int:
            return max(read_count(usage, "input_tokens_details", name) for name in names)

        return UsageCounts(
            input_tokens=read_count(usage, "input_tokens"),
            output_tokens=read_count(usage, "output_tokens"),
            cached_input_tokens=read_cache_count("cached_tokens", "cache_read_input_tokens"),
            cache_write_tokens=read_cache_count("cache_write_tokens", "cache_creation_input_tokens"),
            reasoning_tokens=read_count(usage, "output_tokens_details", "reasoning_tokens"),
            web_searches=sum(map(_is_web_search, self.output_items)),
        )

    def finish_response(self) -> Iterator[Event]:
        parts = [part for item in self.output_items for part in _list_content_parts(item)]
        full_text, streamed_text = "".join(part.get("text") or "" for part in parts), self.streamed_text
        if len(streamed_text) < len(full_text):
            if not full_text.startswith(streamed_text):
                raise CorruptStreamError
            yield TextEvent(full_text.removeprefix(streamed_text))
        for item in self.output_items:
            # Only finished items count: Perplexity announces its own search as a call, and finishes it as results.
            if item.get("type") == "function_call" and not self._is_truncated:
                item["call_id"] = self.add_call(item.get("call_id"), item["name"], item.get("arguments")).id
            elif item.get("type") == "search_results":
                yield from _parse_citations(item.get("results") or [])
        for part in parts:
            yield from _parse_citations(part.get("annotations") or [])
        if self._is_truncated:
            yield OutputTruncatedEvent()


def _is_web_search(item: Json) -> bool:
    """A `web_search_call` can also open a page, or find text in one."""
    if item.get("type") == "web_search_call":
        return (item.get("action") or {}).get("type") in ("search", None)
    return item.get("type") == "search_results"


def _list_content_parts(item: Json) -> list[Json]:
    return item.get("content") or [] if item.get("type") == "message" else []


def _parse_citations(sources: list[Json]) -> Iterator[Event]:
    """In Perplexity's text, `[1]` refers to the search result whose id is 1."""
    for source in sources:
        if source.get("url"):
            number = str(source.get("id"))
            yield CitationEvent(source["url"], source.get("title") or "", int(number) if number.isdecimal() else 0)


def _build_items(message: Message) -> Iterator[Json]:
    if message.media_files:
        content = [*map(_convert_file, message.media_files), {"type": "input_text", "text": message.text_content}]
        yield {"type": "message", "role": "user", "content": content}
    elif message.text_content:
        yield {
            "type": "message",
            "role": "user" if message.role == "user" else "assistant",
            "content": message.text_content,
        }
    for call in message.tool_calls:
        yield {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": json.dumps(call.arguments)}
    for result in message.tool_results:
        yield {"type": "function_call_output", "call_id": result.id, "output": result.text_content}


def _convert_file(file: MediaFile) -> Json:
    if file.is_image:
        return {"type": "input_image", "image_url": file.data_url}
    return {"type": "input_file", "filename": file.name, "file_data": file.data_url}
