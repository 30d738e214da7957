"""The SDK's streamable HTTP transport, with q's proxy and certificate settings and a limit on each response."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp.client.streamable_http import streamable_http_client

from q.core.environment import Environment
from q.core.limits import CONNECT_TIMEOUT_SECONDS
from q.net.routes import resolve_route
from q.tools.mcp_client.launch import LaunchSpec
from q.tools.mcp_client.worker_channel import MAX_RESPONSE_BYTES, OVERSIZED_RESPONSE_REASON, exit_with_error


class HttpTransport:
    def __init__(self, spec: LaunchSpec) -> None:
        self._spec = spec
        self._last_status = 0

    def describe_status(self) -> str:
        """Return a sentence with the last POST's error status, which the SDK's errors omit, or ""."""
        return f" It returned HTTP {self._last_status}." if self._last_status >= 400 else ""

    @asynccontextmanager
    async def open_streams(self) -> AsyncIterator[tuple[Any, Any]]:
        spec = self._spec
        route = resolve_route(Environment(spec.variables, spec.working_directory, 0), spec.url)
        client = httpx2.AsyncClient(
            headers={name: value.strip() for name, value in spec.headers.items()} | {"Accept-Encoding": "identity"},
            timeout=httpx2.Timeout(None, connect=CONNECT_TIMEOUT_SECONDS),
            verify=route.get_ssl_context(),
            proxy=route.proxy_url or None,
            trust_env=False,
            event_hooks={"response": [self._inspect_response]},
        )
        async with client, streamable_http_client(spec.url, http_client=client, max_sse_event_size=None) as streams:
            yield streams

    async def _inspect_response(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self._last_status = response.status_code
        if (encoding := response.headers.get("content-encoding", "identity")) != "identity":
            # The limit could not be applied to the decompressed size.
            exit_with_error(f"sent a response with Content-Encoding {encoding}: expected identity.")
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _LimitedStream(response.stream)


class _LimitedStream(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        byte_count = 0
        async for chunk in self._stream:
            if (byte_count := byte_count + len(chunk)) > MAX_RESPONSE_BYTES:
                exit_with_error(OVERSIZED_RESPONSE_REASON)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
