"""Converts a server's `tools/list` result to tools that every provider accepts."""

from __future__ import annotations

import re
import zlib
from collections import Counter
from collections.abc import Callable
from typing import Any

from q.tools.mcp_client.tool_cache import McpTool, ToolList

MAX_NAME_LENGTH = 64  # OpenAI's limit
MAX_DESCRIPTION_LENGTH = 2000
MAX_SCHEMA_LENGTH = 32_000  # every question sends the schema
_COMBINATORS = ("allOf", "anyOf", "oneOf")


def build_tool_list(server_name: str, listed_tools: list[dict[str, Any]], mask: Callable[[str], str]) -> ToolList:
    """Omit each tool that cannot be offered, with a warning. `mask` is applied to all text, which is then stored."""
    names = [_build_tool_name(server_name, mask(tool["name"])) for tool in listed_tools]
    name_counts = Counter(names)
    tools = []
    warnings = [
        f"The MCP server {server_name} has {count} tools named {name}, so none of them is offered."
        for name, count in name_counts.items()
        if count > 1
    ]
    for name, tool in zip(names, listed_tools, strict=True):
        if len(str(tool["inputSchema"])) > MAX_SCHEMA_LENGTH:
            reason = f"its input schema exceeds {MAX_SCHEMA_LENGTH:,} characters"
            warnings.append(f"The tool {name} of the MCP server {server_name} is not offered: {reason}.")
        elif name_counts[name] == 1:
            description = mask(tool.get("description") or tool.get("title") or tool["name"])[:MAX_DESCRIPTION_LENGTH]
            parameters = _normalize_schema(_flatten_root_schema(tool["inputSchema"]), mask)
            is_read_only = tool.get("annotations", {}).get("readOnlyHint") is True
            tools.append(McpTool(name, mask(tool["name"]), description, parameters, is_read_only))
    return ToolList(tools, warnings)


def _build_tool_name(server_name: str, tool_name: str) -> str:
    name = f"{server_name}_{re.sub(r'[^A-Za-z0-9_-]', '_', tool_name)}"
    if len(name) <= MAX_NAME_LENGTH and tool_name.isascii():
        return name
    return f"{name[: MAX_NAME_LENGTH - 9]}_{zlib.crc32(tool_name.encode()):08x}"


def _flatten_root_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """Return a plain object schema. A combinator at the root makes some providers reject the whole request."""
    branches = [branch for key in _COMBINATORS if isinstance(schema.get(key), list) for branch in schema[key]]
    properties: dict[str, Any] = {}
    for branch in (*branches, schema):
        if isinstance(branch, dict) and isinstance(branch.get("properties"), dict):
            properties |= branch["properties"]
    other_fields = {key: value for key, value in schema.items() if key not in (*_COMBINATORS, "not", "$schema")}
    return other_fields | {"type": "object", "properties": properties}


def _normalize_schema(value: Any, mask: Callable[[str], str]) -> Any:
    """Apply `mask` to every string, and give every array the `items` that OpenAI requires."""
    match value:
        case str():
            return mask(value)
        case list():
            return [_normalize_schema(item, mask) for item in value]
        case dict():
            defaults: dict[str, Any] = {"items": {}} if value.get("type") == "array" else {}
            return defaults | {key: _normalize_schema(item, mask) for key, item in value.items()}
    return value
