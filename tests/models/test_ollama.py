import json

import pytest

from q.models.ollama_server import build_native_url, parse_ollama_host
from tests.support.server import MockResponse, create_error_response
from tests.support.setup_dialog import create_json_response

OVERFLOW_RESPONSE = create_error_response(400, "the input length exceeds the context length")


def create_chat_response(**message):
    events = [{"message": message, "done": False}, {"done": True, "done_reason": "stop"}]
    return MockResponse([f"{json.dumps(event)}\n".encode() for event in events], content_type="application/x-ndjson")


def create_details_response(context_tokens, *capabilities):
    model_info = {"general.architecture": "llama", "llama.context_length": context_tokens}
    return create_json_response({"model_info": model_info, "capabilities": ["completion", *capabilities]})


def list_context_sizes(server):
    return [request.body["options"]["num_ctx"] for request in server.requests if request.path == "/api/chat"]


@pytest.fixture
def ollama_server(model_server, user_env):
    del user_env["Q_BASE_URL"]
    user_env.update(OLLAMA_HOST=model_server.url, Q_MODEL="ollama/m")
    model_server.default_response = create_chat_response(content="The answer.")
    return model_server


@pytest.mark.parametrize(
    ("value", "expected_url"),
    [
        (":11434", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ("[::]", "http://[::1]:11434"),
        ("[::]:8000", "http://[::1]:8000"),
        ("::1", "http://[::1]:11434"),
        ("host/path/", "http://host:11434/path"),
        ("host:8000/path", "http://host:8000/path"),
        ("host:99999", "http://host:11434"),
        ("http://host", "http://host:80"),
        ("https://user:pass@host/a", "https://user:pass@host:443/a"),
        (' "host" ', "http://host:11434"),
        ("ollama.com", "https://ollama.com:443"),
    ],
)
def test_ollama_host_is_parsed_as_ollama_does(value, expected_url):
    assert parse_ollama_host(value) == expected_url


@pytest.mark.parametrize("base_url", ["http://host/a", "http://host/a/v1", "http://host/a/v1/"])
def test_native_url_omits_v1(base_url):
    assert build_native_url(base_url, "/api/chat") == "http://host/a/api/chat"


def test_request_forbids_truncation_and_sizes_context(ollama_server, run_q):
    assert [run_q("hi", stdin=text).stdout for text in (None, "word " * 6000)] == ["The answer.\n"] * 2
    assert {(request.body["truncate"], request.body["shift"]) for request in ollama_server.requests} == {(False, False)}
    assert list_context_sizes(ollama_server) == [8192, 16384]


def test_context_is_enlarged_before_input_is_shortened(ollama_server, run_q):
    ollama_server.responses = [OVERFLOW_RESPONSE, create_details_response(20_000), OVERFLOW_RESPONSE]
    process = run_q("hi", stdin="1\n2\n" * 3000)
    assert (process.returncode, "without part of the input" in process.stderr) == (0, True)
    assert list_context_sizes(ollama_server) == [8192, 20_000, 20_000]
    first, _, second, third = (request.body.get("messages") for request in ollama_server.requests)
    assert first == second != third


def test_context_is_reduced_if_memory_is_insufficient(ollama_server, run_q):
    ollama_server.responses = [create_error_response(500, "model requires more system memory than is available")]
    assert run_q("hi").stdout == "The answer.\n"
    assert list_context_sizes(ollama_server) == [8192, 4096]


@pytest.mark.parametrize(("capabilities", "expected_status"), [(["vision"], 0), ([], 1)])
def test_image_is_sent_only_to_model_with_vision(capabilities, expected_status, ollama_server, run_q, home_directory):
    (home_directory / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(20))
    ollama_server.responses = [create_details_response(8192, *capabilities)]
    process = run_q("-f", "a.png", "look")
    assert (process.returncode, "cannot take the image" in process.stderr) == (expected_status, not capabilities)
    assert len(list_context_sizes(ollama_server)) == len(capabilities)


def test_tool_result_follows_its_call(ollama_server, run_q):
    call = {"id": "call_1", "function": {"name": "dice", "arguments": {"sides": 8}}}
    ollama_server.responses = [create_chat_response(content="", thinking="Hm.", tool_calls=[call])]
    assert run_q("-t", "dice", "roll").stdout == "The answer.\n"
    *_, call_message, result_message = ollama_server.requests[1].body["messages"]
    assert call_message == {"role": "assistant", "content": "", "thinking": "Hm.", "tool_calls": [call]}
    assert [result_message[name] for name in ("role", "tool_name", "tool_call_id")] == ["tool", "dice", "call_1"]
