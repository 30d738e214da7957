"""Removing a session erases its text in short transactions, and survives an interruption."""

import os
import random
import sqlite3
import time
from contextlib import closing

import pytest

from q.storage import erasure, feedback, sessions
from q.storage.database import get_database_path
from tests.support.stored_conversations import create_conversation, create_saved_session, create_turn, find_traces


@pytest.fixture
def words_by_session(storage_env, monkeypatch):
    monkeypatch.setattr(erasure, "_MAX_BATCH_BYTES", 8192)
    random_source, words = random.Random(2), {}
    for number in range(20):
        conversation, word = create_conversation(storage_env, number), f"{random_source.getrandbits(80):x}z"
        words[conversation.save_as_session()] = word
        conversation.save_turn(create_turn(f"{word} " * random_source.randrange(1, 300)), "m", 20)
    sessions.update_session_index(storage_env)
    return words


def check_integrity(env):
    with closing(sqlite3.connect(get_database_path(env))) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_questions_are_saved_between_the_batches(storage_env, words_by_session, home_directory, monkeypatch):
    conversation, saved_turns = create_conversation(storage_env, 99), []

    def save_question(_seconds):
        saved_turns.append(create_turn(f"question {len(saved_turns)}"))
        conversation.save_turn(saved_turns[-1], "m", 1000)

    monkeypatch.setattr(time, "sleep", save_question)
    session_id, word = words_by_session.popitem()
    sessions.remove_session(storage_env, session_id)
    assert len(saved_turns) > 10 and conversation.load_window(2000) == saved_turns
    assert not find_traces(home_directory, word[4:])
    check_integrity(storage_env)
    for session_id, word in words_by_session.items():
        assert [summary[0] for summary in sessions.search_sessions(storage_env, word).sessions] == [session_id]


def write_stale_copies(env, text):
    """Fill the unallocated space of every page with `text`, as SQLite does with rows that it moves."""
    with open(get_database_path(env), "r+b") as file:
        for offset in range(4096, os.path.getsize(file.name), 4096):
            start, end = erasure._find_unallocated_range(os.pread(file.fileno(), 4096, offset))
            os.pwrite(file.fileno(), (text.encode() * 4096)[: end - start], offset + start)


@pytest.mark.parametrize(
    ("module", "step"), [(feedback, "delete_last_answers"), (erasure, "scrub_unused_space"), (time, "sleep")]
)
def test_interrupted_removal_keeps_or_erases_the_whole_session(
    module, step, storage_env, words_by_session, home_directory, monkeypatch
):
    session_id, word = words_by_session.popitem()
    write_stale_copies(storage_env, word)

    def raise_interrupt(_argument):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(module, step, raise_interrupt)
        sessions.remove_session(storage_env, session_id)
    is_kept = bool(sessions.search_sessions(storage_env, word).sessions)
    assert is_kept == (step == "delete_last_answers")
    if is_kept:
        sessions.remove_session(storage_env, session_id)
    assert not find_traces(home_directory, word[4:])
    check_integrity(storage_env)


def test_scrub_overwrites_only_unallocated_space(storage_env, words_by_session, home_directory):
    write_stale_copies(storage_env, "stale copy")
    check_integrity(storage_env)
    assert find_traces(home_directory, "stale copy")
    erasure.scrub_unused_space(storage_env)
    assert not find_traces(home_directory, "stale copy")
    check_integrity(storage_env)


@pytest.mark.parametrize("entry", [b"\1\0\0\0\0", b"\2\0\0\0\0", b"\3\0\0\0\7", b"\4\0\0\0\7", b"\5\0\0\0\7"])
def test_pointer_map_page_is_not_scrubbed(entry):
    assert erasure._find_unallocated_range(entry * 819 + b"\0") == (0, 0)


def test_scrub_covers_pages_that_move_between_batches(storage_env, home_directory, monkeypatch):
    unsaved = create_conversation(storage_env, 2)
    unsaved.save_turn(create_turn("filler " * 50_000), "m", 20)
    create_saved_session(storage_env, *[create_turn("word " * 500)] * 20)
    write_stale_copies(storage_env, "stale copy")
    monkeypatch.setattr(erasure, "_MAX_BATCH_BYTES", 65536)
    monkeypatch.setattr(time, "sleep", lambda _seconds: unsaved.clear_turns())
    erasure.scrub_unused_space(storage_env)
    assert not find_traces(home_directory, "stale copy")
    check_integrity(storage_env)


def test_removal_shrinks_the_file(storage_env, words_by_session):
    original_size = os.path.getsize(get_database_path(storage_env))
    sessions.remove_session(storage_env, create_saved_session(storage_env, create_turn("large " * 200_000)))
    assert os.path.getsize(get_database_path(storage_env)) < original_size + 20_000
