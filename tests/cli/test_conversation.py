import json
import sqlite3
import sys
from contextlib import closing

import pytest

from tests.support.server import MockResponse, create_error_response, encode_chat_text


def list_user_messages(request):
    return [message["content"] for message in request.body["messages"] if message["role"] == "user"]


@pytest.fixture
def database_path(home_directory):
    return home_directory / ".local/state/q/conversations.db"


@pytest.mark.parametrize("shell", ["zsh", "bash"])
def test_pipelines_subshells_and_programs_share_shell_conversation(shell, run_script, model_server):
    python = f'{sys.executable} -c \'import subprocess; subprocess.run(["q", "six"])\''
    run_script(f"q one; q two | cat; x=$(q three; :); (q four; :) | cat; echo five | xargs q; {python}", shell)
    assert list_user_messages(model_server.requests[-1]) == ["one", "two", "three", "four", "five", "six"]


def test_other_shells_and_scripts_have_separate_conversations(run_script, model_server, home_directory):
    (home_directory / "tool").write_text("#!/bin/sh\nq script\n:\n")
    (home_directory / "tool").chmod(0o755)
    run_script("q one; ./tool; bash -c 'q nested; :'; q two")
    run_script("q other")
    assert [list_user_messages(request) for request in model_server.requests] == [
        ["one"],
        ["script"],
        ["nested"],
        ["one", "two"],
        ["other"],
    ]


def test_log_follows_answer_in_zvchei_format(run_script, model_server):
    answer, _, text = run_script("echo piped | q -l count").stdout.partition("\n")
    system, *rest = json.loads(text)
    assert (answer, system["role"]) == ("The answer.", "system")
    assert text.startswith('[\n    {\n        "role"')
    assert rest == [
        {
            "role": "user",
            "parts": [{"text": part, "type": "text/plain"} for part in ("count", "<stdin>\npiped\n</stdin>")],
        },
        {"role": "model", "parts": [{"text": "The answer.", "type": "text/plain"}]},
    ]


def test_parsed_log_is_provider_request_body(run_script, model_server):
    body = json.loads(run_script("q one >/dev/null; q -lp -m gemini/gemini-3.8-flash").stdout)
    assert body["contents"][1] == {"role": "model", "parts": [{"text": "The answer."}]}


def test_window_holds_twenty_messages_and_then_moves_in_one_step(run_script, model_server):
    run_script("for n in $(seq 12); do q $n; done")
    assert list_user_messages(model_server.requests[-2]) == [str(number) for number in range(1, 12)]
    assert list_user_messages(model_server.requests[-1]) == [str(number) for number in range(8, 13)]


def test_only_reset_clears_and_only_plain_questions_extend_conversation(run_script, model_server):
    run_script("q a; q --no-context b; q --json c; q --dry-run -r x; q d; q -r e; q reset; q f; q -r; q g")
    assert ["".join(list_user_messages(request)) for request in model_server.requests] == [
        "a",
        "b",
        "c",
        "ad",
        "e",
        "f",
        "g",
    ]


def test_incomplete_turn_is_not_stored(run_script, model_server):
    model_server.responses = [MockResponse([encode_chat_text("Half")])]
    run_script("q one; q two")
    assert list_user_messages(model_server.requests[-1]) == ["two"]


def test_context_length_error_is_retried_once_with_less_input(run_script, model_server):
    context_length_error = create_error_response(400, {"code": "context_length_exceeded"})
    model_server.responses = ["1", "2", context_length_error, "3", context_length_error, context_length_error]
    result = run_script("q a; q b; q c; seq 9000 | q d; q e")
    assert result.stdout == "1\n2\n3\nThe answer.\n"
    assert list_user_messages(model_server.requests[3]) == ["b", "c"]
    assert (
        len(model_server.requests[5].last_message_content) < 7000 < len(model_server.requests[4].last_message_content)
    )
    assert "without older turns" in result.stderr


def test_conversation_is_private_and_erased_after_shell_exits(run_script, model_server, database_path):
    run_script("q my-private-words")
    assert (database_path.stat().st_mode & 0o777, database_path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert b"my-private-words" in database_path.read_bytes()
    run_script("q hi")
    assert not any(b"my-private-words" in path.read_bytes() for path in database_path.parent.iterdir())


def test_reused_pid_starts_new_conversation(run_script, model_server, database_path):
    statement = "UPDATE shells SET started = 1"
    change = f"import sqlite3; d = sqlite3.connect('{database_path}'); d.execute('{statement}'); d.commit()"
    run_script(f'q one; {sys.executable} -c "{change}"; q two')
    assert list_user_messages(model_server.requests[-1]) == ["two"]


def test_parallel_questions_lose_no_turn(run_script, model_server):
    result = run_script("for n in $(seq 8); do q $n >/dev/null & done; wait; q -l")
    assert (len(json.loads(result.stdout)), result.stderr) == (17, "")


def test_question_is_answered_with_unusable_database(run_script, model_server, database_path):
    run_script("q one")
    with closing(sqlite3.connect(database_path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    assert "newer q" in run_script("q two").stderr
    database_path.write_text("not a database" * 100)
    result = run_script("q three")
    assert (result.stdout, database_path.read_text()) == ("The answer.\n", "not a database" * 100)
    assert "damaged" in result.stderr
