"""The registry of HTTP tools for one question. An entry is validated only if it is matched or offered."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from q.core.environment import Environment
from q.core.errors import ToolError
from q.core.host import ClientHost
from q.core.messages import ToolDefinition
from q.tools.http import patterns
from q.tools.http.entry import (
    InvalidEntryError,
    ToolEntry,
    get_entry_name,
    is_enabled,
    normalize_entry,
    normalize_match,
)
from q.tools.http.tool_index import IndexedTool, ToolIndex, get_tool_index
from q.tools.toolset import Toolset

if TYPE_CHECKING:
    from q.tools.http.tool import HttpCall, HttpTool

MAX_OFFERED_TOOLS = 64  # OpenAI, Groq and DeepSeek reject more than 128
MAX_IMPORTED_DEFINITION_BYTES = 32_000  # about 8,000 tokens, for all offered OpenAPI operations
MAX_FULL_DEFINITION_BYTES = 10_000  # the part of that which is not shortened, if they do not all fit
MATCHING_TIMEOUT_SECONDS = 1.0  # for all patterns together


class PatternMatch(NamedTuple):
    toolset: Toolset
    tool: HttpTool
    pattern: str
    arguments: dict[str, Any]


class HttpToolset(Toolset):
    def __init__(self, entries: list[ToolEntry], env: Environment, host: ClientHost) -> None:
        self._entries, self._env, self._host = entries, env, host
        self._listed_entries: dict[str, ToolEntry] = {}  # includes a matched one
        self.warnings: list[str] = []
        self._reported_count = 0

    def take_warnings(self) -> list[str]:
        """Return the warnings that were added since the previous call."""
        warnings, self._reported_count = self.warnings[self._reported_count :], len(self.warnings)
        return warnings

    def prepare_call(self, name: str, arguments: dict[str, Any]) -> HttpCall:
        return self.create_tool(self._listed_entries[name]).prepare_call(arguments)

    def match_pattern(self, text: str) -> PatternMatch | None:
        """Return the first pattern that matches `text`. Raise a ToolError if it belongs to an invalid entry."""
        question, deadline = text.strip(), time.thread_time() + MATCHING_TIMEOUT_SECONDS
        for raw_entry, raw_match in self._iter_candidates(question.casefold()):
            if time.thread_time() > deadline:
                self._add_warning(
                    f"Pattern matching exceeded {MATCHING_TIMEOUT_SECONDS:g} s, "
                    f"so {get_entry_name(raw_entry)} and later tools were skipped."
                )
                break
            try:
                captures = patterns.Pattern(normalize_match(raw_match)).match_question(question)
            except InvalidEntryError as error:
                self._report_invalid_entry(raw_entry, error)
                continue
            if captures is not None:
                tool = self.create_tool(raw_entry)
                self._listed_entries[tool.name] = raw_entry
                default_arguments = {"query": question} if "query" in tool.input_schema["properties"] else {}
                return PatternMatch(self, tool, raw_match["pattern"], default_arguments | captures)
        return None

    def _iter_candidates(self, folded_question: str) -> Iterator[tuple[ToolEntry, ToolEntry]]:
        """Yield each enabled entry and match item that passes the prefilter."""
        for raw_entry in filter(is_enabled, self._entries):
            try:
                for raw_match in raw_entry.get("match") or ():
                    if is_enabled(raw_match) and patterns.could_match(raw_match, folded_question):
                        yield raw_entry, raw_match
            except (AttributeError, KeyError, TypeError):
                error = InvalidEntryError("match must be a list of objects, each with a pattern")
                self._report_invalid_entry(raw_entry, error)

    def list_tools(self, relevance_text: str, max_count: int = MAX_OFFERED_TOOLS) -> list[ToolDefinition]:
        """Return the enabled tools, or as many of those most relevant to `relevance_text` as the limits allow."""
        index = get_tool_index(self._entries)
        entries = index.enabled_entries
        if is_ranked := len(entries) > max_count:
            entries = index.rank_entries(relevance_text)
        entries = self._select_valid_entries(index, entries, max_count)
        tools = [index.get_tool(entry) for entry in entries]
        if sum(tool.byte_count for tool in tools) > MAX_IMPORTED_DEFINITION_BYTES:
            if not is_ranked:
                entries = self._select_valid_entries(index, index.rank_entries(relevance_text), max_count)
            tools = _fit_definitions(index, entries)
        self._listed_entries = {tool.definition.name: tool.entry for tool in tools}
        return [tool.definition for tool in tools]

    def validate_entries(self) -> None:
        """Add a warning for each enabled entry that is invalid."""
        index = get_tool_index(self._entries)
        self._select_valid_entries(index, index.enabled_entries, len(self._entries))

    def _select_valid_entries(
        self,
        index: ToolIndex,
        raw_entries: list[ToolEntry],
        max_count: int,
    ) -> list[ToolEntry]:
        """Return the first `max_count` valid entries with distinct names. An invalid pattern is only a warning."""
        entries: dict[str, ToolEntry] = {}
        for raw_entry in raw_entries:
            if len(entries) >= max_count:
                break
            try:
                entry = index.get_tool(raw_entry).entry
                entries.setdefault(entry["name"], raw_entry)
                for match in filter(is_enabled, entry["match"]):
                    patterns.Pattern(match)
            except InvalidEntryError as error:
                self._report_invalid_entry(raw_entry, error)
        return list(entries.values())

    def create_tool(self, raw_entry: ToolEntry) -> HttpTool:
        from q.tools.http.tool import HttpTool

        try:
            return HttpTool(normalize_entry(raw_entry), self._env, self._host)
        except InvalidEntryError as error:
            raise self._create_entry_error(raw_entry, error) from error

    def _create_entry_error(self, raw_entry: ToolEntry, error: InvalidEntryError) -> ToolError:
        hint = f"Correct it with `{self._env.program_name} tools add`, or in config.json."
        return ToolError(f"The tool {get_entry_name(raw_entry)} is invalid: {error}.", hint)

    def _report_invalid_entry(self, raw_entry: ToolEntry, error: InvalidEntryError) -> None:
        self._add_warning(str(self._create_entry_error(raw_entry, error)))

    def _add_warning(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)


def _fit_definitions(index: ToolIndex, ranked_entries: list[ToolEntry]) -> list[IndexedTool]:
    """Return full definitions for the most relevant entries, and brief ones for as many others as fit the budget."""
    tools, byte_count = [], 0
    for entry in ranked_entries:
        tool = index.get_tool(entry)
        if byte_count and tool.byte_count and byte_count + tool.byte_count > MAX_FULL_DEFINITION_BYTES:
            tool = index.get_tool(entry, is_brief=True)
            if byte_count + tool.byte_count > MAX_IMPORTED_DEFINITION_BYTES:
                continue
        tools.append(tool)
        byte_count += tool.byte_count
    return tools
