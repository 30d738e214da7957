"""`q mcp --allow history`, with the official client and real shells."""

import json

import pytest
from mcp import MCPError

from tests.mcp_server.test_server import EXAMPLES, run_mcp_client
from tests.support.terminal import open_shell

TOKEN = "ghp_" + "a1B2" * 9


async def call_tool(client, name, **arguments):
    result = await client.call_tool(name, arguments)
    return result.content[0].text, result.is_error


def test_agent_reads_redacted_history_of_every_open_shell(user_env):
    async def use_client(client):
        tool_names = [tool.name for tool in (await client.list_tools()).tools]
        assert tool_names == ["q_ask", "list_commands", "read_command_output"]
        listing, _ = await call_tool(client, "list_commands")
        assert [line.split("`")[1][:8] for line in listing.splitlines()] == ["echo las", "sh -c 'e", "echo fir"]
        output, is_error = await call_tool(client, "read_command_output", index=2)
        assert ("status 3" in output, "rejected [REDACTED]\n" in f"{output}\n", is_error) == (True, True, False)
        assert TOKEN not in listing + output
        assert await call_tool(client, "read_command_output", index=9) == (
            "There is no command with index 9. Use list_commands.",
            True,
        )

    arguments = json.loads((EXAMPLES / "mcp/mcp-history.json").read_text())["mcpServers"]["q"]["args"]
    with open_shell("zsh", user_env) as zsh, open_shell("bash", user_env) as bash:
        zsh.run_command("echo first")
        bash.run_command(f"sh -c 'echo rejected {TOKEN}; exit 3'")
        bash.run_command(" echo private")
        zsh.run_command("echo last")
        run_mcp_client(user_env, use_client, args=arguments)


def test_history_is_not_served_by_default(user_env):
    async def use_client(client):
        with pytest.raises(MCPError, match="Unknown tool"):
            await client.call_tool("list_commands", {})

    run_mcp_client(user_env, use_client)
