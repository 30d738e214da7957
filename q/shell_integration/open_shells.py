"""The commands of all the user's open shells, as one history."""

from __future__ import annotations

import os
from contextlib import suppress

from q.core.environment import Environment
from q.core.errors import QError
from q.platform.session_directories import get_default_session_variables
from q.shell_integration.command_history import CommandHistory, get_shell_runtime_directory
from q.shell_integration.command_record import CommandRecord


class OpenShellsHistory:
    """A snapshot with the reading methods of CommandHistory. A command id is its end time, so ids order all shells."""

    is_newest_unrecorded = False

    def __init__(self, env: Environment) -> None:
        self._histories_by_record: dict[CommandRecord, CommandHistory] = {}
        for directory in _list_runtime_directories(env):
            for pid in _list_shell_pids(directory):
                with suppress(QError):  # the shell has just exited, or the directory is not private
                    history = CommandHistory(
                        env.with_variables({"Q_SHELL_DIR": directory, "Q_SHELL_PID": pid}), int(pid)
                    )
                    self._histories_by_record |= dict.fromkeys(history.list_commands(), history)

    def list_commands(self) -> list[CommandRecord]:
        return sorted(self._histories_by_record, key=lambda record: record.command_id, reverse=True)

    def get_output_sizes(self, records: list[CommandRecord]) -> dict[int, int]:
        sizes: dict[int, int] = {}
        for history in set(self._histories_by_record.values()):
            sizes |= history.get_output_sizes([item for item in records if self._histories_by_record[item] is history])
        return sizes

    def load_details(self, record: CommandRecord) -> CommandRecord:
        return self._histories_by_record[record].load_details(record)


def _list_runtime_directories(env: Environment) -> set[str]:
    """An MCP client passes few variables, so without XDG_RUNTIME_DIR and TMPDIR their usual values are tried too."""
    directories = {get_shell_runtime_directory(env)}
    if not (env.get_variable("XDG_RUNTIME_DIR") or env.get_variable("TMPDIR")):
        directories.add(env.with_variables(get_default_session_variables()).runtime_directory)
    return directories


def _list_shell_pids(directory: str) -> set[str]:
    try:
        names = (name.partition(".") for name in os.listdir(directory))
    except OSError:
        return set()
    return {pid for pid, _, suffix in names if pid.isascii() and pid.isdecimal() and suffix.startswith("history")}
