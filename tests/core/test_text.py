import pytest

from q.core.code_blocks import extract_code
from q.core.text import ControlSequenceFilter, sanitize_command, strip_control_sequences

TEXT_WITH_CONTROLS = "a\x1b[31mb\x1b]52;c;Zm9v\x07c\x1b]0;title\x1b\\d\x9b2Je\x1bcf\rg\x08h\x1bP+q\x1b\\i\n\tj"


def test_strip_control_sequences_keeps_text():
    assert strip_control_sequences(TEXT_WITH_CONTROLS) == "abcdefghi\n\tj"


@pytest.mark.parametrize("split_offset", range(len(TEXT_WITH_CONTROLS)))
def test_filter_strips_sequence_split_at_any_offset(split_offset):
    sequence_filter = ControlSequenceFilter()
    assert sequence_filter.filter_chunk(TEXT_WITH_CONTROLS[:split_offset]) + sequence_filter.filter_chunk(
        TEXT_WITH_CONTROLS[split_offset:]
    ) + sequence_filter.flush_pending() == strip_control_sequences(TEXT_WITH_CONTROLS)


def test_sanitize_command_removes_invisible_characters():
    assert sanitize_command(" ls \u202e-la\u200b\r\n") == "ls -la"


@pytest.mark.parametrize(
    ("answer", "expected_code"),
    [
        ("ls -la", "ls -la"),
        ("`ls -la`\n", "ls -la"),
        ("echo `date`", "echo `date`"),
        ("Use:\n```sh\nls\n```\nor\n```sh\nfind\n```", "ls"),
        ("1. Run\n   ```\n   if x; then\n     y\n   fi\n   ```", "if x; then\n  y\nfi"),
        ("```console\n$ ls \\\n  -l\ntotal 0\n```", "ls \\\n  -l"),
        ("```sh\n$ cat <<EOF >f\nhi\nEOF\n```", "cat <<EOF >f\nhi\nEOF"),
        ("````md\n```\ninner\n```\n````", "```\ninner\n```"),
    ],
)
def test_extract_code_returns_only_code(answer, expected_code):
    assert extract_code(answer) == expected_code
