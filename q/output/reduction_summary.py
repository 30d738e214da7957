"""The event for many reduced attachments."""

from __future__ import annotations

from q.core.events import InputReducedEvent, NoticeEvent


class ReductionSummaryEvent(NoticeEvent):
    """One notice in place of those of `reductions`. JSON output still lists each."""

    def __init__(self, text: str, reductions: list[InputReducedEvent]) -> None:
        super().__init__(text)
        self.reductions = reductions
