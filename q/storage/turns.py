"""The `turns` table, and the per-conversation totals that are derived from it."""

from __future__ import annotations

import json
import sqlite3
from typing import NamedTuple

from q.core.messages import Message, Turn

# SQLite zeroes a deleted row, but not the copies that it left while moving the row between pages. Content past a
# row's first page is never moved, so text after a page of spaces is erased without rewriting the whole file.
_PADDING = " " * 4096


class Session(NamedTuple):
    id: str
    created: float
    updated: float
    model: str  # the model that gave the last answer
    chat_model: str  # the model ID that a resumed chat uses
    turns: list[Turn]


def load_session(database: sqlite3.Connection, conversation_id: str) -> Session:
    row = database.execute(
        "SELECT id, created, updated, model, chat_model FROM conversations WHERE id = ?", (conversation_id,)
    )
    return Session._make((*row.fetchone(), load_turns(database, conversation_id)))


def append_turn(database: sqlite3.Connection, conversation_id: str, turn: Turn, is_saved: bool) -> None:
    text = json.dumps([message.to_json() for message in turn], ensure_ascii=False)
    text = ("" if is_saved else _PADDING) + text.encode(errors="replace").decode()
    database.execute("INSERT INTO turns (conversation, messages) VALUES (?, ?)", (conversation_id, text))
    _update_totals(database, conversation_id, 1, len(text))


def delete_turn(database: sqlite3.Connection, conversation_id: str, turn_id: int) -> None:
    selection = "FROM turns WHERE conversation = ? AND id = ?"
    if row := database.execute(f"SELECT length(messages) {selection}", (conversation_id, turn_id)).fetchone():
        database.execute(f"DELETE {selection}", (conversation_id, turn_id))
        _update_totals(database, conversation_id, -1, -row[0])


def load_turns(database: sqlite3.Connection, conversation_id: str) -> list[Turn]:
    rows = database.execute("SELECT messages FROM turns WHERE conversation = ? ORDER BY id", (conversation_id,))
    return [parse_turn(text) for (text,) in rows]


def parse_turn(text: str) -> Turn:
    try:
        return [Message.from_json(message) for message in json.loads(text)]
    except (ValueError, KeyError, TypeError) as error:
        raise sqlite3.DatabaseError("a turn cannot be read") from error


def get_question_text(turn: Turn) -> str:
    """Return the question that the user typed in `turn`, without its attachments."""
    return next((part for part in turn[0].parts if isinstance(part, str)), "") if turn[0].role == "user" else ""


def _update_totals(database: sqlite3.Connection, conversation_id: str, turn_delta: int, size_delta: int) -> None:
    database.execute(
        "UPDATE conversations SET turn_count = turn_count + ?, size = size + ?, stale = 1 WHERE id = ?",
        (turn_delta, size_delta, conversation_id),
    )
