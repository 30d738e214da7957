"""The last answer of each shell, and the user's feedback on answers."""

from __future__ import annotations

import json
import os
import time
import zlib
from contextlib import suppress

from q.core import files
from q.core.environment import Environment, ensure_private_directory
from q.core.errors import QError
from q.platform import process_info

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MAX_QUESTION_CHARACTERS = 2000
_MAX_PREVIEW_CHARACTERS = 200
_MAX_SESSION_FILE_COUNT = 64


def save_last_answer(
    env: Environment, question: str, model: str, answer: str, tool: str = "", pattern: str = ""
) -> None:
    """Save the fields that `q flag` needs. `question` and `answer` must already be redacted."""
    answer_record = {
        "ts": int(time.time() * 1000),
        "question": question[:_MAX_QUESTION_CHARACTERS],
        "routedVia": "regex" if pattern else "llm",
        "model": model,
        "answerPreview": answer[:_MAX_PREVIEW_CHARACTERS],
        **({"tool": tool} if tool else {}),
        **({"matchedPattern": pattern} if pattern else {}),
    }
    with suppress(OSError, QError), files.lock_directory(ensure_private_directory(env.runtime_directory)):
        session_pid = _get_session_pid(env)
        answer_record |= {
            "session": session_pid,
            "started": process_info.get_start_ticks(session_pid),
            "order": time.time_ns(),
        }
        _write_json_line(_get_answer_path(env), "w", answer_record)


def delete_last_answers(env: Environment) -> None:
    """Delete the last answer of every shell, or `q flag` would fall back to another shell's."""
    with suppress(OSError):
        for path in _list_answer_paths(env):
            os.unlink(path)


def load_last_answer(env: Environment) -> dict[str, Any] | None:
    """Return this shell's last answer, or else the newest of any shell, or None."""
    answers = []
    with files.lock_directory(ensure_private_directory(env.runtime_directory)):
        for path in _list_answer_paths(env):
            with suppress(ValueError), open(path, encoding="ascii") as file:
                answers.append(dict(json.load(file)))
    return max(
        answers,
        key=lambda answer_record: (_is_from_this_session(env, answer_record), answer_record.get("order", 0)),
        default=None,
    )


def append_feedback(
    env: Environment, answer_record: dict[str, Any], is_right: bool, is_pattern_disabled: bool, note: str
) -> str:
    """Append the feedback on `answer_record` to the log, and return the log's path."""
    feedback_record = {
        name: value
        for name, value in answer_record.items()
        if name not in ("answerPreview", "session", "started", "order")
    }
    feedback_record |= {"right": is_right, "patternDisabled": is_pattern_disabled, **({"note": note} if note else {})}
    path = os.path.join(env.state_directory, "feedback.jsonl")
    with files.lock_directory(env.state_directory):
        _write_json_line(path, "a", feedback_record)
    return path


def _list_answer_paths(env: Environment) -> list[str]:
    return [entry.path for entry in os.scandir(env.runtime_directory) if entry.name.endswith(_get_file_suffix(env))]


def _get_session_pid(env: Environment) -> int:
    return process_info.get_session_pid(env.pid, env.get_variable("Q_SHELL_PID"))


def _is_from_this_session(env: Environment, answer_record: dict[str, Any]) -> bool:
    session_pid = _get_session_pid(env)
    start_ticks = process_info.get_start_ticks(session_pid)
    return answer_record.get("session") == session_pid and answer_record.get("started") == start_ticks


def _get_answer_path(env: Environment) -> str:
    """Return a path named after the hooked shell, which is removed when it exits, or else one of a fixed set."""
    owner = (
        _get_session_pid(env)
        if env.get_variable("Q_SHELL_PID").isdecimal()
        else f"session{_get_session_pid(env) % _MAX_SESSION_FILE_COUNT}"
    )
    return os.path.join(env.runtime_directory, f"{owner}{_get_file_suffix(env)}")


def _get_file_suffix(env: Environment) -> str:
    """Return a suffix for the config directory, so that `q flag` never disables another configuration's pattern."""
    return f".answer-{zlib.crc32(os.fsencode(env.config_directory)):08x}"


def _write_json_line(path: str, mode: str, value: object) -> None:
    with open(path, mode, encoding="ascii", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(json.dumps(value) + "\n")
