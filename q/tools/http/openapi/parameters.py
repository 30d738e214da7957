"""Converts an operation's parameters and request body to a tool's inputs."""

from __future__ import annotations

import json
import re

from q.tools.http.entry import FORM_MEDIA_TYPE, MULTIPART_MEDIA_TYPE, InvalidEntryError, ToolEntry, is_json_media_type
from q.tools.http.input_schemas import shorten_schema
from q.tools.http.openapi.document import ApiDocument, Node, get_description, get_object, get_text, require_object
from q.tools.http.openapi.schemas import MAX_DESCRIPTION_CHARACTERS, MAX_SCHEMA_DEPTH, SchemaConverter

MAX_BODY_FIELDS = 100  # a body with more properties is one input
MAX_INPUT_SCHEMA_BYTES = 8000  # for all inputs of one tool
_MAX_INPUT_NAME_CHARACTERS = 54  # providers allow 64, and a duplicate gets a prefix or a suffix
# OpenAPI says to ignore the first three. The others would let an input redirect or reframe the request.
_IGNORED_HEADERS = ("accept", "content-type", "authorization", "host", "content-length", "transfer-encoding")


class ParameterConverter:
    def __init__(self, document: ApiDocument) -> None:
        self._document, self._schemas = document, SchemaConverter(document)

    def convert_parameters(self, raw_parameters: list[object], path_names: list[str]) -> list[ToolEntry]:
        """Return an input for each parameter. A later one replaces an earlier one of the same name and location."""
        inputs = {("path", name): _create_input("path", name, True, {"type": "string"}) for name in path_names}
        for raw_parameter in raw_parameters:
            parameter = self._document.resolve_object(raw_parameter, "a parameter")
            location, name = get_text(parameter, "in", 40), get_text(parameter, "name", 1000)
            if not name or location not in ("path", "query", "header", "cookie"):
                raise InvalidEntryError(f"the parameter {name!r} needs a name, and `in`: path, query, header or cookie")
            key = get_parameter_key(location, name)
            if (location == "path" and key not in inputs) or (location == "header" and key[1] in _IGNORED_HEADERS):
                continue
            media_type, media = next(iter(get_object(parameter, "content").items()), ("", parameter))
            schema = self._schemas.convert_schema(require_object(media, "a parameter's content").get("schema"))
            is_required = location == "path" or parameter.get("required") is True
            inputs[key] = _create_input(location, name, is_required, _add_description(schema, parameter))
            inputs[key] |= {"style": "json"} if is_json_media_type(media_type) else _get_style(parameter)
        return list(inputs.values())

    def convert_body(self, raw_body: object, method: str) -> tuple[ToolEntry, list[ToolEntry]]:
        """Return the fields that describe the request body, and its inputs: one per property, or one in all."""
        body = self._document.resolve_object(raw_body or {}, "requestBody")
        content, is_required = get_object(body, "content"), body.get("required") is True
        if method == "GET" and is_required:
            raise InvalidEntryError("it requires a body, which q does not send with GET")
        if method == "GET" or not content:
            return {}, []
        media_type = min(content, key=_rank_media_type)
        media = require_object(content[media_type] or {}, "a body's content")
        content_type = "application/json" if "*" in media_type else media_type
        schema = self._schemas.merge_schema(media.get("schema"))
        is_form = content_type.lower().startswith((FORM_MEDIA_TYPE, MULTIPART_MEDIA_TYPE))
        fields = {"contentType": content_type, "bodyRequired": is_required}
        if is_form or is_json_media_type(content_type):
            properties = self._schemas.get_properties(schema)
            has_dynamic_fields = schema.get("additionalProperties") or len(properties) > MAX_BODY_FIELDS
            if properties and (is_form or not has_dynamic_fields):
                return fields, self._convert_fields(schema, properties, media, content_type, is_required)
            if is_form and schema.get("additionalProperties") is False and "anyOf" not in schema:
                return fields, []
            body_schema = self._schemas.convert_schema(media.get("schema"))
        elif schema.get("type") == "string" or content_type.startswith("text/"):
            body_schema = {"type": "string"}
        else:
            body_schema = None
        if body_schema is None or (self._is_file(schema) and not content_type.startswith("text/")):
            raise InvalidEntryError(f"its body is {content_type!r}: expected JSON, a form or text")
        return fields, [_create_input("body", "body", is_required, _add_description(body_schema, body))]

    def _convert_fields(
        self, schema: Node, properties: Node, media: Node, content_type: str, is_body_required: bool
    ) -> list[ToolEntry]:
        inputs, encodings = [], get_object(media, "encoding")
        for name, raw_schema in properties.items():
            is_required = name in schema.get("required", ())
            if not is_json_media_type(content_type) and self._is_file(self._schemas.merge_schema(raw_schema)):
                if is_required or len(properties) == 1:
                    raise InvalidEntryError(f"its body field {name!r} is a file, which q does not upload")
                continue
            field_schema = self._schemas.convert_schema(raw_schema)
            if is_required and not is_body_required:
                note = f"Required if any body field is given. {field_schema.get('description', '')}"
                field_schema = field_schema | {"description": note.strip()}
            style = _get_style(require_object(encodings.get(name) or {}, "an encoding"))
            inputs.append(_create_input("field", name, is_required and is_body_required, field_schema) | style)
        return inputs

    def _is_file(self, schema: Node) -> bool:
        nested_schemas = map(self._schemas.merge_schema, [schema.get("items"), *schema.get("anyOf", ())])
        return any(
            node.get("format") == "binary" or node.get("contentMediaType") == "application/octet-stream"
            for node in (schema, *nested_schemas)
        )


