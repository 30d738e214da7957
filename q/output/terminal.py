"""Writes the answer to a terminal: a spinner, then incrementally rendered Markdown."""

from __future__ import annotations

from q.core import events
from q.output import style
from q.output.plain import PlainRenderer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TextIO

    from q.core.environment import Environment
    from q.core.errors import QError
    from q.core.host import ClientHost
    from q.output.markdown.renderer import MarkdownRenderer
    from q.output.spinner import Spinner


class TerminalRenderer(PlainRenderer):
    def __init__(self, env: Environment, host: ClientHost, output_stream: TextIO, stream: bool, markdown: bool) -> None:
        super().__init__(env, output_stream, host.error_stream, stream)
        self._host = host
        self._uses_color = not env.get_variable("NO_COLOR")
        self._renders_markdown = markdown and self._uses_color
        self._markdown_renderer: MarkdownRenderer | None = None
        self._spinner: Spinner | None = None
        self._is_waiting = False
        self._can_insert_citation = False
        self._backtick_count = 0

    def render_event(self, event: events.Event) -> None:
        if isinstance(event, events.VerbatimTextEvent):
            self._finish_answer()
            self._write_text(self._output_stream, event.text)
            return
        super().render_event(event)
        if isinstance(event, events.TextEvent) and event.text:
            self._backtick_count += event.text.count("`")
            # A citation marker inside code would be copied with the code.
            self._can_insert_citation = self._backtick_count % 2 == 0 and not event.text.endswith(("\n", "``", "|"))
        elif isinstance(event, events.CitationMarkerEvent) and self._can_insert_citation:
            numbers = dict.fromkeys(source.number for source in event.sources)
            super().render_event(events.TextEvent("".join(f"[{number}]" for number in numbers)))
        elif isinstance(event, events.ApprovalRequestedEvent):
            self._is_waiting = False
            self._stop_spinner()
        elif isinstance(event, events.ToolStartedEvent):
            self._is_waiting = not event.runs_in_client
        elif isinstance(event, events.RequestSentEvent):
            self._is_waiting = True
            if self._renders_markdown:
                from q.output.markdown import renderer

                renderer.preload_libraries()
        self._start_spinner_if_waiting()

    def _start_spinner_if_waiting(self) -> None:
        if self._is_waiting and not self._spinner and not self._partial_line_stream and self._error_stream.isatty():
            from q.output.spinner import Spinner

            self._spinner = Spinner(self._error_stream)
            self._spinner.start_animation()

    def finish_output(self, error: QError | None = None) -> None:
        self._stop_spinner()
        super().finish_output(error)

    def _write_answer(self, text: str) -> None:
        if text and self._renders_markdown:
            if not self._markdown_renderer:
                from q.output.markdown.renderer import MarkdownRenderer

                self._markdown_renderer = MarkdownRenderer(lambda: self._host.get_terminal_width(self._output_stream))
            text = self._markdown_renderer.render_chunk(text)
        super()._write_answer(text)

    def _finish_answer(self) -> None:
        self._flush_answer()
        if self._markdown_renderer:
            self._write_text(self._output_stream, self._markdown_renderer.flush_pending())
            self._markdown_renderer = None
        self._finish_line()

    def _write_text(self, stream: TextIO, text: str, unstyled_text: str = "") -> None:
        if text:
            self._stop_spinner()
            self._is_waiting = self._is_waiting and stream is self._error_stream
        super()._write_text(stream, text, unstyled_text)

    def _stop_spinner(self) -> None:
        if self._spinner:
            self._spinner.stop_animation()
            self._spinner = None

    def _style_notice(self, text: str) -> str:
        return style.apply_style(text, style.DIM) if self._uses_color and self._error_stream.isatty() else text

    def _style_warning(self, text: str) -> str:
        return (
            style.apply_style(text, style.BOLD, style.RED) if self._uses_color and self._error_stream.isatty() else text
        )

    def _style_command(self, text: str) -> str:
        return style.apply_style(text, style.BOLD) if self._uses_color else text
