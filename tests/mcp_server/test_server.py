"""`q mcp` with the official client, and the examples."""

import asyncio
import json
import re
import sys
import threading
import tomllib

import pytest
from mcp import Client, MCPError, StdioServerParameters

from q.mcp_server.server import ASK_TOOL
from tests.conftest import run_detached
from tests.support.api import create_api_response
from tests.support.programs import ROOT
from tests.support.server import ToolCallResponse

EXAMPLES = ROOT / "examples"
ANSWER = "passed\n\n(source: ci)"


def run_mcp_client(env, use_client, command="q", args=("mcp",), **options):
    async def connect_client():
        async with Client(StdioServerParameters(command=command, args=list(args), env=env), **options) as client:
            return await asyncio.wait_for(use_client(client), 60)

    return asyncio.run(connect_client())


async def ask_question(client, question):
    result = await client.call_tool("q_ask", {"question": question})
    (block,) = result.content
    return block.text, result.is_error


def test_server_offers_one_tool_that_accepts_any_text(user_env, model_server, api_server):
    async def use_client(client):
        (tool,) = (await client.list_tools()).tools
        assert (client.server_info.name, tool.name) == ("q", "q_ask")
        assert tool.input_schema == {
            "type": "object",
            "properties": {"question": {"type": "string"}, "schema": ASK_TOOL.input_schema["properties"]["schema"]},
            "required": ["question"],
        }
        for question in ("--help", "tools list"):
            assert await ask_question(client, question) == ("The answer.", False)
            assert [message["content"] for message in model_server.requests[-1].body["messages"][1:]] == [question]
        for question in (" ", 7, "x" * 100_001):
            assert (await ask_question(client, question))[1]
        api_server.responses = [create_api_response("down", 503)]
        assert await ask_question(client, "deploy status for web") == ("The tool ci failed. HTTP 503: down", True)
        with pytest.raises(MCPError, match="q_ask"):
            await client.call_tool("other", {})

    run_mcp_client(user_env, use_client, mode="legacy")


def test_schema_argument_gives_valid_json_and_never_names_file(user_env, home_directory, model_server):
    (schema_path := home_directory / "schema.json").write_text("{}")
    model_server.responses = ["three", '{"n": 3}', "[3]"]

    async def use_client(client):
        schemas = ("n int", {"type": "array"}, str(schema_path), 7)
        return [await client.call_tool("q_ask", {"question": "count", "schema": schema}) for schema in schemas]

    results = run_mcp_client(user_env, use_client)
    assert [result.content[0].text for result in results[:2]] == ['{"n": 3}', "[3]"]
    assert [result.is_error for result in results] == [False, False, True, True]
    assert len(model_server.requests) == 3


@pytest.mark.parametrize("flags", [(), ("--yes",)])
def test_approval_error_names_yes_flag(user_env, model_server, api_server, flags):
    model_server.responses = [ToolCallResponse([("restart", {})])]
    text, is_error = run_mcp_client(user_env, lambda client: ask_question(client, "restart it"), args=("mcp", *flags))
    assert (is_error, "q mcp --yes" in text, len(api_server.requests)) == (not flags, not flags, len(flags))


def test_calls_run_concurrently_and_can_be_cancelled(user_env, api_server):
    started_event, disconnected_event = threading.Event(), threading.Event()

    def stream_forever():
        started_event.set()
        try:
            while not disconnected_event.wait(0.01):
                yield "."
        finally:
            disconnected_event.set()

    async def use_client(client):
        api_server.responses = [create_api_response(stream_forever)]
        slow_task = asyncio.create_task(ask_question(client, "deploy status for slow"))
        await asyncio.to_thread(started_event.wait, 30)
        assert await ask_question(client, "deploy status for quick") == (ANSWER, False)
        assert not slow_task.done()
        slow_task.cancel()
        assert await asyncio.to_thread(disconnected_event.wait, 10)

    run_mcp_client(user_env, use_client)


def test_missing_mcp_extra_is_named_in_error(run_q, home_directory):
    (home_directory / "mcp.py").write_text("raise ImportError")
    result = run_q("mcp", PYTHONPATH=str(home_directory))
    assert (result.returncode, result.stdout, "[mcp]" in result.stderr) == (1, "", True)


@pytest.mark.parametrize(
    "server_config",
    [
        json.loads((EXAMPLES / "mcp/mcp.json").read_text())["mcpServers"]["q"],
        tomllib.loads((EXAMPLES / "codex/config.toml").read_text())["mcp_servers"]["q"],
    ],
)
def test_example_configs_start_server(user_env, server_config):
    answer = run_mcp_client(
        user_env,
        lambda client: ask_question(client, "deploy status for web"),
        server_config["command"],
        server_config["args"],
    )
    assert answer == (ANSWER, False)


def test_example_client_prints_answer(user_env, home_directory):
    result = run_detached(
        [sys.executable, EXAMPLES / "mcp/client.py", "deploy", "status", "for", "web"], user_env, home_directory
    )
    assert (result.returncode, result.stdout) == (0, f"{ANSWER}\n")


def test_example_function_matches_tool_and_handler_answers(user_env, home_directory, model_server):
    function = json.loads((EXAMPLES / "codex/function.json").read_text())
    assert (function["name"], function["description"]) == (ASK_TOOL.name, ASK_TOOL.description)
    # A strict function cannot have the optional parameter `schema`.
    properties = {"question": ASK_TOOL.input_schema["properties"]["question"]}
    assert function["parameters"] == {**ASK_TOOL.input_schema, "properties": properties, "additionalProperties": False}
    result = run_detached(
        [sys.executable, EXAMPLES / "codex/handler.py", '{"question": "--reset"}'], user_env, home_directory
    )
    assert (json.loads(result.stdout), model_server.requests[0].last_message_content) == (
        {"answer": "The answer.", "error": None},
        "--reset",
    )


def test_example_skill_commands_run(run_script):
    skill = (EXAMPLES / "claude-code-skill/SKILL.md").read_text()
    assert re.match(r"---\nname: q\ndescription: [^\n:]+\n", skill)
    list_output, answer_output = (run_script(block).stdout for block in re.findall(r"(?s)```sh\n(.*?)```", skill))
    assert "restart" in list_output
    assert json.loads(answer_output)["answer"] == ANSWER
