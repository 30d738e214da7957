"""Parses the records that shell/record.sh appends for each command. That file defines the format."""

from __future__ import annotations

from q.shell_integration import runtime_files
from q.shell_integration.command_record import CommandRecord

_RECORD_SEPARATOR = "\x1e"
_VERSION = "2"
_LOG_SUFFIXES = ("history0", "history1")


class LogEntry:
    """`record` is None for a command that was not recorded, and for a record that is damaged or too new to read."""

    def __init__(self, command_id: int, record: CommandRecord | None = None, is_partial: bool = False) -> None:
        self.command_id = command_id
        self.record = record
        self.is_partial = is_partial  # written when the line reached q, as in `make || q why`


def list_log_paths(directory: str, pid: int) -> list[str]:
    return [f"{directory}/{pid}.{suffix}" for suffix in _LOG_SUFFIXES]


def read_entries(directory: str, pid: int) -> list[LogEntry]:
    """Return the entries of shell `pid`, oldest first."""
    logs = [_parse_log(runtime_files.read_text(path)) for path in list_log_paths(directory, pid)]
    logs.sort(key=lambda entries: max((entry.command_id for entry in entries), default=float("inf")) or float("inf"))
    return [entry for entries in logs for entry in entries] or _read_version_1(directory, pid)


def _parse_log(text: str) -> list[LogEntry]:
    records: list[list[str]] = []
    for chunk in text.split(_RECORD_SEPARATOR):
        version, _, remainder = chunk.partition("\0")
        # A command may contain the separator, but never the NUL and the kind that follow a record's version.
        if not records or (version.isdecimal() and remainder[:1].isalpha()):
            records.append([])
        records[-1].append(chunk)
    record_texts = (_RECORD_SEPARATOR.join(chunks) for chunks in records)
    return [_parse_entry(record_text.split("\0")[:-1]) for record_text in record_texts if record_text]


def _parse_entry(fields: list[str]) -> LogEntry:
    try:
        version, kind, end_time, *details = fields
        if version != _VERSION or kind == "hidden":
            return LogEntry(int(end_time))
        start_time, shell, capture, socket_path, status, pipestatus, cwd, command = details
        record = CommandRecord(
            runtime_files.decode_field(command),
            int(status),
            cwd,
            capture=capture,
            socket_path=socket_path,
            pipestatus=tuple(map(int, pipestatus.split())),
            command_id=int(end_time),
            start_time=int(start_time or end_time) / 1e6,
            duration_seconds=max(int(end_time) - int(start_time or end_time), 0) / 1e6,
            shell=shell,
        )
    except (ValueError, OverflowError):
        return LogEntry(0)
    return LogEntry(record.command_id, record, is_partial=kind == "partial")


def _read_version_1(directory: str, pid: int) -> list[LogEntry]:
    """A shell that was opened under q 0.2 keeps only its last command, with no times, in PID.rec."""
    fields = runtime_files.read_fields(f"{directory}/{pid}.rec")[1:9]
    return [_parse_entry([_VERSION, "command", fields[0], "", *fields[1:]])] if len(fields) == 8 else []
