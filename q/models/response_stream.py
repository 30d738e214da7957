"""Sends a request and converts the response to events, for every protocol."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from q.core.environment import Environment
from q.core.errors import MalformedStreamError, ModelRefusalError, QError, RetryableError, StreamTimeoutError
from q.core.events import (
    CitationEvent,
    CitationMarkerEvent,
    DebugEvent,
    Event,
    NoticeEvent,
    RequestSentEvent,
    TextEvent,
    ThinkingEvent,
)
from q.core.host import ClientHost
from q.core.messages import Message
from q.core.text import MASK, ControlSequenceFilter, format_single_line
from q.models.adapters.base import CorruptStreamError, InStreamError, ProviderAdapter, RefusalError
from q.models.adapters.factory import create_adapter
from q.models.endpoint import ModelEndpoint, remove_url_credentials
from q.models.profiles import Json, ModelProfile
from q.models.provider_errors import ErrorResponse, parse_error_body
from q.models.request import ModelRequest
from q.net import retry

if TYPE_CHECKING:
    from q.models.event_stream import EventStream

MAX_RESPONSE_CHARACTERS = 4_000_000  # of text and thinking
_MAX_PAUSES = 4

# Idle timeouts. Before the answer starts, a model may be loading or thinking, and READ_TIMEOUT_SECONDS applies.
TEXT_TIMEOUT_SECONDS = 60
ACTIVITY_TIMEOUT_SECONDS = 180  # while it may be searching, thinking, or writing a call that the server buffers
TRAILER_TIMEOUT_SECONDS = 3  # for usage or an error after the completion event

# Raised when a server puts an unexpected JSON value where an adapter expects an object, a list or text.
PARSE_ERRORS = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError)


class ResponseCompletedEvent(Event):
    """The model's complete message. Its tool calls may now be run."""

    def __init__(self, message: Message) -> None:
        self.message = message


class ResponsePausedEvent(Event):
    """The server paused its response, and another request fetches the rest."""


def preview_request(endpoint: ModelEndpoint, profile: ModelProfile, request: ModelRequest) -> Json:
    messages = [message.abridge_media() for message in request.messages]
    adapter = create_adapter(endpoint, profile, request._replace(messages=messages))
    return {
        "provider": endpoint.provider.name,
        "model": endpoint.model,
        "url": remove_url_credentials(adapter.build_url()),
        "headers": adapter.build_headers(MASK if endpoint.api_key else ""),
        "body": adapter.build_body(),
    }


def stream_response(
    endpoint: ModelEndpoint, profile: ModelProfile, request: ModelRequest, env: Environment, host: ClientHost
) -> Iterator[Event]:
    """Yield the response's events, and retry transient failures until there is output.

    Text has no control sequences and is never repeated. Only a complete response ends with a ResponseCompletedEvent.
    """
    retry_count = 0
    while True:
        adapter, text_chunks, has_output = create_adapter(endpoint, profile, request), [], False
        try:
            for event in _strip_control_sequences(_attempt_request(adapter, env, host)):
                if isinstance(event, TextEvent):
                    text_chunks.append(event.text)
                if request.think or not isinstance(event, ThinkingEvent):
                    has_output = has_output or isinstance(event, TextEvent | ThinkingEvent)
                    yield event
        except RetryableError as error:
            if has_output:
                raise
            delay_seconds = retry.get_retry_delay(error, retry_count)
            event_type = NoticeEvent if delay_seconds > 1 else DebugEvent
            yield event_type(f"{error.message} Trying again in {delay_seconds:.1f} s.")
            host.sleep_until_cancelled(delay_seconds)
            retry_count += 1
        else:
            yield ResponseCompletedEvent(_build_message(adapter, "".join(text_chunks)))
            return


def _build_message(adapter: ProviderAdapter, text: str) -> Message:
    native = _replace_lone_surrogates(adapter.get_native_message()) if adapter.tool_calls else None
    return Message("model", [*([text] if text.strip() else []), *adapter.list_unaliased_calls()], native)


