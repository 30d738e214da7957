"""Decompresses a response body.

httpx's decoders accept a truncated stream as complete, and drop every gzip member after the first.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterator

import httpcore

ACCEPT_ENCODING = "gzip, deflate"
_GZIP_FIRST_BYTE = 0x1F
_ZLIB_DEFLATE_METHOD = 8  # the low four bits of a zlib stream's first byte
_MAX_CHUNK_BYTES = 1 << 18


def decompress_body(chunks: Iterator[bytes], content_encoding: str) -> Iterator[bytes]:
    """Undo the codings in `content_encoding`. Iteration raises RemoteProtocolError for corrupt or truncated data."""
    for coding in reversed(content_encoding.lower().replace(",", " ").split()):
        if coding in ("gzip", "x-gzip", "deflate"):
            chunks = _decompress_chunks(chunks, coding)
    return chunks


def _decompress_chunks(chunks: Iterator[bytes], coding: str) -> Iterator[bytes]:
    decompressor, is_padding = None, False
    for data in chunks:
        while data and not is_padding:
            if decompressor and decompressor.eof and data[0] != _GZIP_FIRST_BYTE:
                is_padding = True  # as gzip does, ignore trailing bytes that start no further member
                break
            if decompressor is None or decompressor.eof:
                decompressor = zlib.decompressobj(_get_window_bits(data[0], coding))
            yield from _feed_decompressor(decompressor, data, coding)
            data = decompressor.unused_data
    if decompressor and not decompressor.eof:
        raise httpcore.RemoteProtocolError(f"incomplete {coding} data")


def _get_window_bits(first_byte: int, coding: str) -> int:
    if coding != "deflate":
        return zlib.MAX_WBITS | 16
    # Some servers send "deflate" without its zlib header.
    return zlib.MAX_WBITS if first_byte & 0x0F == _ZLIB_DEFLATE_METHOD else -zlib.MAX_WBITS


def _feed_decompressor(decompressor: zlib._Decompress, data: bytes, coding: str) -> Iterator[bytes]:
    """Yield the output for `data` in bounded chunks, since a small input can expand a thousandfold."""
    try:
        while not decompressor.eof and (output := decompressor.decompress(data, _MAX_CHUNK_BYTES)):
            yield output
            data = decompressor.unconsumed_tail
    except zlib.error as error:
        raise httpcore.RemoteProtocolError(f"corrupt {coding} data") from error
