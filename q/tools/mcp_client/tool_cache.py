"""Each server's tool list on disk, so that offering its tools starts no process."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from typing import Any, NamedTuple

from q.core import files
from q.core.environment import Environment
from q.tools.mcp_client.entry import ServerEntry

_CACHE_VERSION = 1


class McpTool(NamedTuple):
    """The model calls it `name`, and its server `remote_name`."""

    name: str
    remote_name: str
    description: str
    parameters: dict[str, Any]
    is_read_only: bool


class ToolList(NamedTuple):
    """`warnings` name the tools that the server lists and `tools` omits."""

    tools: list[McpTool]
    warnings: list[str]


def load_tool_list(entry: ServerEntry, env: Environment) -> ToolList | None:
    """Return None if the list is missing or corrupt, or if `entry` changed since it was saved."""
    with suppress(OSError, ValueError, LookupError, TypeError), open(_get_path(entry.name, env), "rb") as file:
        data = json.load(file)
        if (data["version"], data["entry"]) == (_CACHE_VERSION, _compute_checksum(entry)):
            return ToolList([McpTool(*fields) for fields in data["tools"]], data["warnings"])
    return None


def save_tool_list(entry: ServerEntry, tool_list: ToolList, env: Environment) -> None:
    path = _get_path(entry.name, env)
    for directory in (env.state_directory, os.path.dirname(path)):
        os.makedirs(directory, 0o700, exist_ok=True)
    data = {"version": _CACHE_VERSION, "entry": _compute_checksum(entry), **tool_list._asdict()}
    files.write_atomically(path, json.dumps(data).encode())


def remove_tool_list(server_name: str, env: Environment) -> None:
    with suppress(FileNotFoundError):
        os.unlink(_get_path(os.path.basename(server_name), env))


def _get_path(server_name: str, env: Environment) -> str:
    return os.path.join(env.state_directory, "mcp-tools", f"{server_name}.json")


def _compute_checksum(entry: ServerEntry) -> int:
    """Not the entry itself, which may hold a secret that the user wrote into config.json."""
    from binascii import crc32

    return crc32(json.dumps(entry._replace(timeout_seconds=0), sort_keys=True).encode())
