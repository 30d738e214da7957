"""The definitions of the `history` and `read` tools.

Every question on a terminal sends them, so they are terse, and their implementations are imported by the first call.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from q.core.messages import ToolDefinition
from q.core.permissions import Permission
from q.tools.toolset import PreparedToolCall, Toolset

_INTEGER_PARAMETERS = ("index", "offset", "limit")
_HISTORY = frozenset({Permission.READ_HISTORY})
_READ = frozenset({Permission.READ_PROJECT, Permission.READ_PROTECTED_PATH})


def _define_tool(
    signature: str, description: str, permissions: frozenset[Permission], has_required_parameter: bool = False
) -> ToolDefinition:
    """`signature` is the tool's name, then its parameters. Only the first parameter can be required."""
    name, *parameter_names = signature.split()
    properties = {key: {"type": "integer" if key in _INTEGER_PARAMETERS else "string"} for key in parameter_names}
    required = {"required": parameter_names[:1]} if has_required_parameter else {}
    return ToolDefinition(name, description, {"type": "object", "properties": properties, **required}, permissions)


HISTORY_TOOLS = (
    _define_tool("list_commands", "List the user's recent shell commands", _HISTORY),
    _define_tool("read_command_output index offset limit", "Read a command's output lines; 1 is newest", _HISTORY),
)
READ_TOOLS = (
    _define_tool("read_file path offset limit", "Read lines of a file, only if the question needs it", _READ, True),
    _define_tool("list_directory path", "List a directory", _READ),
    _define_tool("search_files pattern path", "Search project files by regex", _READ, True),
)


class DeferredToolset(Toolset):
    """Lists `definitions`, and calls `create_toolset` only to prepare a call."""

    reports_failures = False

    def __init__(self, definitions: tuple[ToolDefinition, ...], create_toolset: Callable[[], Toolset]) -> None:
        self._definitions = definitions
        self._create_toolset = create_toolset

    def list_tools(self, relevance_text: str) -> list[ToolDefinition]:
        return list(self._definitions)

    def prepare_call(self, name: str, arguments: dict[str, Any]) -> PreparedToolCall:
        return self._create_toolset().prepare_call(name, arguments)
