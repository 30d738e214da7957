import base64
import json
import re
import sys

import pytest

from tests.support.linux import needs_capture
from tests.support.programs import BIN_DIRECTORY
from tests.support.server import MockResponse, ToolCallResponse, create_error_response
from tests.support.terminal import ENTER, UP, Tmux, open_shell


def get_message_contents(request):
    return [message["content"] for message in request.body["messages"][1:]]


def test_path_is_sent_as_message_and_command_typo_is_not(start_chat, model_server):
    terminal = start_chat()
    assert "Did you mean /model?" in terminal.send_line("/modle gpt-6-luna")
    assert "/help lists them" in terminal.send_line("/nonsense")
    assert "takes no argument" in terminal.send_line("/new idea")
    assert "/sessions" in terminal.send_line("/help")
    messages = ["/tmp is full", "/bin/sh: not found", " /new idea", "exit codes"]
    for message in messages:
        terminal.send_line(message)
    assert [request.last_message_content for request in model_server.requests] == messages


def test_provider_error_preserves_message_and_attachment(start_chat, model_server, home_directory):
    (home_directory / "notes.txt").write_text("remember this")
    model_server.responses = [create_error_response(400, {"message": "Not today"})]
    terminal = start_chat("-f", "notes.txt")
    assert "Not today" in terminal.send_line("sum up")
    assert terminal.status_line.endswith("+ 1 file")
    terminal.send_line("/retry")
    terminal.send_line(UP + UP)
    first, retried, last = model_server.requests
    assert (
        get_message_contents(retried),
        "remember this" in first.last_message_content,
        last.last_message_content,
    ) == (
        get_message_contents(first),
        True,
        "sum up",
    )


def test_retry_replaces_last_answer(start_chat, model_server):
    model_server.responses = ["First.", create_error_response(400, {"message": "No"}), "Second."]
    terminal = start_chat()
    assert "no earlier question" in terminal.send_line("/retry")
    for line in ("one", "/retry", "/retry", "two"):
        terminal.send_line(line)
    assert [get_message_contents(request) for request in model_server.requests] == [["one"]] * 3 + [
        ["one", "Second.", "two"]
    ]


def test_retry_preserves_turn_of_other_chat_in_same_session(start_chat, model_server):
    first = start_chat()
    first.send_line("mine")
    start_chat("--continue").send_line("theirs")
    first.send_line("/retry")
    assert get_message_contents(model_server.requests[-1])[::2] == ["mine", "theirs", "mine"]


def test_provider_switch_preserves_tool_calls(start_chat, model_server):
    model_server.responses = [ToolCallResponse([("dice", {"sides": 8})]), "You threw."]
    terminal = start_chat("-t", "dice", ANTHROPIC_API_KEY="a", GEMINI_API_KEY="g", OPENAI_API_KEY="o")
    terminal.send_line("throw")
    for model, path, result in (
        ("claude-haiku-5-5", "/messages", "tool_result"),
        ("gemini-3.8-flash", "/v1beta/", "functionResponse"),
        ("gpt-6-luna", "/responses", "function_call_output"),
    ):
        terminal.send_line(f"/model {model}")
        assert (terminal.send_line("and now?"), terminal.status_line.startswith(model)) == ("The answer.", True)
        request_json = json.dumps(model_server.requests[-1].body)
        assert (path in model_server.requests[-1].path, result in request_json, "You threw." in request_json) == (
            True,
            True,
            True,
        )


def test_model_without_api_key_is_not_selected(start_chat, model_server):
    terminal = start_chat()
    assert "ANTHROPIC_API_KEY" in terminal.send_line("/model anthropic/claude-haiku-5-5")
    assert terminal.send_line("/model") == "The model is test-model."


def test_think_command_toggles_thinking(start_chat, model_server):
    terminal = start_chat("-m", "claude-haiku-5-5", ANTHROPIC_API_KEY="a")
    for line in ("plain", "/think", "hard", "/think off", "plain"):
        terminal.send_line(line)
    plain, hard, plain_again = (request.body.get("thinking") for request in model_server.requests)
    assert plain == plain_again != hard


def test_new_command_starts_session_and_preserves_previous(start_chat, model_server):
    terminal = start_chat()
    for line in ("first topic", "/new", "second topic"):
        terminal.send_line(line)
    assert get_message_contents(model_server.requests[-1]) == ["second topic"]
    assert re.findall(r"\w+ topic", terminal.send_line("/sessions")) == ["second topic", "first topic"]
    terminal.send_keys("/clear" + ENTER + "third" + ENTER)
    terminal.wait_until(lambda: len(model_server.requests) == 3)
    assert get_message_contents(model_server.requests[-1]) == ["third"]


