"""Decides whether to retry a request, and after what delay."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping

from q.core import limits
from q.core.errors import RetryableError


def is_transient(status: int, headers: Mapping[str, str]) -> bool:
    if (should_retry := headers.get("x-should-retry")) in ("true", "false"):
        return should_retry == "true"
    return status in (408, 409, 429) or status >= 500


def get_requested_delay(headers: Mapping[str, str]) -> float | None:
    """Return the delay in seconds that `headers` request, or None."""
    if (milliseconds := parse_duration(headers.get("retry-after-ms", ""))) is not None:
        return milliseconds / 1000
    retry_after = headers.get("retry-after", "")
    if (delay_seconds := parse_duration(retry_after)) is not None:
        return delay_seconds
    from email.utils import parsedate_to_datetime

    try:
        return max(parsedate_to_datetime(retry_after).timestamp() - time.time(), 0)
    except (ValueError, OverflowError):
        return None


def parse_duration(text: str) -> float | None:
    """Parse `text` as a non-negative duration. Return None if it is not a finite number."""
    try:
        number = float(text)
    except ValueError:
        return None
    return max(number, 0) if math.isfinite(number) else None


def get_retry_delay(error: RetryableError, retry_count: int) -> float:
    """Return the delay in seconds. Raise `error` if the retry limit or the delay limit is exceeded."""
    if error.retry_after_seconds is not None and error.retry_after_seconds > limits.MAX_RETRY_DELAY_SECONDS:
        hint = f"It asks for a wait of {math.ceil(error.retry_after_seconds):,} seconds; try again then."
        raise error.replace_message(error.message, hint) from error
    if retry_count >= limits.MAX_RETRIES:
        raise error
    return error.retry_after_seconds if error.retry_after_seconds is not None else 0.5 * 2.0**retry_count
