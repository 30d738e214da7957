"""A server's entry in `mcpServers`: its validation, and the `${VARIABLE}` references in it."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable
from typing import Any, NamedTuple

from q.core.errors import ConfigError

SERVER_NAME_PATTERN = r"[A-Za-z][A-Za-z0-9_-]{0,31}"
VARIABLE_NAME_PATTERN = r"[A-Za-z_][A-Za-z0-9_]*"
REFERENCE_PATTERN = rf"\$\{{({VARIABLE_NAME_PATTERN})(?::-([^{{}}]*))?\}}"  # ${NAME} or ${NAME:-DEFAULT}
MAX_TIMEOUT_SECONDS = 3600
_HEADER_NAME_PATTERN = r"[A-Za-z0-9!#$%&'*+.^_`|~-]+"


class ServerEntry(NamedTuple):
    """Either `command_line` or `url` is set. `working_directory` and `timeout_seconds` are empty for the defaults."""

    name: str
    command_line: tuple[str, ...] = ()
    variables: dict[str, str] = {}  # noqa: RUF012
    working_directory: str = ""
    url: str = ""
    headers: dict[str, str] = {}  # noqa: RUF012
    timeout_seconds: float = 0

    @property
    def display_target(self) -> str:
        return self.url or shlex.join(self.command_line)

    def list_references(self) -> list[tuple[str, str | None]]:
        """Return the variable name and the default, or None, of each reference."""
        texts = (*self.command_line, *self.variables.values(), self.working_directory, self.url, *self.headers.values())
        return [(match[1], match[2]) for text in texts for match in re.finditer(REFERENCE_PATTERN, text)]

    def transform_texts(self, transform: Callable[[str], str]) -> ServerEntry:
        """Return a copy in which `transform` is applied to every field that may hold a reference."""
        return self._replace(
            command_line=tuple(map(transform, self.command_line)),
            variables={name: transform(value) for name, value in self.variables.items()},
            working_directory=transform(self.working_directory),
            url=transform(self.url),
            headers={name: transform(value) for name, value in self.headers.items()},
        )

    def to_json(self) -> dict[str, Any]:
        fields = {
            "command": self.command_line[0] if self.command_line else "",
            "args": list(self.command_line[1:]),
            "env": self.variables,
            "cwd": self.working_directory,
            "url": self.url,
            "headers": self.headers,
            "timeoutSeconds": self.timeout_seconds,
        }
        return {key: value for key, value in fields.items() if value}


def parse_entry(name: str, fields: object) -> ServerEntry:
    """Raise ConfigError if `name` or `fields` is invalid. The message quotes no value, since one may be a secret."""
    if not re.fullmatch(SERVER_NAME_PATTERN, name):
        expected = "a letter, then up to 31 letters, digits, _ or -"
        raise ConfigError(f"Invalid MCP server name {name[:40]!r}: expected {expected}.")
    try:
        return _parse_fields(name, fields)
    except ValueError as error:
        raise ConfigError(f"The MCP server {name} is invalid: {error}.") from error


def _parse_fields(name: str, fields: object) -> ServerEntry:
    if not isinstance(fields, dict):
        raise ValueError("expected an object")
    if bool(fields.get("command")) == bool(fields.get("url")):
        raise ValueError("expected either command or url")
    timeout_seconds = fields.get("timeoutSeconds", 0)
    if type(timeout_seconds) not in (int, float) or not 0 <= timeout_seconds <= MAX_TIMEOUT_SECONDS:
        raise ValueError(f"timeoutSeconds must be a number up to {MAX_TIMEOUT_SECONDS}")
    entry = ServerEntry(name, timeout_seconds=timeout_seconds)
    if fields.get("url"):
        if not re.match(r"https?://|\$\{", url := _parse_text(fields["url"], "url")):
            raise ValueError("url must start with http:// or https://")
        return entry._replace(url=url, headers=_parse_mapping(fields.get("headers"), "headers", _HEADER_NAME_PATTERN))
    if not isinstance(arguments := fields.get("args") or [], list):
        raise ValueError("args must be a list")
    return entry._replace(
        command_line=(_parse_text(fields["command"], "command"), *(_parse_text(item, "args") for item in arguments)),
        variables=_parse_mapping(fields.get("env"), "env", VARIABLE_NAME_PATTERN),
        working_directory=_parse_text(fields.get("cwd") or "", "cwd"),
    )


def _parse_mapping(mapping: object, field_name: str, name_pattern: str) -> dict[str, str]:
    if mapping is None:
        return {}
    if not isinstance(mapping, dict):
        raise ValueError(f"{field_name} must be an object")
    if not all(re.fullmatch(name_pattern, name) for name in mapping):
        raise ValueError(f"each name in {field_name} must match {name_pattern}")
    return {name: _parse_text(value, f"{field_name}.{name}") for name, value in mapping.items()}


def _parse_text(value: object, field_name: str) -> str:
    if isinstance(value, int | float):  # as in "PORT": 8080
        return str(value).lower()
    if not isinstance(value, str) or "\0" in value:
        raise ValueError(f"{field_name} must hold text with no NUL in it")
    return value
