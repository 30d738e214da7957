"""The built-in tool that rolls dice."""

from __future__ import annotations

from random import SystemRandom
from typing import Any

from q.core.messages import ToolDefinition
from q.core.permissions import PermissionRequest
from q.tools.builtin.arguments import ToolArguments
from q.tools.toolset import PreparedToolCall, ToolOutput, Toolset

MAX_COUNT = 64  # of dice, and of sides


class DiceToolset(Toolset):
    def list_tools(self, relevance_text: str) -> list[ToolDefinition]:
        properties = {
            "number": {"type": "integer", "description": f"How many dice, 1 to {MAX_COUNT}. The default is 1."},
            "sides": {"type": "integer", "description": f"Sides of each, 2 to {MAX_COUNT}. The default is 6."},
        }
        description = "Roll dice of one kind. For several kinds, call it once for each."
        return [ToolDefinition("dice", description, {"type": "object", "properties": properties}, frozenset())]

    def prepare_call(self, name: str, arguments: dict[str, Any]) -> PreparedToolCall:
        values = ToolArguments(name, arguments)
        return _DiceRoll(values.get_integer("number", 1, 1, MAX_COUNT), values.get_integer("sides", 6, 2, MAX_COUNT))


class _DiceRoll(PreparedToolCall):
    def __init__(self, dice_count: int, side_count: int) -> None:
        self.summary = f"{dice_count}d{side_count}"
        self._dice_count = dice_count
        self._side_count = side_count

    @property
    def required_permissions(self) -> list[PermissionRequest]:
        return []

    def execute_call(self) -> ToolOutput:
        results = [SystemRandom().randint(1, self._side_count) for _ in range(self._dice_count)]
        return ToolOutput(
            {"number": self._dice_count, "sides": self._side_count, "results": results, "total": sum(results)}
        )
