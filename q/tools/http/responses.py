"""Converts a response body to bounded, readable text."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from q.core.text import decode_text

if TYPE_CHECKING:
    from q.net.fetch import FetchedResponse

MAX_RESULT_CHARACTERS = 8192
TRUNCATION_MARKER = "\n…[truncated]"
_SNIFFED_CHARACTERS = 2000


def extract_response_text(response: FetchedResponse) -> str:
    """Return the body as text, the visible text of an HTML page, or a description of binary content."""
    media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    text = decode_text(response.content, response.encoding)
    prefix = text[:_SNIFFED_CHARACTERS]
    if _is_binary(prefix):
        size = f"{'over ' if response.is_truncated else ''}{len(response.content):,} bytes"
        return f"[binary response: {media_type or 'unknown type'}, {size}]"
    if _is_html(prefix, media_type):
        from q.tools.http.html_text import extract_text

        return extract_text(text)
    return text


def _is_binary(prefix: str) -> bool:
    return "\0" in prefix or prefix.count("\ufffd") > max(len(prefix) // 5, 3) or prefix.startswith("%PDF-")


def _is_html(prefix: str, media_type: str) -> bool:
    """Many servers label any content as HTML, so the body must also start with markup."""
    if not re.match(r"(?i)\s*<(?:!|\?xml|[a-z])", prefix):
        return False
    if media_type:
        return media_type in ("text/html", "application/xhtml+xml")
    return bool(re.search(r"(?i)<html|<!doctype html", prefix))


def truncate_text(text: str, redact: Callable[[str], str], is_truncated: bool = False) -> str:
    """Reduce `text` to the limit. `is_truncated` means that the response was larger than what was read."""
    if len(text) > MAX_RESULT_CHARACTERS:
        from q.reduction.reducer import reduce_string

        text = reduce_string(text, MAX_RESULT_CHARACTERS, redact).text
    return text + TRUNCATION_MARKER * is_truncated
