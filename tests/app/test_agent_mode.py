"""`-a` and `-t console`: confined commands, approved commands, and long runs."""

import json
import os
from itertools import pairwise

import psutil
import pytest

from q.core.environment import Environment
from q.core.host import ClientHost
from q.core.permissions import Permission
from q.tools.builtin import console
from q.tools.sandbox.support import check_sandbox_support
from tests.app.support import call_tool, list_offered_tools, run_with_reply, wait_for_question
from tests.support.server import ToolCallResponse, create_error_response
from tests.support.terminal import CTRL_C, CTRL_Z, ENTER, open_shell

RUN_PROMPT = "[N]o:"
requires_sandbox = pytest.mark.skipif(bool(check_sandbox_support()), reason=check_sandbox_support())


@pytest.fixture
def project_terminal(user_env, model_server, project_directory):
    (project_directory.parent / "tmp").mkdir()
    user_env["TMPDIR"] = str(project_directory.parent / "tmp")
    with open_shell("bash", user_env, cwd=project_directory) as terminal:
        yield terminal


def get_tool_result(server):
    return json.loads(server.requests[-1].last_message_content)


def list_running_commands(argument):
    return [item for item in psutil.process_iter(["cmdline"]) if item.info["cmdline"] == ["sleep", argument]]


@requires_sandbox
def test_confined_command_runs_without_a_prompt_and_cannot_write(
    daemon_mode, project_terminal, model_server, project_directory
):
    model_server.responses = [call_tool("console", command="grep -c sum src/cart.py; cat .env; rm src/cart.py")]
    screen_text = project_terminal.run_command("q -a hello")
    result = get_tool_result(model_server)
    assert (result["sandboxed"], result["stdout"], "sandbox: false" in result["hint"]) == (True, "1\n", True)
    assert ("\n    1\n" in screen_text, (project_directory / "src/cart.py").exists()) == (True, True)
    assert project_terminal.run_command("echo $?; ls $TMPDIR") == "0"


def test_unconfined_command_asks_whatever_was_granted(project_terminal, model_server, project_directory):
    model_server.responses = [call_tool("console", command="touch made", sandbox=False), "Done."] * 2
    run_with_reply(project_terminal, "q -a -y hello", "a", RUN_PROMPT)
    assert not (project_directory / "made").exists()
    run_with_reply(project_terminal, "q -a -y hello", "y", RUN_PROMPT)
    assert (project_directory / "made").exists()


@requires_sandbox
def test_sandbox_grant_at_the_prompt_confines_this_and_later_commands(
    project_terminal, model_server, project_directory
):
    model_server.responses = [call_tool("console", command="touch made")] * 2
    run_with_reply(project_terminal, "q -t console hello", "s", RUN_PROMPT)
    assert (len(model_server.requests), (project_directory / "made").exists()) == (3, False)


def test_command_needs_approval_where_the_sandbox_is_unsupported(monkeypatch, tmp_path):
    monkeypatch.setattr(console, "check_sandbox_support", lambda: "Landlock is disabled.")
    toolset = console.ConsoleToolset(Environment({}, str(tmp_path), 0), ClientHost(), "sh", str)
    call = toolset.prepare_call("console", {"command": "true", "sandbox": True})
    assert [request.permission for request in call.required_permissions] == [Permission.RUN_COMMAND]
    assert "sandbox" not in toolset.list_tools("")[0].parameters["properties"]


def test_end_of_output_is_shown_before_the_next_prompt(daemon_mode, project_terminal, model_server):
    calls = [("console", {"command": command}) for command in (r"printf '%s\033[2J\n' {1..50}", "echo second")]
    model_server.responses = [ToolCallResponse(calls)]
    project_terminal.send_keys("q -t console hello" + ENTER)
    wait_for_question(project_terminal, RUN_PROMPT)
    project_terminal.send_keys("y" + ENTER)
    project_terminal.wait_for_text("    echo second")
    wait_for_question(project_terminal, RUN_PROMPT)
    assert "\n    49\n    50\nq: The model wants to run:\n    echo second" in project_terminal.screen_text
    assert ("lines not shown]" in project_terminal.screen_text, b"\x1b[2J" in project_terminal.raw) == (True, False)


