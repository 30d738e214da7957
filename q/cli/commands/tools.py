"""The `q tools` commands, which manage the registry of HTTP tools."""

from __future__ import annotations

import os
import sys
from collections.abc import Container
from typing import TYPE_CHECKING

from q.app.services import Services
from q.cli import options
from q.cli.import_consent import require_import_consent
from q.cli.notices import print_notice
from q.cli.parser import ParsedArguments
from q.config import schema
from q.config.loader import Config, edit_config
from q.config.secrets import create_redactor
from q.config.tool_credentials import find_literal_credentials
from q.core import files
from q.core.environment import Environment
from q.core.errors import InputError, NotFoundError, ToolError, UsageError
from q.core.text import format_count, format_single_line, strip_control_sequences
from q.tools.builtin.definitions import HISTORY_TOOLS, READ_TOOLS
from q.tools.http import secrets
from q.tools.http.entry import InvalidEntryError, ToolEntry, get_entry_name, is_enabled
from q.tools.http.registry import HttpToolset
from q.tools.unset_variables import describe_unset_variables

if TYPE_CHECKING:
    from q.tools.http.import_export import ImportSource
    from q.tools.http.openapi.operations import ApiConverter

_MAX_NAME_COLUMN_WIDTH = 30
_OPENAPI_OPTIONS = (
    options.TOOLS_IMPORT_INCLUDE,
    options.TOOLS_IMPORT_BASE_URL,
    options.TOOL_AUTH_ENV,
    options.TOOL_ALLOW_PRIVATE_NETWORK,
)


def add_tool(arguments: ParsedArguments, services: Services) -> None:
    from q.cli.tool_options import build_entry
    from q.tools.http.validation import list_entry_warnings

    env = services.env
    entry = build_entry(arguments, env)
    with edit_config(env) as config:
        is_replacement = entry["name"] in config.tool_names
        _store_entries(config, [entry])
    print_notice(env, f"Replaced the existing tool {entry['name']}." if is_replacement else f"Added {entry['name']}.")
    for warning in list_entry_warnings(entry, env):
        print_notice(env, warning)
    _report_builtin_names([entry], env)


def list_tools(arguments: ParsedArguments, services: Services) -> None:
    env, config = services.env, Config(services.env)
    entries, redact = config.tool_entries, create_redactor(env, config)
    name_width = min(max((len(entry["name"]) for entry in entries), default=0), _MAX_NAME_COLUMN_WIDTH)
    for entry in entries:
        url = str(entry.get("url", ""))
        url = format_single_line(secrets.mask_values(url, find_literal_credentials(url, redact)))
        print(f"{'on' if is_enabled(entry) else 'off':5}{get_entry_name(entry):{name_width}}  {url}")
    toolset = HttpToolset(entries, env, services.host)
    toolset.validate_entries()
    for warning in toolset.warnings:
        print_notice(env, warning)
    if not entries:
        program = env.program_name
        print_notice(env, f"There are no tools. Start with `{program} tools init`, or see `{program} help tools`.")


def call_tool(arguments: ParsedArguments, services: Services) -> None:
    from q.cli.tool_options import parse_pairs
    from q.tools.http.inputs import get_input_specs, reject_unknown_inputs, resolve_input_names

    env, config = services.env, Config(services.env)
    redact = create_redactor(env, config)
    entry = _find_entries(config, arguments.values[0], env)[0]
    tool = HttpToolset(config.tool_entries, env, services.host).create_tool(entry)
    inputs = resolve_input_names(tool.entry, parse_pairs(arguments, options.TOOL_INPUT, "="))
    try:
        reject_unknown_inputs(get_input_specs(tool.entry), inputs)
    except ToolError as error:
        raise error.replace_message(f"The tool {tool.name} was not called. {error.message}") from error
    if missing := " ".join(f"{name}=VALUE" for name in tool.input_schema["required"] if name not in inputs):
        raise ToolError(f"The tool {tool.name} was not called: an input is missing.", f"Add: --input {missing}")
    call = tool.prepare_call(inputs)
    print(strip_control_sequences(redact(call.summary)))
    output = call.execute_call()
    if output.status is not None:
        print(f"HTTP {output.status}\n{strip_control_sequences(redact(output.content['body'])).rstrip()}")
    if output.error:
        raise ToolError(redact(output.error))
    if tool.has_answer_template:
        print(f"\nanswer: {redact(tool.format_answer(output))}")


def set_tool_enabled(arguments: ParsedArguments, services: Services) -> None:
    env, name, should_enable = services.env, arguments.values[0], arguments.command.words[1] == "enable"
    with edit_config(env) as config:
        for entry in _find_entries(config, name, env):
            entry["enabled"] = should_enable
    print_notice(env, f"{name} is now {'enabled' if should_enable else 'disabled'}.")


def remove_tool(arguments: ParsedArguments, services: Services) -> None:
    env, name = services.env, arguments.values[0]
    with edit_config(env) as config:
        for entry in _find_entries(config, name, env):
            config.tool_entries.remove(entry)
    print_notice(env, f"Removed {name}.")


