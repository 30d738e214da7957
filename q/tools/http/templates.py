"""Fills the placeholders of a request, encoding each value for its context."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from urllib.parse import quote, quote_plus

from q.config.tool_credentials import PLACEHOLDER
from q.core.errors import ToolError
from q.tools.http.entry import ToolEntry

Scalar = str | int | float | bool
ValueGetter = Callable[[str, str], Scalar]  # takes the source ("input" or "env") and the name

_COMPLETE_AUTHORITY = re.compile(r"[^/?#]*://[^/?#]*[/?#]")
_JSON_SCALAR = r"true|false|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?"


class UntypedValue(str):
    """A variable or an undeclared input. Outside a JSON string, it is a number or a boolean if it parses as one."""


class EncodedValue(str):
    """A value that is already percent-encoded for a URL's path."""


def iter_request_templates(entry: ToolEntry) -> Iterator[str]:
    yield entry["url"]
    yield from entry["headers"].values()
    yield from entry.get("query", {}).values()
    if has_body(entry):
        yield entry["body"]


def has_body(entry: ToolEntry) -> bool:
    return "body" in entry and entry["method"] not in ("GET", "DELETE")


def get_content_type(headers: dict[str, str]) -> str:
    return next((value for name, value in headers.items() if name.lower() == "content-type"), "")


def list_placeholders(entry: ToolEntry, source: str, include_optional: bool = True) -> list[str]:
    """Return the names that the request's templates take from `source`, which is "input" or "env"."""
    names = (
        placeholder[2]
        for template in iter_request_templates(entry)
        for placeholder in PLACEHOLDER.finditer(template)
        if placeholder[1] == source and (include_optional or not _is_optional(placeholder))
    )
    return list(dict.fromkeys(names))


def has_optional_variable(template: str) -> bool:
    return any(map(_is_optional, PLACEHOLDER.finditer(template)))


def _is_optional(placeholder: re.Match[str]) -> bool:
    return "?" in placeholder[0]


def _format_scalar(value: Scalar) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def fill_template(template: str, get_value: ValueGetter, encode_value: Callable[[str], str] = str) -> str:
    return PLACEHOLDER.sub(lambda match: encode_value(_format_scalar(get_value(match[1], match[2]))), template)


def encode_form_value(text: str) -> str:
    return quote_plus(text, errors="surrogateescape")


def fill_url(template: str, get_value: ValueGetter) -> tuple[str, bool]:
    """Return the URL, and whether an input is part of its host."""
    url = neutral_url = ""  # `neutral_url` has an "x" for each percent-encoded value
    input_chooses_host, offset = False, 0
    template = template.strip()
    for placeholder in PLACEHOLDER.finditer(template):
        literal, offset = template[offset : placeholder.start()], placeholder.end()
        url, neutral_url = url + literal, neutral_url + literal
        source, name = placeholder.groups()
        value = _format_scalar(get_value(source, name))
        is_in_userinfo = url and re.match(r"[^/?#]*@", template[offset:])
        if _COMPLETE_AUTHORITY.match(url) or is_in_userinfo:
            encoded_value = (
                value if isinstance(value, EncodedValue) else quote(value, safe="", errors="surrogateescape")
            )
            url, neutral_url = url + encoded_value, neutral_url + "x"
            continue
        value = value.strip()
        if template.startswith("/", offset):
            value = value.removesuffix("/")
        if source == "input" and value:
            input_chooses_host = True
            if url and not re.fullmatch(r"[\w.:\[\]-]+", value):
                raise ToolError(f"The input {name} is in the URL's host, but is not part of a host name.")
        url, neutral_url = url + value, neutral_url + value
    url, neutral_url = url + template[offset:], neutral_url + template[offset:]
    if _count_dot_segments(url) > _count_dot_segments(neutral_url):
        raise ToolError('A value of "." or ".." would leave the URL\'s path, so it is refused.')
    return url, input_chooses_host


def _count_dot_segments(url: str) -> int:
    return sum(segment in (".", "..") for segment in re.split("[?#]", url)[0].split("/"))


def fill_body(template: str, get_value: ValueGetter, content_type: str) -> str:
    media_type = content_type.lower()
    if "x-www-form-urlencoded" in media_type:
        return fill_template(template, get_value, encode_form_value)
    if "json" in media_type:
        return _fill_json(template, get_value)
    if "xml" in media_type or "html" in media_type:
        from html import escape

        return fill_template(template, get_value, escape)
    body = fill_template(template, get_value)
    boundary = re.search(r'(?i)boundary="?([^";]+)', content_type)
    if boundary and body.count(f"--{boundary[1]}") > template.count(f"--{boundary[1]}"):
        raise ToolError("A value contains the body's multipart boundary, so it is refused.")
    return body


def _fill_json(template: str, get_value: ValueGetter) -> str:
    is_in_string = False

    def replace_token(token: re.Match[str]) -> str:
        nonlocal is_in_string
        if not token[1]:  # a quote or an escape, not a placeholder
            is_in_string ^= token[0] == '"'
            return token[0]
        value = get_value(token[1], token[2])
        if is_in_string:
            return json.dumps(_format_scalar(value), ensure_ascii=False)[1:-1]
        if isinstance(value, UntypedValue) and re.fullmatch(_JSON_SCALAR, value):
            return value
        return json.dumps(value, ensure_ascii=False)

    return re.sub(rf'{PLACEHOLDER.pattern}|\\[\\"]|"', replace_token, template)
