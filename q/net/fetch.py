"""One HTTP call with a timeout and a size limit, under the address guard."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpcore

from q.core.environment import Environment
from q.core.errors import NetworkError, QError
from q.core.host import ClientHost
from q.net.redirects import is_same_origin, open_with_redirects

# After one of these, the server may have received the request.
_CONNECTION_LOST_ERRORS = (httpcore.ReadError, httpcore.WriteError, httpcore.RemoteProtocolError)
_SIDE_EFFECT_HINT = "The request may have taken effect; check before you repeat it."


class FetchedResponse(NamedTuple):
    status_code: int
    headers: Mapping[str, str]
    content: bytes
    is_truncated: bool
    encoding: str


def fetch_url(
    env: Environment,
    url: str,
    *,
    timeout_seconds: float,
    max_bytes: int,
    allow_private_network: bool,
    follow_redirects: bool,
    method: str = "GET",
    headers: Mapping[str, str] | None = None,
    content: bytes | None = None,
    host: ClientHost | None = None,
) -> FetchedResponse:
    """Request `url`, and return up to `max_bytes` of the response.

    `allow_private_network` covers only the host of `url`, and `headers` go only to its origin.
    """
    deadline, current_url = time.monotonic() + timeout_seconds, url
    # A header value of type str must be ASCII.
    encoded_headers: dict[str, Any] = {name: value.encode(errors="replace") for name, value in (headers or {}).items()}

    def get_headers(request_url: str) -> Mapping[str, str]:
        return encoded_headers if is_same_origin(request_url, url) else {}

    def resolve_address(request_url: str) -> str:
        nonlocal current_url
        current_url, hostname = request_url, urlsplit(request_url).hostname or ""
        if allow_private_network and hostname == urlsplit(url).hostname:
            return ""
        return _resolve_public_address(hostname, deadline, is_redirect=request_url != url)

    try:
        with open_with_redirects(
            env,
            url,
            get_headers,
            method=method,
            content=content,
            follow_redirects=follow_redirects,
            deadline=deadline,
            resolve_address=resolve_address,
            host=host,
        ) as exchange:
            body, is_truncated = exchange.read_bytes(max_bytes)
            return FetchedResponse(
                exchange.status_code, exchange.response_headers, body, is_truncated, exchange.text_encoding
            )
    except QError as error:
        hint = "" if method == "GET" else _SIDE_EFFECT_HINT
        if time.monotonic() >= deadline:
            message = f"{urlsplit(current_url).hostname} timed out: no complete response within {timeout_seconds:g} s."
            raise NetworkError(message, hint) from error
        if hint and isinstance(error.__cause__, _CONNECTION_LOST_ERRORS):
            raise NetworkError(error.message, hint) from error
        raise


def _resolve_public_address(hostname: str, deadline: float, is_redirect: bool) -> str:
    from q.net import address_guard

    try:
        return address_guard.resolve_public_address(hostname, deadline - time.monotonic())
    except address_guard.BlockedAddressError as error:
        if not is_redirect:
            raise
        hint = "A redirect led there; if that is intended, request that URL directly."
        raise error.replace_message(error.message, hint) from error
