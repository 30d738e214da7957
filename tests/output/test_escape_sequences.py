"""No control sequence from a model, a tool, a file name or a program reaches the terminal."""

import json
import re

import pexpect
import pytest

from tests.support.programs import BIN_DIRECTORY
from tests.support.server import (
    CHAT_END,
    MockResponse,
    ModelServer,
    ToolCallResponse,
    create_error_response,
    encode_chat_text,
    encode_sse_events,
)

CONTROL_TEXT = "a\x1b]52;c;eA==\a\x1b[2J\x9b6n\x1bP+q\x1b\\\x1b]7770;t;1;D\a\x1b[8m\x0e\bz"
CONTROL_MARKDOWN = (
    f"# {CONTROL_TEXT}\n[x](http://example.com/%1B[2J) &#27;[2J\n\n"
    f"|{CONTROL_TEXT}|\n|-|\n\n```sh\necho {CONTROL_TEXT}\n```\n"
)


@pytest.fixture
def run_on_terminal(user_env, home_directory):
    def run_and_read(*arguments):
        with pexpect.spawn(
            str(BIN_DIRECTORY / "q"), list(arguments), env=user_env, cwd=home_directory, encoding="utf-8"
        ) as terminal:
            raw_output = terminal.read()
        # q's own styles, its spinner and the terminal's line ends.
        text = re.sub(r"\x1b\[(?:(?:[0-49]|3[1-6]);?)+m|[⠀-⣿ ]\x08|\r\n", "", raw_output)
        assert text.isprintable(), raw_output
        return text

    return run_and_read


@pytest.mark.parametrize("options", [[], ["--format", "text"], ["--json"], ["-c"], ["--no-stream"]])
def test_answer_is_sanitized(run_on_terminal, model_server, options):
    reasoning_events = encode_sse_events({"choices": [{"delta": {"reasoning_content": CONTROL_TEXT}}]})
    model_server.default_response = MockResponse(
        [*reasoning_events, *map(encode_chat_text, CONTROL_MARKDOWN), CHAT_END]
    )
    assert "echo az" in run_on_terminal(*options, "say something")


def test_provider_error_is_sanitized(run_on_terminal, model_server):
    model_server.default_response = create_error_response(400, {"message": CONTROL_TEXT})
    assert "az" in run_on_terminal("-d", "say something")


def test_tool_name_arguments_and_result_are_sanitized(run_on_terminal, model_server, config_path):
    with ModelServer() as api:
        api.responses = [MockResponse([CONTROL_TEXT.encode()], status, "text/plain") for status in (200, 400, 200)]
        tool = {"name": "logs", "description": "Logs", "url": api.url + "/{{input.x}}", "allowPrivateNetwork": True}
        config_path.write_text(json.dumps({"tools": [{**tool, "match": [{"pattern": "show {x}"}]}]}))
        model_server.responses = [ToolCallResponse([("logs", {"x": CONTROL_TEXT}), (CONTROL_TEXT, {})])]
        assert "az" in run_on_terminal("--no-phrase", "show logs")
        assert "az" in run_on_terminal("--no-phrase", "show logs")
        assert "az" in run_on_terminal("-d", "what is new")


def test_file_name_is_sanitized(run_on_terminal, model_server, home_directory):
    (home_directory / CONTROL_TEXT).write_text("x" * 200_000)
    assert "Reduced" in run_on_terminal("-f", CONTROL_TEXT, "sum up")
    assert "Reduced" in run_on_terminal("--dry-run", "-f", CONTROL_TEXT, "sum up")


def test_failed_command_is_sanitized(run_on_terminal, model_server):
    model_server.default_response = CONTROL_MARKDOWN
    for options in (["--offline"], ["--json"], []):
        assert run_on_terminal("explain", "--command", f"'{CONTROL_TEXT}' now", "--status", "127", *options)
