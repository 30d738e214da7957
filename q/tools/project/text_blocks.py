"""Reads a file of any size in blocks of lines, and redacts a block together with the text around it."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

from q.core.text import decode_text
from q.tools.project.file_tree import UTF16_BYTE_ORDER_MARKS

BLOCK_BYTES = 1 << 17
_CONTEXT_BLOCK_COUNT = 16
_CONTEXT_MARGIN_BYTES = 1 << 15  # longer than any private key


class TextBlock(NamedTuple):
    """`data` is UTF-8 and ends with a newline, except at the end of the file or inside a line that exceeds a block."""

    line_number: int
    preceding_blocks: tuple[bytes, ...]
    data: bytes
    following_data: bytes


def read_blocks(read_bytes: Callable[[int], bytes]) -> Iterator[TextBlock]:
    """Yield the blocks of the file. `preceding_blocks` holds the file's first block and the most recent ones."""
    chunks = _split_at_newlines(_read_utf8_chunks(read_bytes))
    first_blocks: tuple[bytes, ...] = ()
    recent_blocks: deque[bytes] = deque(maxlen=_CONTEXT_BLOCK_COUNT)
    line_number, data, following_data = 1, next(chunks, b""), next(chunks, b"")
    while data:
        later_data = next(chunks, b"")  # `following_data` alone can be one short line
        yield TextBlock(line_number, (*first_blocks, *recent_blocks), data, following_data + later_data)
        if first_blocks:
            recent_blocks.append(data)
        else:
            first_blocks = (data,)
        line_number += data.count(b"\n")
        data, following_data = following_data, later_data


def redact_block(block: TextBlock, redact: Callable[[str], str]) -> Iterator[tuple[int, str]]:
    """Yield each redacted line with its number in the file. A mask that replaces several lines leaves a gap."""
    from q.reduction.secret_context import Excerpt, get_context_after, get_context_before, redact_excerpt

    def normalize_line_endings(data: bytes) -> bytes:
        return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")

    data = block.data.replace(b"\r\n", b"\n")
    newline = b"\n" if data.endswith(b"\n") else b""
    data = data.removesuffix(b"\n")
    before, after = normalize_line_endings(b"".join(block.preceding_blocks)), newline
    if before:
        before = get_context_before(before, _CONTEXT_MARGIN_BYTES)
    if block.following_data:
        text = data + newline + normalize_line_endings(block.following_data)
        after = get_context_after(text, len(data), _CONTEXT_MARGIN_BYTES)
    excerpt = redact_excerpt(Excerpt(0, block.line_number, before, data, after), redact)
    return zip(excerpt.line_numbers, excerpt.text.split("\n"), strict=False)


def _read_utf8_chunks(read_bytes: Callable[[int], bytes]) -> Iterator[bytes]:
    chunk = read_bytes(BLOCK_BYTES)
    byte_order_mark = chunk[:2] if chunk.startswith(UTF16_BYTE_ORDER_MARKS) else b""
    chunk = chunk[2:] if byte_order_mark else chunk.removeprefix(b"\xef\xbb\xbf")
    while chunk:
        yield decode_text(byte_order_mark + chunk).encode() if byte_order_mark else chunk
        chunk = read_bytes(BLOCK_BYTES)


def _split_at_newlines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    pending_data = b""
    for chunk in chunks:
        pending_data += chunk
        if len(pending_data) >= BLOCK_BYTES:
            end = pending_data.rfind(b"\n") + 1 or len(pending_data)
            yield pending_data[:end]
            pending_data = pending_data[end:]
    if pending_data:
        yield pending_data
