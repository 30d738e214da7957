"""`q sessions`."""

import sys

from q.app.services import Services
from q.chat.session_list import print_session_list
from q.cli.notices import print_notice
from q.cli.parser import ParsedArguments
from q.core.errors import UsageError
from q.core.text import strip_control_sequences
from q.storage import sessions


def list_sessions(arguments: ParsedArguments, services: Services) -> None:
    env = services.env
    listing = sessions.list_sessions(env)
    print_session_list(listing, env)
    if not listing.sessions and sys.stdout.isatty():
        print_notice(env, f"No session is saved yet. Start one with: {env.program_name} chat")


def search_sessions(arguments: ParsedArguments, services: Services) -> None:
    env = services.env
    if not (words := strip_control_sequences(" ".join(arguments.values)).strip()):
        raise UsageError("There are no words to search for.", f"Try: {env.program_name} sessions search WORDS")
    listing = sessions.search_sessions(env, words)
    print_session_list(listing, env)
    if not listing.sessions:
        print_notice(env, "No saved session holds all of those words.")


def print_session(arguments: ParsedArguments, services: Services) -> None:
    env = services.env
    from q.chat.transcript import format_session_markdown
    from q.core.events import TextEvent
    from q.output.factory import create_renderer

    text = format_session_markdown(sessions.load_session(env, arguments.values[0]), env.program_name)
    renderer = create_renderer(env, services.host)
    renderer.render_event(TextEvent(text))
    renderer.finish_output()


def export_session(arguments: ParsedArguments, services: Services) -> None:
    env = services.env
    from q.chat.transcript import format_session_json, format_session_markdown
    from q.output.json_format import format_json

    session = sessions.load_session(env, arguments.values[0])
    sys.stdout.write(
        format_json(format_session_json(session))
        if arguments.requests_json
        else format_session_markdown(session, env.program_name)
    )


def remove_session(arguments: ParsedArguments, services: Services) -> None:
    env = services.env
    print_notice(env, f"Erased {sessions.remove_session(env, arguments.values[0])}.")
