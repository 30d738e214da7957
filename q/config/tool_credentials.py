"""Finds the secrets that registered HTTP tools send."""

from __future__ import annotations

import json
import re
from binascii import b2a_base64
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from q.core.environment import Environment
from q.core.text import MASK
from q.redaction import Redactor

# {{input.NAME}}, {{env.NAME}}, or {{env.NAME?}} for an optional variable.
PLACEHOLDER = re.compile(r"\{\{\s*(input(?!\.\w+\?)|env)\.([A-Za-z0-9_]+)\??\s*\}\}")
_CREDENTIAL_NAME = (
    r"(?i)(?:authorization|cookie|(?:api|access|secret|subscription)[_-]?key|token|secret|pass(?:word|wd)?)$"
)
_POSSIBLE_CREDENTIAL_NAME = r"(?i)(?:key|auth|sig|signature|appid|credentials?|session)$"
_PLAIN_BASE_URL = (
    r"(?i)(?:https?://[^/?#@]+|[\w-]+(?:\.[\w-]+)*(?:\.[a-z]{2,12}|:\d{1,5})|(?:\d+\.){3}\d+)(?:/[\w.-]{0,19})*"
)
_NAME_VALUE_PATTERNS = (
    r"(?:^|[?&])([\w.-]{1,100})=([^&#\s]+)",
    r'"([\w.-]{1,100})"\s*:\s*"([^"\\]+)"',
)


def list_tool_secrets(entries: list[dict[str, Any]], env: Environment) -> list[str]:
    """Return the values of the variables that any of `entries` sends, even an invalid or disabled one."""
    auth_variables = {str(entry["auth"].get("envVar")) for entry in entries if isinstance(entry.get("auth"), dict)}
    templates = str(
        [entry[name] for name in ("url", "headers", "query", "body") for entry in entries if entry.get(name)]
    )
    placeholders = PLACEHOLDER.findall(templates) if "env." in templates else []
    variables = auth_variables | {name for source, name in placeholders if source == "env"}
    return [secret for name in variables for secret in list_variable_secrets(name, env, name in auth_variables)]


def list_variable_secrets(name: str, env: Environment, is_auth: bool) -> list[str]:
    """Return the variable's value in each encoding that a response could echo, or [] for a plain base URL."""
    value = env.get_variable(name).strip()
    if not value or (re.fullmatch(_PLAIN_BASE_URL, value) and not (is_auth or is_secret_variable(name))):
        return []
    parts = re.findall(r"^(?:Bearer|Basic|Token) +(\S+)$", value, re.I)
    if "://" in value:
        parts += find_literal_credentials(value, Redactor({})) + re.findall(r"/([\w:-]{20,})", value)
    return list_encodings([value, *parts])


def is_secret_variable(variable: str) -> bool:
    return bool(re.search(_CREDENTIAL_NAME, variable) or re.search(r"(?i)hook|_key$", variable))


def find_literal_credentials(text: str, redact: Redactor) -> list[str]:
    """Return the credentials in `text`, which is a URL or a body."""
    passwords = re.findall(r"^\s*\w+://[^/?#:]*:([^/?#{]+)@", text)
    pairs = (pair for pattern in _NAME_VALUE_PATTERNS for pair in re.findall(pattern, text))
    return [
        *passwords,
        *(secret for name, value in pairs for secret in find_named_credential(name, value)),
        *find_recognized_secrets(text, redact),
    ]


def find_named_credential(name: str, value: str) -> list[str]:
    """Return `value`, without its authentication scheme, if `name` and its length suggest a credential."""
    value = re.sub(r"(?i)^(?:bearer|basic|token|bot|apikey) +", "", value.strip())
    min_length = 6 if re.search(_CREDENTIAL_NAME, name) else 16 if re.search(_POSSIBLE_CREDENTIAL_NAME, name) else None
    return [value] if min_length and len(value) >= min_length and "{{" not in value else []


def find_recognized_secrets(text: str, redact: Redactor) -> list[str]:
    """Return the substrings that `redact` masks in `text`, outside its placeholders."""
    secrets: list[str] = []
    for literal in PLACEHOLDER.split(text)[::3]:
        unmasked_parts = redact(literal).split(MASK) if len(literal) >= 8 and MASK not in literal else []
        pattern = "(.+?)".join(map(re.escape, unmasked_parts)) if len(unmasked_parts) > 1 else ""
        if pattern and (match := re.fullmatch(pattern, literal, re.S)):
            secrets += (secret for secret in match.groups() if len(secret) >= 8)
    return secrets


def list_encodings(values: Iterable[str]) -> list[str]:
    """Return `values` as they are, and percent-encoded, JSON-escaped and in base64."""
    encodings: list[str] = []
    for value in values:
        escaped = json.dumps(value)[1:-1]
        encodings += (
            value,
            unquote(value),
            quote(value, safe="", errors="surrogateescape"),
            quote_plus(value, errors="surrogateescape"),
        )
        encodings += (escaped, escaped.replace("/", "\\/"))
        if len(value) >= 8:
            encodings.append(b2a_base64(value.encode(errors="replace"), newline=False).decode().rstrip("="))
    return list(dict.fromkeys(encodings))
