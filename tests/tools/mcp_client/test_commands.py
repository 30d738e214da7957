"""`q mcp add`, `list`, `remove` and `import`, and questions that use the servers."""

import json
import shlex
import signal
import socket
import subprocess
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest

from q.core.background_task import BackgroundTask
from q.core.environment import Environment
from q.core.text import MASK
from q.tools.mcp_client.client import ServerClient
from q.tools.mcp_client.entry import ServerEntry
from q.tools.mcp_client.tool_cache import McpTool
from tests.support.programs import BIN_DIRECTORY, ROOT
from tests.support.server import MockResponse, ModelServer, ToolCallResponse
from tests.support.terminal import ENTER, open_shell
from tests.support.waiting import wait_until
from tests.tools.mcp_client.support import (
    SCRIPTED_SERVER,
    SDK_SERVER,
    is_running,
    list_server_pids,
    wait_for_servers_to_exit,
    write_server_tools,
)


@pytest.fixture
def add_server(run_q):
    def add_and_check(name, *arguments, **options):
        process = run_q("mcp", "add", name, *(arguments or ["--", *SCRIPTED_SERVER]), **options)
        assert process.returncode == 0, process.stderr
        return process

    return add_and_check


@pytest.fixture
def call_tools(run_q, model_server):
    """A function that asks a question whose model makes `calls`. It returns the process and the tool results."""

    def ask_question(calls, *arguments, **options):
        model_server.responses.append(ToolCallResponse(calls))
        process = run_q(*arguments, "use the tools", **options)
        messages = model_server.requests[-1].body["messages"]
        return process, [message["content"] for message in messages[-len(calls) :] if message["role"] == "tool"]

    return ask_question


@pytest.fixture
def daemon_pid(request, user_env, run_q, model_server):
    if request.config.getoption("--daemon"):
        pytest.skip("this test starts its own daemon")
    user_env["Q_DAEMON"] = "on"
    run_q("hi")
    wait_until(lambda: "is running" in run_q("daemon", "status").stdout)
    yield int(run_q("daemon", "status").stdout.partition("pid ")[2].split()[0].strip(",."))
    run_q("daemon", "stop")


def list_offered_tools(model_server):
    return [tool["function"]["name"] for tool in model_server.requests[-1].body.get("tools", [])]


def read_stored_text(home_directory):
    directories = (home_directory / ".config", home_directory / ".local", home_directory / "run")
    paths = (path for directory in directories for path in directory.rglob("*") if path.is_file())
    return "".join(path.read_text(errors="replace") for path in paths)


def test_sdk_server_over_stdio(add_server, call_tools, home_directory, user_env):
    user_env["NAMED_VALUE"] = "orchard-lantern"
    assert add_server("sdk", "--env", "NAMED_VALUE", "--", *SDK_SERVER).stdout == "added: sdk, 4 tools (3 read-only)\n"
    write_call = ("sdk_write_note", {"path": "note", "text": "hello"})
    process, results = call_tools([("sdk_add", {"first": 2, "second": 40}), ("sdk_get_nested_content", {}), write_call])
    assert results[0] == "42"
    assert results[1].count(MASK) == 5
    assert "[image omitted: image/png, 30,000 bytes]" in results[1] and "987654" in results[1]
    assert "orchard" not in results[1] + read_stored_text(home_directory)
    assert "sdk_write_note needs approval" in process.stderr and not (home_directory / "note").exists()
    assert call_tools([write_call], "--yes")[1] == ["written"]
    assert (home_directory / "note").read_text() == "hello"


def test_sdk_server_over_http(add_server, call_tools, home_directory):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        server = subprocess.Popen([*SDK_SERVER, str(listener.fileno())], pass_fds=[listener.fileno()])
    calls = [("web_add", {"first": 1, "second": 2}), ("web_get_authorization", {})]
    try:
        added = add_server("web", url, "--header", "Authorization: Bearer orchard-lantern")
        assert "read from the variable WEB_SECRET" in added.stderr
        assert call_tools(calls, WEB_SECRET="orchard-lantern")[1] == ["3", f'[true, "{MASK}"]']
        assert "orchard" not in read_stored_text(home_directory)
    finally:
        server.kill()
        server.wait()
    assert "The MCP server web needs WEB_SECRET, which is not set." in call_tools(calls)[0].stderr
    assert "The MCP server web is unreachable" in call_tools(calls, WEB_SECRET="orchard-lantern")[0].stderr


