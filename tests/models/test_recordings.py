"""Recorded provider traffic, replayed over loopback."""

import re

import pytest

from q.core.events import CitationEvent, CitationMarkerEvent, ThinkingEvent, UsageEvent
from tests.models.replay import create_chunked_response, replay_response, split_chunks
from tests.support.recordings import INDEX, RECORDINGS_DIRECTORY, get_recording_provider, requires_recordings

pytestmark = requires_recordings

# The expected message, by the suffix of a recording's name.
ERROR_PATTERNS = {
    "401.json": "refused the API key",
    "key.json": "refused the API key",
    "quota.json": "quota or credit is spent",
    "quota.sse": "quota or credit is spent",
    "context.json": "too long",
    "model.json": "has no model",
    "refusal.sse": "refused to answer",
    "block.json": "refused to answer",
    "429.json": "rate-limited upstream",
    "minute.json": r"\d+ seconds",
    "groq-error-in-stream.sse": "Tool call validation failed",
    "openrouter-error-in-stream.sse": "Token limit reached",
}


@pytest.mark.parametrize("split_data", [lambda data: [data], split_chunks], ids=["whole", "split"])
@pytest.mark.parametrize("entry", INDEX or [{"file": "absent"}], ids=lambda entry: entry["file"])
def test_recording_matches_its_index_entry(entry, split_data, model_server):
    chunks = split_data((RECORDINGS_DIRECTORY / entry["file"]).read_bytes())
    headers = {"retry-after": "0"} if entry["status"] == 429 else {}
    response = create_chunked_response(chunks, entry["status"], entry["content_type"], headers)
    result = replay_response(model_server, get_recording_provider(entry), response, think=True)

    if entry["kind"] == "error":
        (pattern,) = (pattern for suffix, pattern in ERROR_PATTERNS.items() if entry["file"].endswith(suffix))
        assert re.search(pattern, str(result.error))
        assert len(model_server.requests) == (3 if entry["file"].endswith("429.json") else 1)
        return
    calls = result.completed_message.tool_calls
    assert result.streamed_text == entry["text"]
    assert [{"name": call.name, "arguments": call.arguments} for call in calls] == entry["tool_calls"]
    assert all(call.id for call in calls)
    marked_sources = [source for marker in result.filter_events(CitationMarkerEvent) for source in marker.sources]
    urls = [source.url for source in result.filter_events(CitationEvent) + marked_sources]
    assert list(dict.fromkeys(urls)) == entry["citations"]
    assert result.filter_events(UsageEvent)[-1].output_tokens > 0
    if entry["kind"] == "thinking" and "redacted" not in entry["file"]:
        assert result.filter_events(ThinkingEvent)