@pytest.mark.parametrize(
    ("command", "is_echoed"),
    [
        ("seq 100 >&2; printf 'Name: ' >&2; read name; echo got $name", True),
        ("exec </dev/tty; stty -echo; printf 'Name: ' >/dev/tty; read name; echo got $name", False),
    ],
    ids=["stdin", "dev_tty"],
)
def test_approved_command_reads_the_terminal(command, is_echoed, shell_name, daemon_mode, user_env, model_server):
    model_server.responses = [call_tool("console", command=command, sandbox=False)]
    with open_shell(shell_name, user_env) as terminal:
        terminal.send_keys("q -a hello" + ENTER)
        wait_for_question(terminal, RUN_PROMPT)
        terminal.send_keys("y" + ENTER)
        wait_for_question(terminal, "Name:")
        terminal.submit_keys("typed" + ENTER)
        assert ("Name: typed" in terminal.screen_text, get_tool_result(model_server)["stdout"]) == (
            is_echoed,
            "got typed\n",
        )
        assert "-echo" not in terminal.run_command("stty -a").split()


def test_approved_command_is_suspended_and_resumed_with_q(project_terminal, model_server):
    def is_resumed():
        processes = psutil.Process(project_terminal.pid).children(recursive=True)
        return all(process.status() != psutil.STATUS_STOPPED for process in processes)

    model_server.responses = [call_tool("console", command="printf 'Name: '; read name; echo $name", sandbox=False)]
    project_terminal.send_keys("q -a hello" + ENTER)
    wait_for_question(project_terminal, RUN_PROMPT)
    project_terminal.send_keys("y" + ENTER)
    wait_for_question(project_terminal, "Name:")
    assert "Stopped" in project_terminal.submit_keys(CTRL_Z)
    project_terminal.send_keys("fg" + ENTER)
    project_terminal.wait_until(lambda: "ready> fg\n" in project_terminal.screen_text and is_resumed())
    project_terminal.send_keys("typed" + ENTER)
    project_terminal.wait_for_text("The answer.")
    assert get_tool_result(model_server)["stdout"] == "Name: typed\n"


@pytest.mark.parametrize("is_confined", [False, pytest.param(True, marks=requires_sandbox)])
def test_ctrl_c_stops_the_command_and_leaves_a_valid_conversation(
    is_confined, daemon_mode, project_terminal, model_server
):
    duration = f"100.{os.getpid()}"
    command = f"trap '' INT TERM; (sleep {duration} &); sleep {duration}"
    model_server.responses = [ToolCallResponse([("console", {"command": command, "sandbox": is_confined})] * 2)]
    project_terminal.send_keys("q -a hello" + ENTER)
    if not is_confined:
        wait_for_question(project_terminal, RUN_PROMPT)
        project_terminal.send_keys("y" + ENTER)
    project_terminal.wait_until(lambda: len(list_running_commands(duration)) == 2)
    assert "Traceback" not in project_terminal.submit_keys(CTRL_C)
    assert project_terminal.run_command("echo $?; ls $TMPDIR") == "130"
    project_terminal.wait_until(lambda: not list_running_commands(duration))
    project_terminal.wait_until(lambda: "follow-ups" in project_terminal.run_command("q permissions list"))
    project_terminal.run_command("q go on")
    messages = model_server.requests[-1].body["messages"]
    assert [item["role"] for item in messages[1:]] == ["user", "assistant", "tool", "tool", "assistant", "user"]
    assert "interrupted" in messages[3]["content"]


@requires_sandbox
def test_timeout_of_a_command_is_a_normal_step(ask_json, model_server):
    model_server.responses = [call_tool("console", command="echo started; sleep 100", timeout_seconds=1)]
    assert ask_json("-a", "hello")["error"] is None
    assert (get_tool_result(model_server)["timeout"], get_tool_result(model_server)["stdout"]) == (True, "started\n")


@pytest.mark.parametrize("reset_command", ["q reset; q hello", "q -r hello", "q permissions revoke; q hello"])
def test_tools_stay_on_for_follow_ups_until_reset(reset_command, run_script, model_server, project_directory):
    model_server.responses = ["One.", call_tool("read_file", path="src/cart.py")]
    run_script(f"cd shop; q -a hello; q more; q --no-context hello; q --json hello; {reset_command}; q hello")
    assert ["console" in list_offered_tools(item) for item in model_server.requests] == [True] * 3 + [False] * 4
    assert "sum(items)" in model_server.requests[2].last_message_content


