"""A registry entry: its fields, their constraints and their defaults."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from q.core.errors import ToolError
from q.core.text import format_single_line
from q.tools.http.input_schemas import is_well_formed

ToolEntry = dict[str, Any]

HTTP_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
DEFAULT_TIMEOUT_MS = 15_000
MAX_TIMEOUT_MS = 120_000
FORM_MEDIA_TYPE = "application/x-www-form-urlencoded"
MULTIPART_MEDIA_TYPE = "multipart/form-data"

_TYPE_DESCRIPTIONS = {str: "a string", bool: "true or false", dict: "an object", list: "a list"}
_HEADER_NAME = r"[A-Za-z0-9!#$%&'*+.^_`|~-]+"
_INPUT_LOCATIONS = ("path", "query", "header", "cookie", "field", "body")  # a field is a property of the body
_PARAMETER_STYLES = ("label", "matrix", "spaceDelimited", "pipeDelimited", "deepObject", "json")


class InvalidEntryError(ToolError):
    """An entry is invalid. `message` is a clause, to which the caller adds the tool's name."""


def get_entry_name(raw_entry: object) -> str:
    name = raw_entry.get("name") if isinstance(raw_entry, dict) else None
    return format_single_line(name, 80) if isinstance(name, str) else ""


def is_enabled(entry_or_match: ToolEntry) -> bool:
    return entry_or_match.get("enabled") is not False


def requires_confirmation(entry: ToolEntry) -> bool:
    """Return True unless `entry` is a GET or has `"confirm": false`."""
    return entry["method"] != "GET" and entry.get("confirm") is not False


def is_json_media_type(media_type: str) -> bool:
    return media_type.partition(";")[0].strip().lower().endswith(("/json", "+json"))


def matches_choice(value: object, choice: str) -> bool:
    """Return True if `value` spells the enumeration member `choice`, ignoring case and surrounding whitespace."""
    return isinstance(value, str) and value.strip().lower() == choice.lower()


def normalize_entry(raw_entry: object) -> ToolEntry:
    """Return the entry with its defaults filled in. Unknown fields are kept, and patterns are not compiled."""
    fields = _require_object(raw_entry, "an entry")
    entry = {
        "name": _get_text(fields, "name", r"[a-z0-9_]+", "lower-case letters, digits and _"),
        "description": _get_text(fields, "description"),
        "url": _get_url(fields),
        "method": _get_choice(fields, "method", HTTP_METHODS, "GET"),
        "headers": _get_headers(fields),
        "query": _get_string_map(fields, "query"),
        "body": _get_field(fields, "body", str),
        "auth": None if fields.get("auth") is None else _normalize_object("auth", _normalize_auth, fields["auth"]),
        "input": _get_inputs(fields),
        "match": [
            normalize_match(raw_match, f"match[{index}]")
            for index, raw_match in enumerate(_get_field(fields, "match", list, []))
        ],
        "answer": _get_field(fields, "answer", str),
        "enabled": _get_field(fields, "enabled", bool, True),
        "confirm": _get_field(fields, "confirm", bool),
        "timeoutMs": _get_timeout(fields),
        "allowPrivateNetwork": _get_field(fields, "allowPrivateNetwork", bool, False),
    }
    if fields.get("openapi") is not None:
        entry["openapi"] = _normalize_object("openapi", _normalize_operation, fields["openapi"])
    return _merge_unknown_fields(entry, fields)


def normalize_match(raw_match: object, path: str = "match") -> ToolEntry:
    return _normalize_object(path, _normalize_match_fields, raw_match)


def _normalize_object(path: str, normalize_fields: Callable[[ToolEntry], ToolEntry], value: object) -> ToolEntry:
    """Normalize the nested object `value`, and prefix `path` to the field name in any error."""
    fields = _require_object(value, path)
    try:
        return _merge_unknown_fields(normalize_fields(fields), fields)
    except InvalidEntryError as error:
        raise InvalidEntryError(f"{path}.{error}") from error


def _normalize_match_fields(fields: ToolEntry) -> ToolEntry:
    return {
        "pattern": _get_text(fields, "pattern"),
        "kind": _get_choice(fields, "kind", ("phrase", "regex"), "phrase"),
        "flags": _get_field(fields, "flags", str),
        "input": _get_string_map(fields, "input"),
        "enabled": _get_field(fields, "enabled", bool, True),
    }


def _normalize_auth(fields: ToolEntry) -> ToolEntry:
    auth = {
        "type": _get_choice(fields, "type", ("bearer", "header", "basic", "query", "cookie")),
        "envVar": _get_text(fields, "envVar", r"[A-Za-z0-9_]+", "the name of a variable, not its value"),
    }
    if fields.get("headerName") is not None:
        auth["headerName"] = _get_text(fields, "headerName", _HEADER_NAME, "the name of a header")
    if auth["type"] in ("query", "cookie"):
        auth["parameterName"] = _get_text(fields, "parameterName")
    return auth


