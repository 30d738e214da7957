"""Helpers that create stored conversations, and search files for their text."""

import json
import os
from pathlib import Path

from q.core.messages import Message
from q.platform.process_identity import ShellIdentity
from q.storage.conversation import Conversation
from tests.support.programs import require_program


def create_turn(question, answer="An answer."):
    return [Message("user", [question]), Message("model", [answer])]


def create_conversation(env, host_number=1):
    """Return the conversation of a shell on host `host_number`, which other hosts assume to be running."""
    return Conversation(env, ShellIdentity(f"host{host_number}", 1, "start"))


def create_saved_session(env, *turns):
    """Save a session with `turns`, and return its ID."""
    conversation = create_conversation(env)
    conversation.clear_turns()
    session_id = conversation.save_as_session()
    for turn in turns:
        conversation.save_turn(turn, "test-model", 20)
    return session_id


def write_legacy_session(home_directory, session_id, *texts, **fields):
    """Write a session file in @invariance/q's format. `texts` alternate between the user and the assistant."""
    turns = [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(texts)]
    record = {"id": session_id, "createdAt": 1773479702000, "updatedAt": 1773479802000, "model": "gpt-6.2-sol"}
    path = home_directory / f".config/q/sessions/{session_id}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({**record, "turns": turns, **fields}))
    return path


def find_traces(home_directory, text):
    """Return the files under `home_directory` that contain `text`, in any case, since the search index changes it."""
    paths = filter(Path.is_file, home_directory.rglob("*"))
    return [path for path in paths if text.encode().lower() in path.read_bytes().lower()]


def get_permission_prefix():
    """Return a command prefix that enforces file permissions even when the tests run as root."""
    return [] if os.geteuid() else [require_program("setpriv"), "--bounding-set=-dac_override"]
