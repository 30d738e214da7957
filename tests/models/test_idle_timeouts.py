"""A stream's idle timeout depends on what the model could be doing."""

import threading
import time

import pytest

from q.core.errors import StreamTimeoutError
from q.core.events import TextEvent
from q.core.messages import ToolDefinition
from tests.models.replay import open_stream
from tests.support.server import CHAT_END, MockResponse, create_text_response, encode_chat_text, encode_sse_events

PAUSE_SECONDS = 0.5  # longer than a shortened timeout
THINKING_EVENT = encode_sse_events({"choices": [{"delta": {"reasoning": "Hm."}}]})[0]
TOOLS = [ToolDefinition("dice", "d", {}, frozenset())]


@pytest.fixture
def stream_events(model_server, monkeypatch):
    monkeypatch.setattr("q.models.event_stream._POLL_INTERVAL_SECONDS", 0.01)

    def open_with_short_timeout(pieces, timeout_name, provider="local", tools=()):
        monkeypatch.setattr(f"q.models.response_stream.{timeout_name}_TIMEOUT_SECONDS", 0.1)
        return open_stream(model_server, provider, MockResponse(pieces), tools=tools)

    return open_with_short_timeout


def test_stall_inside_text_times_out_without_retry(stream_events, model_server):
    with pytest.raises(StreamTimeoutError, match=r"sent nothing for 0\.1 s, so the answer was cut short"):
        list(stream_events([encode_chat_text("Half"), threading.Event()], "TEXT"))
    assert len(model_server.requests) == 1


def test_tools_do_not_extend_timeout_if_protocol_announces_calls(stream_events):
    pieces = [create_text_response("/responses", "Half").chunks[0], threading.Event()]
    with pytest.raises(StreamTimeoutError):
        list(stream_events(pieces, "TEXT", "openai", TOOLS))


def test_stall_after_text_and_thinking_times_out(stream_events):
    with pytest.raises(StreamTimeoutError):
        list(stream_events([encode_chat_text("Half"), THINKING_EVENT, threading.Event()], "ACTIVITY"))


@pytest.mark.parametrize(
    ("pieces", "tools"),
    [
        ([encode_chat_text(""), PAUSE_SECONDS, THINKING_EVENT, PAUSE_SECONDS], ()),
        ([encode_chat_text("A"), THINKING_EVENT, PAUSE_SECONDS], ()),
        ([encode_chat_text("A"), PAUSE_SECONDS], TOOLS),
    ],
    ids=["loading", "thinking again", "writing a call"],
)
def test_text_timeout_does_not_apply_to_busy_model(pieces, tools, stream_events):
    *_, last_event = stream_events([*pieces, encode_chat_text("Done.") + CHAT_END], "TEXT", tools=tools)
    assert last_event.message.text_content.endswith("Done.")


def test_slow_consumer_causes_no_timeout(stream_events):
    for event in stream_events([encode_chat_text("A"), 0.02, encode_chat_text("B"), PAUSE_SECONDS, CHAT_END], "TEXT"):
        if isinstance(event, TextEvent) and event.text == "B":
            time.sleep(2 * PAUSE_SECONDS)
    assert event.message.text_content == "AB"


@pytest.mark.parametrize("provider", ["local", "google"])
def test_complete_answer_survives_trailer_timeout(provider, stream_events):
    chat_events = encode_sse_events({"choices": [{"delta": {"content": "Whole."}, "finish_reason": "stop"}]})
    pieces = chat_events if provider == "local" else create_text_response("/v1beta/", "Whole.").chunks
    *_, last_event = stream_events([*pieces, threading.Event()], "TRAILER", provider)
    assert last_event.message.text_content == "Whole."
