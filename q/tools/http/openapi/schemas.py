"""Converts OpenAPI schemas to small, self-contained JSON Schemas that every provider accepts."""

from __future__ import annotations

import json

from q.tools.http.entry import InvalidEntryError
from q.tools.http.input_schemas import JSON_TYPES, list_types, shorten_schema
from q.tools.http.openapi.document import ApiDocument, Node, get_description, get_list, get_object, require_object

MAX_SCHEMA_DEPTH = 5  # also ends a circular schema
MAX_SCHEMA_BYTES = 3000
MAX_MERGED_SCHEMAS = 256
MAX_ENUM_MEMBERS = 100
MAX_DESCRIPTION_CHARACTERS = 160
_SCALAR_KEYWORDS = ("format", "default", "minimum", "maximum")
_NESTED_KEYWORDS = ("properties", "anyOf", "items", "additionalProperties")
_IMPLIED_TYPES = {"properties": "object", "additionalProperties": "object", "items": "array", "prefixItems": "array"}


class SchemaConverter:
    """Results are cached by node identity, so shared and circular references take linear time."""

    def __init__(self, document: ApiDocument) -> None:
        self._document = document
        self._merged: dict[int, tuple[object, Node]] = {}  # holds each node, so that its id is not reused
        self._converted: dict[tuple[int, int], Node] = {}

    def merge_schema(self, schema: object) -> Node:
        """Return `schema` with `$ref` and `allOf` merged into it, and its alternatives under `anyOf`."""
        if isinstance(schema, dict) and len(schema) == 1 and "$ref" in schema:
            schema = self._document.get_target(schema["$ref"])
        if id(schema) not in self._merged:
            self._merged[id(schema)] = (schema, self._merge_members(schema))
        return self._merged[id(schema)][1]

    def _merge_members(self, schema: object) -> Node:
        merged: Node = {}
        members, visited_ids = [schema], set()
        for member in members:  # grows during the loop; the outermost value of a keyword wins
            if member is None or isinstance(member, bool) or id(member) in visited_ids:
                continue
            visited_ids.add(id(member))
            if len(visited_ids) > MAX_MERGED_SCHEMAS:
                raise InvalidEntryError(f"a schema combines more than {MAX_MERGED_SCHEMAS} others")
            node = require_object(member, "a schema")
            members += [self._document.get_target(node["$ref"])] if "$ref" in node else []
            members += get_list(node, "allOf")
            variants = get_list(node, "oneOf") or get_list(node, "anyOf")
            non_null_variants = [variant for variant in variants if not _is_null_schema(variant)]
            if len(non_null_variants) < len(variants):
                merged["nullable"] = True
            if len(non_null_variants) == 1:
                members += non_null_variants
            elif non_null_variants:
                merged.setdefault("anyOf", non_null_variants)
            _merge_keywords(merged, node)
        return merged

    def get_properties(self, merged: Node) -> Node:
        """Return the properties that a request may have: those of `merged` and its alternatives, if not read-only."""
        properties = dict(merged.get("properties", {}))
        alternatives: dict[str, list[object]] = {}
        for variant in merged.get("anyOf", ()) if properties else ():
            for name, schema in self.merge_schema(variant).get("properties", {}).items():
                alternatives.setdefault(name, []).append(schema)
        properties |= {name: {"anyOf": schemas} for name, schemas in alternatives.items() if name not in properties}
        return {name: schema for name, schema in properties.items() if not self.merge_schema(schema).get("readOnly")}

    def convert_schema(self, schema: object, depth: int = MAX_SCHEMA_DEPTH) -> Node:
        """Return the JSON Schema of `schema`. A large one loses its nested descriptions, then its deepest levels."""
        merged = self.merge_schema(schema)
        depth = 0 if merged.keys().isdisjoint(_NESTED_KEYWORDS) else depth  # one cache entry for a scalar
        if (key := (id(merged), depth)) not in self._converted:
            converted = self._convert_keywords(merged)
            children = self._convert_children(merged, depth - 1) if depth else {}
            converted |= children
            if "array" in list_types(converted):
                converted.setdefault("items", {})  # OpenAI and Gemini reject an array without it
            if children and len(json.dumps(converted)) > MAX_SCHEMA_BYTES:
                converted = shorten_schema(converted, depth)
                if len(json.dumps(converted)) > MAX_SCHEMA_BYTES:
                    converted = self.convert_schema(schema, depth - 1)
            self._converted[key] = converted
        return self._converted[key]

    def _convert_keywords(self, merged: Node) -> Node:
        types = _infer_types(merged)
        if not types and "anyOf" in merged:
            variant_types = [_infer_types(self.merge_schema(variant)) for variant in merged["anyOf"]]
            if all(len(names) == 1 and names == variant_types[0] for names in variant_types):
                types = variant_types[0] if variant_types[0] != ["array"] else []
        if types and merged.get("nullable") is True and "null" not in types:
            types = [*types, "null"]
        converted: Node = {"type": types[0] if len(types) == 1 else types} if types else {}
        if description := get_description(merged, MAX_DESCRIPTION_CHARACTERS):
            converted["description"] = description
        members = [merged["const"]] if "const" in merged else get_list(merged, "enum")
        if 0 < len(members) <= MAX_ENUM_MEMBERS and all(
            member is None or _is_short_scalar(member) for member in members
        ):
            if types[:1] == ["string"] and set(types) <= {"string", "null"}:  # YAML reads an unquoted 1 as a number
                members = [member if isinstance(member, str | None) else json.dumps(member) for member in members]
            converted["enum"] = members
        return converted | {key: merged[key] for key in _SCALAR_KEYWORDS if _is_short_scalar(merged.get(key))}

    def _convert_children(self, merged: Node, depth: int) -> Node:
        children: Node = {}
        if properties := self.get_properties(merged):
            children["properties"] = {name: self.convert_schema(schema, depth) for name, schema in properties.items()}
            if required_names := [name for name in merged.get("required", ()) if name in properties]:
                children["required"] = required_names
        elif "anyOf" in merged:
            variants = [self.convert_schema(variant, depth) for variant in merged["anyOf"]]
            if all(variants):  # an empty schema allows any value
                children["anyOf"] = variants + [{"type": "null"}] * (merged.get("nullable") is True)
        for keyword in ("items", "additionalProperties"):
            if isinstance(merged.get(keyword), dict) and "prefixItems" not in merged:
                children[keyword] = self.convert_schema(merged[keyword], depth)
        return children


