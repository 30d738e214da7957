"""Reads `mcpServers` files, and converts a new entry to the form that is stored."""

from __future__ import annotations

import json
import os
import re
from typing import Any

from q.core.environment import Environment
from q.core.errors import ConfigError, InputError, InputTooLargeError
from q.core.text import format_single_line
from q.tools.mcp_client.entry import VARIABLE_NAME_PATTERN, ServerEntry, parse_entry
from q.tools.mcp_client.jsonc import parse_jsonc
from q.tools.mcp_client.launch import expand_launch_paths, expand_tilde, get_python_module

MAX_FILE_BYTES = 16 << 20


def read_server_file(path: str, env: Environment) -> dict[str, Any]:
    """Return the unvalidated entries of the file at `path`, by name."""
    label = format_single_line(path)
    with open(os.path.join(env.cwd, path), "rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise InputTooLargeError(f"{label} is larger than {MAX_FILE_BYTES >> 20} MB.", "Nothing was imported.")
    try:
        document = parse_jsonc(content)
    except (ValueError, RecursionError) as error:
        reason = f"line {error.lineno}: {error.msg}" if isinstance(error, json.JSONDecodeError) else str(error)
        raise InputError(f"{label} is not valid JSON ({reason}).", "Nothing was imported.") from error
    entries = document.get("mcpServers", document.get("servers")) if isinstance(document, dict) else None
    if not isinstance(entries, dict):
        raise InputError(f"{label} has no object named mcpServers.", "Nothing was imported.")
    return entries


def parse_imported_entry(name: str, fields: object) -> ServerEntry:
    """Like `parse_entry`, but also accept other clients' names and forms of a reference."""
    entry = parse_entry(re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_") or name, fields)
    if isinstance(fields, dict) and fields.get("type") in ("sse", "ws"):
        reason = f"has the type {fields['type']}: expected stdio or streamable HTTP"
        raise ConfigError(f"The MCP server {entry.name} {reason}.")
    return entry.transform_texts(_normalize_references)


def _normalize_references(text: str) -> str:
    """Convert `${env:NAME}`, `${input:name}`, and a `$NAME` that is the whole value, to `${NAME}`."""
    text = re.sub(r"\$\{input:([\w-]+)\}", lambda match: f"${{{match[1].upper().replace('-', '_')}}}", text)
    text = re.sub(rf"\$\{{env:({VARIABLE_NAME_PATTERN})\}}", r"${\1}", text)
    return re.sub(r"^(Bearer |)\$([A-Z_][A-Z0-9_]*)$", r"\1${\2}", text)


def expand_home_paths(entry: ServerEntry, home_directory: str) -> ServerEntry:
    """Expand `~` and VS Code's `${userHome}` in an imported entry, which no shell has processed."""

    def expand_word(word: str) -> str:
        option = re.match(r"--?[\w-]+=", word)
        offset = option.end() if option else 0
        return word[:offset] + expand_tilde(word[offset:], home_directory)

    entry = entry.transform_texts(lambda text: text.replace("${userHome}", home_directory))
    entry = expand_launch_paths(entry, home_directory)
    if entry.url or os.path.basename(entry.command_line[0]) == "ssh":  # its `~` is the remote home directory
        return entry
    return entry.transform_texts(expand_word)


def resolve_relative_paths(entry: ServerEntry, directory: str) -> ServerEntry:
    """Make the paths in `entry` absolute, so that a question in another project never runs that project's files."""
    if entry.url or entry.working_directory.startswith("${"):
        return entry
    module_path = os.path.join(directory, get_python_module(entry).partition(".")[0] or os.devnull)
    if entry.working_directory or os.path.isdir(module_path) or os.path.isfile(f"{module_path}.py"):
        return entry._replace(working_directory=os.path.normpath(os.path.join(directory, entry.working_directory)))

    def resolve_word(word: str) -> str:
        path = os.path.join(directory, word)
        is_path = os.path.exists(path) if "/" in word else "." in word and os.path.isfile(path)
        return os.path.join(directory, word.removeprefix("./")) if is_path else word

    return entry._replace(command_line=tuple(map(resolve_word, entry.command_line)))
