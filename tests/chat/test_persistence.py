import json
import os
import signal
import threading

import pytest

from tests.support.programs import require_program
from tests.support.server import MockResponse, encode_chat_text
from tests.support.stored_conversations import get_permission_prefix, write_legacy_session
from tests.support.terminal import CTRL_D, ENTER, open_shell


def get_user_messages(request):
    return [message["content"] for message in request.body["messages"] if message["role"] == "user"]


def export_user_messages(run_q):
    exported = json.loads(run_q("sessions", "export", "2", "--json").stdout)
    return [message["content"] for message in exported["turns"] if message["role"] == "user"]


def test_chat_and_shell_questions_share_context_window_and_session(user_env, model_server, run_q, config_path):
    config_path.write_text('{"contextMessages": 4}')
    with open_shell("bash", user_env) as terminal:
        for question in ("one", "two", "three"):
            terminal.run_command(f"q {question}")
        terminal.send_keys("q" + ENTER)
        terminal.wait_for_text("0 tokens")
        terminal.send_keys("four" + ENTER)
        terminal.wait_for_text("18 tokens")
        terminal.submit_keys(CTRL_D)
        terminal.run_command("q five")
    assert [get_user_messages(request) for request in model_server.requests[3:]] == [
        ["two", "three", "four"],
        ["three", "four", "five"],
    ]
    assert export_user_messages(run_q) == ["one", "two", "three", "four", "five"]


def test_kill_during_answer_preserves_completed_turns(start_chat, model_server, run_q):
    model_server.responses = [
        "1",
        "2",
        MockResponse([encode_chat_text("Half of "), unblock_event := threading.Event()]),
    ]
    terminal = start_chat()
    terminal.send_keys("one" + ENTER + "two" + ENTER + "three" + ENTER)
    terminal.wait_for_text("Half of")
    os.kill(terminal.pid, signal.SIGKILL)
    terminal.wait_for_exit()
    unblock_event.set()
    assert export_user_messages(run_q) == ["one", "two"]
    start_chat("--continue").send_line("again")
    assert get_user_messages(model_server.requests[-1]) == ["one", "two", "again"]


def test_resumed_session_prints_last_turns_and_keeps_provider(start_chat, model_server, config_path, home_directory):
    config_path.write_text(json.dumps({"baseUrls": {"ollama": f"{model_server.url}/ollama"}}))
    first = start_chat("-m", "ollama/gpt-oss", OPENAI_API_KEY="o")
    for line in ("one", "two", "three", "four"):
        first.send_line(line)
    first.exit_chat()
    (session,) = (home_directory / ".local/state/q/session-ids").read_text().split()

    second = start_chat("--resume", session[:-1], OPENAI_API_KEY="o")
    assert second.screen_lines[:3] == [f"Resuming {session}, after 1 earlier turn.", "q> two", "The answer."]
    second.send_line("five")
    start_chat("--continue", "-m", "other").send_line("six")
    models = [(request.path.split("/")[1], request.body["model"]) for request in model_server.requests[-2:]]
    assert models == [("ollama", "gpt-oss"), ("v1", "other")]


def test_imported_session_falls_back_to_default_model(start_chat, model_server, home_directory, run_q):
    write_legacy_session(
        home_directory, "20260314-091502-7f3a", "old question", "Old answer.", model="anthropic/claude-haiku-5-5"
    )
    terminal = start_chat("--resume", "20260314")
    assert "Your usual model answers instead." in terminal.screen_text
    terminal.send_line("new question")
    assert (
        get_user_messages(model_server.requests[0]) == export_user_messages(run_q) == ["old question", "new question"]
    )


def test_resumed_session_does_not_bypass_gateway(start_chat, model_server, home_directory):
    write_legacy_session(home_directory, "20260314-091502-7f3a", "old question", "Old answer.")
    start_chat("--continue", OPENAI_API_KEY="o").send_line("new question")
    assert [(request.path, request.body["model"]) for request in model_server.requests] == [
        ("/v1/chat/completions", "test-model")
    ]


def test_read_only_home_keeps_conversation_in_memory(start_chat, model_server, home_directory):
    home_directory.chmod(0o500)
    terminal = start_chat(command_prefix=get_permission_prefix())
    outputs = [terminal.send_line(line) for line in ("one", "/retry", "two")]
    terminal.exit_chat()
    home_directory.chmod(0o700)
    assert all(output.startswith("The answer.") and "not remembered" in output for output in outputs)
    assert get_user_messages(model_server.requests[-1]) == ["one", "two"]


@pytest.mark.parametrize("final_input", ["five", CTRL_D])
def test_failed_writes_are_retried_when_disk_is_writable(final_input, start_chat, model_server, home_directory, run_q):
    terminal = start_chat(command_prefix=get_permission_prefix())
    terminal.send_line("one")
    (state_directory := home_directory / ".local/state/q").chmod(0o500)
    for line in ("/retry", "two", "/retry", "/new", "three", "four"):
        terminal.send_line(line)
    state_directory.chmod(0o700)
    expected_messages = [["one"], ["one"], ["one", "two"], ["one", "two"], ["three"], ["three", "four"]]
    assert [get_user_messages(request) for request in model_server.requests] == expected_messages
    if final_input != CTRL_D:
        assert terminal.send_line(final_input) == "The answer."
    terminal.exit_chat()
    listed_sessions = [line.split("  ")[-2:] for line in run_q("sessions", "list").stdout.splitlines()]
    assert listed_sessions == [["2 turns" if final_input == CTRL_D else "3 turns", "three"], ["2 turns", "one"]]


def test_chat_answers_when_disk_is_full(start_chat, model_server):
    start_chat().send_line("makes the file")
    terminal = start_chat(command_prefix=[require_program("sh"), "-c", 'ulimit -f 0; exec "$@"', "sh"])
    output = terminal.send_line("one")
    assert (output.startswith("The answer."), "not remembered" in output) == (True, True)
    terminal.exit_chat()
