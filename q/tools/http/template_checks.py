"""Finds the parts of an entry's templates that would be sent in a form that their author did not intend."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from q.config.tool_credentials import PLACEHOLDER
from q.tools.http import templates
from q.tools.http.entry import FORM_MEDIA_TYPE, ToolEntry, is_json_media_type
from q.tools.http.patterns import Pattern

_DOUBLE_BRACES = r"\{\{\s*[\w.-]+\??\s*\}\}"
_SINGLE_BRACES = r"(?a)(?<!\$)\{(?:(input|env)\.)?([A-Za-z_]\w*)\}"
_SHELL_VARIABLE = r"(?a)\$\{(?:env:)?([A-Za-z_]\w*)(?::?-[^{}]*)?\}|(?<![\w$])\$([A-Z][A-Z0-9_]+)\b"


class TemplateProblem(NamedTuple):
    """`message` has no final period. `is_error` is False if the template may be intended as it is."""

    message: str
    is_error: bool


def list_template_problems(entry: ToolEntry) -> list[TemplateProblem]:
    capture_names = {name for match in entry["match"] for name in Pattern(match).input_names}
    unused_names = capture_names - set(templates.list_placeholders(entry, "input"))
    problems = [
        problem
        for location, template in _iter_located_templates(entry)
        for problem in _iter_literal_placeholders(location, PLACEHOLDER.sub(" ", template), unused_names)
    ]
    return list(dict.fromkeys([*problems, *_iter_body_problems(entry)]))


def _iter_located_templates(entry: ToolEntry) -> Iterator[tuple[str, str]]:
    base_url, *url_queries = re.split(r"\?(?!\s*\}\})", entry["url"], maxsplit=1)
    yield "the URL", base_url
    yield from (("the query", template) for template in (*url_queries, *entry.get("query", {}).values()))
    yield from (("a header", template) for template in entry["headers"].values())
    if templates.has_body(entry):
        yield "the body", entry["body"]


def _iter_literal_placeholders(location: str, text: str, unused_names: set[str]) -> Iterator[TemplateProblem]:
    """Yield each placeholder in another syntax. `unused_names` are the captures that no real placeholder uses."""
    for literal in re.findall(_DOUBLE_BRACES, text):
        message = f"{literal} is sent literally; a placeholder is {{{{input.NAME}}}} or {{{{env.NAME}}}}"
        yield TemplateProblem(message, is_error=False)
    text = re.sub(_DOUBLE_BRACES, " ", text)
    for match in re.finditer(_SHELL_VARIABLE, text):
        name = match[1] or match[2]
        placeholder = f"{{{{{'input' if name in unused_names else 'env'}.{name}}}}}"
        # A body may hold a script, and a query a search term such as $AAPL.
        is_error = location == "a header" or (location != "the body" and bool(match[1]))
        literal = f"${{{name}}}" if match[1] else match[0]  # a default value may be a secret
        yield TemplateProblem(f"{literal} in {location} is sent literally; write {placeholder}", is_error)
    for match in re.finditer(_SINGLE_BRACES, text):
        source, name = match.groups()
        # Any other {name} is ordinary syntax in GraphQL or PromQL.
        if source or name in unused_names or location == "the URL":
            placeholder = f"{{{{{source or 'input'}.{name}}}}}"
            yield TemplateProblem(f"{match[0]} in {location} is sent literally; write {placeholder}", is_error=True)


def _iter_body_problems(entry: ToolEntry) -> Iterator[TemplateProblem]:
    content_type = templates.get_content_type(entry["headers"])
    if not (templates.has_body(entry) and entry["body"]) or (content_type and not is_json_media_type(content_type)):
        return
    if not any(_is_valid_json(entry["body"], sample_value) for sample_value in ("x", 1)):
        hint = f"correct it, or name its type, as in --header 'Content-Type: {FORM_MEDIA_TYPE}'"
        yield TemplateProblem(f"--body is sent as JSON, but is not valid JSON; {hint}", is_error=not content_type)


def _is_valid_json(template: str, sample_value: templates.Scalar) -> bool:
    try:
        json.loads(templates.fill_body(template, lambda _source, _name: sample_value, "application/json"))
    except (ValueError, RecursionError):
        return False
    return True
