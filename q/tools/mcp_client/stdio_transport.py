"""The stdio transport.

The SDK's own buffers a line without a limit, ignores lines that are not JSON-RPC, hides the exit status, and starts
the server in a separate session, where it would outlive a killed worker.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp import types
from mcp.shared.message import SessionMessage

from q.core.background_task import BackgroundTask
from q.core.text import decode_text
from q.tools.mcp_client.server_process import ServerProcess
from q.tools.mcp_client.worker_channel import MAX_RESPONSE_BYTES, OVERSIZED_RESPONSE_REASON, exit_with_error

MAX_MESSAGES_PER_REQUEST = 10_000
_EXIT_TIMEOUT_SECONDS = 1  # after stdout closes


class StdioTransport:
    """Exits the worker if the server exits or violates the protocol."""

    def __init__(self, server: ServerProcess) -> None:
        self._server = server
        self._byte_count = self._message_count = 0  # received since the last request

    @asynccontextmanager
    async def open_streams(self) -> AsyncIterator[tuple[Any, Any]]:
        incoming_sender, incoming_receiver = anyio.create_memory_object_stream[SessionMessage | Exception]()
        outgoing_sender, outgoing_receiver = anyio.create_memory_object_stream[SessionMessage]()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._read_messages, incoming_sender)
            tasks.start_soon(self._write_messages, outgoing_receiver)
            yield incoming_receiver, outgoing_sender
            tasks.cancel_scope.cancel()

    async def _read_messages(self, sender: MemoryObjectSendStream[SessionMessage | Exception]) -> None:
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(MAX_RESPONSE_BYTES)
        await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), self._server.stdout)
        exit_task = BackgroundTask(lambda: self._close_after_exit(loop, reader))
        while line := await _read_line(reader):
            self._byte_count += len(line)
            self._message_count += 1
            if self._byte_count > MAX_RESPONSE_BYTES:
                exit_with_error(OVERSIZED_RESPONSE_REASON)
            if self._message_count > MAX_MESSAGES_PER_REQUEST:
                exit_with_error(f"sent more than the limit of {MAX_MESSAGES_PER_REQUEST:,} messages for one request.")
            if not line.isspace():
                await sender.send(_parse_message(line))
        await anyio.sleep(0.05)  # the last response may still be on its way to the parent
        with suppress(TimeoutError):
            exit_with_error(exit_task.wait_for_result(_EXIT_TIMEOUT_SECONDS))
        exit_with_error(f"closed its stdout.{self._server.describe_stderr()}")

    def _close_after_exit(self, loop: asyncio.AbstractEventLoop, reader: asyncio.StreamReader) -> str:
        """Return a description of the exit. A child of the server may hold stdout open, so also end `reader`."""
        description = self._server.wait_for_exit()
        loop.call_soon_threadsafe(loop.call_later, _EXIT_TIMEOUT_SECONDS, reader.feed_eof)
        return description

    async def _write_messages(self, receiver: MemoryObjectReceiveStream[SessionMessage]) -> None:
        pipe, _ = await asyncio.get_running_loop().connect_write_pipe(asyncio.Protocol, self._server.stdin)
        async for item in receiver:
            if isinstance(item.message, types.JSONRPCRequest):
                self._byte_count = self._message_count = 0
            pipe.write(f"{item.message.model_dump_json(by_alias=True, exclude_unset=True)}\n".encode())


async def _read_line(reader: asyncio.StreamReader) -> bytes:
    try:
        return await reader.readline()
    except ValueError:
        exit_with_error(OVERSIZED_RESPONSE_REASON)


def _parse_message(line: bytes) -> SessionMessage:
    text = decode_text(line)
    try:
        return SessionMessage(types.jsonrpc_message_adapter.validate_json(text, by_name=False))
    except ValueError:
        exit_with_error(f"wrote a line to stdout that is not JSON-RPC: {text}")
