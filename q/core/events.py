"""The events that `q.app` yields and front ends render. A failure is raised as a QError instead."""

from __future__ import annotations


class Event:
    def __repr__(self) -> str:
        return f"{type(self).__name__}({vars(self)})"


class TextEvent(Event):
    """A chunk of the answer, in Markdown."""

    def __init__(self, text: str) -> None:
        self.text = text


class VerbatimTextEvent(TextEvent):
    """A chunk of the answer that is not Markdown, such as a tool's response."""


class ThinkingEvent(Event):
    def __init__(self, text: str) -> None:
        self.text = text


class PatternMatchedEvent(Event):
    """`pattern` matched the question, so `tool` is called without asking a model."""

    def __init__(self, tool: str, pattern: str) -> None:
        self.tool = tool
        self.pattern = pattern


class ApprovalRequestedEvent(Event):
    """An approval prompt follows, so the renderer must stop drawing on the terminal."""


class ToolStartedEvent(Event):
    """If `runs_in_client`, the client is busy with the call and cannot draw a spinner."""

    def __init__(self, tool: str, summary: str, runs_in_client: bool) -> None:
        self.tool = tool
        self.summary = summary
        self.runs_in_client = runs_in_client


class ToolFinishedEvent(Event):
    """Emitted for every call, even one that never started. `error` is "" on success. All fields are redacted."""

    def __init__(
        self, tool: str, arguments: dict[str, object], preview: str, error: str, status: int | None, duration_ms: int
    ) -> None:
        self.tool = tool
        self.arguments = arguments
        self.preview = preview
        self.error = error
        self.status = status
        self.duration_ms = duration_ms


class CitationEvent(Event):
    """A web source. An adapter sets `number` only if the model's text refers to the source by that number."""

    def __init__(self, url: str, title: str, number: int = 0) -> None:
        self.url = url
        self.title = title
        self.number = number


class CitationMarkerEvent(Event):
    """The preceding text cites `sources`."""

    def __init__(self, sources: list[CitationEvent]) -> None:
        self.sources = sources


class UsageEvent(Event):
    """The question's cumulative token counts. Each event replaces the previous one."""

    def __init__(self, input_tokens: int, output_tokens: int) -> None:
        self.input_tokens = input_tokens
        self.output_tokens = output_tokens


class OutputTruncatedEvent(Event):
    """The model reached its output token limit."""


class ModelSelectedEvent(Event):
    """The model for this question. After a pattern match, it may never be called."""

    def __init__(self, provider: str, model: str) -> None:
        self.provider = provider
        self.model = model


class RequestSentEvent(Event):
    """The request has been dispatched, so other work no longer delays it."""


class NoticeEvent(Event):
    """A message for the user that is not part of the answer."""

    def __init__(self, text: str) -> None:
        self.text = text


class WarningEvent(NoticeEvent):
    """Running the proposed command could lose data."""


class InputReducedEvent(NoticeEvent):
    """Only `sent_bytes` of the `input_bytes` of the attachment `name` are sent."""

    def __init__(self, text: str, name: str, input_bytes: int, sent_bytes: int) -> None:
        super().__init__(text)
        self.name = name
        self.input_bytes = input_bytes
        self.sent_bytes = sent_bytes


class DebugEvent(Event):
    def __init__(self, text: str) -> None:
        self.text = text


class RequestPreviewEvent(Event):
    """The request that a dry run would have sent."""

    def __init__(self, request: dict[str, object]) -> None:
        self.request = request


class DiagnosisEvent(Event):
    """The `cause` of a failure, and a command line that fixes it. `source` is "rule" or "model"."""

    def __init__(self, cause: str | None, fix: str | None, source: str) -> None:
        self.cause = cause
        self.fix = fix
        self.source = source
