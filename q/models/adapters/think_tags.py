"""Separates thinking that a server leaves in the answer's text."""

from __future__ import annotations

from collections.abc import Iterator

from q.core.events import Event, TextEvent, ThinkingEvent

_OPENING_TAG, _CLOSING_TAG = "<think>", "</think>"


class ThinkTagSplitter:
    """Some models start their text with `<think>…</think>`. Later in an answer, the tag is ordinary text."""

    def __init__(self) -> None:
        self._expected_tag = _OPENING_TAG
        self._pending_text = ""

    def split_chunk(self, chunk: str, is_last: bool = False) -> Iterator[Event]:
        text, self._pending_text = self._pending_text + chunk, ""
        if self._expected_tag == _OPENING_TAG:
            if text.lstrip().startswith(_OPENING_TAG):
                text, self._expected_tag = text.lstrip().removeprefix(_OPENING_TAG), _CLOSING_TAG
            elif _OPENING_TAG.startswith(text.lstrip()) and not is_last:
                text, self._pending_text = "", text
            else:
                self._expected_tag = ""
        if self._expected_tag == _CLOSING_TAG:
            thinking, closing_tag, text = text.partition(_CLOSING_TAG)
            if closing_tag:
                self._expected_tag = ""
            elif not is_last:
                thinking, self._pending_text = thinking[: -len(_CLOSING_TAG)], thinking[-len(_CLOSING_TAG) :]
            yield ThinkingEvent(thinking)
        yield TextEvent(text)
