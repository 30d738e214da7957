"""A chat's writes that failed on a full or read-only disk. Reads include them, and each later write retries them."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from q.core.environment import Environment
from q.storage.database import UnwritableDatabaseError, open_snapshot, open_transaction

WriteOperation = Callable[[sqlite3.Connection], str]  # returns the ID of the conversation that it changed


class PendingWrites:
    def __init__(self, env: Environment) -> None:
        self._env = env
        self._operations: list[WriteOperation] = []
        self.error_message = ""  # why operations are queued; empty if none are

    def apply_or_queue(self, operation: WriteOperation) -> str:
        """Apply the queued operations and `operation`. Return its conversation ID, or "" if it had to be queued."""
        try:
            with open_transaction(self._env, write=True) as database:
                self._replay_operations(database)
                conversation_id = operation(database)
        except UnwritableDatabaseError as error:
            self._operations.append(operation)
            self.error_message = error.message
            return ""
        self._operations, self.error_message = [], ""
        return conversation_id

    @contextmanager
    def open_preview(self) -> Iterator[sqlite3.Connection]:
        """Yield an in-memory snapshot with the queued operations applied."""
        with open_snapshot(self._env) as database:
            self._replay_operations(database)
            yield database

    def _replay_operations(self, database: sqlite3.Connection) -> None:
        for operation in self._operations:
            operation(database)
