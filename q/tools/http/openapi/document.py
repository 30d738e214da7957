"""A parsed OpenAPI description: its version, its references, and type-checked access to its fields."""

from __future__ import annotations

import re
from typing import Any
from urllib.parse import unquote

from q.core.errors import InputError
from q.core.text import format_single_line
from q.tools.http.entry import InvalidEntryError

Node = dict[str, Any]

MAX_REFERENCE_CHAIN = 64


def is_api_description(content: object) -> bool:
    return isinstance(content, dict) and ("openapi" in content or "swagger" in content)


class ApiDocument:
    def __init__(self, root: Node, label: str) -> None:
        """Raise InputError, which names `label`, unless `root` is OpenAPI 3.0 or 3.1 and has paths."""
        self.root, self.label = root, label
        if "openapi" not in root:
            message = f"{label} is a Swagger 2 description: expected OpenAPI 3.0 or 3.1."
            raise InputError(message, "Convert it first, for example with swagger2openapi.")
        version = get_text(root, "openapi", 40)
        if not re.match(r"3\.[01](?![0-9])", version):
            raise InputError(f"{label} has the OpenAPI version {version!r}: expected 3.0 or 3.1.")
        if not (isinstance(root.get("paths"), dict) and root["paths"]):
            raise InputError(f"{label} describes no operations: `paths` is missing, empty or not an object.")
        self.title = get_text(root["info"], "title", 100) if isinstance(root.get("info"), dict) else ""

    def resolve_object(self, value: object, name: str) -> Node:
        """Return the object `value`, or the one that its `$ref` chain leads to. Fields beside a `$ref` win."""
        node = require_object(value, name)
        for _ in range(MAX_REFERENCE_CHAIN):
            if "$ref" not in node:
                return node
            siblings = {key: field for key, field in node.items() if key != "$ref"}
            target = require_object(self.get_target(node["$ref"]), name)
            node = target | siblings if siblings else target
        raise InvalidEntryError(f"the $ref of {name} refers to itself")

    def get_target(self, reference: object) -> object:
        """Return the value at the JSON pointer `reference`, which must be inside this document."""
        if not isinstance(reference, str):
            raise InvalidEntryError("$ref must be a string")
        if not reference.startswith("#"):
            raise _create_reference_error(reference, "is in another file or on another host, which q does not read")
        anchor, *tokens = unquote(reference[1:]).split("/")
        if anchor:
            raise _create_reference_error(reference, "is not a JSON pointer")
        target: Any = self.root
        try:
            for token in tokens:
                target = target[int(token) if isinstance(target, list) else token.replace("~1", "/").replace("~0", "~")]
        except (LookupError, TypeError, ValueError):
            raise _create_reference_error(reference, "does not exist") from None
        return target


def _create_reference_error(reference: str, reason: str) -> InvalidEntryError:
    return InvalidEntryError(f"the $ref {format_single_line(reference, 120)!r} {reason}")


def require_object(value: object, name: str) -> Node:
    if not isinstance(value, dict):
        raise InvalidEntryError(f"{name} must be an object")
    return value


def get_object(node: Node, key: str) -> Node:
    return require_object(node.get(key) or {}, key)


def get_list(node: Node, key: str) -> list[Any]:
    if not isinstance(value := node.get(key) or [], list):
        raise InvalidEntryError(f"{key} must be a list")
    return value


def get_text(node: Node, key: str, max_length: int) -> str:
    """Return the field as one line, or "" unless it is a string or a number, as an unquoted YAML scalar can be."""
    value = node.get(key)
    return format_single_line(str(value)[: 4 * max_length], max_length) if isinstance(value, str | int | float) else ""


def get_description(node: Node, max_length: int) -> str:
    """Return the start of the Markdown `description` as plain text, cut at the end of a sentence if possible."""
    if not isinstance(text := node.get("description"), str):
        return ""
    text = re.sub(r"\[([^\[\]]*)\]\([^()]*\)|</?(?:p|a|b|br|code|em|strong|ul|li)\b[^<>]*>", r"\1", text[:1500])
    line = format_single_line(text, max_length)
    sentence_end = line.rfind(". ") if line.endswith("…") else -1
    return line[: sentence_end + 1] if sentence_end > max_length // 5 else line
