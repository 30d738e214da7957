"""Parses JSON as RFC 8259 defines it, and names positions in a JSON value."""

from __future__ import annotations

import json
import math

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

MAX_DEPTH = 64  # Validation recurses several frames for each level.

JsonPath = tuple[str | int, ...]


def parse_strict_json(text: str) -> Any:
    """Raise ValueError for invalid JSON, including NaN and infinite numbers, and for nesting beyond MAX_DEPTH."""
    try:
        value = json.loads(text, parse_float=_parse_finite_number, parse_constant=_parse_finite_number)
    except json.JSONDecodeError as error:
        raise ValueError(f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}") from None
    except RecursionError:
        pass
    else:
        if all(len(path) < MAX_DEPTH for path, _ in iterate_containers(value)):
            return value
    raise ValueError(f"The nesting exceeds {MAX_DEPTH} levels")


def iterate_containers(value: object) -> Iterator[tuple[JsonPath, object]]:
    """Yield each object and array in `value` with its path, parents first."""
    pending: list[tuple[JsonPath, object]] = [((), value)]
    while pending:
        path, container = pending.pop()
        if isinstance(container, dict | list):
            yield path, container
            children = container.items() if isinstance(container, dict) else enumerate(container)
            pending += [((*path, key), child) for key, child in children if isinstance(child, dict | list)]


def format_path(path: Iterable[str | int]) -> str:
    """Return `path` in JSONPath notation, such as `$.items[0].name`."""
    return "$" + "".join(f".{key}" if str(key).isidentifier() else f"[{json.dumps(key)}]" for key in path)


def _parse_finite_number(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:40]} is not a finite number")
    return number
