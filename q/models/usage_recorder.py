"""Writes one usage record for each HTTP request to a model, however it ends."""

from __future__ import annotations

import os
import time
from collections.abc import Generator, Iterator

from q.core.environment import Environment
from q.core.events import Event, RequestSentEvent, TextEvent, ThinkingEvent, UsageEvent
from q.models.endpoint import ModelEndpoint
from q.models.response_stream import ResponseCompletedEvent, ResponsePausedEvent
from q.usage.counts import UsageCounts, extract_counts
from q.usage.log import UsageRecord, append_record


def record_usage(events: Iterator[Event], endpoint: ModelEndpoint, env: Environment) -> Generator[Event]:
    """Forward `events`, in which each RequestSentEvent starts a request."""
    request: _RequestMeter | None = None
    try:
        for event in events:
            if isinstance(event, RequestSentEvent):
                if request:
                    request.save_final_record()
                request = _RequestMeter(endpoint, env)
            elif request:
                request.observe_event(event)
            yield event
    finally:
        if request:
            request.save_final_record()


class _RequestMeter:
    def __init__(self, endpoint: ModelEndpoint, env: Environment) -> None:
        self._env = env
        self._counts = UsageCounts()
        self._has_output = False
        self._is_complete = False
        self._record = UsageRecord(
            os.urandom(6).hex(),
            int(time.time()),
            env.current_date,
            endpoint.provider.name,
            endpoint.model,
            self._counts,
        )
        append_record(env, self._record._replace(has_failed=True, is_metered=False, is_pending=True))

    def observe_event(self, event: Event) -> None:
        if isinstance(event, UsageEvent):
            self._counts = extract_counts(event)
        self._has_output |= isinstance(event, TextEvent | ThinkingEvent | ResponseCompletedEvent)
        self._is_complete |= isinstance(event, ResponseCompletedEvent | ResponsePausedEvent)

    def save_final_record(self) -> None:
        is_metered = any(self._counts) or not self._has_output
        record = self._record._replace(counts=self._counts, has_failed=not self._is_complete, is_metered=is_metered)
        append_record(self._env, record)
