"""Validates the arguments of a call to a built-in tool."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from q.core.errors import ToolError

MAX_TEXT_LENGTH = 20_000
_MAX_INTEGER = 999_999_999


class ToolArguments(NamedTuple):
    """An argument that is null counts as absent."""

    tool_name: str
    values: dict[str, Any]

    def get_text(self, name: str, default: str | None = None) -> str:
        """Return the argument `name`. It is required if `default` is None."""
        value = self.values.get(name)
        if default is not None and value in (None, ""):
            return default
        if not isinstance(value, str) or not value.strip() or "\0" in value or len(value) > MAX_TEXT_LENGTH:
            raise ToolError(
                f"{self.tool_name}: {name} must be text of 1 to {MAX_TEXT_LENGTH:,} characters, with no NUL."
            )
        return value

    def get_integer(self, name: str, default: int, min_value: int = 0, max_value: int = _MAX_INTEGER) -> int:
        """Return the argument `name`. Models also write 2 as "2" and as 2.0."""
        value = self.values.get(name)
        text = str(default if value is None else value).strip().removesuffix(".0")
        if not (re.fullmatch(r"[0-9]{1,9}", text) and min_value <= int(text) <= max_value):
            raise ToolError(f"{self.tool_name}: {name} must be an integer from {min_value} to {max_value:,}.")
        return int(text)

    def get_boolean(self, name: str, default: bool) -> bool:
        """Return the argument `name`. Models also write false as "false"."""
        value = self.values.get(name)
        if (text := str(default if value is None else value).lower()) not in ("true", "false"):
            raise ToolError(f"{self.tool_name}: {name} must be true or false.")
        return text == "true"
