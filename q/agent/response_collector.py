"""Accumulates token usage and citations over the responses of one question."""

from __future__ import annotations

from collections.abc import Generator, Iterator

from q.core.events import CitationEvent, CitationMarkerEvent, Event, OutputTruncatedEvent, RequestSentEvent, UsageEvent
from q.core.messages import Message
from q.models.response_stream import ResponseCompletedEvent
from q.usage.counts import DetailedUsageEvent, UsageCounts, extract_counts


class ResponseCollector:
    def __init__(self) -> None:
        self._request_counts: list[UsageCounts] = []
        self._citations: list[CitationEvent] = []
        self.is_truncated = False

    def collect_response(self, events: Iterator[Event]) -> Generator[Event, None, Message]:
        """Forward `events` with cumulative usage and numbered citation markers. Return the model's message."""
        request_index = len(self._request_counts)
        for event in events:
            match event:
                case ResponseCompletedEvent():
                    message = event.message
                case CitationEvent():
                    self._number_citation(event)
                case CitationMarkerEvent():
                    yield CitationMarkerEvent([self._number_citation(source) for source in event.sources])
                case UsageEvent():
                    self._request_counts[request_index:] = [extract_counts(event)]
                    yield DetailedUsageEvent(*self._request_counts)
                case RequestSentEvent():
                    request_index = len(self._request_counts)
                    yield event
                case _:
                    self.is_truncated = self.is_truncated or isinstance(event, OutputTruncatedEvent)
                    yield event
        return message

    def list_citations(self) -> list[CitationEvent]:
        return sorted(self._citations, key=lambda citation: citation.number)

    def _number_citation(self, citation: CitationEvent) -> CitationEvent:
        for known in self._citations:
            if known.url == citation.url and citation.number in (0, known.number):
                return known
        number = citation.number or max((known.number for known in self._citations), default=0) + 1
        self._citations.append(CitationEvent(citation.url, citation.title, number))
        return self._citations[-1]
