"""Runs a round of tool calls: validation, approval, concurrent execution, and redaction of the results."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from q.agent.message_transforms import redact_value, truncate_result
from q.agent.permissions import PermissionPolicy
from q.core.background_task import BackgroundTask
from q.core.environment import Environment
from q.core.errors import PermissionDeniedError, QError, ToolError
from q.core.events import Event, NoticeEvent, ToolFinishedEvent, ToolStartedEvent
from q.core.host import ClientHost
from q.core.messages import MalformedArguments, Message, ToolCall, ToolResult
from q.core.text import MASK, format_count, format_single_line, strip_control_sequences
from q.tools.toolset import PreparedToolCall, ToolOutput, Toolset

MAX_CALLS_PER_ROUND = 32
MAX_RESULT_FIELD_LENGTH = 20_000
MAX_PREVIEW_LENGTH = 1000
_MAX_NAME_LENGTH = 64
_INTERRUPTED_MESSAGE = "The user interrupted the question before this call finished."


class _FinishedCall(NamedTuple):
    """`is_declined` is a refusal by the user. `is_denied` is an action that no user was there to approve."""

    output: ToolOutput
    duration_seconds: float = 0
    is_declined: bool = False
    is_denied: bool = False


class ToolExecutor:
    """Runs the calls of one question. Its attributes accumulate over all rounds; `outputs` are not redacted."""

    def __init__(
        self, policy: PermissionPolicy, redact: Callable[[str], str], env: Environment, host: ClientHost
    ) -> None:
        self._policy = policy
        self._redact = redact
        self._env = env
        self._host = host
        self.outputs: list[ToolOutput] = []
        self.errors: dict[str, type[QError]] = {}  # by message
        self.started_tools: list[str] = []
        self.had_side_effects = False
        self._round_results: list[ToolResult] = []

    def summarize_errors(self) -> QError | None:
        """Return the first failure with a count of the others, or None if no call failed."""
        if not self.errors:
            return None
        (message, error_class), *others = self.errors.items()
        return error_class(message, f"({format_count(len(others), 'other call')} failed too.)" if others else "")

    def execute_calls(
        self, calls: list[ToolCall], toolsets_by_tool: Mapping[str, Toolset]
    ) -> Generator[Event, None, Message]:
        """Return a tool message with one result for each of `calls`, in order."""
        self._round_results = []
        outcomes: list[_FinishedCall | BackgroundTask[_FinishedCall]] = []

        def finish_started_calls() -> Iterator[Event]:
            for index in range(len(self._round_results), len(outcomes)):
                call, outcome = calls[index], outcomes[index]
                finished = outcome.wait_for_result() if isinstance(outcome, BackgroundTask) else outcome
                result = yield from self._finish_call(call, finished, toolsets_by_tool.get(call.name))
                self._round_results.append(result)

        for index, call in enumerate(calls):
            try:
                prepared_call = _prepare_call(index, call, toolsets_by_tool)
                outcomes.append((yield from self._start_call(call.name, prepared_call)))
            except QError as error:
                outcomes.append(_FinishedCall(ToolOutput({}, str(error))))
                continue
            if prepared_call.runs_in_client:  # the user sees its outcome before the next prompt
                yield from finish_started_calls()
        yield from finish_started_calls()
        return self.build_result_message(calls)

    def build_result_message(self, calls: list[ToolCall]) -> Message:
        """Return the results of the last `execute_calls`. If it was interrupted, an unfinished call has an error."""
        unfinished_calls = calls[len(self._round_results) :]
        errors = (ToolResult(call.id, call.name, {"error": _INTERRUPTED_MESSAGE}) for call in unfinished_calls)
        return Message("tool", [*self._round_results, *errors])

    def _start_call(
        self, name: str, call: PreparedToolCall
    ) -> Generator[Event, None, _FinishedCall | BackgroundTask[_FinishedCall]]:
        from q.agent.approval import CallDeclinedError, authorize_call

        try:
            call = yield from authorize_call(name, call, self._policy, self._env, self._host)
        except CallDeclinedError as error:
            return _FinishedCall(ToolOutput(call.describe_refusal(), str(error)), is_declined=True)
        except PermissionDeniedError as error:
            # A script must learn that an action was not taken. Without a read, the model can still answer.
            is_read = all(request.permission.is_local_read for request in call.required_permissions)
            return _FinishedCall(ToolOutput(call.describe_refusal(), str(error)), is_denied=not is_read)
        if any(request.permission.has_side_effects for request in call.required_permissions):
            self._host.disable_replay()
            self.had_side_effects = True
        self.started_tools.append(name)
        yield ToolStartedEvent(name, format_single_line(self._sanitize_text(call.summary), 200), call.runs_in_client)
        return _execute_timed(call) if call.runs_in_client else BackgroundTask(partial(_execute_timed, call))

    def _report_failure(self, message: str, finished: _FinishedCall, toolset: Toolset | None) -> Iterator[Event]:
        """Record the failure as an error of the question, or else tell the user. A refusal needs neither."""
        if finished.is_declined:
            return
        if finished.is_denied:
            self.errors.setdefault(message, PermissionDeniedError)
        elif not toolset or toolset.reports_failures:
            self.errors.setdefault(message, ToolError)
        else:
            yield NoticeEvent(message)

    def _finish_call(
        self, call: ToolCall, finished: _FinishedCall, toolset: Toolset | None
    ) -> Generator[Event, None, ToolResult]:
        output = finished.output
        self.outputs.append(output)
        error = format_single_line(self._sanitize_text(output.error), MAX_PREVIEW_LENGTH)
        if output.is_error:
            yield from self._report_failure(error, finished, toolset)
        content = redact_value(
            {key: item for key, item in output.content.items() if key != "error"}, self._sanitize_text
        )
        if secret_count := str(content).count(MASK):
            name = format_single_line(call.name, _MAX_NAME_LENGTH)
            yield NoticeEvent(f"Redacted {format_count(secret_count, 'secret')} from the result of {name}.")
        if output.is_error:
            content["error"] = error
        result = truncate_result(ToolResult(call.id, call.name, content), MAX_RESULT_FIELD_LENGTH)
        yield ToolFinishedEvent(
            self._sanitize_text(call.name),
            redact_value(call.arguments, self._sanitize_text),
            result.result.get("body", result.text_content)[:MAX_PREVIEW_LENGTH],
            error,
            output.status,
            round(finished.duration_seconds * 1000),
        )
        return result

    def _sanitize_text(self, text: str) -> str:
        # Strip first: an escape sequence inside a secret would hide it from the redactor.
        return self._redact(strip_control_sequences(text))


def _prepare_call(index: int, call: ToolCall, toolsets_by_tool: Mapping[str, Toolset]) -> PreparedToolCall:
    name = format_single_line(call.name, _MAX_NAME_LENGTH)
    if index >= MAX_CALLS_PER_ROUND:
        raise ToolError(f"{name} was not called: one round allows {MAX_CALLS_PER_ROUND} calls.")
    if call.name not in toolsets_by_tool:
        raise ToolError(f"The model asked for the tool {name}, which q did not offer.")
    if isinstance(call.arguments, MalformedArguments):
        raise ToolError(f"{call.name} was not called: the model's arguments are not a valid JSON object.")
    return toolsets_by_tool[call.name].prepare_call(call.name, call.arguments)


def _execute_timed(call: PreparedToolCall) -> _FinishedCall:
    start_time = time.monotonic()
    output = call.execute_call()
    return _FinishedCall(output, time.monotonic() - start_time)
