"""Streams that are damaged or stall at each event. The samples always run, and recordings too where they exist."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat

import pytest

from q.core.errors import MalformedStreamError, RetryableError
from q.models.catalog import PROVIDERS
from tests.models.replay import replay_response
from tests.models.sample_streams import SAMPLE_STREAMS, SampleStream
from tests.support.recordings import INDEX, RECORDINGS_DIRECTORY, get_recording_provider
from tests.support.server import MockResponse, ModelServer, create_text_response, encode_chat_text, encode_sse_events

# Each takes the bytes before an event, the event, and the bytes after it.
TRUNCATIONS = {
    "cut before": lambda before, event, after: before,
    "cut inside": lambda before, event, after: before + event[: len(event) // 2],
}
CORRUPTIONS = {
    "invalid JSON": lambda before, event, after: before + event.replace(b"{", b"{{", 1) + after,
    "invalid field": lambda before, event, after: before + corrupt_field_name(event) + after,
    "half an event": lambda before, event, after: before + event[: event.index(b"{") + 9] + after,
}
DAMAGES = TRUNCATIONS | CORRUPTIONS


def corrupt_field_name(event):
    return event.replace(b'"done"', b'"d\xffne"') if event.startswith(b"{") else event.replace(b"data:", b"d\xffta:", 1)


def load_recorded_stream(entry):
    events = re.findall(rb"(?s).+?(?:\r?\n\r?\n|\Z)", (RECORDINGS_DIRECTORY / entry["file"]).read_bytes())
    return SampleStream(get_recording_provider(entry), events)


STREAMS = {sample.provider: sample for sample in SAMPLE_STREAMS} | {
    entry["file"]: load_recorded_stream(entry)
    for entry in INDEX
    if entry["file"].endswith(".sse") and entry["kind"] != "error"
}


@pytest.fixture(autouse=True)
def disabled_retries(monkeypatch):
    monkeypatch.setattr("q.core.limits.MAX_RETRIES", 0)


def replay_pieces(server, stream, pieces):
    return replay_response(server, stream.provider, MockResponse(pieces, content_type=stream.content_type))


def split_at_events(stream):
    """Return (bytes before, event, bytes after) for each event that has JSON."""
    events = stream.events
    splits = [
        (b"".join(events[:index]), event, b"".join(events[index + 1 :]))
        for index, event in enumerate(events)
        if b"{" in event
    ]
    assert splits
    return splits


def is_complete_prefix(stream, data):
    """Chat Completions is complete at its finish reason, and only usage follows."""
    return PROVIDERS[stream.provider].protocol == "chat" and bool(re.search(rb'"finish_reason": ?"', data))


def summarize_message(message):
    return message.text_content, [(call.name, call.arguments) for call in message.tool_calls]


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("name", STREAMS)
def test_damaged_stream_is_an_error(name, damage, model_server):
    stream = STREAMS[name]
    intact_result = replay_pieces(model_server, stream, stream.events)
    assert intact_result.error is None
    for before, event, after in split_at_events(stream):
        result = replay_pieces(model_server, stream, [DAMAGES[damage](before, event, after)])
        if damage in TRUNCATIONS and is_complete_prefix(stream, before):
            assert summarize_message(result.completed_message) == summarize_message(intact_result.completed_message)
        else:
            assert isinstance(result.error, MalformedStreamError | RetryableError), event
            assert result.completed_message is None


@pytest.mark.parametrize("stream", SAMPLE_STREAMS, ids=lambda stream: stream.provider)
def test_stalled_stream_times_out_after_delivering_its_text(stream, monkeypatch):
    monkeypatch.setattr("q.core.limits.READ_TIMEOUT_SECONDS", 1.5)
    monkeypatch.setattr("q.models.response_stream.TRAILER_TIMEOUT_SECONDS", 0.1)
    release_event = threading.Event()

    def replay_prefix(prefix):
        with ModelServer() as server:
            return replay_pieces(server, stream, [prefix]), replay_pieces(server, stream, [prefix, release_event])

    prefixes = [before for before, _, _ in split_at_events(stream)]
    with ThreadPoolExecutor(len(prefixes)) as executor:
        results = list(executor.map(replay_prefix, prefixes))
    release_event.set()
    assert any(stalled_result.streamed_text for _, stalled_result in results)
    for prefix, (closed_result, stalled_result) in zip(prefixes, results, strict=True):
        assert stalled_result.streamed_text == closed_result.streamed_text
        if is_complete_prefix(stream, prefix):
            assert stalled_result.error is None
        else:
            assert "sent nothing" in stalled_result.error.message


@pytest.mark.parametrize("stream", SAMPLE_STREAMS, ids=lambda stream: stream.provider)
def test_complete_response_does_not_wait_for_connection_close(stream, model_server, monkeypatch):
    monkeypatch.setattr("q.core.limits.READ_TIMEOUT_SECONDS", 20)
    monkeypatch.setattr("q.models.response_stream.TRAILER_TIMEOUT_SECONDS", 0.1)
    result = replay_pieces(model_server, stream, [*stream.events, threading.Event()])
    assert (result.error, len(result.completed_message.tool_calls)) == (None, 1)


def test_lost_delta_is_detected_from_final_text(model_server):
    item = {"type": "message", "content": [{"text": "Do not run it."}]}
    end = encode_sse_events({"type": "response.completed", "response": {"output": [item]}})
    first, third = (create_text_response("/responses", text).chunks[0] for text in ("Do", " run it."))
    result = replay_response(model_server, "openai", MockResponse([first, third, *end]))
    assert isinstance(result.error, MalformedStreamError)
    assert replay_response(model_server, "openai", MockResponse(end)).streamed_text == "Do not run it."


@pytest.mark.parametrize(
    ("model", "content_type", "piece"),
    [
        ("local/m", "text/event-stream", encode_chat_text("word " * 2000)),
        ("local/m", "text/event-stream", b": ping\n\n" * 9999),
        ("local/m", "text/event-stream", b"data: " + b"x" * 99999),
        ("ollama/m", "application/x-ndjson", b"x" * 99999),
        ("ollama/m", "application/x-ndjson", b"\n" * 99999),
    ],
    ids=["text", "comments", "one event", "one line", "blank lines"],
)
def test_endless_stream_is_stopped(model, content_type, piece, run_q, model_server):
    model_server.default_response = MockResponse(repeat(piece), content_type=content_type)
    process = run_q("--json", "-m", model, "hi", OLLAMA_HOST=model_server.url)
    assert re.search("exceeded the limit|more than", json.loads(process.stdout)["error"])
