"""The MCP server on stdio."""

from __future__ import annotations

import anyio
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from q import __version__
from q.app.options import QueryOptions
from q.core.environment import Environment
from q.core.errors import convert_exception
from q.mcp_server.history_tools import SERVED_HISTORY_TOOLS, call_history_tool
from q.mcp_server.question_call import QuestionCall

ASK_TOOL = types.Tool(
    name="q_ask",
    description=(
        "Ask q a question in plain words. It answers from the HTTP APIs that the user has registered, such as their "
        "team's deploys and builds, or else from a model. Each question must stand on its own."
    ),
    input_schema={
        "type": "object",
        "properties": {
            "question": {"type": "string"},
            "schema": {
                "anyOf": [{"type": "string"}, {"type": "object"}],
                "description": "For a JSON answer: a JSON Schema, or fields such as 'name, age int, tags list'.",
            },
        },
        "required": ["question"],
    },
)


def run_mcp_server(options: QueryOptions, env: Environment) -> None:
    """Serve until stdin closes. `options` holds the model and the approval setting for every question."""
    tools = [ASK_TOOL, *(SERVED_HISTORY_TOOLS if "history" in options.allowed_permissions else ())]

    # The history is served to the agent itself; a question has no shell whose history it could read.
    options = options._replace(allowed_permissions=options.allowed_permissions - {"history"})

    async def list_tools(_: ServerRequestContext[object], __: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=tools)

    async def call_tool(_: ServerRequestContext[object], params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name not in (tool_names := [tool.name for tool in tools]):
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool {params.name!r}: expected {', '.join(tool_names)}.")
        call, history_text, error_text = QuestionCall(options, env), "", ""
        arguments = params.arguments or {}
        try:
            if params.name == ASK_TOOL.name:
                await anyio.to_thread.run_sync(
                    call.run_question, arguments.get("question"), arguments.get("schema"), abandon_on_cancel=True
                )
            else:
                history_text = await anyio.to_thread.run_sync(call_history_tool, params.name, arguments, env)
        except Exception as error:
            error_text = str(convert_exception(error))
        finally:
            call.cancel_requests()
        text = "\n\n".join(filter(None, (call.result_text, history_text, error_text)))
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=bool(error_text))

    async def serve_stdio() -> None:
        server = Server("q", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)
        async with stdio_server() as (read_stream, write_stream):
            await server.run(read_stream, write_stream, server.create_initialization_options())

    anyio.run(serve_stdio)
