"""Loads a question's history from the shell's conversation, and saves its turn."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from itertools import takewhile

from q.agent import prompts
from q.agent.attachments import Attachment, CommandAttachment
from q.agent.message_transforms import redact_value, truncate_turn_results
from q.agent.prompt_builder import PromptBuilder
from q.app.attached_commands import attach_commands
from q.app.options import QueryMode, QueryOptions
from q.app.services import Services
from q.core import limits
from q.core.errors import NotFoundError, QError
from q.core.events import Event, NoticeEvent, PatternMatchedEvent
from q.core.messages import Turn
from q.core.text import format_single_line, strip_control_sequences
from q.storage.conversation import Conversation, select_newest_turns

MAX_STORED_RESULT_LENGTH = 70_000  # per turn; a turn larger than the window would evict the whole conversation
_MIN_STEPPED_TURNS = 5  # a smaller window has no turn to spare
_MAX_STEP_SHARE = 0.6  # of the turns that fit in the window
_INSTRUCTED_QUESTION = "Apply your instructions to this input."
_CODE_QUESTION = "Give the command or code that this input asks for. If it shows errors, give the fix."


def load_prompt(
    options: QueryOptions, services: Services
) -> Generator[Event, None, tuple[PromptBuilder, Conversation | None]]:
    """Return the prompt, and the conversation to save its turn in, if there is a usable one."""
    max_input_bytes = options.max_input_bytes or services.user_config.max_input_bytes
    commands = yield from attach_commands(options, max_input_bytes, services.env)

    window_size = services.user_config.window_messages
    conversation = services.shell_conversation if options.use_conversation else None
    history: list[Turn] = []
    if conversation and not options.reset_conversation:
        # A retry removes the newest turn, so it loads extra messages to fill the window again.
        extra_messages = limits.DEFAULT_WINDOW_MESSAGES if options.retry_last_turn else 0
        try:
            history = conversation.load_window(window_size + extra_messages)
        except QError as error:
            conversation = None
            yield NoticeEvent(f"{error} This question is asked without the conversation.")
        else:
            yield from _describe_omitted_turn(conversation.newest_omitted_turn, history, window_size)
            if not options.retry_last_turn:
                history = _align_window(history, conversation, window_size)

    if not options.retry_last_turn:
        return _build_prompt(options, history, commands, max_input_bytes), conversation
    if not history:
        raise NotFoundError("There is no earlier question to ask again.")
    message = history.pop()[0]
    history = select_newest_turns(history, window_size, limits.MAX_WINDOW_CHARACTERS)
    return PromptBuilder(message.typed_text, history, repeated_message=message), conversation


def save_turn(
    turn: Turn,
    model_name: str,
    conversation: Conversation | None,
    options: QueryOptions,
    services: Services,
    match: PatternMatchedEvent | None = None,
) -> Iterator[Event]:
    """Redact `turn` and save it, unless it is empty. Redaction applies even when `options.redact` is false."""
    if not turn:
        return
    from q.storage import feedback
    from q.telemetry.recorder import record_event

    redact, config = services.create_redactor(), services.user_config
    question, *responses = turn
    if not options.redact:
        question = redact_value(question, redact)
    responses = redact_value(responses, lambda text: redact(strip_control_sequences(text)))
    turn = [question, *truncate_turn_results(responses, MAX_STORED_RESULT_LENGTH)]
    if conversation:
        try:
            conversation.save_turn(turn, model_name, config.window_messages, replacing=options.retry_last_turn)
        except QError as error:
            yield NoticeEvent(f"{error} This answer is not remembered.")
    route = (match.tool, match.pattern) if match else ()
    feedback.save_last_answer(services.env, question.typed_text, model_name, turn[-1].text_content, *route)
    record_event(services.env, config, "pattern" if match else "model")


def _align_window(history: list[Turn], conversation: Conversation, window_size: int) -> list[Turn]:
    """Start a full window at a multiple of a step, so that most requests repeat the previous one's prefix.

    A provider caches that prefix. A turn with an attachment stays for as long as it fits.
    """
    omitted_turn = conversation.newest_omitted_turn
    if (
        not omitted_turn
        or len(history) < _MIN_STEPPED_TURNS
        or sum(map(len, history)) + len(omitted_turn) <= window_size
    ):
        return history
    step = 1 + int(len(history) * _MAX_STEP_SHARE)
    skipped_turns = takewhile(
        lambda turn: not turn[0].attached_parts, history[: -conversation.omitted_turn_count % step]
    )
    return history[len(list(skipped_turns)) :]


def _describe_omitted_turn(turn: Turn | None, history: list[Turn], window_size: int) -> Iterator[NoticeEvent]:
    """Report a turn that leaves the window with an attachment, or that leaves it early because of its size."""
    if not (turn and history):
        return
    has_attachments = bool(turn[0].attached_parts)
    if has_attachments or sum(map(len, history)) + len(turn) <= window_size:
        question = format_single_line(turn[0].typed_text, 60)
        attachments = ", with its attachments," if has_attachments else ""
        yield NoticeEvent(
            f'The earlier question "{question}"{attachments} no longer fits in the conversation, '
            "so the model does not see it."
        )


def _build_prompt(
    options: QueryOptions, history: list[Turn], commands: list[CommandAttachment], max_input_bytes: int | None
) -> PromptBuilder:
    attachments = [Attachment("file", *file) for file in options.text_files]
    if options.stdin_content:
        attachments.append(Attachment("stdin", "", options.stdin_content))
    default_question = _get_default_question(options)
    return PromptBuilder(
        options.text, history, default_question, commands, attachments, options.media_files, max_input_bytes
    )


def _get_default_question(options: QueryOptions) -> str:
    """Return the question for input with no words. It must not compete with a task that an option sets."""
    if options.explained_command:
        return ""
    if options.role or options.system_instructions or options.output_schema:
        return _INSTRUCTED_QUESTION
    return _CODE_QUESTION if options.mode is QueryMode.CODE else prompts.DEFAULT_QUESTION
