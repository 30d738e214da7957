"""`--schema`: stdout is one valid JSON value, or empty."""

import json

import pytest

from tests.support.server import ToolCallResponse, create_error_response

FIELDS = "name, amount float"
SCHEMA = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "amount": {"type": "number"}},
    "required": ["name", "amount"],
    "additionalProperties": False,
}
NAMED_SCHEMA = {"name": "answer", "schema": SCHEMA, "strict": True}
ANSWER = '{"name": "Café", "amount": 19.5}'
INVALID_ANSWER = '{"name": "Café", "amount": "a lot"}'


@pytest.mark.parametrize(
    ("model", "field", "expected"),
    [
        ("local/m", "response_format", {"type": "json_schema", "json_schema": NAMED_SCHEMA}),
        ("perplexity/sonar", "response_format", {"type": "json_schema", "json_schema": NAMED_SCHEMA}),
        ("openai/gpt-6-luna", "text", {"format": {"type": "json_schema", **NAMED_SCHEMA}}),
        ("claude-opus-5-6", "output_config", {"effort": "low", "format": {"type": "json_schema", "schema": SCHEMA}}),
        ("ollama/m", "format", SCHEMA),
        (
            "gemini-3.8-flash",
            "generationConfig",
            {
                "thinkingConfig": {"thinkingLevel": "LOW"},
                "responseMimeType": "application/json",
                "responseJsonSchema": SCHEMA,
            },
        ),
    ],
)
def test_each_protocol_uses_native_structured_output(model, field, expected, run_q, model_server):
    model_server.responses = [f"```json\n{ANSWER}\n```"]
    api_keys = {f"{name}_API_KEY": "the-api-key" for name in ("OPENAI", "ANTHROPIC", "GEMINI", "PERPLEXITY")}
    result = run_q("-m", model, "--schema", FIELDS, "extract", stdin="mail", OLLAMA_HOST=model_server.url, **api_keys)
    assert (result.returncode, result.stdout, result.stderr) == (0, f"{ANSWER}\n", "")
    assert model_server.requests[0].body[field] == expected


def test_invalid_answer_is_corrected_and_every_request_counts(run_q, model_server):
    model_server.responses = ["", INVALID_ANSWER, ANSWER]
    result = json.loads(run_q("--json", "--schema", FIELDS, "extract").stdout)
    assert (result["data"], result["answer"], result["usage"]["inputTokens"]) == (json.loads(ANSWER), ANSWER, 33)
    *_, answer, correction = model_server.requests[-1].body["messages"]
    assert answer["content"] == INVALID_ANSWER
    assert "At $.amount, 'a lot' is not of type 'number'" in correction["content"]


def test_third_invalid_answer_fails_with_empty_stdout(run_q, model_server):
    model_server.default_response = INVALID_ANSWER
    result = run_q("--schema", FIELDS, "extract")
    assert (result.returncode, result.stdout, len(model_server.requests)) == (1, "", 3)
    assert "$.amount" in result.stderr


@pytest.mark.parametrize(
    ("message", "is_cached"),
    [
        ("This response_format type is unavailable now", True),
        ("Invalid schema for response_format 'answer': 'oneOf' is not permitted", False),
        ("Bad request", False),
    ],
)
def test_rejected_native_schema_falls_back_to_instructions(message, is_cached, run_q, model_server):
    model_server.responses, model_server.default_response = [create_error_response(400, {"message": message})], ANSWER
    assert [run_q("--schema", FIELDS, "extract").stdout for _ in range(2)] == [f"{ANSWER}\n"] * 2
    bodies = [request.body for request in model_server.requests]
    assert ["response_format" in body for body in bodies] == [True, False, not is_cached]
    assert json.dumps(SCHEMA) in bodies[1]["messages"][0]["content"]


def test_tools_run_before_native_schema_replaces_them(run_q, model_server):
    model_server.responses = [ToolCallResponse([("dice", {})], "Rolling."), "It is three.", ANSWER]
    assert run_q("-t", "dice", "--schema", FIELDS, "roll").stdout == f"{ANSWER}\n"
    fields = [request.body.keys() & {"tools", "response_format"} for request in model_server.requests]
    assert fields == [{"tools"}, {"tools"}, {"response_format"}]
    assert "<tool_result>" in model_server.requests[-1].body["messages"][1]["content"]


def test_schema_is_read_from_file_or_pipe(run_script, model_server, home_directory, config_path):
    model_server.default_response = ANSWER
    (home_directory / "invoice.json").write_text(json.dumps(SCHEMA), encoding="utf-8-sig")
    script = "q feature format json >&2; q --schema invoice.json extract; q --schema <(cat invoice.json) extract"
    assert run_script(script).stdout == f"{ANSWER}\n" * 2


def test_conversation_is_neither_read_nor_extended(run_script, model_server):
    model_server.default_response = ANSWER
    run_script(f"q first; q --schema '{FIELDS}' second; q third")
    questions = [
        [message["content"] for message in request.body["messages"][1::2]] for request in model_server.requests
    ]
    assert questions == [["first"], ["second"], ["first", "third"]]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["a, b itn"], "column 6"),
        ([""], "No field"),
        (["missing.json"], "'missing.json': No such file"),
        (["/dev/zero"], "exceeds the limit"),
        (["a", "-c"], "cannot be combined"),
    ],
)
def test_invalid_option_is_usage_error_and_sends_nothing(arguments, expected, run_q, model_server):
    result = run_q("--schema", *arguments, "extract")
    assert (result.returncode, result.stdout, model_server.requests) == (2, "", [])
    assert expected in result.stderr


def test_missing_api_key_gives_no_offline_answer(run_q):
    result = run_q("--schema", FIELDS, "what does ls -l do")
    assert (result.returncode, result.stdout) == (1, "")


def test_secret_is_redacted_but_field_names_are_not(run_q, model_server):
    token = "ghp_" + "a1B2" * 9
    model_server.responses = ['{"password": "a", "api_key": 1, "token": ["b"]}']
    result = run_q("--schema", f"password, api_key int: like {token}, token list", "extract")
    body = model_server.requests[0].body
    assert (result.returncode, token in json.dumps(body)) == (0, False)
    assert json.dumps(body["response_format"]["json_schema"]["schema"]) in body["messages"][0]["content"]
    assert json.dumps(body).count("[REDACTED]") == 2


def test_matching_pattern_does_not_bypass_schema(run_q, model_server):
    tool_options = ["--name", "ci", "--desc", "builds", "--url", f"{model_server.url}/ci", "--match", "build status"]
    assert run_q("tools", "add", *tool_options, "--allow-private-network").returncode == 0
    model_server.responses = [ToolCallResponse([("ci", {})]), "passed", ANSWER]
    result = run_q("-m", "openai/gpt-6-luna", "--schema", FIELDS, "build status", OPENAI_API_KEY="the-api-key")
    assert (result.returncode, result.stdout) == (0, f"{ANSWER}\n")
    assert [request.path for request in model_server.requests] == ["/v1/responses", "/ci", "/v1/responses"]
    assert model_server.requests[0].body.keys() >= {"tools", "text"}
