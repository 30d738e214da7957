"""The keyword filter may keep an absent keyword, but never removes one that occurs."""

import pytest

from q.reduction.keyword_filter import filter_keywords


@pytest.mark.parametrize("text", [b"panic", b"a" * 70_000 + b"panic", b"\xff panic \xfe", b"before\0panic"])
def test_filter_keeps_keyword_that_occurs(text):
    assert b"panic" in filter_keywords((b"error", b"panic"), text)
