"""Chooses which of the shell's recent commands a request is about. The offline fix imports this module."""

from __future__ import annotations

from q.core.errors import ShellIntegrationError
from q.core.events import NoticeEvent
from q.core.text import format_count
from q.shell_integration.command_history import CommandHistory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from q.core.environment import Environment
    from q.shell_integration.command_record import CommandRecord

RECENT_COMMAND_COUNT = 5  # how far back q looks for a failure
UNRECORDED_COMMAND_MESSAGE = (
    "The last command was not recorded: it starts with a space, Q_RECORD is off, or its record is damaged."
)


def find_shell_pid(env: Environment) -> int | None:
    if (pid := env.get_variable("Q_SHELL_PID")).isdecimal():
        return int(pid)
    from q.platform.process_identity import find_current_shell

    shell = find_current_shell(env)
    return shell[0].pid if shell else None


def load_history(env: Environment) -> CommandHistory:
    if (shell_pid := find_shell_pid(env)) is None:
        raise ShellIntegrationError(
            "No shell is running q, so there is no last command.", f"Try it inside: {env.program_name} shell"
        )
    return CommandHistory(env, shell_pid)


def load_command(history: CommandHistory, index: int = 1) -> CommandRecord:
    """Return the command at `index`, where 1 is the newest, with its output."""
    records = _list_commands(history)
    if index > len(records):
        raise ShellIntegrationError(
            f"There is no command {index}: this shell has {format_count(len(records), 'command')}."
        )
    return history.load_details(records[index - 1])


def load_newest_commands(history: CommandHistory, count: int, env: Environment) -> list[CommandRecord]:
    """Return up to `count` commands with their output, oldest first."""
    require_recorded_command(history, env)
    return [history.load_details(record) for record in reversed(_list_commands(history)[:count])]


def load_command_to_explain(history: CommandHistory, env: Environment) -> CommandRecord:
    """Return the newest failure among the recent commands, or else the last command."""
    require_recorded_command(history, env)
    records = _list_commands(history)
    return history.load_details(find_recent_failure(records) or records[0])


def find_recent_failure(records: list[CommandRecord]) -> CommandRecord | None:
    """`make | tail; q why` is about its own line, although the status there is 0."""
    if records and records[0].may_hide_failure:
        return records[0]
    return next((record for record in records[:RECENT_COMMAND_COUNT] if record.has_failed), None)


def require_recorded_command(history: CommandHistory, env: Environment) -> None:
    """Raise if the last command has no record, so that an older one is not mistaken for it."""
    if history.is_newest_unrecorded:
        raise ShellIntegrationError(
            UNRECORDED_COMMAND_MESSAGE,
            f"For an earlier one, see `{env.program_name} history` and use `{env.program_name} explain --index N`.",
        )


def announce_explanation(record: CommandRecord) -> NoticeEvent:
    return NoticeEvent(f"Explaining: {record.format_label()}")


def check_output_captured(record: CommandRecord, env: Environment) -> Iterator[NoticeEvent]:
    if record.output is None:
        from q.shell_integration.capture_status import describe_missing_output

        yield NoticeEvent(describe_missing_output(bool(record.socket_path), env))


def _list_commands(history: CommandHistory) -> list[CommandRecord]:
    if not (records := history.list_commands()):
        raise ShellIntegrationError("No command has been recorded in this shell yet.")
    return records
