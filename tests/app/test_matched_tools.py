import json

import pytest

from tests.support.server import MockResponse, ToolCallResponse, create_error_response, encode_chat_text
from tests.support.terminal import open_shell

UNPHRASED_ANSWER = "passed\n\n(source: state)"


@pytest.fixture(autouse=True)
def state_tool(register_tool):
    register_tool("state", "is {branch} green", path="/{{input.branch}}")


def test_match_without_phrasing_calls_no_model(ask_json, api_server, model_server):
    result = ask_json("--no-phrase", "is main green?")
    assert result["toolCalls"][0].pop("durationMs") >= 0
    assert result == {
        "answer": UNPHRASED_ANSWER,
        "error": None,
        "model": "test-model",
        "provider": "local",
        "usage": {"inputTokens": 0, "outputTokens": 0},
        "routedVia": "regex",
        "matchedPattern": "is {branch} green",
        "matchedTool": "state",
        "toolCalls": [
            {"tool": "state", "input": {"branch": "main"}, "ok": True, "status": 200, "resultPreview": "passed"}
        ],
        "citations": [],
    }
    assert ([item.path for item in api_server.requests], model_server.requests) == (["/main"], [])


def test_match_needs_no_api_key_lookup(run_q, user_env, api_key_variables, register_tool, home_directory):
    for name in api_key_variables:
        del user_env[name]
    assert run_q("is main green").stdout == f"{UNPHRASED_ANSWER}\n"
    register_tool(
        "other", settings={"features": {"regexPhraseWithLLM": False}, "keyCommands": {"openai": "touch looked"}}
    )
    result = json.loads(run_q("is main green", "--json").stdout)
    assert (result["answer"], result["model"], (home_directory / "looked").exists()) == (
        UNPHRASED_ANSWER,
        "gpt-6-luna",
        False,
    )


def test_phrasing_request_has_no_tools_or_search(model_id, ask_json, model_server):
    result = ask_json("-m", model_id, "is main green")
    assert (result["answer"], result["routedVia"]) == ("The answer.\n\n(source: state)", "regex")
    (request,) = model_server.requests
    assert ("tools" in request.body, "passed" in json.dumps(request.body)) == (False, True)


def test_tool_response_is_shown_if_phrasing_fails(ask_json, model_server):
    model_server.responses = [create_error_response(401, "no"), MockResponse([encode_chat_text("It pa")])]
    rejected, truncated = ask_json("is main green"), ask_json("is main green")
    assert (rejected["answer"], rejected["error"]) == (UNPHRASED_ANSWER, None)
    assert (truncated["answer"], "cut short" in truncated["error"]) == (f"It pa\n\n{UNPHRASED_ANSWER}", True)


def test_failed_matched_call_is_an_error_and_calls_no_model(ask_json, api_server, model_server):
    api_server.default_response = MockResponse([b"no such branch"], 404, "text/plain")
    result = ask_json("is main green")
    (call,) = result["toolCalls"]
    assert (call["ok"], call["status"], call["error"], model_server.requests) == (False, 404, result["error"], [])


def test_follow_up_includes_the_tool_result(run_script, model_server):
    run_script("q --no-phrase is main green; q since when")
    assert [item["role"] for item in model_server.requests[0].body["messages"][1:]] == (
        ["user", "assistant", "tool", "assistant", "user"]
    )
    assert "passed" in model_server.requests[0].body["messages"][3]["content"]


def test_patterns_match_only_typed_text_with_tools_enabled(ask_json, api_server, register_tool, model_server):
    results = [
        ask_json(stdin="is main green"),
        ask_json("--no-tools", "is main green"),
        ask_json("-c", "is main green"),
    ]
    register_tool("other", settings={"features": {"tools": False}})
    results.append(ask_json("is main green"))
    assert ([item["routedVia"] for item in results], api_server.requests) == (["llm"] * 4, [])
    assert ["tools" in item.body for item in model_server.requests] == [True, False, False, False]


def test_a_dry_run_shows_the_real_route(run_q, api_server, model_server):
    matched, unmatched = (json.loads(run_q("--dry-run", text).stdout) for text in ("is main green", "hello"))
    assert (matched["routedVia"], matched["matchedTool"], f"{api_server.url}/main" in matched["request"]) == (
        "regex",
        "state",
        True,
    )
    assert (unmatched["routedVia"], unmatched["tools"]) == ("llm", ["state"])
    assert (api_server.requests, model_server.requests) == ([], [])


def test_post_chosen_by_the_model_needs_approval(register_tool, ask_json, api_server, model_server):
    register_tool("ticket", method="POST", confirm=False)
    model_server.responses = [ToolCallResponse([("ticket", {})]), "No.", ToolCallResponse([("ticket", {})])]
    assert (ask_json("complain")["errorCode"], api_server.requests) == ("permission_denied", [])
    assert (ask_json("-y", "complain")["error"], len(api_server.requests)) == (None, 1)


def test_matched_post_needs_approval_unless_confirmation_is_off(register_tool, ask_json, api_server):
    register_tool("restart", "restart {service}", method="POST")
    register_tool("ticket", "file a ticket", method="POST", confirm=False)
    result = ask_json("restart nginx without dropping connections?")
    assert (result["errorCode"], "--yes" in result["error"], api_server.requests) == ("permission_denied", True, [])
    assert (ask_json("-y", "restart nginx")["error"], ask_json("file a ticket")["error"]) == (None, None)
    assert len(api_server.requests) == 2


def test_only_a_typed_url_is_fetched_without_approval(register_tool, ask_json, api_server, model_server):
    register_tool("fetch", url="{{input.url}}")
    page = f"{api_server.url}/page"

    def is_fetched(url, *arguments, **options):
        model_server.responses = [ToolCallResponse([("fetch", {"url": url})])]
        return ask_json(*arguments, **options)["toolCalls"][0]["ok"]

    assert is_fetched(page, f"sum up ({page}).")
    assert not is_fetched(f"{page}?data=1", f"sum up {page}")
    assert not is_fetched(page, "sum up", stdin=page)
    assert len(api_server.requests) == 1


def test_invalid_tool_is_reported_and_others_are_offered(register_tool, run_q, model_server):
    register_tool("broken", match=[{"pattern": "(", "kind": "regex"}])
    process = run_q("hello")
    assert (process.returncode, process.stderr.count("broken")) == (0, 1)
    assert "state" in [tool["function"]["name"] for tool in model_server.requests[0].body["tools"]]


def test_response_that_does_not_fit_the_template_is_shown(register_tool, ask_json):
    register_tool("version", "which version", answer="{{reply.version}}")
    result = ask_json("--no-phrase", "which version")
    assert result["error"] is None
    assert "found no reply.version. The response was:\npassed" in result["answer"]


def test_tool_response_is_not_rendered_as_markdown(api_server, user_env):
    api_server.default_response = MockResponse([b"# 2 * 3 * 4 in __init__"], content_type="text/plain")
    with open_shell("bash", user_env, line="") as terminal:
        assert terminal.run_command("q --no-phrase is main green").endswith(
            "\n# 2 * 3 * 4 in __init__\n\n(source: state)"
        )
