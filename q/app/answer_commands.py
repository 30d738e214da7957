"""The shell commands in the last answer, which the key binding inserts without another request."""

from __future__ import annotations

import time

from q.shell_integration import runtime_files
from q.shell_integration.command_history import CommandHistory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from q.core.environment import Environment

_FILE_SUFFIX = "commands"


def delete_answer_commands(env: Environment) -> None:
    if path := _get_path(env):
        runtime_files.remove_files(path)


def save_answer_commands(commands: list[str], env: Environment) -> None:
    """`commands` must be redacted already. Does nothing unless the shell function started q."""
    if commands and (path := _get_path(env)):
        newest_id = CommandHistory(env, int(env.get_variable("Q_SHELL_PID"))).newest_id
        runtime_files.write_fields(path, [str(newest_id), str(time.time()), *commands])


def load_answer_commands(history: CommandHistory) -> list[str]:
    """Return the saved commands, unless a command line has started since the answer."""
    fields = runtime_files.read_fields(history.get_file_path(_FILE_SUFFIX))
    try:
        newest_id, answer_time = int(fields[0]), float(fields[1])
    except (IndexError, ValueError):
        return []
    # A line such as `make 2>&1 | q why` is recorded after its answer.
    is_same_line = not history.is_newest_unrecorded and any(
        0 <= answer_time - record.start_time <= record.duration_seconds for record in history.list_commands()[:1]
    )
    return fields[2:] if newest_id == history.newest_id or is_same_line else []


def _get_path(env: Environment) -> str:
    directory, pid = env.get_variable("Q_SHELL_DIR"), env.get_variable("Q_SHELL_PID")
    return f"{directory}/{pid}.{_FILE_SUFFIX}" if directory and pid.isdecimal() else ""
