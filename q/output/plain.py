"""Writes the answer unformatted, for a pipe or a file. All other output goes to stderr."""

from __future__ import annotations

from q.core import events
from q.core.text import strip_control_sequences

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TextIO

    from q.core.environment import Environment
    from q.core.errors import QError


class PlainRenderer:
    def __init__(self, env: Environment, output_stream: TextIO, error_stream: TextIO, stream: bool = True) -> None:
        self._program_name = env.program_name
        self._output_stream = output_stream
        self._error_stream = error_stream
        self._is_streaming = stream
        self._pending_chunks: list[str] = []
        self._partial_line_stream: TextIO | None = None  # the stream whose last line has no newline yet
        self.shows_fix = True  # False if the fix goes to the edit buffer

    def render_event(self, event: events.Event) -> None:
        match event:
            case events.TextEvent():
                self._pending_chunks.append(event.text)
                if self._is_streaming:
                    self._flush_answer()
            case events.ThinkingEvent():
                self._write_text(self._error_stream, self._style_notice(event.text), event.text)
            case events.CitationEvent():
                self._write_stderr_line(
                    self._style_notice(" ".join(filter(None, (f"[{event.number}]", event.title, event.url))))
                )
            case events.ToolStartedEvent():
                self._write_stderr_line(self._style_notice(f"{self._program_name}: {event.tool}: {event.summary}"))
            case events.ApprovalRequestedEvent():
                self._finish_answer()
            case events.WarningEvent():
                self._write_stderr_line(self._style_warning(f"{self._program_name}: {event.text}"))
            case events.NoticeEvent():
                self._write_stderr_line(
                    self._style_notice(f"{self._program_name}: {strip_control_sequences(event.text)}")
                )
            case events.OutputTruncatedEvent():
                self.render_event(
                    events.NoticeEvent("The answer stops here because the model reached its length limit.")
                )
            case events.DiagnosisEvent(source="rule" | "learned"):
                cause = event.cause or "No offline rule explains this failure."
                fix = f"{self._style_command(event.fix)}\n" if event.fix and self.shows_fix else ""
                self._write_text(self._output_stream, f"{strip_control_sequences(cause)}\n{fix}")
            case events.RequestPreviewEvent():
                from q.output.json_format import format_json

                self._write_text(self._output_stream, format_json(event.request))

    def finish_output(self, error: QError | None = None) -> None:
        """Flush the answer and end its line. The caller reports `error`."""
        self._finish_answer()

    def _flush_answer(self) -> None:
        text = "".join(self._pending_chunks)
        self._pending_chunks.clear()
        self._write_answer(text)

    def _write_answer(self, text: str) -> None:
        self._write_text(self._output_stream, text)

    def _finish_answer(self) -> None:
        self._flush_answer()
        self._finish_line()

    def _finish_line(self) -> None:
        if self._partial_line_stream:
            self._write_text(self._partial_line_stream, "\n")

    def _write_stderr_line(self, line: str) -> None:
        self._finish_answer()
        self._write_text(self._error_stream, f"{line}\n")

    def _write_text(self, stream: TextIO, text: str, unstyled_text: str = "") -> None:
        if not text:
            return
        if self._partial_line_stream not in (None, stream):
            self._finish_line()
        stream.write(text)
        stream.flush()
        self._partial_line_stream = None if (unstyled_text or text).endswith("\n") else stream

    def _style_notice(self, text: str) -> str:
        return text

    def _style_warning(self, text: str) -> str:
        return text

    def _style_command(self, text: str) -> str:
        return text
