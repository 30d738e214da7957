"""The JSON Schemas of imported inputs: checking their structure, and shortening them."""

from __future__ import annotations

from typing import Any

Schema = dict[str, Any]

JSON_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
MAX_STORED_DEPTH = 16
MAX_SUMMARIZED_ENUM_MEMBERS = 8
_KEYWORD_TYPES = {"properties": dict, "required": list, "enum": list, "anyOf": list, "items": dict, "description": str}
_NESTED_KEYWORDS = ("properties", "required", "anyOf", "items", "additionalProperties")


def list_types(schema: Schema) -> list[Any]:
    types = schema.get("type", [])
    return types if isinstance(types, list) else [types]


def is_well_formed(schema: object, depth: int = MAX_STORED_DEPTH) -> bool:
    """Return True if each keyword that q reads has the right type, at every level of `schema`."""
    if not (depth and isinstance(schema, dict)):
        return False
    if schema.keys() <= {"type", "description"} and schema.get("type") in JSON_TYPES:  # most schemas are this simple
        return isinstance(schema.get("description", ""), str)
    if not all(isinstance(value, _KEYWORD_TYPES.get(keyword, object)) for keyword, value in schema.items()):
        return False
    children = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    children += [schema[key] for key in ("items", "additionalProperties") if isinstance(schema.get(key), dict)]
    return (
        all(name in JSON_TYPES for name in list_types(schema))
        and all(isinstance(name, str) for name in schema.get("required", ()))
        and all(is_well_formed(child, depth - 1) for child in children)
    )


def summarize_schema(schema: Schema) -> Schema:
    """Return only the type of `schema` and of its items, and a short `enum`."""
    summary = {"type": schema["type"]} if "type" in schema else {}
    if 0 < len(schema.get("enum", ())) <= MAX_SUMMARIZED_ENUM_MEMBERS:
        summary["enum"] = schema["enum"]
    return summary | ({"items": summarize_schema(schema["items"])} if "items" in schema else {})


def shorten_schema(schema: Schema, depth: int, keep_description: bool = True) -> Schema:
    """Return `schema` without nested descriptions, and without whatever is nested more than `depth` levels deep."""
    shortened = {
        keyword: value
        for keyword, value in schema.items()
        if keyword not in _NESTED_KEYWORDS and (keep_description or keyword != "description")
    }
    if not depth:
        return shortened | ({"items": {}} if "items" in schema else {})
    if "properties" in schema:
        properties = schema["properties"].items()
        shortened["properties"] = {name: shorten_schema(child, depth - 1, False) for name, child in properties}
    if "required" in schema:
        shortened["required"] = schema["required"]
    if all(variants := [shorten_schema(child, depth - 1, False) for child in schema.get("anyOf", ())]) and variants:
        shortened["anyOf"] = variants
    for keyword in ("items", "additionalProperties"):
        if isinstance(schema.get(keyword), dict):
            shortened[keyword] = shorten_schema(schema[keyword], depth - 1, False)
    return shortened
