"""Connections to servers, shared by the questions of one process. Each is a pipe to a worker process.

A worker ends its server when that pipe closes, so no exit path of this process needs to clean up, SIGKILL included.

Messages are JSON lines. This side sends a LaunchSpec, then `{id, name, arguments}` for each call. The worker sends
`{id, result}` or `{id, error}`, where id 0 is the tool list, and `{error}` with no id before it exits.
"""

from __future__ import annotations

import itertools
import json
import re
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import contextmanager, suppress
from typing import Any

from q.core.background_task import BackgroundTask
from q.core.environment import Environment
from q.core.errors import ToolError
from q.tools.mcp_client.launch import LaunchSpec

MAX_IDLE_CONNECTIONS = 8
_WORKER_START_TIMEOUT_SECONDS = 30  # added to the start timeout, which the worker enforces after importing the SDK
# With these, the worker imports the same packages as this process.
_WORKER_VARIABLE_PATTERN = r"HOME|PATH|LANG|LC_ALL|LC_CTYPE|LD_LIBRARY_PATH|PYTHON(?:PATH|HOME|USERBASE)"

_pool_lock = threading.RLock()
_connections: dict[str, Connection] = {}  # by serialized LaunchSpec, least recently used first


class ServerError(ToolError):
    """`message` continues "The MCP server NAME ", and may quote the server, so it must be redacted."""


class SessionExpiredError(ServerError):
    """The server rejected the session without running the call."""


class Cancellation:
    """Interrupts the waits of one question, on whichever threads they run."""

    def __init__(self) -> None:
        self._is_cancelled = False
        self._events: set[threading.Event] = set()

    def cancel_waits(self) -> None:
        self._is_cancelled = True
        for event in self._events.copy():
            event.set()

    def wait_for_result(self, future: Future[Any], timeout_seconds: float) -> Any:
        """Return the result of `future`. Raise KeyboardInterrupt on cancellation, or TimeoutError."""
        self._events.add(event := threading.Event())
        future.add_done_callback(lambda _: event.set())
        try:
            if not self._is_cancelled:
                event.wait(timeout_seconds)
        finally:
            self._events.discard(event)
        if self._is_cancelled:
            raise KeyboardInterrupt
        return future.result(0)


class Connection:
    def __init__(self, spec: LaunchSpec, env: Environment) -> None:
        self._spec, self._key = spec, json.dumps(spec)
        self._tool_list: Future[Any] = Future()
        self._pending_replies = {0: self._tool_list}
        self._request_ids = itertools.count(1)
        self._write_lock = threading.Lock()
        self._failure = ""
        self._idle_timer: threading.Timer | None = None
        self.user_count = 0
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "q.tools.mcp_client.worker"],
            env={name: value for name, value in env.variables.items() if re.fullmatch(_WORKER_VARIABLE_PATTERN, name)},
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        BackgroundTask(self._read_replies)
        self._send_line(self._key)

    def list_tools(self, cancellation: Cancellation) -> list[dict[str, Any]]:
        """Wait for the server to start, and return the tools that it listed then."""
        timeout_seconds = self._spec.start_timeout_seconds + _WORKER_START_TIMEOUT_SECONDS
        tools: list[dict[str, Any]] = self._wait_for_reply(self._tool_list, timeout_seconds, cancellation)
        return tools

    def call_tool(self, name: str, arguments: dict[str, Any], cancellation: Cancellation) -> dict[str, Any]:
        reply: Future[Any] = Future()
        self._pending_replies[request_id := next(self._request_ids)] = reply
        if self._failure:  # checked after the registration, so that either this or `_read_replies` reports it
            raise ServerError(self._failure)
        self._send_line(json.dumps({"id": request_id, "name": name, "arguments": arguments}))
        result: dict[str, Any] = self._wait_for_reply(reply, self._spec.call_timeout_seconds, cancellation)
        return result

    def _wait_for_reply(self, reply: Future[Any], timeout_seconds: float, cancellation: Cancellation) -> Any:
        try:
            return cancellation.wait_for_result(reply, timeout_seconds)
        except (KeyboardInterrupt, SessionExpiredError):
            self.evict_from_pool()  # only ending the server is certain to stop a call
            raise
        except TimeoutError:
            self.evict_from_pool()
            raise ServerError(f"did not answer within the timeout of {timeout_seconds:g} s.") from None

    def _send_line(self, line: str) -> None:
        assert self._process.stdin
        with self._write_lock, suppress(OSError):  # `_read_replies` reports a worker that has exited
            self._process.stdin.write(f"{line}\n".encode())
            self._process.stdin.flush()

    def _read_replies(self) -> None:
        assert self._process.stdout
        failure = "was disconnected, because q's worker process exited."
        with self._process.stdout, suppress(ValueError):  # a killed worker leaves a partial line
            for message in map(json.loads, self._process.stdout):
                if "id" not in message:
                    failure = message["error"]
                    break
                reply = self._pending_replies.pop(message["id"])
                if "error" in message:
                    reply.set_exception(
                        (SessionExpiredError if message["isExpired"] else ServerError)(message["error"])
                    )
                else:
                    reply.set_result(message["result"])
        self._failure = failure
        self.evict_from_pool()
        for reply in self._pending_replies.copy().values():
            with suppress(InvalidStateError):
                reply.set_exception(ServerError(failure))
        self._process.wait()

    def add_user(self) -> None:
        """Call with `_pool_lock` held."""
        self.user_count += 1
        _connections.pop(self._key, None)
        _connections[self._key] = self

    def remove_user(self, idle_seconds: float) -> None:
        with _pool_lock:
            self.user_count -= 1
            if _connections.get(self._key) is not self or not idle_seconds:
                self.close_if_unused()
            elif not self.user_count:
                if self._idle_timer:
                    self._idle_timer.cancel()
                self._idle_timer = threading.Timer(idle_seconds, self.close_if_unused)
                self._idle_timer.daemon = True
                self._idle_timer.start()

    def close_if_unused(self) -> None:
        with _pool_lock:
            if not self.user_count:
                self.evict_from_pool()

    def evict_from_pool(self) -> None:
        """Give this connection to no further call. It closes when its running calls have ended."""
        assert self._process.stdin
        with _pool_lock:
            if _connections.get(self._key) is self:
                del _connections[self._key]
            if not self.user_count:
                if self._idle_timer:
                    self._idle_timer.cancel()
                with suppress(OSError):
                    self._process.stdin.close()


@contextmanager
def acquire_connection(spec: LaunchSpec, env: Environment, idle_seconds: float) -> Iterator[Connection]:
    """Yield the connection for exactly `spec`, starting it if needed. It closes `idle_seconds` after its last use."""
    with _pool_lock:
        connection = _connections.get(json.dumps(spec)) or Connection(spec, env)
        connection.add_user()
        idle_connections = [other for other in _connections.values() if not other.user_count]
        for idle_connection in idle_connections[: 1 - MAX_IDLE_CONNECTIONS]:
            idle_connection.evict_from_pool()
    try:
        yield connection
    finally:
        connection.remove_user(idle_seconds)
