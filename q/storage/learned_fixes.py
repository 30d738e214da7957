"""fixes.json: the model's fixes that the user ran with success. The offline fix imports this module."""

from __future__ import annotations

import os

from q.core.errors import StorageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from q.core.environment import Environment

MAX_FIX_COUNT = 500
_FILE_VERSION = 1
_FIELD_NAMES = ("project", "directory", "command", "signature", "fix", "date")


class LearnedFix:
    """`fix` succeeded after `command` failed in `directory`. `signature` is a hash of that failure's error lines."""

    def __init__(self, project: str, directory: str, command: str, signature: str, fix: str, date: str) -> None:
        self.project = project
        self.directory = directory
        self.command = command
        self.signature = signature
        self.fix = fix
        self.date = date


def load_fixes(env: Environment) -> list[LearnedFix]:
    """Return the stored fixes, newest first."""
    if not os.path.exists(path := _get_path(env)):
        return []
    import json

    try:
        with open(path, "rb") as file:
            document = json.load(file)
        if document["version"] != _FILE_VERSION:
            raise StorageError(f"{path} has version {document['version']!r}: expected {_FILE_VERSION}.", "Upgrade q.")
        return [LearnedFix(*(str(entry[name]) for name in _FIELD_NAMES)) for entry in document["fixes"]]
    except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise StorageError(f"Cannot read the learned fixes in {path}.", "Repair or delete that file.") from error


def update_fixes(env: Environment, change: Callable[[list[LearnedFix]], list[LearnedFix]]) -> None:
    """Replace the stored fixes with the result of `change`, under a lock. The oldest are dropped at the limit."""
    import json

    from q.core.files import lock_directory, write_atomically

    with lock_directory(env.state_directory):
        entries = [vars(fix) for fix in change(load_fixes(env))[:MAX_FIX_COUNT]]
        write_atomically(_get_path(env), json.dumps({"version": _FILE_VERSION, "fixes": entries}).encode())


def _get_path(env: Environment) -> str:
    return os.path.join(env.state_directory, "fixes.json")
