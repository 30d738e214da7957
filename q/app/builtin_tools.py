"""Decides which built-in tools a question offers."""

from __future__ import annotations

from collections.abc import Set
from functools import partial

from q.app.agent_setup import apply_default, redact_tool_output
from q.app.grant_store import GrantStore
from q.app.options import QueryMode, QueryOptions
from q.app.recent_commands import load_history
from q.app.services import Services
from q.tools.builtin.definitions import HISTORY_TOOLS, READ_TOOLS, DeferredToolset
from q.tools.toolset import Toolset

DEFAULT_TOOLSET_NAMES = frozenset({"history", "read"})


def list_requested_toolsets(options: QueryOptions, services: Services) -> set[str]:
    """Return the names that -t, -a and --allow select, also on behalf of an earlier question."""
    names = set(options.builtin_tools)
    if options.use_http_tools is not False:
        grants = GrantStore(options, services)
        names |= grants.explicit_names | grants.list_follow_up_names()
    return {"console" if name == "sandbox" else name for name in names}


def offers_default_toolsets(options: QueryOptions, services: Services) -> bool:
    """Return True if a user is there to approve a read. With --web, a search could leak what is read."""
    has_user = options.is_interactive and options.can_ask_user and services.host.error_stream.isatty()
    is_enabled = apply_default(options.use_http_tools, services.user_config.tools_enabled)
    return has_user and is_enabled and options.mode is not QueryMode.CODE and not options.web_search


def create_named_toolsets(names: Set[str], options: QueryOptions, services: Services) -> list[Toolset]:
    """Return the toolsets in a fixed order, which keeps the start of a request cacheable."""
    env, redact = services.env, partial(redact_tool_output, options, services)

    def create_history_toolset() -> Toolset:
        from q.tools.builtin.history import HistoryToolset

        return HistoryToolset(partial(load_history, env), redact)

    def create_file_toolset() -> Toolset:
        from q.tools.builtin.files import FileToolset

        return FileToolset(env, redact)

    toolsets: list[Toolset] = []
    if "history" in names:
        toolsets.append(DeferredToolset(HISTORY_TOOLS, create_history_toolset))
    if "read" in names:
        toolsets.append(DeferredToolset(READ_TOOLS, create_file_toolset))
    if "console" in names:
        from q.tools.builtin.console import ConsoleToolset

        toolsets.append(ConsoleToolset(env, services.host, services.shell_name, redact))
    if "dice" in names:
        from q.tools.builtin.dice import DiceToolset

        toolsets.append(DiceToolset())
    return toolsets
