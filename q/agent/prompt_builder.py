"""Builds the user message from the question and its attachments, within a byte budget."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from q.agent.attachments import Attachment, CommandAttachment, summarize_notices
from q.core import limits
from q.core.events import NoticeEvent
from q.core.messages import MediaFile, Message, MessagePart, Turn
from q.core.text import format_single_line, strip_control_sequences

_MIN_ATTACHMENT_BYTES = 200


class PromptBuilder(NamedTuple):
    """One question with its history. `repeated_message` is a stored message to send again, in place of a new one."""

    question: str
    history: Sequence[Turn] = ()
    default_question: str = ""  # sent if `question` is empty
    commands: Sequence[CommandAttachment] = ()
    attachments: Sequence[Attachment] = ()
    media_files: Sequence[MediaFile] = ()
    max_input_bytes: int | None = None  # one budget for `commands` and `attachments`, in place of their defaults
    repeated_message: Message | None = None

    @property
    def typed_texts(self) -> list[str]:
        """The questions in `history`, then `question`."""
        return [*(turn[0].typed_text for turn in self.history), self.question]

    @property
    def has_attachments(self) -> bool:
        is_repeated_with_attachments = self.repeated_message and self.repeated_message.attached_parts
        return bool(self.attachments or self.media_files or self.commands or is_repeated_with_attachments)

    @property
    def has_local_content(self) -> bool:
        """True if this turn or an earlier one has an attachment or a tool result, which a web search could leak."""
        return self.has_attachments or any(
            message.attached_parts or message.tool_results for turn in self.history for message in turn
        )

    def build_message(self, max_bytes: int | None, redact: Callable[[str], str]) -> Message:
        """Return the user message. `max_bytes` is the most attached text that the model accepts."""
        if self.repeated_message:
            return self.repeated_message
        question = self.question or self.default_question
        parts: list[MessagePart] = [redact(strip_control_sequences(question))] if question else []
        for attachment, budget_bytes in self._allocate_budget(max_bytes):
            parts += attachment.render_parts(budget_bytes, redact)
        parts += (file._replace(name=redact(format_single_line(file.name))) for file in self.media_files)
        return Message("user", parts)

    def describe_reductions(self, max_bytes: int | None, redact: Callable[[str], str]) -> Iterator[NoticeEvent]:
        """Yield a notice for each command that `build_message` attaches, and for the texts that it reduces."""
        input_notices: list[NoticeEvent] = []
        for attachment, budget_bytes in self._allocate_budget(max_bytes):
            if isinstance(attachment, CommandAttachment):
                yield from attachment.describe_content(budget_bytes, redact)
            else:
                input_notices += attachment.describe_content(budget_bytes, redact)
        yield from summarize_notices(input_notices)

    def _allocate_budget(self, max_bytes: int | None) -> list[tuple[Attachment, int]]:
        budgets = [budget for budget in (self.max_input_bytes, max_bytes) if budget is not None]
        if self.max_input_bytes is not None:
            return _share_budget([*self.commands, *self.attachments], min(budgets))
        commands = _share_budget(self.commands, min([limits.CAPTURED_OUTPUT_BYTES, *budgets]))
        used_bytes = sum(min(command.text_byte_count, budget) for command, budget in commands)
        remaining_budgets = (budget - used_bytes for budget in budgets)
        return commands + _share_budget(self.attachments, min([limits.MAX_ATTACHMENT_BYTES, *remaining_budgets]))


def _share_budget(attachments: Sequence[Attachment], budget_bytes: int) -> list[tuple[Attachment, int]]:
    """Give each attachment one common size limit, so that only the largest are reduced."""
    sizes = sorted(attachment.text_byte_count for attachment in attachments)
    limit = remaining_bytes = budget_bytes
    for index, size in enumerate(sizes):
        if size > (equal_share := remaining_bytes // (len(sizes) - index)):
            limit = equal_share
            break
        remaining_bytes -= size
    return [(attachment, max(limit, _MIN_ATTACHMENT_BYTES)) for attachment in attachments]
