"""Extracts the text of an HTML page, whose first 8,192 characters are usually only styles and scripts."""

from __future__ import annotations

import re

from lxml import etree  # type: ignore[import-untyped]

_HIDDEN_TAGS = frozenset(("script", "style", "svg", "template", "noscript", "nav"))
_BLOCK_TAGS = "title h1 h2 h3 h4 h5 h6 p br hr div li dd dt tr pre section article blockquote header footer main"
_SEPARATORS = dict.fromkeys(_BLOCK_TAGS.split(), "\n") | {"td": " ", "th": " "}
_CHUNK = re.compile(r".{1,1024}[^>]*>?", re.S)  # ends after a tag
_MAX_DEPTH = 256


def extract_text(page: str) -> str:
    """Return the visible text of `page`, with one line for each block, in time linear in its length."""
    collector = _TextCollector()
    parser = None
    for chunk in _CHUNK.finditer(page):
        # libxml2 searches all open elements for each stray end tag, which is quadratic unless the depth is bounded.
        if parser is not None and collector.depth > _MAX_DEPTH:
            parser.close()
            parser = None
        if parser is None:
            parser = etree.HTMLParser(target=collector, encoding="utf-8", huge_tree=True)
        parser.feed(chunk[0].encode(errors="replace"))
    if parser is not None:
        parser.close()
    lines = "".join(collector.fragments).splitlines()
    return "\n".join(" ".join(line.split()) for line in lines if line.strip())


class _TextCollector:
    """An lxml parser target, which receives events instead of building a tree. lxml dictates its method names."""

    def __init__(self) -> None:
        self.fragments: list[str] = []
        self.depth = self._hidden_depth = 0

    def start(self, tag: str, _attributes: object) -> None:
        self.depth += 1
        self._hidden_depth += tag in _HIDDEN_TAGS
        self.data(_SEPARATORS.get(tag, ""))

    def end(self, tag: str) -> None:
        self.depth -= 1
        self._hidden_depth -= tag in _HIDDEN_TAGS
        self.data(_SEPARATORS.get(tag, ""))

    def data(self, text: str) -> None:
        if text and not self._hidden_depth:
            self.fragments.append(text)

    def close(self) -> None:
        self.depth = self._hidden_depth = 0
