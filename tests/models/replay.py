"""Runs `stream_response` in-process against a loopback server."""

import random
from itertools import pairwise
from typing import NamedTuple

from q.core.environment import Environment
from q.core.errors import QError
from q.core.events import TextEvent
from q.core.host import ClientHost
from q.core.messages import Message
from q.models.catalog import PROVIDERS
from q.models.endpoint import ModelEndpoint
from q.models.profiles import get_model_profile
from q.models.request import ModelRequest
from q.models.response_stream import ResponseCompletedEvent, stream_response
from tests.support.server import MockResponse

EMPTY_ENV = Environment({}, "/", 0)


class ReplayResult(NamedTuple):
    events: list
    error: QError | None

    @property
    def completed_message(self):
        return next((event.message for event in self.filter_events(ResponseCompletedEvent)), None)

    @property
    def streamed_text(self):
        return "".join(event.text for event in self.filter_events(TextEvent))

    def filter_events(self, event_type):
        return [event for event in self.events if isinstance(event, event_type)]


def open_stream(server, provider, response, **request_fields):
    server.default_response = response
    endpoint = ModelEndpoint(PROVIDERS[provider], "m", server.url, "test-api-key", "TEST_API_KEY", "-m")
    request = ModelRequest("", [Message("user", ["hi"])], **request_fields)
    return stream_response(
        endpoint, get_model_profile(endpoint.provider, "m", EMPTY_ENV), request, EMPTY_ENV, ClientHost()
    )


def replay_response(server, provider, response, **request_fields):
    events = []
    try:
        for event in open_stream(server, provider, response, **request_fields):
            events.append(event)
    except QError as error:
        return ReplayResult(events, error)
    return ReplayResult(events, None)


def split_chunks(data):
    """Split inside characters, between CR and LF, between the newlines that end an event, and at random offsets."""
    offsets = {offset for offset in range(1, len(data)) if data[offset] & 0xC0 == 0x80 or data[offset] == ord("\n")}
    offsets |= set(random.Random(1).sample(range(1, len(data)), min(len(data) - 1, 300)))
    return [data[start:end] for start, end in pairwise([0, *sorted(offsets), len(data)])]


def create_chunked_response(chunks, status, content_type, headers=()):
    """HTTP chunks reach the reader one by one, whereas TCP would merge plain writes."""
    body = b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in [*chunks, b""])
    return MockResponse([body], status, content_type, {"transfer-encoding": "chunked", **dict(headers)})
