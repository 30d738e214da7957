"""Opens a tunnel through an HTTP or SOCKS5 proxy. httpcore's own proxy support opens one only for a request."""

from __future__ import annotations

from base64 import b64encode
from typing import Any
from urllib.parse import unquote, urlsplit

import httpcore
from socksio import socks5

from q.core import limits
from q.net.routes import Route

_MAX_SOCKS_REPLY_BYTES = 4096


class ProxyTimeoutError(httpcore.ProxyError):
    """The proxy accepted the connection, but did not complete its handshake."""


class ProxyAuthenticationError(httpcore.ProxyError):
    """The proxy rejected the user name and password, or their absence."""


def open_tunnel(stream: httpcore.NetworkStream, route: Route) -> None:
    """Ask the proxy at the other end of `stream` to connect it to the server of `route`."""
    try:
        if route.proxy_url.startswith("socks"):
            _negotiate_socks(stream, route)
        else:
            _send_connect_request(stream, route)
    except httpcore.TimeoutException as error:
        raise ProxyTimeoutError(f"no response within {limits.PROXY_TIMEOUT_SECONDS} seconds") from error


def get_proxy_headers(route: Route) -> list[tuple[bytes, bytes]]:
    credentials = _get_credentials(route)
    return [(b"Proxy-Authorization", b"Basic " + b64encode(b":".join(credentials)))] if credentials else []


def _get_credentials(route: Route) -> tuple[bytes, bytes] | None:
    url = urlsplit(route.proxy_url)
    return (unquote(url.username).encode(), unquote(url.password or "").encode()) if url.username else None


def _send_connect_request(stream: httpcore.NetworkStream, route: Route) -> None:
    url = httpcore.URL(scheme="http", host="proxy", port=80, target=route.target_authority)
    headers = [(b"Host", url.target), (b"Accept", b"*/*"), *get_proxy_headers(route)]
    timeouts = dict.fromkeys(("read", "write"), limits.PROXY_TIMEOUT_SECONDS)
    request = httpcore.Request("CONNECT", url, headers=headers, extensions={"timeout": timeouts})
    response = httpcore.HTTP11Connection(url.origin, stream).handle_request(request)
    if not 200 <= response.status < 300:
        error_type = ProxyAuthenticationError if response.status == 407 else httpcore.ProxyError
        raise error_type(f"{response.status} {response.extensions['reason_phrase'].decode('ascii', 'ignore')}")


def _negotiate_socks(stream: httpcore.NetworkStream, route: Route) -> None:
    connection, credentials = socks5.SOCKS5Connection(), _get_credentials(route)

    def send_message(message: Any) -> object:
        connection.send(message)
        stream.write(connection.data_to_send(), limits.PROXY_TIMEOUT_SECONDS)
        return connection.receive_data(stream.read(_MAX_SOCKS_REPLY_BYTES, limits.PROXY_TIMEOUT_SECONDS))

    method = socks5.SOCKS5AuthMethod.USERNAME_PASSWORD if credentials else socks5.SOCKS5AuthMethod.NO_AUTH_REQUIRED
    if send_message(socks5.SOCKS5AuthMethodsRequest([method])) != socks5.SOCKS5AuthReply(method):
        raise ProxyAuthenticationError
    if credentials:
        reply = send_message(socks5.SOCKS5UsernamePasswordRequest(*credentials))
        if reply != socks5.SOCKS5UsernamePasswordReply(success=True):
            raise ProxyAuthenticationError
    address = (route.target_host, route.port)
    reply = send_message(socks5.SOCKS5CommandRequest.from_address(socks5.SOCKS5Command.CONNECT, address))
    assert isinstance(reply, socks5.SOCKS5Reply)
    if reply.reply_code != socks5.SOCKS5ReplyCode.SUCCEEDED:
        raise httpcore.ProxyError(reply.reply_code.name.lower().replace("_", " "))
