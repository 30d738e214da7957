"""Printing a list of saved sessions."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from functools import cache

from q.core.environment import Environment
from q.core.host import ClientHost
from q.core.text import format_count, strip_control_sequences
from q.output.display_width import get_display_width, pad_to_width, truncate_to_width
from q.storage.sessions import SessionList, SessionSummary

MAX_TERMINAL_SESSIONS = 100  # more would scroll the newest out of reach
_MAX_MODEL_WIDTH = 24
_MIN_PREVIEW_WIDTH = 24  # with fewer columns left, the preview gets its own line
_MINUTES_PER_DAY = 1440


def print_session_list(session_list: SessionList, env: Environment) -> None:
    summaries, notices = session_list.sessions, session_list.import_errors
    if sys.stdout.isatty():
        lines = _format_terminal_rows(summaries[:MAX_TERMINAL_SESSIONS], ClientHost().get_terminal_width(sys.stdout))
        if (omitted_count := len(summaries) - MAX_TERMINAL_SESSIONS) > 0:
            notices = [*notices, f"{omitted_count:,} older ones are left out; a pipe, as to less, gets them all."]
    else:
        lines = _format_plain_rows(summaries)
    sys.stdout.write(strip_control_sequences("\n".join([*lines, ""])))
    for notice in notices:
        print(f"{env.program_name}: {notice}", file=sys.stderr)


def _format_plain_rows(summaries: list[SessionSummary]) -> Iterator[str]:
    now, format_turn_count = time.time(), cache(lambda count: format_count(count, "turn"))
    for session_id, updated_time, model, turn_count, preview in summaries:
        yield f"{session_id}  {_format_age(now - updated_time)}  {model}  {format_turn_count(turn_count)}  {preview}"


def _format_terminal_rows(summaries: list[SessionSummary], terminal_width: int) -> Iterator[str]:
    now = time.time()
    rows = [_format_cells(summary, now) for summary in summaries]
    column_widths = [max(map(get_display_width, column)) for column in zip(*rows, strict=True)]
    for row, (*_, preview) in zip(rows, summaries, strict=True):
        metadata = "  ".join(map(pad_to_width, row, column_widths))
        metadata_width = get_display_width(metadata)
        if terminal_width - metadata_width - 2 >= _MIN_PREVIEW_WIDTH:
            lines = [f"{metadata}  {preview}"]
        else:
            lines = [metadata.rstrip() if metadata_width <= terminal_width else " ".join(row[:3]), f"  {preview}"]
        yield from (truncate_to_width(line, terminal_width) for line in lines)


def _format_cells(summary: SessionSummary, now: float) -> tuple[str, ...]:
    session_id, updated_time, model, turn_count, _ = summary
    model_cell = truncate_to_width(model, _MAX_MODEL_WIDTH)
    return session_id, _format_age(now - updated_time), model_cell, format_count(turn_count, "turn")


def _format_age(seconds: float) -> str:
    if (minutes := int(seconds) // 60) >= _MINUTES_PER_DAY:
        return f"{minutes // _MINUTES_PER_DAY}d ago"
    return f"{minutes // 60}h ago" if minutes >= 60 else f"{max(minutes, 0)}m ago"