@pytest.mark.parametrize(
    ("response", "reason"),
    [
        (MockResponse([b"no"], 401, "text/plain"), "HTTP 401"),
        (MockResponse([b"<html>"], 200, "text/html"), "text/html"),
        (MockResponse([b"junk"], 200, "application/json"), "Failed to parse JSON"),
        (MockResponse([b" " * (1 << 20)] * 40, 200, "application/json"), "limit of 32 MB"),
        (MockResponse([b"hello"], content_type=""), "sent a response with no Content-Type: expected application/json"),
        (MockResponse([b"hello"], content_type="text/plain"), "sent a response with Content-Type text/plain: expected"),
        (MockResponse([30]), "did not start within the timeout of 3 s"),
    ],
)
def test_failing_http_server_is_not_added(run_q, config_path, response, reason):
    with ModelServer() as server:
        server.default_response = response
        process = run_q("mcp", "add", "web", server.url, "--timeout", "3")
    assert (process.returncode, config_path.exists()) == (1, False)
    assert process.stderr.startswith("q: The MCP server web ") and reason in process.stderr


def test_question_without_calls_starts_no_server_and_imports_no_sdk(add_server, run_q, model_server, home_directory):
    add_server("sample")
    (home_directory / ".mcp.json").write_text(json.dumps({"mcpServers": {"project": {"command": "false"}}}))
    process = run_q("hello there", PYTHONPROFILEIMPORTTIME="1", Q_DAEMON="off")
    modules = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "q.tools.mcp_client.toolset" in modules and not modules & {"mcp", "q.tools.mcp_client.connection"}
    assert list_offered_tools(model_server) == ["sample_run"]
    assert "sample_run (read-only)" in run_q("mcp", "list").stdout
    assert len(list_server_pids(home_directory)) == 1
    run_q("--no-tools", "hello there")
    assert list_offered_tools(model_server) == []


def test_failing_server_leaves_other_tools_intact(add_server, call_tools):
    add_server("bad")
    add_server("good")
    calls = [
        ("bad_run", {"behaviour": "junk"}),
        ("good_run", {"behaviour": "log"}),
        ("good_run", {"behaviour": "fail"}),
    ]
    process, results = call_tools(calls)
    assert (process.returncode, process.stdout) == (1, "The answer.\n")
    assert "The MCP server bad wrote a line to stdout that is not JSON-RPC" in process.stderr
    assert "FATAL disk quota exceeded" in results[1] and len(results[1]) <= 16_000
    assert "The MCP server good reported: " in results[2]


def test_name_conflicts_name_both_sources(add_server, run_q, model_server, home_directory):
    write_server_tools(home_directory, "b_c", "c", "twin", "twin")
    assert "The MCP server a has 2 tools named a_twin" in add_server("a").stderr
    process = run_q("mcp", "add", "a_b", "--", *SCRIPTED_SERVER)
    assert process.returncode == 1 and "a_b cannot offer a_b_c: the MCP server a has that name" in process.stderr
    run_q("tools", "add", "--name", "a_c", "--desc", "State", "--url", model_server.url)
    assert "The MCP server a cannot offer a_c: an HTTP tool" in run_q("hello there").stderr
    assert list_offered_tools(model_server) == ["a_c", "a_b_c"]


def test_most_relevant_of_many_tools_are_offered(add_server, run_q, model_server, home_directory):
    write_server_tools(home_directory, *(f"get_item{number}" for number in range(300)), "refund_invoice")
    add_server("shop")
    run_q("refund my last invoice")
    assert len(list_offered_tools(model_server)) == 48 and "shop_refund_invoice" in list_offered_tools(model_server)


