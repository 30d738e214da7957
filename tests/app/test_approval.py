import json
import signal
import subprocess
import time

import psutil
import pytest

from q.agent.permissions import was_url_typed
from q.core.environment import Environment
from q.tools.builtin.command_runner import ShellCommand, run_shell_command
from tests.support.linux import linux_only
from tests.support.server import ToolCallResponse
from tests.support.terminal import CTRL_C, CTRL_U, ENTER, open_shell

APPROVAL_PROMPT = "[N]o:"


@pytest.fixture
def bash_terminal(user_env, model_server):
    with open_shell("bash", user_env, line="") as terminal:
        yield terminal


def propose_command(bash_terminal, server, command, line="q -t console go"):
    server.responses.append(ToolCallResponse([("console", {"command": command})]))
    bash_terminal.send_keys(line + ENTER)
    bash_terminal.wait_for_text(APPROVAL_PROMPT)


def get_tool_result(server):
    return json.loads(server.requests[-1].last_message_content)


def test_approved_command_runs_in_a_shell_even_with_piped_stdin(bash_terminal, model_server, home_directory):
    command = "pwd; echo {a,b} >&2; cat; exit 3"
    propose_command(bash_terminal, model_server, command, "mkdir d; cd d; echo y | q -y -t console go; echo status $?")
    assert (f"    {command}" in bash_terminal.screen_lines, len(model_server.requests)) == (True, 1)
    assert bash_terminal.submit_keys("y" + ENTER).endswith("The answer.\nstatus 0")
    assert get_tool_result(model_server) == {
        "approved": True,
        "command": command,
        "returncode": 3,
        "stdout": f"{home_directory}/d\n",
        "stderr": "a b\n",
    }


def test_declined_command_does_not_run_or_fail_the_question(bash_terminal, model_server, home_directory):
    (home_directory / "kept").touch()
    propose_command(bash_terminal, model_server, "rm kept #\x1b[2K\r\u202els", "q -t console go; echo status $?")
    assert r"    rm kept #\x1b[2K\r\u202els" in bash_terminal.screen_lines
    assert "destructive" in bash_terminal.screen_text
    assert bash_terminal.submit_keys(ENTER).endswith("status 0")
    assert (get_tool_result(model_server)["approved"], (home_directory / "kept").exists()) == (False, True)


def test_edited_command_replaces_the_proposed_one(bash_terminal, model_server):
    propose_command(bash_terminal, model_server, "echo theirs")
    bash_terminal.send_keys("e" + ENTER)
    bash_terminal.wait_for_text("$ echo theirs")
    bash_terminal.submit_keys(CTRL_U + "echo mine" + ENTER)
    assert (get_tool_result(model_server)["command"], get_tool_result(model_server)["stdout"]) == (
        "echo mine",
        "mine\n",
    )


def test_typeahead_does_not_approve_a_command(bash_terminal, model_server):
    propose_command(bash_terminal, model_server, "true", "q -t console go" + ENTER + "y")
    bash_terminal.submit_keys("n" + ENTER)
    assert get_tool_result(model_server)["approved"] is False


def wait_for_exit(pid):
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline:
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.01)
    return False


@pytest.mark.parametrize(
    "end_question",
    [lambda bash_terminal: bash_terminal.submit_keys(CTRL_C), lambda bash_terminal: bash_terminal.hang_up()],
)
def test_command_children_exit_with_q(end_question, bash_terminal, model_server, home_directory):
    propose_command(bash_terminal, model_server, "(sleep 100 & echo $! > new; mv new pid); sleep 100")
    bash_terminal.send_keys("y" + ENTER)
    bash_terminal.wait_until((home_directory / "pid").exists)
    end_question(bash_terminal)
    assert wait_for_exit(int((home_directory / "pid").read_text()))


@linux_only("the program setsid")
def test_command_has_timeout_and_output_limit(user_env, home_directory):
    env = Environment(user_env, str(home_directory), 0)
    status, stdout, stderr = run_shell_command(env, ShellCommand("/bin/sh", "setsid sleep 100 & echo $! >&2; yes", 1))
    assert (status, wait_for_exit(int(stderr.reduce_text(100, str).text))) == (None, True)
    assert len(stdout.reduce_text(1000, str).text) < 1200 < stdout.input_byte_count


def test_sigint_during_spawn_kills_the_command(user_env, home_directory, monkeypatch):
    started_pids = []

    class InterruptedPopen(subprocess.Popen):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            started_pids.append(self.pid)
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(subprocess, "Popen", InterruptedPopen)
    with pytest.raises(KeyboardInterrupt):
        run_shell_command(Environment(user_env, str(home_directory), 0), ShellCommand("/bin/sh", "sleep 100", 100))
    assert wait_for_exit(started_pids[0])


def test_background_job_does_not_block_the_command(user_env, home_directory):
    status, stdout, _ = run_shell_command(
        Environment(user_env, str(home_directory), 0), ShellCommand("/bin/sh", "sleep 100 & echo $!", 100)
    )
    psutil.Process(int(stdout.reduce_text(100, str).text)).kill()
    assert status == 0


def test_console_is_denied_without_a_terminal(ask_json, model_server, home_directory):
    model_server.responses = [ToolCallResponse([("console", {"command": "touch ran"})])]
    assert "no terminal" in ask_json("-y", "-t", "console", "go", stdin="y\n")["error"]
    assert '"approved": false, "command": "touch ran"' in model_server.requests[1].body["messages"][-1]["content"]
    assert not (home_directory / "ran").exists()


@pytest.mark.parametrize(("key", "requests"), [("y", 1), ("n", 0)])
def test_post_request_requires_approval(key, requests, register_tool, bash_terminal, api_server, model_server):
    register_tool("ticket", method="POST", body='{"title": "{{input.title}}"}')
    model_server.responses = [ToolCallResponse([("ticket", {"title": "On fire"})])]
    bash_terminal.send_keys("q complain; echo status $?" + ENTER)
    bash_terminal.wait_for_text("[y/N]")
    assert (
        f"POST {api_server.url}/state" in bash_terminal.screen_text,
        "On fire" in bash_terminal.screen_text,
        api_server.requests,
    ) == (
        True,
        True,
        [],
    )
    assert bash_terminal.submit_keys(key + ENTER).endswith("status 0")
    assert len(api_server.requests) == requests


@pytest.mark.parametrize(
    ("url", "typed", "expected"),
    [
        ("https://example.com/", "what is on Example.com?", True),
        ("https://example.com/a_(b)", "read https://example.com/a_(b), please", True),
        ("https://example.com/caf%C3%A9", "[this](https://example.com/café#top)", True),
        ("https://example.com/a", "read https://example.com/ab", False),
        ("https://example.com/a/b", "read https://example.com/a", False),
        ("https://example.co", "read https://example.com", False),
        ("http://example.com", "read https://example.com", False),
        ("https://data@example.com", "read example.com", False),
        ("https://example.com", "read https://example.org/?next=https://example.com", False),
        ("http://read", "read it", False),
    ],
)
def test_url_counts_as_typed_only_on_exact_match(url, typed, expected):
    assert was_url_typed(url, [typed]) is expected


def test_declined_pattern_call_is_not_a_failure(register_tool, bash_terminal, api_server, model_server):
    register_tool("ticket", "file it", method="POST")
    bash_terminal.send_keys('q "file it"; echo status $?' + ENTER)
    bash_terminal.wait_for_text("[y/N]")
    assert bash_terminal.submit_keys("n" + ENTER).endswith("ticket was not called.\nstatus 0")
    assert (api_server.requests, model_server.requests) == ([], [])
