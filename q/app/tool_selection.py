"""Selects the tools for a question: one that a pattern matches, or those to offer to the model."""

from __future__ import annotations

from collections.abc import Generator, Iterable
from functools import partial
from typing import TYPE_CHECKING

from q.agent.prompt_builder import PromptBuilder
from q.agent.request import ToolSelection, WebSearch
from q.app import builtin_tools
from q.app.agent_setup import apply_default, choose_web_search, redact_tool_output
from q.app.options import QueryMode, QueryOptions
from q.app.services import Services
from q.core.events import Event, NoticeEvent
from q.core.messages import ToolDefinition
from q.tools.toolset import Toolset

if TYPE_CHECKING:
    from q.tools.http.registry import HttpToolset, PatternMatch

_ToolsByName = dict[str, tuple[ToolDefinition, Toolset]]


def match_pattern(
    prompt: PromptBuilder, options: QueryOptions, services: Services
) -> Generator[Event, None, PatternMatch | None]:
    if not (http_toolset := _get_http_toolset(options, services)):
        return None
    match = http_toolset.match_pattern(prompt.question)
    yield from map(NoticeEvent, http_toolset.take_warnings())
    return match


def select_tools(
    prompt: PromptBuilder, options: QueryOptions, services: Services
) -> Generator[Event, None, ToolSelection]:
    """Of two tools with one name, a requested built-in tool replaces a registered one, which replaces a default one.

    Built-in tools come first, since the choice among many registered tools changes with the question.
    """
    requested_tools = _list_tools(create_builtin_toolsets(options, services))
    registered_tools = yield from _list_registered_tools(prompt, requested_tools, options, services)
    default_tools: _ToolsByName = {}
    if builtin_tools.offers_default_toolsets(options, services) and (
        requested_tools or registered_tools or not _may_use_web_model(prompt, options, services)
    ):
        default_tools = _list_tools(
            builtin_tools.create_named_toolsets(builtin_tools.DEFAULT_TOOLSET_NAMES, options, services)
        )
    tools = default_tools | requested_tools | registered_tools | requested_tools
    return ToolSelection(
        [tool for tool, _ in tools.values()],
        {name: toolset for name, (_, toolset) in tools.items()},
        frozenset(default_tools.keys() - requested_tools.keys() - registered_tools.keys()),
    )


def create_builtin_toolsets(options: QueryOptions, services: Services) -> list[Toolset]:
    """Return the built-in toolsets that the user asked for."""
    names = builtin_tools.list_requested_toolsets(options, services)
    return builtin_tools.create_named_toolsets(names, options, services)


def _list_registered_tools(
    prompt: PromptBuilder, reserved_names: Iterable[str], options: QueryOptions, services: Services
) -> Generator[Event, None, _ToolsByName]:
    # A follow-up such as "and for payments?" does not mention its tool, so recent turns count too.
    recent_tools = (call.name for turn in prompt.history[-2:] for message in turn for call in message.tool_calls)
    relevance_text = " ".join((*[options.system_instructions, *prompt.typed_texts][-2:], *recent_tools))
    tools: _ToolsByName = {}
    if http_toolset := _get_http_toolset(options, services):
        tools = _list_tools([http_toolset], relevance_text)
        yield from map(NoticeEvent, http_toolset.take_warnings())
    if mcp_toolset := (yield from _create_mcp_toolset([*reserved_names, *tools], options, services)):
        tools |= _list_tools([mcp_toolset], relevance_text)
    return tools


def _create_mcp_toolset(
    selected_names: Iterable[str], options: QueryOptions, services: Services
) -> Generator[Event, None, Toolset | None]:
    config = services.user_config
    if not (config.mcp_server_entries and _offers_registered_tools(options, services)):
        return None
    from q.tools.mcp_client.toolset import McpToolset, ToolIndex

    reserved_names = {*selected_names, *config.tool_names}
    index = ToolIndex(config.mcp_server_entries, reserved_names, services.env)
    yield from map(NoticeEvent, index.warnings)
    redact_output = partial(redact_tool_output, options, services)
    return McpToolset(index, services.env, services.host, redact_output, config.mcp_idle_seconds)


def _list_tools(toolsets: Iterable[Toolset], relevance_text: str = "") -> _ToolsByName:
    return {tool.name: (tool, toolset) for toolset in toolsets for tool in toolset.list_tools(relevance_text)}


def _may_use_web_model(prompt: PromptBuilder, options: QueryOptions, services: Services) -> bool:
    """Return True if `webModel` would answer a question with no tools. It is not meant to see local content."""
    has_web_model = bool(services.user_config.web_model) and not options.model
    return has_web_model and choose_web_search(prompt, options, services) is WebSearch.OPTIONAL


def _get_http_toolset(options: QueryOptions, services: Services) -> HttpToolset | None:
    return services.http_toolset if _offers_registered_tools(options, services) else None


def _offers_registered_tools(options: QueryOptions, services: Services) -> bool:
    is_enabled = apply_default(options.use_http_tools, services.user_config.tools_enabled)
    return is_enabled and options.mode is QueryMode.ANSWER
