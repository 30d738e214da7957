"""One question from an MCP client. It has no terminal and no conversation, and can be cancelled."""

from __future__ import annotations

from collections.abc import Callable
from io import StringIO

from q.app.answer import answer_question
from q.app.options import QueryOptions
from q.app.services import Services
from q.app.structured_output import parse_schema_argument
from q.core.environment import Environment
from q.core.errors import InputError, InputTooLargeError
from q.core.events import CitationEvent, OutputTruncatedEvent
from q.core.host import ClientHost
from q.output.plain import PlainRenderer

MAX_QUESTION_LENGTH = 100_000


class QuestionCall(ClientHost):
    def __init__(self, options: QueryOptions, env: Environment) -> None:
        self._options = options._replace(
            can_ask_user=False, is_interactive=False, use_conversation=False, reads_terminal=False, saves_commands=False
        )
        self._env = env
        self._answer, self._footer = StringIO(), StringIO()
        self._cancel_callbacks: list[Callable[[], None]] = []
        self._is_cancelled = False

    @property
    def result_text(self) -> str:
        """The answer so far, followed by its sources."""
        return "\n\n".join(filter(None, (self._answer.getvalue().strip(), self._footer.getvalue().strip())))

    def run_question(self, question: object, schema: object = None) -> None:
        if not isinstance(question, str) or not question.strip():
            raise InputError("Invalid `question`: expected a string that is not blank.")
        if len(question) > MAX_QUESTION_LENGTH:
            message = f"`question` has {len(question):,} characters: expected at most {MAX_QUESTION_LENGTH:,}."
            raise InputTooLargeError(message, "Shorten it.")
        if schema is not None:
            self._options = self._options._replace(output_schema=parse_schema_argument(schema))
        answer_renderer = PlainRenderer(self._env, self._answer, self.error_stream)
        footer_renderer = PlainRenderer(self._env, self._footer, self._footer)
        for event in answer_question(self._options._replace(text=question.strip()), Services(self._env, self)):
            if self._is_cancelled:
                return
            is_footer = schema is None and isinstance(event, CitationEvent | OutputTruncatedEvent)
            (footer_renderer if is_footer else answer_renderer).render_event(event)

    def add_cancel_callback(self, callback: Callable[[], None]) -> None:
        self._cancel_callbacks.append(callback)
        if self._is_cancelled:
            callback()

    def cancel_requests(self) -> None:
        self._is_cancelled = True
        for callback in self._cancel_callbacks:
            callback()
