"""Known bugs of similar tools, each of which would involve several of q's packages."""

import json
import threading

import pytest

from tests.support.server import CHAT_END, MockResponse, ToolCallResponse, encode_chat_text
from tests.support.terminal import CTRL_C, CTRL_D, ENTER, ESCAPE, KEY_BINDING, open_shell

MARKDOWN = "# Title\n\n**Bold** " + "word " * 80 + "end\n\n```sh\nls\n```"
HIDE_CURSOR, SHOW_CURSOR = b"\x1b[?25l", b"\x1b[?25h"


@pytest.fixture(params=["zsh", "bash"])
def shell_terminal(request, running_daemon, user_env, model_server):
    with open_shell(request.param, user_env) as terminal:
        yield terminal


def test_redirected_answer_is_plain_text(shell_terminal, model_server, home_directory):
    # The delay is long enough to start the spinner.
    model_server.default_response = MockResponse([0.2, encode_chat_text(MARKDOWN), CHAT_END])
    shell_terminal.run_command("q hi > out.md")
    assert (home_directory / "out.md").read_text() == MARKDOWN + "\n"


@pytest.mark.parametrize("shell_terminal", ["zsh"], indirect=True)
def test_subcommands_print_plain_text_to_pipe(shell_terminal, run_q, home_directory):
    run_q("tools", "add", "--example", "web_fetch")
    run_q("role", "add", "brief", "Be brief.")
    shell_terminal.send_keys("q chat" + ENTER)
    shell_terminal.wait_for_text("0 tokens")
    shell_terminal.send_keys("hello" + ENTER)
    shell_terminal.wait_for_text("18 tokens")
    shell_terminal.submit_keys(CTRL_D)
    shell_terminal.run_command("false")
    for subcommand in (
        *("last", "sessions list", "sessions search hello", "sessions show 2", "sessions export 2", "tools list"),
        *("tools export", "role list", "role show brief", "config list", "config path", "feature list", "model"),
        *("telemetry status", "daemon status", "doctor", "help tools", "init zsh", "flag", "--help", "--version"),
    ):
        shell_terminal.run_command(f"q {subcommand} | cat > out")
        output = (home_directory / "out").read_text()
        assert output.strip() and "\x1b" not in output and " \n" not in output, subcommand


def test_format_json_prints_one_object_on_terminal(shell_terminal):
    assert json.loads(shell_terminal.run_command("q --format json hi"))["answer"] == "The answer."


@pytest.mark.parametrize("interrupt_point", ["before the first byte", "during the answer", "during a tool call"])
def test_ctrl_c_restores_terminal_state(interrupt_point, shell_terminal, model_server, api_server, config_path):
    release_event = threading.Event()
    config_path.write_text(json.dumps({"tools": [api_server.create_entry(url=f"{model_server.url}/slow")]}))
    responses = {
        "before the first byte": [MockResponse([release_event])],
        "during the answer": [MockResponse([encode_chat_text("**Half "), release_event])],
        "during a tool call": [
            ToolCallResponse([("ci", {})]),
            MockResponse([release_event], content_type="text/plain"),
        ],
    }[interrupt_point]

    def send_question(keys):
        model_server.responses, expected_request_count = [*responses], len(model_server.requests) + len(responses)
        shell_terminal.send_keys(keys + ENTER)
        shell_terminal.wait_until(lambda: len(model_server.requests) == expected_request_count)

    terminal_settings = shell_terminal.run_command("stty -g")
    send_question("q one")
    shell_terminal.submit_keys(CTRL_C)
    assert shell_terminal.run_command("echo $?; stty -g") == f"130\n{terminal_settings}"

    shell_terminal.send_keys("q chat" + ENTER)
    shell_terminal.wait_for_text("0 tokens")
    send_question("two")
    shell_terminal.send_keys(CTRL_C)
    shell_terminal.wait_until(
        lambda: "Stopped." in shell_terminal.screen_text and shell_terminal.screen_lines[-1] == "q>"
    )
    shell_terminal.send_keys("three" + ENTER)
    shell_terminal.wait_until(
        lambda: "The answer." in shell_terminal.screen_text and shell_terminal.screen_lines[-1] == "q>"
    )
    shell_terminal.submit_keys(CTRL_D)
    assert shell_terminal.run_command("stty -g") == terminal_settings
    assert shell_terminal.raw.rfind(HIDE_CURSOR) <= shell_terminal.raw.rfind(SHOW_CURSOR)
    assert "Traceback" not in shell_terminal.screen_text
    release_event.set()


@pytest.mark.parametrize("plugin_position", ["before", "after"])
@pytest.mark.parametrize("mode", ["", ESCAPE], ids=["insert", "command"])
def test_key_binding_survives_deferred_vi_plugin_initialization(plugin_position, mode, user_env):
    plugin = """
        vi_init() { precmd_functions=(${precmd_functions:#vi_init}); bindkey -rp -M viins '^X'; bindkey -v; }
        precmd_functions+=(vi_init)"""
    with open_shell("zsh", user_env, **{plugin_position: plugin}) as terminal:
        terminal.run_command("gti status")
        terminal.send_keys(mode + KEY_BINDING)
        terminal.wait_for_line("git status")


def test_removing_an_unknown_tool_fails(run_q):
    result = run_q("tools", "remove", "nope")
    assert (result.returncode, "no tool named nope" in result.stderr) == (1, True)


def test_chat_with_no_terminal_fails(run_q, model_server):
    result = run_q("chat", stdin="hello\n")
    assert (result.returncode, "needs a terminal" in result.stderr, model_server.requests) == (1, True, [])


@pytest.mark.parametrize("shell_terminal", ["bash"], indirect=True)
def test_config_clear_requires_confirmation(shell_terminal, run_q, config_path):
    run_q("tools", "add", "--example", "web_fetch")
    assert run_q("config", "clear").returncode != 0
    for prompt_count, (user_input, is_preserved) in enumerate((("", True), ("y", False)), 1):
        shell_terminal.send_keys("q config clear" + ENTER)
        shell_terminal.wait_until(
            lambda prompt_count=prompt_count: shell_terminal.screen_text.count("1 tool") == prompt_count
        )
        shell_terminal.submit_keys(user_input + ENTER)
        assert ("web_fetch" in config_path.read_text()) == is_preserved


def test_only_selected_api_key_is_fetched_and_log_needs_none(
    run_script, model_server, user_env, home_directory, config_path
):
    del user_env["Q_BASE_URL"], user_env["Q_MODEL"]
    config_path.write_text(
        json.dumps({"baseUrls": {"nvidia": model_server.url}, "keyCommands": {"openai": "touch ~/fetched"}})
    )
    (home_directory / "secret-tool").write_text('#!/bin/sh\necho "$*" >> ~/lookups; printf the-stored-key\n')
    (home_directory / "secret-tool").chmod(0o755)
    user_env["PATH"] = f"{home_directory}:{user_env['PATH']}"
    assert json.loads(run_script("q -l").stdout)[0]["role"] == "system"
    assert run_script("q -m nvidia/any hi").stdout == "The answer.\n"
    assert ((home_directory / "lookups").read_text(), (home_directory / "fetched").exists()) == (
        "lookup nvidia-nim api-key\n",
        False,
    )
