"""A client's stdout and stderr, as the daemon writes to them."""

from __future__ import annotations

import threading
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from q.daemon.protocol import Channel, DaemonMessageKind, StreamName

_MAX_UNBATCHED_WRITES = 100
_BATCH_INTERVAL_SECONDS = 0.005


class BatchingSender:
    """Sends output and other messages in order. In a long answer it batches writes, to wake the client less often."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._lock = threading.RLock()
        self._write_count = 0
        self._batch_stream_name: StreamName = "stdout"
        self._batch: list[str] = []

    def write_text(self, stream_name: StreamName, text: str) -> None:
        with self._lock:
            self._write_count += 1
            if self._write_count <= _MAX_UNBATCHED_WRITES:
                self._channel.send_message(stream_name, text)
                return
            if stream_name != self._batch_stream_name:
                self._flush_batch()
            if not self._batch:
                threading.Timer(_BATCH_INTERVAL_SECONDS, self._flush_on_timer).start()
            self._batch_stream_name = stream_name
            self._batch.append(text)

    def send_message(self, kind: DaemonMessageKind, payload: object = None) -> None:
        with self._lock:
            self._flush_batch()
            self._channel.send_message(kind, payload)

    def _flush_batch(self) -> None:
        text, self._batch = "".join(self._batch), []
        if text:
            self._channel.send_message(self._batch_stream_name, text)

    def _flush_on_timer(self) -> None:
        with self._lock, suppress(OSError):
            self._flush_batch()


class RemoteStream:
    """The subset of TextIO that q's front ends use."""

    def __init__(self, sender: BatchingSender, stream_name: StreamName, is_terminal: bool, encoding: str) -> None:
        self._sender = sender
        self._stream_name: StreamName = stream_name
        self._is_terminal = is_terminal
        self.encoding = encoding

    def isatty(self) -> bool:
        return self._is_terminal

    def write(self, text: str) -> int:
        if text:
            self._sender.write_text(self._stream_name, text)
        return len(text)

    def flush(self) -> None:
        """Do nothing: every write is sent within `_BATCH_INTERVAL_SECONDS`."""
