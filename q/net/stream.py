"""A connected socket as httpcore reads and writes it, with TLS, batched reads and aborting from another thread."""

from __future__ import annotations

import socket
import ssl
import time
from contextlib import suppress
from typing import Any

import httpcore

# httpcore's public backend accepts no open socket, and q connects before it has imported httpcore.
from httpcore._backends.sync import SyncStream

_SMALL_READ_BYTES = 1024
_MAX_UNBATCHED_SMALL_READS = 100
_READ_BATCH_SECONDS = 0.04
_MAX_PENDING_WRITE_BYTES = 1 << 16
_BATCH_TAIL_BYTES = 32  # more than the framing between two chunks of a body


class SocketStream(httpcore.NetworkStream):
    """Waking for each token costs more than processing it, so a long run of small reads is batched by display frame.

    The tail of a batch is returned by a read of its own, which tells the reader when httpcore has parsed the rest.
    """

    def __init__(self, connected_socket: socket.socket) -> None:
        self._inner_stream: httpcore.NetworkStream = SyncStream(connected_socket)
        self._is_aborted = False
        self._small_read_count = 0
        self._batch_tail = self._pending_writes = b""
        self._write_timeout_seconds: float | None = None
        self._deferred_error: httpcore.ReadError | None = None

    @property
    def has_buffered_data(self) -> bool:
        """True if more of the body has arrived than httpcore has returned."""
        return bool(self._batch_tail)

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        with suppress(httpcore.WriteError):  # a server may respond with an error and close before it has read it all
            self._flush_writes()
        if self._batch_tail:
            data, self._batch_tail = self._batch_tail, b""
        elif self._deferred_error:
            raise self._deferred_error
        else:
            data = self._inner_stream.read(max_bytes, timeout)
            self._small_read_count += 1 if len(data) < _SMALL_READ_BYTES else -1
            if data and self._small_read_count > _MAX_UNBATCHED_SMALL_READS:
                data = self._read_batch(data, max_bytes)
        self._raise_if_aborted()  # otherwise a body with no Content-Length would appear complete
        return data

    def _read_batch(self, first_data: bytes, max_bytes: int) -> bytes:
        """Return `first_data` and what arrives within one frame, except for the tail."""
        batch = bytearray(first_data)
        self._read_available(batch, max_bytes)
        if len(batch) < _SMALL_READ_BYTES:
            time.sleep(_READ_BATCH_SECONDS)
            self._read_available(batch, max_bytes)
            self._small_read_count = _MAX_UNBATCHED_SMALL_READS + 1
        if len(batch) > _BATCH_TAIL_BYTES:
            self._batch_tail = bytes(batch[-_BATCH_TAIL_BYTES:])
            del batch[-_BATCH_TAIL_BYTES:]
        return bytes(batch)

    def _read_available(self, batch: bytearray, max_bytes: int) -> None:
        try:
            while len(batch) < max_bytes and (data := self._read_without_waiting(max_bytes - len(batch))):
                batch += data
        except httpcore.ReadError as error:  # raised after the data that precedes it
            self._deferred_error = error

    def _read_without_waiting(self, max_bytes: int) -> bytes | None:
        """Return None if no data has arrived. poll() cannot tell, since TLS 1.3 servers send session tickets."""
        try:
            return self._inner_stream.read(max_bytes, 0)
        except httpcore.ReadError as error:
            if isinstance(error.__cause__, BlockingIOError | ssl.SSLWantReadError):
                return None
            raise

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        """Defer a small write to the next read, since a proxy may hold a body until its head is acknowledged."""
        self._raise_if_aborted()
        self._small_read_count = 0
        self._pending_writes, self._write_timeout_seconds = self._pending_writes + buffer, timeout
        if len(self._pending_writes) > _MAX_PENDING_WRITE_BYTES:
            self._flush_writes()

    def _flush_writes(self) -> None:
        data, self._pending_writes = self._pending_writes, b""
        if data:
            self._inner_stream.write(data, self._write_timeout_seconds)

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore.NetworkStream:
        self._inner_stream = self._inner_stream.start_tls(ssl_context, server_hostname, timeout)
        self._raise_if_aborted()
        return self

    def close(self) -> None:
        with suppress(OSError):  # close() alone would not wake a blocked reader
            socket.socket.shutdown(self.get_extra_info("socket"), socket.SHUT_RDWR)
        self._inner_stream.close()

    def get_extra_info(self, info: str) -> Any:
        return self._inner_stream.get_extra_info(info)

    def abort_stream(self) -> None:
        """Close the socket. A thread that is blocked on it gets an error."""
        self._is_aborted = True
        self.close()

    def is_idle(self) -> bool:
        """Return True if the server has neither closed the connection nor sent data."""
        return not (self._batch_tail or self._deferred_error) and self._read_without_waiting(1) is None

    def _raise_if_aborted(self) -> None:
        if self._is_aborted:
            self.close()
            raise httpcore.ReadError("the connection was aborted")
