"""The `history` and `read` tools: when they are offered, what they ask, and how long a grant lasts."""

import json
import os
import shutil
import subprocess
import threading
from pathlib import Path

import pytest

from tests.app.support import (
    HISTORY_TOOLS,
    READ_PROMPT,
    READ_TOOLS,
    call_tool,
    list_offered_tools,
    run_with_reply,
    wait_for_question,
)
from tests.support.linux import linux_only
from tests.support.programs import BIN_DIRECTORY
from tests.support.server import MockResponse, ToolCallResponse, create_error_response, encode_chat_text
from tests.support.terminal import CTRL_C, ENTER, KEY_BINDING, Pty, open_shell

TOKEN = "ghp_" + "a1B2" * 9
READ_CART = call_tool("read_file", path="src/cart.py")
CART_TEXT = "1\tdef total(items):\n2\t    return sum(items) / 0"
GRANTS_SAMPLE = Path(__file__).parents[1] / "storage/samples/permissions-1.json"


@pytest.fixture
def project_terminal(user_env, model_server, project_directory):
    with open_shell("bash", user_env, cwd=project_directory) as terminal:
        yield terminal


@pytest.fixture
def run_on_terminal(user_env, model_server, project_directory):
    def run_to_exit(*arguments, **variables):
        with Pty([BIN_DIRECTORY / "q", *arguments], {**user_env, **variables}, cwd=project_directory) as terminal:
            assert terminal.wait_for_exit() == 0, terminal.screen_text
            return terminal.screen_text

    return run_to_exit


@pytest.fixture
def call_with_permission(ask_json, model_server, project_directory):
    def get_result(name, **arguments):
        model_server.responses = [call_tool(name, **arguments)]
        assert ask_json("--allow", "read,history", "go", cwd=project_directory)["error"] is None
        return model_server.requests[-1].last_message_content

    return get_result


@pytest.fixture
def grants_path(home_directory):
    (home_directory / ".local/state/q").mkdir(parents=True, exist_ok=True)
    return home_directory / ".local/state/q/permissions.json"


@pytest.mark.parametrize(
    ("options", "on_terminal", "without_terminal"),
    [
        ([], HISTORY_TOOLS + READ_TOOLS, []),
        (["--yes"], HISTORY_TOOLS + READ_TOOLS, []),
        (["--no-tools"], [], []),
        (["--no-tools", "-a"], [], []),
        (["--web"], [], []),
        (["--json"], [], []),
        (["--json", "--allow", "history"], HISTORY_TOOLS, HISTORY_TOOLS),
        (["--allow", "read,sandbox"], [*HISTORY_TOOLS, *READ_TOOLS, "console"], [*READ_TOOLS, "console"]),
        (["-a"], [*HISTORY_TOOLS, *READ_TOOLS, "console"], [*HISTORY_TOOLS, *READ_TOOLS, "console"]),
    ],
)
def test_tools_are_offered_on_a_terminal_or_by_option(
    options, on_terminal, without_terminal, run_on_terminal, run_q, model_server
):
    run_on_terminal(*options, "hello")
    run_q(*options, "hello")
    assert list(map(list_offered_tools, model_server.requests)) == [on_terminal, without_terminal]


def test_default_tools_add_few_bytes_and_import_no_implementation(run_on_terminal, model_server):
    imports = run_on_terminal("hello", PYTHONPROFILEIMPORTTIME="1", Q_DAEMON="off")
    run_on_terminal("--no-tools", "hello")
    with_tools, without_tools = (len(json.dumps(item.body, separators=",:")) for item in model_server.requests)
    assert with_tools - without_tools <= 400 * 3  # JSON has more than 3 bytes in a token
    assert "q.tools.builtin.definitions" in imports
    assert [name for name in ("q.tools.project", "q.tools.sandbox", "builtin.history") if name in imports] == []


def test_model_that_rejects_tools_is_not_offered_them_again(run_on_terminal, model_server):
    model_server.responses = [create_error_response(400, {"message": "this model does not support tools"})]
    run_on_terminal("hello")
    assert run_on_terminal("hello") == "The answer."
    assert ["tools" in request.body for request in model_server.requests] == [True, False, False]


def test_registered_tool_replaces_a_default_tool(register_tool, run_on_terminal, model_server, api_server):
    register_tool("read_file")
    model_server.responses = [READ_CART]
    run_on_terminal("hello")
    assert (len(api_server.requests), list_offered_tools(model_server.requests[0]).count("read_file")) == (1, 1)


def test_reply_y_covers_one_call_and_n_sends_the_reason(daemon_mode, project_terminal, model_server):
    model_server.responses = [READ_CART, "One.", READ_CART]
    assert run_with_reply(project_terminal, "q hello", "y") == f"Read src/cart.py? {READ_PROMPT}"
    assert model_server.requests[-1].last_message_content == CART_TEXT
    run_with_reply(project_terminal, "q -r -y hello", "n it is generated")
    assert "Their reason: it is generated" in model_server.requests[-1].last_message_content
    assert "sum(items)" not in json.dumps(model_server.requests[-1].body)
    assert project_terminal.run_command("echo $?") == "0"


