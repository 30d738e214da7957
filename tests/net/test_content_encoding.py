import gzip
import zlib

import httpcore
import pytest

from q.net.content_encoding import decompress_body

BODY = b"a line of the response\n" * 20
ENCODED_BODIES = {
    "gzip": ("gzip", gzip.compress(BODY)),
    "zlib": ("deflate", zlib.compress(BODY)),
    "raw deflate": ("Deflate", zlib.compress(BODY, wbits=-zlib.MAX_WBITS)),
    "two codings": ("deflate, gzip", gzip.compress(zlib.compress(BODY))),
}
with_each_encoding = pytest.mark.parametrize(("coding", "data"), ENCODED_BODIES.values(), ids=ENCODED_BODIES)


def decompress_in_chunks(data, coding, chunk_size):
    chunks = (data[offset : offset + chunk_size] for offset in range(0, len(data), chunk_size))
    return b"".join(decompress_body(chunks, coding))


@with_each_encoding
@pytest.mark.parametrize("chunk_size", [1, 7, 1000])
def test_complete_body_is_decompressed(coding, data, chunk_size):
    assert decompress_in_chunks(data, coding, chunk_size) == BODY


@with_each_encoding
def test_every_truncation_is_an_error(coding, data):
    for length in range(1, len(data)):
        with pytest.raises(httpcore.RemoteProtocolError, match="incomplete"):
            decompress_in_chunks(data[:length], coding, 1000)


@pytest.mark.parametrize("chunk_size", [1, 1000])
def test_all_gzip_members_are_decompressed(chunk_size):
    assert decompress_in_chunks(gzip.compress(b"a") + gzip.compress(b"b") + bytes(4), "gzip", chunk_size) == b"ab"


def test_wrong_checksum_is_an_error():
    with pytest.raises(httpcore.RemoteProtocolError, match="corrupt"):
        decompress_in_chunks(gzip.compress(BODY)[:-8] + bytes(8), "gzip", 1000)


def test_empty_body_is_complete():
    assert decompress_in_chunks(b"", "gzip", 1) == b""


def test_output_chunks_are_bounded():
    sizes = [len(chunk) for chunk in decompress_body(iter([gzip.compress(bytes(5 << 20))]), "gzip")]
    assert (sum(sizes), max(sizes) <= 1 << 20) == (5 << 20, True)
