"""The state of one chat: its model, pending attachments and last message. The agent is imported on first use."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from textwrap import fill
from typing import NamedTuple

from q.app import chat_models
from q.app.interactive_host import InteractiveHost
from q.app.options import QueryOptions
from q.app.services import Services
from q.chat.display import apply_style_if_supported
from q.core import events
from q.core.background_task import BackgroundTask
from q.core.environment import Environment
from q.core.errors import MissingApiKeyError, QError, StorageError
from q.core.host import ClientHost
from q.core.messages import Turn
from q.core.text import format_count, strip_control_sequences
from q.output import style
from q.storage import sessions, turns
from q.storage.conversation import Conversation
from q.usage.counts import DetailedUsageEvent, UsageCounts
from q.usage.pricing import CostTotal, estimate_cost


class ChatCallbacks(NamedTuple):
    """The functions of the command line that chat reuses."""

    render_events: Callable[[Iterator[events.Event]], None]
    report_error: Callable[[Exception], object]
    run_setup: Callable[[Environment, str], bool]  # prompts for an API key for the given model id
    list_tools: Callable[[], None]
    flag_answer: Callable[[str], None]
    attach_referenced_paths: Callable[[QueryOptions], QueryOptions]


class ChatSession:
    """`options` holds the options of every turn, and the attachments of the next."""

    def __init__(
        self, options: QueryOptions, env: Environment, conversation: Conversation, callbacks: ChatCallbacks
    ) -> None:
        self.options = options
        self.env = env
        self.host: ClientHost = InteractiveHost()
        self.conversation = conversation
        self.callbacks = callbacks
        services = self.create_services()
        self.model_name = chat_models.predict_model_name(options.model, services)
        self.is_thinking = bool(services.user_config.thinking_enabled if options.think is None else options.think)
        self._reset_state()

    def _reset_state(self) -> None:
        self._session_id = ""
        self._token_count = 0
        self._cost = CostTotal()
        self._pending_requests: list[tuple[events.ModelSelectedEvent, UsageCounts, float]] = []
        self._last_message = ""
        self.failed_message = ""  # `_last_message`, if an error prevented it from being saved as a turn
        self._last_saved_turn: Turn | None = None  # the turn that `_last_message` was saved as
        self._answer_text = ""
        self._answering_model_id = ""

    @property
    def status_line(self) -> str:
        fields = [self.model_name, format_count(self._token_count, "token")]
        fields += [self._cost.display_text if self._cost.known_usd else "", "thinking" if self.is_thinking else ""]
        fields += [f"+ {label}" for label in _describe_attachments(self.options)]
        return " · ".join(filter(None, fields))

    @property
    def last_answer(self) -> str:
        return self._answer_text or (turn[-1].text_content if (turn := self._load_newest_turn()) else "")

    def create_services(self) -> Services:
        """Return new Services, so that a change to config.json takes effect during the chat."""
        return Services(self.env, self.host)

    def print_notice(self, text: str) -> None:
        width = self.host.get_terminal_width(sys.stdout)
        wrapped_text = fill(strip_control_sequences(text), width, break_long_words=False, break_on_hyphens=False)
        print(apply_style_if_supported(self.env, wrapped_text, style.DIM), file=sys.stderr)

    def switch_model(self, model_id: str, source: str) -> None:
        self.model_name = chat_models.resolve_model_name(model_id, source, self.create_services())
        self.options, self._answering_model_id = self.options._replace(model=model_id), ""

    def start_new_conversation(self) -> None:
        self.flush_session()
        self.conversation.clear_turns()
        self._reset_state()

    def flush_session(self) -> None:
        """Retry any failed write, and update the index of sessions."""
        if self.conversation.write_error and self._last_message:
            self._save_session()
        if self._session_id:
            sessions.update_session_index(self.env)

    def send_message(self, text: str) -> None:
        self._last_message, self._last_saved_turn = text, None
        self._run_turn(replaces_last_turn=False)

    def retry_message(self) -> None:
        """Ask again. The newest turn is replaced only if it is this chat's, as another shell may share the session."""
        owns_newest_turn = self._last_saved_turn is not None and self._last_saved_turn == self._load_newest_turn()
        self._run_turn(replaces_last_turn=not self._last_message or owns_newest_turn)

    def _run_turn(self, replaces_last_turn: bool) -> None:
        options = self.options._replace(text=self._last_message, retry_last_turn=replaces_last_turn)
        if replaces_last_turn:
            options = _drop_attachments(options)
        previous_turn, is_first_turn = self._load_newest_turn(), not self._session_id
        self._save_session()
        is_answered, self.failed_message = False, ""
        try:
            self._ask_with_setup(options if replaces_last_turn else self.callbacks.attach_referenced_paths(options))
            is_answered = True
        except QError as error:
            self.callbacks.report_error(error)
            self.failed_message = "" if replaces_last_turn else self._last_message
        finally:
            if saved_turn := self._find_saved_turn(previous_turn, is_answered):
                self._last_saved_turn, self.failed_message = saved_turn, ""
                self._save_session()
                if not replaces_last_turn:
                    self.options = _drop_attachments(self.options)
        self._report_turn_outcome(is_answered)
        self._update_cost()
        if is_first_turn:
            self.flush_session()

    def _find_saved_turn(self, previous_turn: Turn | None, is_answered: bool) -> Turn | None:
        """Return the turn that the last message was saved as, if any. `previous_turn` was the newest before it.

        `is_answered` alone does not decide: a turn whose tool failed is saved, and with a corrupt database none is.
        """
        if not (newest_turn := self._load_newest_turn()):
            return None
        indications = (newest_turn != previous_turn, turns.get_question_text(newest_turn) == self._last_message)
        is_saved = any(indications) if is_answered else all(indications)
        return newest_turn if is_saved else None

    def _report_turn_outcome(self, is_answered: bool) -> None:
        if not is_answered and self._last_message:
            retry_keys = "Enter or /retry" if self.failed_message else "/retry"
            self.print_notice(f"{retry_keys} sends your message again, and Up brings it back.")
        elif is_answered and (write_error := self.conversation.write_error):
            hint = "This answer stays in the chat, but is not remembered after it."
            self.callbacks.report_error(StorageError(write_error, hint))

    def _ask_with_setup(self, options: QueryOptions) -> None:
        """Ask the question. If there is no API key, prompt for one and ask again."""
        try:
            self._render_answer(options)
        except MissingApiKeyError:
            if not self.host.run_in_client(self.callbacks.run_setup, self.env, options.model):
                raise
            self._render_answer(options)

    def _render_answer(self, options: QueryOptions) -> None:
        with closing(self._track_events(options)) as event_stream:
            self.callbacks.render_events(event_stream)

    def _track_events(self, options: QueryOptions) -> Generator[events.Event]:
        """Yield the events of the answer, and record its model, token count, cost and text."""
        from q.app.answer import answer_question

        initial_token_count, text_chunks, selection = self._token_count, [], None
        request_counts: tuple[UsageCounts, ...] = ()
        try:
            for event in answer_question(options, self.create_services()):
                match event:
                    case events.ModelSelectedEvent():
                        selection = event
                    case events.RequestSentEvent() if selection:  # a pattern match names a model, but may not call it
                        self.model_name, self._answering_model_id = selection.model, chat_models.get_model_id(selection)
                        _preload_prices(selection)
                    case DetailedUsageEvent():
                        self._token_count = initial_token_count + event.input_tokens + event.output_tokens
                        request_counts = event.request_counts
                    case events.TextEvent():
                        text_chunks.append(event.text)
                yield event
        finally:
            if selection:
                self._pending_requests += [(selection, counts, time.time()) for counts in request_counts]
        self._answer_text = "".join(text_chunks)

    def _update_cost(self) -> None:
        """Call after the answer is displayed: the first estimate may wait for the import of genai-prices."""
        while self._pending_requests:
            selection, counts, timestamp = self._pending_requests.pop()
            self._cost = self._cost.add_request(estimate_cost(selection.provider, selection.model, counts, timestamp))

    def _save_session(self) -> None:
        with suppress(QError):  # saving the turn fails with the same error, and reports it
            self._session_id = self.conversation.save_as_session(self._answering_model_id)

    def _load_newest_turn(self) -> Turn | None:
        with suppress(QError):
            return next(reversed(self.conversation.load_window(2)), None)
        return None


def _preload_prices(selection: events.ModelSelectedEvent) -> None:
    """Import genai-prices while the model responds, so that the first cost does not delay the next prompt."""
    BackgroundTask(lambda: estimate_cost(selection.provider, selection.model, UsageCounts(), time.time()))


def _describe_attachments(options: QueryOptions) -> Iterator[str]:
    if options.stdin_content:
        yield "stdin"
    if file_count := len(options.text_files) + len(options.media_files):
        yield format_count(file_count, "file")
    if options.history_count:
        yield "last command"


def _drop_attachments(options: QueryOptions) -> QueryOptions:
    return options._replace(stdin_content=None, text_files=(), media_files=(), history_count=0)
