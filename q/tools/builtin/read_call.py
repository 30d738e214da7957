"""A prepared call that reads local text."""

from __future__ import annotations

from collections.abc import Callable

from q.core.errors import QError
from q.core.permissions import PermissionRequest
from q.tools.toolset import PreparedToolCall, ToolOutput


class ReadCall(PreparedToolCall):
    runs_in_client = True  # so that a later command in the same round cannot change what is read

    def __init__(self, request: PermissionRequest, read_text: Callable[[], str]) -> None:
        self.summary = request.target
        self._request = request
        self._read_text = read_text

    @property
    def required_permissions(self) -> list[PermissionRequest]:
        return [self._request]

    def execute_call(self) -> ToolOutput:
        try:
            return ToolOutput({"body": self._read_text()})
        except QError as error:
            return ToolOutput({}, str(error))
