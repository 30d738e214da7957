"""The conversation that belongs to one shell."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, suppress
from itertools import islice, tee

from q.core import limits
from q.core.environment import Environment
from q.core.messages import Turn
from q.platform.process_identity import ShellIdentity, has_shell_exited
from q.storage import turns
from q.storage.database import UnwritableDatabaseError, get_database_path, open_transaction
from q.storage.pending_writes import PendingWrites, WriteOperation
from q.storage.shells import find_stored_identity

# Limits on what an unsaved conversation retains for a later chat to save. A saved one has no limit.
MAX_UNSAVED_TURNS = 1000
MAX_UNSAVED_CHARACTERS = 50_000_000

_MAX_SCANNED_CHARACTERS = 10_000_000  # of stored turns, with attachments, read to list recent questions
_REMOTE_SHELL_TIMEOUT_SECONDS = 30 * 24 * 3600  # in a shared home, another host's processes are not visible
_SHELL_CONDITION = "(host, pid, started) = (?, ?, ?)"


# Only chat uses this, in a process of its own. It is global because each question creates a new Conversation.
_pending_writes_by_shell: dict[ShellIdentity, PendingWrites] = {}


class Conversation:
    def __init__(self, env: Environment, shell: ShellIdentity) -> None:
        self._env = env
        self._shell = shell
        self._last_loaded_turn_id = 0
        self.newest_omitted_turn: Turn | None = None  # the first that the last `load_window` left out
        self.omitted_turn_count = 0

    def enable_pending_writes(self) -> None:
        """For the rest of this process, queue a write that fails in memory instead of raising an error."""
        _pending_writes_by_shell[self._shell] = PendingWrites(self._env)

    @property
    def write_error(self) -> str:
        """The reason why writes are queued, or "" if none are."""
        return pending_writes.error_message if (pending_writes := _pending_writes_by_shell.get(self._shell)) else ""

    def load_window(self, max_messages: int) -> list[Turn]:
        """Return the newest turns that fit in `max_messages`, oldest first."""
        if not self._has_database():
            return []
        with self._open_for_reading() as database:
            conversation_id = self._find_conversation_id(database)
            # A queued turn has no ID yet.
            self._last_loaded_turn_id = (
                0 if self.write_error else _get_boundary_turn_id(database, conversation_id, "max")
            )
            query = "SELECT messages FROM turns WHERE conversation = ? ORDER BY id DESC"
            with closing(database.execute(query, (conversation_id,))) as rows:  # an open cursor holds its lock
                candidates, stored_turns = tee(turns.parse_turn(text) for (text,) in rows)
                window = list(
                    _take_fitting_turns(
                        candidates, max_messages, limits.MAX_WINDOW_CHARACTERS, allow_oversized_first=True
                    )
                )
                self.newest_omitted_turn = next(islice(stored_turns, len(window), None), None)
            query = "SELECT count(*) FROM turns WHERE conversation = ?"
            self.omitted_turn_count = database.execute(query, (conversation_id,)).fetchone()[0] - len(window)
            return window[::-1]

    def load_id(self) -> str:
        """Return the conversation's ID, or "" if it has no turn yet. `clear_turns` leads to a new ID."""
        if not self._has_database():
            return ""
        with self._open_for_reading() as database:
            return self._find_conversation_id(database) or ""

    def save_turn(self, turn: Turn, model: str, window: int, replacing: bool = False) -> None:
        """Append `turn`. If `replacing`, delete the newest turn that `load_window` saw, not one added since."""
        last_loaded_turn_id = self._last_loaded_turn_id

        def apply_change(database: sqlite3.Connection) -> str:
            conversation_id = self._find_conversation_id(database) or self._create_conversation(database)
            (is_saved,) = database.execute(
                "SELECT saved FROM conversations WHERE id = ?", (conversation_id,)
            ).fetchone()
            replaced_turn_id = (
                (last_loaded_turn_id or _get_boundary_turn_id(database, conversation_id, "max")) if replacing else 0
            )
            turns.append_turn(database, conversation_id, turn, is_saved)
            turns.delete_turn(database, conversation_id, replaced_turn_id)
            database.execute(
                "UPDATE conversations SET model = ?, updated = ? WHERE id = ?", (model, time.time(), conversation_id)
            )
            if not is_saved:
                _prune_oldest_turns(database, conversation_id, max(MAX_UNSAVED_TURNS, window))
            self._delete_orphans(database)
            return conversation_id

        self._apply_write(apply_change)

    def clear_turns(self) -> None:
        """Start a new conversation. A saved session stays saved."""
        from q.storage import feedback

        def apply_change(database: sqlite3.Connection) -> str:
            database.execute(f"DELETE FROM shells WHERE {_SHELL_CONDITION}", self._get_row_key(database))
            self._delete_orphans(database)
            return ""

        feedback.delete_last_answers(self._env)
        if self._has_database():
            self._apply_write(apply_change)

    def remove_orphans(self) -> None:
        """Delete the unsaved conversations of exited shells, if the database is writable."""
        if self._has_database():
            with suppress(UnwritableDatabaseError), open_transaction(self._env, write=True) as database:
                self._delete_orphans(database)

    def save_as_session(self, model: str = "") -> str:
        """Mark the conversation as a saved session that resumes with `model`, and return its ID."""

        def apply_change(database: sqlite3.Connection) -> str:
            conversation_id = self._find_conversation_id(database) or self._create_conversation(database)
            database.execute(
                "UPDATE conversations SET saved = 1, chat_model = coalesce(nullif(?, ''), chat_model) WHERE id = ?",
                (model, conversation_id),
            )
            return conversation_id

        return self._apply_write(apply_change)

    def resume_session(self, session_id: str) -> None:
        with open_transaction(self._env, write=True) as database:
            database.execute(
                "REPLACE INTO shells SELECT ?, ?, ?, id FROM conversations WHERE id = ?",
                (*self._get_row_key(database), session_id),
            )
            self._delete_orphans(database)

    def list_recent_questions(self, max_count: int) -> list[str]:
        """Return up to `max_count` questions, newest first: this conversation's, then those of saved sessions."""
        if not self._has_database():
            return []
        with open_transaction(self._env) as database:
            conversation_id = self._find_conversation_id(database)
            remaining_characters = _MAX_SCANNED_CHARACTERS
            questions: list[str] = []
            for condition in ("conversation = ?", "saved AND conversation IS NOT ?"):
                query = (
                    "SELECT messages FROM turns CROSS JOIN conversations ON conversations.id = conversation"
                    f" WHERE {condition} ORDER BY turns.id DESC LIMIT ?"
                )
                with closing(database.execute(query, (conversation_id, max_count - len(questions)))) as rows:
                    while remaining_characters > 0 and (row := rows.fetchone()):
                        questions.append(turns.get_question_text(turns.parse_turn(row[0])))
                        remaining_characters -= len(row[0])
            return questions

    def _has_database(self) -> bool:
        return bool(self.write_error) or os.path.exists(get_database_path(self._env))

    def _open_for_reading(self) -> AbstractContextManager[sqlite3.Connection]:
        if self.write_error:
            return _pending_writes_by_shell[self._shell].open_preview()
        return open_transaction(self._env)

    def _apply_write(self, operation: WriteOperation) -> str:
        if pending_writes := _pending_writes_by_shell.get(self._shell):
            return pending_writes.apply_or_queue(operation)
        with open_transaction(self._env, write=True) as database:
            return operation(database)

    def _get_row_key(self, database: sqlite3.Connection) -> ShellIdentity:
        return find_stored_identity(database, self._shell) or self._shell

    def _find_conversation_id(self, database: sqlite3.Connection) -> str | None:
        query = f"SELECT conversation FROM shells WHERE {_SHELL_CONDITION}"
        row = database.execute(query, self._get_row_key(database)).fetchone()
        return str(row[0]) if row else None

    def _create_conversation(self, database: sqlite3.Connection) -> str:
        now = time.time()
        while True:
            conversation_id = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime(now))}-{os.urandom(2).hex()}"
            row = (conversation_id, now, now)
            if database.execute(
                "INSERT OR IGNORE INTO conversations (id, created, updated) VALUES (?, ?, ?)", row
            ).rowcount:
                database.execute("INSERT INTO shells VALUES (?, ?, ?, ?)", (*self._shell, conversation_id))
                return conversation_id

    def _delete_orphans(self, database: sqlite3.Connection) -> None:
        rows = database.execute(
            "SELECT host, pid, started, updated FROM shells CROSS JOIN conversations ON id = conversation"
            f" WHERE NOT {_SHELL_CONDITION}",
            self._get_row_key(database),
        )
        for *fields, updated in rows.fetchall():
            shell = ShellIdentity(*fields)
            # Another host name can be this host's earlier one, so a shell that runs here is never an orphan.
            is_decidable = shell.host == self._shell.host or updated < time.time() - _REMOTE_SHELL_TIMEOUT_SECONDS
            if is_decidable and has_shell_exited(shell):
                database.execute(f"DELETE FROM shells WHERE {_SHELL_CONDITION}", shell)
        database.execute("DELETE FROM conversations WHERE NOT saved AND id NOT IN (SELECT conversation FROM shells)")


