"""Decides how the entries of a description change the registry."""

from __future__ import annotations

import re
from typing import NamedTuple

from q.tools.http.entry import ToolEntry

_USER_FIELDS = ("enabled", "match", "answer", "timeoutMs", "confirm")  # an update keeps these


class RegistryUpdate(NamedTuple):
    entries: list[ToolEntry]  # to add, or to replace the entry of the same name
    conflicting_names: list[str]  # taken by unrelated tools
    obsolete_names: list[str]  # their operations are no longer in the description


def plan_update(
    existing_entries: list[ToolEntry], entries: list[ToolEntry], current_names: set[str] | None, should_overwrite: bool
) -> RegistryUpdate:
    """`current_names` has the tool name of every operation in the description, or is None if some are unknown."""
    existing_by_name = {entry["name"]: entry for entry in existing_entries}
    update = RegistryUpdate([], [], [])
    for entry in entries:
        existing_entry = existing_by_name.get(entry["name"])
        if existing_entry and _is_same_api(existing_entry, entry):
            update.entries.append(entry | {key: existing_entry[key] for key in _USER_FIELDS if key in existing_entry})
        elif existing_entry and not should_overwrite:
            update.conflicting_names.append(entry["name"])
        else:
            update.entries.append(entry)
    if current_names is not None:
        identities = set(map(_get_api_identity, entries))
        update.obsolete_names.extend(
            name
            for name, entry in existing_by_name.items()
            if name not in current_names and _get_api_identity(entry) in identities
        )
    return update


def _is_same_api(existing_entry: ToolEntry, entry: ToolEntry) -> bool:
    """Return True if two of the source, the title and the origin are equal.

    One is not enough: every FastAPI application is titled "FastAPI" by default, a gateway serves many APIs, and
    `openapi.json` is a common file name. Yet any one of them can change between two imports.
    """
    identity_pairs = zip(_get_api_identity(existing_entry), _get_api_identity(entry), strict=False)
    return sum(old == new for old, new in identity_pairs) >= 2


def _get_api_identity(entry: ToolEntry) -> tuple[str, ...]:
    if not isinstance(fields := entry.get("openapi"), dict):
        return ()
    origin = re.findall(r"^(?:\w+://)?[^/]*", str(entry.get("url")))[0]
    return str(fields.get("sourceId")), str(fields.get("title")), origin
