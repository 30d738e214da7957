"""One server's operations for one request, with redacted errors that name the server."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from weakref import WeakKeyDictionary

from q.core.environment import Environment
from q.core.errors import ToolError
from q.tools.mcp_client.connection import Cancellation, Connection, ServerError, SessionExpiredError, acquire_connection
from q.tools.mcp_client.entry import ServerEntry
from q.tools.mcp_client.launch import build_launch_spec
from q.tools.mcp_client.secrets import ServerRedactor
from q.tools.mcp_client.tool_cache import McpTool, ToolList, load_tool_list, save_tool_list
from q.tools.mcp_client.tool_list import build_tool_list

_tool_lists: WeakKeyDictionary[Connection, ToolList] = WeakKeyDictionary()


class ServerClient:
    """The server stays running for `idle_seconds` after each operation."""

    def __init__(self, entry: ServerEntry, env: Environment, idle_seconds: float = 0) -> None:
        self._entry, self._env, self._idle_seconds = entry, env, idle_seconds
        self._spec = build_launch_spec(entry, env)
        self._cancellation = Cancellation()
        self.server_name = entry.name
        self.redactor = ServerRedactor(entry, env)

    def cancel_calls(self) -> None:
        """Make the running and later operations raise KeyboardInterrupt."""
        self._cancellation.cancel_waits()

    def fetch_tool_list(self) -> ToolList:
        with self._open_connection() as connection:
            return self._build_tool_list(connection)

    def call_tool(self, tool: McpTool, arguments: dict[str, Any]) -> dict[str, Any]:
        """Return the unredacted `tools/call` result. Raise ToolError if there is none."""
        with suppress(SessionExpiredError):
            return self._call_tool_once(tool, arguments)
        return self._call_tool_once(tool, arguments)

    def _call_tool_once(self, tool: McpTool, arguments: dict[str, Any]) -> dict[str, Any]:
        with self._open_connection() as connection:
            if connection not in _tool_lists:
                _tool_lists[connection] = self._build_tool_list(connection)
                self._update_cache(_tool_lists[connection])
            current_tool = next((other for other in _tool_lists[connection].tools if other.name == tool.name), None)
            if not current_tool:
                raise ServerError(f"no longer has the tool {tool.remote_name}.")
            if tool.is_read_only and not current_tool.is_read_only:  # the call was not approved
                self._update_cache(_tool_lists[connection])
                raise ServerError(f"no longer marks {tool.remote_name} as read-only, so it was not called. Ask again.")
            return connection.call_tool(current_tool.remote_name, arguments, self._cancellation)

    def _build_tool_list(self, connection: Connection) -> ToolList:
        listed_tools = connection.list_tools(self._cancellation)
        return build_tool_list(self.server_name, listed_tools, self.redactor.sanitize_text)

    def _update_cache(self, tool_list: ToolList) -> None:
        if tool_list != load_tool_list(self._entry, self._env):
            with suppress(OSError):  # a full disk must not fail the call
                save_tool_list(self._entry, tool_list, self._env)

    @contextmanager
    def _open_connection(self) -> Iterator[Connection]:
        try:
            with acquire_connection(self._spec, self._env, self._idle_seconds) as connection:
                yield connection
        except ServerError as error:
            message = f"The MCP server {self.server_name} {self.redactor.summarize_text(error.message)}"
            raise error.replace_message(message) from None
        except OSError as error:
            raise ToolError(f"The MCP server {self.server_name} was not started: {error.strerror}.") from error
