"""A tool's inputs: their JSON Schema for the model, and the conversion of a call's arguments."""

from __future__ import annotations

import json
import math
import re
from typing import Any

from q.core.errors import ToolError
from q.core.text import format_single_line, strip_control_sequences
from q.tools.http import templates
from q.tools.http.entry import ToolEntry
from q.tools.http.input_schemas import Schema, list_types, summarize_schema
from q.tools.http.templates import Scalar, UntypedValue

_TYPE_DESCRIPTIONS = {
    "string": "a string",
    "integer": "an integer",
    "number": "a number",
    "boolean": "true or false",
    "array": "a JSON array",
    "object": "a JSON object",
    "null": "null",
}
_PYTHON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array", dict: "object"}


def get_input_specs(entry: ToolEntry) -> dict[str, ToolEntry]:
    """Return the declared inputs, or else those of the placeholders."""
    if "openapi" in entry:
        return {name: {"required": False, **spec} for name, spec in entry["openapi"]["inputs"].items()}
    return entry.get("input") or derive_input_specs(entry)


def derive_input_specs(entry: ToolEntry) -> dict[str, ToolEntry]:
    """Return a required string input for each placeholder."""
    return {name: {"type": "string", "required": True} for name in templates.list_placeholders(entry, "input")}


def build_input_schema(entry: ToolEntry, is_brief: bool = False) -> dict[str, Any]:
    """With `is_brief`, the inputs of an imported operation have only their types."""
    # No placeholder can refer to any other name, and providers reject them.
    specs = {name: spec for name, spec in get_input_specs(entry).items() if re.fullmatch(r"[A-Za-z0-9_]{1,64}", name)}
    properties = {
        name: _build_operation_property(spec, is_brief)
        if "openapi" in entry
        else {key: strip_control_sequences(spec[key]) for key in ("type", "description") if spec.get(key)}
        for name, spec in specs.items()
    }
    required_names = [name for name, spec in specs.items() if spec["required"]]
    return {"type": "object", "properties": properties, "required": required_names}


def _build_operation_property(spec: ToolEntry, is_brief: bool) -> Schema:
    schema = summarize_schema(spec["schema"]) if is_brief else spec["schema"]
    types = [name for name in list_types(schema) if name != "null"]
    # Only a body can hold null.
    return schema | {"type": types[0]} if len(types) == 1 and spec["in"] != "field" else schema


def convert_arguments(entry: ToolEntry, arguments: dict[str, Any]) -> dict[str, Any]:
    """Return the value of each input of `entry`, converted to its declared type."""
    if "openapi" in entry:
        return _convert_operation_arguments(entry["openapi"]["inputs"], arguments)
    values: dict[str, Scalar] = {}
    for name, spec in get_input_specs(entry).items():
        value = arguments.get(name)
        if not entry.get("input") and value is not None:
            values[name] = UntypedValue(_convert_to_string(name, value))
        elif value is not None and value != "":
            _convert_to_string(name, value)  # validates the encoding
            values[name] = _convert_value(name, value, {"type": spec["type"]})
        elif spec["required"]:
            raise ToolError(f"The input {name} is missing.")
        else:
            values[name] = ""
    return values


def resolve_input_names(entry: ToolEntry, arguments: dict[str, Any]) -> dict[str, Any]:
    """Return `arguments`, with any parameter name such as `page[size]` replaced by the name of its input."""
    specs = entry.get("openapi", {}).get("inputs", {})
    input_names = {spec["name"]: name for name, spec in specs.items() if spec.get("name", name) not in specs}
    return {input_names.get(name, name): value for name, value in arguments.items()}


def reject_unknown_inputs(specs: dict[str, ToolEntry], arguments: dict[str, Any]) -> None:
    """Raise a ToolError for an argument that is not in `specs`: ignoring a filter would give a wrong result."""
    if unknown_names := [name for name, value in arguments.items() if name not in specs and value is not None]:
        name = format_single_line(unknown_names[0], 80)
        raise ToolError(f"It has no input {name}. Its inputs are: {', '.join(specs) or 'none'}.")


def _convert_operation_arguments(specs: dict[str, ToolEntry], arguments: dict[str, Any]) -> dict[str, Any]:
    """Return the inputs to send."""
    reject_unknown_inputs(specs, arguments)
    values = {}
    for name, spec in specs.items():
        value, schema = arguments.get(name), spec["schema"]
        if name in arguments and not _is_omitted(value, spec):
            _convert_to_string(name, value)  # validates the encoding at every level
            is_untyped_body = spec["in"] == "body" and not (list_types(schema) or "anyOf" in schema)
            values[name] = _convert_value(name, _parse_container(value) if is_untyped_body else value, schema)
        elif spec.get("required"):
            raise ToolError(f"The input {name} is missing.")
    return values


