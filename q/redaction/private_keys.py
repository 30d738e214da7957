"""PEM and PuTTY private keys. Output truncated by `head`, `tail` or a size limit has only one PEM label."""

from __future__ import annotations

import re
from collections.abc import Iterator

from q.redaction.decoded_views import Span

_LABEL = r"-----(BEGIN|END) (?:[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?|OpenVPN Static key V1)-----"
_MAX_KEY_LENGTH = 20_000
_BASE64 = r"[A-Za-z0-9+/=]"
_PUTTY = rf"(?m)^Private-Lines: \d+\r?\n((?:{_BASE64}+\r?\n)*{_BASE64}+)\r?$"


def find_private_keys(text: str) -> Iterator[Span]:
    if "Private-Lines: " in text:
        yield from (match.span(1) for match in re.finditer(_PUTTY, text))
    if "PRIVATE KEY" not in text and "OpenVPN Static key" not in text:
        return
    labels, consumed_end = list(re.finditer(_LABEL, text)), 0
    for label, next_label in zip(labels, [*labels[1:], None], strict=False):
        if label.start() < consumed_end:
            continue
        body = text[label.end() : next_label.start() if next_label else len(text)]
        if label[1] == "END":
            if body_length := _measure_body(text[consumed_end : label.start()].split("\n")[::-1]):
                yield label.start() - body_length, label.end()
        elif next_label and next_label[1] == "END" and len(body) < _MAX_KEY_LENGTH and _is_key_body(body):
            consumed_end = next_label.end()
            yield label.start(), consumed_end
        elif body_length := _measure_body(body.split("\n")):
            yield label.start(), label.end() + body_length
        consumed_end = max(consumed_end, label.end())


def _is_key_body(text: str) -> bool:
    """Return True if `text` is key data, as opposed to source code that mentions both labels."""
    return bool(re.search(f"{_BASE64}{{40}}", text) or re.fullmatch(r"[\w+/=\s\\.-]+", text))


def _measure_body(lines: list[str]) -> int:
    """Return the length of the key data in `lines`, ordered away from a label. Lines may have log prefixes."""
    body_length = scanned_length = 0
    for index, line in enumerate(lines):
        scanned_length += len(line) + bool(index)
        is_base64_line = re.fullmatch(rf"\s*+{_BASE64}++\s*+", line)
        if re.search(f"{_BASE64}{{40}}", line) or (
            is_base64_line and (index == 1 or (body_length and index == len(lines) - 1))
        ):
            body_length = scanned_length
        elif body_length and index > 2 and is_base64_line and line.rstrip().endswith("="):
            return scanned_length
        elif body_length or index > 4:  # the label's own line, two headers and a blank line may come first
            break
    return body_length
