"""Keeps a server's secrets out of its stored entry, and out of all that the server returns."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from urllib.parse import urlsplit

from q.config.secrets import create_redactor
from q.config.tool_credentials import (
    find_literal_credentials,
    find_named_credential,
    find_recognized_secrets,
    is_secret_variable,
    list_variable_secrets,
)
from q.core.environment import Environment
from q.core.text import MASK, format_single_line, strip_control_sequences
from q.redaction import Redactor
from q.redaction.values import is_path, looks_random
from q.tools.mcp_client.entry import REFERENCE_PATTERN, VARIABLE_NAME_PATTERN, ServerEntry

_MIN_SECRET_LENGTH = 4  # masking a shorter value would corrupt every result
_MIN_OTHER_VALUE_LENGTH = 6  # for a variable whose name does not suggest a secret, and may hold `true` or `8080`
_RANDOM_WORD_PATTERN = r"[\w+=-]{20,}"


class ServerRedactor:
    """Masks the values of the variables that `entry` refers to, other than paths, and all that a Redactor masks."""

    def __init__(self, entry: ServerEntry, env: Environment) -> None:
        secrets = {secret for name, _ in entry.list_references() for secret in _list_variable_secrets(name, env)}
        self._secrets = sorted(secrets, key=len, reverse=True)
        self._env = env

    def mask_values(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return text

    def sanitize_text(self, text: str) -> str:
        # Strip first: an escape sequence inside a value would hide it.
        return self.mask_values(strip_control_sequences(text))

    def summarize_text(self, text: str) -> str:
        """Return `text` as one redacted line, for an error message."""
        redact = create_redactor(self._env, known_secrets=self._secrets)
        return format_single_line(redact(self.sanitize_text(text)), 500)


def _list_variable_secrets(name: str, env: Environment) -> list[str]:
    value, is_secret = env.get_variable(name).strip(), is_secret_variable(name)
    if not is_secret and (len(value) < _MIN_OTHER_VALUE_LENGTH or is_path(value) or _is_existing_path(value)):
        return []
    return [secret for secret in list_variable_secrets(name, env, is_secret) if len(secret) >= _MIN_SECRET_LENGTH]


def _is_existing_path(text: str) -> bool:
    return os.path.isabs(text) and os.path.exists(text)


def replace_literal_secrets(entry: ServerEntry, env: Environment) -> tuple[ServerEntry, dict[str, str]]:
    """Return `entry` with a reference in place of each literal secret, and those secrets by variable name."""
    redact = create_redactor(env)
    secrets_by_name = {name: value for name, value in entry.variables.items() if _is_secret_value(name, value, redact)}
    entry = entry._replace(variables=entry.variables | {name: f"${{{name}}}" for name in secrets_by_name})
    entry = entry.transform_texts(lambda text: _remove_secret_defaults(text, redact))
    known_values = {**env.variables, **secrets_by_name}
    names_by_value = {value: name for name, value in known_values.items() if re.fullmatch(VARIABLE_NAME_PATTERN, name)}
    repeated_secrets = (value for value in secrets_by_name.values() if len(value) >= _MIN_OTHER_VALUE_LENGTH)
    secrets = [secret for secret in dict.fromkeys([*_find_secrets(entry, redact), *repeated_secrets]) if secret]
    default_name = f"{entry.name.upper().replace('-', '_')}_SECRET"
    default_names = (f"{default_name}_{number}".removesuffix("_1") for number in range(1, len(secrets) + 1))
    names_by_secret = {secret: names_by_value.get(secret) or next(default_names) for secret in secrets}
    pattern = "|".join([REFERENCE_PATTERN, *map(re.escape, sorted(secrets, key=len, reverse=True))])

    def replace_match(match: re.Match[str]) -> str:
        if match[1]:
            return match[0]
        secrets_by_name[name := names_by_secret[match[0]]] = match[0]
        return f"${{{name}}}"

    return entry.transform_texts(lambda text: re.sub(pattern, replace_match, text)), secrets_by_name


def _is_secret_value(name: str, value: str, redact: Redactor) -> bool:
    """Return True if the literal `value` of the variable `name` is, or contains, a secret."""
    if not value or "${" in value or _is_existing_path(value):
        return False
    return is_secret_variable(name) or any(_find_value_secrets(name, value, redact))


def _remove_secret_defaults(text: str, redact: Redactor) -> str:
    return re.sub(
        REFERENCE_PATTERN,
        lambda match: f"${{{match[1]}}}" if _is_secret_value(match[1], match[2] or "", redact) else match[0],
        text,
    )


def _find_secrets(entry: ServerEntry, redact: Redactor) -> Iterator[str]:
    named_values = [*entry.variables.items(), *entry.headers.items(), ("url", entry.url)]
    for previous_word, word in zip(entry.command_line, entry.command_line[1:], strict=False):
        if assignment := re.fullmatch(r"([\w.-]+)(?:=|:(?!//) ?)(.+)", word, re.S):
            named_values.append((assignment[1], assignment[2]))
        elif not word.startswith("-"):
            named_values.append((previous_word if re.fullmatch(r"-[\w-]+", previous_word) else "", word))
    for name, value in named_values:
        yield from (secret for secret in _find_value_secrets(name, value, redact) if "${" not in secret)
    # Some options are secret only for one program, as in `mysql -pVALUE`.
    for literal in re.split(REFERENCE_PATTERN, shlex.join(entry.command_line))[::3]:
        yield from find_recognized_secrets(literal, redact)


def _find_value_secrets(name: str, value: str, redact: Redactor) -> Iterator[str]:
    if _is_existing_path(value):
        return
    yield from find_named_credential(name, value)
    yield from find_literal_credentials(value, Redactor({}))
    for literal in re.split(REFERENCE_PATTERN, value)[::3]:
        yield from find_recognized_secrets(f"{name}={literal}" if literal == value and name else literal, redact)
        yield from filter(looks_random, re.findall(_RANDOM_WORD_PATTERN, _get_token_text(literal)))


def _get_token_text(text: str) -> str:
    """Return the part of `text` in which a random word is a token, rather than a host name, a digest or a directory."""
    if re.match(r"https?://[^/\[\]]*/", text, re.ASCII) and text.isascii():
        url_parts = urlsplit(text)
        return f"{url_parts.path} {url_parts.query.replace('=', ' ')}"
    return "" if is_path(text) or "@" in text or text.startswith("/") else text
