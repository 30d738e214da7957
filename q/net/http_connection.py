"""HTTP/1.1 on one socket: the proxy's handshake, TLS, and then one request at a time."""

from __future__ import annotations

import socket
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import httpcore

from q.core import limits
from q.core.background_task import BackgroundTask
from q.net.proxy_tunnel import get_proxy_headers, open_tunnel
from q.net.routes import Route
from q.net.stream import SocketStream

if TYPE_CHECKING:
    import ssl

    from q.net.request import HttpRequest


class HttpConnection:
    """Starts its handshakes in the background, as soon as `socket_task` has connected."""

    def __init__(
        self,
        route: Route,
        socket_task: BackgroundTask[socket.socket],
        context_task: BackgroundTask[ssl.SSLContext] | None,
    ) -> None:
        self.is_aborted = False
        self._route = route
        self._stream: SocketStream | None = None
        self._protocol: httpcore.HTTP11Connection | None = None
        self._handshake_task = BackgroundTask(lambda: self._perform_handshakes(socket_task, context_task))

    def send_request(self, request: HttpRequest) -> httpcore.Response:
        stream, target, headers = self._handshake_task.wait_for_result(), request.target, request.headers
        if self._route.is_forwarded:
            target, headers = f"http://{self._route.target_authority}{target}", headers + get_proxy_headers(self._route)
        url = httpcore.URL(scheme="http", host="server", port=80, target=target)  # only `target` is sent
        self._protocol = self._protocol or httpcore.HTTP11Connection(url.origin, stream)
        extensions = {"timeout": dict.fromkeys(("read", "write"), limits.READ_TIMEOUT_SECONDS)}
        return self._protocol.handle_request(
            httpcore.Request(request.method, url, headers=headers, content=request.content, extensions=extensions)
        )

    def iter_body(self, response: httpcore.Response) -> Iterator[bytes]:
        """Yield the body of `response`, joining the chunks that arrived in one batch."""
        stream, chunks = self._handshake_task.wait_for_result(), []
        try:
            for chunk in response.iter_stream():
                chunks.append(chunk)
                if not stream.has_buffered_data:
                    yield b"".join(chunks)
                    chunks.clear()
        except Exception:
            yield b"".join(chunks)
            raise
        response.close()  # makes the connection idle
        yield b"".join(chunks)

    def is_usable(self) -> bool:
        """Return True if the handshakes are in progress, or the connection is open and idle."""
        if not self._handshake_task.is_done:
            return True
        with suppress(Exception):  # a new connection will hit the same error and report it
            return (not self._protocol or self._protocol.is_idle()) and self._handshake_task.wait_for_result().is_idle()
        return False

    def abort_connection(self) -> None:
        self.is_aborted = True
        if self._stream:
            self._stream.abort_stream()

    def _perform_handshakes(
        self, socket_task: BackgroundTask[socket.socket], context_task: BackgroundTask[ssl.SSLContext] | None
    ) -> SocketStream:
        route = self._route
        try:
            stream = self._stream = SocketStream(socket_task.wait_for_result())
        except OSError as error:
            raise (httpcore.ConnectTimeout if isinstance(error, TimeoutError) else httpcore.ConnectError)(
                error
            ) from error
        try:
            if self.is_aborted:
                raise httpcore.ConnectError("the connection was aborted")
            if context_task and route.proxy_uses_tls:
                stream.start_tls(context_task.wait_for_result(), route.first_hop[0], limits.CONNECT_TIMEOUT_SECONDS)
            if route.proxy_url and not route.is_forwarded:
                open_tunnel(stream, route)
            if context_task and route.uses_tls:
                # The socket is connected to the checked IP address, but the certificate must match the host name.
                stream.start_tls(context_task.wait_for_result(), route.hostname, limits.CONNECT_TIMEOUT_SECONDS)
        except Exception:
            stream.close()
            raise
        return stream
