"""Chat's read-eval-print loop."""

from __future__ import annotations

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from q.app import chat_models, warmup
from q.chat.commands import run_slash_command
from q.chat.keyboard import ChatHost, Keyboard
from q.chat.message_prompt import MessagePrompt
from q.chat.session import ChatSession
from q.chat.transcript import print_turns
from q.core.background_task import BackgroundTask
from q.core.errors import QError
from q.core.text import format_count
from q.storage.turns import Session

_MAX_RESUMED_TURNS = 3  # printed when a session is resumed
_INTERRUPT_DEBOUNCE_SECONDS = 0.5  # a second Ctrl-C within this time is ignored, so that cleanup can finish


def resume_session(chat: ChatSession, session: Session) -> None:
    chat.conversation.resume_session(session.id)
    omitted_count = len(session.turns[:-_MAX_RESUMED_TURNS])
    suffix = f", after {format_count(omitted_count, 'earlier turn')}" if omitted_count else ""
    chat.print_notice(f"Resuming {session.id}{suffix}.")
    print_turns(session.turns[-_MAX_RESUMED_TURNS:], chat.env)
    if session.chat_model and not chat.options.model:
        try:
            chat_models.validate_session_model(session.chat_model, chat.create_services())
            chat.switch_model(session.chat_model, "the session")
        except QError as error:
            chat.print_notice(f"{error.message} Your usual model answers instead.")


def run_repl(chat: ChatSession) -> None:
    keyboard = Keyboard(chat.env)
    chat.conversation.enable_pending_writes()
    chat.host = ChatHost(keyboard)
    prompt = MessagePrompt(chat, keyboard, on_first_render=lambda: BackgroundTask(lambda: _prepare_first_turn(chat)))
    chat.print_notice("/help lists commands; Ctrl-D leaves.")
    try:
        keyboard.enter_typeahead_mode()
        # At a prompt, Ctrl-C is a key press. A KeyboardInterrupt would break prompt-toolkit's setup or teardown.
        with _handle_interrupts(should_raise=keyboard.is_dumb):
            while True:
                with suppress(KeyboardInterrupt):
                    if (line := prompt.read_message()).strip():
                        with _handle_interrupts(should_raise=True):
                            _handle_line(line, chat)
                    print()
    except EOFError:
        chat.flush_session()
    finally:
        keyboard.restore_terminal_mode()


@contextmanager
def _handle_interrupts(should_raise: bool) -> Iterator[None]:
    """Make SIGINT raise KeyboardInterrupt if `should_raise`, and otherwise ignore it."""
    ignore_until = 0.0

    def handle_signal(*_: object) -> None:
        nonlocal ignore_until
        if should_raise and time.monotonic() > ignore_until:
            ignore_until = time.monotonic() + _INTERRUPT_DEBOUNCE_SECONDS
            raise KeyboardInterrupt

    previous_handler = signal.signal(signal.SIGINT, handle_signal)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)


def _handle_line(line: str, chat: ChatSession) -> None:
    try:
        if not run_slash_command(line, chat):
            chat.send_message(line)
    except KeyboardInterrupt:
        chat.print_notice("Stopped.")
    except EOFError:
        raise
    except Exception as error:
        chat.callbacks.report_error(error)


def _prepare_first_turn(chat: ChatSession) -> None:
    """Connect and import while the user types. An error here recurs in the first question, which reports it."""
    BackgroundTask(lambda: warmup.preconnect_to_provider(chat.env, chat.options.model))
    from q.app import answer  # noqa: F401
    from q.output.markdown import renderer

    renderer.preload_libraries()
