"""A provider's event stream, checked for damage, stalls and unbounded length."""

from __future__ import annotations

import codecs
import re
import threading
import time
from collections.abc import Iterator

from q.core.background_task import BackgroundTask
from q.core.errors import MalformedStreamError, QError, StreamTimeoutError
from q.net.exchange import HttpExchange

MAX_STREAM_LINES = 1_500_000  # three for each of 500,000 events
STREAM_TIMEOUT_SECONDS = 1800

_MAX_JSON_LINE_CHARACTERS = 8 << 20
_POLL_INTERVAL_SECONDS = 0.5
# A line that is neither a comment nor a field. An unknown field is allowed, unless it resembles a damaged `data`.
_INVALID_LINE = r"(?m)^(?![ \t]*$|:|(?:data|event|id|retry)(?::|$)|[a-z-]+:[^{\n]*$)"


class EventStream(HttpExchange):
    """Server-sent events, or JSON Lines.

    An SSE parser ignores an invalid line, which would leave a gap in the answer. Such a line sets `is_damaged`.
    """

    is_damaged = False
    _idle_timeout_seconds = 0.0
    _waiting_since: float | None = None  # None while the consumer is busy, as when a pager has stopped reading
    _has_timed_out = False
    _closed_event: threading.Event | None = None

    @property
    def is_json_lines(self) -> bool:
        return "ndjson" in self.response_headers.get("content-type", "")

    def set_idle_timeout(self, timeout_seconds: float) -> None:
        """Limit each wait for data from now on. httpcore reads its own timeout only once, before the body."""
        self._idle_timeout_seconds = timeout_seconds
        if not self._closed_event:
            closed_event = self._closed_event = threading.Event()
            BackgroundTask(lambda: self._enforce_idle_timeout(closed_event))

    def _enforce_idle_timeout(self, closed_event: threading.Event) -> None:
        while not closed_event.wait(_POLL_INTERVAL_SECONDS):
            if (start_time := self._waiting_since) and time.monotonic() - start_time > self._idle_timeout_seconds:
                self._has_timed_out = True
                self._abort_exchange()

    def __enter__(self) -> EventStream:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *details: object) -> None:
        if self._closed_event:
            self._closed_event.set()
        super().__exit__(error_type, *details)

    def iter_events(self) -> Iterator[str]:
        try:
            yield from self._iter_json_lines() if self.is_json_lines else super().iter_events()
        except QError as error:
            if not self._has_timed_out:
                raise
            message = f"{self._authority} sent nothing for {self._idle_timeout_seconds:g} s"
            raise StreamTimeoutError(f"{message}, so the answer was cut short.", "Ask again.") from error

    def iter_text(self) -> Iterator[str]:
        partial_line = ""
        for text in self._monitor_chunks(super().iter_text()):
            complete_lines, _, partial_line = (partial_line[:100] + text.replace("\r", "\n")).rpartition("\n")
            self.is_damaged = self.is_damaged or re.search(_INVALID_LINE, complete_lines) is not None
            yield text

    def _iter_json_lines(self) -> Iterator[str]:
        partial_line = ""
        with self._convert_errors():
            for text in self._monitor_chunks(codecs.iterdecode(self._body_chunks, "utf-8", "replace")):
                *lines, remainder = text.split("\n")
                for line in lines:
                    if event := (partial_line + line).strip():
                        yield event
                    partial_line = ""
                partial_line += remainder
                if len(partial_line) > _MAX_JSON_LINE_CHARACTERS:
                    raise self._create_size_error("an event", _MAX_JSON_LINE_CHARACTERS)
        if partial_line.strip():
            yield partial_line

    def _monitor_chunks(self, chunks: Iterator[str]) -> Iterator[str]:
        """Record each wait for the idle timeout, and enforce the limits on lines and duration."""
        line_count, deadline = 0, time.monotonic() + STREAM_TIMEOUT_SECONDS
        for text in chunks:
            self._waiting_since = None
            line_count += text.count("\n")
            if line_count > MAX_STREAM_LINES:
                raise create_limit_error(self._authority, f"{MAX_STREAM_LINES:,} lines")
            if time.monotonic() > deadline:
                raise create_limit_error(self._authority, f"{STREAM_TIMEOUT_SECONDS:,} s")
            yield text
            self._waiting_since = time.monotonic()


def create_limit_error(source: str, limit: str) -> MalformedStreamError:
    return MalformedStreamError(f"The response from {source} exceeded the limit of {limit}.", "Ask again.")
