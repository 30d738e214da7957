import json
import subprocess
import threading
import time

import pytest

from tests.support.programs import BIN_DIRECTORY
from tests.support.server import MockResponse, ToolCallResponse, create_error_response
from tests.support.terminal import CTRL_C, ENTER, open_shell

TOKEN = "ghp_" + "a1B2" * 9
DICE_CALLS = ToolCallResponse([("dice", {"number": 2, "sides": 6}), ("dice", {"number": 3, "sides": 8})], "Rolling.")


def list_call_and_result_ids(body):
    """The ids (for Gemini, the names) of the calls and of the results in a request of any protocol."""
    calls, results = [], []

    def record_ids(node):
        kind = node.get("type")
        if kind in ("function_call", "tool_use") or ("function" in node and "id" in node):
            calls.append(node.get("call_id") or node["id"])
        elif result_id := node.get("tool_call_id") or node.get("tool_use_id") or node.get("call_id"):
            results.append(result_id)
        calls.extend([node["functionCall"]["name"]] if "functionCall" in node else [])
        results.extend([node["functionResponse"]["name"]] if "functionResponse" in node else [])
        return node

    json.loads(json.dumps(body), object_hook=record_ids)
    return calls, results


def serialize_body(request):
    return json.dumps(request.body).replace('\\"', '"')


def test_parallel_calls_get_their_results_in_order(model_id, ask_json, model_server):
    model_server.responses = [DICE_CALLS]
    result = ask_json("-m", model_id, "-t", "dice", "2d6, 3d8")
    assert (result["answer"], result["error"]) == ("Rolling.\n\nThe answer.", None)
    assert result["usage"] == {"inputTokens": 22, "outputTokens": 14}
    rolls = [json.loads(call["resultPreview"]) for call in result["toolCalls"]]
    assert [(len(roll["results"]), roll["total"] - sum(roll["results"])) for roll in rolls] == [(2, 0), (3, 0)]
    assert [set(call) for call in result["toolCalls"]] == [{"tool", "input", "ok", "durationMs", "resultPreview"}] * 2
    calls, results = list_call_and_result_ids(model_server.requests[1].body)
    assert (len(calls), results) == (2, calls)
    assert (
        0
        < serialize_body(model_server.requests[1]).index(json.dumps(rolls[0]))
        < serialize_body(model_server.requests[1]).index(json.dumps(rolls[1]))
    )


