"""The secrets of one tool: the values of its variables, and the literal credentials in its entry."""

from __future__ import annotations

from collections.abc import Iterable

from q.config.secrets import create_redactor
from q.config.tool_credentials import (
    find_literal_credentials,
    find_named_credential,
    find_recognized_secrets,
    is_secret_variable,
    list_encodings,
    list_variable_secrets,
)
from q.core.environment import Environment
from q.core.text import MASK
from q.redaction import Redactor
from q.tools.http import templates
from q.tools.http.entry import ToolEntry

_MIN_SECRET_LENGTH = 4  # masking a shorter value would corrupt every response


def list_sent_variables(entry: ToolEntry) -> list[str]:
    """Return the names of all the variables that a call can send."""
    return list(dict.fromkeys([*_list_auth_variables(entry), *templates.list_placeholders(entry, "env")]))


def list_required_variables(entry: ToolEntry) -> list[str]:
    """Return the names of the variables without which a call fails."""
    placeholders = templates.list_placeholders(entry, "env", include_optional=False)
    return list(dict.fromkeys([*_list_auth_variables(entry), *placeholders]))


def _list_auth_variables(entry: ToolEntry) -> list[str]:
    return [entry["auth"]["envVar"]] if "auth" in entry else []


def list_entry_secrets(entry: ToolEntry, env: Environment) -> list[str]:
    """Return every encoding of the secrets of `entry`, longest first.

    A credential is included even if a Redactor would ignore it as too ordinary, as it does `hunter2`.
    """
    secrets = list_encodings(find_entry_credentials(entry, create_redactor(env)))
    empty_env = Environment({}, env.cwd, env.pid)
    for name in list_sent_variables(entry):
        is_auth, value = name in _list_auth_variables(entry), env.get_variable(name)
        encodings = list_variable_secrets(name, env, is_auth)
        if is_auth or is_secret_variable(name) or create_redactor(empty_env, known_secrets=encodings)(value) != value:
            secrets += encodings
        if is_auth and value and entry["auth"]["type"] == "basic":  # the password alone, and a key with no password
            secrets += list_encodings([value.strip().partition(":")[2], f"{value.strip()}:"])
    return sorted({secret for secret in secrets if len(secret) >= _MIN_SECRET_LENGTH}, key=len, reverse=True)


def mask_values(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, MASK)
    return text


def find_entry_credentials(entry: ToolEntry, redact: Redactor) -> list[str]:
    """Return the credentials that `entry` contains literally, instead of naming a variable."""
    credentials = find_literal_credentials(entry["url"], redact)
    credentials += find_literal_credentials(entry.get("body", ""), redact)
    for name, value in (*entry["headers"].items(), *entry.get("query", {}).items()):
        credentials += find_named_credential(name, value) or find_recognized_secrets(value, redact)
    return list(dict.fromkeys(credentials))
