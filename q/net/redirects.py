"""The one loop that follows HTTP redirects."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from urllib.parse import urljoin, urlsplit

from q.core.environment import Environment
from q.core.errors import NetworkError
from q.core.host import ClientHost
from q.net.exchange import HttpExchange
from q.net.routes import is_http_url

MAX_REDIRECTS = 5
_REDIRECT_STATUS_CODES = (301, 302, 303, 307, 308)
_MIN_TIMEOUT_SECONDS = 0.001


class RedirectError(NetworkError):
    """A redirect has an invalid target, or there are too many redirects."""


@contextmanager
def open_with_redirects(
    env: Environment,
    url: str,
    get_headers: Callable[[str], Mapping[str, str]],
    *,
    method: str = "GET",
    content: bytes | None = None,
    follow_redirects: bool = True,
    max_redirects: int = MAX_REDIRECTS,
    deadline: float | None = None,
    resolve_address: Callable[[str], str] | None = None,
    host: ClientHost | None = None,
) -> Iterator[HttpExchange]:
    """Request `url`, follow its redirects, and yield the final exchange, whatever its status code.

    Only a GET is redirected, since repeating another method could repeat its side effects.
    `get_headers` receives the URL of each request, so that credentials go only to the host that they belong to.
    `resolve_address` receives it too, and returns the IP address to connect to, or "" to connect by name.
    `deadline` is a `time.monotonic()` value that bounds all the requests and the reading of the final body.
    """
    first_hostname = urlsplit(url).hostname if is_http_url(url) else None
    for _ in range(max_redirects + 1):
        headers = get_headers(url)
        address = resolve_address(url) if resolve_address else ""
        timeout = None if deadline is None else max(deadline - time.monotonic(), _MIN_TIMEOUT_SECONDS)
        with HttpExchange(
            env, url, headers, method=method, content=content, timeout_seconds=timeout, address=address, host=host
        ) as exchange:
            location = exchange.response_headers.get("location", "")
            is_redirect = bool(location) and exchange.status_code in _REDIRECT_STATUS_CODES
            if not (is_redirect and follow_redirects and method == "GET"):
                yield exchange
                return
        url = _resolve_location(url, location)
    raise RedirectError(f"{first_hostname} sent more than {max_redirects} redirects.", "Check the URL.")


def is_same_origin(url: str, original_url: str) -> bool:
    """Return True if credentials for `original_url` may be sent to `url`.

    The scheme, host and port must be equal, except for an upgrade from http to https on the default ports.
    """
    origin, original_origin = _get_origin(url), _get_origin(original_url)
    hostname = original_origin[1]
    return origin == original_origin or (original_origin, origin) == (("http", hostname, 80), ("https", hostname, 443))


def _get_origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def _resolve_location(url: str, location: str) -> str:
    try:
        next_url = urljoin(url, location)
    except ValueError:
        next_url = ""
    if not is_http_url(next_url):
        raise RedirectError(f"Invalid redirect from {urlsplit(url).hostname}: expected an http:// or https:// URL.")
    return next_url