def _normalize_operation(fields: ToolEntry) -> ToolEntry:
    """Validate the `openapi` field of an imported entry. Its optional fields stay absent, to keep config.json small."""
    inputs = _get_field(fields, "inputs", dict, {})
    for name, spec in inputs.items():
        if not re.fullmatch(r"[A-Za-z0-9_]{1,64}", name):
            raise InvalidEntryError(f"inputs has the name {name[:80]!r}: expected up to 64 letters, digits and _")
        _normalize_object(f"inputs.{name}", _validate_parameter, spec)
    if "contentType" in fields:
        _get_text(fields, "contentType", r"[ -~]+", "a media type")
    return fields | {"inputs": inputs}


def _validate_parameter(fields: ToolEntry) -> ToolEntry:
    if fields.get("in") not in _INPUT_LOCATIONS:
        raise InvalidEntryError(f"in must be one of {', '.join(_INPUT_LOCATIONS)}")
    if "style" in fields and fields["style"] not in _PARAMETER_STYLES:
        raise InvalidEntryError(f"style must be one of {', '.join(_PARAMETER_STYLES)}, or absent")
    if "name" in fields and fields["in"] == "header":
        _get_text(fields, "name", _HEADER_NAME, "the name of a header")
    elif "name" in fields:
        _get_text(fields, "name", r"[^\ud800-\udfff]+", "valid UTF-8")
    if not is_well_formed(fields.get("schema")):
        raise InvalidEntryError("schema must be a JSON Schema")
    return fields


def _normalize_input(fields: ToolEntry) -> ToolEntry:
    return {
        "type": _get_choice(fields, "type", ("string", "number", "boolean"), "string"),
        "description": _get_field(fields, "description", str),
        "required": _get_field(fields, "required", bool, False),
    }


def _get_inputs(fields: ToolEntry) -> ToolEntry | None:
    if (inputs := _get_field(fields, "input", dict)) is None:
        return None
    return {name: _normalize_object(f"input.{name}", _normalize_input, spec) for name, spec in inputs.items()}


def _get_url(fields: ToolEntry) -> str:
    url = _get_text(fields, "url")
    if "{{" not in url and not re.match(r"[A-Za-z][A-Za-z0-9+.-]*://[^/?#\s]", url.strip()):
        raise InvalidEntryError("url must be absolute, as in https://api.example.com/path")
    return url


def _get_headers(fields: ToolEntry) -> dict[str, str]:
    headers = _get_string_map(fields, "headers") or {}
    for name in headers:
        if not re.fullmatch(_HEADER_NAME, name):
            raise InvalidEntryError(f"{format_single_line(name, 40)!r} is not a valid header name")
    return headers


def _get_timeout(fields: ToolEntry) -> int:
    if (value := fields.get("timeoutMs")) is None:
        return DEFAULT_TIMEOUT_MS
    if isinstance(value, bool) or not isinstance(value, int | float) or not 1 <= value <= MAX_TIMEOUT_MS or value % 1:
        raise InvalidEntryError(f"timeoutMs must be an integer from 1 to {MAX_TIMEOUT_MS}")
    return int(value)


def _require_object(value: object, path: str) -> ToolEntry:
    if not isinstance(value, dict):
        raise InvalidEntryError(f"{path} must be an object")
    return value


def _get_field(fields: ToolEntry, name: str, expected_type: type, default: object = None) -> Any:
    value = fields.get(name)
    if value is not None and not isinstance(value, expected_type):
        raise InvalidEntryError(f"{name} must be {_TYPE_DESCRIPTIONS[expected_type]}")
    return default if value is None else value


def _get_text(fields: ToolEntry, name: str, pattern: str = "", pattern_description: str = "") -> str:
    value: str = _get_field(fields, name, str, "")
    if not value.strip():
        raise InvalidEntryError(f"{name} is missing")
    if pattern and not re.fullmatch(pattern, value):
        raise InvalidEntryError(f"{name} must be {pattern_description}")
    return value


def _get_choice(fields: ToolEntry, name: str, choices: tuple[str, ...], default: str = "") -> str:
    """Return the member of `choices` that the field spells."""
    value: str = _get_field(fields, name, str, default)
    for choice in choices:
        if matches_choice(value, choice):
            return choice
    raise InvalidEntryError(f"{name} must be one of {', '.join(choices)}")


def _get_string_map(fields: ToolEntry, name: str) -> dict[str, str] | None:
    mapping: dict[str, str] | None = _get_field(fields, name, dict)
    if mapping and not all(isinstance(value, str) for value in mapping.values()):
        raise InvalidEntryError(f"{name} must have only strings as values")
    return mapping


def _merge_unknown_fields(known_fields: ToolEntry, raw_fields: ToolEntry) -> ToolEntry:
    unknown_fields = {name: value for name, value in raw_fields.items() if name not in known_fields}
    return {name: value for name, value in known_fields.items() if value is not None} | unknown_fields
