import json
import os
import signal
import sys

import psutil
import pytest

from q.core.environment import Environment
from q.core.errors import ToolError
from q.tools.mcp_client.client import ServerClient
from q.tools.mcp_client.entry import ServerEntry
from q.tools.mcp_client.results import format_result
from q.tools.mcp_client.tool_cache import McpTool, load_tool_list
from tests.support.waiting import wait_until
from tests.tools.mcp_client.support import SCRIPTED_SERVER, wait_for_servers_to_exit, write_server_tools

RUN_TOOL = McpTool("sample_run", "run", "", {}, is_read_only=True)
ENTRY = ServerEntry("sample", tuple(SCRIPTED_SERVER), {"NAMED_VALUE": "${NAMED_VALUE}"})


@pytest.fixture
def create_client(user_env):
    def create_with_options(entry=ENTRY, cwd=user_env["HOME"], idle_seconds=0, **variables):
        env = Environment({**user_env, "NAMED_VALUE": "orchard-lantern", **variables}, cwd, os.getpid())
        return ServerClient(entry, env, idle_seconds)

    return create_with_options


def run_behaviour(client, behaviour=""):
    return json.loads(format_result(client.call_tool(RUN_TOOL, {"behaviour": behaviour})))


def test_server_gets_minimal_environment_and_named_variables(create_client):
    names = run_behaviour(create_client(OPENAI_API_KEY="key"), "flood_stderr")["names"]
    assert set(names) - {"LC_CTYPE", "__CF_USER_TEXT_ENCODING"} == {"HOME", "LANG", "NAMED_VALUE", "PATH", "TERM"}


def test_server_is_reused_only_for_equal_variables_and_directory(create_client, home_directory):
    first, second = (run_behaviour(create_client(idle_seconds=20, UNNAMED=value)) for value in "ab")
    other_value = run_behaviour(create_client(NAMED_VALUE="another value"))
    other_directory = run_behaviour(create_client(cwd=str(home_directory / "run")))
    assert first["pid"] == second["pid"]
    assert len({first["pid"], other_value["pid"], other_directory["pid"]}) == 3
    assert (first["cwd"], other_directory["cwd"]) == (str(home_directory), str(home_directory / "run"))
    assert run_behaviour(create_client(idle_seconds=0.2))["pid"] == first["pid"]
    wait_for_servers_to_exit(home_directory)


@pytest.mark.parametrize(
    ("behaviour", "reason"),
    [
        ("die", r"exited with status 1\. Its stderr ends with: database is locked, with \[\w+\]$"),
        ("junk", "wrote a line to stdout that is not JSON-RPC: Listening on stdio!"),
        ("flood_line", "sent more than the limit of 32 MB"),
        ("flood_messages", "sent more than the limit of 10,000 messages"),
    ],
)
def test_failing_server_is_named_and_ended(create_client, home_directory, behaviour, reason):
    with pytest.raises(ToolError, match=f"^The MCP server sample {reason}"):
        run_behaviour(create_client(idle_seconds=60), behaviour)
    wait_for_servers_to_exit(home_directory)


@pytest.mark.parametrize(("arguments", "verb"), [(["hang"], "start"), ([], "answer")])
def test_hung_server_times_out_and_is_killed_with_its_children(create_client, home_directory, arguments, verb):
    entry = ENTRY._replace(command_line=(*SCRIPTED_SERVER, *arguments), timeout_seconds=2)
    with pytest.raises(ToolError, match=f"^The MCP server sample did not {verb} within the timeout of 2 s"):
        run_behaviour(create_client(entry, idle_seconds=60), "hang")
    wait_for_servers_to_exit(home_directory)


def test_server_that_died_while_idle_is_started_again(create_client):
    server = psutil.Process(run_behaviour(create_client(idle_seconds=60))["pid"])
    worker_pid = server.ppid()
    server.send_signal(signal.SIGKILL)
    wait_until(lambda: not psutil.pid_exists(worker_pid))
    assert run_behaviour(create_client())["pid"] != server.pid


def test_missing_program_is_named(create_client):
    with pytest.raises(ToolError, match="sample could not be started: no-such-program: No such file"):
        create_client(ServerEntry("sample", ("no-such-program",))).fetch_tool_list()


def test_missing_sdk_gets_an_install_hint(create_client, home_directory):
    (home_directory / "sitecustomize.py").write_text("import sys; sys.modules['mcp'] = None")
    with pytest.raises(ToolError, match=r"needs version 2 of the package mcp\. Add it with `pipx inject"):
        create_client(ServerEntry("sample", (sys.executable,)), PYTHONPATH=str(home_directory)).fetch_tool_list()


def test_tool_that_is_no_longer_read_only_is_not_called(create_client, home_directory, user_env):
    write_server_tools(home_directory, "run")
    with pytest.raises(ToolError, match="no longer marks run as read-only"):
        run_behaviour(create_client(), "die")
    assert [tool.is_read_only for tool in load_tool_list(ENTRY, Environment(user_env, "/", 0)).tools] == [False]
