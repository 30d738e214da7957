"""Base64 whose decoded text contains a secret."""

from __future__ import annotations

import re
from binascii import a2b_base64
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate

from q.redaction.decoded_views import Span
from q.redaction.triggers import TriggerIndex
from q.redaction.values import UUID, is_distinctive

# `base64` and MIME wrap their output at 76 columns, and OpenSSL at 64.
_ENCODED_RUN = (
    r"(?<![\w+/-])(?>(?:(?:[A-Za-z0-9+/]{76}|[A-Za-z0-9+/]{64})\r?\n[ \t]*+(?=[A-Za-z0-9+/]++=*+\r?$))*)"
    r"(?:(?<=\s)[A-Za-z0-9+/]{2,15}+=*+(?=\r?$)|[\w+/-]{16,}+=*+)"
)
_PRINTABLE_BYTES = bytes(range(32, 127)) + b"\t\r\n"
_URL_SAFE_ALPHABET = str.maketrans("-_", "+/", "= \t\r\n")
_SEPARATOR = "\n---\n"


def decode_base64_text(encoded: str) -> str | None:
    """Return the text that `encoded` holds, or None if it is not base64 or holds binary data."""
    encoded = encoded.translate(_URL_SAFE_ALPHABET)
    if len(encoded) < 4 or not encoded.isascii():
        return None
    if len(encoded) % 4 == 1:  # truncated within a group
        encoded = encoded[:-1]
    try:
        data = a2b_base64(encoded + "=" * (-len(encoded) % 4), strict_mode=True)
    except ValueError:
        return None
    if len(data.translate(None, _PRINTABLE_BYTES)) * 20 > len(data):
        return None
    from q.core.text import decode_text

    return decode_text(data)


def find_encoded_secrets(index: TriggerIndex, find_spans: Callable[[str], Iterable[Span]]) -> Iterator[Span]:
    """Yield each base64 run that decodes to `user:password` or to text in which `find_spans` finds a span."""
    text = index.text
    if "get secret" in text and ".data" in text:  # kubectl printed a Secret's `data` without the Secret
        values = re.finditer(r"""(?<=[\w"]:)[ "]*+([A-Za-z0-9+/]{6,}+=*+)""", text)
        yield from (value.span(1) for value in values if len(value[1]) % 4 == 0 and decode_base64_text(value[1]))
    runs = [(run.span(), decoded) for run in _find_encoded_runs(index) if (decoded := decode_base64_text(run[0]))]
    if not runs:
        return
    yield from (span for span, decoded in runs if _is_basic_credential(decoded))
    # One pass over all runs: a pass for each would cost far more on a text with thousands of them.
    ends = list(accumulate(len(decoded) + len(_SEPARATOR) for _, decoded in runs))
    for start, _ in find_spans(_SEPARATOR.join(decoded for _, decoded in runs)):
        yield runs[bisect_right(ends, start)][0]


def _find_encoded_runs(index: TriggerIndex) -> Iterator[re.Match[str]]:
    text, offset = index.text, 0
    for start, end in index.long_runs:
        if end <= offset or text[start:end].islower():  # a path or an identifier
            continue
        pattern = re.compile(_ENCODED_RUN, re.M | re.A)
        for candidate in re.compile(r"[\w+/-]{16,}+", re.A).finditer(text, max(start, offset), end):
            if run := pattern.match(text, candidate.start()):
                offset = run.end()
                yield run


def _is_basic_credential(text: str) -> bool:
    """Return False for the `Type:id` pairs that GraphQL APIs encode in the same way."""
    credential = re.fullmatch(rf"(?:[a-z][\w.@-]{{1,60}}|[\w-]{{20}}):(?![0-9a-f]+$|{UUID})([^\s:/]{{7,200}})\n?", text)
    return credential is not None and is_distinctive(credential[1])
