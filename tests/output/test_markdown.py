import re
import subprocess
import sys

import pytest

from q.core.text import strip_control_sequences
from q.output.markdown.renderer import MarkdownRenderer
from tests.output.support import render_markdown


def list_styled_characters(rendered):
    """Return each character with its style, independent of how the styled runs are split."""
    runs = re.findall(r"\x1b\[([\d;]+)m(.*?)\x1b\[0m|(.)", rendered, re.S)
    return [(character, style) for style, text, plain in runs for character in text or plain]


LITERAL_TEXTS = [
    "2**10 vs 2**20",
    "find . -name \\*core\\*",
    "* * * * * /usr/bin/backup",
    "find . -name '*.log' -o -name '*x*' -exec rm {} \\;",
    "__name__ == '__main__' at https://example.com/__a__/",
    "C:\\Users\\.x and ls a/* b/*",
]
CASES = [
    ("## A *b*\ntext", "A b\ntext\n"),
    ("\n\nUse **`ls -l` now** and ~~not that~~.\n\n\n\nEnd\n\n", "Use ls -l now and not that.\n\nEnd\n"),
    ("- a\n  * b\n10. c", "• a\n  • b\n10. c\n"),
    ("> quoted *two words*", "│ quoted two words\n"),
    (
        "[the docs](https://example.com/a_b) [1] <https://example.com>",
        "the docs (https://example.com/a_b) [1] https://example.com\n",
    ),
    (
        "rm *.o and *.a, 2*3*4, src/**/*.py, my_var_x, __init__.py",
        "rm *.o and *.a, 2*3*4, src/**/*.py, my_var_x, __init__.py\n",
    ),
    ("<file> &#13; &amp; `a * b` 42", "<file> &#13; &amp; `a * b` 42\n".replace("`", "")),
    ("42", "42\n"),
    *((text, f"{text}\n") for text in LITERAL_TEXTS),
    ("**/etc/hosts** and **src/** 是**重点**内容", "/etc/hosts and src/ 是重点内容\n"),
    ("> ```py\n> __a__ * *b*\n> ```", "__a__ * *b*\n"),
    ("- Run:\n\n      ls *a*\n\n  *Done*", "• Run:\n\nls *a*\n\n  Done\n"),
    ("-1 is **negative", "-1 is **negative\n"),
    (
        "1. Run:\n   ```sh\n   if x; then\n   \t# y *z*\n\n   fi\n   ```\n2. Done",
        "1. Run:\n\nif x; then\n\t# y *z*\n\nfi\n\n2. Done\n",
    ),
    ("Run:\n\n    rm **a**\n    ls\n\nDone", "Run:\n\nrm **a**\nls\n\nDone\n"),
    ("```nosuchlanguage\nopen", "open\n"),
    ("| a | b |\n|--|:-:|\n| 文件 | `x | y` |\nEnd", "a     b\n────  ─────\n文件  x | y\nEnd\n"),
    ("Top\n\n| a |\n|--|\n| b |\n\n```\nx\n```", "Top\n\na\n─\nb\n\nx\n"),
    ("| a |\n|--|\n| b<br>`<br>` |", "a\n──────\nb <br>\n"),
    ("Write to <me@example.com>", "Write to me@example.com\n"),
    ("| not a table", "| not a table\n"),
]


@pytest.mark.parametrize(("source", "expected"), CASES)
def test_rendering_is_independent_of_chunk_size(source, expected):
    assert strip_control_sequences(render_markdown([source])) == expected
    assert list_styled_characters(render_markdown(source)) == list_styled_characters(render_markdown([source]))


def test_paragraph_is_emitted_before_line_ends():
    renderer = MarkdownRenderer(lambda: 80)
    assert strip_control_sequences(renderer.render_chunk("One **two** three `fo")) == "One two three "
    assert strip_control_sequences(renderer.render_chunk("ur five` si")) == "four five si"
    assert strip_control_sequences(renderer.render_chunk("x_x 是**重点**，然")) == "x_x 是重点，然"


def test_plain_text_does_not_import_markdown_it():
    program = "from q.output.markdown.renderer import MarkdownRenderer; import sys\n"
    program += "print(MarkdownRenderer(int).render_chunk('Hel'), 'markdown_it' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program]) == b"Hel False\n"


def test_highlighting_spans_multiline_string():
    output = render_markdown(['```python\nx = """a\n' + "if text\n" * 900 + 'end"""\nif y\n```']).replace(
        "\x1b[0m\x1b[32m", ""
    )
    assert output.endswith('\x1b[32mif text\x1b[0m\n\x1b[32mend"""\x1b[0m\n\x1b[35mif\x1b[0m y\n')


def test_wide_table_is_rendered_as_records():
    assert (
        strip_control_sequences(render_markdown(["|name|use|\n|-|-|\n|ls|lists files|"], columns=10))
        == "name: ls\nuse: lists files\n"
    )
