"""A rare error survives a flood of common ones, and no cut leaves part of a secret."""

import pytest

from q.redaction import Redactor
from q.reduction.reducer import TextReducer


def reduce_bytes(data, budget_bytes, redact):
    reducer = TextReducer(100_000)
    reducer.append_bytes(data)
    return reducer.reduce_text(budget_bytes, redact).text


@pytest.mark.parametrize(
    "format_request_id", [str, lambda n: str(n).translate(str.maketrans("0123456789", "GHIJKLMNOP"))]
)
def test_truncation_keeps_rare_error_among_frequent_errors(format_request_id):
    buffer = TextReducer(100_000)
    lines = [
        f"request {format_request_id(n)} error: timeout\n" if n % 2 else f"request {n} ok\n" for n in range(100_000)
    ]
    lines[60_000] = "FATAL: disk quota reached\n"
    data = "".join(lines).encode()
    for start in range(0, len(data), 4099):
        buffer.append_bytes(data[start : start + 4099])
    text = buffer.reduce_text(20_000, str).text
    assert text.startswith("request 0 ok\n")
    assert text.endswith(lines[-1])
    assert "\nFATAL: disk quota reached\n" in text
    assert len(text) <= 20_500


@pytest.mark.parametrize("offset", range(0, 48, 5))
def test_truncation_leaves_no_partial_secret(offset):
    text = reduce_bytes(b" " * offset + (b"ghp_" + b"S3CR" * 9 + b" ") * 5000, 10_000, Redactor({}))
    assert "[REDACTED]" in text
    assert not any(piece in text for piece in ("S3", "3CR", "ghp"))


def test_truncation_keeps_rare_error_with_frequent_keyword():
    flood = b"".join(b"%d request error: timeout\n" % number for number in range(400_000))
    assert "\nerror: out of inodes\n" in reduce_bytes(flood + b"error: out of inodes\n" + flood, 20_000, str)


@pytest.mark.parametrize("offset", range(-60, 20, 7))
@pytest.mark.parametrize("filler", [b"\n", b" "])
def test_error_at_block_boundary_is_complete_and_redacted(offset, filler):
    line = b"error: ghp_" + b"S3CR" * 9 + b" was refused"
    text = reduce_bytes(filler * ((1 << 18) + offset) + line + filler * (1 << 18), 10_000, Redactor({}))
    assert text.count("error: [REDACTED] was refused") == 1
    assert "S3" not in text
