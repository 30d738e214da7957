"""Renders streamed Markdown for a terminal. Output is append-only, and the terminal wraps long lines.

This module classifies each line, which must happen before the rest of the document arrives. markdown-it parses only
inline markup.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from q.core.background_task import BackgroundTask
from q.core.code_blocks import Fence
from q.output.markdown.paragraph import MAX_PENDING_LENGTH, ParagraphRenderer
from q.output.style import BOLD, DIM, apply_style

if TYPE_CHECKING:
    from q.output.markdown.highlighter import Highlighter

_AMBIGUOUS_PREFIX = re.compile(r"[\s>#*+_`~\d.)-]*$|[\s>]*(?:(?:[-*+]|\d+[.)]) +)?(?:```|~~~)|\s*\|")
_HORIZONTAL_RULE = re.compile(r" {0,3}([-*_])(?: *\1){2,} *$")
_LIST_MARKER = r"(?!\* \*[ /])[-*+] +|\d{1,9}[.)] +"  # but not a line of a crontab
_LINE_PREFIX = re.compile(rf"(?P<indent>\s*)(?P<quote>(?:> ?)*)(?:(?P<heading>#{{1,6}} +)|(?P<item>{_LIST_MARKER}))?")
_MAX_PARSE_LENGTH = 1000  # parsing takes more than linear time, so no more than this is parsed at once


def preload_libraries() -> None:
    """Import the libraries in the background while the request is pending."""
    BackgroundTask(_import_libraries)


def _import_libraries() -> None:
    from q.output.markdown import highlighter, inline  # noqa: F401


class MarkdownRenderer:
    def __init__(self, get_width: Callable[[], int]) -> None:
        self._get_width = get_width
        self._pending_chunks: list[str] = []  # the start of a line that is not yet classified as a paragraph
        self._pending_length = 0
        self._paragraph: ParagraphRenderer | None = None
        self._code_block: tuple[Fence, Highlighter] | None = None
        self._table_lines: list[str] = []
        self._list_indent = 0  # where the text of the open list item starts
        self._is_after_blank_line = True
        self._needs_blank_line = False
        self._has_output = False

    def render_chunk(self, text: str) -> str:
        *lines, remainder = text.split("\n")
        return "".join(map(self._finish_line, lines)) + self._render_partial_line(remainder)

    def flush_pending(self) -> str:
        return (self._finish_line("") if self._pending_chunks or self._paragraph else "") + self._flush_table()

    def _finish_line(self, text: str) -> str:
        prefix = ""
        if not self._paragraph:
            line = self._take_pending_text() + text
            if (output := self._render_non_paragraph_line(line)) is not None:
                return output
            prefix, text = self._start_paragraph(line)
        assert self._paragraph
        tail_offset = max(len(text) - _MAX_PARSE_LENGTH, 0)
        remainder = self._render_partial_line(text[:tail_offset]) + self._paragraph.finish_line(text[tail_offset:])
        self._paragraph = None
        return f"{prefix}{remainder}\n"

    def _render_non_paragraph_line(self, line: str) -> str | None:
        """Return the output for a complete `line`, or None if it belongs to a paragraph."""
        if self._code_block:
            fence, highlighter = self._code_block
            if not fence.is_closed_by(line):
                return highlighter.highlight_line(fence.strip_indent(line)) + "\n"
            self._code_block, self._needs_blank_line = None, True
            return ""
        if line.lstrip().startswith("|"):
            self._table_lines.append(line)
            return ""
        if not line.strip():
            table_output = self._flush_table()
            self._is_after_blank_line, self._needs_blank_line = True, self._has_output
            return table_output
        if len(line) < _MAX_PARSE_LENGTH and (opening_fence := Fence.parse_opening(line)):
            from q.output.markdown.highlighter import Highlighter

            # With no fence and no margin, only blank lines delimit the code.
            self._code_block, self._needs_blank_line = (
                (opening_fence, Highlighter(opening_fence.language)),
                self._has_output,
            )
            return self._start_line()
        if self._is_indented_code(line):
            prefix, self._is_after_blank_line = self._start_line(), True
            return f"{prefix}{line[self._list_indent + 4 :]}\n"
        if _HORIZONTAL_RULE.match(line):
            return self._start_line() + apply_style("─" * min(self._get_width(), 40), DIM) + "\n"
        return None

    def _render_partial_line(self, text: str) -> str:
        if not text:
            return ""
        prefix = ""
        if not self._paragraph:
            needs_complete_line = self._code_block or self._pending_length > MAX_PENDING_LENGTH
            self._pending_chunks.append(text)
            self._pending_length += len(text)
            if (
                needs_complete_line
                or _AMBIGUOUS_PREFIX.match(line := "".join(self._pending_chunks))
                or self._is_indented_code(line)
            ):
                return ""
            prefix, text = self._start_paragraph(self._take_pending_text())
        assert self._paragraph
        offsets = range(0, len(text), _MAX_PARSE_LENGTH)
        return prefix + "".join(
            [self._paragraph.render_chunk(text[offset : offset + _MAX_PARSE_LENGTH]) for offset in offsets]
        )

    def _take_pending_text(self) -> str:
        line, self._pending_chunks, self._pending_length = "".join(self._pending_chunks), [], 0
        return line

    def _is_indented_code(self, line: str) -> bool:
        return line.startswith(" " * (self._list_indent + 4)) and self._is_after_blank_line

    def _start_line(self) -> str:
        """Return the output that precedes a new line: a pending table and a pending blank line."""
        table_output = self._flush_table()
        blank_line = "\n" if self._needs_blank_line else ""
        self._has_output, self._is_after_blank_line, self._needs_blank_line = True, False, False
        return table_output + blank_line

    def _start_paragraph(self, line: str) -> tuple[str, str]:
        """Return the rendered indent, quote bars and list marker of `line`, and its remaining text."""
        prefix_match = _LINE_PREFIX.match(line)
        assert prefix_match  # every part of the pattern is optional
        list_marker = prefix_match["item"] or ""
        if list_marker:
            self._list_indent = prefix_match.end()
        elif self._is_after_blank_line:
            self._list_indent = min(self._list_indent, len(prefix_match["indent"]))
        self._paragraph = ParagraphRenderer(BOLD) if prefix_match["heading"] else ParagraphRenderer()
        display_marker = "• " if list_marker[:1] in ("-", "*", "+") else list_marker
        quote_bars = apply_style("│ " * prefix_match["quote"].count(">"), DIM)
        return self._start_line() + prefix_match["indent"] + quote_bars + display_marker, line[prefix_match.end() :]

    def _flush_table(self) -> str:
        if not self._table_lines:
            return ""
        from q.output.markdown.table import render_table

        lines, self._table_lines = self._table_lines, []
        return self._start_line() + render_table(lines, self._get_width())
