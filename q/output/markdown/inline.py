"""Inline markup: emphasis, code and links."""

from __future__ import annotations

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt

from q.output.style import BOLD, CYAN, DIM, ITALIC, STRIKETHROUGH, UNDERLINE, StyledSpan

# With no rule for HTML or entities, `<file>` stays as written and `&#13;` cannot become a control character.
_PARSER = MarkdownIt("zero").enable(["backticks", "emphasis", "strikethrough", "link", "autolink", "escape"])
_TAG_STYLES = {"strong": BOLD, "em": ITALIC, "s": STRIKETHROUGH, "a": UNDERLINE}
_OPENING_DELIMITER = re.compile(r"`|\[(?![^\]]*\](?!\())|(?:\*|~~|(?<!\w)_)(?!\s)")
# In an answer about the shell these are globs, arithmetic and identifiers. Removing a delimiter changes the meaning.
_LITERAL_DELIMITERS = re.compile(
    r"""(?<!`)(`++).*?(?<!`)\1(?!`) | (?P<delimiters>
        \\+(?:\*(?!\*)|_)?                         # find -name \*a\* -exec rm {} \;
      | (?<=[\w)])\*+(?=[\w(]|\.\w) | (?<=/)\*\*(?=/) | \*\*(?=/\*)  # 2**10, a*b, src/**/x
      | (?<!\*)\*(?=\.\w|/) | (?<=/)\*(?!\*)       # *.log, dir/*
      | (?<=(?<!\w)['"])\*(?!\*)                   # '*name*'
      | (?<!_)__[a-z_]+__(?!_)                     # __init__
    )""",
    re.X | re.A,
)


class InlineMarkup:
    def __init__(self, text: str) -> None:
        self._tokens = _PARSER.parseInline(_LITERAL_DELIMITERS.sub(_escape_delimiters, text))[0].children or []

    @property
    def is_open(self) -> bool:
        """True if the text has an opening delimiter that more text could close."""
        return any(token.type == "text" and _OPENING_DELIMITER.search(token.content) for token in self._tokens)

    def iterate_spans(self) -> Iterator[StyledSpan]:
        styles: list[str] = []
        url = label = ""
        for token in self._tokens:
            if token.nesting > 0:
                styles.append(_TAG_STYLES[token.tag])
                if token.tag == "a":
                    url, label = str(token.attrs["href"]), ""
            elif token.nesting < 0:
                styles.pop()
                if token.tag == "a" and url not in (label, f"mailto:{label}"):
                    yield f" ({url})", (DIM,)
            else:
                label += token.content
                yield token.content, (*styles, CYAN) if token.type == "code_inline" else tuple(styles)


def _escape_delimiters(match: re.Match[str]) -> str:
    return re.sub(r"[*_\\]", r"\\\g<0>", match[0]) if match["delimiters"] else match[0]
