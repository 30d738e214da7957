"""One model's prices from genai-prices, which this module imports.

`calc_price` is too slow to call for each request in a long log. At one time and in one tier of input size, a cost is
linear in the counts, so the library is asked only for the rate of each count.
"""

from __future__ import annotations

from datetime import UTC, datetime
from decimal import Decimal

from genai_prices import Usage, calc_price
from genai_prices.types import ModelInfo, ModelPrice, TieredPrices

from q.usage.counts import UsageCounts

_UNIT_USAGES = (  # one of each quantity that `_split_counts` returns
    Usage(input_tokens=1),
    Usage(input_tokens=1, cache_read_tokens=1),
    Usage(input_tokens=1, cache_write_tokens=1),
    Usage(output_tokens=1),
    Usage(output_tokens=1, output_reasoning_tokens=1),
    Usage(web_searches=1),
)


class ModelPrices:
    def __init__(self, model: ModelInfo) -> None:
        self._model = model
        self._rates_by_prices: dict[tuple[tuple[str, Decimal | None], ...], list[Decimal]] = {}

    def calculate_cost(self, counts: UsageCounts, timestamp: float) -> float | None:
        """Return the cost in USD of one request at `timestamp`, or None if genai-prices rejects the prices."""
        listed_prices = vars(self._model.get_prices(datetime.fromtimestamp(timestamp, UTC)))
        prices = tuple((name, _select_tier(price, counts.input_tokens)) for name, price in listed_prices.items())
        if prices not in self._rates_by_prices:
            try:
                self._rates_by_prices[prices] = _calculate_rates(ModelPrice(**dict(prices)))
            except ValueError:
                return None
        request_fee, *rates = self._rates_by_prices[prices]
        return float(request_fee + sum(rate * count for rate, count in zip(rates, _split_counts(counts), strict=True)))


def find_model_prices(vendor: str, model_id: str) -> ModelPrices | None:
    try:
        return ModelPrices(calc_price(Usage(), model_id, provider_id=vendor).model)
    except (LookupError, ValueError):
        return None


def _select_tier(price: Decimal | TieredPrices | None, input_tokens: int) -> Decimal | None:
    if not isinstance(price, TieredPrices):
        return price
    return next((tier.price for tier in reversed(price.tiers) if input_tokens > tier.start), price.base)


def _calculate_rates(price: ModelPrice) -> list[Decimal]:
    """Return the fee for a request, then the cost of each of `_UNIT_USAGES` without that fee."""
    request_fee = price.calc_price(Usage())["total_price"]
    return [request_fee, *(price.calc_price(usage)["total_price"] - request_fee for usage in _UNIT_USAGES)]


def _split_counts(counts: UsageCounts) -> tuple[int, ...]:
    """Return `counts` as disjoint quantities. Some servers report a part that exceeds its total."""
    cached_tokens = min(counts.cached_input_tokens, counts.input_tokens)
    cache_write_tokens = min(counts.cache_write_tokens, counts.input_tokens - cached_tokens)
    reasoning_tokens = min(counts.reasoning_tokens, counts.output_tokens)
    return (
        counts.input_tokens - cached_tokens - cache_write_tokens,
        cached_tokens,
        cache_write_tokens,
        counts.output_tokens - reasoning_tokens,
        reasoning_tokens,
        counts.web_searches,
    )
