"""The billable quantities of a request, and the event that carries them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from q.core.events import UsageEvent


class UsageCounts(NamedTuple):
    """`input_tokens` includes both cache counts, and `output_tokens` includes `reasoning_tokens`."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_input_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    web_searches: int = 0


JSON_FIELD_NAMES = (  # in the order of the fields of UsageCounts
    "inputTokens",
    "outputTokens",
    "cachedInputTokens",
    "cacheWriteTokens",
    "reasoningTokens",
    "webSearches",
)


class DetailedUsageEvent(UsageEvent):
    """A UsageEvent that keeps each request's counts apart, since a price can depend on the size of a request."""

    def __init__(self, *request_counts: UsageCounts) -> None:
        total_counts = sum_counts(request_counts)
        super().__init__(total_counts.input_tokens, total_counts.output_tokens)
        self.request_counts = request_counts


def extract_counts(event: UsageEvent) -> UsageCounts:
    if isinstance(event, DetailedUsageEvent):
        return sum_counts(event.request_counts)
    return UsageCounts(event.input_tokens, event.output_tokens)


def sum_counts(request_counts: Iterable[UsageCounts]) -> UsageCounts:
    return UsageCounts(*map(sum, zip(*request_counts, strict=True)))


def serialize_counts(counts: UsageCounts) -> dict[str, int]:
    return dict(zip(JSON_FIELD_NAMES, counts, strict=True))