@pytest.mark.parametrize(("reply", "scope"), [("s", "this shell"), ("a", "always")])
def test_grant_covers_its_scope_until_revoked(
    reply, scope, project_terminal, model_server, user_env, project_directory, grants_path
):
    model_server.responses = [READ_CART, "Done."] * 3
    run_with_reply(project_terminal, "q hello", reply)
    project_terminal.run_command("q -r hello")
    assert model_server.requests[-1].last_message_content == CART_TEXT
    assert project_terminal.run_command("q permissions list") == f"read     {scope}, in {project_directory}"
    assert grants_path.stat().st_mode & 0o777 == 0o600

    with open_shell("bash", user_env, cwd=project_directory) as other_terminal:
        if reply == "s":
            run_with_reply(other_terminal, "q hello", "n")
        else:
            assert other_terminal.run_command("q hello").endswith("Done.")

    model_server.responses = [call_tool("list_commands"), "Done.", *[call_tool("list_directory"), "Done."] * 2]
    run_with_reply(project_terminal, "q hello", "n")
    project_terminal.run_command("mkdir ../other; cd ../other")
    run_with_reply(project_terminal, "q hello", "n")
    project_terminal.run_command("cd ../shop; q permissions revoke read")
    run_with_reply(project_terminal, "q hello", "n")


@pytest.mark.parametrize("path", [".env", "../diary", "link", "~/diary"])
def test_protected_path_asks_whatever_was_granted(path, project_terminal, model_server, project_directory):
    (project_directory / "link").symlink_to("../diary")
    model_server.responses = [call_tool("read_file", path=path), "Done."] * 2
    question = run_with_reply(project_terminal, "q -a hello", "a", "[y/N]")
    assert (".env" if path == ".env" else f"{project_directory.parent}/diary") in question
    assert "from-" not in model_server.requests[-1].last_message_content
    run_with_reply(project_terminal, "q -a hello", "y", "[y/N]")
    assert "from-" in model_server.requests[-1].last_message_content


def test_link_that_changes_during_the_prompt_is_not_read(project_terminal, model_server, project_directory):
    model_server.responses = [READ_CART]
    project_terminal.send_keys("q hello" + ENTER)
    wait_for_question(project_terminal, READ_PROMPT)
    (project_directory / "src/cart.py").unlink()
    (project_directory / "src/cart.py").symlink_to("../../diary")
    project_terminal.submit_keys("y" + ENTER)
    assert "changed its target" in model_server.requests[-1].last_message_content


@pytest.mark.parametrize("typeahead", [ENTER, "a" + ENTER, "y"])
def test_typeahead_does_not_answer_a_prompt(typeahead, daemon_mode, project_terminal, model_server):
    call_pieces = READ_CART.create_response("/chat/completions").chunks
    model_server.responses = [MockResponse([encode_chat_text("Wait "), resume := threading.Event(), *call_pieces])]
    project_terminal.send_keys("q hello" + ENTER)
    project_terminal.wait_for_text("Wait")
    byte_count = len(project_terminal.raw)
    project_terminal.send_keys(typeahead)
    project_terminal.wait_until(lambda: len(project_terminal.raw) > byte_count, "the echo")
    resume.set()
    wait_for_question(project_terminal, READ_PROMPT)
    project_terminal.submit_keys("n my reply" + ENTER)
    assert "my reply" in model_server.requests[-1].last_message_content


def test_ctrl_c_at_a_prompt_sends_nothing(daemon_mode, project_terminal, model_server):
    model_server.responses = [READ_CART]
    project_terminal.send_keys("q hello" + ENTER)
    wait_for_question(project_terminal, READ_PROMPT)
    assert "Traceback" not in project_terminal.submit_keys(CTRL_C)
    assert (project_terminal.run_command("echo $?"), len(model_server.requests)) == ("130", 1)


def test_key_binding_can_read_a_file(shell_name, daemon_mode, user_env, model_server, project_directory):
    model_server.responses = [READ_CART, "It divides by zero.\n\n```sh\nls src\n```"]
    with open_shell(shell_name, user_env, cwd=project_directory) as terminal:
        terminal.run_command("sh -c 'exit 3'")
        terminal.send_keys(KEY_BINDING)
        wait_for_question(terminal, READ_PROMPT)
        terminal.send_keys("y" + ENTER)
        terminal.wait_for_line("ls src")
        assert f"Read src/cart.py? {READ_PROMPT} y" in terminal.screen_lines
        assert terminal.submit_keys(ENTER) == "cart.py"
    assert model_server.requests[-1].last_message_content == CART_TEXT


