"""Reading one message: editing, history, completion and the status line."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import chain

from prompt_toolkit import PromptSession
from prompt_toolkit.application import get_app
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition, has_focus
from prompt_toolkit.formatted_text import ANSI
from prompt_toolkit.history import History
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.styles import Style

from q.chat import commands
from q.chat.display import apply_style_if_supported
from q.chat.keyboard import Keyboard
from q.chat.path_completion import list_path_completions
from q.chat.session import ChatSession
from q.core.errors import QError
from q.core.text import format_single_line
from q.output import style
from q.output.display_width import truncate_to_width

MAX_HISTORY_ENTRIES = 200  # earlier questions available with Up and Ctrl-R

# prompt-toolkit's default grays assume a background color.
_GRAY_CLASSES = ("completion-menu", "completion-menu.meta.completion", "scrollbar", "aborting", "exiting")
_STYLE = Style.from_dict(
    {
        **dict.fromkeys(
            (*_GRAY_CLASSES, "scrollbar.background", "completion-menu.meta.completion.current"), "noinherit"
        ),
        **dict.fromkeys(("completion-menu.completion.current", "scrollbar.button"), "noinherit reverse"),
    }
)


class MessagePrompt:
    """`on_first_render` is called once, after the first prompt is displayed."""

    def __init__(self, chat: ChatSession, keyboard: Keyboard, on_first_render: Callable[[], object]) -> None:
        self._chat = chat
        self._keyboard = keyboard
        self._on_first_render: Callable[[], object] | None = on_first_render
        self._retry_text = ""
        self._prompt_text = f"{chat.env.program_name}> "
        self._prompt_session: PromptSession[str] = PromptSession(
            self._format_prompt,
            multiline=True,
            prompt_continuation=lambda width, _, is_soft_wrap: "" if is_soft_wrap else " " * width,
            key_bindings=_create_key_bindings(lambda: self._retry_text),
            history=_ConversationHistory(chat),
            completer=_MessageCompleter(),
            complete_while_typing=Condition(lambda: self._prompt_session.default_buffer.text.startswith("/")),
            enable_suspend=True,
            style=_STYLE,
            input=keyboard.toolkit_input,
            output=keyboard.toolkit_output,
        )
        self._prompt_session.app.after_render += lambda _: self._notify_first_render()

    def read_message(self) -> str:
        # An Enter that was typed ahead must not retry a message that failed after it.
        self._retry_text = "" if self._keyboard.has_pending_input else self._chat.failed_message
        if self._keyboard.is_dumb:
            print(self._chat.status_line, self._prompt_text, sep="\n", end="", flush=True)
            self._notify_first_render()
            return input() or self._retry_text
        try:
            return self._prompt_session.prompt(handle_sigint=False)
        finally:
            self._keyboard.enter_typeahead_mode()

    def _notify_first_render(self) -> None:
        if callback := self._on_first_render:
            self._on_first_render = None
            callback()

    def _format_prompt(self) -> ANSI:
        """Put the status line above the prompt until it is accepted. A bottom toolbar needs the cursor position."""
        env = self._chat.env
        prompt_text = apply_style_if_supported(env, self._prompt_text, style.BOLD)
        if self._prompt_session.app.is_done:
            return ANSI(prompt_text)
        max_width = self._keyboard.toolkit_output.get_size().columns - 1
        status = truncate_to_width(format_single_line(self._chat.status_line), max_width)
        return ANSI(f"{apply_style_if_supported(env, status, style.DIM)}\n{prompt_text}")


def _create_key_bindings(get_default_text: Callable[[], str]) -> KeyBindings:
    bindings, is_editing = KeyBindings(), has_focus("DEFAULT_BUFFER")

    @bindings.add("enter", filter=is_editing)
    def submit_message(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        # A backslash that ends a paste is part of the message.
        previous_keys = [press.key for press in event.previous_key_sequence]
        if previous_keys == ["\\"] and buffer.document.char_before_cursor == "\\":
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        else:
            if not buffer.text:
                buffer.insert_text(get_default_text(), fire_event=False)
            buffer.validate_and_handle()

    # Ctrl-J is Enter too: an Enter that was typed ahead arrives as a line feed.
    bindings.add("c-j", filter=is_editing)(submit_message)

    @bindings.add("escape", "enter", filter=is_editing)
    @bindings.add("escape", "c-j", filter=is_editing)
    def insert_newline(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    # prompt-toolkit completes in a task, and drops the result if another key came first.
    @bindings.add(
        "tab", filter=is_editing & Condition(lambda: len(_list_completions(get_app().current_buffer.document)) == 1)
    )
    def apply_only_completion(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.complete_state:
            buffer.complete_next()
        else:
            buffer.apply_completion(*_list_completions(buffer.document))

    return bindings


class _ConversationHistory(History):
    """Input history read from stored conversations, so that it is redacted and erased with them."""

    def __init__(self, chat: ChatSession) -> None:
        super().__init__()
        self._conversation = chat.conversation

    def load_history_strings(self) -> Iterable[str]:
        with suppress(QError):
            return dict.fromkeys(filter(None, self._conversation.list_recent_questions(MAX_HISTORY_ENTRIES)))
        return ()

    def store_string(self, string: str) -> None:
        pass


class _MessageCompleter(Completer):
    def get_completions(self, document: Document, complete_event: CompleteEvent) -> list[Completion]:
        return _list_completions(document)


def _list_completions(document: Document) -> list[Completion]:
    completions = chain(
        commands.list_completions(document.text_before_cursor),
        list_path_completions(document.current_line_before_cursor),
    )
    return [Completion(text, -len(prefix), display_meta=summary) for text, prefix, summary in completions]
