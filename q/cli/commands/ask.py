"""`q WORDS` and `q ask WORDS`."""

from __future__ import annotations

from collections.abc import Iterator

from q.app.options import QueryMode, QueryOptions
from q.app.services import Services
from q.cli import options
from q.cli.attachments import attach_input, attach_referenced_paths, reject_empty_stdin
from q.cli.parser import ParsedArguments
from q.cli.query import build_query_options, render_events
from q.core.errors import MissingApiKeyError, QError, UsageError
from q.core.events import Event, RequestSentEvent, TextEvent
from q.core.text import strip_control_sequences
from q.output.factory import create_renderer
from q.output.json_format import format_json
from q.output.json_output import AnswerJsonRenderer


def run_ask(arguments: ParsedArguments, services: Services) -> None:
    query = build_query_options(arguments, services.host)
    has_question = query.text or query.history_count or arguments.has_option(options.FILE, options.SCHEMA)
    if not has_question and (arguments.is_enabled(options.LOG) or query.reset_conversation):
        _run_without_question(query, arguments, services)
    else:
        ask_question(query, arguments, services)


def ask_question(query: QueryOptions, arguments: ParsedArguments, services: Services) -> None:
    # With --json, config.json is not read here, so that an error in it is reported inside the object.
    output_format = "json" if arguments.requests_json else arguments.get_text(options.FORMAT)
    if arguments.has_option(options.SCHEMA):  # a configured format must not change what a script reads
        output_format = output_format or "text"
    if (output_format := output_format or services.user_config.output_format) == "json":
        _ask_as_json(query._replace(use_conversation=False, is_interactive=False), arguments, services)
        return
    env, host = services.env, services.host
    stream = services.user_config.stream_enabled if query.stream is None else query.stream
    markdown = output_format == "markdown" and query.mode is not QueryMode.CODE
    query = _read_input(query, arguments, services)

    def render_answer(services: Services) -> None:
        renderer = create_renderer(env, host, markdown, stream)
        render_events(_answer_and_reset(query, services), renderer, arguments.is_enabled(options.DEBUG))

    try:
        render_answer(services)
    except MissingApiKeyError:
        from q.setup.first_run import run_first_setup

        if not (host.error_stream.isatty() and host.run_in_client(run_first_setup, env, query.model)):
            raise
        render_answer(services := Services(env, host))
    _print_log(query, arguments, services)


def _ask_as_json(query: QueryOptions, arguments: ParsedArguments, services: Services) -> None:
    renderer = _create_json_renderer(services)

    def generate_events() -> Iterator[Event]:
        yield from _answer_and_reset(_read_input(query, arguments, services), services)
        if arguments.is_enabled(options.LOG):  # stdout must stay one object
            renderer.fields["context"] = _export_log(query, arguments, services)

    render_events(generate_events(), renderer, arguments.is_enabled(options.DEBUG))


def _run_without_question(query: QueryOptions, arguments: ParsedArguments, services: Services) -> None:
    """Reset or print the conversation. stdin is not read, since the caller did not ask for it to be sent."""
    try:
        _reset_conversation(query, services)
        _print_log(query, arguments, services)
    except QError as error:
        if arguments.requests_json:
            _create_json_renderer(services).finish_output(error)
        raise
    if arguments.requests_json and not arguments.is_enabled(options.LOG):
        _create_json_renderer(services).finish_output()


def _read_input(query: QueryOptions, arguments: ParsedArguments, services: Services) -> QueryOptions:
    if arguments.is_enabled(options.PARSE) and not arguments.is_enabled(options.LOG):
        raise UsageError("-p requires -l.")
    if arguments.has_option(options.SCHEMA):
        query = _apply_schema(query, arguments, services)
    query = attach_input(query, arguments, services)
    reject_empty_stdin(query, arguments, services)
    if not (query.text or query.has_input or query.history_count):
        name = services.env.program_name
        raise UsageError("There is no question.", f"Type it after {name}, or pipe text in. See: {name} --help")
    return attach_referenced_paths(query, arguments, services)


def _apply_schema(query: QueryOptions, arguments: ParsedArguments, services: Services) -> QueryOptions:
    from q.app.structured_output import load_schema_option

    if arguments.has_option(options.CODE, options.LOG):
        raise UsageError("--schema cannot be combined with -c or -l.")
    schema = load_schema_option(arguments.get_text(options.SCHEMA), services.env, services.host)
    return query._replace(output_schema=schema, use_conversation=False, saves_commands=False, is_interactive=False)


def _answer_and_reset(query: QueryOptions, services: Services) -> Iterator[Event]:
    """With -r, clear the conversation while the request is in flight, because clearing waits for the disk."""
    from q.app.answer import answer_question

    events = answer_question(query, services)
    try:
        for event in events:
            yield event
            if isinstance(event, RequestSentEvent | TextEvent):
                break
    finally:
        try:
            _reset_conversation(query, services)
        except QError as error:
            notice = f"{services.env.program_name}: {error} The conversation is not cleared.\n"
            services.host.error_stream.write(strip_control_sequences(notice))
    yield from events


def _reset_conversation(query: QueryOptions, services: Services) -> None:
    if query.reset_conversation and not query.dry_run and services.shell_conversation:
        services.shell_conversation.clear_turns()


def _print_log(query: QueryOptions, arguments: ParsedArguments, services: Services) -> None:
    if arguments.is_enabled(options.LOG):
        services.host.output_stream.write(format_json(_export_log(query, arguments, services), indent=4))


def _export_log(query: QueryOptions, arguments: ParsedArguments, services: Services) -> object:
    from q.app.conversation_log import export_conversation

    return export_conversation(query, services, as_request_body=arguments.is_enabled(options.PARSE))


def _create_json_renderer(services: Services) -> AnswerJsonRenderer:
    return AnswerJsonRenderer(services.env, services.host.output_stream, services.host.error_stream)
