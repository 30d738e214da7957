"""The one migration of config.json: remove the model defaults that @invariance/q wrote into every file.

The file's `version` stays 1. The migration runs in memory on every load, and reaches the file with the next change.
"""

from __future__ import annotations

from q.config.schema import DEFAULT_MODEL, MODEL_DEFAULTS_MIGRATED, WEB_MODEL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_INHERITED_MODELS = {DEFAULT_MODEL.key: "gpt-4o-mini", WEB_MODEL.key: "gpt-4o-mini-search-preview"}


def apply_migration(data: dict[str, Any]) -> None:
    """Remove the inherited defaults from `data`, unless it is marked as migrated."""
    if not MODEL_DEFAULTS_MIGRATED.get_value(data):
        for key in _list_matching_keys(data):
            del data[key]


def record_migration(data: dict[str, Any]) -> None:
    """Before a save, mark `data` as migrated if the next load would otherwise remove a model that the user chose.

    No other file gets the mark, because @invariance/q rejects a file with a top-level key that it does not know.
    """
    if _list_matching_keys(data):
        data[MODEL_DEFAULTS_MIGRATED.key] = True


def _list_matching_keys(data: dict[str, Any]) -> list[str]:
    return [key for key, model_id in _INHERITED_MODELS.items() if data.get(key) == model_id]
