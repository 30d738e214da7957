"""The immutable input of the agent loop."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

from q.agent.prompt_builder import PromptBuilder
from q.agent.prompts import SystemPrompt
from q.core.messages import Message, ToolDefinition
from q.core.permissions import Permission
from q.redaction import Redactor
from q.tools.toolset import Toolset

if TYPE_CHECKING:
    from q.agent.structured.schema import OutputSchema


class WebSearch(Enum):
    OFF = auto()
    OPTIONAL = auto()  # offered until a tool has run, and dropped if the provider rejects it
    FORCED = auto()  # --web


class ToolSelection(NamedTuple):
    """The tools that are offered to the model, and the toolset that serves each name.

    `default_names` are the tools that the user did not ask for. A model that cannot take them gets none, silently.
    """

    definitions: Sequence[ToolDefinition] = ()
    toolsets_by_tool: Mapping[str, Toolset] = {}
    default_names: frozenset[str] = frozenset()

    @property
    def can_investigate(self) -> bool:
        """True if a tool reads local content or runs commands."""
        permissions = {permission for tool in self.definitions for permission in tool.permissions}
        return any(permission.is_local_read or permission is Permission.RUN_COMMAND for permission in permissions)

    def remove_defaults(self) -> ToolSelection:
        return self._replace(definitions=[tool for tool in self.definitions if tool.name not in self.default_names])


class AgentRequest(NamedTuple):
    """`redactor` is None under --no-redact. `completed_messages` are a tool call that already ran, and its result."""

    system_prompt: SystemPrompt
    prompt: PromptBuilder
    redactor: Redactor | None
    tools: ToolSelection = ToolSelection()
    web_search: WebSearch = WebSearch.OFF
    stream: bool = True
    think: bool = False
    output_schema: OutputSchema | None = None
    completed_messages: Sequence[Message] = ()
    max_tool_rounds: int = 6
