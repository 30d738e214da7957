"""The `q mcp` subcommands, which manage the MCP servers whose tools q uses."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from q.app.services import Services
from q.cli import options
from q.cli.import_consent import require_import_consent
from q.cli.notices import print_notice
from q.cli.parser import ParsedArguments
from q.config import schema
from q.config.loader import edit_config
from q.config.secrets import create_redactor
from q.core.background_task import BackgroundTask
from q.core.environment import Environment
from q.core.errors import ConfigError, NotFoundError, QError, ToolError, UsageError
from q.core.text import format_count, format_single_line
from q.output.escaping import escape_invisible_characters
from q.tools.mcp_client import tool_cache
from q.tools.mcp_client.client import ServerClient
from q.tools.mcp_client.entry import MAX_TIMEOUT_SECONDS, ServerEntry, parse_entry
from q.tools.mcp_client.launch import UnsetVariableError
from q.tools.mcp_client.registration import (
    expand_home_paths,
    parse_imported_entry,
    read_server_file,
    resolve_relative_paths,
)
from q.tools.mcp_client.secrets import replace_literal_secrets
from q.tools.mcp_client.tool_cache import ToolList
from q.tools.mcp_client.toolset import ToolIndex

T = TypeVar("T")

_MAX_CONCURRENT_STARTS = 4


def add_server(arguments: ParsedArguments, services: Services) -> None:
    env = services.env
    entry, secrets = _prepare_entry(_build_entry(arguments, env), env)
    is_replaced = entry.name in services.user_config.mcp_server_entries
    tool_list = _fetch_new_tool_list(entry, secrets, env)
    _store_server(entry, tool_list, secrets, env)
    print(f"{'replaced' if is_replaced else 'added'}: {entry.name}, {_describe_tools(tool_list)}")


def import_servers(arguments: ParsedArguments, services: Services) -> int:
    env = services.env
    raw_entries = read_server_file(arguments.values[0], env)
    existing_names = (
        () if arguments.is_enabled(options.MCP_IMPORT_OVERWRITE) else services.user_config.mcp_server_entries
    )
    new_servers: dict[str, tuple[ServerEntry, dict[str, str]]] = {}
    added_count = skipped_count = 0
    for name, fields in raw_entries.items():
        try:
            entry = parse_imported_entry(name, fields)
            if entry.name in new_servers:
                raise ConfigError(f"{arguments.values[0]} has two MCP servers named {entry.name}.")
        except ConfigError as error:
            print_notice(env, str(error))
            continue
        if entry.name in existing_names or fields.get("disabled") is True:
            reason = "is already registered; --overwrite replaces it" if entry.name in existing_names else "is disabled"
            print_notice(env, f"The MCP server {entry.name} {reason}.")
            skipped_count += 1
        else:
            new_servers[entry.name] = _prepare_entry(expand_home_paths(entry, env.home_directory), env)
    _confirm_import([entry for entry, _ in new_servers.values()], arguments)
    fetchers = [partial(_fetch_new_tool_list, entry, secrets, env) for entry, secrets in new_servers.values()]
    for (entry, secrets), task in zip(new_servers.values(), _run_concurrently(fetchers), strict=True):
        try:
            _store_server(entry, task.wait_for_result(), secrets, env)
            added_count += 1
        except QError as error:
            print_notice(env, str(error))
    failed_count = len(raw_entries) - added_count - skipped_count
    print(f"imported: {added_count} added, {skipped_count} skipped, {failed_count} failed")
    return int(failed_count > 0)


def list_servers(arguments: ParsedArguments, services: Services) -> int:
    """Print each server with its tools. A server is started only if its tools are not cached, or with --refresh."""
    env, raw_entries = services.env, services.user_config.mcp_server_entries
    if not raw_entries:
        print(f"No MCP servers. Add one with: {env.program_name} mcp add NAME -- COMMAND...")
    redact, failed_count = create_redactor(env, services.user_config), 0
    index = ToolIndex({}, services.user_config.tool_names, env)

    def get_tool_list(name: str) -> ToolList:
        entry = parse_entry(name, raw_entries[name])
        if arguments.is_enabled(options.MCP_REFRESH) or not (tool_list := tool_cache.load_tool_list(entry, env)):
            tool_list = ServerClient(entry, env).fetch_tool_list()
            tool_cache.save_tool_list(entry, tool_list, env)
        return tool_list

    tasks = _run_concurrently([partial(get_tool_list, name) for name in raw_entries])
    for (name, fields), task in zip(raw_entries.items(), tasks, strict=True):
        try:
            entry = parse_entry(name, fields)
            print(redact(_describe_entry(entry)))
            tool_list = task.wait_for_result()
        except QError as error:
            print_notice(env, str(error))
            failed_count += 1
            continue
        for tool in tool_list.tools:
            summary = format_single_line(redact(tool.description), 60)
            print(f"  {tool.name} ({'read-only' if tool.is_read_only else 'asks'}): {summary}")
        for warning in (*tool_list.warnings, *index.add_tools(entry, tool_list.tools)):
            print_notice(env, warning)
    return int(failed_count > 0)


def remove_server(arguments: ParsedArguments, services: Services) -> None:
    env, name = services.env, arguments.values[0]
    with edit_config(env) as config:
        if name not in (raw_entries := config.mcp_server_entries):
            hint = f"See them with: {env.program_name} mcp list"
            raise NotFoundError(f"There is no MCP server named {format_single_line(name, 40)}.", hint)
        config.set_value(schema.MCP_SERVERS, _omit_entry(raw_entries, name) or None)
    tool_cache.remove_tool_list(name, env)
    print(f"removed: {name}")


def _build_entry(arguments: ParsedArguments, env: Environment) -> ServerEntry:
    name, *words = arguments.values
    variables, headers = arguments.get_values(options.MCP_VARIABLE), arguments.get_values(options.MCP_HEADER)
    usage = f"Usage: {env.program_name} mcp add NAME [--env NAME] -- COMMAND..., or {env.program_name} mcp add NAME URL"
    fields: dict[str, Any]
    if len(words) == 1 and "://" in words[0] and " " not in words[0]:
        if variables:
            raise UsageError("--env is for a command, not a URL.", "Use: --header 'Authorization: Bearer ${NAME}'")
        if not all(":" in header for header in headers):
            raise UsageError("Invalid --header: expected 'NAME: VALUE'.")
        header_parts = (header.partition(":") for header in headers)
        fields = {"url": words[0], "headers": {key: value.strip() for key, _, value in header_parts}}
    elif arguments.has_separator:
        if headers:
            raise UsageError("--header is for a URL, not a command.", usage)
        assignments = (text.partition("=")[::2] if "=" in text else (text, f"${{{text}}}") for text in variables)
        fields = {"command": words[0], "args": words[1:], "env": dict(assignments)}
    else:
        raise UsageError("Expected a URL, or -- and a command, after the server's name.", usage)
    try:
        return parse_entry(name, fields | {"timeoutSeconds": _parse_timeout(arguments.get_text(options.MCP_TIMEOUT))})
    except ConfigError as error:
        raise UsageError(error.message, usage) from error


def _parse_timeout(text: str) -> int:
    if not text:
        return 0
    digits = text.removesuffix("s")
    if not (digits.isdecimal() and len(digits) < 10 and 1 <= int(digits) <= MAX_TIMEOUT_SECONDS):
        raise UsageError(f"Invalid --timeout {text!r}: expected seconds, from 1 to {MAX_TIMEOUT_SECONDS}.")
    return int(digits)


def _prepare_entry(entry: ServerEntry, env: Environment) -> tuple[ServerEntry, dict[str, str]]:
    """Return the entry to store, and the literal secrets that it now refers to, by variable name."""
    return replace_literal_secrets(resolve_relative_paths(entry, env.cwd), env)


def _fetch_new_tool_list(entry: ServerEntry, secrets: dict[str, str], env: Environment) -> ToolList | None:
    """Start the server once. Return None if that must wait until the user exports a variable."""
    try:
        return ServerClient(entry, env.with_variables(secrets)).fetch_tool_list()
    except UnsetVariableError as error:
        print_notice(env, f"{error} Then run: {env.program_name} mcp list")
        return None


def _store_server(entry: ServerEntry, tool_list: ToolList | None, secrets: dict[str, str], env: Environment) -> None:
    with edit_config(env) as config:
        if tool_list:
            index = ToolIndex(_omit_entry(config.mcp_server_entries, entry.name), config.tool_names, env)
            if conflicts := index.add_tools(entry, tool_list.tools):
                raise ToolError(conflicts[0], "It was not added; give it another name.")
            tool_cache.save_tool_list(entry, tool_list, env)
        config.set_value(schema.MCP_SERVERS, config.mcp_server_entries | {entry.name: entry.to_json()})
    for warning in tool_list.warnings if tool_list else ():
        print_notice(env, warning)
    for name, secret in secrets.items():
        hint = "" if env.get_variable(name) == secret else " Export it with that value."
        print_notice(env, f"A secret of {entry.name} was not stored; it is read from the variable {name}.{hint}")


def _omit_entry(raw_entries: dict[str, Any], omitted_name: str) -> dict[str, Any]:
    return {name: fields for name, fields in raw_entries.items() if name != omitted_name}


def _confirm_import(entries: list[ServerEntry], arguments: ParsedArguments) -> None:
    """Preview `entries`, and raise PermissionDeniedError unless the user consents."""
    for entry in entries:
        print(_describe_entry(entry), file=sys.stderr)
    if entries:
        question = f"Start and import {format_count(len(entries), 'server')}?"
        require_import_consent(question, arguments, is_required_without_terminal=True)


def _describe_entry(entry: ServerEntry) -> str:
    """Return a line with all that determines what `entry` runs, and the variables that it gets."""
    parts = [entry.display_target]
    parts += [f"in {entry.working_directory}"] if entry.working_directory else []
    parts += [f"sets {name}={value}" for name, value in entry.variables.items() if value != f"${{{name}}}"]
    if names := dict.fromkeys(name for name, _ in entry.list_references()):
        parts.append(f"reads {', '.join(names)}")
    return escape_invisible_characters(f"{entry.name}: {'; '.join(parts)}").replace("\n", "\\n")


def _describe_tools(tool_list: ToolList | None) -> str:
    if not tool_list:
        return "tools not known yet"
    read_only_count = sum(tool.is_read_only for tool in tool_list.tools)
    return f"{format_count(len(tool_list.tools), 'tool')} ({read_only_count} read-only)"


def _run_concurrently(functions: Sequence[Callable[[], T]]) -> Iterator[BackgroundTask[T]]:
    """Yield a task for each of `functions`. The caller waits for each, which bounds how many run at once."""
    for offset in range(0, len(functions), _MAX_CONCURRENT_STARTS):
        yield from list(map(BackgroundTask, functions[offset : offset + _MAX_CONCURRENT_STARTS]))
