"""Turns the two records of a line such as `make || q why` into the record of `make`.

The shell writes a partial record when the line reaches q, and a final one when the line ends. Both hold the whole line.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from q.shell_integration.command_record import CommandRecord
from q.shell_integration.history_log import LogEntry
from q.shell_integration.shell_parser import parse_command_line

_COMPOUND_COMMAND_PATTERN = r"(?:^|[\s;&|])(?:[{(]|(?:if|for|while|until|case)\s)"
_INCIDENTAL_STATUSES = (1, 130)  # of a false condition, and of Ctrl-C at the prompt


def resolve_partial_entries(
    entries: list[LogEntry], program_name: str, has_output: Callable[[CommandRecord], bool]
) -> list[LogEntry]:
    resolved_entries: list[LogEntry] = []
    partial_start_time = None
    for entry in entries:
        record = entry.record
        continues_line = record is not None and record.start_time == partial_start_time
        if record and entry.is_partial:
            if _may_have_incidental_status(record, resolved_entries[-1:], program_name) and not has_output(record):
                continue
            record.command = _find_text_before_question(record.command, program_name)
            record.may_hide_failure = re.search(r"[;|!\n]", _remove_quoted_text(record.command)) is not None
            partial_start_time = record.start_time
            if continues_line and not record.has_failed:  # a loop asks many times, and would fill the history
                continue
        elif record and continues_line and _ends_with_question(record.command, program_name):
            continue
        resolved_entries.append(entry)
    return resolved_entries


def _may_have_incidental_status(record: CommandRecord, previous_entries: list[LogEntry], program_name: str) -> bool:
    """Return True if an alias or a function called q, and the status may be that of the previous line or of a test."""
    if record.status not in (
        *_INCIDENTAL_STATUSES,
        *(entry.record.status for entry in previous_entries if entry.record),
    ):
        return False
    return all(command.program_name != program_name for command in parse_command_line(record.command))


def _find_text_before_question(line: str, program_name: str) -> str:
    """Return the commands that precede q in `line`, or `line` itself if it is unclear which of them ran."""
    questions = [command for command in parse_command_line(line) if command.program_name == program_name]
    prefix = line[: questions[0].pipeline_start].rstrip(" \t\n;&|") if len(questions) == 1 else ""
    return line if not prefix or re.search(_COMPOUND_COMMAND_PATTERN, _remove_quoted_text(prefix)) else prefix


def _remove_quoted_text(line: str) -> str:
    return re.sub(r"'[^']*'|\"[^\"]*\"", "", line)


def _ends_with_question(line: str, program_name: str) -> bool:
    commands = [command for command in parse_command_line(line) if command.program_name not in ("}", "fi", "done", "")]
    last_pipeline = [command for command in commands if command.pipeline_start == commands[-1].pipeline_start]
    return any(command.program_name == program_name for command in last_pipeline)
