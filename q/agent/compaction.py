"""Keeps a long run of tool calls within the model's context."""

from __future__ import annotations

from q.agent.message_transforms import truncate_turn_results
from q.core import limits
from q.core.messages import Turn
from q.models.profiles import ModelProfile
from q.models.request import BYTES_PER_TOKEN, ModelRequest, count_message_bytes

MAX_REQUEST_BYTES = 400_000  # even if the context is larger, since every round pays for the whole request
_INPUT_SHARE = 0.75  # of the context; the rest is for the answer
_MIN_TURN_SHARE = 0.25  # of the budget, however large the history and the attachments are
_OLD_RESULTS_SHARE = 0.1  # of the turn's budget, after compaction
_MIN_RESULT_LENGTH = 200


def compact_turn(turn: Turn, request: ModelRequest, profile: ModelProfile) -> Turn:
    """Return `turn` with shorter results if `request`, which ends with `turn`, exceeds its budget.

    All earlier results shrink at once, far below the budget. The next rounds then only append to the request, so a
    provider's prompt cache keeps matching. The newest results shrink only if they still do not fit.
    """
    budget_bytes = _get_request_budget(profile)
    if request.byte_count <= budget_bytes:
        return turn
    question, *old_messages, new_results = turn
    fixed_bytes = request.byte_count - count_message_bytes(turn[1:])
    turn_bytes = max(budget_bytes - fixed_bytes, int(budget_bytes * _MIN_TURN_SHARE))
    if count_message_bytes(turn[1:]) <= turn_bytes:
        return turn
    old_messages = _truncate_results(old_messages, int(turn_bytes * _OLD_RESULTS_SHARE))
    return [question, *old_messages, *_truncate_results([new_results], turn_bytes - count_message_bytes(old_messages))]


def _get_request_budget(profile: ModelProfile) -> int:
    if not profile.context_tokens:
        return limits.MAX_WINDOW_CHARACTERS
    return min(int(profile.context_tokens * _INPUT_SHARE * BYTES_PER_TOKEN), MAX_REQUEST_BYTES)


def _truncate_results(messages: Turn, max_total_length: int) -> Turn:
    result_count = sum(len(message.tool_results) for message in messages)
    return truncate_turn_results(messages, max(max_total_length, result_count * _MIN_RESULT_LENGTH))
