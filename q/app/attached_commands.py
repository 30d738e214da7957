"""Decides which commands from the terminal accompany a question. No other question sends any."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import suppress

from q.agent.attachments import CommandAttachment
from q.app import recent_commands
from q.app.failure_questions import (
    AMBIGUOUS_PROGRAMS,
    find_ambiguous_programs,
    has_failure_cue,
    is_failure_question,
    split_words,
)
from q.app.options import QueryMode, QueryOptions
from q.core import limits
from q.core.environment import Environment
from q.core.errors import ShellIntegrationError
from q.core.events import Event, NoticeEvent
from q.reduction.reducer import TextReducer
from q.shell_integration.command_history import CommandHistory
from q.shell_integration.command_record import CommandRecord

_INTERRUPTED_STATUS = 130
_HANG_WORDS = {"hang", "hangs", "hanging", "hung"}


def attach_commands(
    options: QueryOptions, max_input_bytes: int | None, env: Environment
) -> Generator[Event, None, list[CommandAttachment]]:
    def create_attachment(record: CommandRecord, is_announced: bool = False) -> CommandAttachment:
        if not (output := options.explained_output):
            output = TextReducer(max_input_bytes or limits.CAPTURED_OUTPUT_BYTES)
            output.append_bytes((record.output or "").encode(errors="replace"))
        return CommandAttachment(record, output, is_announced)

    if options.explained_command:
        return [create_attachment(options.explained_command, is_announced=True)]
    if options.history_count:
        records = recent_commands.load_newest_commands(recent_commands.load_history(env), options.history_count, env)
    else:
        records = yield from _find_mentioned_failure(options, env)
    if records:
        yield from recent_commands.check_output_captured(records[-1], env)
    return [create_attachment(record) for record in records]


def _find_mentioned_failure(options: QueryOptions, env: Environment) -> Generator[Event, None, list[CommandRecord]]:
    """Return the failed command that the question plainly asks about, if there is one."""
    is_eligible = options.reads_terminal and options.mode in (QueryMode.ANSWER, QueryMode.CODE)
    if not is_eligible or options.has_input or options.retry_last_turn or not has_failure_cue(options.text):
        return []
    history: CommandHistory | None = None
    with suppress(ShellIntegrationError):  # outside a shell with the hooks, there is no terminal to ask about
        history = recent_commands.load_history(env)
    if not history:
        return []

    records = history.list_commands()
    failures = [record for record in records if record.has_failed]
    named_programs = find_ambiguous_programs(options.text)
    question_words = (set(split_words(options.text)) - AMBIGUOUS_PROGRAMS) | named_programs
    named_failure = next((record for record in failures if _get_program_names(record) & question_words), None)
    interrupted = [record for record in records[:1] if record.status == _INTERRUPTED_STATUS]
    hung_command = interrupted[0] if interrupted and question_words & _HANG_WORDS else None
    failure = hung_command or named_failure or recent_commands.find_recent_failure(records)
    command_words = split_words(failure.command) if failure else []
    if not is_failure_question(options.text, command_words):
        return []
    if history.is_newest_unrecorded and not named_failure:
        yield NoticeEvent(f"{recent_commands.UNRECORDED_COMMAND_MESSAGE} Nothing is attached.")
    elif not failure:
        count = recent_commands.RECENT_COMMAND_COUNT
        yield NoticeEvent(
            f"None of the last {count} commands failed, so nothing is attached. -e attaches the last one."
        )
    elif other_programs := named_programs - {*command_words, "test"}:  # "test" also stands for any test runner
        yield NoticeEvent(
            f"No `{min(other_programs)}` command has failed, so nothing is attached. -e attaches the last command."
        )
    else:
        return [history.load_details(failure)]
    return []


def _get_program_names(record: CommandRecord) -> set[str]:
    from q.shell_integration.shell_parser import parse_command_line

    # A line that starts with `time` names it too, although the parser reports the timed program.
    names = {command.program_name for command in parse_command_line(record.command)}
    return (names | (AMBIGUOUS_PROGRAMS & set(record.command.split()[:1]))) - {"do"}
