"""Totals of the usage log: overall, by day and by model."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from q.usage.counts import UsageCounts, serialize_counts, sum_counts
from q.usage.log import UsageRecord
from q.usage.pricing import CostTotal, estimate_cost


class UsageTotal:
    def __init__(self) -> None:
        self.request_count = 0
        self.failed_count = 0
        self.counts = UsageCounts()
        self.cost = CostTotal()

    def add_record(self, record: UsageRecord, cost_usd: float | None) -> None:
        self.request_count += 1
        self.failed_count += record.has_failed
        self.counts = sum_counts((self.counts, record.counts))
        self.cost = self.cost.add_request(cost_usd)

    def to_json(self) -> dict[str, object]:
        return {
            "requests": self.request_count,
            "failedRequests": self.failed_count,
            **serialize_counts(self.counts),
            "costUsd": None if self.cost.is_unknown else round(self.cost.known_usd, 10),
            "unpricedRequests": self.cost.unpriced_count,
        }


class UsageReport:
    """The totals of `records` from the ISO date `start_date` on. `skipped_count` counts the unreadable records."""

    def __init__(self, records: Iterable[UsageRecord | None], start_date: str = "") -> None:
        self.overall_total = UsageTotal()
        self.skipped_count = 0
        totals_by_date = defaultdict[str, UsageTotal](UsageTotal)
        totals_by_model = defaultdict[tuple[str, str], UsageTotal](UsageTotal)
        for record in records:
            if record is None:
                self.skipped_count += 1
            elif record.local_date >= start_date:
                cost_usd = _estimate_record_cost(record)
                self.overall_total.add_record(record, cost_usd)
                totals_by_date[record.local_date].add_record(record, cost_usd)
                totals_by_model[record.provider, record.model].add_record(record, cost_usd)
        self.totals_by_date = dict(sorted(totals_by_date.items()))
        self.totals_by_model = dict(
            sorted(totals_by_model.items(), key=lambda item: (-item[1].cost.known_usd, -item[1].request_count))
        )

    def to_json(self) -> dict[str, object]:
        return {
            **self.overall_total.to_json(),
            "byModel": [
                {"provider": provider, "model": model, **total.to_json()}
                for (provider, model), total in self.totals_by_model.items()
            ],
            "byDay": [{"date": date, **total.to_json()} for date, total in self.totals_by_date.items()],
        }


def _estimate_record_cost(record: UsageRecord) -> float | None:
    if not record.is_metered:
        return None
    return estimate_cost(record.provider, record.model, record.counts, record.timestamp)
