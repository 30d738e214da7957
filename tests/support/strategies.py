from hypothesis import strategies as st

ESCAPES = ["\x1b", "\x1b[2J", "\x1b]52;c;eA==\a", "\x1b]0;", "\x1bP", "\x1b\\", "\x9b", "\x9d", "\a", "\r", "\b", "\0"]


def build_text_strategy(*fragments, max_fragments=40):
    """Return a strategy that joins up to `max_fragments` of `fragments`, which random text rarely contains."""
    return st.lists(st.sampled_from(fragments), max_size=max_fragments).map("".join)


@st.composite
def split_into_chunks(draw, data):
    offsets = sorted(draw(st.lists(st.integers(0, len(data)), max_size=12)))
    return [data[start:end] for start, end in zip([0, *offsets], [*offsets, len(data)], strict=True)]
