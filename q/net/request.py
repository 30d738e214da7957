"""Encodes a request. A usual one needs no httpx, which can then be imported while the server responds."""

from __future__ import annotations

import json
import re
from base64 import b64encode
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from q import __version__
from q.net.content_encoding import ACCEPT_ENCODING

_DEFAULT_HEADERS = {
    "Accept": "*/*",
    "Connection": "keep-alive",
    "user-agent": f"q-shell/{__version__}",
    "accept-encoding": ACCEPT_ENCODING,
}
# httpx would not change such a URL: it has no default port, no dot segment and no character to escape.
_NORMALIZED_URL = r"(?a)https?://[a-z0-9.-]+(:(?!80/|443/)[1-9]\d*)?(/[\w:-][\w:.-]*)+(\?[\w=&-]+)?"


class HttpRequest(NamedTuple):
    method: str
    target: str
    headers: list[tuple[bytes, bytes]]
    content: bytes


def encode_request(
    method: str, url: str, headers: Mapping[str, str | bytes], json_body: object, content: bytes | None
) -> HttpRequest:
    """Return a request whose body is `content`, or else `json_body` unless that is None."""
    if not re.fullmatch(_NORMALIZED_URL, url):
        from q.net.response import normalize_url

        url = normalize_url(url)
    method, url_parts = method.upper(), urlsplit(url)
    header_items: list[tuple[str, str | bytes]] = [("Host", url_parts.netloc.rpartition("@")[2])]
    header_items += _DEFAULT_HEADERS.items()
    if content is None and json_body is not None:
        content = json.dumps(json_body, ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode()
        header_items.append(("Content-Type", "application/json"))
    is_chunked = "transfer-encoding" in map(str.lower, headers)
    if (content or method in ("POST", "PUT", "PATCH")) and not is_chunked:
        header_items.append(("Content-Length", str(len(content or b""))))
    header_items += headers.items()
    if url_parts.username or url_parts.password:
        credentials = f"{unquote(url_parts.username or '')}:{unquote(url_parts.password or '')}"
        header_items.append(("Authorization", b"Basic " + b64encode(credentials.encode())))
    last_items = {name.lower(): (name.encode("ascii"), _encode_value(value)) for name, value in header_items}
    target = (url_parts.path or "/") + (f"?{url_parts.query}" if "?" in url.partition("#")[0] else "")
    return HttpRequest(method, target, list(last_items.values()), content or b"")


def _encode_value(value: str | bytes) -> bytes:
    return value if isinstance(value, bytes) else value.encode("ascii")
