"""The terminal's screen while an answer streams."""

import threading

import pytest

from tests.support.server import CHAT_END, MockResponse, encode_chat_text
from tests.support.terminal import CTRL_C, CTRL_D, ENTER, open_shell


def test_spinner_runs_until_first_token_and_is_erased(user_env, model_server):
    first_token_event = threading.Event()
    model_server.default_response = MockResponse(
        [first_token_event, encode_chat_text("```sh\necho 'hi'\n```"), CHAT_END]
    )
    with open_shell("zsh", user_env) as terminal:
        terminal.send_keys("q hi" + ENTER)
        terminal.wait_until(lambda: "⠙".encode() in terminal.raw or not terminal.screen_lines)
        first_token_event.set()
        assert terminal.submit_keys("") == "echo 'hi'"
        assert b"\x1b[32m'hi'" in terminal.raw


@pytest.mark.parametrize("variables", [{"NO_COLOR": "1"}, {"TERM": "dumb"}])
def test_disabled_color_prints_raw_markdown(variables, user_env, model_server):
    model_server.default_response = "**bold**"
    with open_shell("bash", user_env | variables) as terminal:
        assert terminal.run_command("q hi").splitlines()[-1] == "**bold**"


def test_resize_does_not_duplicate_scrollback(user_env, model_server):
    resized_event, lines = threading.Event(), [f"line {number}" for number in range(200)]
    chunks = [encode_chat_text(f"**{line}**\n") for line in lines]
    model_server.default_response = MockResponse([*chunks[:100], resized_event, *chunks[100:], CHAT_END])
    with open_shell("bash", user_env, tmux=True, rows=24) as terminal:
        terminal.send_keys("q long" + ENTER)
        terminal.wait_for_text("line 99")
        terminal.resize_window(20, 60)
        resized_event.set()
        terminal.wait_for_prompt()
        assert [line for line in terminal.screen_lines if line.startswith("line")] == lines


def test_ctrl_c_during_answer_stops_shell_loop_and_saves_nothing(shell_name, user_env, model_server):
    model_server.responses = [MockResponse([encode_chat_text("Once upon a "), threading.Event()])]
    with open_shell(shell_name, user_env) as terminal:
        terminal.send_keys("for n in 1 2 3; do q story; done" + ENTER)
        terminal.wait_for_text("Once upon")
        assert "Traceback" not in terminal.submit_keys(CTRL_C)
        assert terminal.run_command("echo $?") == "130"
        terminal.run_command("q next")
    assert [request.body["messages"][1]["content"] for request in model_server.requests] == ["story", "next"]


def test_chat_accepts_pipe_and_paste_and_session_outlives_shell(user_env, model_server, run_q):
    pasted_text = "\n".join(f"  row {number}" for number in range(300)).strip()
    with open_shell("bash", user_env) as terminal:
        terminal.send_keys("echo notes | q chat" + ENTER)
        terminal.wait_until(lambda: terminal.screen_lines[-1] == "q>")
        terminal.paste_text(pasted_text)
        terminal.send_keys(ENTER)
        terminal.wait_until(lambda: terminal.screen_lines[-4:] == ["The answer.", "", "test-model · 18 tokens", "q>"])
        terminal.send_keys(CTRL_D)
        terminal.wait_for_prompt()
    assert model_server.requests[0].last_message_content == f"{pasted_text}\n\n<stdin>\nnotes\n</stdin>"

    session = run_q("sessions", "list").stdout.split()[0]
    with open_shell("zsh", user_env) as terminal:
        terminal.run_command("q unrelated")
        terminal.send_keys(f"q chat --resume {session[:10]}" + ENTER)
        terminal.wait_until(lambda: terminal.screen_lines[-1] == "q>")
        terminal.send_keys("go on" + ENTER)
        terminal.wait_until(
            lambda: terminal.screen_lines[-5:-3] == ["q> go on", "The answer."] and terminal.screen_lines[-1] == "q>"
        )
    assert [message["content"][:5] for message in model_server.requests[-1].body["messages"][1:]] == [
        "row 0",
        "The a",
        "go on",
    ]
    assert "go on" in run_q("sessions", "show", session).stdout
    run_q("sessions", "rm", session)
    assert run_q("sessions", "list").stdout == ""
