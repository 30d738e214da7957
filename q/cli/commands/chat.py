"""`q chat`."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator

from q.app.services import Services
from q.chat.repl import resume_session, run_repl
from q.chat.session import ChatCallbacks, ChatSession
from q.cli import options
from q.cli.attachments import attach_input, attach_referenced_paths, reject_empty_stdin
from q.cli.error_output import report_error
from q.cli.parser import ParsedArguments, parse_arguments
from q.cli.query import build_query_options, render_events
from q.config import roles
from q.config.loader import Config
from q.core.environment import Environment
from q.core.errors import NotFoundError, SystemCallError, TerminalRequiredError, UsageError
from q.core.events import Event
from q.output.factory import create_renderer
from q.storage import sessions
from q.storage.conversation import Conversation
from q.storage.shells import find_conversation_shell
from q.storage.turns import Session


def run_chat(arguments: ParsedArguments, services: Services) -> None:
    env = services.env
    if not sys.stdout.isatty():
        raise _create_terminal_error(env)
    query, saved_session = build_query_options(arguments, services.host), _load_session_to_resume(arguments, env)
    if query.role:
        roles.read_role(env, query.role)  # an unknown role fails now, and not at every message
    query = attach_input(query, arguments, services)
    reject_empty_stdin(query, arguments, services)
    _connect_stdin_to_terminal(env)
    if not (shell := find_conversation_shell(env)):  # started by a terminal or an editor, so chat acts as the shell
        env = env.with_variables({"Q_SHELL_PID": str(env.pid)})
    if not (shell := shell or find_conversation_shell(env)):
        raise SystemCallError("Chat cannot identify its own process.", "Check that /proc is mounted.")
    callbacks = _create_callbacks(arguments, Services(env, services.host))
    chat_session = ChatSession(query, env, Conversation(env, shell[0]), callbacks)
    if saved_session:
        resume_session(chat_session, saved_session)
    run_repl(chat_session)


def _create_terminal_error(env: Environment) -> TerminalRequiredError:
    return TerminalRequiredError("Chat needs a terminal.", f"In a script, ask with: {env.program_name} WORDS")


def _connect_stdin_to_terminal(env: Environment) -> None:
    if not sys.stdin.isatty():
        try:
            os.dup2(os.open("/dev/tty", os.O_RDWR), sys.stdin.fileno())
        except OSError as error:
            raise _create_terminal_error(env) from error


def _load_session_to_resume(arguments: ParsedArguments, env: Environment) -> Session | None:
    should_continue = arguments.is_enabled(options.CHAT_CONTINUE)
    if arguments.has_option(options.CHAT_RESUME):
        if should_continue:
            raise UsageError("Give --continue or --resume, not both.")
        return sessions.load_session(env, arguments.get_text(options.CHAT_RESUME))
    if not should_continue:
        return None
    for newest_session_id, *_ in sessions.list_sessions(env, 1).sessions:
        return sessions.load_session(env, newest_session_id)
    raise NotFoundError("There is no saved session to continue.", f"Start one with: {env.program_name} chat")


def _create_callbacks(arguments: ParsedArguments, services: Services) -> ChatCallbacks:
    env, host = services.env, services.host

    def render_answer(events: Iterator[Event]) -> None:
        config = Config(env)
        renderer = create_renderer(env, host, config.output_format != "text", config.stream_enabled)
        render_events(events, renderer, arguments.is_enabled(options.DEBUG))

    def set_up_provider(env: Environment, model: str) -> bool:
        from q.setup.first_run import run_first_setup

        return run_first_setup(env, model)

    def print_tools() -> None:
        from q.cli.commands.tools import list_tools

        list_tools(parse_arguments(["tools", "list"], env), Services(env, host))

    def flag_answer(note: str) -> None:
        from q.cli.commands.flag import flag_last_answer

        flag_last_answer(env, note)

    return ChatCallbacks(
        render_answer,
        lambda error: report_error(error, env, host),
        set_up_provider,
        print_tools,
        flag_answer,
        lambda query: attach_referenced_paths(query, arguments, Services(env, host)),
    )
