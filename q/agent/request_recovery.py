"""Sends each round's request, and sends it again in a changed form if the provider rejects it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from q.agent.request import AgentRequest, WebSearch
from q.core import limits
from q.core.errors import AuthenticationError, BadRequestError, InputError, ModelOutputError
from q.core.events import DebugEvent, Event, NoticeEvent, OutputTruncatedEvent, TextEvent, ThinkingEvent
from q.core.messages import MediaFile, Message, Turn
from q.core.permissions import Permission
from q.core.text import MASK, format_count
from q.models.context_budget import compute_initial_budget, compute_retry_budget
from q.models.history import build_rejected_call_messages, convert_calls_to_text
from q.models.model import Model
from q.models.provider_errors import ContextOverflowError, InvalidToolCallError
from q.models.request import ModelRequest, count_message_bytes
from q.models.response_stream import ResponseCompletedEvent
from q.storage.conversation import select_newest_turns

if TYPE_CHECKING:
    from q.agent.structured.schema import OutputSchema

_MAX_SHORTENINGS = 6
_MAX_INVALID_CALLS = 2
_MAX_INVALID_ANSWERS = 2  # that are asked for again, in one question
_MAX_REPEATED_ANSWER_LENGTH = 16_000
_MEDIA_ERROR = r"(?i)image|\bfile|pdf|document|vision|multimodal|media|content"
_REASONING_STATE_ERROR = (
    r"(?i)signature|thinking.{0,3}block|encrypted|reasoning_(content|details).{0,40}(unsupported|not permitted)"
)
_CHANGE_MODEL_HINT = "Use another model with -m."


class RequestSender:
    """The request state of one question. `turn` starts with the user message, and the loop appends to it."""

    def __init__(self, request: AgentRequest, model: Model) -> None:
        self._request = request
        self._schema = request.output_schema
        self._model = model
        self._redact = request.redactor or str
        self._history = list(request.prompt.history)
        self._includes_old_media = True
        self._includes_tools = True
        self._invalid_answer_count = 0
        self._shortening_count = 0
        self._budget_bytes = compute_initial_budget(model.current_profile)
        self._base = self._build_base_request()
        self.turn: Turn = [request.prompt.build_message(self._budget_bytes, self._redact), *request.completed_messages]
        self._validate_media()

    @property
    def tool_names(self) -> list[str]:
        return [tool.name for tool in self._base.tools]

    def list_notices(self) -> Iterator[NoticeEvent]:
        """Yield a notice for each way in which the first request differs from what the user supplied."""
        if redactor := self._request.redactor:
            # The redactor also counts secrets in text that was then truncated.
            mask_count = (self._base.system + self.turn[0].text_content).count(MASK)
            if secret_count := min(redactor.redaction_count, mask_count):
                yield NoticeEvent(
                    f"Redacted {format_count(secret_count, 'secret')}. To send text as it is, use --no-redact."
                )
        yield from self._request.prompt.describe_reductions(self._budget_bytes, self._redact)
        base, name, profile = self._base, self._model.name, self._model.current_profile
        if base.is_search_forced and not base.web_search:
            yield NoticeEvent(f"{name} is asked through an API that has no web search.")
        if self._request.tools.definitions and not base.tools:
            yield NoticeEvent(f"{name} does not accept tools, so none are offered.")
        if base.think and not profile.thinking_on_options:
            yield NoticeEvent(f"{name} does not accept the thinking option.")
        elif base.think and base.tools and profile.requires_no_reasoning_with_tools:
            yield NoticeEvent(f"{name} accepts tools at this URL only with thinking off. To think, use --no-tools.")

    def build_request(self) -> ModelRequest:
        turn = self.turn
        calling_messages = [message for message in turn if message.tool_calls]
        if calling_messages and not self._base.tools and not calling_messages[-1].native:
            turn = convert_calls_to_text(turn)[:1]
        web_search = self._base.web_search and (self._base.is_search_forced or not calling_messages)
        request = self._base._replace(messages=turn, web_search=web_search)
        return self._model.prepend_history(request, self._history, self.tool_names, self._includes_old_media)

    def send_request(self) -> Iterator[Event]:
        """Yield the response's events. If there is a schema, ask again until the final answer is valid for it."""
        corrections: list[Message] = []
        self._shortening_count = 0  # each round of a long run can overflow the context again
        while True:
            message, is_truncated = Message("model", []), False
            for event in self._stream_with_recovery(corrections):
                message = event.message if isinstance(event, ResponseCompletedEvent) else message
                is_truncated = is_truncated or isinstance(event, OutputTruncatedEvent)
                yield event
            if message.tool_calls or not self._schema:
                return
            if not (reason := self._redact(self._schema.find_error(message.text_content, is_truncated))):
                return
            corrections += self._prepare_correction(self._schema, message.text_content, reason)
            yield DebugEvent(f"{reason} Asking again.")

    def _prepare_correction(self, schema: OutputSchema, answer: str, reason: str) -> list[Message]:
        """Return the messages that request a corrected `answer`. Raise ModelOutputError if no retry is left."""
        self._invalid_answer_count += 1
        if self._invalid_answer_count > _MAX_INVALID_ANSWERS:
            message = f"{self._model.name} gave no valid answer for the schema in {_MAX_INVALID_ANSWERS + 1} attempts."
            raise ModelOutputError(f"{message} {reason}", "Simplify the schema, or try another model with -m.")
        profile = self._model.current_profile
        if not profile.supports_json_schema_with_tools and profile.can_enforce_schema(schema.json_schema, False):
            # The model has stopped calling tools, so they can be replaced by the native schema that they exclude.
            self._includes_tools = False
            self._base = self._build_base_request()
            self._drop_reasoning_state()
        repeated_answer = self._redact(answer)[:_MAX_REPEATED_ANSWER_LENGTH].strip() or "[No answer.]"
        correction = f"That is not valid for the JSON Schema. {reason} Reply with the corrected JSON alone."
        return [Message("model", [repeated_answer]), Message("user", [correction])]

    def _stream_with_recovery(self, answer_corrections: list[Message]) -> Iterator[Event]:
        """Yield one response's events. A response that has produced output is never requested again."""
        has_media = any(message.media_files for turn in (*self._history, self.turn) for message in turn)
        if has_media and self.build_request().media_count:
            self._model.fetch_details()
            self._validate_media()
        corrections = list(answer_corrections)
        invalid_call_count = 0
        while True:
            request, text_chunks, has_output = self.build_request(), [], False
            try:
                for event in self._model.stream_response(request._replace(messages=request.messages + corrections)):
                    has_output = has_output or isinstance(event, TextEvent | ThinkingEvent)
                    if isinstance(event, TextEvent):
                        text_chunks.append(event.text)
                    yield event
                return
            except InvalidToolCallError as error:
                invalid_call_count += 1
                messages = build_rejected_call_messages(error, "".join(text_chunks), request)
                if invalid_call_count > _MAX_INVALID_CALLS or (text_chunks and not messages):
                    raise
                corrections += messages
                yield TextEvent("\n\n") if text_chunks else DebugEvent(f"{error.message} Asking again.")
            except ContextOverflowError as error:
                if has_output:
                    raise
                if not self._model.enlarge_context(request, error):
                    yield from self._shorten_request(request, error)
            except AuthenticationError:
                if has_output or not self._model.refresh_api_key():
                    raise
            except BadRequestError as error:
                if has_output:
                    raise
                yield self._adapt_request(request, error)

    def _build_base_request(self) -> ModelRequest:
        """Return the part of the request that must stay the same across tool rounds."""
        request, profile = self._request, self._model.current_profile
        tools = request.tools.definitions if profile.supports_tools and self._includes_tools else ()
        can_run_commands = any(Permission.RUN_COMMAND in tool.permissions for tool in tools)
        system_text = self._redact(request.system_prompt.render_text(can_run_commands))
        is_forced = request.web_search is WebSearch.FORCED
        is_allowed = request.web_search is WebSearch.OPTIONAL and profile.can_search(bool(tools), request.think)
        # Some providers reject a native schema together with search, or put citations inside the JSON.
        web_search = profile.has_search_api and (is_forced or (is_allowed and not self._schema))
        schema = self._schema.redact_schema(self._redact) if self._schema else None
        return ModelRequest(system_text, [], request.stream, request.think, web_search, tools, is_forced, schema)

    def _validate_media(self) -> None:
        for file in self.turn[0].media_files:
            if file.type not in self._model.current_profile.media_types:
                raise InputError(self._describe_unsupported_media([file]), _CHANGE_MODEL_HINT)

    def _shorten_request(self, request: ModelRequest, error: ContextOverflowError) -> Iterator[NoticeEvent]:
        """Reduce the history, attachments and tool results, but never the question. Raise if none can be reduced."""
        from q.agent.message_transforms import truncate_turn_results

        old_turn, old_history = list(self.turn), self._history
        self._budget_bytes, max_messages = self._choose_retry_limits(request, error)
        self._shortening_count += 1
        self._includes_old_media = False
        self._history = select_newest_turns(old_history, max_messages, self._budget_bytes)
        self.turn[0] = self._request.prompt.build_message(self._budget_bytes, self._redact)
        self.turn[:] = truncate_turn_results(self.turn, self._budget_bytes)
        shortened_request = self.build_request()
        omissions = {
            "older turns": self._history != old_history,
            "earlier images and PDFs": shortened_request.media_count < request.media_count,
            "part of the input": self.turn[0] != old_turn[0],
            "part of the tool results": self.turn[1:] != old_turn[1:],
        }
        if shortened_request == request:
            raise error
        omitted = " and ".join(name for name, is_omitted in omissions.items() if is_omitted)
        yield NoticeEvent(f"That was too long for {self._model.name}; asking again without {omitted}.")

    def _choose_retry_limits(self, request: ModelRequest, error: ContextOverflowError) -> tuple[int, int]:
        """Return the byte budget of each reducible part, and the maximum number of history messages."""
        history_messages = [message for turn in self._history for message in turn]
        attachments = Message("user", self.turn[0].attached_parts)
        part_sizes = [count_message_bytes(part) for part in (history_messages, [attachments], self.turn[1:])]
        budget_bytes = compute_retry_budget(request, part_sizes, error, self._model.current_profile)
        if self._shortening_count >= (1 if budget_bytes is None else _MAX_SHORTENINGS):
            raise error
        if budget_bytes is not None:
            return min(budget_bytes, self._budget_bytes), len(history_messages)
        newer_half = self._history[(len(self._history) + 1) // 2 :]
        return min(limits.SMALL_CONTEXT_BYTES, self._budget_bytes), sum(map(len, newer_half))

    def _adapt_request(self, request: ModelRequest, error: BadRequestError) -> Event:
        """Change or remove the optional part of `request` that `error` refers to. Raise if there is none."""
        if any(message.native for message in self.turn) and re.search(_REASONING_STATE_ERROR, error.server_response):
            self._drop_reasoning_state()
            return DebugEvent(f"{error} Asking again without the model's thinking.")
        adaptation = self._model.adapt_profile(request, error)
        self._base = self._build_base_request()
        if adaptation:
            if request.tools and not self._base.tools:
                self._drop_reasoning_state()
            event_type = NoticeEvent if adaptation.is_noticeable else DebugEvent
            return event_type(f"{error} Asking again {adaptation.description}.")
        current_media = self.turn[0].media_files
        if request.media_count > len(current_media):
            self._includes_old_media = False
            return NoticeEvent(f"{self._model.name} refused the earlier images and PDFs; asking again without them.")
        if current_media and re.search(_MEDIA_ERROR, error.server_response):
            message = f"{self._describe_unsupported_media(current_media)} {error}"
            raise error.replace_message(message, _CHANGE_MODEL_HINT) from error
        raise error

    def _drop_reasoning_state(self) -> None:
        self.turn[:] = [message._replace(native=None) for message in self.turn]

    def _describe_unsupported_media(self, files: list[MediaFile]) -> str:
        if len(files) > 1:
            return f"{self._model.name} cannot take the attached files."
        return f"{self._model.name} cannot take the {'image' if files[0].is_image else 'PDF'} {files[0].name}."
