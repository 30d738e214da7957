"""`q explain`, `q why` and `q what went wrong`. The offline fix runs through here, so imports are deferred."""

from __future__ import annotations

import os
import stat

from q.app import recent_commands
from q.app.explain import explain_failure
from q.cli import options
from q.cli.attachments import attach_input, read_stdin_text
from q.cli.error_output import write_json_error
from q.cli.query import build_query_options, create_output_filter, render_events
from q.core import limits
from q.core.errors import InputError, QError, UsageError
from q.output.factory import create_renderer
from q.shell_integration.command_record import CommandRecord

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from q.app.services import Services
    from q.cli.parser import ParsedArguments
    from q.core.events import Event
    from q.reduction.reducer import TextReducer


def run_explain(arguments: ParsedArguments, services: Services) -> None:
    env, host, debug = services.env, services.host, arguments.is_enabled(options.DEBUG)
    if arguments.has_option(options.KEY_BINDING_BUFFER):
        from q.cli.key_binding import handle_key_binding

        handle_key_binding(arguments, services)
    elif _explain_piped_input(arguments, services):
        return
    elif arguments.requests_json:
        from q.output.json_output import ExplanationJsonRenderer

        redact = create_output_filter(arguments, env)
        renderer = ExplanationJsonRenderer(env, host.output_stream, host.error_stream, redact)
        render_events(_generate_events(arguments, services, renderer.fields), renderer, debug)
    else:
        markdown, stream = arguments.get_text(options.FORMAT) != "text", not arguments.is_disabled(options.STREAM)
        render_events(_generate_events(arguments, services, {}), create_renderer(env, host, markdown, stream), debug)


def _explain_piped_input(arguments: ParsedArguments, services: Services) -> bool:
    """`make 2>&1 | q why` is a question about the pipe. Return False if there is no piped input to ask about."""
    env, host = services.env, services.host
    excluding_options = (
        options.EXPLAIN_COMMAND,
        options.EXPLAIN_STATUS,
        options.EXPLAIN_OFFLINE,
        options.INDEX,
        options.STDIN,
    )
    # An agent that runs `q explain --json` often leaves stdin open.
    is_agent_call = arguments.requests_json and arguments.command_words == ["explain"]
    if arguments.has_option(*excluding_options) or not host.has_stdin or is_agent_call:
        return False
    try:
        query = attach_input(build_query_options(arguments, host), arguments, services)
    except QError as error:
        write_json_error(["--json"] if arguments.requests_json else [], error, env, host)
        raise
    if query.has_input:
        from q.cli.commands.ask import ask_question

        ask_question(query._replace(text=" ".join(arguments.command_words)), arguments, services)
        return True
    if env.get_variable("Q_SHELL") and not arguments.requests_json and host.run_in_client(_is_stdin_a_pipe):
        hint = f"Errors go to stderr: use `2>&1 |`, or now run `{env.program_name} why`."
        raise InputError("Nothing came through the pipe.", hint)
    return False


def _is_stdin_a_pipe() -> bool:
    return stat.S_ISFIFO(os.fstat(0).st_mode)


def _generate_events(arguments: ParsedArguments, services: Services, json_fields: dict[str, object]) -> Iterator[Event]:
    if arguments.has_option(options.EXPLAIN_COMMAND, options.EXPLAIN_STATUS):
        record, output = _build_record(arguments, services)
    else:
        record, output = _load_record(arguments, services), None
        if not arguments.requests_json:  # the object names the command, redacted
            yield recent_commands.announce_explanation(record)
    json_fields.update(command=record.command, status=record.status)
    should_reset = arguments.is_enabled(options.RESET) and not arguments.is_enabled(options.DRY_RUN)
    if should_reset and services.shell_conversation:
        services.shell_conversation.clear_turns()
    yield from explain_failure(
        record,
        lambda: build_query_options(arguments, services.host)._replace(explained_output=output),
        services,
        offline=arguments.is_enabled(options.EXPLAIN_OFFLINE),
        prefer_model=bool(arguments.get_text(options.MODEL)) or arguments.is_enabled(options.DRY_RUN),
    )


def _load_record(arguments: ParsedArguments, services: Services) -> CommandRecord:
    history = recent_commands.load_history(services.env)
    if index := arguments.get_text(options.INDEX):
        return recent_commands.load_command(history, int(index))
    return recent_commands.load_command_to_explain(history, services.env)


def _build_record(arguments: ParsedArguments, services: Services) -> tuple[CommandRecord, TextReducer | None]:
    """Return the record that --command and --status describe, and its output from stdin."""
    env, command = services.env, arguments.get_text(options.EXPLAIN_COMMAND)
    status = arguments.get_text(options.EXPLAIN_STATUS) or "1"
    if not command.strip():
        raise UsageError("--command needs the command line that failed.")
    if not status.removeprefix("-").isdecimal():
        raise UsageError(f"Invalid --status {status!r}: expected an integer.")
    output = read_stdin_text(arguments, services)
    output_text = output.reduce_text(limits.MAX_ATTACHMENT_BYTES, str).text if output else ""
    login_shell = "zsh" if os.path.basename(env.get_variable("SHELL")) == "zsh" else "bash"
    shell = env.get_variable("Q_SHELL") or login_shell
    return CommandRecord(command, int(status), env.cwd, output_text, shell=shell), output
