"""The `ModelProfile` fields that were learned from servers. The file is only a cache, so errors are ignored.

    {"version": 1, "profiles": {KEY: {FIELD: [VALUE, EXPIRY_TIME]}}}

KEY is a hash of the base URL, the model and the API key, since what a server accepts can depend on the account.
"""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from q.core import files
from q.core.environment import Environment, ensure_private_directory
from q.core.errors import StorageError
from q.models.endpoint import ModelEndpoint
from q.models.profiles import Json

FILE_NAME = "model-profiles.json"
_VERSION = 1
_MAX_PROFILES = 200
_HOUR_SECONDS = 3600
_DAY_SECONDS = 24 * _HOUR_SECONDS


def _is_boolean(value: object) -> bool:
    return isinstance(value, bool)


def _is_token_count(value: object) -> bool:
    return type(value) is int and value > 0


def _is_list_of(item_type: type) -> Callable[[object], bool]:
    return lambda value: isinstance(value, list) and all(isinstance(item, item_type) for item in value)


# For each field: its validator and its lifetime. Restarting a local server with other flags changes the first two.
_CACHED_FIELDS: dict[str, tuple[Callable[[object], bool], int]] = {
    "context_tokens": (_is_token_count, _HOUR_SECONDS),
    "supports_tools": (_is_boolean, _HOUR_SECONDS),
    "max_output_tokens": (_is_token_count, _DAY_SECONDS),
    "supports_streaming": (_is_boolean, _DAY_SECONDS),
    "supports_system_message": (_is_boolean, _DAY_SECONDS),
    "supports_json_schema": (_is_boolean, _DAY_SECONDS),
    "supports_json_schema_with_tools": (_is_boolean, _DAY_SECONDS),
    "supports_search": (_is_boolean, _DAY_SECONDS),
    "supports_search_with_tools": (_is_boolean, _DAY_SECONDS),
    "thinking_on_options": (_is_list_of(dict), _DAY_SECONDS),
    "thinking_off_options": (_is_list_of(dict), _DAY_SECONDS),
    "requires_no_reasoning_with_tools": (_is_boolean, _DAY_SECONDS),
    "requires_reasoning_content": (_is_boolean, _DAY_SECONDS),
    "omitted_fields": (_is_list_of(str), _DAY_SECONDS),
}


def load_learned_fields(endpoint: ModelEndpoint, env: Environment) -> Json:
    profiles = _read_profiles(env) or {}
    entries = profiles.get(_compute_key(endpoint), {}) if profiles else {}
    return {name: value for name, (value, _) in entries.items()}


def save_learned_fields(endpoint: ModelEndpoint, env: Environment, fields: Json) -> None:
    entries = {name: [value, time.time() + _CACHED_FIELDS[name][1]] for name, value in fields.items()}
    with suppress(OSError, StorageError), files.lock_directory(ensure_private_directory(env.state_directory)):
        if (profiles := _read_profiles(env)) is None:
            return
        key = _compute_key(endpoint)
        profiles[key] = profiles.pop(key, {}) | entries
        document = {"version": _VERSION, "profiles": dict(list(profiles.items())[-_MAX_PROFILES:])}
        files.write_atomically(os.path.join(env.state_directory, FILE_NAME), json.dumps(document).encode())


def _read_profiles(env: Environment) -> dict[str, Json] | None:
    """Return the valid entries that have not expired, or None if a newer version of q wrote the file."""
    try:
        with open(os.path.join(env.state_directory, FILE_NAME), "rb") as file:
            document = json.load(file)
        if document["version"] > _VERSION:
            return None
        profiles = {
            key: {name: entry for name, entry in entries.items() if _is_current(name, *entry)}
            for key, entries in document["profiles"].items()
        }
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}
    return {key: entries for key, entries in profiles.items() if entries}


def _is_current(name: str, value: Any, expiry_time: float) -> bool:
    is_valid, lifetime_seconds = _CACHED_FIELDS[name]
    return is_valid(value) and 0 < expiry_time - time.time() <= lifetime_seconds


def _compute_key(endpoint: ModelEndpoint) -> str:
    import hashlib

    identity = json.dumps([endpoint.provider.name, endpoint.base_url, endpoint.model, endpoint.api_key])
    return hashlib.sha256(identity.encode()).hexdigest()[:16]
