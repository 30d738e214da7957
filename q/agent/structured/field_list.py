"""Converts a field list, such as `name, age int, tags list`, to JSON Schema."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from q.models.profiles import Json

_TYPES = {
    **dict.fromkeys(("str", "string", "text"), "string"),
    **dict.fromkeys(("int", "integer"), "integer"),
    **dict.fromkeys(("float", "number"), "number"),
    **dict.fromkeys(("bool", "boolean"), "boolean"),
}
_LIST_TYPES = ("list", "array")
_FIELD = r"(?P<name>[\w-]+)(?P<null>\?)?(?:\s+(?P<type>[^\s:?]+)(?P<type_null>\?)?)?\s*(?::(?P<description>.*))?"
_TYPE = rf"(?i)(?P<type>(?:{'|'.join(_TYPES)})(?:\[\])?|{'|'.join(_LIST_TYPES)})(?P<null>\?)?"
# The start of a description that is probably a type in another notation. "number of pages" is not one.
_TYPE_ANNOTATION = (
    r"(?i)(?:int|integer|float|bool|boolean)\b|\w+(?:\[|<\w)|(?:str|string|number|list|array)\s*[|=,:;#?]"
    r"|(?:dict|object|double|decimal|[iuf](?:32|64)|(?:u?int|float)\d+)\??$|\[\w*\]\w*$"
)
_YAML_STRUCTURE = (
    r"(?m)^---|^type: +['\"]?(?:object|array)['\"]?\s*?$|^[\w$-]+:[ \t\r]*\n(?:[ \t]+\S|- )"
    r"|^(?:type|properties|required|items|enum|anyOf|oneOf|allOf): +[\[{]"
)
_YAML_SCALAR_TYPE = r"(?m)^type: +['\"]?(?:string|integer|number|boolean)['\"]?\s*?$"
_YAML_SCALAR_KEYWORD = (
    r"(?:type|title|description|format|pattern|default|const|multipleOf|(?:min|max|exclusiveM)\w+|\$\w+):|#"
)


def parse_field_list(text: str) -> Json:
    """Raise ValueError, with the position, if `text` is invalid. Every field is required, and no other is allowed."""
    _reject_yaml(text)
    properties: Json = {}
    # With one field on each line, a description may contain commas.
    field_pattern = r"[^\s,][^,:\n]*(?::.*)?" if "\n" in text.strip() else r"[^\s,][^,\n]*"
    for field in re.finditer(field_pattern, text):
        match = re.compile(_FIELD).match(text, field.start(), field.end())
        if not match or match.end() < field.end():
            offset = match.end() if match else field.start()
            reason = f"Unexpected {text[offset : field.end()][:40]!r}"
            raise _create_error(text, offset, reason, "NAME [TYPE][?][: DESCRIPTION]")
        if match["name"] in properties:
            raise _create_error(text, field.start(), f"Duplicate field {match['name']!r}", "unique names")
        properties[match["name"]] = _build_field_schema(match)
    if not properties:
        raise _create_error(text, 0, "No field", "JSON Schema, a file, or fields such as 'name, age int'")
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _reject_yaml(text: str) -> None:
    """Raise ValueError for a JSON Schema in YAML, whose keywords would otherwise become fields."""
    match = re.search(_YAML_STRUCTURE, text)
    if not match and all(re.match(_YAML_SCALAR_KEYWORD, line) for line in text.splitlines() if line.strip()):
        match = re.search(_YAML_SCALAR_TYPE, text)
    if match:
        expected = "JSON Schema written in JSON, or fields such as 'type str, age int'"
        raise _create_error(text, match.start(), "Unsupported YAML", expected)


def _build_field_schema(match: re.Match[str]) -> Json:
    type_name, is_nullable = (match["type"] or "str").lower(), bool(match["null"] or match["type_null"])
    description = (match["description"] or "").strip().removesuffix(",")
    if not match["type"] and (annotation := re.fullmatch(_TYPE, description)):
        type_name, is_nullable, description = annotation["type"].lower(), is_nullable or bool(annotation["null"]), ""
    elif not match["type"] and re.match(_TYPE_ANNOTATION, description):
        offset = match.string.index(description, match.start("description"))
        reason = f"Ambiguous type or description {description[:40]!r}"
        raise _create_error(match.string, offset, reason, "the type before the colon, as in 'age int: in years'")
    type_name = "str[]" if type_name in _LIST_TYPES else type_name
    if not (json_type := _TYPES.get(type_name.removesuffix("[]"))):
        expected = "str, int, float, bool, list, or a list type such as int[]"
        raise _create_error(match.string, match.start("type"), f"Unknown type {match['type'][:40]!r}", expected)
    schema: Json = {"type": "array", "items": {"type": json_type}} if type_name.endswith("[]") else {"type": json_type}
    if is_nullable:
        schema["type"] = [schema["type"], "null"]
    if description:
        schema["description"] = description
    return schema


def _create_error(text: str, offset: int, reason: str, expected: str) -> ValueError:
    line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
    return ValueError(f"{reason} at line {line}, column {column}: expected {expected}")
