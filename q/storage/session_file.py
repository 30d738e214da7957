"""Reading one session file that @invariance/q saved, and inserting it into the database."""

from __future__ import annotations

import json
import os
import re
import sqlite3
import stat
from collections.abc import Callable
from typing import Any

from q.config.secrets import load_redactor
from q.core.environment import Environment
from q.core.messages import Message, Turn
from q.core.text import decode_text, format_single_line, strip_control_sequences
from q.storage import turns
from q.storage.turns import Session

MAX_FILE_BYTES = 64 * 1024 * 1024


def create_sanitizer(env: Environment) -> Callable[[str], str]:
    """Return a function that redacts text.

    @invariance/q stored secrets as they were typed, and a resumed session is sent to a model.
    """
    redactor = load_redactor(env)
    return lambda text: redactor(strip_control_sequences(text))


def read_session(path: bytes, sanitize_text: Callable[[str], str]) -> Session | str:
    """Return the session in the file at `path`, or the reason why the file is invalid."""
    try:
        return _parse_session_file(path, sanitize_text)
    except OSError as error:
        return str(error.strerror)
    except json.JSONDecodeError as error:
        return f"line {error.lineno} is not valid JSON"
    except RecursionError:
        return "it is nested too deeply"
    except ValueError as error:
        return str(error)


def insert_session(database: sqlite3.Connection, file_name: bytes, session: Session) -> None:
    """Mark `file_name` as imported, and insert `session` unless its ID was imported before or already has turns."""
    is_duplicate = database.execute(
        "SELECT 1 FROM imports WHERE session = :id AND turn_count > 0"
        " UNION ALL SELECT 1 FROM conversations WHERE id = :id AND turn_count > 0",
        {"id": session.id},
    ).fetchall()
    database.execute(
        "UPDATE imports SET session = ?, turn_count = ? WHERE name = ?", (session.id, len(session.turns), file_name)
    )
    if is_duplicate:
        return
    database.execute(
        "INSERT INTO conversations (id, saved, created, updated, model, chat_model)"
        " VALUES (:id, 1, :created, :updated, :model, :chat_model) ON CONFLICT (id)"
        " DO UPDATE SET saved = 1, updated = :updated, model = :model, chat_model = :chat_model",
        session._asdict(),
    )
    for turn in session.turns:
        turns.append_turn(database, session.id, turn, is_saved=True)


def _parse_session_file(path: bytes, sanitize_text: Callable[[str], str]) -> Session:
    file_stat = os.stat(path)
    if not stat.S_ISREG(file_stat.st_mode) or file_stat.st_size > MAX_FILE_BYTES:
        raise ValueError(f"it is not a file of at most {MAX_FILE_BYTES >> 20} MB")
    with open(path, "rb") as file:
        text = decode_text(file.read()).rstrip()
    if not text:
        raise ValueError("it is empty")
    data = json.loads(text)
    if not isinstance(data, dict) or not isinstance(data.get("turns"), list):
        raise ValueError("it has no list of turns")
    session_id = str(data.get("id") or os.fsdecode(os.path.basename(path)).removesuffix(".json"))
    if not re.fullmatch(r"\w[\w.-]{0,99}", session_id):
        raise ValueError("its id is not made of letters, digits and dashes")
    created, updated = _parse_timestamp(data.get("createdAt")), _parse_timestamp(data.get("updatedAt"))
    updated = updated or created or file_stat.st_mtime
    model = format_single_line(data["model"], 200) if isinstance(data.get("model"), str) else ""
    return Session(
        session_id, created or updated, updated, model, model, _group_into_turns(data["turns"], sanitize_text)
    )


def _group_into_turns(entries: list[Any], sanitize_text: Callable[[str], str]) -> list[Turn]:
    """Group `entries` into turns. Consecutive messages of one role are merged, since providers require alternating
    roles.
    """
    history: list[Turn] = []
    for number, entry in enumerate(entries, 1):
        if not (isinstance(entry, dict) and isinstance(entry.get("content"), str)):
            raise ValueError(f"turn {number} has no text")
        if entry.get("role") not in ("user", "assistant"):
            raise ValueError(f"turn {number} is from neither the user nor the assistant")
        role, text = "user" if entry["role"] == "user" else "model", sanitize_text(entry["content"])
        if not text.strip():
            continue
        if history and history[-1][-1].role == role:
            history[-1][-1].parts.append(text)
        elif history and role == "model":
            history[-1].append(Message(role, [text]))
        else:
            history.append([Message(role, [text])])
    return history


def _parse_timestamp(milliseconds: object) -> float:
    return milliseconds / 1000 if isinstance(milliseconds, int | float) and 0 < milliseconds < 1e14 else 0
