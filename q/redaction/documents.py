"""One tolerant parser for JSON, YAML, HCL, XML and printed data structures.

Brackets nest fields within a line, and indentation nests them across lines. A document therefore needs no beginning
and no end: it may be truncated, embedded in a log, or part of a diff.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from q.redaction.decoded_views import Span, find_lines_containing
from q.redaction.records import Field, find_record_secrets
from q.redaction.triggers import TriggerIndex

_EMPTY_FIELD = Field("")
_ORDINARY_PHRASES = ("insensitive", "case-sensitive", "case sensitive")
_MAX_DEPTH = 50
_MAX_SIBLING_DISTANCE = 1000  # in characters, between the top-level fields of one record
_MAX_HEREDOC_LENGTH = 20_000
# A timestamp, a container's name, or the location that grep or `cat -n` adds.
_LINE_PREFIX = (
    r"(?:[\w.-]++ ++\| )?(?:\[?\d{4}-\d\d-\d\d[T ][\d:.,]++Z?\]? |(?:[\w./-]{1,200}?[:-])?\d++[:-](?=\D)| *+\d++\t)?"
)
_LINE_START = rf"{_LINE_PREFIX}(?P<indent>(?:[+<>](?= )|\+|-(?=  |\S))?[ \t]*+(?:[+~] )?)(?P<dash>- ++)?"
_PLAIN_FIELD = (
    r"(?P<name>[\w./-]++(?>(?: \w++){0,3}))(?P<operator> *+:(?: ++|$)| ++= ++)"
    r"""(?P<value>(?:[^\s"'{\[](?>(?:(?! #|\{ ?["']|[{\[(]$).)*))?)(?: #.*)?$"""
)
_PLAIN_SCALAR = r"""[^\s"',;:=(){}\[\]<>]++=*+"""
# In the decoded view of a string that holds JSON, the quote that seems to close it precedes a name.
_STRING = r"""(?:(?<!\\)"(?>(?:[^"\\]|\\.)*)"(?!\w)|(?<!\w)'[^']*+')"""
_WORD = r"""[^\s"',:=(){}\[\]<>]"""
_TOKEN = (
    rf"(?P<name>{_STRING}|{_WORD}++) *+(?::(?!//)|=>|=)|(?P<string>{_STRING})"
    r"|(?P<template>\{\{[^{}]*+\}\})|(?P<conversion>\bto(?:list|set|map)\()"
    r"|(?P<open>[{\[(])|(?P<close>[}\])])|(?P<arrow>->)"
    r"|>(?:<!\[CDATA\[)?(?P<element>[^<>]{1,8000}?)(?:\]\]>)?</(?P<tag>[\w.:-]++)"
    rf"|(?P<word>{_WORD}[^\s\"',(){{}}\[\]<>]*+)|,"
)


def find_document_secrets(index: TriggerIndex) -> Iterator[Span]:
    text = index.text
    if any(map(text.__contains__, (":", "=", "</"))):
        # These markers apply to fields at any distance.
        has_distant_marker = any(map(text.__contains__, ("Secret\n", "Secret\r", 'Secret"'))) or (
            text.count("sensitive") > sum(map(text.count, _ORDINARY_PHRASES))
        )
        value_lines = find_lines_containing(("value:", 'value"', "value ="), index.folded_text)
        trigger_lines = sorted(index.name_lines + index.marker_lines + value_lines)
        if has_distant_marker:
            trigger_lines = [(0, len(text))]
        yield from find_record_secrets(_DocumentParser(text).parse_text(trigger_lines).children)


class _DocumentParser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._root = Field("")
        # Each open container, with the indentation that a line must exceed to belong to it.
        self._stack: list[tuple[float, Field]] = [(-2, self._root)]
        self._block_spans: dict[Field, Span | None] = {}
        self._line_start_pattern, self._plain_field_pattern = re.compile(_LINE_START), re.compile(_PLAIN_FIELD)

    def parse_text(self, trigger_lines: list[Span]) -> Field:
        """Parse the lines near the sorted `trigger_lines`, and the whole of each named container that starts there."""
        text, start = self._text, 0
        for trigger_start, trigger_end in trigger_lines:
            if trigger_start - _MAX_SIBLING_DISTANCE > start:
                start = max(start, text.rfind("\n", start, trigger_start - _MAX_SIBLING_DISTANCE) + 1)
            min_end = trigger_end + _MAX_SIBLING_DISTANCE
            while start < len(text) and (start < min_end or any(field.name for _, field in self._stack)):
                end = text.find("\n", start) + 1 or len(text)
                if content := text[start:end].rstrip():
                    self._parse_line(start, start + len(content))
                start = end
        for field, span in self._block_spans.items():
            if span:
                field.start, field.value = span[0], self._text[span[0] : span[1]]
        return self._root

    def _parse_line(self, start: int, end: int) -> None:
        line_start = self._line_start_pattern.match(self._text, start, end)
        assert line_start  # every part of the pattern is optional
        indent, start = len(line_start["indent"]), line_start.end()
        if not indent and self._text.startswith(("--", "$ "), start, end):
            self._close_containers(-1)  # a document separator or a shell prompt starts a new record
            self._open_container(Field(""), -1)
        # YAML allows a list at the indentation of its parent's name.
        self._close_containers(indent + 0.5 if line_start["dash"] else indent)
        for _, field in self._stack if self._block_spans else ():
            if field in self._block_spans:
                self._block_spans[field] = ((self._block_spans[field] or (start, end))[0], end)
        plain_field = self._plain_field_pattern.match(self._text, start, end)
        if line_start["dash"] and (plain_field or self._text.find(":", start, end) >= 0):
            self._open_container(Field(""), indent + 0.5)
            indent += len(line_start["dash"])
        if plain_field:
            self._add_plain_field(plain_field, indent)
        elif scalar := re.compile(_PLAIN_SCALAR).fullmatch(self._text, start, end):
            self._add_field(Field("", scalar[0], start))
        else:
            self._parse_tokens(start, end, indent)

    def _close_containers(self, indent: float) -> None:
        while self._stack[-1][0] >= indent:
            self._stack.pop()

    def _open_container(self, field: Field, indent: float) -> None:
        self._add_field(field)
        if len(self._stack) < _MAX_DEPTH:
            self._stack.append((indent, field))

    def _add_field(self, field: Field) -> None:
        self._stack[-1][1].children.append(field)

    def _add_plain_field(self, match: re.Match[str], indent: int) -> None:
        """Add a `name: value` or `name = value` line whose value has no quotes or brackets."""
        name, value = match["name"], match["value"].rstrip()
        if not value:
            self._open_container(Field(name), indent)
        elif len(value) <= 3 and value[0] in "|>":
            self._open_container(field := Field(name, is_detached=True), indent)
            self._block_spans[field] = None
        elif value.startswith("<<"):
            self._add_heredoc(name, value.strip("<-~"), match.end())
        else:
            is_literal = ":" in match["operator"] and value[-1] not in ",;"
            self._add_field(Field(name, value.rstrip(",;"), match.start("value"), is_literal=is_literal))

    def _add_heredoc(self, name: str, delimiter: str, start: int) -> None:
        body = self._text[start : max(self._text.find(delimiter, start, start + _MAX_HEREDOC_LENGTH), start)]
        self._add_field(Field(name, body.strip(), start + len(body) - len(body.lstrip()), is_detached=True))

    def _parse_tokens(self, start: int, end: int, indent: int) -> None:
        """Add the fields of a line with quotes or brackets. A bracket that stays open is closed by indentation."""
        line_depth, name, is_detached = len(self._stack), "", False
        previous_field = _EMPTY_FIELD
        for token in re.compile(_TOKEN).finditer(self._text, start, end):
            kind = token.lastgroup
            if kind == "word":  # the most frequent kind
                previous_field = Field(name, token[0], token.start(), is_literal=False)
                self._stack[-1][1].children.append(previous_field)
            elif kind == "name":
                name, is_detached = token["name"].strip("\"'"), False
                continue
            elif kind == "conversion":  # Terraform prints `name = tolist([`
                continue
            elif kind == "arrow":  # a Terraform plan's `name = "old" -> "new"`
                name, is_detached = previous_field.name, True
                continue
            elif kind == "open":
                field = Field(name)
                if not name and token.end() == end and previous_field.value:  # HCL's `variable "name" {`
                    field.name, field.header = previous_field.value, self._text[start:end][:200]
                self._open_container(field, indent)
            elif kind == "close" and len(self._stack) > line_depth:
                self._stack.pop()
            elif kind in ("string", "tag"):
                previous_field = _create_scalar(token, name, is_detached)
                self._add_field(previous_field)
            name = ""
        if name:
            self._open_container(Field(name), indent)


def _create_scalar(token: re.Match[str], name: str, is_detached: bool) -> Field:
    if token.lastgroup == "string":
        return Field(name, token[0][1:-1], token.start() + 1, is_detached=is_detached)
    # The text of <entry key="password"> is the value of a name/value pair.
    has_attribute = token.string[token.start() - 1] == '"' and token["tag"] in ("entry", "property", "param", "item")
    return Field("value" if has_attribute else token["tag"], token["element"], token.start("element"), is_detached=True)
