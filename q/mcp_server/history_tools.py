"""The tools that `q mcp --allow history` serves."""

from __future__ import annotations

from typing import Any

from mcp import types

from q.config.secrets import create_redactor, load_config_if_valid
from q.core.environment import Environment
from q.core.errors import ToolError
from q.shell_integration.open_shells import OpenShellsHistory
from q.tools.builtin.definitions import HISTORY_TOOLS
from q.tools.builtin.history import HistoryToolset

_DESCRIPTIONS = {
    "list_commands": "List the commands that the user recently ran in their open terminals, newest first, with each "
    "one's index, directory and exit status. Use it when the user says that something just failed.",
    "read_command_output": "Read what a listed command printed, with secrets redacted. `index` is from list_commands, "
    "where 1 is the newest. `offset` and `limit` count lines.",
}

SERVED_HISTORY_TOOLS = [
    types.Tool(
        name=tool.name,
        description=_DESCRIPTIONS[tool.name],
        input_schema=tool.parameters,
        annotations=types.ToolAnnotations(read_only_hint=True),
    )
    for tool in HISTORY_TOOLS
]


def call_history_tool(name: str, arguments: dict[str, Any], env: Environment) -> str:
    toolset = HistoryToolset(lambda: OpenShellsHistory(env), create_redactor(env, load_config_if_valid(env)))
    output = toolset.prepare_call(name, arguments).execute_call()
    if output.is_error:
        raise ToolError(output.error)
    return str(output.content["body"])
