"""Serializes the inputs of an imported operation in OpenAPI's parameter styles, with no template."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

from q.core.errors import ToolError
from q.tools.http.entry import FORM_MEDIA_TYPE, MULTIPART_MEDIA_TYPE, ToolEntry, is_json_media_type
from q.tools.http.templates import EncodedValue

_DELIMITERS = {"spaceDelimited": "%20", "pipeDelimited": "%7C"}


class OperationInputs:
    def __init__(self, operation: ToolEntry, values: dict[str, Any]) -> None:
        """`operation` is an entry's `openapi` field. An input that is not in `values` is left out of the request."""
        self._operation, self._values = operation, values

    def _iter_inputs(self, location: str) -> Iterator[tuple[str, Any, ToolEntry]]:
        """Yield the parameter name, the value and the specification of each given input in `location`."""
        for name, spec in self._operation["inputs"].items():
            if spec["in"] == location and name in self._values:
                value = self._values[name]
                yield spec.get("name", name), _format_json(value) if spec.get("style") == "json" else value, spec

    def build_path_values(self) -> dict[str, EncodedValue]:
        """Return the text of each path input, by the name of its placeholder."""
        names = [name for name, spec in self._operation["inputs"].items() if spec["in"] == "path"]
        segments = (EncodedValue(_format_path_segment(*item)) for item in self._iter_inputs("path"))
        return dict(zip(filter(self._values.__contains__, names), segments, strict=True))

    def list_encoded_pairs(self, location: str) -> list[str]:
        """Return `NAME=VALUE` texts for the query, the cookies or the fields of a form."""
        return [pair for item in self._iter_inputs(location) for pair in _iter_form_pairs(*item)]

    def build_headers(self) -> dict[str, str]:
        return {
            name: ",".join(_list_parts(value, spec.get("explode", False), str))
            for name, value, spec in self._iter_inputs("header")
        }

    def build_body(self) -> tuple[str, str] | None:
        """Return the content type and the body, or None if there is none to send."""
        content_type = self._operation.get("contentType", "application/json")
        fields = list(self._iter_inputs("field"))
        body = next((value for _, value, _ in self._iter_inputs("body")), None)
        if not (fields or body is not None or self._operation.get("bodyRequired")):
            return None
        if is_json_media_type(content_type):
            return content_type, _format_json({name: value for name, value, _ in fields} if body is None else body)
        if not content_type.lower().startswith((FORM_MEDIA_TYPE, MULTIPART_MEDIA_TYPE)):
            return content_type, _format_text(body)
        if not isinstance(body, dict | None):
            raise ToolError("The input body must be an object, since it is sent as a form.")
        fields += [(name, value, {}) for name, value in (body or {}).items()]
        if content_type.lower().startswith(MULTIPART_MEDIA_TYPE):
            return _build_multipart_body([(name, value) for name, value, _ in fields])
        return content_type, "&".join(pair for field in fields for pair in _iter_form_pairs(*field))


def _format_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _format_text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else _format_json(value)


def encode_component(text: str) -> str:
    return quote(text, safe="", errors="surrogateescape")


def _list_parts(value: object, explode: bool, encode_text: Callable[[str], str]) -> list[str]:
    """Return the items of an array, the keys and values of an object, or the one text of a scalar."""
    if isinstance(value, dict):
        pairs = [(encode_text(key), encode_text(_format_text(item))) for key, item in value.items()]
        return ["=".join(pair) for pair in pairs] if explode else [text for pair in pairs for text in pair]
    return [encode_text(_format_text(item)) for item in (value if isinstance(value, list) else [value])]


def _format_path_segment(name: str, value: object, spec: ToolEntry) -> str:
    style, explode = spec.get("style"), spec.get("explode", False)
    if style == "matrix":
        return "".join(f";{pair}" for pair in _iter_form_pairs(name, value, {"explode": explode}))
    parts = _list_parts(value, explode, encode_component)
    if not any(parts):
        raise ToolError(f"The input {name} is empty, and it is part of the URL's path.")
    return "." + ("." if explode else ",").join(parts) if style == "label" else ",".join(parts)


def _iter_form_pairs(name: str, value: object, spec: ToolEntry) -> Iterator[str]:
    style = spec.get("style", "form")
    if style == "deepObject":
        yield from _iter_bracketed_pairs(name, value)
        return
    explode = spec.get("explode", style == "form")
    parts = _list_parts(value, explode, encode_component)
    if explode and isinstance(value, dict):
        yield from parts
    elif parts:
        texts = parts if explode else [_DELIMITERS.get(style, ",").join(parts)]
        yield from (f"{encode_component(name)}={text}" for text in texts)


def _iter_bracketed_pairs(name: str, value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _iter_bracketed_pairs(f"{name}[{key}]", item)
    else:
        yield f"{encode_component(name)}={encode_component(_format_text(value))}"


def _build_multipart_body(fields: list[tuple[str, object]]) -> tuple[str, str]:
    # A digest of the fields cannot occur in them, and is the same in the approved request and in the sent one.
    boundary = hashlib.sha256(json.dumps(fields).encode()).hexdigest()[:32]
    parts = [
        f'--{boundary}\r\nContent-Disposition: form-data; name="{quote(name, safe="[] ")}"\r\n'
        + ("Content-Type: application/json\r\n" if isinstance(item, dict) else "")
        + f"\r\n{_format_text(item)}\r\n"
        for name, value in fields
        for item in (value if isinstance(value, list) else [value])
    ]
    return f"{MULTIPART_MEDIA_TYPE}; boundary={boundary}", f"{''.join(parts)}--{boundary}--\r\n"
