import json

import pytest

from q.models.catalog import PROVIDERS, find_successor
from tests.support.server import (
    CHAT_END,
    MockResponse,
    create_error_response,
    create_text_response,
    encode_chat_text,
    encode_sse_events,
)

MODELS = {
    "gpt-6-luna": ("OPENAI_API_KEY", "/v1/responses", "authorization", "Bearer the-key"),
    "claude-haiku-5-5": ("ANTHROPIC_API_KEY", "/v1/messages", "x-api-key", "the-key"),
    "gemini-3.5-flash-lite": (
        "GEMINI_API_KEY",
        "/v1beta/models/gemini-3.5-flash-lite:streamGenerateContent?alt=sse",
        "x-goog-api-key",
        "the-key",
    ),
    "perplexity/sonar": ("PPLX_API_KEY", "/v1/responses", "authorization", "Bearer the-key"),
    "local/any": ("Q_API_KEY", "/v1/chat/completions", "authorization", "Bearer the-key"),
}


@pytest.fixture
def ask_model(run_q, model_server):
    def run_question(model, *options):
        process = run_q("-m", model, "--json", *options, "hello", **{MODELS[model][0]: "the-key"})
        return process.returncode, json.loads(process.stdout)

    return run_question


@pytest.mark.parametrize("model", MODELS)
def test_each_protocol_answers(model, ask_model, model_server):
    status, result = ask_model(model)
    _, path, header, value = MODELS[model]
    (request,) = model_server.requests
    assert (status, result["answer"], result["usage"]) == (0, "The answer.", {"inputTokens": 11, "outputTokens": 7})
    assert (request.path, request.headers[header]) == (path, value)
    assert "temperature" not in json.dumps(request.body)


@pytest.mark.parametrize(
    ("model", "options", "expected"),
    [
        ("gpt-6-luna", [], {"store": False, "reasoning": {"effort": "none"}, "tools": [{"type": "web_search"}]}),
        ("gpt-6-luna", ["--think", "--no-web"], {"reasoning": {"effort": "medium", "summary": "auto"}, "tools": None}),
        ("claude-haiku-5-5", [], {"thinking": {"type": "disabled"}, "max_tokens": 16000}),
        ("gemini-3.5-flash-lite", [], {"generationConfig": {"thinkingConfig": {"thinkingLevel": "MINIMAL"}}}),
        ("perplexity/sonar", [], {"model": "perplexity/sonar", "reasoning": None, "include": None}),
        ("local/any", [], {"model": "any", "stream_options": {"include_usage": True}, "tools": None}),
    ],
)
def test_request_body_has_expected_fields(model, options, expected, ask_model, model_server):
    ask_model(model, *options)
    assert {name: model_server.requests[0].body.get(name) for name in expected} == expected


@pytest.mark.parametrize(
    ("model", "body"),
    [
        ("gpt-6-luna", {"output": [{"type": "message", "content": [{"type": "output_text", "text": "Whole."}]}]}),
        ("claude-haiku-5-5", {"content": [{"type": "text", "text": "Whole."}], "stop_reason": "end_turn"}),
        (
            "gemini-3.5-flash-lite",
            {"candidates": [{"content": {"parts": [{"text": "Whole."}]}, "finishReason": "STOP"}]},
        ),
        ("local/any", {"choices": [{"message": {"content": "Whole."}}]}),
    ],
)
def test_unstreamed_response_is_parsed(model, body, ask_model, model_server):
    model_server.default_response = MockResponse([json.dumps(body).encode()], content_type="application/json")
    status, result = ask_model(model, "--no-stream")
    assert (status, result["answer"]) == (0, "Whole.")
    assert not model_server.requests[0].body.get("stream")
    assert "stream" not in model_server.requests[0].path