def _merge_keywords(merged: Node, node: Node) -> None:
    for keyword, value in node.items():
        if keyword == "properties":
            properties = merged.setdefault(keyword, {})
            for name, schema in get_object(node, keyword).items():
                properties[name] = {"allOf": [properties[name], schema]} if name in properties else schema
        elif keyword == "required":
            # Many descriptions have Swagger's `required: true` on a property, which means nothing here.
            names = [name for name in value if isinstance(name, str)] if isinstance(value, list) else []
            merged[keyword] = dict.fromkeys([*merged.get(keyword, ()), *names])
        elif keyword not in ("$ref", "allOf", "oneOf", "anyOf"):
            merged.setdefault(keyword, value)


def _infer_types(merged: Node) -> list[str]:
    if types := [name for name in list_types(merged) if name in JSON_TYPES]:
        return list(dict.fromkeys(types))
    return [name for keyword, name in _IMPLIED_TYPES.items() if keyword in merged][:1]


def _is_null_schema(schema: object) -> bool:
    return isinstance(schema, dict) and schema.get("type", "") in ("null", None)


def _is_short_scalar(value: object) -> bool:
    if isinstance(value, str):
        return len(value) <= 200 and value.isprintable()
    return isinstance(value, int | float) and abs(value) <= 2**64  # also false for NaN