def export_tools(arguments: ParsedArguments, services: Services) -> int:
    from q.output.json_format import format_json
    from q.tools.http.import_export import export_entry

    env, config, entries = services.env, Config(services.env), []
    redact = create_redactor(env, config)
    for raw_entry in config.tool_entries:
        try:
            entry, variables = export_entry(raw_entry, env, redact)
        except InvalidEntryError as error:
            print_notice(env, f"The tool {get_entry_name(raw_entry)} is left out: {error}.")
            continue
        entries.append(entry)
        if variables:
            print_notice(
                env, f"{entry['name']} contains a credential; the export names {', '.join(variables)} instead."
            )
    content = format_json(entries).encode()
    if path := arguments.get_text(options.TOOLS_EXPORT_FILE):
        _write_export(os.path.join(env.cwd, path), content, config)
        print_notice(env, f"Exported {format_count(len(entries), 'tool')} to {path}.")
    else:
        sys.stdout.buffer.write(content)
    return int(len(entries) < len(config.tool_entries))


def _write_export(path: str, content: bytes, config: Config) -> None:
    if os.path.realpath(path) == os.path.realpath(config.path):
        raise InputError(f"Invalid --file '{path}': that is q's own config file.", "Name another file.")
    if os.path.isfile(path) or (not os.path.exists(path) and os.path.isdir(os.path.dirname(path))):
        files.write_atomically(path, content)
    else:  # a pipe or a device; for an invalid path, open() raises the appropriate error
        with open(path, "wb") as file:
            file.write(content)


def import_tools(arguments: ParsedArguments, services: Services) -> int:
    from q.tools.http.import_export import get_entries, read_source
    from q.tools.http.openapi.document import is_api_description

    env = services.env
    source = read_source(arguments.values[0], env)
    if is_api_description(source.content):
        return _import_operations(source, arguments, env)
    raw_entries = get_entries(source, env)
    if flags := [option.usage for option in _OPENAPI_OPTIONS if arguments.has_option(option)]:
        raise UsageError(f"{flags[0]} applies only to an OpenAPI description, and {source.label} is a list of tools.")
    return _import_entries(raw_entries, arguments, env)


def _import_operations(source: ImportSource, arguments: ParsedArguments, env: Environment) -> int:
    from q.cli.tool_options import build_import_options
    from q.tools.http.openapi.document import ApiDocument
    from q.tools.http.openapi.operations import ApiConverter
    from q.tools.http.openapi.updates import plan_update

    import_options = build_import_options(arguments, source.location, env)
    converter = ApiConverter(ApiDocument(source.content, source.label), import_options)
    entries = converter.convert_operations()
    _report_conversion(converter, import_options.include_globs, source.label, env)
    current_names = None if converter.has_unreadable_paths else {item.tool_name for item in converter.operations}
    should_overwrite, config = arguments.is_enabled(options.TOOLS_IMPORT_OVERWRITE), Config(env)
    update = plan_update(config.tool_entries, entries, current_names, should_overwrite)
    for name in update.conflicting_names:
        print_notice(env, f"{name} is skipped: an unrelated tool has that name. To replace it, add --overwrite.")
    for name in update.obsolete_names:
        print_notice(env, f"{name} will be removed: {source.label} no longer has its operation.")
    existing_names, removed_names = config.tool_names, set(update.obsolete_names)
    if update.entries:
        _confirm_import(update.entries, existing_names, arguments, env)
        previewed_names = {entry["name"] for entry in update.entries}
        with edit_config(env) as config:  # another process may have added tools during the prompt
            previewed_entries = [entry for entry in entries if entry["name"] in previewed_names]
            update = plan_update(config.tool_entries, previewed_entries, None, should_overwrite)
            _store_entries(config, update.entries, removed_names)
        _report_unset_variables(update.entries, env)
    updated_count = sum(entry["name"] in existing_names for entry in update.entries)
    counts = {"updated": updated_count, "removed": len(removed_names) if update.entries else 0}
    print(
        f"imported: {len(update.entries) - updated_count} added, {len(entries) - len(update.entries)} skipped, "
        f"{len(converter.errors)} invalid{''.join(f', {count} {verb}' for verb, count in counts.items() if count)}"
    )
    return int(bool(converter.errors) or not converter.selected_operations)


def _report_conversion(converter: ApiConverter, include_globs: list[str], label: str, env: Environment) -> None:
    for error in converter.errors:
        print_notice(env, f"{label}: {error}")
    for glob in include_globs:
        if not any(operation.matches_glob(glob) for operation in converter.operations):
            print_notice(env, f"--include {glob!r} matches no operationId or path in {label}.")
    if omitted_count := len(converter.operations) - len(converter.selected_operations):
        count_text = format_count(omitted_count, "operation")
        print_notice(env, f"Left out {count_text} other than GET. To import any, add --include GLOB.")


def _report_unset_variables(entries: list[ToolEntry], env: Environment) -> None:
    variables = {name for entry in entries for name in secrets.list_required_variables(entry)}
    if unset_variables := sorted(name for name in variables if not env.get_variable(name)):
        hint = "Export each one, or import again with --auth-env NAME."
        print_notice(env, f"The tools need {describe_unset_variables(unset_variables)}. {hint}")


