"""The tools of the registered MCP servers, for one question. Listing them reads only the cache."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from q.core.environment import Environment
from q.core.errors import ConfigError, ToolError
from q.core.host import ClientHost
from q.core.messages import ToolDefinition
from q.core.permissions import Permission
from q.tools.mcp_client.entry import ServerEntry, parse_entry
from q.tools.mcp_client.tool_cache import McpTool, load_tool_list
from q.tools.toolset import PreparedToolCall, Toolset

if TYPE_CHECKING:
    from q.tools.mcp_client.client import ServerClient

MAX_OFFERED_TOOLS = 48  # with 64 HTTP tools and the built-in ones, fewer than the 128 that providers accept
_MAX_RANKED_DESCRIPTION_LENGTH = 500


class ToolIndex:
    """The cached tools of `raw_entries`, by name. A tool is omitted if its name is reserved or already indexed."""

    def __init__(self, raw_entries: Mapping[str, object], reserved_names: Collection[str], env: Environment) -> None:
        self._reserved_names = reserved_names
        self.tools: dict[str, tuple[ServerEntry, McpTool]] = {}
        self.warnings: list[str] = []
        for name, fields in raw_entries.items():
            try:
                entry = parse_entry(name, fields)
            except ConfigError as error:
                self.warnings.append(f"{error.message} Correct it in config.json.")
                continue
            if tool_list := load_tool_list(entry, env):
                self.warnings += self.add_tools(entry, tool_list.tools)
            else:
                hint = f"Fetch them with: {env.program_name} mcp list"
                self.warnings.append(f"The tools of the MCP server {name} are not known yet. {hint}")

    def add_tools(self, entry: ServerEntry, tools: Iterable[McpTool]) -> list[str]:
        """Index `tools`, and return a message for each whose name is taken."""
        conflicts = []
        for tool in tools:
            if tool.name in self.tools:
                owner = f"the MCP server {self.tools[tool.name][0].name}"
            elif tool.name in self._reserved_names:
                owner = "an HTTP tool or a built-in tool"
            else:
                self.tools[tool.name] = (entry, tool)
                continue
            conflicts.append(f"The MCP server {entry.name} cannot offer {tool.name}: {owner} has that name.")
        return conflicts


class McpToolset(Toolset):
    """`redact` is applied to results before they are reduced. A server ends `idle_seconds` after its last call."""

    def __init__(
        self, index: ToolIndex, env: Environment, host: ClientHost, redact: Callable[[str], str], idle_seconds: float
    ) -> None:
        self._index, self._env, self._host, self._redact, self._idle_seconds = index, env, host, redact, idle_seconds
        self._clients: dict[str, ServerClient] = {}

    def list_tools(self, relevance_text: str) -> list[ToolDefinition]:
        tools = [tool for _, tool in self._index.tools.values()]
        if len(tools) > MAX_OFFERED_TOOLS:
            from q.tools.ranking import rank_documents

            # The name appears twice, for a higher weight.
            documents = [
                f"{tool.name} {tool.name} {tool.description[:_MAX_RANKED_DESCRIPTION_LENGTH]}" for tool in tools
            ]
            tools = [tools[index] for index in sorted(rank_documents(documents, relevance_text)[:MAX_OFFERED_TOOLS])]
        return list(map(_build_definition, tools))

    def prepare_call(self, name: str, arguments: dict[str, Any]) -> PreparedToolCall:
        from q.tools.mcp_client.call import McpCall
        from q.tools.mcp_client.client import ServerClient

        entry, tool = self._index.tools[name]
        if entry.name not in self._clients:
            try:
                self._clients[entry.name] = ServerClient(entry, self._env, self._idle_seconds)
            except ConfigError as error:
                raise ToolError(f"The tool {name} was not called. {error.message}", error.hint) from error
            self._host.add_cancel_callback(self._clients[entry.name].cancel_calls)
        return McpCall(self._clients[entry.name], tool, arguments, self._redact)

    def close_connections(self) -> None:
        """Cancel the calls that still run after Ctrl-C. Idle servers stay, for follow-ups."""
        while self._clients:
            self._clients.popitem()[1].cancel_calls()


def _build_definition(tool: McpTool) -> ToolDefinition:
    permissions = frozenset(() if tool.is_read_only else (Permission.CALL_MCP_TOOL,))
    return ToolDefinition(tool.name, tool.description, tool.parameters, permissions)
