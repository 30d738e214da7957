"""Saved sessions: the conversations that `q chat` was used on. Listing them reads no turns, and imports few modules."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress

from q.core.environment import Environment
from q.core.errors import InputError, NotFoundError, QError
from q.core.text import format_single_line
from q.storage import erasure, session_import
from q.storage.database import UnwritableDatabaseError, lock_index, open_snapshot, open_transaction, run_in_batches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from q.storage.turns import Session

MAX_SNIPPETS = 100  # older matches show their first message instead
_MAX_COMPLETION_IDS = 1000
_INDEX_BATCH_SIZE = 200  # sessions in one transaction

# (ID, time of last use, model, turn count, first message or search snippet)
SessionSummary = tuple[str, float, str, int, str]


class SessionList:
    def __init__(self, sessions: list[SessionSummary], import_errors: list[str]) -> None:
        self.sessions = sessions  # newest first
        self.import_errors = import_errors  # one message for each file that could not be imported


def list_sessions(env: Environment, max_count: int = -1) -> SessionList:
    with _open_updated_database(env) as database:
        return SessionList(
            _select_summaries(database, max_count=max_count), session_import.list_import_errors(database, env)
        )


def search_sessions(env: Environment, search_text: str) -> SessionList:
    """Return the sessions that contain every word of `search_text`."""
    from q.storage import search

    match_query, parameters = search.build_match_query(search_text)
    with _open_updated_database(env) as database:
        summaries = _select_summaries(database, f"entry IN ({match_query})", parameters)
        summaries[:MAX_SNIPPETS] = (
            (*summary[:4], search.build_snippet(database, summary[0], search_text) or summary[4])
            for summary in summaries[:MAX_SNIPPETS]
        )
        return SessionList(summaries, session_import.list_import_errors(database, env))


def load_session(env: Environment, prefix: str) -> Session:
    from q.storage import turns

    with _open_updated_database(env) as database:
        return turns.load_session(database, _resolve_session_id(database, env, prefix))


def remove_session(env: Environment, prefix: str) -> str:
    """Erase the session whose ID starts with `prefix`, and return its ID."""
    from q.storage import feedback

    _update_database(env)
    with lock_index(env):
        with open_transaction(env, write=True) as database:
            session_id = _resolve_session_id(database, env, prefix)
            feedback.delete_last_answers(env)
            database.execute(
                "DELETE FROM search_texts WHERE entry = (SELECT entry FROM conversations WHERE id = ?)", (session_id,)
            )
            database.execute("DELETE FROM conversations WHERE id = ?", (session_id,))
            database.execute("INSERT INTO pending_erasures DEFAULT VALUES")
        _update_indexes(env)
    return session_id


def update_session_index(env: Environment) -> None:
    """Update the indexes if possible, so that the next listing is fast and completion offers the newest IDs."""
    with suppress(QError), lock_index(env, should_wait=False):
        _update_indexes(env)


def _select_summaries(
    database: sqlite3.Connection, condition: str = "1", parameters: Sequence[str] = (), max_count: int = -1
) -> list[SessionSummary]:
    return database.execute(
        "SELECT id, updated, model, turn_count, opening FROM conversations"
        f" WHERE entry IS NOT NULL AND {condition} ORDER BY updated DESC LIMIT ?",
        (*parameters, max_count),
    ).fetchall()


def _resolve_session_id(database: sqlite3.Connection, env: Environment, prefix: str) -> str:
    prefix = format_single_line(prefix)
    rows = database.execute(
        "SELECT id FROM conversations WHERE id BETWEEN ? AND ? AND entry ORDER BY id LIMIT 2",
        (prefix, f"{prefix}\U0010ffff" if prefix else ""),
    )
    matching_ids = [str(session_id) for (session_id,) in rows]
    if len(matching_ids) == 1 or prefix in matching_ids:
        return matching_ids[0]
    if prefix and not matching_ids and (import_errors := session_import.list_import_errors(database, env, prefix)):
        raise InputError(import_errors[0])
    subject = "More than one session" if matching_ids else "No session"
    raise (InputError if matching_ids else NotFoundError)(
        f"{subject} has an id that starts with {prefix!r}.", f"See them with: {env.program_name} sessions list"
    )


@contextmanager
def _open_updated_database(env: Environment) -> Iterator[sqlite3.Connection]:
    """Yield the database with imports and indexes up to date; on an unwritable disk, an in-memory copy of it."""
    with ExitStack() as stack:
        try:
            _update_database(env)
            database = stack.enter_context(open_transaction(env))
        except UnwritableDatabaseError:
            from q.storage import search

            database = stack.enter_context(open_snapshot(env))
            session_import.import_files(
                lambda: nullcontext(database), env, session_import.find_pending_files(database, env)
            )
            search.update_index(database)
        yield database


def _update_database(env: Environment) -> None:
    with open_transaction(env) as database:
        pending_files = session_import.find_pending_files(database, env)
        has_stale_session = database.execute("SELECT 1 FROM conversations WHERE saved AND stale LIMIT 1").fetchone()
        if not (pending_files or has_stale_session or erasure.has_pending_erasure(database)):
            return
    session_import.import_files(lambda: open_transaction(env, write=True), env, pending_files)
    with lock_index(env):
        _update_indexes(env)


def _update_indexes(env: Environment) -> None:
    """Finish any removal, and index the stale sessions. The caller must hold the index lock."""
    from q.core import files
    from q.storage import search

    with open_transaction(env) as database:
        has_pending_erasure = erasure.has_pending_erasure(database)
    if has_pending_erasure:
        erasure.finish_erasure(env)
    run_in_batches(env, lambda database: search.update_index(database, _INDEX_BATCH_SIZE) == _INDEX_BATCH_SIZE)
    with open_transaction(env) as database:
        summaries = _select_summaries(database, max_count=_MAX_COMPLETION_IDS)
    # Shell completion starts no Python and cannot read SQLite, so the newest IDs also go in a plain file.
    id_lines = "".join(f"{session_id}\n" for session_id, *_ in summaries)
    with suppress(OSError):
        files.write_atomically(os.path.join(env.state_directory, "session-ids"), id_lines.encode())
