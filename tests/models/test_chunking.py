"""The result does not depend on where a stream is split."""

import pytest

from q.core.events import ThinkingEvent, UsageEvent
from q.models.catalog import PROVIDERS
from tests.models import sample_streams
from tests.models.replay import create_chunked_response, replay_response, split_chunks
from tests.models.sample_streams import SAMPLE_STREAMS

SPLITTERS = {
    "one chunk": lambda data: [data],
    "awkward offsets": split_chunks,
    "single bytes": lambda data: [bytes([byte]) for byte in data],
}


def test_every_protocol_has_a_sample():
    sampled_protocols = {PROVIDERS[sample.provider].protocol for sample in SAMPLE_STREAMS}
    assert sampled_protocols == {provider.protocol for provider in PROVIDERS.values()}


@pytest.mark.parametrize("splitter", SPLITTERS)
@pytest.mark.parametrize("sample", SAMPLE_STREAMS, ids=lambda sample: sample.provider)
def test_split_stream_is_parsed_completely(sample, splitter, model_server):
    response = create_chunked_response(SPLITTERS[splitter](b"".join(sample.events)), 200, sample.content_type)
    result = replay_response(model_server, sample.provider, response, think=True)
    assert (result.error, result.streamed_text) == (None, sample_streams.TEXT)
    assert "".join(event.text for event in result.filter_events(ThinkingEvent)) == sample_streams.THINKING
    (call,) = result.completed_message.tool_calls
    assert (call.name, call.arguments) == ("measure", sample_streams.ARGUMENTS)
    usage = result.filter_events(UsageEvent)[-1]
    assert (usage.input_tokens, usage.output_tokens) == (sample_streams.INPUT_TOKENS, sample_streams.OUTPUT_TOKENS)
