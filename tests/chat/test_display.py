import pytest

from q.output.display_width import pad_to_width, truncate_to_width


@pytest.mark.parametrize(
    ("text", "max_width", "expected"),
    [
        ("abcd", 4, "abcd"),
        ("abcde", 4, "abc…"),
        ("文件", 4, "文件"),
        ("文件名称", 5, "文件…"),
        ("文件名称", 4, "文 …"),
        ("e\u0301" * 5, 3, "e\u0301e\u0301…"),
        ("abc", 0, "…"),
    ],
)
def test_truncation_counts_terminal_columns(text, max_width, expected):
    assert truncate_to_width(text, max_width) == expected


def test_padding_counts_terminal_columns():
    assert [pad_to_width(text, 5) for text in ("ab", "文件")] == ["ab   ", "文件 "]
