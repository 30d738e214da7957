"""Computes how much input fits in the model's context."""

from __future__ import annotations

from q.core import limits
from q.models.profiles import ModelProfile
from q.models.provider_errors import ContextOverflowError
from q.models.request import BYTES_PER_TOKEN, ModelRequest

_INPUT_SHARE = 0.75  # of the context; the rest is for the answer
_MAX_RATIO_IF_ESTIMATED = 0.5


def compute_initial_budget(profile: ModelProfile) -> int:
    """Return the most bytes of attached text that may fit in the model's context."""
    if not profile.context_tokens:
        return limits.MAX_INPUT_BYTES
    return int(profile.context_tokens * _INPUT_SHARE * BYTES_PER_TOKEN)


def compute_retry_budget(
    request: ModelRequest, part_sizes: list[int], error: ContextOverflowError, profile: ModelProfile
) -> int | None:
    """Return a byte limit that, applied to each of `part_sizes`, should make `request` fit.

    Return None if the context size is unknown. A built-in size does not count, since the request may be far below it.
    """
    context_tokens = error.context_tokens or (profile.context_tokens if profile.min_context_tokens else None)
    if not context_tokens:
        return None
    is_counted = (error.request_tokens or 0) >= context_tokens
    request_tokens = (error.request_tokens if is_counted else request.estimate_tokens()) or 1
    ratio = context_tokens * _INPUT_SHARE / request_tokens
    if not is_counted:  # The estimate may be far too low: a digit can be a whole token.
        ratio = min(ratio, _MAX_RATIO_IF_ESTIMATED)
    available_bytes = sum(part_sizes) - int(request.byte_count * (1 - ratio))
    return max(_divide_bytes(available_bytes, part_sizes), 0 if is_counted else max(part_sizes) // 8)


def _divide_bytes(available_bytes: int, part_sizes: list[int]) -> int:
    """Return the largest limit for each part that keeps their total within `available_bytes`."""
    for index, size in enumerate(sorted(part_sizes)):
        if size > (equal_share := available_bytes // (len(part_sizes) - index)):
            return equal_share
        available_bytes -= size
    return max(part_sizes)
