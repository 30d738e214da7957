"""Syntax highlighting for a code block, one line at a time. It adds no character that would be copied."""

from __future__ import annotations

from functools import cache, lru_cache
from typing import TYPE_CHECKING

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Generic, Keyword, Name, Number, String
from pygments.util import ClassNotFound

from q.output.style import BLUE, CYAN, DIM, GREEN, MAGENTA, RED, YELLOW, apply_style

if TYPE_CHECKING:
    from pygments.token import _TokenType

_TOKEN_COLORS = (
    (Comment.Preproc, CYAN),
    (Comment, DIM),
    (Keyword, MAGENTA),
    (String, GREEN),
    (Number, YELLOW),
    (Name.Builtin, CYAN),
    (Name.Variable, YELLOW),
    (Name.Function, BLUE),
    (Name.Class, BLUE),
    (Name.Tag, BLUE),
    (Generic.Inserted, GREEN),
    (Generic.Deleted, RED),
)
_MAX_LINE_LENGTH = 2000  # some lexers take more than linear time


class Highlighter:
    def __init__(self, language: str) -> None:
        self._lexer = _find_lexer(language)
        self._open_token_line = ""  # the line that opened a string or comment which is still open

    def highlight_line(self, line: str) -> str:
        if not self._lexer or len(line) > _MAX_LINE_LENGTH:
            return line
        text, prefix_length = f"{self._open_token_line}{line}\n", len(self._open_token_line)
        styled_parts, lexed_text = [], ""
        is_multiline, is_still_open = False, bool(prefix_length)
        for _, token_type, value in self._lexer.get_tokens_unprocessed(text):
            codes, is_multiline = _classify_token(token_type)
            if new_text := value[max(prefix_length - len(lexed_text), 0) :]:
                styled_parts.append(apply_style(new_text.rstrip("\n"), *codes))
                is_still_open = is_still_open and is_multiline
            lexed_text += value
        if not is_still_open:
            self._open_token_line = text if is_multiline and len(text) < _MAX_LINE_LENGTH else ""
        # A few lexers drop or reorder unexpected text. In that case, return the line without highlighting.
        return "".join(styled_parts) if lexed_text == text else line


@lru_cache(64)
def _find_lexer(language: str) -> Lexer | None:
    """Cached, because Pygments searches all its lexers, and for an unknown name every installed package too."""
    try:
        return get_lexer_by_name(language)
    except ClassNotFound:
        return None


@cache
def _classify_token(token_type: _TokenType) -> tuple[list[str], bool]:
    """Return the SGR codes of `token_type`, and whether such a token can span lines."""
    ancestors = token_type.split()  # includes `token_type` itself
    codes = [code for parent_type, code in _TOKEN_COLORS if parent_type in ancestors][:1]
    return codes, String in ancestors or Comment.Multiline in ancestors
