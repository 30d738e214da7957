"""One HTTP request and its response, over a pooled connection."""

from __future__ import annotations

import codecs
import json
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import httpcore

from q.core.background_task import BackgroundTask
from q.core.environment import Environment
from q.core.errors import NetworkError, QError
from q.core.host import ClientHost
from q.core.text import decode_text
from q.net.connection_pool import PooledConnection, acquire_connection, release_connection
from q.net.content_encoding import decompress_body
from q.net.request import HttpRequest, encode_request
from q.net.routes import resolve_route
from q.net.transport_errors import convert_transport_error, describe_destination, is_read_timeout

if TYPE_CHECKING:
    import httpx

_MAX_BODY_BYTES = 32 << 20
_MAX_EVENT_CHARACTERS = 8 << 20
_MAX_STREAM_BYTES = 256 << 20
_MAX_DRAINED_BYTES = 1 << 16


class HttpExchange:
    """One request, which the constructor starts to send, and its response. `body` is sent as JSON.

    `timeout_seconds` limits the whole exchange. A request that has it and is not a GET may have side effects, so it
    gets a new connection and is never sent twice. `address` is the IP address to connect to instead of the URL's host.
    """

    def __init__(
        self,
        env: Environment,
        url: str,
        headers: Mapping[str, str],
        body: object = None,
        *,
        method: str = "",
        content: bytes | None = None,
        timeout_seconds: float | None = None,
        address: str = "",
        bypass_proxy: bool = False,
        host: ClientHost | None = None,
    ) -> None:
        self._authority = urlsplit(url).netloc.rpartition("@")[2]
        self._route = resolve_route(env, url, address, bypass_proxy)
        self._timeout_seconds = timeout_seconds
        self._is_closed = self._is_cancelled = self._is_truncated = False
        self._unframed_text = ""
        self._http_response: httpx.Response | None = None
        self.has_buffered_event = False  # whether `iter_events` will yield again without waiting
        method = method or ("GET" if body is None else "POST")
        self._uses_pool = timeout_seconds is None or method == "GET"
        self._connection = acquire_connection(self._route) if self._uses_pool else PooledConnection(self._route)
        self._timeout_timer = (
            None if timeout_seconds is None else threading.Timer(timeout_seconds, self._abort_exchange)
        )
        if self._timeout_timer:
            self._timeout_timer.daemon = True
            self._timeout_timer.start()
        if host:
            host.add_cancel_callback(self._cancel_exchange)
        self._send_task = BackgroundTask(
            lambda: self._send_with_reconnect(encode_request(method, url, headers, body, content))
        )

    def _send_with_reconnect(self, request: HttpRequest) -> httpcore.Response:
        """Send `request`. If the server had closed a reused connection, send it again on a new one."""
        while True:
            try:
                return self._connection.http_connection.send_request(request)
            except (httpcore.NetworkError, httpcore.RemoteProtocolError, httpcore.ReadTimeout) as error:
                if not self._connection.is_reused or self._is_aborted or is_read_timeout(error):
                    raise
                self._connection.http_connection.abort_connection()
                self._connection = PooledConnection(self._route)
                if self._is_closed:
                    raise

    def __enter__(self) -> HttpExchange:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._timeout_timer:
            self._timeout_timer.cancel()
        has_read_body = "_body_chunks" in vars(self)
        if error_type or self._is_closed or self._is_truncated or not self._uses_pool or not has_read_body:
            self._abort_exchange()
            return
        self._is_closed = True
        self._connection.start_draining(self._drain_body)
        release_connection(self._connection)

    def _cancel_exchange(self) -> None:
        self._is_cancelled = True
        self._abort_exchange()

    def _abort_exchange(self) -> None:
        """Abort the connection, unless the exchange has already released or aborted it."""
        if not self._is_closed:
            self._is_closed = True
            self._connection.http_connection.abort_connection()

    @property
    def _is_aborted(self) -> bool:
        return self._connection.http_connection.is_aborted

    def _drain_body(self) -> None:
        self.read_bytes(_MAX_DRAINED_BYTES)

    @property
    def http_response(self) -> httpx.Response:
        if not self._http_response:
            from q.net.response import create_response  # before waiting, so that the import overlaps the round trip

            with self._convert_errors():
                response = self._send_task.wait_for_result(self._timeout_seconds)
                self._http_response = create_response(response, self._connection.http_connection.iter_body(response))
        return self._http_response

    @cached_property
    def _body_chunks(self) -> Iterator[bytes]:
        """Cached, because dropping a partly consumed iterator closes the connection."""
        return decompress_body(self.http_response.iter_raw(), self.response_headers.get("content-encoding", ""))

    @property
    def status_code(self) -> int:
        return self.http_response.status_code

    @property
    def response_headers(self) -> Mapping[str, str]:
        return self.http_response.headers

    @property
    def text_encoding(self) -> str:
        """The charset of the Content-Type, as a label that `decode_text` accepts. An unknown one counts as absent."""
        import webencodings

        labels = (self.http_response.charset_encoding or "", codecs.lookup(self.http_response.encoding or "utf-8").name)
        return next(filter(webencodings.lookup, labels), "utf-8")

    @property
    def is_stream(self) -> bool:
        return "text/event-stream" in self.response_headers.get("content-type", "")

    def read_bytes(self, max_bytes: int) -> tuple[bytes, bool]:
        """Return up to `max_bytes` of the body, and whether the body was longer."""
        body = bytearray()
        with self._convert_errors():
            for chunk in self._body_chunks:
                body += chunk
                if len(body) > max_bytes:
                    self._is_truncated = True
                    return bytes(body[:max_bytes]), True
        return bytes(body), False

    def read_text(self) -> str:
        body, is_truncated = self.read_bytes(_MAX_BODY_BYTES)
        if is_truncated:
            raise self._create_size_error("a response", _MAX_BODY_BYTES)
        return decode_text(body)

    def iter_events(self) -> Iterator[str]:
        """Yield the data of each server-sent event, then any unframed JSON that follows, such as a Gemini error."""
        from q.net.response import decode_events

        with self._convert_errors():
            for events in decode_events(self.iter_text()):
                for count, data in enumerate(events, 1):
                    self.has_buffered_event = count < len(events)
                    yield data
        try:
            yield json.dumps(json.loads(self._unframed_text))
        except (ValueError, RecursionError):
            return

    def iter_text(self) -> Iterator[str]:
        """Yield the body's text. Save what follows the last event, since the SSE parser drops unknown lines."""
        for text in codecs.iterdecode(self._body_chunks, "utf-8-sig", "replace"):
            self._unframed_text = (self._unframed_text + text.replace("\r", "")).rpartition("\n\n")[2]
            if len(self._unframed_text) > _MAX_EVENT_CHARACTERS:
                raise self._create_size_error("an event", _MAX_EVENT_CHARACTERS)
            if self.http_response.num_bytes_downloaded > _MAX_STREAM_BYTES:
                raise self._create_size_error("a stream", _MAX_STREAM_BYTES)
            yield text

    def _create_size_error(self, description: str, max_size: int) -> NetworkError:
        return NetworkError(f"{self._authority} sent {description} of more than {max_size >> 20} MB.", "Check the URL.")

    @contextmanager
    def _convert_errors(self) -> Iterator[None]:
        try:
            yield
        except QError:
            raise
        except Exception as error:
            if self._is_cancelled:
                raise KeyboardInterrupt from error
            if self._timeout_seconds is not None and (self._is_aborted or isinstance(error, TimeoutError)):
                destination = describe_destination(self._authority, self._route)
                message = f"{destination} did not finish its response within {self._timeout_seconds:.3g} s."
                raise NetworkError(message) from error
            if converted_error := convert_transport_error(error, self._authority, self._route):
                raise converted_error from error
            raise
