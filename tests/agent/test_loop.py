"""The agent loop in-process, with a scripted model and a recording toolset."""

import pytest

from q.agent.loop import run_agent_loop
from q.agent.permissions import PermissionPolicy
from q.agent.prompt_builder import PromptBuilder
from q.agent.prompts import SystemPrompt
from q.agent.request import AgentRequest, ToolSelection, WebSearch
from q.agent.tool_executor import ToolExecutor
from q.config.loader import Config
from q.core.environment import Environment
from q.core.errors import ModelOutputError, PermissionDeniedError, ProviderError, ToolError, ToolRoundLimitError
from q.core.events import TextEvent, ToolFinishedEvent, UsageEvent
from q.core.host import ClientHost
from q.core.messages import Message, ToolCall, ToolDefinition
from q.core.permissions import ApprovalReply, Permission, PermissionRequest
from q.models.model import Model
from q.models.resolver import ModelResolver
from q.models.response_stream import ResponseCompletedEvent
from q.redaction import Redactor
from q.tools.toolset import PreparedToolCall, ToolOutput, Toolset

TOKEN = "ghp_" + "a1B2" * 9
TOOL_PERMISSIONS = {"read": [], "write": [Permission.WRITE_HTTP], "run": [Permission.RUN_COMMAND]}


class ScriptedModel(Model):
    """Each response is a text, a list of (tool name, arguments), or an exception to raise."""

    def __init__(self, responses, env, host):
        resolver = ModelResolver(env, Config(env), host)
        super().__init__(resolver.resolve_model("gpt-6-luna", need_key=False), resolver, env, host)
        self.responses, self.requests = list(responses), []

    def stream_response(self, request):
        self.requests.append(request)
        response = self.responses.pop(0)
        if isinstance(response, BaseException):
            raise response
        if isinstance(response, str):
            parts = [response] if response else []
            yield TextEvent(response)
        else:
            parts = [ToolCall(f"call_{index}", *call) for index, call in enumerate(response)]
        yield UsageEvent(10, 1)
        yield ResponseCompletedEvent(Message("model", parts))


class RecordingCall(PreparedToolCall):
    def __init__(self, toolset, name, arguments):
        self.toolset, self.name, self.arguments, self.summary = toolset, name, arguments, name

    @property
    def required_permissions(self):
        return [PermissionRequest(permission, self.summary) for permission in TOOL_PERMISSIONS[self.name]]

    def execute_call(self):
        self.toolset.executed.append(self.name)
        return ToolOutput({"body": self.arguments.get("output", "ok")}, self.arguments.get("error", ""))


class RecordingToolset(Toolset):
    def __init__(self):
        self.executed, self.is_closed = [], False

    def list_tools(self, relevance_text):
        return [ToolDefinition(name, name, {}, frozenset(needed)) for name, needed in TOOL_PERMISSIONS.items()]

    def prepare_call(self, name, arguments):
        return RecordingCall(self, name, arguments)

    def close_connections(self):
        self.is_closed = True


class ScriptedHost(ClientHost):
    def __init__(self, approves):
        self.approves, self.prompts, self.can_replay = approves, [], True

    def request_approval(self, request):
        self.prompts.append(request)
        return ApprovalReply(request.text if self.approves else "")

    def disable_replay(self):
        self.can_replay = False


class LoopRun:
    def __init__(self, env, responses, policy=None, approves=False, tool_names=TOOL_PERMISSIONS, **request_fields):
        self.host, self.toolset, self.events = ScriptedHost(approves), RecordingToolset(), []
        self.model = ScriptedModel(responses, env, self.host)
        definitions = [tool for tool in self.toolset.list_tools("") if tool.name in tool_names]
        tools = ToolSelection(definitions, dict.fromkeys(TOOL_PERMISSIONS, self.toolset))
        request = AgentRequest(SystemPrompt(env, "zsh", {}, ()), PromptBuilder("go"), None, tools, **request_fields)
        executor = ToolExecutor(policy or PermissionPolicy(can_ask=True), Redactor({}), env, self.host)

        def record_result():
            self.result = yield from run_agent_loop(request, self.model, executor)

        self.events = list(record_result())


