"""Parses YAML to JSON values, with limits on nesting and on the expansion of aliases.

`yaml.safe_load` is several times slower, overflows the C stack on deep nesting, and follows YAML 1.1, in which the
parameter name `on` and the country code `NO` are booleans. OpenAPI specifies YAML 1.2, with strings as keys.
"""

from __future__ import annotations

import re
from typing import Any

import yaml

MAX_DEPTH = 100
MAX_ALIAS_EXPANSION = 50_000_000  # in characters, for all aliases together
_NODE_SIZE = 8  # what a node counts for, in addition to its text
_CONSTANTS = {
    spelling: value
    for word, value in (("true", True), ("false", False), ("null", None), ("~", None), ("", None))
    for spelling in (word, word.title(), word.upper())
}
_NUMBER = re.compile(r"[-+]?(?:(?P<integer>[0-9]{1,100})|(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)")


def parse_yaml(text: str) -> Any:
    """Return the first document in `text`. Raise ValueError, with the line number, if it is invalid."""
    try:
        return _DocumentBuilder(text).build_document()
    except yaml.MarkedYAMLError as error:
        line_number = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ValueError(f"line {line_number}: {error.problem}") from error
    except yaml.YAMLError as error:
        raise ValueError(str(error).partition("\n")[0]) from error


class _DocumentBuilder:
    def __init__(self, text: str) -> None:
        self._events = yaml.parse(text, yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader)
        self._anchors: dict[str, tuple[Any, int]] = {}  # each value, and its size with aliases expanded
        self._total_size = self._alias_size = 0

    def build_document(self) -> Any:
        first_event = next((event for event in self._events if isinstance(event, yaml.NodeEvent)), None)
        return first_event and self._build_value(first_event, 0)

    def _build_value(self, event: Any, depth: int, is_key: bool = False) -> Any:
        event_type, start_size = type(event), self._total_size
        if event_type is yaml.AliasEvent:
            return self._expand_alias(event)
        if event_type is yaml.ScalarEvent:
            value = event.value if is_key or not event.implicit[0] else _parse_plain_scalar(event.value)
            self._total_size += len(event.value)
        elif depth >= MAX_DEPTH:
            raise _create_error(event, f"nesting is deeper than {MAX_DEPTH} levels")
        elif event_type is yaml.MappingStartEvent:
            value = self._build_mapping(depth + 1)
        else:
            value = []
            while type(item_event := next(self._events)) is not yaml.SequenceEndEvent:
                value.append(self._build_value(item_event, depth + 1))
        self._total_size += _NODE_SIZE
        if event.anchor:
            self._anchors[event.anchor] = (value, self._total_size - start_size)
        return value

    def _build_mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while type(event := next(self._events)) is not yaml.MappingEndEvent:
            key = self._build_value(event, depth, is_key=True)
            value = self._build_value(next(self._events), depth)
            if isinstance(key, dict | list):
                raise _create_error(event, "a key is not a string")
            if key != "<<":
                mapping[str(key)] = value
                continue
            for inherited in value if isinstance(value, list) else [value]:
                if not isinstance(inherited, dict):
                    raise _create_error(event, "the value of << is not a mapping")
                mapping.update({name: item for name, item in inherited.items() if name not in mapping})
        return mapping

    def _expand_alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise _create_error(event, f"the alias *{event.anchor[:80]} is undefined, or contains itself")
        value, size = self._anchors[event.anchor]
        self._total_size += size
        self._alias_size += size
        if self._alias_size > MAX_ALIAS_EXPANSION:
            raise _create_error(event, f"aliases expand to more than {MAX_ALIAS_EXPANSION // 1_000_000} MB")
        return value


def _parse_plain_scalar(text: str) -> object:
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if number := _NUMBER.fullmatch(text):
        return int(text) if number["integer"] else float(text)
    return text


def _create_error(event: Any, reason: str) -> ValueError:
    return ValueError(f"line {event.start_mark.line + 1}: {reason}")