def test_import_list_and_remove(run_q, model_server, home_directory, config_path):
    command = {"command": SCRIPTED_SERVER[0], "args": SCRIPTED_SERVER[1:]}
    servers = {
        "literal": {**command, "env": {"API_TOKEN": "orchard-lantern", "LEVEL": "debug"}},
        "unset": {**command, "env": {"NAMED_VALUE": "${LATER}"}},
        "disabled": {**command, "disabled": True},
        "missing": {"command": "no-such-program"},
        "invalid": 1,
    }
    (home_directory / "servers.json").write_text(json.dumps({"mcpServers": servers}))
    process = run_q("mcp", "import", "servers.json", "--yes")
    assert (process.returncode, process.stdout) == (1, "imported: 2 added, 1 skipped, 2 failed\n")
    assert {name: entry["env"] for name, entry in json.loads(config_path.read_text())["mcpServers"].items()} == {
        "literal": {"API_TOKEN": "${API_TOKEN}", "LEVEL": "debug"},
        "unset": {"NAMED_VALUE": "${LATER}"},
    }
    assert "orchard" not in read_stored_text(home_directory) + process.stderr
    assert "The tools of the MCP server unset are not known yet" in run_q("hello there").stderr
    assert "unset_run" in run_q("mcp", "list", LATER="now").stdout
    assert [run_q("mcp", "remove", "literal").returncode for _ in range(2)] == [0, 1]
    run_q("hello there")
    assert list_offered_tools(model_server) == ["unset_run"]


def test_import_without_terminal_starts_nothing_unless_yes(run_q, home_directory, config_path):
    servers = {"sample": {"command": SCRIPTED_SERVER[0], "args": SCRIPTED_SERVER[1:]}}
    (home_directory / "servers.json").write_text(json.dumps({"mcpServers": servers}))
    process = run_q("mcp", "import", "servers.json")
    assert (process.returncode, "add --yes" in process.stderr, SCRIPTED_SERVER[-1] in process.stderr) == (1, True, True)
    assert (list_server_pids(home_directory), config_path.exists()) == ([], False)


def test_import_reads_comments_and_expands_home_directory(run_q, home_directory, config_path):
    (home_directory / "p").mkdir()
    fields = json.dumps({"command": SCRIPTED_SERVER[0], "args": SCRIPTED_SERVER[1:], "cwd": "~/p"})
    (home_directory / "mcp.json").write_text(f'// servers\n{{"servers": {{"sample": {fields}, /* last */ }},}} // end')
    assert run_q("mcp", "import", "mcp.json", "--yes").stdout == "imported: 1 added, 0 skipped, 0 failed\n"
    assert json.loads(config_path.read_text())["mcpServers"]["sample"]["cwd"] == str(home_directory / "p")


@pytest.mark.parametrize("content", [b"{", b"[]", b'{"tools": []}', b'{"mcpServers": "\xff"}', b"[" * 100_000])
def test_invalid_import_file_is_named(run_q, home_directory, content):
    (home_directory / "servers.json").write_bytes(content)
    process = run_q("mcp", "import", "servers.json")
    assert process.returncode == 1 and process.stderr.startswith("q: servers.json ")


@pytest.mark.parametrize(
    "line", ["add", "add db", "add db touch file", "add db --evn A -- x --token y", "add 1 -- x", "ad db -- x y", "lst"]
)
def test_invalid_command_line_runs_and_sends_nothing(run_q, model_server, line):
    assert (run_q("mcp", *line.split()).returncode, model_server.requests) == (2, [])


def test_daemon_keeps_server_until_idle(add_server, call_tools, run_q, daemon_pid, home_directory):
    add_server("sample")
    first, second = (json.loads(call_tools([("sample_run", {})])[1][0])["pid"] for _ in range(2))
    assert first == second and is_running(first)
    run_q("config", "set", "mcpIdleSeconds", "1")
    call_tools([("sample_run", {})])
    wait_for_servers_to_exit(home_directory)
    assert is_running(daemon_pid)