@pytest.mark.parametrize("model", MODELS)
def test_incomplete_stream_is_an_error_and_is_not_retried(model, ask_model, model_server):
    pieces = create_text_response(MODELS[model][1], "Half").chunks
    model_server.default_response = MockResponse(
        pieces[:-1] or encode_sse_events({"candidates": [{"content": {"parts": [{"text": "Half"}]}}]})
    )
    status, result = ask_model(model)
    assert (status, result["answer"], len(model_server.requests)) == (1, "Half", 1)
    assert "cut short" in result["error"]


def test_gemini_unframed_error_is_parsed(ask_model, model_server):
    error = json.dumps({"error": {"code": 400, "message": "Region unsupported"}}, indent=2)
    model_server.default_response = MockResponse(
        [*encode_sse_events({"candidates": [{"content": {"parts": [{"text": "Hi"}]}}]}), error.encode()]
    )
    assert "Region unsupported" in ask_model("gemini-3.5-flash-lite")[1]["error"]


def test_tool_calls_and_citations_are_merged_from_deltas(ask_model, model_server):
    def build_delta(**fields):
        return {"choices": [{"delta": fields}]}

    source = {"url_citation": {"url": "https://example.com/", "title": "Example"}}
    call_response = MockResponse(
        encode_sse_events(
            build_delta(annotations=[source, source]),
            build_delta(tool_calls=[{"index": 0, "function": {"name": "dice", "arguments": '{"sid'}}]),
            build_delta(tool_calls=[{"index": 0, "function": {"name": "dice", "arguments": 'es": 8}'}}]),
            "[DONE]",
        )
    )
    model_server.responses = [call_response]
    status, result = ask_model("local/any")
    assert result["citations"] == [{"number": 1, "url": "https://example.com/", "title": "Example"}]
    assert [(call["tool"], call["input"], call["ok"]) for call in result["toolCalls"]] == [
        ("dice", {"sides": 8}, False)
    ]
    assert status == 1


def test_paused_search_is_resumed(ask_model, model_server):
    search = {"type": "server_tool_use", "id": "s", "name": "web_search"}
    model_server.responses = [
        MockResponse(
            encode_sse_events(
                {"type": "content_block_start", "content_block": {**search, "input": {}}},
                {"type": "content_block_delta", "delta": {"partial_json": '{"query": "q"}'}},
                {"type": "message_delta", "delta": {"stop_reason": "pause_turn"}, "usage": {"output_tokens": 3}},
                {"type": "message_stop"},
            )
        )
    ]
    status, result = ask_model("claude-haiku-5-5")
    assert (status, result["answer"], result["usage"]["outputTokens"]) == (0, "The answer.", 10)
    assert model_server.requests[1].body["messages"][-1] == {
        "role": "assistant",
        "content": [{**search, "input": {"query": "q"}}],
    }


def test_messages_of_one_response_are_separated(ask_model, model_server):
    added_event = encode_sse_events({"type": "response.output_item.added", "item": {"type": "message"}})
    first, second = (
        create_text_response("/responses", "Checking.").chunks,
        create_text_response("/responses", "Done.").chunks,
    )
    model_server.default_response = MockResponse([*added_event, first[0], *added_event, *second])
    assert ask_model("gpt-6-luna")[1]["answer"] == "Checking.\n\nDone."


def test_think_tags_are_removed_from_answer(run_q, model_server):
    model_server.default_response = MockResponse(
        [*map(encode_chat_text, "\n<think>Hmm.</think>Use <think> é\u2028"), CHAT_END]
    )
    assert (run_q("hi").stdout, run_q("hi").stderr) == ("Use <think> é\u2028\n", "")
    assert run_q("--think", "hi").stderr == "Hmm.\n"


def test_rejected_search_is_removed(ask_model, model_server):
    model_server.responses = [create_error_response(400, {"message": "'type' of tool must be 'function'"})]
    assert ask_model("gpt-6-luna")[0] == 0
    assert ["tools" in request.body for request in model_server.requests] == [True, False]


