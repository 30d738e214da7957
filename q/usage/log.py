"""usage.jsonl: JSON lines with the counts of model requests, and no content.

    {"version":1,"id":"5e0c7a91b3f0","pending":false,"time":1799400000,"date":"2027-01-08","provider":"openai",
     "model":"gpt-6-luna","failed":false,"metered":true,"inputTokens":11,"outputTokens":7,"cachedInputTokens":0,
     "cacheWriteTokens":0,"reasoningTokens":0,"webSearches":0}

A request writes a pending line when it starts, so that it counts even if q is killed. Its final line replaces that one.
Each line is one write to a file opened with O_APPEND, so concurrent writers need no lock and never wait.
Each line has its own version, since several versions of q may share the file.
"""

from __future__ import annotations

import json
import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from q.core.environment import Environment, ensure_private_directory
from q.core.errors import StorageError
from q.usage.counts import JSON_FIELD_NAMES, UsageCounts, serialize_counts

MAX_COUNT = 10**10  # A larger number is not a count, nor a time in seconds.
_VERSION = 1


class UsageRecord(NamedTuple):
    """`local_date` is in the user's time zone. If not `is_metered`, `counts` may lack tokens that were used."""

    request_id: str
    timestamp: int
    local_date: str
    provider: str
    model: str
    counts: UsageCounts
    has_failed: bool = False
    is_metered: bool = True
    is_pending: bool = False


def get_log_path(env: Environment) -> str:
    return os.path.join(env.state_directory, "usage.jsonl")


def append_record(env: Environment, record: UsageRecord) -> None:
    """Append `record`. A storage failure is ignored, because it must not fail the question."""
    fields = {
        "version": _VERSION,
        "id": record.request_id,
        "pending": record.is_pending,
        "time": record.timestamp,
        "date": record.local_date,
        "provider": record.provider,
        "model": record.model,
        "failed": record.has_failed,
        "metered": record.is_metered,
        **serialize_counts(record.counts),
    }
    line = json.dumps(fields, separators=(",", ":")).encode() + b"\n"
    with suppress(OSError, StorageError):
        ensure_private_directory(env.state_directory)
        descriptor = os.open(get_log_path(env), os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK, 0o600)
        try:
            size = os.fstat(descriptor).st_size
            has_partial_line = size and os.pread(descriptor, 1, size - 1) != b"\n"  # left by a full disk
            os.write(descriptor, b"\n" + line if has_partial_line else line)
        finally:
            os.close(descriptor)


def read_records(env: Environment) -> Iterator[UsageRecord | None]:
    """Yield one record for each request, and None for each line that is corrupt or has another version."""
    pending_records: dict[str, UsageRecord] = {}
    for record in _read_lines(env):
        if record and record.is_pending:
            pending_records[record.request_id] = record
            continue
        if record:
            pending_records.pop(record.request_id, None)
        yield record
    yield from pending_records.values()


def _read_lines(env: Environment) -> Iterator[UsageRecord | None]:
    path = get_log_path(env)
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise StorageError(f"Cannot read {path}: expected a regular file.", "Remove it.")
        with open(path, "rb") as file:
            yield from (_parse_record(line) for line in file if line.strip())
    except FileNotFoundError:
        return
    except OSError as error:
        raise StorageError(f"Cannot read {path}: {error.strerror}.") from error


def _parse_record(line: bytes) -> UsageRecord | None:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        fields = json.loads(line)
        timestamp, *counts = numbers = [fields[name] for name in ("time", *JSON_FIELD_NAMES)]
        request_id, date, provider, model = texts = [fields[name] for name in ("id", "date", "provider", "model")]
        if (
            fields["version"] == _VERSION
            and all(type(number) is int and 0 <= number <= MAX_COUNT for number in numbers)
            and re.fullmatch(r"\d{4}-\d\d-\d\d", date)
            and all(isinstance(text, str) for text in texts)
        ):
            flags = (bool(fields[name]) for name in ("failed", "metered", "pending"))
            return UsageRecord(request_id, timestamp, date, provider, model, UsageCounts(*counts), *flags)
    return None
