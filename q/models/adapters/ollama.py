"""Ollama's native chat API. Its Chat Completions API cannot set the context size, and truncates a long prompt."""

from __future__ import annotations

from collections.abc import Iterator

from q.core.events import Event, OutputTruncatedEvent, ThinkingEvent, UsageEvent
from q.core.messages import Message
from q.models.adapters.base import InStreamError, ProviderAdapter, describe_function, read_count
from q.models.adapters.think_tags import ThinkTagSplitter
from q.models.endpoint import ModelEndpoint
from q.models.ollama_server import build_native_url
from q.models.profiles import Json, ModelProfile
from q.models.request import ModelRequest, choose_context_tokens


class OllamaAdapter(ProviderAdapter):
    announces_calls = False

    def __init__(self, endpoint: ModelEndpoint, profile: ModelProfile, request: ModelRequest) -> None:
        super().__init__(endpoint, profile, request)
        self._content_chunks: list[str] = []
        self._thinking_chunks: list[str] = []
        self._native_calls: list[Json] = []
        self._is_truncated = False
        self._tag_splitter = ThinkTagSplitter()

    def get_path(self) -> str:
        return "/api/chat"

    def build_url(self) -> str:
        return build_native_url(self.endpoint.base_url, self.get_path())

    def build_protocol_body(self) -> Json:
        request = self.request
        messages: list[Json] = [{"role": "system", "content": request.system}] if request.system else []
        messages += (item for message in request.messages for item in _convert_message(message))
        tools = [{"type": "function", "function": describe_function(tool)} for tool in request.tools]
        return {
            "model": self.endpoint.model,
            "stream": request.stream,
            "messages": messages,
            **({"tools": tools} if tools else {}),
            "truncate": False,
            "shift": False,  # A shift discards part of the prompt when the answer fills the context.
            "options": {"num_ctx": choose_context_tokens(request, self.profile)},
        }

    def convert_output_schema(self, schema: Json) -> Json:
        return {"format": schema or "json"}

    def get_native_message(self) -> Json:
        (message,) = _convert_message(Message("model", ["".join(self._content_chunks), *self.tool_calls]))
        return message | {"thinking": "".join(self._thinking_chunks)}

    def parse_event(self, event: Json) -> Iterator[Event]:
        if event.get("error"):
            raise InStreamError(event)
        message = event.get("message") or {}
        self._thinking_chunks.append(message.get("thinking") or "")
        self._content_chunks.append(message.get("content") or "")
        self._native_calls += message.get("tool_calls") or ()
        yield ThinkingEvent(self._thinking_chunks[-1])
        yield from self._tag_splitter.split_chunk(self._content_chunks[-1])
        if event["done"]:
            self.is_complete = True
            self._is_truncated = event.get("done_reason") == "length"
            yield UsageEvent(read_count(event, "prompt_eval_count"), read_count(event, "eval_count"))

    def parse_body(self, body: Json) -> Iterator[Event]:
        return self.parse_event(body)

    def finish_response(self) -> Iterator[Event]:
        yield from self._tag_splitter.split_chunk("", is_last=True)
        if self._is_truncated:
            yield OutputTruncatedEvent()
            return
        for call in self._native_calls:
            self.add_call(call.get("id"), call["function"]["name"], call["function"].get("arguments"))


def _convert_message(message: Message) -> list[Json]:
    if message.native:
        return [message.native]
    if message.tool_results:
        return [
            {"role": "tool", "tool_call_id": result.id, "tool_name": result.name, "content": result.text_content}
            for result in message.tool_results
        ]
    converted: Json = {"role": "user" if message.role == "user" else "assistant", "content": message.text_content}
    if message.media_files:
        converted["images"] = [file.data for file in message.media_files]
    if message.tool_calls:
        converted["tool_calls"] = [
            {"id": call.id, "function": {"name": call.name, "arguments": call.arguments}} for call in message.tool_calls
        ]
    return [converted]
