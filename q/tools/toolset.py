"""The interface that every source of tools implements."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from q.core.messages import ToolDefinition
from q.core.permissions import PermissionRequest


class ToolOutput(NamedTuple):
    """`content` is the unredacted result for the model. `status` is the HTTP status code, if there is one."""

    content: dict[str, Any]
    error: str = ""
    status: int | None = None

    @property
    def is_error(self) -> bool:
        return bool(self.error)


class PreparedToolCall(ABC):
    """A validated call that has not run yet."""

    summary: str  # exactly what the call would do, with secrets masked
    runs_in_client = False  # True if it must run on the question's thread, one call at a time

    @property
    @abstractmethod
    def required_permissions(self) -> list[PermissionRequest]:
        """The permissions that `execute_call` needs, most significant first."""

    @abstractmethod
    def execute_call(self) -> ToolOutput:
        """Run the call. An expected failure is returned in `ToolOutput.error`, not raised."""

    def describe_refusal(self) -> dict[str, Any]:
        """Return the result content that the model gets if the call is not approved."""
        return {}

    def apply_approval(self, summary: str) -> PreparedToolCall:
        """Return the call to run once the user has approved `summary`, which they may have edited."""
        return self


class Toolset(ABC):
    reports_failures = True  # False if a failed call is a normal step, which does not fail the question

    @abstractmethod
    def list_tools(self, relevance_text: str) -> list[ToolDefinition]:
        """Return the tools to offer. A large toolset returns those most relevant to `relevance_text`."""

    @abstractmethod
    def prepare_call(self, name: str, arguments: dict[str, Any]) -> PreparedToolCall:
        """Validate a call to a listed tool. Raise a ToolError that names the tool if the call is invalid."""

    def close_connections(self) -> None:  # noqa: B027
        """Release whatever the calls of one question opened."""
