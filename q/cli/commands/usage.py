"""`q usage`."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date, timedelta

from q.app.services import Services
from q.cli import options
from q.cli.parser import ParsedArguments
from q.core.errors import UsageError
from q.core.text import format_count
from q.output.json_format import format_json
from q.usage.log import get_log_path, read_records
from q.usage.report import UsageReport

_DAY_COUNTS = {"today": "1d", "yesterday": "2d"}


def print_usage(arguments: ParsedArguments, services: Services) -> None:
    env, host = services.env, services.host
    has_start = arguments.has_option(options.USAGE_SINCE)
    start_date = parse_start_date(arguments.get_text(options.USAGE_SINCE), env.current_date) if has_start else ""
    report = UsageReport(read_records(env), start_date)
    if report.skipped_count:
        lines = f"{format_count(report.skipped_count, 'line')} of {get_log_path(env)}"
        host.error_stream.write(f"{env.program_name}: Skipped {lines}: corrupt, or from a newer version of q.\n")
    if arguments.requests_json:
        host.output_stream.write(format_json(report.to_json()))
    elif not report.overall_total.request_count:
        host.output_stream.write(f"No request is recorded{f' since {start_date}' if start_date else ''}.\n")
    else:
        from q.output.usage_table import format_usage_report

        terminal_width = host.get_terminal_width(host.output_stream) if host.output_stream.isatty() else None
        host.output_stream.write(format_usage_report(report, terminal_width))


def parse_start_date(text: str, current_date: str) -> str:
    """Return the ISO date that `text` names. `7d` is the last seven days, including `current_date`."""
    with suppress(ValueError, OverflowError):
        if match := re.fullmatch(r"([1-9][0-9]*)d", _DAY_COUNTS.get(text, text)):
            return (date.fromisoformat(current_date) - timedelta(int(match[1]) - 1)).isoformat()
        return date.fromisoformat(text).isoformat()
    raise UsageError(
        f"Invalid --since {text!r}: expected YYYY-MM-DD, today, yesterday, or a number of days such as 7d."
    )
