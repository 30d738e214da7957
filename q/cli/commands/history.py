"""`q history`, `q history search` and `q history clear`."""

from __future__ import annotations

import time
from contextlib import suppress

from q.app.recent_commands import load_history
from q.cli.notices import print_notice
from q.cli.query import create_output_filter
from q.core.errors import ShellIntegrationError, UsageError
from q.core.text import format_byte_count, format_single_line, strip_control_sequences

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from q.app.services import Services
    from q.cli.parser import ParsedArguments
    from q.shell_integration.command_record import CommandRecord

MAX_SEARCH_RESULTS = 20
_MAX_COMMAND_LENGTH = 2000


def list_history(arguments: ParsedArguments, services: Services) -> None:
    history, redact = load_history(services.env), create_output_filter(arguments, services.env)
    records = history.list_commands()
    sizes = history.get_output_sizes(records)
    if arguments.requests_json:
        _print_json(
            [
                {**_export_record(index, record, redact), "outputBytes": sizes.get(record.command_id, 0)}
                for index, record in enumerate(records, 1)
            ]
        )
    elif not records:
        print_notice(services.env, "No command has been recorded in this shell yet.")
    else:
        print(f"{'#':>3}  status  started   {'time':>7}  {'output':>9}  command")
        for index, record in enumerate(records, 1):
            start_time = time.strftime("%H:%M:%S", time.localtime(record.start_time))
            size = format_byte_count(sizes[record.command_id]) if record.command_id in sizes else "-"
            command = format_single_line(redact(record.command), _MAX_COMMAND_LENGTH)
            print(f"{index:3}  {record.status:6}  {start_time}  {record.duration_seconds:6.1f}s  {size:>9}  {command}")


def print_search_results(arguments: ParsedArguments, services: Services) -> None:
    from q.shell_integration.history_search import search_history

    env, history = services.env, None
    if not (query := " ".join(arguments.values).strip()):
        raise UsageError("There are no words to search for.", f"Try: {env.program_name} history search WORDS")
    with suppress(ShellIntegrationError):  # the history file can be searched without the hooks
        history = load_history(env)
    matches = search_history(query, history, env)
    redact = create_output_filter(arguments, services.env) if matches else str
    if arguments.requests_json:
        _print_json(
            [
                {**_export_record(match.index, match.record, redact), "outputLine": redact(match.output_line) or None}
                if match.record
                else {"index": None, "command": redact(match.command)}
                for match in matches[:MAX_SEARCH_RESULTS]
            ]
        )
        return
    for match in matches[:MAX_SEARCH_RESULTS]:
        command = strip_control_sequences(redact(match.command)).replace("\n", "\n     ")
        print(f"{match.index or '-':>3}  {command}" + (f"  (status {match.record.status})" if match.record else ""))
        if match.output_line:
            print(f"       {format_single_line(redact(match.output_line), 200)}")
    if not matches:
        print_notice(env, "No command or output contains those words.")
    elif len(matches) > MAX_SEARCH_RESULTS:
        print_notice(env, f"These are the best {MAX_SEARCH_RESULTS} matches. Add a word to narrow the search.")


def clear_history(arguments: ParsedArguments, services: Services) -> None:
    from q.storage import feedback

    load_history(services.env).clear_records()
    feedback.delete_last_answers(services.env)  # they quote the commands that were explained
    print_notice(
        services.env, "This shell's commands and their output are forgotten. Its own history file is unchanged."
    )


def _export_record(index: int, record: CommandRecord, redact: Callable[[str], str]) -> dict[str, object]:
    return {
        "index": index,
        "command": redact(record.command),
        "status": record.status,
        "cwd": record.cwd,
        "startedAt": round(record.start_time * 1000),
        "durationMs": round(record.duration_seconds * 1000),
    }


def _print_json(value: object) -> None:
    from q.output.json_format import format_json

    print(format_json(value), end="")
