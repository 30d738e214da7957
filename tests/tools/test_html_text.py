import pytest

from q.tools.http.html_text import extract_text


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("", ""),
        ("<nav>menu</nav><h1>A</h1>b<br>c<script>if (1 < 2) '</p>'</script><!-- <p>d -->", "A\nb\nc"),
        ("<table><tr><td>a<td>b<tr><td>c</table>", "a b\nc"),
        ('<a title="1 > 0">link</a> 1 < 2 &euro;', "link 1 < 2 €"),
        ("<p>a<svg/>b<svg><text>c</text></svg></html><p>d", "ab\nd"),
        ('<?xml version="1.0" encoding="latin-1"?><meta charset="latin-1"><p>é', "é"),
        ("<p>a<script>never closed", "a"),
        ("<script>" + "a > b; " * 5000 + "</script>c", "c"),
    ],
    ids=range(8),
)
def test_visible_text_is_extracted(page, expected):
    assert extract_text(page) == expected


@pytest.mark.parametrize("markup", ["<b>x", "<font><div>x", "<b></i>x"])
def test_no_text_is_lost_in_deeply_nested_page(markup):
    assert extract_text(markup * 20_000).replace("\n", "") == "x" * 20_000
