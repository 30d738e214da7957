"""Text whose width is known without wcwidth has the width that wcwidth reports."""

import pytest
from wcwidth import width

from q.output.display_width import get_display_width, truncate_to_width


@pytest.mark.parametrize("text", ["plain", "a preview…", "…", "日本語…", "café…"])
def test_width_agrees_with_wcwidth(text):
    assert get_display_width(text) == width(text)
    assert width(truncate_to_width(text * 5, 5)) == 5
