"""Answers a question that a pattern matched: calls the tool, and optionally has a model phrase the result."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, NamedTuple

from q.agent.loop import run_agent_loop
from q.agent.message_transforms import redact_value
from q.agent.output_specs import ToolSummaryOutput
from q.agent.prompt_builder import PromptBuilder
from q.agent.request import ToolSelection
from q.app.agent_setup import apply_default, build_agent_request, create_outgoing_filter, create_tool_executor
from q.app.conversation import save_turn
from q.app.model_selection import describe_expected_model, resolve_model
from q.app.options import QueryMode, QueryOptions
from q.app.services import Services
from q.core.errors import MissingApiKeyError, QError
from q.core.events import Event, NoticeEvent, PatternMatchedEvent, RequestPreviewEvent, TextEvent, VerbatimTextEvent
from q.core.messages import Message, ToolCall, generate_call_id
from q.core.text import strip_control_sequences
from q.storage.conversation import Conversation

if TYPE_CHECKING:
    from q.tools.http.registry import PatternMatch


class _Phrasing(NamedTuple):
    """`text` has already been displayed. `error` is set if the model failed after displaying some."""

    text: str = ""
    model_name: str = ""
    error: QError | None = None


def run_matched_tool(
    match: PatternMatch,
    prompt: PromptBuilder,
    conversation: Conversation | None,
    options: QueryOptions,
    services: Services,
) -> Iterator[Event]:
    tool_name, redact = match.tool.name, create_outgoing_filter(options, services)
    should_phrase = apply_default(options.phrase_tool_result, services.user_config.phrase_enabled)
    yield (match_event := PatternMatchedEvent(tool_name, match.pattern))
    yield (expected_model := describe_expected_model(options, services))
    if options.dry_run:
        preview = {
            "routedVia": "regex",
            "matchedTool": tool_name,
            "matchedPattern": match.pattern,
            "input": match.arguments,
            "request": match.toolset.prepare_call(tool_name, match.arguments).summary,
            "phrase": should_phrase,
            "provider": expected_model.provider,
            "model": expected_model.model,
        }
        yield RequestPreviewEvent(redact_value(preview, redact))
        return

    # A retry asks for another answer, not for another side effect, so --no-confirm does not cover it.
    is_confirmed = not (match.tool.requires_confirmation or options.retry_last_turn)
    has_side_effects = any(permission.has_side_effects for permission in match.tool.tool_definition.permissions)
    is_approved = options.approve_http or is_confirmed or not has_side_effects
    executor = create_tool_executor(prompt, options._replace(approve_http=is_approved), services)
    call = ToolCall(generate_call_id(), tool_name, match.arguments)
    results = yield from executor.execute_calls([call], {tool_name: match.toolset})
    call_messages = [Message("model", [redact_value(call, redact)]), results]

    answer, error, phrasing = "", executor.summarize_errors(), _Phrasing()
    if executor.outputs[0].is_error and not error:  # the user declined, which is not a failure
        yield NoticeEvent(f"{tool_name} was not called.")
        return
    if not error:
        if should_phrase:
            phrasing = yield from _phrase_result(prompt, call_messages, options, services)
        if phrasing.text and not phrasing.error:
            answer = _append_source(phrasing.text, tool_name)
            yield TextEvent(answer.removeprefix(phrasing.text))
        else:
            try:
                tool_answer = redact(strip_control_sequences(match.tool.format_answer(executor.outputs[0])))
                answer, error = _append_source(tool_answer.strip(), tool_name), phrasing.error
                yield VerbatimTextEvent(_get_paragraph_separator(phrasing.text) + answer)
            except QError as template_error:
                error = template_error.replace_message(redact(template_error.message))

    question = prompt.build_message(None, create_outgoing_filter(options, services))
    turn = [question, *call_messages, Message("model", [answer or str(error)])]
    yield from save_turn(
        turn, phrasing.model_name or expected_model.model, conversation, options, services, match_event
    )
    if error:
        raise error


def _phrase_result(
    prompt: PromptBuilder, call_messages: list[Message], options: QueryOptions, services: Services
) -> Generator[Event, None, _Phrasing]:
    """Have the model answer from the tool result. If it displays nothing, the caller shows the result itself."""
    options, chunks, model_name = options._replace(mode=QueryMode.PHRASE), list[str](), ""

    def ask_model() -> Iterator[Event]:
        nonlocal model_name
        model = yield from resolve_model(prompt, ToolSelection(), options, services)
        model_name = model.name
        request = build_agent_request(prompt, ToolSelection(), ToolSummaryOutput(), options, services)
        executor = create_tool_executor(prompt, options, services)
        result = yield from run_agent_loop(request._replace(completed_messages=call_messages), model, executor)
        if result.error and not result.answer:
            raise result.error

    try:
        for event in ask_model():
            if isinstance(event, TextEvent):
                chunks.append(event.text)
            yield event
    except MissingApiKeyError:
        return _Phrasing()
    except QError as error:
        if "".join(chunks).strip():
            return _Phrasing("".join(chunks), model_name, error)
        yield NoticeEvent(f"{error} The tool's response is shown unchanged.")
        return _Phrasing(model_name=model_name)
    return _Phrasing("".join(chunks), model_name)


def _append_source(text: str, tool_name: str) -> str:
    """Append the source line, unless the model has copied it from an earlier turn."""
    source = f"(source: {tool_name})"
    return text if text.rstrip().endswith(source) else text + _get_paragraph_separator(text) + source


def _get_paragraph_separator(text: str) -> str:
    """Return the newlines that leave exactly one blank line after `text`."""
    return "\n\n"[len(text) - len(text.rstrip("\n")) :] if text else ""
