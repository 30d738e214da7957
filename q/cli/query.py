"""Builds QueryOptions from the parsed arguments, and renders a question's events."""

from __future__ import annotations

import time

from q.cli import options
from q.config import schema
from q.core.errors import convert_exception
from q.core.events import DebugEvent, NoticeEvent

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from q.app.options import QueryOptions
    from q.cli.parser import ParsedArguments
    from q.core.environment import Environment
    from q.core.events import Event
    from q.core.host import ClientHost
    from q.output.plain import PlainRenderer


def build_query_options(arguments: ParsedArguments, host: ClientHost) -> QueryOptions:
    from q.app.options import QueryMode, QueryOptions

    return QueryOptions(
        text=" ".join(arguments.values).strip(),
        mode=QueryMode.CODE if arguments.is_enabled(options.CODE) else QueryMode.ANSWER,
        history_count=int(arguments.get_text(options.HISTORY) or arguments.is_enabled(options.LAST)),
        max_input_bytes=parse_max_input(arguments),
        saves_commands=not (arguments.requests_json or arguments.has_option(options.KEY_BINDING_BUFFER)),
        model=arguments.get_text(options.MODEL),
        system_instructions=arguments.get_text(options.SYSTEM),
        role=arguments.get_text(options.ROLE),
        stream=arguments.get_switch(options.STREAM),
        think=arguments.get_switch(options.THINK),
        web_search=arguments.get_switch(options.WEB),
        builtin_tools=arguments.get_values(options.BUILTIN_TOOLS),
        use_http_tools=arguments.get_switch(options.HTTP_TOOLS),
        phrase_tool_result=arguments.get_switch(options.PHRASE),
        approve_http=arguments.is_enabled(options.APPROVE_HTTP),
        is_agent=arguments.is_enabled(options.AGENT),
        allowed_permissions=frozenset(name for text in arguments.get_values(options.ALLOW) for name in text.split(",")),
        is_interactive=not arguments.requests_json,
        can_ask_user=not arguments.requests_json or host.error_stream.isatty(),
        use_conversation=not (arguments.is_disabled(options.CONTEXT) or arguments.requests_json),
        reset_conversation=arguments.is_enabled(options.RESET),
        redact=not arguments.is_disabled(options.REDACT),
        dry_run=arguments.is_enabled(options.DRY_RUN),
    )


def create_output_filter(arguments: ParsedArguments, env: Environment) -> Callable[[str], str]:
    """Return the function that redacts printed text, or leaves it unchanged with --no-redact."""
    from q.config.secrets import load_redactor

    return str if arguments.is_disabled(options.REDACT) else load_redactor(env)


def parse_max_input(arguments: ParsedArguments) -> int | None:
    text = arguments.get_text(options.MAX_INPUT)
    return schema.MAX_INPUT_BYTES.parse_text(text) if text else None


def render_events(events: Iterator[Event], renderer: PlainRenderer, debug: bool = False) -> None:
    """Render `events`. Finish the output even after an error, so that a line or a JSON object is complete."""
    start_time = time.monotonic()
    try:
        for event in events:
            if debug and isinstance(event, DebugEvent):
                event = NoticeEvent(f"[{(time.monotonic() - start_time) * 1000:.0f} ms] {event.text}")
            renderer.render_event(event)
    except (Exception, KeyboardInterrupt) as error:
        renderer.finish_output(convert_exception(error))
        raise
    renderer.finish_output()
