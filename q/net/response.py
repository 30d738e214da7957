"""All that q uses of httpx and httpx-sse, which are slow to import: URLs, responses and server-sent events."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any, cast

import httpcore

# httpx imports its own command line, and with it rich and click, unless that import fails.
sys.modules.setdefault("httpx._main", cast(Any, None))

import httpx as httpx  # noqa: E402

# The public EventSource does not reveal which events arrived together.
from httpx_sse._decoders import SSEDecoder, SSELineDecoder  # noqa: E402


def normalize_url(url: str) -> str:
    """Return `url` in ASCII, without dot segments or a default port. Raise httpx.InvalidURL if that is impossible."""
    return str(httpx.URL(url))


def create_response(response: httpcore.Response, body_chunks: Iterator[bytes]) -> httpx.Response:
    return httpx.Response(response.status, headers=response.headers, stream=_BodyStream(body_chunks))


def decode_events(texts: Iterator[str]) -> Iterator[list[str]]:
    """For each of `texts`, yield the data of the server-sent events that it completes."""
    line_decoder, event_decoder = SSELineDecoder(), SSEDecoder()

    def decode_lines(lines: list[str]) -> list[str]:
        return [data for event in map(event_decoder.decode, lines) if event and (data := event.data).strip()]

    for text in texts:
        yield decode_lines(line_decoder.decode(text))
    yield decode_lines(line_decoder.flush())


class _BodyStream(httpx.SyncByteStream):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks

    def __iter__(self) -> Iterator[bytes]:
        return self._chunks