@pytest.fixture
def run_loop(tmp_path):
    env = Environment({"HOME": str(tmp_path), "OPENAI_API_KEY": "unused"}, str(tmp_path), 0)
    return lambda *responses, **options: LoopRun(env, responses, **options)


def test_results_go_back_in_call_order_and_usage_accumulates(run_loop):
    run = run_loop([("read", {"output": "first"}), ("read", {"output": "second"})], "Done.")
    assert [message.role for message in run.result.turn] == ["user", "model", "tool", "model"]
    assert [result.text_content for result in run.model.requests[1].messages[-1].tool_results] == ["first", "second"]
    assert [event.input_tokens for event in run.events if isinstance(event, UsageEvent)] == [10, 20]
    assert (run.result.answer, run.result.error, run.toolset.is_closed) == ("Done.", None, True)
    assert (run.host.prompts, run.host.can_replay) == ([], True)


def test_tool_output_is_redacted_before_the_model_sees_it(run_loop):
    run = run_loop([("read", {"output": f"found {TOKEN}"})], "Done.")
    assert run.model.requests[1].messages[-1].tool_results[0].text_content == "found [REDACTED]"


def test_failed_call_is_reported_after_the_answer(run_loop):
    run = run_loop([("read", {"error": "It is down."}), ("unknown", {})], "Sorry.")
    assert (run.result.answer, type(run.result.error)) == ("Sorry.", ToolError)
    assert str(run.result.error) == "It is down. (1 other call failed too.)"
    assert len([event for event in run.events if isinstance(event, ToolFinishedEvent)]) == 2


@pytest.mark.parametrize(
    ("tool", "policy", "approves", "prompt_count", "is_executed"),
    [
        ("write", PermissionPolicy(can_ask=True), True, 1, True),
        ("write", PermissionPolicy(can_ask=True), False, 1, False),
        ("write", PermissionPolicy(can_ask=False), True, 0, False),
        ("write", PermissionPolicy(can_ask=False, allows_http=True), False, 0, True),
        ("run", PermissionPolicy(can_ask=False, allows_http=True), True, 0, False),
        ("run", PermissionPolicy(can_ask=True, allows_http=True), True, 1, True),
    ],
)
def test_call_with_side_effects_needs_permission(tool, policy, approves, prompt_count, is_executed, run_loop):
    run = run_loop([(tool, {})], "Done.", policy=policy, approves=approves)
    assert (len(run.host.prompts), run.toolset.executed) == (prompt_count, [tool] * is_executed)
    assert run.host.can_replay is not is_executed
    assert isinstance(run.result.error, PermissionDeniedError) is not (is_executed or prompt_count > 0)


def test_round_limit_stops_the_loop(run_loop):
    run = run_loop(*[[("read", {})]] * 3, tool_names=["read"], max_tool_rounds=2)
    assert (type(run.result.error), run.toolset.executed) == (ToolRoundLimitError, ["read", "read"])


def test_empty_answer_is_an_error_and_is_not_stored(run_loop):
    run = run_loop("")
    assert (type(run.result.error), run.result.turn) == (ModelOutputError, [])


@pytest.mark.parametrize("error", [ProviderError("It failed."), KeyboardInterrupt()])
@pytest.mark.parametrize(("tool", "is_stored"), [("write", True), ("read", False)])
def test_unfinished_turn_is_stored_only_after_side_effects(error, tool, is_stored, run_loop):
    run = run_loop([(tool, {})], error, approves=True)
    assert type(run.result.error) is type(error)
    assert [message.role for message in run.result.turn] == ["user", "model", "tool", "model"] * is_stored


@pytest.mark.parametrize(("mode", "expected"), [(WebSearch.OPTIONAL, [True, False]), (WebSearch.FORCED, [True, True])])
def test_optional_search_is_withdrawn_after_a_tool_result(mode, expected, run_loop):
    run = run_loop([("read", {})], "Done.", web_search=mode)
    assert [request.web_search for request in run.model.requests] == expected