@linux_only("output capture")
def test_history_tools_page_and_redact_output(project_terminal, model_server):
    project_terminal.run_command(f"seq 5; echo {TOKEN}; (exit 4)")
    project_terminal.run_command("echo newest")
    calls = [("read_command_output", {"index": 2, "offset": 5, "limit": 2}), ("list_commands", {})]
    model_server.responses = [ToolCallResponse([*calls, ("read_command_output", {"index": 9})])]
    assert "the output of seq 5; echo [REDACTED]" in run_with_reply(project_terminal, "q hello", "s")
    page, listing, error = (message["content"] for message in model_server.requests[-1].body["messages"][-3:])
    assert page.endswith("6 lines\n5\t5\n6\t[REDACTED]")
    assert [line.split(" in ")[0] for line in listing.splitlines()] == [
        "1. `echo newest`",
        "2. `seq 5; echo [REDACTED]; (exit 4)`",
    ]
    assert ("status 4" in listing, "no command with index 9" in error) == (True, True)
    assert project_terminal.run_command("echo $?") == "0"


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("read_file", {"path": "src/cart.py", "offset": "2", "limit": None}, "2\t    return"),
        ("list_directory", {}, "src/"),
        ("search_files", {"pattern": "sum|from-"}, "src/cart.py:2:"),
        ("read_file", {"path": "src/car.py"}, "No such file"),
        ("read_file", {"path": ["src"]}, "path must be text"),
        ("read_file", {"path": "\ud800"}, "error"),
        ("read_file", {"path": "src/cart.py", "limit": -1}, "limit must be an integer"),
        ("search_files", {"pattern": "("}, "Invalid pattern"),
        ("search_files", {"pattern": "from", "path": ".."}, "no terminal"),
        ("read_file", {"path": ".env"}, "no terminal"),
        ("list_commands", {}, "No shell"),
    ],
)
def test_result_or_failure_is_a_normal_step(name, arguments, expected, call_with_permission):
    result = call_with_permission(name, **arguments)
    assert (expected in result, "from-" in result) == (True, False)


def test_long_file_is_paged_without_gaps_and_redacted(call_with_permission, project_directory):
    (project_directory / "long").write_text(f"{TOKEN}\n" + f"{'word ' * 30}\n" * 1000)
    *lines, note = call_with_permission("read_file", path="long").splitlines()
    assert [int(line.split("\t")[0]) for line in lines] == list(range(1, len(lines) + 1))
    assert (lines[0], f"offset={len(lines) + 1}." in note) == ("1\t[REDACTED]", True)


def test_web_search_is_off_once_a_file_was_read(project_terminal, model_server):
    model_server.responses = [READ_CART]
    project_terminal.run_command("q -m gpt-6-luna --allow read hello")
    project_terminal.run_command("q -m gpt-6-luna again")
    assert [{"type": "web_search"} in item.body["tools"] for item in model_server.requests] == [True, False, False]


def test_version_1_grants_load_and_are_revoked_by_name(grants_path, run_q):
    shutil.copyfile(GRANTS_SAMPLE, grants_path)
    grants_path.chmod(0o600)
    expected = [
        "history  always",
        "read     always, in /home/user/shop",
        "read     the shell with PID 4002, in /home/user/blog",
        "sandbox  follow-ups in the shell with PID 4002, in /home/user/blog",
    ]
    assert run_q("permissions", "list").stdout.splitlines() == expected
    run_q("permissions", "revoke", "read")
    assert run_q("permissions", "list").stdout.splitlines() == [expected[0], expected[3]]


def test_grant_of_an_exited_shell_is_not_listed(grants_path, run_q):
    with subprocess.Popen(["true"]) as process:
        shell = {"host": os.uname().nodename, "pid": process.pid, "started": "earlier"}
    grant = {"name": "history", "project": "", "shell": shell, "conversationId": ""}
    grants_path.write_text(json.dumps({"version": 1, "grants": [grant]}))
    grants_path.chmod(0o600)
    assert "No permission" in run_q("permissions", "list").stderr


@pytest.mark.parametrize(
    ("content", "mode", "reason"),
    [
        (GRANTS_SAMPLE.read_text(), 0o644, "mode 600"),
        (GRANTS_SAMPLE.read_text().replace('"version": 1', '"version": 2'), 0o600, "expected version 1"),
        ('{"version": 1, "grants": [1]}', 0o600, "wrong type"),
    ],
    ids=["not private", "newer", "damaged"],
)
def test_unusable_grants_file_grants_nothing(content, mode, reason, grants_path, project_terminal, model_server, run_q):
    grants_path.write_text(content)
    grants_path.chmod(mode)
    model_server.responses = [call_tool("list_commands")]
    run_with_reply(project_terminal, "q hello", "a")
    assert (reason in project_terminal.screen_text, grants_path.read_text()) == (True, content)
    assert (run_q("permissions", "revoke").returncode, grants_path.exists()) == (0, False)
