"""The agent loop: send a request, run the tool calls in the response, and repeat until the model answers."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from typing import NamedTuple

from q.agent.prompts import SUMMARY_INSTRUCTIONS
from q.agent.request import AgentRequest, ToolSelection, WebSearch
from q.agent.request_recovery import RequestSender
from q.agent.response_collector import ResponseCollector
from q.agent.tool_executor import ToolExecutor
from q.core.errors import ModelOutputError, QError, ToolRoundLimitError
from q.core.events import Event, NoticeEvent, RequestPreviewEvent, TextEvent
from q.core.messages import Message, Turn
from q.models.model import Model

_UNFINISHED_ANSWER = "[These calls were made, but the answer was never finished.]"


class AgentResult(NamedTuple):
    """The caller stores `turn` unless it is empty, and then raises `error` if there is one."""

    turn: Turn
    answer: str = ""
    is_truncated: bool = False
    error: BaseException | None = None


def run_agent_loop(request: AgentRequest, model: Model, executor: ToolExecutor) -> Generator[Event, None, AgentResult]:
    """A failed tool call does not end the loop. The model answers first, and the failure is the result's `error`."""
    request = _fit_tools_to_model(request, model)
    sender, collector = RequestSender(request, model), ResponseCollector()
    yield from sender.list_notices()
    yield from model.start_server()
    try:
        answer = yield from _run_rounds(request, model, sender, collector, executor)
    except (QError, KeyboardInterrupt) as error:
        return _build_failed_result(error, sender.turn, executor)
    finally:
        for toolset in set(request.tools.toolsets_by_tool.values()):
            toolset.close_connections()
    yield from collector.list_citations()
    return AgentResult([*sender.turn, answer], answer.text_content, collector.is_truncated, executor.summarize_errors())


def preview_agent_request(request: AgentRequest, model: Model) -> Iterator[Event]:
    """Yield the first request that `run_agent_loop` would send."""
    sender = RequestSender(_fit_tools_to_model(request, model), model)
    yield from sender.list_notices()
    preview = model.preview_request(sender.build_request())
    yield RequestPreviewEvent({"routedVia": "llm", "tools": sender.tool_names, **preview})


def _fit_tools_to_model(request: AgentRequest, model: Model) -> AgentRequest:
    """Leave out the default tools if `model` cannot take tools, or only at the cost of the thinking that is on."""
    profile = model.current_profile
    if profile.supports_tools and not (request.think and profile.requires_no_reasoning_with_tools):
        return request
    return request._replace(tools=request.tools.remove_defaults())


def _run_rounds(
    request: AgentRequest, model: Model, sender: RequestSender, collector: ResponseCollector, executor: ToolExecutor
) -> Generator[Event, None, Message]:
    round_count = 0
    while (message := (yield from collector.collect_response(sender.send_request()))).tool_calls:
        if (text := message.text_content) and not text.endswith("\n\n"):
            yield TextEvent("\n" if text.endswith("\n") else "\n\n")
        if (round_count := round_count + 1) > request.max_tool_rounds:
            reason = f"{model.name} was still calling tools after {request.max_tool_rounds} rounds, which is the limit."
            raise ToolRoundLimitError(_prepend_first_error(reason, executor), "Ask for less at a time.")
        yield from _run_calls(message, request, model, sender, executor)
        if round_count == request.max_tool_rounds and request.tools.can_investigate:
            return (yield from _request_summary(request, model, sender.turn, collector))
    if not message.text_content:
        reason = _prepend_first_error(f"{model.name} gave an empty answer.", executor)
        raise ModelOutputError(reason, "Ask again, or try another model with -m.")
    return message


def _run_calls(
    message: Message, request: AgentRequest, model: Model, sender: RequestSender, executor: ToolExecutor
) -> Iterator[Event]:
    """Append `message` and the results of its calls to `sender.turn`, also if Ctrl-C interrupts them."""
    from q.agent.compaction import compact_turn

    toolsets = {name: request.tools.toolsets_by_tool[name] for name in sender.tool_names}
    try:
        yield from executor.execute_calls(message.tool_calls, toolsets)
    finally:
        sender.turn += [message, executor.build_result_message(message.tool_calls)]
    sender.turn[:] = compact_turn(sender.turn, sender.build_request(), model.current_profile)


def _request_summary(
    request: AgentRequest, model: Model, turn: Turn, collector: ResponseCollector
) -> Generator[Event, None, Message]:
    """Ask once more, with no tools, for a summary of `turn`."""
    yield NoticeEvent(f"That is the limit of {request.max_tool_rounds} rounds of tool calls. Ask a follow-up to go on.")
    system_prompt = request.system_prompt
    request = request._replace(
        system_prompt=system_prompt._replace(instructions=[*system_prompt.instructions, SUMMARY_INSTRUCTIONS]),
        prompt=request.prompt._replace(repeated_message=turn[0]),
        tools=ToolSelection(),
        web_search=WebSearch.OFF,
        completed_messages=[message._replace(native=None) for message in turn[1:]],
    )
    message = yield from collector.collect_response(RequestSender(request, model).send_request())
    if not (text := message.text_content):
        yield TextEvent(text := f"{model.name} gave no summary of its {request.max_tool_rounds} rounds of tool calls.")
    return Message("model", [text])


def _prepend_first_error(message: str, executor: ToolExecutor) -> str:
    return " ".join([*list(executor.errors)[:1], message])


def _build_failed_result(error: QError | KeyboardInterrupt, turn: Turn, executor: ToolExecutor) -> AgentResult:
    """Keep the turn only if its calls had side effects, which a follow-up would otherwise repeat."""
    if not (executor.started_tools and any(message.tool_results for message in turn)):
        return AgentResult([], error=error)
    if isinstance(error, QError):
        tool_names = ", ".join(dict.fromkeys(executor.started_tools))
        error = error.replace_message(f"{error.message} By then, q had called {tool_names}.")
    return AgentResult(
        [*turn, Message("model", [_UNFINISHED_ANSWER])] if executor.had_side_effects else [], error=error
    )
