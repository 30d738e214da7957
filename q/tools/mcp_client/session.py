"""The worker's SDK session: it lists the server's tools, then runs the parent's calls concurrently."""

from __future__ import annotations

import asyncio
import itertools
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from queue import SimpleQueue
from typing import Any

import anyio
from mcp import Client, types
from mcp.shared.exceptions import MCPError, SessionNotFoundError

import q
from q.tools.mcp_client.worker_channel import exit_with_error, send_error, send_result

MAX_TOOLS = 5000
MAX_TOOL_PAGES = 500
_CONTENT_TYPE_ERROR_PREFIX = "Unexpected content type:"  # the SDK reports this as if the server had returned it


class WorkerSession:
    """`describe_transport` returns what the transport can add to an error message, as a sentence or ""."""

    def __init__(
        self, transport: AbstractAsyncContextManager[Any], describe_transport: Callable[[], str], timeout_seconds: float
    ) -> None:
        client_info = types.Implementation(name="q", version=q.__version__)
        # Output schemas are for programs. The model can still read a result that violates one.
        self._client = Client(transport, client_info=client_info, cache=None, validate_tool_results=False)
        self._describe_transport = describe_transport
        self._timeout_seconds = timeout_seconds

    async def serve_requests(self, requests: SimpleQueue[Any]) -> None:
        """Return after the None in `requests`. Calls that still run then are cancelled, and the server is told."""
        start_timer = asyncio.get_running_loop().call_later(self._timeout_seconds, self._report_start_timeout)
        try:
            async with self._client, anyio.create_task_group() as tasks:
                send_result(0, await self._list_tools())
                start_timer.cancel()
                while request := await anyio.to_thread.run_sync(requests.get, abandon_on_cancel=True):
                    tasks.start_soon(self._call_tool, request["id"], request["name"], request["arguments"])
                tasks.cancel_scope.cancel()
        except Exception as error:
            exit_with_error(self._describe_error(error))

    def _report_start_timeout(self) -> None:
        exit_with_error(f"did not start within the timeout of {self._timeout_seconds:g} s.{self._describe_transport()}")

    async def _list_tools(self) -> list[dict[str, Any]]:
        tools: list[dict[str, Any]] = []
        if self._client.server_capabilities.tools is None:
            return tools
        cursor = None
        for page_count in itertools.count(1):
            page = await self._client.list_tools(cursor=cursor)
            tools += (tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in page.tools)
            if len(tools) > MAX_TOOLS or page_count > MAX_TOOL_PAGES:
                exit_with_error(f"lists more than the limit of {MAX_TOOLS:,} tools or {MAX_TOOL_PAGES} pages.")
            if not (cursor := page.next_cursor):
                break
        return tools

    async def _call_tool(self, request_id: int, name: str, arguments: dict[str, Any]) -> None:
        try:
            result = await self._client.call_tool(name, arguments)
            send_result(request_id, result.model_dump(mode="json", by_alias=True, exclude_none=True))
        except Exception as error:
            send_error(request_id, self._describe_error(error), isinstance(error, SessionNotFoundError))

    def _describe_error(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, MCPError) and error.message.startswith(_CONTENT_TYPE_ERROR_PREFIX):
            content_type = error.message.removeprefix(_CONTENT_TYPE_ERROR_PREFIX).strip()
            header = f"Content-Type {content_type}" if content_type else "no Content-Type"
            reason = f"sent a response with {header}: expected application/json or text/event-stream"
        elif isinstance(error, MCPError):
            reason = f"returned an error: {error.message}"
        elif isinstance(error, ValueError):  # pydantic's message quotes truncated values, which cannot be redacted
            reason = f"sent a response that is not valid MCP: {str(error).partition(chr(10))[0]}"
        else:
            reason = f"is unreachable: {str(error) or type(error).__name__}"
        return f"{reason.rstrip('.')}.{self._describe_transport()}"