def test_console_stays_on_for_follow_ups_without_a_grant(run_script, model_server):
    model_server.responses = ["One.", call_tool("console", command="true")]
    assert "no terminal" in run_script("q -t console hello; q more").stderr
    assert list_offered_tools(model_server.requests[1]) == ["console"]


@pytest.mark.parametrize("final_response", ["The summary.", call_tool("list_directory")], ids=["text", "call"])
def test_round_limit_ends_in_a_summary(final_response, model_id, ask_json, model_server, project_directory):
    model_server.responses = [*[call_tool("list_directory")] * 25, final_response]
    result = ask_json("-m", model_id, "-a", "hello", cwd=project_directory)
    assert (result["error"], len(result["toolCalls"]), "summary" in result["answer"]) == (None, 25, True)
    first_body, last_body = (json.dumps(model_server.requests[index].body) for index in (0, -1))
    assert ("25 rounds" in first_body, "summarize" in last_body, last_body.count("src/")) == (True, True, 25)
    assert "search_files" not in last_body


def script_reads(server, directory, step_count, line_count):
    for step in range(step_count):
        lines = (f"step {step} line {line} {os.urandom(8).hex(' ')} of the file\n" for line in range(line_count))
        (directory / f"part{step}").write_text("".join(lines))
        server.responses.append(call_tool("read_file", path=f"part{step}"))


@pytest.mark.parametrize(
    ("line_count", "context_tokens", "is_compacted"),
    [(10, 0, False), (200, 0, False), (300, 0, True), (60, 20_000, True)],
)
def test_long_run_fits_the_context_and_repeats_its_prefix(
    line_count, context_tokens, is_compacted, ask_json, model_server, project_directory
):
    if context_tokens:
        message = f"This model's maximum context length is {context_tokens} tokens."
        model_server.responses = [create_error_response(400, {"code": "context_length_exceeded", "message": message})]
        run_result = ask_json("teach q the context size")
        assert run_result["errorCode"] == "context_length_exceeded"
        model_server.requests.clear()
    script_reads(model_server, project_directory, 15, line_count)
    assert ask_json("-a", "hello", cwd=project_directory)["error"] is None
    # Providers put the tools before the messages.
    prompts = [json.dumps([item.body["tools"], item.body["messages"]]) for item in model_server.requests]
    repeated_bytes = sum(len(os.path.commonprefix(pair)) for pair in pairwise(prompts))  # noqa: RUF071
    assert (len(prompts), any(len(new) < len(old) for old, new in pairwise(prompts))) == (16, is_compacted)
    assert repeated_bytes / sum(map(len, prompts)) >= 0.8
    assert max(map(len, prompts)) < (context_tokens * 3 or 250_000)
    assert model_server.requests[-1].last_message_content.count("step 14 line") == line_count


def test_each_round_recovers_from_an_overflow_of_unknown_size(ask_json, model_server, project_directory):
    script_reads(model_server, project_directory, 2, 300)
    for index in (2, 1):
        model_server.responses.insert(index, create_error_response(400, {"code": "context_length_exceeded"}))
    result = ask_json("-a", "hello", cwd=project_directory)
    assert (result["answer"], result["error"], len(model_server.requests)) == ("The answer.", None, 5)


def test_doctor_reports_the_sandbox(run_q):
    assert (check_sandbox_support() or "The sandbox is enforced") in run_q("doctor").stdout


def test_follow_up_grants_are_listed_until_reset(run_script, model_server):
    output = run_script("q -a hello; q permissions list; echo reset; q reset; q permissions list").stdout
    assert (output.count("follow-ups in this shell"), output.endswith("reset\n")) == (3, True)


def test_console_follow_ups_can_be_revoked_by_name(run_script, model_server):
    result = run_script("q -t console hello; q permissions list; q permissions revoke console; q permissions list")
    assert (result.stdout.count("console"), "Revoked console" in result.stderr) == (1, True)
    assert "No permission is granted" in result.stderr
