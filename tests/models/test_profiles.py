"""What the first request to each provider contains."""

import json

import pytest

from q.core.environment import Environment
from q.core.messages import MediaFile, Message, ToolCall, ToolDefinition, ToolResult
from q.models.catalog import split_model_id
from q.models.endpoint import ModelEndpoint, join_url
from q.models.profiles import get_model_profile
from q.models.request import ModelRequest
from q.models.response_stream import preview_request

TOOLS = [ToolDefinition("dice", "Roll dice.", {"type": "object"}, frozenset())]
QUESTION = Message("user", ["hi"])


def get_profile(model_id, **variables):
    return get_model_profile(*split_model_id(model_id), Environment(variables, "/", 0))


def build_body(model_id, messages=(QUESTION,), **request_fields):
    endpoint = ModelEndpoint(*split_model_id(model_id), "http://127.0.0.1:9")
    request = ModelRequest("system", list(messages), **request_fields)
    return preview_request(endpoint, get_profile(model_id), request)["body"]


@pytest.mark.parametrize(
    ("model_id", "field", "off_value", "on_value"),
    [
        ("ollama/qwen3", "think", False, True),
        ("ollama/gpt-oss:20b", "think", "low", True),
        ("deepseek/deepseek-flash", "thinking", {"type": "disabled"}, {"type": "enabled"}),
        ("groq/openai/gpt-oss-20b", "reasoning_effort", "low", "medium"),
        ("groq/qwen/qwen3.8-27b", "reasoning_effort", "none", "medium"),
        ("openrouter/a/b", "reasoning", {"effort": "none"}, {"effort": "medium"}),
        ("xai/grok-4.3", "reasoning_effort", "none", "medium"),
        ("xai/grok-4.7", "reasoning_effort", "low", "medium"),
        ("nvidia/openai/gpt-oss-20b", "reasoning_effort", "low", "medium"),
        ("mistral/mistral-small-latest", "reasoning_effort", None, "high"),
        ("perplexity/openai/gpt-6-luna", "reasoning", None, {"effort": "medium"}),
        ("llamacpp/any", "chat_template_kwargs", {"enable_thinking": False}, {"enable_thinking": True}),
        ("local/any", "reasoning_effort", None, "medium"),
    ],
)
def test_thinking_is_switched_in_provider_format(model_id, field, off_value, on_value):
    assert [build_body(model_id, think=think).get(field) for think in (False, True)] == [off_value, on_value]


@pytest.mark.parametrize("model_id", ["local/gpt-6-luna", "local/openai/gpt-6-sol"])
@pytest.mark.parametrize("think", [False, True])
def test_gpt_6_gets_tools_with_reasoning_off_in_chat_completions(model_id, think):
    body = build_body(model_id, tools=TOOLS, think=think)
    assert (body["reasoning_effort"], len(body["tools"])) == ("none", 1)


def test_deepseek_gets_reasoning_content_on_every_assistant_message():
    call, result = Message("model", [ToolCall("a", "dice", {})]), Message("tool", [ToolResult("a", "dice", {})])
    history = [QUESTION, call, result, Message("model", ["Four."]), QUESTION]
    messages = build_body("deepseek/deepseek-flash", history, tools=TOOLS, think=True)["messages"]
    assert [bool(message.get("reasoning_content")) for message in messages] == [False, False, True, False, True, False]


@pytest.mark.parametrize(
    ("model_id", "media_type", "expected_part"),
    [
        (
            "mistral/mistral-small-latest",
            "application/pdf",
            {"type": "document_url", "document_url": "data:application/pdf;base64,AA==", "document_name": "a"},
        ),
        (
            "perplexity/sonar",
            "application/pdf",
            {"type": "input_file", "filename": "a", "file_data": "data:application/pdf;base64,AA=="},
        ),
        ("google/gemini-3.8-flash", "image/gif", {"inlineData": {"mimeType": "image/gif", "data": "AA=="}}),
        ("ollama/any", "image/png", ["AA=="]),
    ],
)
def test_media_file_has_provider_format(model_id, media_type, expected_part):
    assert media_type in get_profile(model_id).media_types
    body = build_body(model_id, [Message("user", ["look", MediaFile("a", media_type, "AA==")])])
    assert json.dumps(expected_part) in json.dumps(body)


def test_gemini_alias_combines_tools_and_search():
    assert get_profile("google/gemini-flash-latest").can_search(has_tools=True, think=False)
    assert not get_profile("google/gemini-2.5-flash").can_search(has_tools=True, think=False)
    body = build_body("google/gemini-flash-latest", tools=TOOLS, web_search=True)
    assert body["toolConfig"] == {"includeServerSideToolInvocations": True}


@pytest.mark.parametrize(
    ("model_id", "variables", "expected_tokens"),
    [
        ("openai/gpt-6-luna", {}, 922_000),
        ("local/gpt-6-luna", {}, None),
        ("gguf/any", {}, 16_384),
        ("gguf/any", {"LLAMA_ARG_CTX_SIZE": "512"}, 512),
        ("gguf/any", {"LLAMA_ARG_CTX_SIZE": "0"}, None),
        ("ollama/any", {"OLLAMA_CONTEXT_LENGTH": "many"}, 32_768),
        ("ollama/any", {"OLLAMA_CONTEXT_LENGTH": "65536"}, 65_536),
    ],
)
def test_context_size_is_known(model_id, variables, expected_tokens):
    assert get_profile(model_id, **variables).context_tokens == expected_tokens


@pytest.mark.parametrize(
    ("base_url", "path", "expected_url"),
    [
        ("http://h/v1/", "/models?", "http://h/v1/models"),
        ("http://h/d/?api-version=1", "/chat/completions", "http://h/d/chat/completions?api-version=1"),
        ("http://h?a=1#top", "/m:stream?alt=sse", "http://h/m:stream?a=1&alt=sse"),
    ],
)
def test_path_is_inserted_before_query(base_url, path, expected_url):
    assert join_url(base_url, path) == expected_url


def test_base_url_query_is_sent_but_its_credentials_are_not_shown(run_q, model_server):
    base_url = f"{model_server.url}/openai/deployments/d?api-version=1&api-key=hunter2"
    process = run_q("-d", "hi", Q_BASE_URL=base_url)
    assert model_server.requests[0].path == "/openai/deployments/d/chat/completions?api-version=1&api-key=hunter2"
    assert "api-version=1" in process.stderr
    assert "hunter2" not in process.stderr + run_q("--dry-run", "hi", Q_BASE_URL=base_url).stdout


def test_pattern_match_reports_the_resolved_model(run_q, config_path, model_server):
    tool = {"name": "ci", "description": "CI", "url": model_server.url, "allowPrivateNetwork": True}
    config_path.write_text(json.dumps({"tools": [{**tool, "match": [{"pattern": "^build state$"}]}]}))
    result = json.loads(run_q("--json", "build", "state", Q_MODEL="gpt-4").stdout)
    assert (result["provider"], result["model"]) == ("local", "gpt-4")
    assert model_server.requests[-1].body["model"] == "gpt-4"
    preview = json.loads(run_q("--dry-run", "--json", "build", "state", Q_MODEL="gpt-4").stdout)
    assert preview["model"] == "gpt-4"
