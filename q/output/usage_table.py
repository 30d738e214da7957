"""The text form of `q usage`: a table by day, with a bar chart on a terminal, and a table by model."""

from __future__ import annotations

from q.core.text import format_single_line
from q.output.display_width import get_display_width, pad_to_width
from q.usage.report import UsageReport, UsageTotal

_HEADINGS = ("Requests", "Input", "Cached", "Output", "Reasoning", "Cost")
_MAX_BAR_WIDTH = 24
_MIN_BAR_WIDTH = 4
_PARTIAL_BLOCKS = " ▏▎▍▌▋▊▉"  # by eighths of a cell


def format_usage_report(report: UsageReport, terminal_width: int | None) -> str:
    """If `terminal_width` is None, the output is not a terminal and has no bar chart."""
    day_lines = _format_table("Day", list(report.totals_by_date.items()))
    if terminal_width and (bar_width := min(terminal_width - len(day_lines[0]) - 3, _MAX_BAR_WIDTH)) >= _MIN_BAR_WIDTH:
        bars = _format_bars(report, bar_width)
        day_lines = [f"{line}  {bar}".rstrip() for line, bar in zip(day_lines, bars, strict=True)]
    model_rows = [
        (format_single_line(model if model.startswith(f"{provider}/") else f"{provider}/{model}"), total)
        for (provider, model), total in report.totals_by_model.items()
    ]
    return "\n".join([*day_lines, "", *_format_table("Model", [*model_rows, ("Total", report.overall_total)]), ""])


def _format_table(heading: str, labelled_totals: list[tuple[str, UsageTotal]]) -> list[str]:
    rows = [(heading, *_HEADINGS), *((label, *_format_cells(total)) for label, total in labelled_totals)]
    label_width, *widths = (max(map(get_display_width, column)) for column in zip(*rows, strict=True))
    return ["  ".join([pad_to_width(label, label_width), *map(str.rjust, cells, widths)]) for label, *cells in rows]


def _format_cells(total: UsageTotal) -> list[str]:
    counts = total.counts
    token_counts = (counts.input_tokens, counts.cached_input_tokens, counts.output_tokens, counts.reasoning_tokens)
    return [*(f"{count:,}" for count in (total.request_count, *token_counts)), total.cost.display_text]


def _format_bars(report: UsageReport, width: int) -> list[str]:
    """Return a heading, and a bar for each day. The bars show tokens if the cost of some day is unknown."""
    totals = report.totals_by_date.values()
    shows_tokens = any(total.cost.is_unknown for total in totals)
    values = [
        total.counts.input_tokens + total.counts.output_tokens if shows_tokens else total.cost.known_usd
        for total in totals
    ]
    max_value = max(values, default=0)
    eighth_counts = (max(1, round(value / max_value * width * 8)) if value else 0 for value in values)
    bars = ["█" * (count // 8) + _PARTIAL_BLOCKS[count % 8] for count in eighth_counts]
    return ["Tokens"[:width] if shows_tokens else "", *bars]
