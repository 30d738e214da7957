import re

from hypothesis import given
from hypothesis import strategies as st

from q.core.text import ControlSequenceFilter, format_single_line, sanitize_command, strip_control_sequences
from tests.output.support import render_markdown
from tests.support.strategies import ESCAPES, build_text_strategy, split_into_chunks

MARKUP = [*"*_`~|#>-[]()<\\ \n\t，", "**", "```", "```sh\n", "W", "W ", "1. ", "    ", "|-|", "&#27;", "%1B", "<a:b>"]


@given(build_text_strategy(*MARKUP, "x" * 310).flatmap(split_into_chunks), st.sampled_from([1, 80]))
def test_rendering_preserves_words_and_adds_only_styles(chunks, columns):
    source, rendered = "".join(chunks), render_markdown(chunks, columns)
    assert re.sub(r"\x1b\[[\d;]+m", "", rendered) == strip_control_sequences(rendered)
    if not re.search(r"```|~~~|\]\(|\||<", source):  # a fence's tag is not shown, and a link or a header may be twice
        assert rendered.count("W") == source.count("W")


@given(
    st.lists(build_text_strategy(*"W*_|#-\"'$\\ \t", "<<E", "/*", "`x", max_fragments=12), min_size=1, max_size=6),
    st.data(),
)
def test_code_block_text_is_preserved(lines, data):
    code = "".join(f"{line}\n" for line in lines)
    language = data.draw(st.sampled_from(["", "sh", "python", "c", "json", "yaml", "console", "diff", "make"]))
    assert strip_control_sequences(render_markdown(data.draw(split_into_chunks(f"```{language}\n{code}```\n")))) == code


@given(build_text_strategy(*ESCAPES, *"[];0mx\n\ud800").flatmap(split_into_chunks))
def test_control_characters_are_removed_for_any_chunking(chunks):
    sequence_filter, text = ControlSequenceFilter(), "".join(chunks)
    for sanitized_text in (
        "".join(map(sequence_filter.filter_chunk, chunks)) + sequence_filter.flush_pending(),
        strip_control_sequences(text),
        sanitize_command(text),
    ):
        assert sanitized_text.replace("\n", "").isprintable()
    assert format_single_line(text).isprintable()
