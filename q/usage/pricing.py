"""Estimates costs from the list prices that are bundled with genai-prices. No price is ever downloaded."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from q.usage.counts import UsageCounts

if TYPE_CHECKING:
    from q.usage.model_prices import ModelPrices

_GATEWAY_PROVIDER = "local"
_PRICED_PROVIDERS = ("anthropic", "deepseek", "google", "groq", "mistral", "openai", "openrouter", "perplexity", "xai")
# A gateway can only resell a closed model. An open-weight model may run on the user's own hardware.
_CLOSED_MODEL_VENDORS = {r"gpt-\d|o\d": "openai", "claude": "anthropic", "gemini": "google", "grok": "xai"}


class CostTotal(NamedTuple):
    """The sum of the costs that are known, and the number of requests whose cost is unknown."""

    known_usd: float = 0.0
    unpriced_count: int = 0

    def add_request(self, cost_usd: float | None) -> CostTotal:
        if cost_usd is None:
            return self._replace(unpriced_count=self.unpriced_count + 1)
        return self._replace(known_usd=self.known_usd + cost_usd)

    @property
    def is_unknown(self) -> bool:
        return bool(self.unpriced_count) and not self.known_usd

    @property
    def display_text(self) -> str:
        if self.is_unknown:
            return "unknown"
        return _format_dollars(self.known_usd) + (" + unknown" if self.unpriced_count else "")


def estimate_cost(provider: str, model: str, counts: UsageCounts, timestamp: float) -> float | None:
    """Return the cost in USD of one request at `timestamp`, or None if the model has no known price."""
    if not (model_prices := _load_model_prices(provider, model)):
        return None
    return model_prices.calculate_cost(counts, timestamp)


@lru_cache(maxsize=256)
def _load_model_prices(provider: str, model: str) -> ModelPrices | None:
    if not (listing := _find_listing(provider, model)):
        return None
    from q.usage.model_prices import find_model_prices

    return find_model_prices(*listing)


def _find_listing(provider: str, model: str) -> tuple[str, str] | None:
    """Return the provider and the model id to look up, or None if `provider` has no list prices."""
    if provider != _GATEWAY_PROVIDER:
        return (provider, model.removeprefix("models/")) if provider in _PRICED_PROVIDERS else None
    model_id = model.rpartition("/")[2]
    vendors = (vendor for pattern, vendor in _CLOSED_MODEL_VENDORS.items() if re.match(pattern, model_id))
    return next(((vendor, model_id) for vendor in vendors), None)


def _format_dollars(amount: float) -> str:
    if 0 < amount < 0.0001:
        return "<$0.0001"
    return f"${amount:.4f}" if 0 < amount < 1 else f"${amount:,.2f}"