def _replace_lone_surrogates(value: object) -> object:
    """JSON can escape a lone surrogate, but UTF-8 cannot encode one."""
    text = json.dumps(value, ensure_ascii=False)
    return json.loads(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def _strip_control_sequences(events: Iterator[Event]) -> Iterator[Event]:
    filters = {TextEvent: ControlSequenceFilter(), ThinkingEvent: ControlSequenceFilter()}
    for event in events:
        if not isinstance(event, TextEvent | ThinkingEvent):
            yield event
        elif text := filters[type(event)].filter_chunk(event.text):
            yield type(event)(text)
    if text := filters[TextEvent].flush_pending():
        yield TextEvent(text)


def _attempt_request(adapter: ProviderAdapter, env: Environment, host: ClientHost) -> Iterator[Event]:
    """Yield the events of one response, and convert the adapter's exceptions to QError."""
    endpoint = adapter.endpoint
    try:
        for _ in range(_MAX_PAUSES + 1):
            yield from _validate_events(_run_exchange(adapter, env, host), endpoint)
            if not adapter.resume_if_paused():
                break
            yield ResponsePausedEvent()
        if not adapter.is_complete:
            message = f"{endpoint.server_name} ended its response early, so the answer was cut short."
            raise RetryableError(message, "Ask again.")
        yield from _validate_events(adapter.finish_response(), endpoint)
    except InStreamError as error:
        raise _convert_error_response(adapter, env, 200, error.body, {}) from None
    except RefusalError as error:
        raise ModelRefusalError(f"{endpoint.model} refused to answer: {format_single_line(str(error))}") from None
    except CorruptStreamError:
        message = f"Part of the response from {endpoint.model} was lost or damaged."
        raise MalformedStreamError(message, "Ask again.") from None
    except PARSE_ERRORS as error:
        message = f"{endpoint.server_name} sent a response that q cannot read."
        raise MalformedStreamError(message, endpoint.base_url_hint) from error


def _convert_error_response(
    adapter: ProviderAdapter, env: Environment, status_code: int, body: Json, headers: Mapping[str, str]
) -> QError:
    uses_search_quota = adapter.profile.has_search_quota and adapter.request.has_optional_search
    return ErrorResponse(adapter.endpoint, env, status_code, body, headers).create_error(uses_search_quota)


def _validate_events(events: Iterator[Event], endpoint: ModelEndpoint) -> Iterator[Event]:
    """Check field types and the total length. A server can put any JSON value where text belongs."""
    from q.models.event_stream import create_limit_error

    character_count = 0
    for event in events:
        if isinstance(event, TextEvent | ThinkingEvent):
            character_count += len("" + event.text)  # raises TypeError unless it is a string
            if character_count > MAX_RESPONSE_CHARACTERS:
                raise create_limit_error(endpoint.model, f"{MAX_RESPONSE_CHARACTERS:,} characters")
        elif isinstance(event, CitationEvent):
            event = _sanitize_citation(event)
        elif isinstance(event, CitationMarkerEvent):
            event = CitationMarkerEvent([*map(_sanitize_citation, event.sources)])
        yield event


def _sanitize_citation(citation: CitationEvent) -> CitationEvent:
    return CitationEvent(format_single_line(citation.url, 4000), format_single_line(citation.title), citation.number)


def _run_exchange(adapter: ProviderAdapter, env: Environment, host: ClientHost) -> Iterator[Event]:
    from q.models.event_stream import EventStream

    endpoint, url = adapter.endpoint, adapter.build_url()
    headers, body = adapter.build_headers(endpoint.api_key), adapter.build_body()
    with EventStream(env, url, headers, body, bypass_proxy=endpoint.bypass_proxy, host=host) as stream:
        yield RequestSentEvent()
        yield DebugEvent(f"POST {remove_url_credentials(url)}")
        yield DebugEvent(f"HTTP {stream.status_code}, {stream.response_headers.get('content-type')}")
        if stream.status_code != 200:
            error_body = parse_error_body(stream.read_text())
            raise _convert_error_response(adapter, env, stream.status_code, error_body, stream.response_headers)
        if not (stream.is_stream or stream.is_json_lines):
            yield from adapter.parse_body(json.loads(stream.read_text()))
            return
        try:
            yield from _merge_text_events(_parse_stream(adapter, stream))
        except StreamTimeoutError:
            if not adapter.is_complete:
                raise
        if stream.is_damaged:
            raise CorruptStreamError


def _merge_text_events(events: Iterator[Event | None]) -> Iterator[Event]:
    """Join consecutive TextEvents up to each None, so that later stages run once for text that arrived together."""
    texts: list[str] = []

    def flush_texts() -> list[TextEvent]:
        text = "".join(texts)
        texts.clear()
        return [TextEvent(text)] if text else []

    try:
        for event in events:
            if isinstance(event, TextEvent):
                texts.append("" + event.text)  # raises TypeError unless it is a string
            else:
                yield from flush_texts()
                yield from [event] if event else []
    except Exception:
        yield from flush_texts()
        raise
    yield from flush_texts()


def _parse_stream(adapter: ProviderAdapter, stream: EventStream) -> Iterator[Event | None]:
    """Yield the events of `stream`, and None before each wait for more."""
    has_started, may_buffer_call = False, bool(adapter.request.tools) and not adapter.announces_calls
    for data in stream.iter_events():
        if data.strip() == "[DONE]":
            adapter.is_complete = adapter.is_complete or adapter.ends_with_done
            return
        has_text = False
        for event in adapter.parse_event(json.loads(data)):
            has_text = has_text or (isinstance(event, TextEvent) and bool(event.text.strip()))
            yield event
        if not stream.has_buffered_event:
            yield None
        if adapter.is_complete and not adapter.has_trailing_events:
            return
        if adapter.is_complete:
            stream.set_idle_timeout(TRAILER_TIMEOUT_SECONDS)
        elif has_started := has_started or has_text:
            is_writing_text = has_text and not may_buffer_call
            stream.set_idle_timeout(TEXT_TIMEOUT_SECONDS if is_writing_text else ACTIVITY_TIMEOUT_SECONDS)