def get_parameter_key(location: str, name: str) -> tuple[str, str]:
    return location, name.lower() if location == "header" else name


def name_inputs(inputs: list[ToolEntry]) -> dict[str, ToolEntry]:
    """Key `inputs` by unique names that every provider accepts. `name` remains only where it differs from the key."""
    named_inputs: dict[str, ToolEntry] = {}
    for index, spec in enumerate(inputs):
        name = re.sub(r"[^A-Za-z0-9_]+", "_", spec["name"])[:_MAX_INPUT_NAME_CHARACTERS]
        name = name if name == spec["name"] else name.strip("_") or "input"
        prefix = "body" if spec["in"] == "field" else spec["in"]
        name = f"{prefix}_{name}" if name in named_inputs or name[:1].isdigit() or not name else name
        while name in named_inputs:
            name = f"{name[:_MAX_INPUT_NAME_CHARACTERS]}_{(index := index + 1)}"
        named_inputs[name] = {key: value for key, value in spec.items() if (key, value) != ("name", name)}
    return named_inputs


def limit_schema_size(inputs: list[ToolEntry]) -> None:
    """Shorten the schemas of `inputs`, largest first, until they fit MAX_INPUT_SCHEMA_BYTES or have no nesting."""
    sizes = [len(json.dumps(spec["schema"])) for spec in inputs]
    excess_bytes = sum(sizes) - MAX_INPUT_SCHEMA_BYTES
    for depth in range(MAX_SCHEMA_DEPTH, -1, -1):
        for index in sorted(range(len(inputs)), key=lambda index: -sizes[index]):
            if excess_bytes <= 0:
                return
            schema = inputs[index]["schema"] = shorten_schema(inputs[index]["schema"], depth)
            previous_size, sizes[index] = sizes[index], len(json.dumps(schema))
            excess_bytes -= previous_size - sizes[index]


def _create_input(location: str, name: str, is_required: bool, schema: Node) -> ToolEntry:
    return {"in": location, "name": name, **({"required": True} if is_required else {}), "schema": schema}


def _add_description(schema: Node, owner: Node) -> Node:
    description = get_description(owner, MAX_DESCRIPTION_CHARACTERS)
    return schema | {"description": description} if description else schema


def _get_style(node: Node) -> ToolEntry:
    """Return `style` and `explode`, except where they have OpenAPI's default values."""
    style, explode = get_text(node, "style", 40), node.get("explode")
    is_exploded_by_default = style == "form" or (not style and node.get("in") not in ("path", "header"))
    fields: ToolEntry = {} if style in ("", "form", "simple") else {"style": style}
    return fields | ({"explode": explode} if isinstance(explode, bool) and explode != is_exploded_by_default else {})


def _rank_media_type(media_type: str) -> tuple[bool, ...]:
    """Return a sort key that prefers JSON, then a form, then text."""
    prefixes = (FORM_MEDIA_TYPE, MULTIPART_MEDIA_TYPE, "*/*", "text/")
    matches = (media_type == "application/json", is_json_media_type(media_type), *map(media_type.startswith, prefixes))
    return tuple(not is_match for is_match in matches)
