"""Text that is attached to a question: a file, stdin, or a command with its output."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from q.agent.prompts import describe_command, wrap_in_tag
from q.core.events import InputReducedEvent, NoticeEvent
from q.core.text import format_byte_count, format_single_line, strip_control_sequences
from q.reduction.reducer import ReducedText, TextReducer
from q.shell_integration.command_record import CommandRecord

Redact = Callable[[str], str]

_MAX_NAMED_REDUCTIONS = 3


class Attachment:
    """`tag` is "file", "stdin" or "output". Only a file has a `name`."""

    def __init__(self, tag: str, name: str, content: TextReducer) -> None:
        self._tag = tag
        self._name = name
        self._content = content
        self._reductions: dict[tuple[int, Redact], ReducedText] = {}
        self.text_byte_count = content.text_byte_count

    def render_parts(self, budget_bytes: int, redact: Redact) -> list[str]:
        return [wrap_in_tag(self._tag, self._reduce_content(budget_bytes, redact).text, redact(self._name))]

    def describe_content(self, budget_bytes: int, redact: Redact) -> Iterator[NoticeEvent]:
        if (reduced := self._reduce_content(budget_bytes, redact)).is_reduced:
            name, sent_bytes = redact(format_single_line(self._name)) or self._tag, len(reduced.text.encode())
            text = _describe_reduction(f"{name} to its", sent_bytes, self.text_byte_count)
            yield InputReducedEvent(text, name, self.text_byte_count, sent_bytes)

    def _reduce_content(self, budget_bytes: int, redact: Redact) -> ReducedText:
        if (budget_bytes, redact) not in self._reductions:
            self._reductions[budget_bytes, redact] = self._content.reduce_text(budget_bytes, redact)
        return self._reductions[budget_bytes, redact]


def summarize_notices(notices: list[NoticeEvent]) -> list[NoticeEvent]:
    """Return the `notices` of files and stdin, or one notice in their place if they would fill the screen."""
    reductions = [notice for notice in notices if isinstance(notice, InputReducedEvent)]
    if len(reductions) <= _MAX_NAMED_REDUCTIONS:
        return notices
    from q.output.reduction_summary import ReductionSummaryEvent

    sent_bytes = sum(reduction.sent_bytes for reduction in reductions)
    input_bytes = sum(reduction.input_bytes for reduction in reductions)
    text = _describe_reduction(f"{len(reductions)} attachments to their", sent_bytes, input_bytes)
    return [ReductionSummaryEvent(text, reductions)]


def _describe_reduction(subject: str, sent_bytes: int, input_bytes: int) -> str:
    sizes = f"{format_byte_count(sent_bytes)} of {format_byte_count(input_bytes)}"
    return f"Reduced {subject} most relevant {sizes}. To send more, use --max-input."


class CommandAttachment(Attachment):
    """If `is_announced`, the caller has already named the command to the user."""

    def __init__(self, record: CommandRecord, output: TextReducer, is_announced: bool) -> None:
        super().__init__("output", "", output)
        self.record = record
        self._is_announced = is_announced

    def render_parts(self, budget_bytes: int, redact: Redact) -> list[str]:
        description = redact(strip_control_sequences(describe_command(self.record)))
        return (
            [description] if self.record.output is None else [description, *super().render_parts(budget_bytes, redact)]
        )

    def describe_content(self, budget_bytes: int, redact: Redact) -> Iterator[NoticeEvent]:
        if self._is_announced:
            yield from super().describe_content(budget_bytes, redact)
            return
        reduced, label = self._reduce_content(budget_bytes, redact), self.record.format_label(redact)
        sent_bytes, total_bytes = len(reduced.text.encode()), max(self.record.output_byte_count, self.text_byte_count)
        if reduced.is_reduced:
            text = f"Attached: {label}, {format_byte_count(sent_bytes)} of {format_byte_count(total_bytes)}"
            yield InputReducedEvent(text, label, total_bytes, sent_bytes)
        else:
            size = "without its output" if self.record.output is None else format_byte_count(sent_bytes)
            yield NoticeEvent(f"Attached: {label}, {size}")
