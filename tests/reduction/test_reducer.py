"""The reducer's contract: normalization, the budget, gap markers and streaming."""

import pickle
import random
import re
import subprocess
import sys
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from q.core.text import normalize_output
from q.redaction import Redactor
from q.reduction.reducer import TextReducer, reduce_string
from tests.support.strategies import ESCAPES, build_text_strategy, split_into_chunks

GAP_MARKER = re.compile(r"\[… lines? (\d+)(?:-(\d+))? omitted\]")
SAMPLE_GENERATORS = {
    "log": lambda size: "".join(f"2027-01-01T12:00:00Z GET /items/{n} 200\n" for n in range(size // 36)).encode(),
    "errors": lambda size: "".join(f"ERROR request {n} failed\n" for n in range(size // 22)).encode(),
    "short lines": lambda size: b"y\n" * (size // 2),
    "blank lines": lambda size: b"\n" * size,
    "one line": lambda size: b"word " * (size // 5),
    "one word": lambda size: "é".encode() * (size // 2),
    "progress": lambda size: b"".join(b"\r\x1b[32m%d%%\x1b[0m [===>  ]" % n for n in range(size // 12)),
    "binary": lambda size: random.Random(1).randbytes(size),
    "json": lambda size: b"[" + b'{"id": 1, "tags": ["a", "b"]},' * (size // 30) + b"{}]",
}


def create_reducer(data, max_budget_bytes, chunk_size=65_536):
    reducer = TextReducer(max_budget_bytes)
    for offset in range(0, len(data), chunk_size):
        reducer.append_bytes(data[offset : offset + chunk_size])
    return reducer


@pytest.mark.parametrize(
    ("data", "expected_text"),
    [
        (b"", ""),
        (b"Q1 12%\rQ2 15%\rQ3 40%\r", "Q1 12%\nQ2 15%\nQ3 40%\n"),
        (b"a\r\nb\r\r\nc", "a\nb\nc"),
        (b"2027-01-01T12:00:00Z same\n" * 30, "2027-01-01T12:00:00Z same\n" * 30),
        (b"./a\0./b\0", "./a\n./b"),
        (b"\xef\xbb\xbfM\xfcller \xc2\x9b1m\x07", "M\ufffdller "),
        (b"\x1b]0;title\x07\x1b[1;31mred\x1b[0m", "red"),
    ],
)
def test_input_within_budget_is_returned_whole(data, expected_text):
    reducer = create_reducer(data, 1000, chunk_size=1)
    reduced = reducer.reduce_text(1000, str)
    assert (reduced.text, reduced.is_reduced) == (expected_text, False)
    assert (reducer.input_byte_count, reducer.text_byte_count) == (len(data), len(expected_text.encode()))


def test_color_codes_do_not_count_against_budget():
    data = b"".join(b"\x1b[1;38;5;196m%d\x1b[0m\x1b[38;5;20m ok\x1b[0m\n" % number for number in range(9000))
    reducer = create_reducer(data, 100_000, chunk_size=4099)
    reduced = reducer.reduce_text(reducer.text_byte_count, str)
    assert (reduced.text, reduced.is_reduced) == (normalize_output(data), False)


@pytest.mark.parametrize("unit", ["é第", "\x1b[31mx", "\x1b]0;title\x1b\\x", "ab\r\n"])
@pytest.mark.parametrize("shift", range(4))
def test_block_boundary_splits_no_character_or_sequence(unit, shift):
    data = ("." * shift + unit * 30_000).encode()
    assert create_reducer(data, 200_000).reduce_text(200_000, str).text == normalize_output(data)


@pytest.mark.parametrize(
    ("data", "is_blank"), [(b"", True), (b" \x1b[0m\r\n" * 99_000, True), (b"x" + b" " * 99_000, False)], ids=range(3)
)
def test_is_blank_ignores_whitespace_and_colors(data, is_blank):
    assert create_reducer(data, 200).is_blank is is_blank


@pytest.mark.parametrize("kind", SAMPLE_GENERATORS)
@pytest.mark.parametrize("size", [40_000, 900_000])
def test_budget_is_filled_and_never_exceeded(kind, size):
    reducer = create_reducer(SAMPLE_GENERATORS[kind](size), 30_000)
    for budget_bytes in (200, 1000, 30_000):
        reduced = reducer.reduce_text(budget_bytes, str)
        assert reduced.is_reduced
        assert 0.95 * budget_bytes <= len(reduced.text.encode()) <= budget_bytes


def test_input_just_over_budget_fills_it():
    text = SAMPLE_GENERATORS["log"](100_000).decode()
    assert 0.99 * len(text) <= len(reduce_string(text, len(text) - 1, str).text.encode()) < len(text)


def test_masks_longer_than_secrets_do_not_exceed_budget():
    text = "secret\n" * 100
    reduced = reduce_string(text, len(text), lambda text: text.replace("secret", "[REDACTED]"))
    assert reduced.is_reduced
    assert len(reduced.text.encode()) <= len(text)


@pytest.mark.parametrize("line_count", [3000, 90_000])
def test_gap_markers_account_for_every_line(line_count):
    lines = [f"line {n} {'error: broken' if n % 701 == 0 else 'is ordinary'}" for n in range(1, line_count + 1)]
    lines[20] = "10%\r20%\r30%\rline 21"
    lines[30:33] = ["-----BEGIN PRIVATE KEY-----", "Ab1" * 21, "-----END PRIVATE KEY-----"]
    output_lines = reduce_string("\n".join(lines) + "\n", 20_000, Redactor({})).text.splitlines()
    expected_number = None
    for line in output_lines:
        if marker := GAP_MARKER.fullmatch(line):
            assert expected_number in (None, int(marker[1]))
            expected_number = int(marker[2] or marker[1]) + 1
        elif numbered_line := re.match(r"line (\d+)", line):
            assert expected_number in (None, int(numbered_line[1]))
            expected_number = int(numbered_line[1]) + 1
        else:
            expected_number = None
    assert expected_number == line_count + 1
    assert sum(map(bool, map(GAP_MARKER.fullmatch, output_lines))) > 3


@given(
    build_text_strategy(*ESCAPES, "error", "é", "\n", "\r", "1%", "x" * 700, " ")
    .map(str.encode)
    .flatmap(split_into_chunks),
    st.integers(200, 3000),
)
def test_result_is_printable_and_independent_of_chunking(chunks, budget_bytes):
    reducer = TextReducer(budget_bytes)
    for chunk in chunks:
        reducer.append_bytes(chunk)
    text = reducer.reduce_text(budget_bytes, str).text
    assert text == create_reducer(b"".join(chunks), budget_bytes).reduce_text(budget_bytes, str).text
    assert text.replace("\n", "").isprintable()
    assert len(text.encode()) <= budget_bytes


def test_stream_is_sampled_in_bounded_memory_and_survives_pickling():
    block = SAMPLE_GENERATORS["log"](500_000)
    reducer = TextReducer(16_000)
    tracemalloc.start()
    for index in range(30):
        reducer.append_bytes(block + b"FATAL: disk quota reached\n" * (index == 15))
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    pickled_reducer = pickle.dumps(reducer)
    assert (peak_bytes < 6_000_000, len(pickled_reducer) < 600_000) == (True, True)
    text = pickle.loads(pickled_reducer).reduce_text(4000, str).text
    assert "\nFATAL: disk quota reached\n" in text
    assert text == reducer.reduce_text(4000, str).text


def test_input_within_budget_imports_no_ranking_module():
    script = "import sys, q.reduction.reducer as r; r.reduce_string('a', 200, str); print(*sorted(sys.modules))"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    expected_modules = ["q.reduction.normalization", "q.reduction.reducer"]
    assert [module for module in modules if module.startswith("q.reduction.")] == expected_modules
