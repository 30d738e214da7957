"""Runs a command line's handler, and converts any failure into a message and an exit status."""

from __future__ import annotations

from q.cli import options
from q.cli.grammar import ASK, CHAT, EXPLAIN
from q.cli.parser import ParsedArguments, parse_arguments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from q.core.environment import Environment
    from q.core.host import ClientHost


def dispatch_command(
    argv: list[str],
    env: Environment,
    host: ClientHost,
    questions_only: bool = False,
    after_question: Callable[[], object] | None = None,
) -> int | None:
    """Return the exit status, or None if `questions_only` is true and `argv` is another command."""
    try:
        arguments = parse_arguments(argv, env)
        if _should_start_chat(arguments, host):
            arguments = ParsedArguments(CHAT, [], arguments.options)
    except Exception as error:
        from q.cli.error_output import report_error, write_json_error

        write_json_error(argv, error, env, host)
        return report_error(error, env, host)
    is_question = arguments.command in (ASK, EXPLAIN) and not arguments.has_option(options.HELP, options.VERSION)
    if questions_only and not is_question:
        return None
    try:
        if arguments.notice:
            host.error_stream.write(f"{env.program_name}: {arguments.notice}\n")
        if is_question and not questions_only:
            _connect_during_imports(arguments, env)
        status = _run_command(arguments, env, host)
    except BrokenPipeError:
        raise
    except Exception as error:
        from q.cli.error_output import report_error, write_json_error

        if arguments.requests_json and not is_question:  # a question's renderer has printed its object
            write_json_error(argv, error, env, host)
        if arguments.is_enabled(options.DEBUG):
            _print_traceback(env, host)
        status = report_error(error, env, host)
    if is_question and after_question:
        after_question()
    return status


def _should_start_chat(arguments: ParsedArguments, host: ClientHost) -> bool:
    """Return True for `q` on a terminal with no words, no input option, and only options that chat has."""
    if arguments.command is not ASK or "".join(arguments.values).strip():
        return False
    if arguments.has_option(options.FILE, options.STDIN, options.HELP) or not arguments.has_only_options(*CHAT.options):
        return False
    return host.stdin_is_terminal and host.output_stream.isatty()


def _connect_during_imports(arguments: ParsedArguments, env: Environment) -> None:
    """Start connecting if `arguments` are a question for a model. Without the daemon, imports take about as long."""
    is_offline = arguments.is_enabled(options.DRY_RUN) or arguments.is_disabled(options.PHRASE)
    if arguments.command is ASK and "".join(arguments.values).strip() and not is_offline:
        from q.app.warmup import preconnect_to_provider

        preconnect_to_provider(env, arguments.get_text(options.MODEL))


def _run_command(arguments: ParsedArguments, env: Environment, host: ClientHost) -> int:
    command = arguments.command
    if arguments.is_enabled(options.VERSION):
        from q import __version__

        print(f"q {__version__}")
        return 0
    if arguments.is_enabled(options.HELP):
        from q.cli import usage

        print(usage.format_overview(env) if command is ASK else usage.format_command_help(command, env), end="")
        return 0
    from q.app.services import Services
    from q.cli.handlers import load_handler
    from q.telemetry import recorder

    recorder.record_event(env, None, f"command {command.words[0]}")
    return load_handler(command)(arguments, Services(env, host)) or 0


def _print_traceback(env: Environment, host: ClientHost) -> None:
    import traceback

    from q.config.secrets import load_redactor
    from q.core.text import strip_control_sequences

    redact = load_redactor(env)
    host.error_stream.write(strip_control_sequences(redact(traceback.format_exc())))