def select_newest_turns(history: list[Turn], max_messages: int, max_characters: int) -> list[Turn]:
    """Return as many turns from the end of `history` as fit in `max_messages` and `max_characters`."""
    return list(_take_fitting_turns(reversed(history), max_messages, max_characters))[::-1]


def _take_fitting_turns(
    newest_first: Iterable[Turn], max_messages: int, max_characters: int, allow_oversized_first: bool = False
) -> Iterator[Turn]:
    """Yield turns until a limit is reached. A long turn loses its oldest tool rounds, never its question or answer."""
    for turn in newest_first:
        round_starts = [index for index in range(2, len(turn)) if turn[index].role == "model"]
        candidates = [
            candidate
            for candidate in (turn, *(turn[:1] + turn[index:] for index in round_starts))
            if len(candidate) <= max_messages
        ]
        fitting_turn = next(
            (candidate for candidate in candidates if _count_characters(candidate) <= max_characters), None
        )
        if fitting_turn is None:
            yield from candidates[-1:] if allow_oversized_first else ()
            return
        yield fitting_turn
        max_messages -= len(fitting_turn)
        max_characters -= _count_characters(fitting_turn)
        allow_oversized_first = False


def _count_characters(turn: Turn) -> int:
    return sum(message.character_count for message in turn)


def _get_boundary_turn_id(database: sqlite3.Connection, conversation_id: str | None, aggregate: str) -> int:
    """Return the ID of the oldest (`aggregate` "min") or newest ("max") turn, or 0 if there is none."""
    row = database.execute(f"SELECT {aggregate}(id) FROM turns WHERE conversation = ?", (conversation_id,)).fetchone()
    return int(row[0] or 0)


def _prune_oldest_turns(database: sqlite3.Connection, conversation_id: str, max_count: int) -> None:
    over_limit_query = "SELECT 1 FROM conversations WHERE id = ? AND turn_count > 1 AND (turn_count > ? OR size > ?)"
    while database.execute(over_limit_query, (conversation_id, max_count, MAX_UNSAVED_CHARACTERS)).fetchone():
        if not (oldest_turn_id := _get_boundary_turn_id(database, conversation_id, "min")):
            return
        turns.delete_turn(database, conversation_id, oldest_turn_id)
