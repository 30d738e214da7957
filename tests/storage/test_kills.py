import os
import random
import signal
import sqlite3
import time
from contextlib import closing

import pytest

from q.storage import sessions
from tests.support.stored_conversations import create_conversation, create_saved_session, create_turn


def write_turns_until_killed(storage_env, worker_index, report_descriptor):
    for number in range(10**6):
        create_conversation(storage_env, 2).save_turn(create_turn(f"{worker_index}.{number}", "answer " * 900), "m", 20)
        os.write(report_descriptor, f"{worker_index}.{number}\n".encode())
        if number % 2:
            sessions.remove_session(storage_env, create_saved_session(storage_env, create_turn("passing")))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_random_kills_lose_no_committed_turn(storage_env, database_path):
    random_source = random.Random(8)
    for _ in range(20):
        session_id, committed_questions = create_conversation(storage_env, 2).save_as_session(), []
        for worker_index in range(10):
            reader, writer = os.pipe()
            if not (pid := os.fork()):
                try:
                    write_turns_until_killed(storage_env, worker_index, writer)
                finally:
                    os._exit(1)
            os.close(writer)
            with open(reader) as reports:
                committed_questions.append(reports.readline().strip())
                time.sleep(random_source.random() * 0.02)  # randomizes the time of the kill
                os.kill(pid, signal.SIGKILL)
                committed_questions += reports.read().split()
            assert os.WIFSIGNALED(os.waitpid(pid, 0)[1])
        assert set(committed_questions) <= {
            turn[0].text_content for turn in sessions.load_session(storage_env, session_id).turns
        }
        assert [
            matched_id for matched_id, *_ in sessions.search_sessions(storage_env, committed_questions[-1]).sessions
        ] == [session_id]
        with closing(sqlite3.connect(database_path)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        sessions.remove_session(storage_env, session_id)
