import os
import re
import signal
import termios
import threading

import pytest

from tests.support.programs import BIN_DIRECTORY
from tests.support.server import CHAT_END, MockResponse, ToolCallResponse, create_error_response, encode_chat_text
from tests.support.terminal import CTRL_C, CTRL_D, ENTER, ESCAPE, UP, Pty, open_shell


def get_questions(server):
    return [request.last_message_content for request in server.requests]


def test_status_line_shows_model_and_tokens_outside_scrollback(start_chat, model_server):
    terminal = start_chat()
    assert terminal.status_line == "test-model · 0 tokens"
    assert [terminal.send_line("one"), terminal.send_line("two")] == ["The answer."] * 2
    assert terminal.screen_text.endswith(
        "leaves.\nq> one\nThe answer.\n\nq> two\nThe answer.\n\ntest-model · 36 tokens\nq>"
    )
    assert b"\x1b[6n" not in terminal.raw


def test_status_line_shows_default_model_before_first_question(start_chat):
    terminal = start_chat(ANTHROPIC_API_KEY="a-key")
    terminal.wait_until(lambda: terminal.status_line.startswith("claude-"))


@pytest.mark.parametrize(
    ("variables", "expected_status"),
    [
        ({"Q_MODEL": "ollama/gpt-oss"}, "gpt-oss · 0 tokens"),
        ({"Q_MODEL": "ollama/gpt-oss", "Q_BASE_URL": "http://127.0.0.1:9/v1"}, "ollama/gpt-oss · 0 tokens"),
        ({}, "0 tokens"),
    ],
)
def test_status_line_shows_resolved_model_name(variables, expected_status, start_chat):
    assert start_chat(**variables).status_line == expected_status


@pytest.mark.parametrize("keys", ["exit\r", "quit\n", "Exit\r", "/exit\r", "/quit\r", CTRL_D])
def test_exit_restores_terminal_mode(keys, start_chat, model_server):
    terminal = start_chat()
    terminal.send_keys(keys)
    assert (terminal.wait_for_exit(), model_server.requests) == (0, [])
    assert termios.tcgetattr(terminal.process.child_fd)[3] & (termios.ECHO | termios.NOFLSH) == termios.ECHO
    assert terminal.raw.rfind(b"\x1b[?2004l") > terminal.raw.rfind(b"\x1b[?2004h")


def test_ctrl_d_typed_before_first_prompt_exits(user_env, model_server):
    with Pty([BIN_DIRECTORY / "q", "chat"], user_env) as terminal:
        terminal.send_keys(f"one{ENTER}{CTRL_D}")
        assert (terminal.wait_for_exit(), get_questions(model_server)) == (0, ["one"])


@pytest.mark.parametrize("exit_keys", [f"exit{ENTER}", CTRL_D])
def test_input_typed_after_exit_goes_to_shell(exit_keys, user_env, model_server):
    with open_shell("bash", user_env) as terminal:
        terminal.send_keys(f"q chat{ENTER}")
        terminal.wait_for_text("0 tokens")
        terminal.send_keys(f"one{ENTER}{exit_keys}echo $((6 * 7))nd{ENTER}")
        terminal.wait_for_text("42nd")
    assert get_questions(model_server) == ["one"]


def test_enter_resends_failed_message_unless_typed_ahead(start_chat, model_server):
    model_server.responses = [create_error_response(400, {"message": "no"})] * 2
    terminal = start_chat()
    terminal.send_keys(f"one{ENTER}{ENTER}")
    terminal.wait_for_chat_prompt(2)
    assert "Enter or /retry" in terminal.send_line("two")
    assert [terminal.send_line(""), terminal.send_line("")] == ["The answer.", ""]
    assert get_questions(model_server) == ["one", "two", "two"]


def test_multiline_input_is_one_message(start_chat, model_server):
    terminal = start_chat()
    pasted_text = "/new\n" + "\n".join(f"\t行 {number}  " for number in range(300)) + "\\"
    terminal.send_line(f"a{ESCAPE}{ENTER}b\\{ENTER}c")
    terminal.paste_text(pasted_text)
    terminal.send_keys(ENTER)
    terminal.wait_until(lambda: len(model_server.requests) == 2)
    assert get_questions(model_server) == ["a\nb\nc", pasted_text]


def test_ctrl_c_discards_line_or_cancels_answer_without_exiting(start_chat, model_server):
    model_server.responses = [MockResponse([encode_chat_text("Once upon "), unblock_event := threading.Event()])]
    terminal = start_chat()
    terminal.send_keys("dropped" + CTRL_C)
    terminal.wait_for_chat_prompt(1)
    terminal.send_keys("story" + ENTER)
    terminal.wait_for_text("Once upon")
    terminal.send_keys(CTRL_C)
    terminal.wait_for_chat_prompt(2)
    unblock_event.set()
    assert terminal.send_line("/retry") == "The answer."
    assert [len(request.body["messages"]) for request in model_server.requests] == [2, 2]
    assert get_questions(model_server) == ["story", "story"]


