"""Reads shared registry files and API descriptions, previews tools, and exports entries without their secrets."""

from __future__ import annotations

import json
import os
import re
from typing import Any, NamedTuple

from q.config.secrets import create_redactor
from q.config.tool_credentials import PLACEHOLDER
from q.core.environment import Environment
from q.core.errors import InputError, InputTooLargeError, NetworkError
from q.core.text import decode_text, format_single_line
from q.net.routes import is_http_url
from q.redaction import Redactor
from q.tools.http import secrets
from q.tools.http.entry import ToolEntry, is_enabled, normalize_entry, requires_confirmation

MAX_IMPORT_BYTES = 64 * 1024 * 1024
IMPORT_TIMEOUT_SECONDS = 15
_NOTHING_IMPORTED = "Nothing was imported."


class ImportSource(NamedTuple):
    location: str  # a URL or an absolute path
    label: str  # for messages; it contains no secret
    content: Any


def read_source(source: str, env: Environment) -> ImportSource:
    """Read and parse `source`, which is a path or a URL."""
    is_url = re.match(r"\w+://", source)
    label = format_single_line(create_redactor(env)(source.partition("?")[0] if is_url else source))
    if is_url:
        content = _download_file(source, label, env)
    else:
        with open(os.path.join(env.cwd, source), "rb") as file:
            content = file.read(MAX_IMPORT_BYTES + 1)
    if len(content) > MAX_IMPORT_BYTES:
        raise InputTooLargeError(f"{label} is larger than {MAX_IMPORT_BYTES >> 20} MB.", _NOTHING_IMPORTED)
    location = source if is_url else os.path.realpath(os.path.join(env.cwd, source))
    return ImportSource(location, label, _parse_content(content, label))


def get_entries(source: ImportSource, env: Environment) -> list[Any]:
    """Return the unvalidated entries of an export or a config.json."""
    entries = source.content.get("tools") if isinstance(source.content, dict) else source.content
    if not isinstance(entries, list):
        hint = f"Give an OpenAPI 3 description, the output of `{env.program_name} tools export`, or a config.json."
        raise InputError(f"{source.label} has no `openapi` field and no list of tools.", hint)
    return entries


def _download_file(url: str, label: str, env: Environment) -> bytes:
    from q.net.fetch import fetch_url

    if not is_http_url(url):
        raise InputError(f"Invalid source '{label}': expected an http:// or https:// URL, or the path of a file.")
    response = fetch_url(
        env,
        url,
        timeout_seconds=IMPORT_TIMEOUT_SECONDS,
        max_bytes=MAX_IMPORT_BYTES + 1,
        allow_private_network=True,  # the user typed this URL
        follow_redirects=True,
    )
    if not 200 <= response.status_code < 300:
        raise NetworkError(f"{label} returned HTTP {response.status_code}.", _NOTHING_IMPORTED)
    return response.content


def _parse_content(content: bytes, label: str) -> Any:
    text = decode_text(content)
    if "\ufffd" in text and "\ufffd".encode() not in content:  # a corrupted URL or pattern must not be stored
        line_number = text.count("\n", 0, text.index("\ufffd")) + 1
        raise InputError(f"{label} is not valid UTF-8 (line {line_number}).", "Save it as UTF-8, and import it again.")
    if not re.match(r"\s*(?:[\[{<]|$)", text):
        return _parse_yaml(text, label)
    try:
        return json.loads(text, parse_constant=_reject_constant)
    except (ValueError, RecursionError) as error:
        reason = f"line {error.lineno}: {error.msg}" if isinstance(error, json.JSONDecodeError) else str(error)
        raise InputError(f"{label} is not valid JSON ({reason}).", _NOTHING_IMPORTED) from error


def _parse_yaml(text: str, label: str) -> Any:
    from q.tools.http.yaml_parser import parse_yaml

    try:
        return parse_yaml(text)
    except ValueError as error:
        raise InputError(f"{label} is not valid YAML ({format_single_line(str(error))}).", _NOTHING_IMPORTED) from error


def _reject_constant(name: str) -> None:
    """Reject NaN and Infinity, which Python's parser accepts."""
    raise ValueError(f"{name} is not a JSON number")


def needs_consent(entry: ToolEntry) -> bool:
    """Return True if importing `entry` without a terminal requires --yes."""
    return bool(secrets.list_sent_variables(entry) or entry["allowPrivateNetwork"] or entry["method"] != "GET")


def describe_entry(entry: ToolEntry, env: Environment) -> str:
    """Return a line that says what `entry` sends and where. The host is never truncated: its end identifies it."""
    parts = [f"{entry['method']} {_describe_host(entry['url'], env)}"]
    if variables := secrets.list_sent_variables(entry):
        parts.append(f"sends {', '.join(variables)}")
    if entry["allowPrivateNetwork"]:
        parts.append("may reach private networks")
    if patterns := [format_single_line(match["pattern"], 80) for match in entry["match"] if is_enabled(match)]:
        approval = "after asking" if requires_confirmation(entry) else "without asking"
        parts.append(f"called {approval} for: {' | '.join(patterns)}")
    return f"{entry['name']}: {'; '.join(parts)}"


def _describe_host(url: str, env: Environment) -> str:
    """Omit the user name and password, so that https://trusted.example@other.example shows its real host."""
    scheme, authority = re.findall(r"^\s*([^/?#]*://)?([^/?#]*)", url)[0]
    host = scheme + authority.rpartition("@")[2]
    if "input." in host:
        host += " (an input chooses the host)"
    elif (placeholder := PLACEHOLDER.match(host)) and is_http_url(base_url := env.get_variable(placeholder[2])):
        host += f" (now {_describe_host(base_url, Environment({}, env.cwd, env.pid))})"
    return str(host.encode("ascii", "backslashreplace").decode().translate(dict.fromkeys(range(32), "?")))


def export_entry(raw_entry: ToolEntry, env: Environment, redact: Redactor) -> tuple[ToolEntry, list[str]]:
    """Return the entry with a variable in place of each literal credential, and the names of those variables."""
    entry = normalize_entry(raw_entry)
    credentials = sorted(secrets.find_entry_credentials(entry, redact), key=len, reverse=True)
    if not credentials:
        return entry, []
    variable_names = _choose_variable_names(credentials, f"{entry['name'].upper()}_SECRET", env)
    placeholder_or_credential = re.compile("|".join([PLACEHOLDER.pattern, *map(re.escape, credentials)]))

    def replace_credentials(text: str) -> str:
        return placeholder_or_credential.sub(
            lambda match: match[0] if match[1] else f"{{{{env.{variable_names[match[0]]}}}}}", text
        )

    for field in entry.keys() & {"description", "url", "body"}:
        entry[field] = replace_credentials(entry[field])
    for field in entry.keys() & {"headers", "query"}:
        entry[field] = {name: replace_credentials(value) for name, value in entry[field].items()}
    return entry, list(variable_names.values())


def _choose_variable_names(credentials: list[str], default_name: str, env: Environment) -> dict[str, str]:
    """Map each credential to a variable that already has that value, or else to a numbered `default_name`."""
    names_by_value = {value: name for name, value in env.variables.items() if re.fullmatch(r"[A-Z0-9_]+", name)}
    return {
        credential: names_by_value.get(credential) or (default_name if number == 1 else f"{default_name}_{number}")
        for number, credential in enumerate(credentials, 1)
    }
