"""Collects events into one JSON object, which is printed even after an error."""

from __future__ import annotations

from q.core import events
from q.core.text import MASK
from q.output.json_format import format_json
from q.output.json_value import JsonValueEvent
from q.output.plain import PlainRenderer
from q.output.reduction_summary import ReductionSummaryEvent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TextIO

    from q.core.environment import Environment
    from q.core.errors import QError


class JsonRenderer(PlainRenderer):
    def __init__(
        self, env: Environment, output_stream: TextIO, error_stream: TextIO, fields: dict[str, object]
    ) -> None:
        super().__init__(env, output_stream, error_stream)
        self.fields = fields
        self._reductions: list[dict[str, object]] = []

    def render_event(self, event: events.Event) -> None:
        if isinstance(event, events.NoticeEvent | events.OutputTruncatedEvent):
            if isinstance(event, events.InputReducedEvent):
                self._add_reduction(event)
            elif isinstance(event, ReductionSummaryEvent):
                for reduction in event.reductions:
                    self._add_reduction(reduction)
            super().render_event(event)
        elif isinstance(event, events.RequestPreviewEvent):
            self.fields["request"] = event.request

    def _add_reduction(self, event: events.InputReducedEvent) -> None:
        self._reductions.append({"name": event.name, "inputBytes": event.input_bytes, "sentBytes": event.sent_bytes})
        self.fields["truncated"] = self._reductions

    def finish_output(self, error: QError | None = None) -> None:
        error_fields = {"error": str(error), "errorCode": error.code} if error else {"error": None}
        self._write_text(self._output_stream, format_json({**self.fields, **error_fields}))


class ExplanationJsonRenderer(JsonRenderer):
    def __init__(
        self, env: Environment, output_stream: TextIO, error_stream: TextIO, redact: Callable[[str], str] = str
    ) -> None:
        super().__init__(
            env, output_stream, error_stream, dict.fromkeys(("command", "status", "cause", "fix", "source"))
        )
        self._redact = redact

    def render_event(self, event: events.Event) -> None:
        if isinstance(event, events.DiagnosisEvent) and (event.cause or event.fix):
            self.fields.update(cause=event.cause, fix=event.fix, source=event.source)
        super().render_event(event)

    def finish_output(self, error: QError | None = None) -> None:
        """Redact every field, because an agent forwards this object to its own model."""
        original_fix = self.fields["fix"]
        self.fields.update({name: self._redact(text) for name, text in self.fields.items() if isinstance(text, str)})
        if self.fields["fix"] != original_fix:
            self.render_event(events.NoticeEvent(f"Put the secret back in place of {MASK} before you run the fix."))
        super().finish_output(error)


class AnswerJsonRenderer(JsonRenderer):
    def __init__(self, env: Environment, output_stream: TextIO, error_stream: TextIO) -> None:
        self._text_chunks: list[str] = []
        self._tool_calls: list[object] = []
        self._citations: list[object] = []
        fields: dict[str, object] = {"answer": "", "error": None, "model": None, "provider": None, "routedVia": "llm"}
        super().__init__(
            env, output_stream, error_stream, {**fields, "toolCalls": self._tool_calls, "citations": self._citations}
        )
        self.render_event(events.UsageEvent(0, 0))

    def render_event(self, event: events.Event) -> None:
        match event:
            case JsonValueEvent():
                self._text_chunks.append(event.text)
                self.fields["data"] = event.value
            case events.TextEvent():
                self._text_chunks.append(event.text)
            case events.ModelSelectedEvent():
                self.fields.update(model=event.model, provider=event.provider)
            case events.UsageEvent():
                self.fields["usage"] = {"inputTokens": event.input_tokens, "outputTokens": event.output_tokens}
            case events.CitationEvent():
                self._citations.append({"number": event.number, "url": event.url, "title": event.title})
            case events.PatternMatchedEvent():
                self.fields.update(routedVia="regex", matchedPattern=event.pattern, matchedTool=event.tool)
            case events.ToolFinishedEvent():
                self._tool_calls.append(_serialize_tool_call(event))
        super().render_event(event)

    def finish_output(self, error: QError | None = None) -> None:
        self.fields["answer"] = "".join(self._text_chunks)
        super().finish_output(error)


def _serialize_tool_call(event: events.ToolFinishedEvent) -> dict[str, object]:
    return {
        "tool": event.tool,
        "input": event.arguments,
        "ok": not event.error,
        **({} if event.status is None else {"status": event.status}),
        "durationMs": event.duration_ms,
        "resultPreview": event.preview,
        **({"error": event.error} if event.error else {}),
    }
