from hypothesis import given
from hypothesis import strategies as st

from q.shell_integration.capture.output_segmenter import OutputSegmenter
from q.shell_integration.terminal_text import render_plain_text
from tests.support.strategies import ESCAPES, build_text_strategy, split_into_chunks

# The parts of a marker that a file could contain without knowing the token.
FORGED_MARKER_FRAGMENTS = [
    "\x1b]7770;",
    "\x1b]7770;toke",
    "\x1b]7770;other;7;E9\a",
    "\x1b]7770;;7;D\a",
    ";7;X\a",
    "\x1b[?25l",
    "text\n",
]
CURSOR_FRAGMENTS = [
    "\x1b[",
    "\x1b[9999999A",
    "\x1b[5C",
    "\x1b[1K",
    "\x1b[J",
    "\x1b7",
    "\x1b8",
    "\x1b[H",
    "\x1b[2B",
    ";",
    "²",
    "x",
]


def build_marker(kind):
    return b"\x1b]7770;token;7;%b\a" % kind


def segment_stream(chunks):
    segmenter = OutputSegmenter("token")
    visible_bytes = b"".join(map(segmenter.feed_bytes, chunks)) + segmenter.flush_pending()
    return visible_bytes, {
        pid: (key, b"".join(output.list_blocks())) for (pid, key), output in segmenter.store.outputs.items()
    }


@given(build_text_strategy(*FORGED_MARKER_FRAGMENTS, *ESCAPES).map(str.encode), st.data())
def test_output_cannot_forge_marker_and_is_forwarded_unchanged(output, data):
    chunks = data.draw(split_into_chunks(build_marker(b"S") + output + build_marker(b"E1")))
    assert segment_stream(chunks) == (output, {7: (1, output)})


@given(
    build_text_strategy("\x1b]7770;token;", *"7;SXED1\a\x1b", "9" * 90, "\x1b[?1049h", "\x1b[?47l", "é").map(str.encode)
)
def test_damaged_markers_do_not_affect_next_command(damage):
    assert segment_stream([damage, build_marker(b"D") + build_marker(b"S") + b"out" + build_marker(b"E1")])[1][7] == (
        1,
        b"out",
    )


@given(build_text_strategy(*ESCAPES, *CURSOR_FRAGMENTS, "\n").map(str.encode) | st.binary())
def test_rendered_output_has_no_control_characters(output):
    assert not {*map(chr, (*range(32), *range(127, 160)))} - {"\n", "\t"} & set(render_plain_text(output))
