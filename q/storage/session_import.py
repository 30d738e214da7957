"""Importing each session that @invariance/q saved, once. That program's files are never changed or deleted.

The `imports` table has a row for each file that was read. A file is imported if its `turn_count` is positive, and is
then never read again. Other files, which were invalid or had no turns, are read again when their ctime changes.
"""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import AbstractContextManager

from q.core.environment import Environment
from q.core.text import format_single_line

_MAX_FILES_PER_TRANSACTION = 200  # so that no question waits for thousands of files
_CLOCK_TICK_NANOSECONDS = 50_000_000  # a directory can change twice within one tick of the file system's clock
_DIRECTORY_ROW = b"."  # holds the directory's ctime, so that an unchanged directory is not listed again

CtimeByName = dict[bytes, int]  # in nanoseconds; 0 for a missing file


def find_pending_files(database: sqlite3.Connection, env: Environment) -> CtimeByName:
    """Return the files that are not imported yet, and are new or have changed since they were last read."""
    directory = _get_sessions_directory(env)
    directory_ctime = _get_ctime(directory)
    recorded_ctimes: CtimeByName = dict(database.execute("SELECT name, changed FROM imports WHERE turn_count = 0"))
    pending_files = {}
    if recorded_ctimes.pop(_DIRECTORY_ROW, 0) != directory_ctime:
        recorded_ctimes |= dict.fromkeys(_list_new_files(database, directory), 0)
        if abs(time.time_ns() - directory_ctime) > _CLOCK_TICK_NANOSECONDS:
            pending_files[_DIRECTORY_ROW] = directory_ctime
    for name, recorded_ctime in recorded_ctimes.items():
        if (ctime := _get_ctime(directory + name)) != recorded_ctime:
            pending_files[name] = ctime
    return pending_files


def import_files(
    begin_write: Callable[[], AbstractContextManager[sqlite3.Connection]], env: Environment, pending_files: CtimeByName
) -> None:
    """Import `pending_files` in batches, each in a transaction from `begin_write`."""
    from q.storage import session_file

    sanitize_text, directory = session_file.create_sanitizer(env), _get_sessions_directory(env)
    # The directory's row goes last, because it records that every file has been read.
    names = sorted(pending_files, key=lambda name: name == _DIRECTORY_ROW)
    for start in range(0, len(names), _MAX_FILES_PER_TRANSACTION):
        batch = names[start : start + _MAX_FILES_PER_TRANSACTION]
        results = {
            name: session_file.read_session(directory + name, sanitize_text)
            for name in batch
            if pending_files[name] and name != _DIRECTORY_ROW
        }
        with begin_write() as database:
            for name in batch:
                result = results.get(name)
                # This changes no row if another process has imported the file in the meantime.
                cursor = database.execute(
                    "INSERT INTO imports (name, changed, fault) VALUES (?, ?, ?) ON CONFLICT (name)"
                    " DO UPDATE SET changed = excluded.changed, fault = excluded.fault WHERE turn_count = 0",
                    (name, pending_files[name], result if isinstance(result, str) else None),
                )
                if cursor.rowcount and isinstance(result, tuple) and result.turns:
                    session_file.insert_session(database, name, result)


def list_import_errors(database: sqlite3.Connection, env: Environment, prefix: str = "") -> list[str]:
    """Return a message for each file whose name starts with `prefix` and that could not be imported."""
    directory = _get_sessions_directory(env)
    return [
        f"Cannot read {format_single_line(os.fsdecode(directory + name), 4096)}: {reason}."
        for name, reason in database.execute(
            "SELECT name, fault FROM imports WHERE fault IS NOT NULL AND turn_count = 0"
        )
        if os.fsdecode(name).startswith(prefix)
    ]


def _list_new_files(database: sqlite3.Connection, directory: bytes) -> list[bytes]:
    try:
        names = os.listdir(directory)
    except OSError:
        return []
    known_names = {name for (name,) in database.execute("SELECT name FROM imports")}
    return sorted(name for name in names if name.endswith(b".json") and name not in known_names)


def _get_sessions_directory(env: Environment) -> bytes:
    return os.fsencode(os.path.join(env.config_directory, "sessions", ""))


def _get_ctime(path: bytes) -> int:
    try:
        return os.stat(path).st_ctime_ns
    except OSError:
        return 0
