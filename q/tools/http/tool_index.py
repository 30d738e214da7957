"""What a registry's questions have in common: its search index and its tools' definitions. The daemon reuses both."""

from __future__ import annotations

import json
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from q.core.messages import ToolDefinition
from q.tools.http.entry import ToolEntry, is_enabled, normalize_entry

if TYPE_CHECKING:
    from q.tools.ranking import SearchIndex

MAX_PINNED_TOOLS = 16
MAX_ENTRIES_FOR_PADDING = 256  # in a larger registry, a tool that shares no word with the question is not offered
_NAME_WORD_PENALTY = 0.1


class IndexedTool(NamedTuple):
    entry: ToolEntry
    definition: ToolDefinition
    byte_count: int  # of the definition; 0 for a tool that was not imported, since no budget applies to it


class ToolIndex:
    def __init__(self, raw_entries: list[ToolEntry]) -> None:
        self.raw_entries = raw_entries
        self.enabled_entries = list(filter(is_enabled, raw_entries))
        self._tools: dict[tuple[int, bool], IndexedTool] = {}

    def get_tool(self, raw_entry: ToolEntry, is_brief: bool = False) -> IndexedTool:
        """Raise InvalidEntryError if `raw_entry`, which is one of `enabled_entries`, is invalid."""
        if (key := (id(raw_entry), is_brief)) not in self._tools:
            from q.tools.http.tool import build_tool_definition

            entry = self.get_tool(raw_entry).entry if is_brief else normalize_entry(raw_entry)
            definition = build_tool_definition(entry, is_brief)
            self._tools[key] = IndexedTool(
                entry, definition, len(json.dumps(definition[:3])) if "openapi" in entry else 0
            )
        return self._tools[key]

    def rank_entries(self, relevance_text: str) -> list[ToolEntry]:
        """Return the entries that are worth offering, most relevant first.

        A few tools that the user added come before any imported ones, so that a large import cannot displace them.
        """
        scores = self._search_index.score_documents(relevance_text)
        weights = self._name_weights
        indexes = [*self._pinned_indexes, *sorted(scores, key=lambda index: (-scores[index] * weights[index], index))]
        if len(self.enabled_entries) <= MAX_ENTRIES_FOR_PADDING:
            indexes += range(len(self.enabled_entries))
        return [self.enabled_entries[index] for index in dict.fromkeys(indexes)]

    @cached_property
    def _pinned_indexes(self) -> list[int]:
        indexes = [index for index, entry in enumerate(self.enabled_entries) if "openapi" not in entry]
        return indexes if len(indexes) <= MAX_PINNED_TOOLS else []

    @cached_property
    def _name_weights(self) -> list[float]:
        """A shorter name is a more general operation, and so a more likely one: list_issues, not list_issue_events."""
        return [1 / (1 + _NAME_WORD_PENALTY * entry["name"].count("_")) for entry in self.enabled_entries]

    @cached_property
    def _search_index(self) -> SearchIndex:
        from q.tools.ranking import SearchIndex

        return SearchIndex(list(map(_build_search_document, self.enabled_entries)))


_latest_index = ToolIndex([])


def get_tool_index(raw_entries: list[ToolEntry]) -> ToolIndex:
    """Return the index of `raw_entries`, which must not change. Config returns one list until config.json changes."""
    global _latest_index
    if (index := _latest_index).raw_entries is not raw_entries:
        index = _latest_index = ToolIndex(raw_entries)
    return index


def _build_search_document(raw_entry: ToolEntry) -> str:
    """Return the text that ranks `raw_entry`. The name appears twice, for a higher weight."""
    matches = raw_entry["match"] if isinstance(raw_entry.get("match"), list) else ()
    texts = [str(match.get("pattern")) for match in matches if isinstance(match, dict)]
    if isinstance(operation := raw_entry.get("openapi"), dict):
        texts += (str(operation.get("title")), str(operation.get("operation")))
    return f"{raw_entry['name']} {raw_entry['name']} {raw_entry.get('description')} {' '.join(texts)}"
