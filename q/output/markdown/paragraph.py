"""Renders one streamed line of a paragraph. Plain text is emitted immediately, and markup once it is closed."""

from __future__ import annotations

import re
from collections.abc import Iterable

from q.output.style import StyledSpan, apply_style

MAX_PENDING_LENGTH = 300  # markup that is still open after this many characters is treated as plain text

_MARKUP_CHARACTER = re.compile(r"[*`~\[<]|(?<![^\W_])_")
_CLOSING_DELIMITER = re.compile(r"[`\])>]|\S[*_~]")
# Whether markup opens or closes depends on the characters around it, so text is split only after one of these.
_COMPLETE_WORDS = re.compile(r"(?s).*[ ，。、：；！？]")


def parse_spans(text: str) -> Iterable[StyledSpan]:
    """Parse the inline markup of `text`. Text without any does not import markdown-it."""
    if not _MARKUP_CHARACTER.search(text):
        return [(text, ())]
    from q.output.markdown.inline import InlineMarkup

    return InlineMarkup(text).iterate_spans()


def render_spans(spans: Iterable[StyledSpan], *base_codes: str) -> str:
    return "".join([apply_style(text, *base_codes, *codes) for text, codes in spans])


class ParagraphRenderer:
    def __init__(self, *base_codes: str) -> None:
        self._base_codes = base_codes
        self._pending_text = ""
        # The plain start of a word is emitted but stays pending, since it affects how following markup is parsed.
        self._emitted_length = 0
        self._open_markup_end = 0  # markup was still open at this offset of the pending text

    def render_chunk(self, text: str) -> str:
        self._pending_text += text
        return self._emit_complete_words(len(text)) + self._emit_plain_prefix()

    def finish_line(self, text: str) -> str:
        self._pending_text += text
        return self._emit_spans(len(self._pending_text), parse_spans(self._pending_text))

    def _emit_complete_words(self, chunk_length: int) -> str:
        end = _find_last_word_end(self._pending_text)
        markup = _MARKUP_CHARACTER.search(self._pending_text, 0, end)
        if len(self._pending_text) > MAX_PENDING_LENGTH + chunk_length:
            end = end if len(self._pending_text) - end < MAX_PENDING_LENGTH else len(self._pending_text)
            return self._emit_spans(end, parse_spans(self._pending_text[:end]))
        if not markup:
            return self._emit_spans(end, [(self._pending_text[:end], ())])
        if not self._may_have_closed(end):
            return ""
        from q.output.markdown.inline import InlineMarkup

        if not (inline := InlineMarkup(self._pending_text[:end])).is_open:
            return self._emit_spans(end, inline.iterate_spans())
        plain_end = _find_last_word_end(self._pending_text[: markup.start()])
        output = self._emit_spans(plain_end, [(self._pending_text[:plain_end], ())])
        self._open_markup_end = end - plain_end
        return output

    def _emit_plain_prefix(self) -> str:
        markup = _MARKUP_CHARACTER.search(self._pending_text)
        plain_end = markup.start() if markup else len(self._pending_text)
        start, self._emitted_length = self._emitted_length, max(plain_end, self._emitted_length)
        return apply_style(self._pending_text[start:plain_end], *self._base_codes)

    def _may_have_closed(self, end: int) -> bool:
        """Return True if parsing again is worthwhile. Each parse reads all pending text, so the interval grows."""
        if self._open_markup_end > 60 and end < self._open_markup_end * 3 // 2:
            return False
        return (
            not self._open_markup_end
            or _CLOSING_DELIMITER.search(self._pending_text, self._open_markup_end - 1, end) is not None
        )

    def _emit_spans(self, end: int, spans: Iterable[StyledSpan]) -> str:
        if not end:
            return ""
        new_spans = []
        for text, codes in spans:
            new_spans.append((text[self._emitted_length :], codes))
            self._emitted_length = max(self._emitted_length - len(text), 0)
        self._pending_text, self._open_markup_end = self._pending_text[end:], 0
        return render_spans(new_spans, *self._base_codes)


def _find_last_word_end(text: str) -> int:
    match = _COMPLETE_WORDS.match(text)
    return match.end() if match else 0
