"""Summarize the omitted part of a long line of JSON, so that a redactor still sees which objects enclose a value.

A summary holds each unmatched bracket and the scalar members beside it. Brackets inside strings are assumed to balance.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

_CHUNK_BYTES = 2048
_MAX_DEPTH = 12
_MAX_MEMBER_BYTES = 300
_NOT_BRACKETS = bytes(set(range(256)) - set(b"{}[]"))
_TO_BRACES = bytes.maketrans(b"[]", b"{}")
_MIRROR_BRACKETS = bytes.maketrans(b"{}[]", b"}{][")
_MEMBER_START = re.compile(rb'(?<=[,{\[]) ?(?="[^"\\]{1,200}":)')


def find_member_start(text: bytes, start: int, end: int) -> int | None:
    """Return the offset of the first JSON member that starts between `start` and `end`."""
    match = _MEMBER_START.search(text, start, end)
    return match.start() if match else None


def summarize_open_objects(line_start: bytes) -> bytes:
    """Return the brackets that `line_start` leaves open, each after its key and the members before that."""
    mirrored_offsets = islice(_find_unmatched_closers(line_start[::-1].translate(_MIRROR_BRACKETS)), _MAX_DEPTH)
    parts = []
    for offset in sorted(len(line_start) - 1 - mirrored_offset for mirrored_offset in mirrored_offsets):
        start = max(offset - _MAX_MEMBER_BYTES, 0)
        start = max(start, *(line_start.rfind(bracket, start, offset) + 1 for bracket in b"{}[]"))
        member_start = find_member_start(line_start, start, offset)
        parts.append(line_start[offset if member_start is None else member_start : offset + 1])
    return b"".join(parts)


def summarize_closed_objects(line_end: bytes) -> bytes:
    """Return the brackets that `line_end` closes without opening them, each before the members that follow it."""
    parts = []
    for offset in islice(_find_unmatched_closers(line_end), _MAX_DEPTH):
        members = re.match(
            rb'.(?>(?:, ?"[^"]*+": ?(?:"(?>(?:[^"\\]|\\.)*)"|\w++))*)', line_end[offset:][:_MAX_MEMBER_BYTES]
        )
        parts.append(members[0] if members else b"")
    return b"".join(parts)


def _find_unmatched_closers(text: bytes) -> Iterator[int]:
    """Yield the offsets of the closing brackets of `text` that have no opening bracket before them."""
    depth = 0
    for start in range(0, len(text), _CHUNK_BYTES):
        chunk = text[start : start + _CHUNK_BYTES]
        braces = chunk.translate(_TO_BRACES, _NOT_BRACKETS)
        for _ in range(_MAX_DEPTH):
            if b"{}" not in braces:
                break
            braces = braces.replace(b"{}", b"")
        closer_count = braces.count(b"}")
        if closer_count <= depth:
            depth += len(braces) - 2 * closer_count
            continue
        for bracket in re.finditer(rb"[{}\[\]]", chunk):
            depth += 1 if bracket[0] in b"{[" else -1
            if depth < 0:
                depth = 0
                yield start + bracket.start()
