"""Segmenting a terminal's byte stream, and rendering one command's output as plain text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from q.shell_integration.capture.output_segmenter import OutputSegmenter
from q.shell_integration.terminal_text import render_plain_text

PID = 4242


def build_marker(kind, pid=PID, token="token"):
    return f"\x1b]7770;{token};{pid};{kind}\a".encode()


def segment_stream(*chunks):
    segmenter = OutputSegmenter("token")
    visible_bytes = b"".join(map(segmenter.feed_bytes, chunks)) + segmenter.flush_pending()
    command_id = segmenter.store.newest_ids[PID]
    output = segmenter.store.outputs.get((PID, command_id))
    return visible_bytes, (command_id, output and b"".join(output.list_blocks()))


def test_segmenter_handles_split_at_any_byte():
    command_output = b"one\x1b[?25l\x1b[?1049hvim\x1b[?1049l\x1b[?1;47hless\x1b[?47ltwo" + build_marker(
        "D", token="wrong"
    )
    stream = b"$ " + build_marker("S") + command_output + build_marker("X") + b"%  " + build_marker("E7") + b"$ \x1b"
    expected = b"$ " + command_output + b"%  $ \x1b", (7, b"one\x1b[?25ltwo" + build_marker("D", token="wrong"))
    for offset in range(len(stream)):
        assert segment_stream(stream[:offset], stream[offset:]) == expected, offset
    assert segment_stream(*(stream[offset : offset + 1] for offset in range(len(stream)))) == expected


@pytest.mark.parametrize(
    ("stream", "stored_output"),
    [
        (build_marker("S") + b"a" + build_marker("S") + b"b" + build_marker("E1"), (1, b"ab")),
        (build_marker("S") + b"a" + build_marker("E1") + build_marker("S") + b"hidden" + build_marker("D"), (1, b"a")),
        (build_marker("S") + b"a" + build_marker("S", pid=1) + b"nested" + build_marker("E1"), (1, None)),
        (
            build_marker("S")
            + b"\x1b[?1049hkilled"
            + build_marker("D")
            + build_marker("S")
            + b"b"
            + build_marker("E2"),
            (2, b"b"),
        ),
        (build_marker("S") + build_marker("X")[:-3] + b"^C" + build_marker("E1"), (1, b"%d^C" % PID)),
    ],
)
def test_markers_select_stored_output(stream, stored_output):
    assert segment_stream(stream)[1] == stored_output


def test_long_progress_bar_renders_last_state():
    bar = b"".join(b"\r%6d of 99999" % number for number in range(100_000))
    text = render_plain_text(segment_stream(build_marker("S"), b"start\r\n" + bar + b"\r\n", build_marker("E1"))[1][1])
    assert text.splitlines() == ["start", " 99999 of 99999"]


@pytest.mark.parametrize(
    ("output", "text"),
    [
        (b"\x1b[01;31m\x1b[Kerror:\x1b[m\x1b[K bad\r\n", "error: bad"),
        (b"  indented\tand tabbed\r\n\r\nnext", "  indented\tand tabbed\n\nnext"),
        (b"10% long\r\x1b[K100%\r\n", "100%"),
        (b"working |\b/\b-\bdone", "working done"),
        (b"N\bNA\bA _\bx", "NA x"),
        (b"a: 1%\r\nb: 1%\r\n\x1b[2A\x1b[2Ka: ok\r\n\x1b[2Kb: ok\r\n", "a: ok\nb: ok"),
        (b"kept\r\none\r\ntwo\x1b[1F\x1b[Jnew", "kept\nnew"),
        (b"spin\x1b[1G\x1b[0Kdone", "done"),
        (b"a\x1b7 1%\x1b8 9%", "a 9%"),
        (b"\x1b]0;title\a\x1b]8;;file:///x\x1b\\link\x1b]8;;\x1b\\ \x1b(B\x1b=x\x1bPq#0\x1b\\", "link x"),
        (b"before\r\n\x1b[H\x1b[2Jafter", "before\nafter"),
        (b"caf\xc3\xa9 \xff\x00\x07 \xc2\x9b", "café \ufffd"),
    ],
)
def test_render_plain_text_applies_control_sequences(output, text):
    assert render_plain_text(output) == text


@given(
    st.lists(
        st.sampled_from([b"\x1b", b"\x1b[", b"9" * 5000, *(bytes([code]) for code in b"19;?ABCDGHJKsu]\a\r\n\b\xff x")])
    )
)
def test_arbitrary_bytes_render_as_printable_text(chunks):
    text = render_plain_text(b"".join(chunks))
    assert text.replace("\n", "").isprintable()
