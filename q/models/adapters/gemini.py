"""Gemini's generateContent API."""

from __future__ import annotations

from collections.abc import Iterator
from urllib.parse import quote

from q.core.events import (
    CitationEvent,
    CitationMarkerEvent,
    Event,
    OutputTruncatedEvent,
    TextEvent,
    ThinkingEvent,
)
from q.core.messages import Message
from q.models.adapters.base import (
    InStreamError,
    ProviderAdapter,
    RefusalError,
    read_count,
)
from q.models.endpoint import ModelEndpoint
from q.models.profiles import Json, ModelProfile
from q.models.request import ModelRequest
from q.usage.counts import DetailedUsageEvent, UsageCounts

_BLOCKED_FINISH_REASONS = ("SAFETY", "RECITATION", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII")


class GeminiAdapter(ProviderAdapter):
    model_list_path = "/v1beta/models"
    announces_calls = False
    has_trailing_events = True

    def __init__(self, endpoint: ModelEndpoint, profile: ModelProfile, request: ModelRequest) -> None:
        super().__init__(endpoint, profile, request)
        self._parts: list[Json] = []
        self._is_truncated = False
        self._search_queries: set[str] = set()

    def is_tool_name(self, name: str) -> bool:
        return super().is_tool_name(name) and not name[0].isdigit()

    def build_headers(self, api_key: str) -> dict[str, str]:
        return {"x-goog-api-key": api_key}

    def get_path(self) -> str:
        method = "streamGenerateContent?alt=sse" if self.request.stream else "generateContent"
        return f"/v1beta/models/{quote(self.endpoint.model.removeprefix('models/'), safe='')}:{method}"

    def build_protocol_body(self) -> Json:
        request, tools = self.request, self._build_tools()
        native_parts = [part for message in request.messages for part in message.native or ()]
        server_ids = {part["functionCall"].get("id") for part in native_parts if "functionCall" in part}
        body: Json = {"systemInstruction": {"parts": [{"text": request.system}]}} if request.system else {}
        body["contents"] = [
            {
                "role": "model" if message.role == "model" else "user",
                "parts": message.native or list(_build_parts(message, server_ids)),
            }
            for message in request.messages
        ]
        if tools:
            body["tools"] = tools
        has_server_tools = len(tools) > 1 or any("toolCall" in part for part in native_parts)
        if has_server_tools and self.profile.supports_search_with_tools:
            body["toolConfig"] = {"includeServerSideToolInvocations": True}
        return body

    def convert_output_schema(self, schema: Json) -> Json:
        return {"generationConfig": {"responseMimeType": "application/json", "responseJsonSchema": schema}}

    def _build_tools(self) -> list[Json]:
        declarations = [
            {"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters}
            for tool in self.request.tools
        ]
        tools: list[Json] = [{"functionDeclarations": declarations}] if declarations else []
        return [*tools, {"googleSearch": {}}] if self.request.web_search else tools

    def get_native_message(self) -> list[Json]:
        return [part for part in self._parts if part != {"text": ""}]

    def parse_model_ids(self, page: Json) -> list[str]:
        models = (model for model in page["models"] if "generateContent" in model.get("supportedGenerationMethods", ()))
        return [model["name"].removeprefix("models/") for model in models]

    def parse_event(self, event: Json) -> Iterator[Event]:
        if event.get("error"):
            raise InStreamError(event)
        for candidate in (event.get("candidates") or ())[:1]:
            queries = (candidate.get("groundingMetadata") or {}).get("webSearchQueries") or ()
            self._search_queries.update(map(str, queries))
        if usage := event.get("usageMetadata"):
            yield DetailedUsageEvent(self._parse_usage(usage))
        if block_reason := (event.get("promptFeedback") or {}).get("blockReason"):
            raise RefusalError(block_reason)
        for candidate in (event.get("candidates") or ())[:1]:
            yield from self._parse_candidate(candidate)

    def parse_body(self, body: Json) -> Iterator[Event]:
        return self.parse_event(body)

    def _parse_usage(self, usage: Json) -> UsageCounts:
        reasoning_tokens = read_count(usage, "thoughtsTokenCount")
        return UsageCounts(
            input_tokens=read_count(usage, "promptTokenCount") + read_count(usage, "toolUsePromptTokenCount"),
            output_tokens=read_count(usage, "candidatesTokenCount") + reasoning_tokens,
            cached_input_tokens=read_count(usage, "cachedContentTokenCount"),
            reasoning_tokens=reasoning_tokens,
            web_searches=len(self._search_queries),
        )

    def _parse_candidate(self, candidate: Json) -> Iterator[Event]:
        grounding = candidate.get("groundingMetadata") or {}
        pages = (chunk.get("web") for chunk in grounding.get("groundingChunks") or ())
        sources = {
            index: CitationEvent(page["uri"], page.get("title") or "") for index, page in enumerate(pages) if page
        }
        yield from sources.values()
        for part in (candidate.get("content") or {}).get("parts") or ():
            self._parts.append(part)
            if part.get("thought"):
                yield ThinkingEvent(part.get("text") or "")
            elif text := part.get("text"):
                yield from _insert_citation_markers(text, grounding.get("groundingSupports") or [], sources)
        reason = candidate.get("finishReason")
        if reason in _BLOCKED_FINISH_REASONS:
            raise RefusalError(reason)
        if reason in ("MAX_TOKENS", "CONTINUATION"):
            self._is_truncated = True
        elif reason not in (None, "STOP"):
            raise InStreamError({"error": f"the finish reason is {reason}"})
        self.is_complete = self.is_complete or bool(reason)

    def finish_response(self) -> Iterator[Event]:
        if self._is_truncated:
            yield OutputTruncatedEvent()
            return
        for part in self._parts:
            if call := part.get("functionCall"):
                arguments = self.add_call(call.get("id"), call["name"], call.get("args")).arguments
                call.update({"args": arguments} if "args" in call else {})


def _insert_citation_markers(text: str, supports: list[Json], sources: dict[int, CitationEvent]) -> Iterator[Event]:
    """Sources arrive in a stream's last event, so most markers can be inserted only in an unstreamed response."""
    for support in supports:
        if (segment := (support.get("segment") or {}).get("text")) and segment in text:
            before, _, text = text.partition(segment)
            yield TextEvent(before + segment)
            yield CitationMarkerEvent(
                [sources[index] for index in support.get("groundingChunkIndices") or () if index in sources]
            )
    yield TextEvent(text)


def _build_parts(message: Message, server_ids: set[str]) -> Iterator[Json]:
    """Calls and results are matched by order, so only the ids in `server_ids`, which Gemini assigned, are sent back."""
    for file in message.media_files:
        yield {"inlineData": {"mimeType": file.type, "data": file.data}}
    yield from ({"text": part} for part in message.parts if isinstance(part, str))
    for call in message.tool_calls:
        function = {"name": call.name, "args": call.arguments}
        yield {"functionCall": function, "thoughtSignature": "skip_thought_signature_validator"}
    for result in message.tool_results:
        id_field = {"id": result.id} if result.id in server_ids else {}
        yield {"functionResponse": {"name": result.name, **id_field, "response": {"output": result.text_content}}}