def _report_builtin_names(entries: list[ToolEntry], env: Environment) -> None:
    builtin_names = {tool.name for tool in (*HISTORY_TOOLS, *READ_TOOLS)}
    for name in (entry["name"] for entry in entries if entry["name"] in builtin_names):
        print_notice(env, f"{name} hides the built-in tool of that name, which only -a or --allow then offers.")


def _import_entries(raw_entries: list[object], arguments: ParsedArguments, env: Environment) -> int:
    should_overwrite, existing_names = (
        arguments.is_enabled(options.TOOLS_IMPORT_OVERWRITE),
        Config(env).tool_names,
    )
    valid_entries = _select_valid_entries(raw_entries, env)
    if entries := valid_entries if should_overwrite else _select_new_entries(valid_entries, existing_names):
        _confirm_import(entries, existing_names, arguments, env)
        with edit_config(env) as config:  # another process may have added tools during the prompt
            entries = entries if should_overwrite else _select_new_entries(entries, config.tool_names)
            _store_entries(config, entries)
    skipped_count, invalid_count = len(valid_entries) - len(entries), len(raw_entries) - len(valid_entries)
    print(f"imported: {len(entries)} added, {skipped_count} skipped, {invalid_count} invalid")
    return int(invalid_count > 0)


def _select_valid_entries(raw_entries: list[object], env: Environment) -> list[ToolEntry]:
    """Return the valid entries, normalized, and report each invalid one and each suspect template."""
    from q.tools.http.template_checks import list_template_problems
    from q.tools.http.validation import validate_entry

    entries = []
    for number, raw_entry in enumerate(raw_entries, 1):
        try:
            entries.append(validate_entry(raw_entry))
        except InvalidEntryError as error:
            name = get_entry_name(raw_entry)
            print_notice(env, f"Entry {number}{f' ({name})' if name else ''} is invalid: {error}.")
    for entry in entries:
        for problem in list_template_problems(entry):
            print_notice(env, f"{entry['name']}: {problem.message}.")
    return entries


def _confirm_import(
    entries: list[ToolEntry], existing_names: set[str], arguments: ParsedArguments, env: Environment
) -> None:
    """Preview `entries`. Raise PermissionDeniedError unless the user consents or no consent is needed."""
    from q.tools.http.import_export import describe_entry, needs_consent

    for entry in entries:
        print(describe_entry(entry, env) + "; replaces yours" * (entry["name"] in existing_names), file=sys.stderr)
    _report_builtin_names(entries, env)
    question = f"Import {format_count(len(entries), 'tool')}?"
    require_import_consent(question, arguments, is_required_without_terminal=any(map(needs_consent, entries)))


def add_starter_tools(arguments: ParsedArguments, services: Services) -> None:
    from q.tools.http.starters import STARTERS, create_starter_entry

    env, entries, lines = services.env, [], []
    existing_names = Config(env).tool_names
    for name in STARTERS:
        if name in existing_names:
            lines.append(f"kept     {name}")
            continue
        entry = create_starter_entry(name, env)
        unset = [variable for variable in secrets.list_sent_variables(entry) if not env.get_variable(variable)]
        missing = [variable for variable in unset if variable in secrets.list_required_variables(entry)]
        note = f": needs {', '.join(missing)}" if missing else f": uses {', '.join(unset)} if set" if unset else ""
        # The npm starter's variable is a setting, not a credential.
        should_add = arguments.is_enabled(options.TOOLS_INIT_ALL) or not missing or name == "npm"
        if should_add:
            entries.append(entry)
        lines.append(f"{'added' if should_add else 'skipped':9}{name}{note}")
    with edit_config(env) as config:
        _store_entries(config, _select_new_entries(entries, config.tool_names))
    print(*lines, sep="\n")


def _select_new_entries(entries: list[ToolEntry], existing_names: set[str]) -> list[ToolEntry]:
    """Return the first entry of each name that is not in `existing_names`."""
    new_entries: dict[str, ToolEntry] = {}
    for entry in entries:
        if entry["name"] not in existing_names:
            new_entries.setdefault(entry["name"], entry)
    return list(new_entries.values())


def _store_entries(config: Config, entries: list[ToolEntry], removed_names: Container[str] = ()) -> None:
    """Append `entries` to the registry. One whose name exists replaces that entry at the same index."""
    pending_entries = {entry["name"]: entry for entry in entries}
    updated_entries = [
        pending_entries.pop(entry["name"], entry) for entry in config.tool_entries if entry["name"] not in removed_names
    ]
    config.set_value(schema.TOOL_ENTRIES, [*updated_entries, *pending_entries.values()])


def _find_entries(config: Config, name: str, env: Environment) -> list[ToolEntry]:
    """Return every entry called `name`. A manually edited file can contain a name twice."""
    if entries := [entry for entry in config.tool_entries if entry["name"] == name]:
        return entries
    raise NotFoundError(f"There is no tool named {name}.", f"List them with: {env.program_name} tools list")
