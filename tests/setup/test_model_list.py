import pytest

from tests.support.server import create_error_response
from tests.support.setup_dialog import create_json_response, create_model_list_response


def create_gemini_page(name, method="generateContent", **paging):
    return create_json_response(
        {"models": [{"name": f"models/{name}", "supportedGenerationMethods": [method]}], **paging}
    )


@pytest.mark.parametrize(
    ("variable", "responses", "paths", "ids"),
    [
        ("OPENAI_API_KEY", [create_model_list_response("gpt-9", "other")], ["/v1/models"], "gpt-9 openai/other"),
        (
            "ANTHROPIC_API_KEY",
            [
                create_model_list_response("claude-a", has_more=True, last_id="claude-a"),
                create_model_list_response("claude-b", has_more=False),
            ],
            ["/v1/models", "/v1/models?after_id=claude-a"],
            "claude-a claude-b",
        ),
        (
            "GEMINI_API_KEY",
            [create_gemini_page("embedder", "embedContent", nextPageToken="a&b"), create_gemini_page("gemini-9")],
            ["/v1beta/models", "/v1beta/models?pageToken=a%26b"],
            "gemini-9",
        ),
        (
            "PPLX_API_KEY",
            [create_model_list_response("perplexity/sonar", "xai/grok")],
            ["/v1/models"],
            "perplexity/sonar perplexity/xai/grok",
        ),
    ],
)
def test_list_is_requested_from_provider(variable, responses, paths, ids, hosted_server, run_q):
    hosted_server.responses = list(responses)
    assert run_q("model", "list", **{variable: "a-key"}).stdout.split() == ids.split()
    assert [request.path for request in hosted_server.requests] == paths
    assert all("a-key" in " ".join(request.headers.values()) for request in hosted_server.requests)


def test_gateway_is_listed_without_model_and_paging_ends(model_server, run_q):
    model_server.default_response = create_model_list_response("one\x1b]0;title\x07\n", has_more=True)
    assert run_q("model", "list", Q_MODEL="").stdout == "one\n"


def test_known_ids_are_listed_offline_or_without_api_key(hosted_server, run_q):
    process = run_q("model", "list")
    assert ("gpt-6-luna" in process.stdout, "no API key" in process.stderr, process.returncode) == (True, True, 0)
    output = run_q("model", "list", "gemini", "--offline", GEMINI_API_KEY="a-key").stdout
    assert {line.split()[1] for line in output.splitlines()} == {"Gemini"}
    assert (run_q("model", "list", "nobody").returncode, hosted_server.requests) == (2, [])


@pytest.mark.parametrize(
    ("response", "expected_fragment"),
    [
        (create_error_response(401, "no"), "refused the API key"),
        (create_json_response({"data": [1]}), "list of models"),
        (create_error_response(404, ""), "404"),
    ],
)
def test_failure_has_clear_message(response, expected_fragment, hosted_server, run_q):
    hosted_server.default_response = response
    process = run_q("model", "list", OPENAI_API_KEY="a-key")
    assert (process.returncode, process.stdout) == (1, "")
    assert expected_fragment in process.stderr


@pytest.mark.parametrize(("provider", "variable"), [("ollama", "OLLAMA_HOST"), ("lmstudio", "LMSTUDIO_BASE_URL")])
def test_loopback_server_is_reached_without_proxy(provider, variable, hosted_server, user_env, run_q):
    user_env.update({variable: hosted_server.url, "ALL_PROXY": "http://127.0.0.1:9", "NO_PROXY": "example.com"})
    hosted_server.responses = [create_model_list_response("small")]
    if provider == "ollama":
        hosted_server.default_response = create_json_response({"message": {"content": "The answer."}, "done": True})
    assert run_q("model", "list", provider).stdout == f"{provider}/small\n"
    assert run_q("-m", f"{provider}/small", "hi").stdout == "The answer.\n"
    assert "ALL_PROXY" in run_q("-m", "gpt-6-luna", "hi", OPENAI_API_KEY="a-key").stderr


def test_empty_local_list_has_hint(run_q):
    process = run_q("model", "list", "gguf")
    assert (process.returncode, process.stdout) == (0, "")
    assert "q model local" in process.stderr
