import json
import re

import pytest

from tests.support.recordings import INDEX, load_recording
from tests.support.server import (
    MockResponse,
    ToolCallResponse,
    create_error_response,
    create_text_response,
    encode_sse_events,
)
from tests.support.terminal import open_shell


def list_search_offers(server):
    return [bool(re.search("web_search|googleSearch", json.dumps(item.body.get("tools")))) for item in server.requests]


def test_search_is_offered_until_a_tool_returns(model_id, register_tool, run_script, model_server):
    register_tool()
    model_server.responses = [ToolCallResponse([("state", {})]), "One.", "Two.", ToolCallResponse([("state", {})])]
    run_script(f"q -m {model_id} one; q -m {model_id} two; q -m {model_id} three --web")
    assert list_search_offers(model_server) == (
        [False] * 5 if model_id == "local/any" else [True, False, False, True, True]
    )
    assert ("toolConfig" in model_server.requests[0].body) == ("gemini" in model_id)


def test_tools_take_priority_over_search(register_tool, ask_json, model_server):
    register_tool()
    ask_json("-m", "gemini-2.5-flash-lite", "go")
    model_server.responses = [create_error_response(400, {"message": "function tools are not allowed"})] * 2
    ask_json("-m", "perplexity/sonar", "go")
    assert list_search_offers(model_server) == [False, True, False, True]
    assert ["The state tool" in json.dumps(item.body) for item in model_server.requests] == [True, True, True, False]


@pytest.mark.parametrize(
    ("model_name", "sent"),
    [("gpt-4o-mini-search-preview", "gpt-6-luna"), ("sonar", "perplexity/sonar"), ("sonar-pro", "perplexity/sonar")],
)
def test_a_retired_search_model_still_searches(model_name, sent, config_path, run_q):
    config_path.write_text('{"features": {"web": false}}')
    default_urls = {"OPENAI_BASE_URL": "", "PERPLEXITY_BASE_URL": ""}
    processes = [run_q("--dry-run", "-m", model_name, "news", stdin=text, **default_urls) for text in (None, "private")]
    assert f"is retired, so {sent} answers" in processes[0].stderr
    bodies = [json.loads(process.stdout)["body"] for process in processes]
    assert [(body["model"], "tools" in body) for body in bodies] == [(sent, True), (sent, False)]


def test_web_model_answers_search_questions(config_path, register_tool, ask_json, model_server):
    config_path.write_text('{"webModel": "sonar"}')
    results = [ask_json("a"), ask_json("b", stdin="log"), ask_json("--no-web", "c"), ask_json("-m", "gpt-6-luna", "d")]
    results.append(ask_json("e", PPLX_API_KEY=""))
    register_tool(settings={"webModel": "sonar"})
    results += [ask_json("f"), ask_json("--web", "g")]
    assert "".join(item["provider"][0] for item in results) == "pllollp"


def test_perplexity_result_ids_are_citation_numbers(run_q, model_server):
    results = [{"id": number, "url": f"https://example.com/{number}", "title": "Page"} for number in (7, 2)]
    result_events = encode_sse_events(
        {"type": "response.output_item.done", "item": {"type": "search_results", "results": results}}
    )
    model_server.default_response = MockResponse(
        [*result_events, *create_text_response("/responses", "Yes.[7]").chunks]
    )
    process = run_q("-m", "perplexity/sonar", "is it")
    assert (process.stdout, process.stderr) == (
        "Yes.[7]\n",
        "[2] Page https://example.com/2\n[7] Page https://example.com/7\n",
    )


@pytest.mark.skipif(not INDEX, reason="no recordings")
def test_citation_markers_appear_only_on_a_terminal(run_q, model_server, user_env):
    entry, model_server.default_response, _ = load_recording("anthropic/web.sse")
    assert run_q("-m", "claude-haiku-5-5", "weather").stdout == entry["text"] + "\n"
    with open_shell("bash", user_env, line="") as terminal:
        output = terminal.run_command("q -m claude-haiku-5-5 weather")
    assert ("63°F.[1]" in output, "weekend.[2]" in output) == (True, True)
    assert re.findall(r"(?m)^\[(\d)\] .* (\S+)$", output) == [
        ("1", entry["citations"][0]),
        ("2", entry["citations"][1]),
    ]


def test_citation_marker_is_not_inserted_in_code(model_server, user_env):
    text = "Größer. Run:\n```sh\nls -l\n```\nDone."
    supports = [{"segment": {"text": item}, "groundingChunkIndices": [1]} for item in ("Größer.", "ls -l", "Done.")]
    pages = [{"web": {"uri": f"https://example.com/{name}"}} for name in "ab"]
    grounding = {"groundingChunks": pages, "groundingSupports": supports}
    candidate = {"content": {"parts": [{"text": text}]}, "finishReason": "STOP", "groundingMetadata": grounding}
    model_server.default_response = MockResponse(
        [json.dumps({"candidates": [candidate]}).encode()], content_type="application/json"
    )
    with open_shell("bash", user_env, line="") as terminal:
        lines = terminal.run_command("q -m gemini-3.8-flash --no-stream go").split("\n")
    assert {"Größer.[2] Run:", "ls -l", "Done.[2]", "[2] https://example.com/b"} <= set(lines)
