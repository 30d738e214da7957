"""Resolves an entry against one request's environment: all that determines how its server is started or reached."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from q.core.environment import Environment
from q.core.errors import ConfigError
from q.tools.mcp_client.entry import REFERENCE_PATTERN, ServerEntry
from q.tools.unset_variables import describe_unset_variables

START_TIMEOUT_SECONDS = 15
CALL_TIMEOUT_SECONDS = 30
_INHERITED_VARIABLES = ("HOME", "LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "SHELL", "TERM", "TMPDIR", "TZ", "USER")
_NETWORK_VARIABLE_PATTERN = r"(?i)(?:https?|all|no)_proxy|SSL_CERT_(?:FILE|DIR)"


class UnsetVariableError(ConfigError):
    """An entry refers to a variable that is not set."""


class LaunchSpec(NamedTuple):
    """It holds secrets, so it is never stored. For a `url`, `variables` select the proxy and the certificates."""

    server_name: str
    command_line: list[str]
    url: str
    headers: dict[str, str]
    variables: dict[str, str]
    working_directory: str
    start_timeout_seconds: float
    call_timeout_seconds: float


def build_launch_spec(entry: ServerEntry, env: Environment) -> LaunchSpec:
    entry = _expand_references(expand_launch_paths(entry, env.home_directory), env)
    if entry.url:
        _validate_request(entry)
        variables = {key: value for key, value in env.variables.items() if re.fullmatch(_NETWORK_VARIABLE_PATTERN, key)}
    else:
        variables = _build_minimal_variables(entry, env) | entry.variables
    return LaunchSpec(
        entry.name,
        list(entry.command_line),
        entry.url,
        entry.headers,
        variables,
        os.path.join(env.cwd, entry.working_directory) if entry.working_directory else env.cwd,
        entry.timeout_seconds or START_TIMEOUT_SECONDS,
        entry.timeout_seconds or CALL_TIMEOUT_SECONDS,
    )


def expand_tilde(path: str, home_directory: str) -> str:
    """Expand a leading `~` or `~USER/`, as a shell does."""
    if path == "~" or path.startswith("~/"):
        return home_directory + path[1:]
    return os.path.expanduser(path) if re.match(r"~[\w.-]+/", path, re.ASCII) else path


def expand_launch_paths(entry: ServerEntry, home_directory: str) -> ServerEntry:
    """Expand `~` in the program and the working directory, which are always local paths."""
    programs = [expand_tilde(program, home_directory) for program in entry.command_line[:1]]
    return entry._replace(
        command_line=(*programs, *entry.command_line[1:]),
        working_directory=expand_tilde(entry.working_directory, home_directory),
    )


def get_python_module(entry: ServerEntry) -> str:
    """Return MODULE if the command is `python -m MODULE`, or else ""."""
    program, *arguments = entry.command_line or ("",)
    is_python = os.path.basename(program).startswith("python")
    return arguments[arguments.index("-m") + 1] if is_python and "-m" in arguments[:-1] else ""


def _expand_references(entry: ServerEntry, env: Environment) -> ServerEntry:
    unset_names = [name for name, default in entry.list_references() if default is None and name not in env.variables]
    if unset_names:
        message = f"The MCP server {entry.name} needs {describe_unset_variables(unset_names)}."
        raise UnsetVariableError(message, f"Export {'it' if len(set(unset_names)) == 1 else 'them'}.")
    return entry.transform_texts(
        lambda text: re.sub(REFERENCE_PATTERN, lambda match: env.get_variable(match[1]) or match[2] or "", text)
    )


def _validate_request(entry: ServerEntry) -> None:
    from q.net.routes import is_http_url

    if not is_http_url(entry.url):
        raise ConfigError(f"Invalid url of the MCP server {entry.name}: expected an http:// or https:// URL.")
    for name, value in entry.headers.items():
        if not (value.isascii() and value.strip().isprintable()):
            raise ConfigError(f"Invalid header {name} of the MCP server {entry.name}: expected one line of ASCII.")


def _build_minimal_variables(entry: ServerEntry, env: Environment) -> dict[str, str]:
    variables = {name: env.variables[name] for name in _INHERITED_VARIABLES if name in env.variables}
    # The server runs in the question's directory. A relative PATH entry, or `python -m`, would run that directory's
    # files instead of the registered server.
    variables["PATH"] = ":".join(filter(os.path.isabs, env.get_variable("PATH").split(":"))) or os.defpath
    if get_python_module(entry) and not entry.working_directory:
        variables["PYTHONSAFEPATH"] = "1"
    return variables
