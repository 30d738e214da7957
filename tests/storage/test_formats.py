"""The samples were written by released code. Add one for each new version, and never change the old ones."""

import itertools
import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from q.platform.process_identity import ShellIdentity
from q.storage import database, erasure, sessions
from q.storage.conversation import Conversation
from q.storage.migrations import VERSION
from tests.conftest import run_detached
from tests.support.programs import BIN_DIRECTORY
from tests.support.stored_conversations import (
    create_saved_session,
    create_turn,
    find_traces,
    get_permission_prefix,
    write_legacy_session,
)

SAMPLES = Path(__file__).with_name("samples")


def install_sample_database(version, database_path):
    """Copy the sample of `version` to `database_path`, and return the stored turns of each saved session."""
    with closing(sqlite3.connect(database_path)) as connection:
        if version == 1:
            connection.executescript((SAMPLES / "conversations-1.sql").read_text())
        else:
            shutil.copyfile(SAMPLES / f"conversations-{version}.db", database_path)
        assert connection.execute("PRAGMA user_version").fetchone() == (version,)
        turns_by_session = {}
        for session_id, messages in connection.execute(
            "SELECT conversation, messages FROM turns JOIN conversations c ON c.id = conversation"
            " WHERE saved ORDER BY turns.id"
        ):
            turns_by_session.setdefault(session_id, []).append(json.loads(messages))
        return turns_by_session


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_database_of_each_version_loads_completely(version, database_path, storage_env, run_q):
    turns_by_session = install_sample_database(version, database_path)
    assert (
        {line.split()[0] for line in run_q("sessions", "list").stdout.splitlines()} == turns_by_session.keys() != set()
    )
    for session_id, turns in turns_by_session.items():
        assert [
            [message.to_json() for message in turn] for turn in sessions.load_session(storage_env, session_id).turns
        ] == turns
    assert "東京の天気" in run_q("sessions", "search", "天気", "cafe").stdout
    unsaved = Conversation(storage_env, ShellIdentity("laptop", 4002, "boot+20.00"))
    unsaved.save_turn(create_turn("more"), "m", 20)
    assert unsaved.load_window(20) == [create_turn("a one-shot", "Not in a chat."), create_turn("more")]


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_removal_erases_text_from_each_version(version, is_large, database_path, storage_env, monkeypatch):
    if is_large:
        monkeypatch.setattr(erasure, "_MAX_BATCH_ROWS", 1)
        monkeypatch.setattr(erasure, "_MAX_BATCH_BYTES", 8192)
    session_ids = list(install_sample_database(version, database_path))
    assert find_traces(database_path.parent, "東京")
    for session_id in session_ids:
        sessions.remove_session(storage_env, session_id)
    assert not any(find_traces(database_path.parent, text) for text in ("天", "cafe", "東"))
    with closing(sqlite3.connect(database_path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert is_large or connection.execute("PRAGMA freelist_count").fetchone() == (0,)


@pytest.mark.parametrize("table", ["next_words", "previous_words"])
def test_removal_erases_index_copy_of_interrupted_version_2_removal(table, database_path, storage_env):
    session_ids = list(install_sample_database(2, database_path))
    with closing(sqlite3.connect(database_path)) as connection:
        connection.executescript(
            f"CREATE VIRTUAL TABLE {table} USING fts5 (text, columnsize = 0);"
            f" INSERT INTO {table} (rowid, text) SELECT rowid, text FROM words"
        )
    for session_id in session_ids:
        sessions.remove_session(storage_env, session_id)
    assert not any(find_traces(database_path.parent, text) for text in ("天", "cafe", "東"))


def list_sessions_until_statement(storage_env, statement_count):
    """List the sessions in a child that exits before SQL statement `statement_count`. Return True if it finished."""
    if pid := os.fork():
        exit_status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert exit_status in (0, 9)
        return exit_status == 0
    counter, connect_database = itertools.count(), database._connect_database

    def connect_traced_database(path):
        connection = connect_database(path)
        connection.set_trace_callback(lambda _: next(counter) == statement_count and os._exit(9))
        return connection

    try:
        database._connect_database = connect_traced_database
        sessions.list_sessions(storage_env)
        os._exit(0)
    finally:
        os._exit(1)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("version", range(1, VERSION))
def test_upgrade_interrupted_at_any_statement_loses_nothing(version, database_path, storage_env):
    for statement_count in itertools.count():
        for path in database_path.parent.iterdir():
            path.unlink()
        turns_by_session = install_sample_database(version, database_path)
        has_finished = list_sessions_until_statement(storage_env, statement_count)
        assert {
            session_id: [
                [message.to_json() for message in turn] for turn in sessions.load_session(storage_env, session_id).turns
            ]
            for session_id, *_ in sessions.list_sessions(storage_env).sessions
        } == turns_by_session
        assert len(sessions.search_sessions(storage_env, "天気 cafe").sessions) == 1
        with closing(sqlite3.connect(database_path)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        if has_finished:
            break
    assert statement_count > 20


def test_version_1_config_loads_completely(config_path, run_q):
    shutil.copyfile(SAMPLES / "config-1.json", config_path)
    original_content = json.loads(config_path.read_text())
    assert "claude-haiku-5-5" in run_q("model").stdout
    assert "build_state" in run_q("tools", "list").stdout
    assert run_q("feature", "think", "off").returncode == 0
    assert json.loads(config_path.read_text()) == {
        **original_content,
        "features": {**original_content["features"], "think": False},
    }


@pytest.mark.parametrize("version", [0, 1])
def test_concurrent_processes_create_or_migrate_database(version, database_path, user_env, home_directory):
    session_count = len(install_sample_database(version, database_path) if version else ()) + 1
    write_legacy_session(home_directory, "20260314-091502-7f3a", "once", "only")
    pipe_options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    processes = [
        subprocess.Popen([BIN_DIRECTORY / "q", "sessions", "list"], env=user_env, **pipe_options) for _ in range(8)
    ]
    (output,) = {process.communicate()[0] for process in processes}
    assert (len(output.splitlines()), "1 turn  once" in output) == (session_count, True)


def test_remove_succeeds_while_another_process_holds_version_1_database(database_path, home_directory, run_q):
    first_session_id, _ = install_sample_database(1, database_path)
    holder_program = (
        "import sqlite3, sys; d = sqlite3.connect(sys.argv[1]); print(*d.execute('SELECT 1 FROM turns')); input()"
    )
    pipe_options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [BIN_DIRECTORY / "python", "-uc", holder_program, database_path], **pipe_options
    ) as holder_process:
        holder_process.stdout.readline()
        assert run_q("sessions", "rm", first_session_id).returncode == 0
        assert not find_traces(home_directory, "No space left")
        holder_process.communicate(b"\n")


def test_newer_database_is_rejected_and_unchanged(database_path, storage_env, home_directory, run_script, model_server):
    session_id = create_saved_session(storage_env, create_turn("hello"))
    with closing(sqlite3.connect(database_path)) as connection:
        connection.executescript(f"PRAGMA journal_mode = WAL; PRAGMA user_version = {VERSION + 1}")
    write_legacy_session(home_directory, "20260314-091502-7f3a", "a", "b")
    original_content = database_path.read_bytes()
    result = run_script(f"q sessions list; q sessions search hello; q sessions rm {session_id}; q reset; q hi")
    assert (result.stdout, result.stderr.count("newer q"), database_path.read_bytes()) == (
        "The answer.\n",
        5,
        original_content,
    )


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_read_only_database_supports_list_and_search(version, database_path, user_env, home_directory):
    turns_by_session = install_sample_database(version, database_path)
    write_legacy_session(home_directory, "20260314-091502-7f3a", "天気 upstream", "b")
    database_path.chmod(0o400)
    database_path.parent.chmod(0o500)
    original_content = database_path.read_bytes()
    list_result, search_result, remove_result = (
        run_detached([*get_permission_prefix(), BIN_DIRECTORY / "q", "sessions", *arguments], user_env, home_directory)
        for arguments in (["list"], ["search", "天気"], ["rm", "20260314"])
    )
    database_path.parent.chmod(0o700)
    assert (len(list_result.stdout.splitlines()), len(search_result.stdout.splitlines())) == (
        len(turns_by_session) + 1,
        2,
    )
    assert (remove_result.returncode, "Cannot use" in remove_result.stderr, database_path.read_bytes()) == (
        1,
        True,
        original_content,
    )


def test_full_disk_keeps_answer_and_previous_turns(run_script, model_server):
    result = run_script("q one; ulimit -f 0; q two", "bash")
    assert (result.stdout, "not remembered" in result.stderr) == ("The answer.\n" * 2, True)
    assert [message["content"] for message in model_server.requests[1].body["messages"][1:]] == [
        "one",
        "The answer.",
        "two",
    ]