def test_sigint_between_prompts_never_crashes(start_chat, model_server):
    terminal = start_chat()
    terminal.send_keys(ENTER * 30)

    def send_interrupts():
        for _ in range(200):
            os.kill(terminal.pid, signal.SIGINT)
            os.sched_yield()
        return terminal.screen_text.count("q>") > 30

    terminal.wait_until(send_interrupts)
    terminal.wait_for_chat_prompt(30)
    assert terminal.send_line("one") == "The answer."
    assert not re.search("Traceback|Warning|Exception", terminal.screen_text)


def test_typeahead_is_preserved_and_not_echoed_during_answer(start_chat, model_server):
    model_server.responses = [
        MockResponse(
            [encode_chat_text("Once upon "), resume_event := threading.Event(), encode_chat_text("a time."), CHAT_END]
        )
    ]
    terminal = start_chat()
    terminal.send_keys("story" + ENTER)
    terminal.wait_for_text("Once upon")
    terminal.paste_text("two\rlines")
    terminal.send_keys(ENTER + "unfinished")
    resume_event.set()
    terminal.wait_until(lambda: terminal.screen_lines[-1] == "q> unfinished")
    assert (terminal.screen_lines[2], get_questions(model_server)) == ("Once upon a time.", ["story", "two\nlines"])


def test_typeahead_is_preserved_and_does_not_approve_command(start_chat, model_server, home_directory):
    tool_response = ToolCallResponse([("console", {"command": "touch ran"})]).create_response("/chat/completions")
    model_server.responses = [
        MockResponse([encode_chat_text("Wait "), resume_event := threading.Event(), *tool_response.chunks])
    ]
    terminal = start_chat("-t", "console")
    terminal.send_keys("do it" + ENTER)
    terminal.wait_for_text("Wait")
    terminal.send_keys("y" + ENTER)
    resume_event.set()
    terminal.wait_for_text("Run it?")
    terminal.send_keys("no" + ENTER)
    terminal.wait_until(lambda: len(model_server.requests) == 3)
    assert (
        model_server.requests[2].last_message_content,
        (home_directory / "ran").exists(),
        "[N]o: no" in terminal.screen_text,
    ) == ("y", False, True)


def test_history_persists_redacted_until_session_is_removed(start_chat, model_server, run_q):
    first = start_chat()
    first.send_line("my key is sk-" + "a1B2" * 8)
    first.exit_chat()
    second = start_chat()
    second.send_keys(UP)
    second.wait_until(lambda: second.screen_lines[-1] == "q> my key is [REDACTED]")
    run_q("sessions", "rm", "2")
    third = start_chat()
    third.send_line(UP + "nothing came back")
    assert model_server.requests[-1].last_message_content == "nothing came back"


def test_tab_completes_commands_and_models(start_chat, model_server):
    terminal = start_chat()
    terminal.send_keys("/mo")
    terminal.wait_for_text("show or change the model")
    terminal.send_keys("\t")
    terminal.wait_for_text("q> /model")
    terminal.send_keys(" claude-h")
    terminal.wait_for_text("Anthropic")
    terminal.send_keys("\t")
    terminal.wait_for_text("q> /model claude-haiku-5-5")
    assert not re.search(rb"\x1b\[[\d;]*\b[34]8;", terminal.raw), "only the terminal's own colors"


def test_tab_completes_before_next_key_is_handled(start_chat, model_server):
    assert start_chat().send_line("/thi\t of\t") == "Thinking is off."


def test_no_color_disables_styles(start_chat, model_server):
    terminal = start_chat(NO_COLOR="1")
    terminal.send_line("hello")
    assert set(re.findall(rb"\x1b\[([\d;]*)m", terminal.raw)) <= {b"0"}


def test_dumb_terminal_gets_no_escape_sequence(start_chat, model_server):
    terminal = start_chat(TERM="dumb")
    terminal.send_line("hello")
    terminal.send_line("/clear")
    terminal.exit_chat()
    assert (get_questions(model_server), b"The answer." in terminal.raw, b"\x1b" in terminal.raw) == (
        ["hello"],
        True,
        False,
    )


@pytest.mark.parametrize(
    ("options", "expected_error"),
    [
        (["--continue"], "no saved session"),
        (["--resume", "x"], "No session"),
        (["--role", "absent"], "absent"),
        (["-f", "absent.txt"], "absent.txt"),
    ],
)
def test_invalid_option_fails_before_prompt(options, expected_error, user_env):
    with Pty([BIN_DIRECTORY / "q", "chat", *options], user_env) as terminal:
        assert (terminal.wait_for_exit(), expected_error in terminal.screen_text) == (1, True)
