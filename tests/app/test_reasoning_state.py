"""What each provider needs back in a tool loop, taken from its recorded traffic."""

import json

import pytest

from tests.support.recordings import INDEX, load_recording
from tests.support.server import MockResponse, ToolCallResponse, create_error_response, encode_sse_events

pytestmark = pytest.mark.skipif(not INDEX, reason="no recordings")


@pytest.fixture
def replay_recording(register_tool, ask_json, model_server):
    """Serve a recording, and return its events and the request that follows its calls."""

    def run_question(name, model_id, *options):
        entry, reply, events = load_recording(name)
        for tool in {call["name"] for call in entry["tool_calls"]}:
            register_tool(tool.lower())
        model_server.responses.insert(0, reply)
        result = ask_json("-m", model_id, *options, "go")
        assert [(call["tool"], call["ok"]) for call in result["toolCalls"]] == [
            (call["name"], True) for call in entry["tool_calls"]
        ]
        return events, model_server.requests[1].body

    return run_question


@pytest.mark.parametrize(
    "name", ["tool-call-commentary.sse", "thinking-summary-tool-call.sse", "tool-call-parallel.json"]
)
def test_responses_items_are_resent_unchanged(name, replay_recording):
    events, body = replay_recording(f"responses/{name}", "gpt-6-luna")
    items = [item["item"] for item in events if item.get("type") == "response.output_item.done"] or events[0]["output"]
    assert body["input"][1 : len(items) + 1] == items
    assert [(item["type"], item["call_id"]) for item in body["input"][len(items) + 1 :]] == [
        ("function_call_output", item["call_id"]) for item in items if "call_id" in item
    ]


def test_perplexity_request_has_only_supported_fields(replay_recording):
    _, body = replay_recording("responses/tool-call-commentary.sse", "perplexity/sonar")
    assert "include" not in body
    assert [set(item) - {"type"} for item in body["input"][1:]] == [
        {"role", "content"},
        {"call_id", "name", "arguments"},
        {"call_id", "name", "output"},
    ]


@pytest.mark.parametrize("arguments", [["claude-haiku-5-5", "--think"], ["claude-opus-5-6"]])
def test_anthropic_thinking_is_resent_with_same_system_and_tools(arguments, replay_recording, model_server):
    events, body = replay_recording("anthropic/thinking-tool-call.sse", *arguments)
    block_deltas = [event["delta"] for event in events if event["type"] == "content_block_delta"]
    joined = {field: "".join(delta.get(field, "") for delta in block_deltas) for field in ("thinking", "signature")}
    _, (thinking, call), (result,) = (message["content"] for message in body["messages"])
    assert thinking == {"type": "thinking", **joined}
    assert (result["tool_use_id"], result["is_error"], call["input"]) == (call["id"], False, {})
    assert [body[name] for name in ("system", "tools")] == [
        model_server.requests[0].body[name] for name in ("system", "tools")
    ]


def test_rejected_thinking_signature_is_dropped(replay_recording, model_server):
    model_server.responses = [create_error_response(400, {"message": "Invalid `signature` in `thinking` block"})]
    replay_recording("anthropic/thinking-tool-call.sse", "claude-haiku-5-5")
    assert [block["type"] for block in model_server.requests[2].body["messages"][1]["content"]] == ["tool_use"]


@pytest.mark.parametrize("name", ["tool-call.sse", "tool-call-no-id.sse", "tool-call-parallel.json"])
def test_gemini_signed_parts_are_resent_unchanged(name, replay_recording):
    events, body = replay_recording(f"gemini/{name}", "gemini-3.5-flash-lite")
    parts = events[0]["candidates"][0]["content"]["parts"]
    _, calling_message, results = body["contents"]
    assert (calling_message, results["role"]) == ({"role": "model", "parts": parts}, "user")
    assert [part["functionResponse"].get("id") for part in results["parts"]] == [
        part["functionCall"].get("id") for part in parts
    ]


def list_deltas(events):
    return [choice["delta"] for event in events for choice in event["choices"]]


def test_deepseek_reasoning_is_resent(ask_json, model_server):
    *thinking, _, _ = load_recording("chat/deepseek-thinking.sse")[2]
    model_server.responses = [
        MockResponse([*encode_sse_events(*thinking), *ToolCallResponse([("dice", {})]).create_response("").chunks])
    ]
    ask_json("-t", "dice", "roll")
    reasoning = "".join(delta.get("reasoning_content") or "" for delta in list_deltas(thinking))
    assert model_server.requests[1].body["messages"][2]["reasoning_content"] == reasoning != ""


def test_openrouter_reasoning_details_are_concatenated(replay_recording):
    events, body = replay_recording("chat/openrouter-thinking-tool-call.sse", "local/any")
    chunks = [piece for delta in list_deltas(events) for piece in delta.get("reasoning_details", ())]
    assert body["messages"][2]["reasoning_details"] == [
        {**chunks[-1], "text": "".join(piece.get("text", "") for piece in chunks)}
    ]


def test_reasoning_state_is_not_stored(register_tool, run_script, model_server):
    register_tool("fixed_version")
    model_server.responses = [load_recording("anthropic/thinking-tool-call.sse")[1]]
    run_script("q -m claude-haiku-5-5 --think one; q -m claude-haiku-5-5 --think two")
    history = json.dumps(model_server.requests[-1].body["messages"])
    assert ("tool_result" in history, "signature" in history) == (True, False)