@pytest.mark.parametrize(
    ("target", "signal_number"),
    [
        ("client", signal.SIGINT),
        ("client", signal.SIGKILL),
        ("worker", signal.SIGKILL),
        ("daemon client", signal.SIGINT),
        ("daemon", signal.SIGKILL),
    ],
)
def test_signal_leaves_no_process(request, add_server, model_server, user_env, home_directory, target, signal_number):
    pids = {"daemon": request.getfixturevalue("daemon_pid")} if "daemon" in target else {}
    add_server("sample")
    model_server.responses.append(ToolCallResponse([("sample_run", {"behaviour": "hang"})]))
    options = {"env": user_env, "cwd": home_directory, "stdin": subprocess.DEVNULL, "start_new_session": True}
    with subprocess.Popen([BIN_DIRECTORY / "q", "use the tools"], **options) as client:
        wait_until((home_directory / "server-is-hung").exists)
        pids["worker"] = psutil.Process(list_server_pids(home_directory)[1]).ppid()
        psutil.Process(pids.get(target, client.pid)).send_signal(signal_number)
        wait_for_servers_to_exit(home_directory)
    assert signal_number != signal.SIGINT or client.returncode == 130


def test_shell_adds_completes_and_approves(shell_name, user_env, model_server, home_directory, config_path):
    write_server_tools(home_directory, "run")
    with open_shell(shell_name, user_env) as terminal:
        command = f"{shlex.join(SCRIPTED_SERVER)} none 'two words' ~/data $HOME '${{NAMED:-x}}' -d"
        output = terminal.run_command(f"q mcp add sample -- {command} | cat; echo status $?")
        assert output.endswith("added: sample, 1 tool (0 read-only)\nstatus 0")
        arguments = json.loads(config_path.read_text())["mcpServers"]["sample"]["args"]
        assert arguments[3:] == ["two words", f"{home_directory}/data", str(home_directory), "${NAMED:-x}", "-d"]
        model_server.responses.append(ToolCallResponse([("sample_run", {"behaviour": "none"})]))
        terminal.send_keys("q use the tools" + ENTER)
        terminal.wait_for_text("[y/N]")
        assert '    sample: run {"behaviour": "none"}' in terminal.screen_lines
        assert terminal.submit_keys("y" + ENTER).endswith("The answer.")
        assert '"pid"' in model_server.requests[-1].last_message_content


def test_completion_lists_server_names(run_script, config_path):
    servers = {"one": {"command": "x", "env": {"A": "b"}}, "two-b": {"url": "http://x/{"}}
    config_path.write_text(json.dumps({"keys": {"openai": "k"}, "mcpServers": servers, "tools": [{"name": "t"}]}))
    script = f'. {ROOT}/completions/candidates.sh; _q_list_mcp_servers; echo "${{candidates[*]}}"'
    assert run_script(script).stdout == "one two-b\n"


class ExpiringSessionHandler(BaseHTTPRequestHandler):
    """Speaks the handshake-era protocol, and forgets the first session when a tool is called in it."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.session_count += request["method"] == "initialize"
        server_info = {"name": "expiring", "version": "1"}
        result = {
            "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": server_info},
            "tools/list": {"tools": [{"name": "run", "inputSchema": {"type": "object"}}]},
            "tools/call": None if self.headers["mcp-session-id"] == "1" else {"content": []},
        }.get(request["method"])
        self.send_response(200 if result else 404 if "id" in request else 202)
        self.send_header("content-type", "application/json")
        self.send_header("mcp-session-id", str(self.server.session_count))
        self.end_headers()
        if result:
            self.wfile.write(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}).encode())


def test_call_in_expired_http_session_is_sent_in_a_new_one(user_env):
    with ThreadingHTTPServer(("127.0.0.1", 0), ExpiringSessionHandler) as server:
        server.session_count = 0
        BackgroundTask(server.serve_forever)
        entry = ServerEntry("web", url=f"http://127.0.0.1:{server.server_port}/")
        client = ServerClient(entry, Environment(user_env, "/", 0))
        try:
            assert client.call_tool(McpTool("web_run", "run", "", {}, False), {})["content"] == []
        finally:
            server.shutdown()
    assert server.session_count == 2


def test_secret_typed_in_a_shell_is_not_stored(shell_name, user_env, home_directory):
    with open_shell(shell_name, user_env) as terminal:
        line = f"q mcp add sample -- {shlex.join(SCRIPTED_SERVER)} none --token orchard-lantern"
        assert "read from the variable SAMPLE_SECRET" in terminal.run_command(line)
        assert "orchard" not in read_stored_text(home_directory)
