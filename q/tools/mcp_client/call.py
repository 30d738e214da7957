"""A call to an MCP tool, and its redacted and reduced result."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from q.core.errors import ToolError
from q.core.permissions import Permission, PermissionRequest
from q.reduction.reducer import reduce_string
from q.tools.mcp_client.client import ServerClient
from q.tools.mcp_client.results import format_result
from q.tools.mcp_client.tool_cache import McpTool
from q.tools.toolset import PreparedToolCall, ToolOutput

MAX_RESULT_BYTES = 16_000


class McpCall(PreparedToolCall):
    def __init__(
        self, client: ServerClient, tool: McpTool, arguments: dict[str, Any], redact: Callable[[str], str]
    ) -> None:
        self._client, self._tool, self._arguments, self._redact = client, tool, arguments, redact
        arguments_text = json.dumps(arguments, ensure_ascii=False)
        self.summary = client.redactor.mask_values(f"{client.server_name}: {tool.remote_name} {arguments_text}")

    @property
    def required_permissions(self) -> list[PermissionRequest]:
        return [] if self._tool.is_read_only else [PermissionRequest(Permission.CALL_MCP_TOOL, self._tool.name)]

    def execute_call(self) -> ToolOutput:
        try:
            result = self._client.call_tool(self._tool, self._arguments)
        except ToolError as error:
            return ToolOutput({}, f"The tool {self._tool.name} failed. {error}")
        text = self._client.redactor.sanitize_text(format_result(result))
        body = reduce_string(text, MAX_RESULT_BYTES, self._redact).text
        if not result.get("isError"):
            return ToolOutput({"body": body})
        reason = f"The MCP server {self._client.server_name} reported: {self._client.redactor.summarize_text(body)}"
        # The error has the start of the text, so a short text is not sent twice.
        return ToolOutput({} if body in reason else {"body": body}, f"The tool {self._tool.name} failed. {reason}")
