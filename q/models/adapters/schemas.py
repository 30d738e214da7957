"""Converts a JSON Schema to the forms that providers accept for native structured output.

The instructions hold the complete schema and the answer is validated against it, so a keyword can be left out here.
"""

from __future__ import annotations

from collections.abc import Iterator

from q.models.profiles import Json

_COPIED_KEYWORDS = ("type", "enum", "const", "title", "description", "required", "$ref")
_SCHEMA_MAP_KEYWORDS = ("properties", "$defs", "definitions")
_TYPE_KEYWORDS = frozenset({"type", "enum", "const", "anyOf", "$ref"})
# Without one of these, a closed object or a typed array would exclude values that the schema may require.
_STRUCTURAL_KEYWORDS = frozenset(
    {"allOf", "oneOf", "if", "patternProperties", "prefixItems", "dependentSchemas", "dependencies", "$dynamicRef"}
)


class _UnsupportedSchemaError(Exception):
    pass


def restrict_schema(schema: Json) -> Json | None:
    """Return `schema` with closed objects and only the keywords of constrained decoding, or None if impossible."""
    try:
        return _restrict_subschema(schema)
    except _UnsupportedSchemaError:
        return None


def describe_json_schema(schema: Json) -> Json:
    """Return `schema` in the form that OpenAI's protocols share. `strict` is set only if the API would accept it."""
    is_strict = restrict_schema(schema) == schema and all(
        set(subschema.get("properties", ())) == set(subschema.get("required", ()))
        for subschema in _iterate_subschemas(schema)
    )
    return {"name": "answer", "schema": schema, "strict": is_strict}


def _restrict_subschema(schema: object) -> Json:
    if not isinstance(schema, dict) or not _TYPE_KEYWORDS & schema.keys() or _STRUCTURAL_KEYWORDS & schema.keys():
        raise _UnsupportedSchemaError
    restricted = {keyword: schema[keyword] for keyword in _COPIED_KEYWORDS if keyword in schema}
    for keyword in _SCHEMA_MAP_KEYWORDS:
        if isinstance(subschemas := schema.get(keyword), dict):
            restricted[keyword] = {name: _restrict_subschema(subschema) for name, subschema in subschemas.items()}
    if "anyOf" in schema:
        restricted["anyOf"] = [*map(_restrict_subschema, schema["anyOf"])]
    types = schema["type"] if isinstance(schema.get("type"), list) else [schema.get("type")]
    if "array" in types:
        restricted["items"] = _restrict_subschema(schema.get("items"))
    if "object" in types:
        properties = schema.get("properties") or {}
        has_undeclared_names = schema.get("additionalProperties") or set(schema.get("required", ())) - set(properties)
        if has_undeclared_names or not properties or "anyOf" in schema:
            raise _UnsupportedSchemaError
        restricted["additionalProperties"] = False
    return restricted


def _iterate_subschemas(schema: Json) -> Iterator[Json]:
    """`schema` is a result of `restrict_schema`."""
    yield schema
    children = [child for keyword in _SCHEMA_MAP_KEYWORDS for child in schema.get(keyword, {}).values()]
    for child in (*children, *schema.get("anyOf", ()), *filter(None, [schema.get("items")])):
        yield from _iterate_subschemas(child)
