"""An optional part of a request that the server rejects is adapted, and the adaptation is cached."""

import json
import time

import pytest

from tests.support.server import MockResponse, create_error_response, encode_chat_text, encode_sse_events
from tests.support.setup_dialog import create_json_response, create_model_list_response

STREAM_OPTIONS_ERROR = create_json_response(
    {
        "detail": [
            {"type": "extra_forbidden", "loc": ["body", "stream_options"], "msg": "Extra inputs are not permitted"}
        ]
    },
    422,
)
GEMINI_QUOTA_ERROR = create_error_response(
    429, {"message": "You exceeded your current quota.", "status": "RESOURCE_EXHAUSTED"}, retry_after="0"
)
GEMINI_MODEL = "gemini-3.5-flash-lite"


def create_rejection(message, status=400):
    return create_error_response(status, {"message": message})


def list_field_values(server, field):
    return [request.body.get(field) for request in server.requests]


@pytest.mark.parametrize(
    ("arguments", "rejection", "field", "rejected_value", "accepted_value"),
    [
        ("-m local/m", STREAM_OPTIONS_ERROR, "stream_options", {"include_usage": True}, None),
        ("-m local/m", create_rejection("Unknown field in request"), "stream_options", {"include_usage": True}, None),
        (
            "-m local/m --think",
            create_rejection("reasoning_effort 'medium' is not supported. Must be one of (none, high)"),
            *("reasoning_effort", "medium", "high"),
        ),
        ("-m local/m --think", create_rejection('"m" does not support thinking'), "reasoning_effort", "medium", None),
        (
            "-m openrouter/a/b",
            create_rejection("Reasoning is mandatory for this endpoint and cannot be disabled."),
            *("reasoning", {"effort": "none"}, {"effort": "low"}),
        ),
        (
            "-m gpt-6-luna --think",
            create_rejection("Your organization must be verified to generate reasoning summaries."),
            *("reasoning", {"effort": "medium", "summary": "auto"}, {"effort": "medium"}),
        ),
        (
            "-m gpt-6-luna",
            create_rejection("Your organization must be verified to stream this model."),
            *("stream", True, False),
        ),
        (
            "-m gpt-6-luna -t dice",
            create_rejection("Unknown parameter: 'include'."),
            "include",
            ["reasoning.encrypted_content"],
            None,
        ),
        (
            "-m local/deployment -t dice",
            create_rejection("Function tools with reasoning_effort are not supported. Set reasoning_effort to 'none'."),
            *("reasoning_effort", None, "none"),
        ),
        (
            "-m claude-haiku-5-5",
            create_rejection("max_tokens: 16000 > 8192, which is the maximum allowed number of output tokens"),
            *("max_tokens", 16000, 8192),
        ),
        (
            f"-m {GEMINI_MODEL}",
            create_rejection("Thinking level MINIMAL is not supported for this model."),
            "generationConfig",
            *({"thinkingConfig": {"thinkingLevel": level}} for level in ("MINIMAL", "LOW")),
        ),
        (f"-m {GEMINI_MODEL}", GEMINI_QUOTA_ERROR, "tools", [{"googleSearch": {}}], None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_rejected_option_is_adapted_once(
    arguments, rejection, field, rejected_value, accepted_value, all_providers, run_q
):
    all_providers.responses = [rejection]
    assert [run_q(*arguments.split(), "hi").stdout for _ in range(2)] == ["The answer.\n"] * 2
    assert list_field_values(all_providers, field) == [rejected_value, accepted_value, accepted_value]


def test_adaptations_accumulate(all_providers, run_q):
    all_providers.responses = [STREAM_OPTIONS_ERROR, create_rejection("System role not supported", 500)]
    assert [run_q("--no-context", "hi").returncode for _ in range(2)] == [0, 0]
    first_body, *_, last_body = (request.body for request in all_providers.requests)
    assert (len(all_providers.requests), "stream_options" in last_body) == (4, False)
    assert last_body["messages"] == [{"role": "user", "content": f"{first_body['messages'][0]['content']}\n\nhi"}]


def test_adaptation_that_did_not_help_is_undone(all_providers, run_q):
    all_providers.responses = [create_rejection("function tools are not allowed")] * 2
    first_process, second_process = (run_q("-m", "gpt-6-luna", "-t", "dice", "hi") for _ in range(2))
    tool_types = [[tool["type"] for tool in tools] for tools in list_field_values(all_providers, "tools")]
    assert tool_types == [["function", "web_search"], ["function"], ["web_search"], ["web_search"]]
    assert "Asking again without tools" in first_process.stderr
    assert "does not accept tools" in second_process.stderr


def test_parts_that_cause_the_same_error_are_removed_together(all_providers, run_q):
    all_providers.responses = [create_rejection("Unknown field in request")] * 3
    assert run_q("-m", "grok-4.3", "hi").stdout == "The answer.\n"
    assert set(all_providers.requests[-1].body) == {"model", "stream", "messages"}


def test_error_about_thinking_blocks_is_not_cached(all_providers, run_q, profile_cache_path):
    all_providers.responses = [create_rejection("A final assistant message must start with a thinking block")]
    assert (run_q("-m", "claude-haiku-5-5", "--think", "hi").returncode, profile_cache_path.exists()) == (0, False)


def test_rejected_tool_schema_is_not_cached(all_providers, run_q, profile_cache_path):
    all_providers.responses = [create_rejection("Invalid schema for function 'dice': anyOf is not supported")]
    assert (run_q("-t", "dice", "hi").returncode, profile_cache_path.exists()) == (0, False)


def test_dropped_thinking_is_reported_every_time(all_providers, run_q):
    all_providers.responses = [create_rejection("m does not support thinking")]
    assert ["the thinking option" in run_q("--think", "hi").stderr for _ in range(2)] == [True, True]


def test_persistent_rejection_ends_with_server_reason_and_caches_nothing(all_providers, run_q, profile_cache_path):
    all_providers.default_response = create_rejection("bad stream_options, reasoning_effort value and tools")
    process = run_q("--think", "-t", "dice", "hi")
    assert (process.returncode, len(all_providers.requests), profile_cache_path.exists()) == (1, 6, False)
    assert "bad stream_options" in process.stderr.splitlines()[-1]


def test_forced_search_is_never_dropped(all_providers, run_q):
    all_providers.responses = [GEMINI_QUOTA_ERROR, "Without search.", *[GEMINI_QUOTA_ERROR] * 3]
    assert run_q("-m", GEMINI_MODEL, "hi").returncode == 0
    assert run_q("-m", GEMINI_MODEL, "--web", "hi").returncode == 1
    assert list_field_values(all_providers, "tools")[2:] == [[{"googleSearch": {}}]] * 3


def test_ordinary_rate_limit_does_not_disable_search(all_providers, run_q):
    all_providers.responses = [GEMINI_QUOTA_ERROR] * 2
    assert [run_q("-m", GEMINI_MODEL, "hi").returncode for _ in range(2)] == [0, 0]
    assert [bool(tools) for tools in list_field_values(all_providers, "tools")] == [True, False, False, True]


def test_low_credit_lowers_output_limit_for_one_question(all_providers, run_q):
    message = "This request requires more credits, or fewer max_tokens. You requested 65536, but can only afford 1782."
    all_providers.responses = [create_rejection(message, 402)]
    assert "a limit of 1,782 output tokens" in run_q("-m", "openrouter/a/b", "hi").stderr
    assert run_q("-m", "openrouter/a/b", "hi").returncode == 0
    assert list_field_values(all_providers, "max_tokens") == [None, 1782, None]


def test_gateway_that_requires_reasoning_content_gets_it(all_providers, run_script):
    all_providers.responses = [
        "One.",
        create_rejection("The reasoning_content in the thinking mode must be passed back"),
    ]
    assert run_script("q one; q two").stdout == "One.\nThe answer.\n"
    assert all_providers.requests[-1].body["messages"][2]["reasoning_content"] == " "


def test_cache_is_private_and_specific_to_model_and_api_key(all_providers, run_q, profile_cache_path):
    all_providers.responses = [STREAM_OPTIONS_ERROR]
    for variables in ({}, {"Q_MODEL": "other"}, {"Q_API_KEY": "other-key"}, {"Q_BASE_URL": all_providers.url}):
        run_q("hi", **variables)
    assert [bool(value) for value in list_field_values(all_providers, "stream_options")] == [True, False, *[True] * 3]
    assert profile_cache_path.stat().st_mode & 0o777 == 0o600
    assert "the-api-key" not in profile_cache_path.read_text()


@pytest.mark.parametrize(
    ("build_content", "is_rewritten"),
    [
        (
            lambda key: {"version": 1, "profiles": {key: {"omitted_fields": [["stream_options"], time.time() - 1]}}},
            True,
        ),
        (lambda key: {"version": 1, "profiles": {key: {"omitted_fields": [5, time.time() + 600]}}}, True),
        (lambda key: [key], True),
        (lambda key: {"version": 2}, False),
    ],
    ids=["expired", "wrong type", "corrupt", "newer version"],
)
def test_unusable_cache_is_ignored(build_content, is_rewritten, all_providers, run_q, profile_cache_path):
    all_providers.responses = [STREAM_OPTIONS_ERROR, "One.", STREAM_OPTIONS_ERROR]
    run_q("hi")
    (key,) = json.loads(profile_cache_path.read_text())["profiles"]
    profile_cache_path.write_text(content := json.dumps(build_content(key)))
    assert run_q("hi").stdout == "The answer.\n"
    assert (len(all_providers.requests), profile_cache_path.read_text() != content) == (4, is_rewritten)


@pytest.mark.parametrize("is_in_stream", [True, False])
def test_tool_call_that_provider_rejects_is_returned_to_model(is_in_stream, all_providers, run_q):
    generated_call = json.dumps({"name": "dice", "arguments": {"sides": "many"}})
    error = {"message": "sides must be a number", "code": "tool_use_failed", "failed_generation": generated_call}
    in_stream_response = MockResponse([encode_chat_text("Rolling."), *encode_sse_events({"error": error})])
    all_providers.responses = [in_stream_response if is_in_stream else create_error_response(400, error)]
    process = run_q("-m", "groq/openai/gpt-oss-20b", "-t", "dice", "roll")
    assert (process.returncode, process.stdout) == (0, "Rolling.\n\n" * is_in_stream + "The answer.\n")
    *_, call_message, result_message = all_providers.requests[1].body["messages"]
    assert call_message["tool_calls"][0]["function"] == {"name": "dice", "arguments": '{"sides": "many"}'}
    assert "sides must be a number" in result_message["content"]
    assert all(list_field_values(all_providers, "tools"))


def test_repeatedly_rejected_tool_call_is_an_error(all_providers, run_q):
    all_providers.default_response = create_error_response(400, {"message": "bad call", "code": "tool_use_failed"})
    process = run_q("-t", "dice", "roll")
    assert (process.returncode, len(all_providers.requests), "bad call" in process.stderr) == (1, 3, True)


@pytest.mark.parametrize("reason", ["max_messages", "reasoning_deadline_exceeded"])
def test_incomplete_response_keeps_its_text_and_names_reason(reason, all_providers, run_q):
    end = {"type": "response.incomplete", "response": {"incomplete_details": {"reason": reason}}}
    all_providers.responses = [
        MockResponse(encode_sse_events({"type": "response.output_text.delta", "delta": "Half"}, end))
    ]
    process = run_q("-m", "gpt-6-luna", "hi")
    assert (process.stdout, reason in process.stderr, len(all_providers.requests)) == ("Half\n", True, 1)


def test_missing_default_model_leads_to_model_list(all_providers, run_q):
    gone_response = create_json_response({"title": "Gone", "detail": "It has reached its end of life."}, 410)
    all_providers.responses = [gone_response, create_model_list_response("meta/new")]
    result = json.loads(run_q("--json", "-m", "nvidia/openai/gpt-oss-20b", "hi").stdout)
    assert result["errorCode"] == "model_not_found"
    assert all(text in result["error"] for text in ("end of life", "nvidia/meta/new", "q model list nvidia"))
