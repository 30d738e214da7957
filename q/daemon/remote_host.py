"""The daemon's ClientHost, which reaches the client's streams and terminal through the socket."""

from __future__ import annotations

import pickle
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from selectors import EVENT_READ, DefaultSelector
from typing import Any, Literal, ParamSpec, TextIO, TypeVar, cast

from q.app.interactive_host import InteractiveHost
from q.core.environment import Environment
from q.core.errors import QError, convert_exception
from q.core.host import ClientHost
from q.daemon.log import log_exception
from q.daemon.protocol import HEARTBEAT_INTERVAL_SECONDS, Channel
from q.daemon.remote_streams import BatchingSender, RemoteStream

P = ParamSpec("P")
T = TypeVar("T")


class RemoteHost(InteractiveHost):
    def __init__(self, channel: Channel, request: dict[str, Any]) -> None:
        self.env = Environment(*request["environment"])
        self.sender = BatchingSender(channel)
        self.error_code = ""  # of the error that the command reported, if any
        self._channel = channel
        self._request = request
        stdout_properties, stderr_properties = request["streams"]
        self._stdout = cast(TextIO, RemoteStream(self.sender, "stdout", *stdout_properties))
        self._stderr = cast(TextIO, RemoteStream(self.sender, "stderr", *stderr_properties))
        self._replies: SimpleQueue[tuple[str, Any]] = SimpleQueue()
        self._call_lock = threading.Lock()
        self._cancel_event = threading.Event()
        self._cancel_callbacks: list[Callable[[], None]] = []
        self._terminal_width = 80

    @property
    def output_stream(self) -> TextIO:
        return self._stdout

    @property
    def error_stream(self) -> TextIO:
        return self._stderr

    @property
    def has_stdin(self) -> bool:
        return bool(self._request["has_stdin"])

    @property
    def stdin_is_terminal(self) -> bool:
        return bool(self._request["stdin_is_terminal"])

    def get_terminal_width(self, stream: TextIO) -> int:
        with suppress(KeyboardInterrupt):  # a table is still rendered after Ctrl-C
            self._terminal_width = self.run_in_client(_get_terminal_width, stream is self.output_stream)
        return self._terminal_width

    def run_in_client(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        result, error = pickle.loads(self._request_result("call", pickle.dumps((function, args, kwargs))))
        if error:
            raise error
        return cast(T, result)

    def sleep_until_cancelled(self, timeout_seconds: float) -> None:
        if self._cancel_event.wait(timeout_seconds):
            raise KeyboardInterrupt

    def disable_replay(self) -> None:
        # Wait for the acknowledgement: without it, the client may have timed out and be running the same step.
        self._request_result("disable_replay")

    def add_cancel_callback(self, callback: Callable[[], None]) -> None:
        self._cancel_callbacks.append(callback)
        if self._cancel_event.is_set():
            callback()

    def record_error(self, exception: BaseException) -> None:
        """Store the code of `exception` for the request's log record. If it is unexpected, log its traceback."""
        self.error_code = convert_exception(exception).code
        if not isinstance(exception, QError | ConnectionError):
            log_exception(exception, self.env)

    def receive_until_disconnected(self) -> None:
        """Handle the client's messages and send heartbeats. A disconnection cancels the request."""
        try:
            with DefaultSelector() as selector:
                selector.register(self._channel, EVENT_READ)
                while True:
                    if self._channel.has_buffered_message or selector.select(HEARTBEAT_INTERVAL_SECONDS):
                        self._handle_message(*self._channel.receive_message())
                    elif not self._call_lock.locked():  # during a call the client does not read, so the socket fills
                        self._channel.send_message("heartbeat")
        except OSError:
            self._cancel_request()

    def _handle_message(self, kind: str, payload: Any) -> None:
        if kind == "result":
            self._replies.put((kind, payload))
        else:
            self._cancel_request()

    def _cancel_request(self) -> None:
        self._cancel_event.set()
        self._replies.put(("cancel", None))
        while self._cancel_callbacks:
            self._cancel_callbacks.pop()()

    def _request_result(self, kind: Literal["call", "disable_replay"], payload: object = None) -> Any:
        """Send a message, and return the payload of its `result`. Raise KeyboardInterrupt on cancellation."""
        with self._call_lock:
            if self._cancel_event.is_set():
                raise KeyboardInterrupt
            self.sender.send_message(kind, payload)
            reply_kind, result = self._replies.get()
        if reply_kind != "result":
            raise KeyboardInterrupt
        return result


def _get_terminal_width(is_stdout: bool) -> int:
    return ClientHost().get_terminal_width(sys.stdout if is_stdout else sys.stderr)
