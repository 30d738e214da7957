"""Opening conversations.db, for one transaction at a time.

It uses a rollback journal. Since no connection stays open, a write-ahead log would be created and deleted for every
question; it also cannot be read on a full or read-only disk, and retains erased text while any process has the file
open.
"""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from q.core.environment import Environment
from q.core.errors import StorageError
from q.storage.migrations import MIGRATIONS, VERSION

_BUSY_TIMEOUT_SECONDS = 10  # for another process's transaction
_MAX_BATCH_PAUSE_SECONDS = 0.11  # longer than SQLite's longest interval between attempts


class UnwritableDatabaseError(StorageError):
    """The disk is full or read-only. `open_snapshot` may still succeed."""


def get_database_path(env: Environment) -> str:
    return os.path.join(env.state_directory, "conversations.db")


@contextmanager
def open_transaction(env: Environment, write: bool = False) -> Iterator[sqlite3.Connection]:
    """Yield a connection in a transaction."""
    path = get_database_path(env)
    with _convert_errors(path), closing(_connect_database(path)) as database:
        _apply_migrations(database, path)
        if write:
            with suppress(sqlite3.OperationalError):  # version 1 used WAL; leaving it needs exclusive access
                database.execute("PRAGMA journal_mode = DELETE")
        with database:
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield database


def run_in_batches(env: Environment, run_batch: Callable[[sqlite3.Connection], bool]) -> None:
    """Call `run_batch` in one write transaction after another, until it returns False.

    A process that waits for SQLite's lock polls it, so it would starve without the pause after each batch.
    """
    while True:
        start_time = time.monotonic()
        with open_transaction(env, write=True) as database:
            if not run_batch(database):
                return
        time.sleep(min(time.monotonic() - start_time, _MAX_BATCH_PAUSE_SECONDS))


@contextmanager
def lock_index(env: Environment, should_wait: bool = True) -> Iterator[None]:
    """Exclude other processes that index or erase sessions, across transactions. Questions never take this lock."""
    import fcntl

    path = os.path.join(env.state_directory, "index.lock")
    with _convert_errors(path):
        os.makedirs(env.state_directory, 0o700, exist_ok=True)
        with open(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600), "wb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if should_wait else fcntl.LOCK_NB))
            yield


@contextmanager
def open_snapshot(env: Environment) -> Iterator[sqlite3.Connection]:
    """Yield an in-memory copy of the database, migrated to the current version. Changes to it are discarded."""
    from urllib.parse import quote

    path = get_database_path(env)
    with _convert_errors(path), closing(sqlite3.connect(":memory:", isolation_level=None)) as memory_database:
        if os.path.exists(path):
            with closing(sqlite3.connect(f"file://{quote(os.fsencode(path))}?immutable=1", uri=True)) as file_database:
                file_database.backup(memory_database)
        _apply_migrations(memory_database, path)
        yield memory_database


def _connect_database(path: str) -> sqlite3.Connection:
    if not os.path.exists(path):
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    return sqlite3.connect(path, timeout=_BUSY_TIMEOUT_SECONDS, isolation_level=None)


def _apply_migrations(database: sqlite3.Connection, path: str) -> None:
    database.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL")
    if _get_schema_version(database, path) == VERSION:
        return
    database.execute("PRAGMA auto_vacuum = FULL")  # The file shrinks after a delete. It affects only a new file.
    with database:
        database.execute("BEGIN IMMEDIATE")
        for migration in MIGRATIONS[_get_schema_version(database, path) :]:  # another process may have migrated it
            for statement in migration.split(";\n"):  # executescript would commit
                database.execute(statement)
        database.execute(f"PRAGMA user_version = {VERSION}")


def _get_schema_version(database: sqlite3.Connection, path: str) -> int:
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise StorageError(f"{path} was written by a newer q.", "Upgrade q.")
    return version


@contextmanager
def _convert_errors(path: str) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        is_busy = getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
        raise (StorageError if is_busy else UnwritableDatabaseError)(f"Cannot use {path} ({error}).") from error
    except sqlite3.DatabaseError as error:
        raise StorageError(
            f"{path} is damaged ({error}).", "Move it elsewhere, and q creates a new database."
        ) from error
    except OSError as error:
        raise UnwritableDatabaseError(f"Cannot use {path} ({error.strerror}).") from error