def test_search_is_off_after_text_is_attached(run_script, model_server, user_env):
    user_env["OPENAI_API_KEY"] = "key"
    run_script("q -m gpt-6-luna one; echo log | q -m gpt-6-luna two; q -m gpt-6-luna three; q -m gpt-6-luna four --web")
    assert ["tools" in request.body for request in model_server.requests] == [True, False, False, True]


@pytest.mark.parametrize(
    ("provider", "model", "today", "expected"),
    [
        ("openai", "gpt-4o", "2027-01-14", None),
        ("openai", "gpt-4o", "2027-01-15", "gpt-6-luna"),
        ("openai", "gpt-5-2025-08-07", "2027-01-01", "gpt-6-luna"),
        ("openai", "gpt-5.2", "2027-01-01", None),
        ("anthropic", "claude-sonnet-4-5-20250929", "2027-01-01", "claude-sonnet-5-6"),
        ("local", "gpt-4", "2027-01-01", None),
    ],
)
def test_successor_is_found_only_after_retirement_date(provider, model, today, expected):
    assert find_successor(PROVIDERS[provider], model, today) == expected


@pytest.mark.parametrize(
    ("base_url", "expected_model"),
    [
        ("", "gpt-6-luna"),
        ("https://eu.api.openai.com/v1", "gpt-6-luna"),
        ("https://example.openai.azure.com/openai/v1", "gpt-5-mini"),
        ("http://127.0.0.1:9/v1", "gpt-5-mini"),
    ],
)
def test_retired_model_is_replaced_only_at_provider_url(base_url, expected_model, run_q):
    process = run_q("--dry-run", "-m", "gpt-5-mini", "hi", OPENAI_BASE_URL=base_url)
    assert json.loads(process.stdout)["body"]["model"] == expected_model
    assert ("gpt-5-mini (set by -m) is retired" in process.stderr) == (expected_model != "gpt-5-mini")


@pytest.mark.parametrize(
    ("model", "variable", "url", "expected_model"),
    [
        ("grok-4.3", "XAI_API_KEY", "https://api.x.ai/v1", "grok-4.3"),
        ("groq/openai/gpt-oss-20b", "GROQ_API_KEY", "https://api.groq.com/openai/v1", "openai/gpt-oss-20b"),
        ("Codestral-latest", "MISTRAL_API_KEY", "https://api.mistral.ai/v1", "Codestral-latest"),
        ("deepseek-flash", "DEEPSEEK_API_KEY", "https://api.deepseek.com", "deepseek-flash"),
        ("openrouter/a/b", "OPENROUTER_API_KEY", "https://openrouter.ai/api/v1", "a/b"),
        ("nvidia/meta/x", "NVIDIA_API_KEY", "https://integrate.api.nvidia.com/v1", "meta/x"),
        ("lmstudio/qwen3", "UNUSED", "http://localhost:1234/v1", "qwen3"),
    ],
)
def test_dry_run_shows_provider_url_and_model(model, variable, url, expected_model, run_q):
    process = run_q("--dry-run", "-m", model, "hi", LMSTUDIO_BASE_URL="", **{variable: "the-key"})
    request = json.loads(process.stdout)
    assert (request["url"], request["body"]["model"]) == (f"{url}/chat/completions", expected_model)
    assert "the-key" not in process.stdout


def test_gateway_gets_any_id_and_no_provider_api_key(run_q, model_server):
    run_q("hi", Q_MODEL="openai/gpt-4", OPENAI_API_KEY="the-key")
    run_q("-m", "claude-haiku-5-5", "hi", OPENAI_API_KEY="the-key")
    assert [
        (request.path, request.body["model"], request.headers.get("authorization")) for request in model_server.requests
    ] == [
        ("/v1/chat/completions", "openai/gpt-4", None),
        ("/v1/chat/completions", "claude-haiku-5-5", None),
    ]
