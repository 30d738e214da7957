"""Converts the options of `q tools add` and `q tools import`."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from q.cli import options
from q.cli.options import ListOption, TextOption
from q.cli.parser import ParsedArguments
from q.config.secrets import create_redactor
from q.config.tool_credentials import PLACEHOLDER
from q.core.environment import Environment
from q.core.errors import UsageError
from q.core.text import format_single_line
from q.net.routes import is_http_url
from q.tools.http.entry import MAX_TIMEOUT_MS, InvalidEntryError, ToolEntry, get_entry_name
from q.tools.http.inputs import derive_input_specs
from q.tools.http.patterns import parse_pattern
from q.tools.http.template_checks import list_template_problems
from q.tools.http.validation import validate_entry

if TYPE_CHECKING:
    from q.tools.http.openapi.operations import ImportOptions

# Each maps an option to its field.
_REQUIRED_FIELDS = {options.TOOL_NAME: "name", options.TOOL_DESCRIPTION: "description", options.TOOL_URL: "url"}
_TEXT_FIELDS = _REQUIRED_FIELDS | {options.TOOL_BODY: "body", options.TOOL_ANSWER: "answer"}
_AUTH_FIELDS = {options.TOOL_AUTH_TYPE: "type", options.TOOL_AUTH_ENV: "envVar", options.TOOL_HEADER_NAME: "headerName"}


def build_entry(arguments: ParsedArguments, env: Environment) -> ToolEntry:
    raw_entry = _create_example_entry(arguments, env) if arguments.get_text(options.TOOL_EXAMPLE) else {}
    raw_entry |= _get_text_fields(arguments, _TEXT_FIELDS)
    if missing := [option.usage for option, field in _REQUIRED_FIELDS.items() if not raw_entry.get(field)]:
        raise UsageError(f"A tool needs {', '.join(missing)}.", f"See: {env.program_name} help tools")
    for option, field, separator in ((options.TOOL_HEADER, "headers", ":"), (options.TOOL_QUERY, "query", "=")):
        raw_entry[field] = raw_entry.get(field, {}) | _parse_unique_pairs(arguments, option, separator) or None
    raw_entry["auth"] = _build_auth(arguments, raw_entry.get("auth", {}), env)
    if arguments.get_text(options.TOOL_METHOD):
        raw_entry["method"] = arguments.get_text(options.TOOL_METHOD)
    if arguments.get_values(options.TOOL_MATCH):
        raw_entry["match"] = [parse_pattern(text) for text in arguments.get_values(options.TOOL_MATCH)]
    if arguments.has_option(options.TOOL_TIMEOUT):
        raw_entry["timeoutMs"] = _parse_timeout_ms(arguments.get_text(options.TOOL_TIMEOUT))
    if arguments.is_enabled(options.TOOL_ALLOW_PRIVATE_NETWORK):
        raw_entry["allowPrivateNetwork"] = True
    if arguments.is_disabled(options.TOOL_CONFIRM):
        raw_entry["confirm"] = False
    try:
        entry = validate_entry(raw_entry)
        if errors := [problem.message for problem in list_template_problems(entry) if problem.is_error]:
            raise InvalidEntryError(errors[0])
    except InvalidEntryError as error:
        raise UsageError(f"The tool {get_entry_name(raw_entry)} was not added: {error}.") from error
    if "input" in entry:  # it came from a starter, and the options may have changed the placeholders
        entry["input"] = derive_input_specs(entry)
    return entry


def build_import_options(arguments: ParsedArguments, source: str, env: Environment) -> ImportOptions:
    from q.tools.http.openapi.operations import ImportOptions

    base_url, variable = arguments.get_text(options.TOOLS_IMPORT_BASE_URL), arguments.get_text(options.TOOL_AUTH_ENV)
    if arguments.has_option(options.TOOL_AUTH_ENV):
        validate_auth_variable(variable if re.fullmatch(r"[A-Za-z0-9_]+", variable) else "", env)
    if arguments.has_option(options.TOOLS_IMPORT_BASE_URL) and not _is_base_url(base_url):
        text = format_single_line(create_redactor(env)(base_url.partition("?")[0]))
        raise UsageError(f"Invalid --base-url '{text}': expected an http:// or https:// URL with no query.")
    include_globs = arguments.get_values(options.TOOLS_IMPORT_INCLUDE)
    return ImportOptions(
        source, include_globs, base_url, variable, arguments.is_enabled(options.TOOL_ALLOW_PRIVATE_NETWORK)
    )


def _is_base_url(text: str) -> bool:
    is_absolute = is_http_url(text) or PLACEHOLDER.match(text)
    return bool(is_absolute) and not re.search(r"[?#]|\{\{\s*input\.", text)


def parse_pairs(arguments: ParsedArguments, option: ListOption, separator: str) -> dict[str, str]:
    """Parse each value of `option` as a name, `separator` and a value. For a repeated name, the last value wins."""
    pairs = [text.partition(separator) for text in arguments.get_values(option)]
    if not all(name.strip() and has_separator for name, has_separator, _ in pairs):
        raise UsageError(f"{option.usage} takes a name and a value, as in: {option.usage} 'NAME{separator}VALUE'")
    return {name.strip(): value.strip() if separator == ":" else value for name, _, value in pairs}


def _parse_unique_pairs(arguments: ParsedArguments, option: ListOption, separator: str) -> dict[str, str]:
    pairs = parse_pairs(arguments, option, separator)
    if len(pairs) < len(arguments.get_values(option)):
        hint = "Write the pairs in --url." if option is options.TOOL_QUERY else "Join the values with a comma."
        raise UsageError(f"{option.usage} repeats a name, and only one value could be stored.", hint)
    return pairs


def _get_text_fields(arguments: ParsedArguments, fields_by_option: dict[TextOption, str]) -> ToolEntry:
    return {
        field: arguments.get_text(option) for option, field in fields_by_option.items() if arguments.has_option(option)
    }


def _create_example_entry(arguments: ParsedArguments, env: Environment) -> ToolEntry:
    from q.tools.http.starters import STARTERS, create_starter_entry

    if (starter_name := arguments.get_text(options.TOOL_EXAMPLE)) not in STARTERS:
        raise UsageError(f"--example takes one of {', '.join(STARTERS)}.")
    try:
        return create_starter_entry(starter_name, env, arguments.get_text(options.TOOL_URL))
    except InvalidEntryError as error:
        name = arguments.get_text(options.TOOL_NAME) or starter_name
        raise UsageError(f"The tool {name} was not added: {error}.") from error


def _build_auth(arguments: ParsedArguments, starter_auth: ToolEntry, env: Environment) -> ToolEntry | None:
    fields = _get_text_fields(arguments, _AUTH_FIELDS)
    if not (starter_auth or fields):
        return None
    auth = {"type": "bearer", **starter_auth, **({"type": "header"} if "headerName" in fields else {}), **fields}
    validate_auth_variable(auth.get("envVar", ""), env)
    return auth


def validate_auth_variable(variable: str, env: Environment) -> None:
    # `--auth-env "$TOKEN"` is a common mistake, and would store the secret as the variable's name.
    if not variable or (not env.get_variable(variable) and create_redactor(env)(variable) != variable):
        raise UsageError("--auth-env takes the name of the variable that holds the secret, with no $.")


def _parse_timeout_ms(text: str) -> int:
    match = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?)(ms|s)?", text)
    timeout_ms = round(float(match[1]) * (1000 if match[2] == "s" else 1)) if match else 0
    if not 1 <= timeout_ms <= MAX_TIMEOUT_MS:
        raise UsageError(
            f"Invalid --timeout {text!r}: expected 1 to {MAX_TIMEOUT_MS} milliseconds, or seconds as in 5s."
        )
    return timeout_ms