def test_tools_command_lists_tools_and_flag_command_records_feedback(start_chat, model_server, run_q, home_directory):
    run_q("tools", "add", "--name", "builds", "--desc", "Builds", "--url", f"{model_server.url}/builds")
    terminal = start_chat("-t", "dice")
    assert re.findall(r"on +(\w+)", terminal.send_line("/tools")) == ["dice", "builds"]
    for line in ("hello", "/flag --too vague", "/wrong"):
        terminal.send_line(line)
    flags = map(json.loads, (home_directory / ".local/state/q/feedback.jsonl").read_text().splitlines())
    assert [(flag["question"], flag.get("note")) for flag in flags] == [("hello", "--too vague"), ("hello", None)]


def test_copy_command_copies_answer_or_code(start_chat, model_server):
    model_server.responses = [answer := "Try 這個:\n\n```sh\nls -l\n```", "No code."]
    terminal = start_chat(SSH_CONNECTION="yes")
    assert "no answer to copy" in terminal.send_line("/copy")
    for line in ("how", "/copy", "/copy code", "and"):
        terminal.send_line(line)
    assert "no code block" in terminal.send_line("/copy code")
    payloads = re.findall(rb"\x1b]52;c;(.*?)\a", terminal.raw)
    assert [base64.b64decode(payload).decode() for payload in payloads] == [answer, "ls -l"]


@pytest.mark.skipif(sys.platform != "linux", reason="it would write to the real clipboard")
@pytest.mark.parametrize(
    ("script_body", "expected_word"),
    [
        ('if [ "$3" ]; then cat clipboard; else cat >clipboard; fi', "Copied"),
        ('[ "$3" ] || cat >clipboard; exit 1', "Sent"),
    ],
)
def test_copy_command_prefers_working_desktop_clipboard(
    script_body, expected_word, start_chat, model_server, user_env, home_directory
):
    (home_directory / "xclip").write_text(f"#!/bin/sh\n{script_body}")
    (home_directory / "xclip").chmod(0o755)
    terminal = start_chat(DISPLAY=":none", PATH=f"{home_directory}:{user_env['PATH']}")
    terminal.send_line("hello")
    assert (terminal.send_line("/copy").split()[0], (home_directory / "clipboard").read_text()) == (
        expected_word,
        "The answer.",
    )


def test_copy_command_fills_tmux_buffer(user_env, model_server):
    with Tmux([BIN_DIRECTORY / "q", "chat"], {**user_env, "SSH_CONNECTION": "yes"}) as terminal:
        terminal.wait_for_text("q>")
        terminal.send_keys("hello" + ENTER + "/copy" + ENTER)
        terminal.wait_for_text("paste buffer")
        assert terminal.run_tmux("show-buffer") == "The answer."


@needs_capture
def test_last_command_is_attached_once(user_env, model_server):
    with open_shell("zsh", user_env) as terminal:
        terminal.run_command("ls /absent-directory")
        terminal.send_keys("q chat" + ENTER)
        terminal.wait_for_text("0 tokens")
        terminal.send_keys("/last" + ENTER + "why" + ENTER + "thanks" + ENTER)
        terminal.wait_until(lambda: len(model_server.requests) == 2)
    first, second = (request.last_message_content for request in model_server.requests)
    assert ("Command: ls /absent-directory" in first, "No such file" in first, second) == (True, True, "thanks")


def test_missing_api_key_runs_setup_then_answers(start_chat, model_server):
    model_server.responses = [MockResponse([b'{"data": [{"id": "gpt-6-luna"}]}'], content_type="application/json")]
    terminal = start_chat("-m", "gpt-6-luna", Q_BASE_URL="", Q_MODEL="", Q_NO_TELEMETRY="1")
    for question, reply in (("q>", "hello"), ("Key for OpenAI", "typed-key"), ("Store it there", "y")):
        terminal.wait_for_text(question)
        terminal.send_keys(reply + ENTER)
    terminal.wait_for_text("The answer.")
    assert (model_server.requests[-1].headers["authorization"], "typed-key" in terminal.screen_text) == (
        "Bearer typed-key",
        False,
    )