def _is_omitted(value: object, spec: ToolEntry) -> bool:
    """Models pass null or "" for an input that they do not use. In a body, its schema may make either a value."""
    if value not in (None, ""):
        return False
    if spec["in"] != "field":
        return True
    variants = [spec["schema"], *spec["schema"].get("anyOf", ())]
    types = [name for variant in variants for name in list_types(variant)]
    return "null" not in types if value is None else bool(types) and "string" not in types


def _convert_value(path: str, value: Any, schema: Schema) -> Any:
    """Return `value` as a type that `schema` allows. `path` names it in an error, as in `address.lines[0]`."""
    if value is None:
        return None
    if "anyOf" in schema:
        value = _convert_to_variant(path, value, schema["anyOf"])
    if (types := list_types(schema)) and not _has_type(value, types):
        value = _convert_to_type(path, value, types)
    if "enum" in schema and value not in schema["enum"]:
        members = [member for member in schema["enum"] if _convert_to_string(path, member) == value]
        if not members:
            choices = ", ".join(_convert_to_string(path, member) for member in schema["enum"])
            raise _create_value_error(path, value, f"one of {choices}")
        value = members[0]
    if isinstance(value, float) and not math.isfinite(value):
        raise _create_value_error(path, value, "a number")
    if isinstance(value, list):
        return [_convert_value(f"{path}[{index}]", item, schema.get("items", {})) for index, item in enumerate(value)]
    if isinstance(value, dict):
        if missing_names := [name for name in schema.get("required", ()) if name not in value]:
            raise ToolError(f"The input {path}.{missing_names[0]} is missing.")
        properties = schema.get("properties", {})
        return {name: _convert_value(f"{path}.{name}", item, properties.get(name, {})) for name, item in value.items()}
    return value


def _has_type(value: object, types: list[str]) -> bool:
    type_name = _PYTHON_TYPES.get(type(value))
    if isinstance(value, float) and value.is_integer():  # 12.0 is sent as 12
        return False
    return type_name in types or (type_name == "integer" and "number" in types)


def _convert_to_variant(path: str, value: object, variants: list[Schema]) -> object:
    """Return `value` unchanged if it fits a variant, and otherwise converted for the first variant that accepts it."""
    conversions, errors = [], []
    if isinstance(value, dict | list):  # an invalid object must not be sent as the text of a string variant
        variants = [item for item in variants if "type" not in item or _has_type(value, list_types(item))] or variants
    for variant in sorted(variants, key=lambda variant: not _has_type(value, list_types(variant))):
        try:
            conversions.append(_convert_value(path, value, variant))
        except ToolError as error:
            errors.append(error)
    if errors and not conversions:
        raise errors[0]
    return value if value in conversions or not conversions else conversions[0]


def _convert_to_type(path: str, value: object, types: list[str]) -> object:
    text = _convert_to_string(path, value)
    literal = text.strip().lower()
    if "boolean" in types and literal in ("true", "false"):
        return literal == "true"
    if (number := _parse_number(literal)) is not None and (
        "number" in types or ("integer" in types and isinstance(number, int))
    ):
        return number
    if _has_type(container := _parse_container(value), types):
        return container
    if "string" in types:
        return text
    if "array" in types:
        return [container]
    raise _create_value_error(path, value, " or ".join(_TYPE_DESCRIPTIONS[name] for name in types))


def _parse_container(value: object) -> object:
    """Return the array or object that `value` spells in JSON, or else `value`."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            container = json.loads(value)
            json.dumps(container, ensure_ascii=False).encode()  # an escape can spell a lone surrogate
        except (ValueError, RecursionError):
            return value
        return container
    return value


def _create_value_error(path: str, value: object, expected: str) -> ToolError:
    text = format_single_line(_convert_to_string(path, value), 60)
    return ToolError(f"The input {path} must be {expected}, not {text!r}.")


def _parse_number(literal: str) -> int | float | None:
    if re.fullmatch(r"[+-]?[0-9]{1,300}", literal):
        return int(literal)
    if not re.fullmatch(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?", literal):
        return None
    if not math.isfinite(number := float(literal)):
        return None
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _convert_to_string(name: str, value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if re.search(r"[\ud800-\udfff]", text):
        raise ToolError(f"The input {name} is not valid UTF-8.")
    return text