def test_calls_run_concurrently(register_tool, api_server, model_server, user_env):
    register_tool()
    both_started = threading.Event()
    api_server.default_response = MockResponse([both_started, b"passed"], content_type="text/plain")
    model_server.responses = [ToolCallResponse([("state", {}), ("state", {})])]
    with subprocess.Popen(
        [BIN_DIRECTORY / "q", "-n", "go"], env=user_env, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        deadline = time.monotonic() + 10  # under the tool's own limit
        while len(api_server.requests) < 2 and time.monotonic() < deadline:
            time.sleep(0.01)
        request_count = len(api_server.requests)
        both_started.set()
        out, err = process.communicate()
    assert (request_count, out, err.count(b"q: state: GET ")) == (2, b"The answer.\n", 2)


def test_rounds_and_calls_have_limits(ask_json, model_server):
    model_server.default_response = ToolCallResponse([("dice", {})])
    result = ask_json("-t", "dice", "roll")
    assert (len(result["toolCalls"]), len(model_server.requests)) == (6, 7)
    assert "6 rounds" in result["error"]
    model_server.responses = [ToolCallResponse([("dice", {})] * 34), "Done."]
    result = ask_json("-t", "dice", "roll")
    assert [call["ok"] for call in result["toolCalls"]] == [True] * 32 + [False] * 2
    assert len(list_call_and_result_ids(model_server.requests[-1].body)[1]) == 34


@pytest.mark.parametrize("arguments", ['{"number": ', "[1]", '{"number": NaN}', '{"a":' * 99 + "1" + "}" * 99])
def test_malformed_arguments_run_no_tool(arguments, model_id, ask_json, model_server):
    model_server.responses = [ToolCallResponse([("dice", arguments)])]
    result = ask_json("-m", model_id, "-t", "dice", "roll")
    assert (result["answer"], result["toolCalls"][0]["ok"]) == ("The answer.", False)
    assert "not a valid JSON object" in result["error"]
    assert "not a valid JSON object" in serialize_body(model_server.requests[1])


@pytest.mark.parametrize("arguments", [{"number": 65}, {"sides": 1}, {"number": 1.5}, {"number": True}, {"sides": []}])
def test_dice_rejects_invalid_arguments(arguments, ask_json, model_server):
    model_server.responses = [ToolCallResponse([("dice", arguments), ("dice", {"number": "2", "sides": 8.0})])]
    result = ask_json("-t", "dice", "roll")
    assert [call["ok"] for call in result["toolCalls"]] == [False, True]
    assert "must be an integer" in result["error"]


@pytest.mark.parametrize("options", [["--no-tools"], ["--no-tools", "-t", "dice", "-y"]])
def test_only_offered_tools_run(options, register_tool, api_server, ask_json, model_server, home_directory):
    register_tool()
    model_server.responses = [ToolCallResponse([("console", {"command": "touch ran"}), ("state", {})])]
    result = ask_json(*options, "go")
    assert [call["error"].endswith("did not offer.") for call in result["toolCalls"]] == [True, True]
    assert (api_server.requests, (home_directory / "ran").exists()) == ([], False)


def test_a_failed_call_fails_the_question_after_its_answer_and_is_stored(
    register_tool, api_server, run_script, model_server
):
    register_tool()
    api_server.default_response = MockResponse([b"down"], 503, "text/plain")
    model_server.responses = [ToolCallResponse([("state", {})])]
    process = run_script("q go; echo $?; q -l")
    answer, status, log = process.stdout.split("\n", 2)
    assert (answer, status) == ("The answer.", "1")
    assert "503" in process.stderr
    _, _, calling_message, results, _ = json.loads(log)
    assert calling_message["parts"] == [{"id": "", "name": "state", "arguments": {}, "type": "application/x-request"}]
    assert (results["role"], results["parts"][0]["type"]) == ("tool", "application/x-result")
    assert "503" in results["parts"][0]["result"]["error"]


def test_history_is_valid_across_providers(model_id, run_script, model_server):
    model_server.responses = [DICE_CALLS, "One.", DICE_CALLS, "Two.", DICE_CALLS, "Three."]
    rolls = "q -t dice a; q -t dice b; q -t dice -m gemini-3.8-flash c"
    run_script(f"{rolls}; q -m {model_id} -t dice d; q -m {model_id} e")
    offered, not_offered = model_server.requests[-2:]
    calls, results = list_call_and_result_ids(offered.body)
    assert (len(calls), results) == (6, calls)
    assert "signed" not in serialize_body(offered)
    if "gemini" in model_id:
        assert serialize_body(offered).count("skip_thought_signature_validator") == 6
    else:
        assert len(set(calls)) == 6
    assert list_call_and_result_ids(not_offered.body) == ([], [])
    assert serialize_body(not_offered).count('"total"') == 6


def test_ctrl_c_in_a_call_leaves_a_valid_history(register_tool, api_server, model_server, user_env):
    register_tool()
    api_server.default_response = MockResponse([threading.Event()], content_type="text/plain")
    model_server.responses = ["One.", ToolCallResponse([("state", {})])]
    with open_shell("bash", user_env, line="") as terminal:
        terminal.run_command("q first")
        terminal.send_keys("q second" + ENTER)
        terminal.wait_until(lambda: api_server.requests)
        assert "Traceback" not in terminal.submit_keys(CTRL_C)
        assert terminal.run_command("echo $?; q go on") == "130\nThe answer."
    assert [item["content"] for item in model_server.requests[-1].body["messages"][1:]] == ["first", "One.", "go on"]


@pytest.mark.parametrize(
    "refusal",
    [
        create_error_response(400, {"message": '"auto" tool choice requires --enable-auto-tool-choice'}),
        create_error_response(500, {"message": "tools param requires --jinja flag"}),
        create_error_response(404, {"message": "No endpoints found that support tool use for this model."}),
    ],
)
def test_request_is_retried_without_rejected_tools(refusal, run_q, model_server):
    model_server.responses = [refusal]
    process = run_q("-t", "console", "go")
    assert (process.returncode, process.stdout, "without tools" in process.stderr) == (0, "The answer.\n", True)
    request_traits = [
        ("tools" in item.body, "cannot run" in item.body["messages"][0]["content"]) for item in model_server.requests
    ]
    assert request_traits == [(True, False), (False, True)]


def test_tool_calls_are_redacted_and_stripped_of_escapes(
    register_tool, api_server, run_script, model_server, user_env, home_directory
):
    user_env["DESK"] = "the-desk-credential"
    register_tool(auth={"type": "bearer", "envVar": "DESK"})
    api_server.default_response = MockResponse(
        [f"\x1b[2Jthe-desk-credential {TOKEN[:9]}\x1b[0m{TOKEN[9:]}".encode()], content_type="text/plain"
    )
    calling_message = ToolCallResponse([("state", {"password": "hunter2", "note": TOKEN})], f"Using {TOKEN}")
    model_server.responses = [calling_message, "Done.", ToolCallResponse([("state", {"note": TOKEN})])]
    process = run_script("q -d go >/dev/null; q --json go; q -l")
    assert "Redacted 2 secrets" in process.stderr
    stored_text = b"".join(
        path.read_bytes() for path in (home_directory / ".local").rglob("*") if path.is_file()
    ).decode("latin-1")
    all_output = process.stdout + process.stderr + stored_text + model_server.requests[1].last_message_content
    assert [item for item in ("the-desk-credential", TOKEN[9:], "hunter2", "[2J") if item in all_output] == []


def test_large_registry_offers_only_relevant_tools(api_server, config_path, run_q, model_server):
    tools = [{"name": f"tool_{n}", "description": f"About topic{n}", "url": api_server.url} for n in range(1000)]
    config_path.write_text(json.dumps({"tools": tools}))
    offered = json.loads(run_q("--dry-run", "tell me of topic777").stdout)["tools"]
    assert "tool_777" in offered
    assert len(offered) <= 64


def test_large_results_fit_a_small_model_and_the_next_question(register_tool, api_server, run_script, model_server):
    register_tool()
    api_server.default_response = MockResponse([b"word " * 2000], content_type="text/plain")
    many_calls = ToolCallResponse([("state", {})] * 30)
    model_server.responses = [
        many_calls,
        "One.",
        "Two.",
        many_calls,
        create_error_response(400, {"code": "context_length_exceeded"}),
    ]
    assert run_script("q one; q two; q -r three").stdout == "One.\nTwo.\nThe answer.\n"
    follow_up_request, shortened = model_server.requests[2], model_server.requests[5]
    assert [len(list_call_and_result_ids(item.body)[1]) for item in (follow_up_request, shortened)] == [30, 30]
    assert len(serialize_body(shortened)) < 15_000


def test_lone_surrogate_in_a_call_is_handled(model_id, run_script, model_server):
    model_server.responses = [ToolCallResponse([("di\ud800ce", {}), ("dice", {"note": "\ud800"})], "\ud800")]
    process = run_script(f"q -m {model_id} -t dice one; q -m {model_id} two")
    assert (process.stdout.count("The answer."), process.stderr.count("\n")) == (2, 1)


@pytest.mark.parametrize(("method", "is_stored"), [("POST", True), ("GET", False)])
def test_provider_error_after_a_call_names_the_call(method, is_stored, register_tool, model_server, run_script):
    register_tool(method=method)
    model_server.responses = [ToolCallResponse([("state", {})]), create_error_response(401, {"message": "no"})]
    process = run_script("q -y file it; echo $?; q go on")
    assert (process.stdout, "By then, q had called state." in process.stderr) == ("1\nThe answer.\n", True)
    assert list_call_and_result_ids(model_server.requests[-1].body) == (["call_0"] * is_stored,) * 2


def test_call_with_side_effects_is_stored_after_sigint(register_tool, model_server, user_env):
    register_tool(method="POST")
    model_server.responses = [ToolCallResponse([("state", {})]), MockResponse([threading.Event()])]
    with open_shell("bash", user_env, line="") as terminal:
        terminal.send_keys("q -y file it" + ENTER)
        terminal.wait_until(lambda: len(model_server.requests) == 2)
        terminal.submit_keys(CTRL_C)
        terminal.wait_until(lambda: "never finished" in terminal.run_command("q -l"))
        terminal.run_command("q go on")
    assert list_call_and_result_ids(model_server.requests[-1].body) == (["call_0"], ["call_0"])
