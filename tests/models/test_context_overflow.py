"""A request that exceeds the context is shortened with a notice, and its question is never cut."""

import pytest

from q.core.errors import ContextLengthError
from q.models.catalog import PROVIDERS
from q.models.endpoint import ModelEndpoint
from q.models.provider_errors import ErrorResponse
from tests.models.replay import EMPTY_ENV
from tests.support.server import MockResponse, create_error_response, encode_sse_events

LOG_TEXT = "".join(f"line {number} of the build log\n" for number in range(3000))


def create_overflow_response(context_tokens, request_tokens):
    error = {"type": "exceed_context_size_error", "n_prompt_tokens": request_tokens, "n_ctx": context_tokens}
    return create_error_response(400, {"message": "the request exceeds the available context size", **error})


@pytest.mark.parametrize(
    ("status_code", "message", "context_tokens", "request_tokens"),
    [
        (400, "The number of tokens to keep from the initial prompt is greater than the context length", None, None),
        (500, "It is greater than the context length (n_keep: 9000 >= n_ctx: 4096)", 4096, 9000),
        (400, "the prompt is longer than the context length currently available to the model", None, None),
        (400, "the input length exceeds the context length", None, None),
        (429, "Request too large for m on tokens per min (TPM): Limit 30000, Requested 45000.", 30000, 45000),
        (
            400,
            "This model's maximum context length is 8,192 tokens. Your messages resulted in 9,000 tokens",
            8192,
            9000,
        ),
        (400, "prompt is too long: 210000 tokens > 200000 maximum", 200000, 210000),
        (400, "The input token count (9000) exceeds the maximum number of tokens allowed (8192).", 8192, 9000),
        (400, "Prompt contains 40000 tokens, too large for model with 32768 maximum context length", 32768, 40000),
        (413, "Request body exceeds the limit of 1048576 bytes", None, None),
    ],
)
def test_overflow_message_is_recognized(status_code, message, context_tokens, request_tokens):
    endpoint = ModelEndpoint(PROVIDERS["openai"], "m", "http://127.0.0.1:9")
    error = ErrorResponse(endpoint, EMPTY_ENV, status_code, {"error": message}, {}).create_error()
    assert isinstance(error, ContextLengthError)
    assert (error.context_tokens, error.request_tokens) == (context_tokens, request_tokens)
    assert message.rstrip(".") in error.message


def test_input_is_shortened_to_reported_context_size(run_q, model_server, profile_cache_path):
    model_server.responses = [create_overflow_response(8192, 20_000)]
    process = run_q("what failed", stdin=LOG_TEXT)
    first_content, second_content = (request.last_message_content for request in model_server.requests)
    assert 0.2 < len(second_content) / len(first_content) < 8192 / 20_000
    assert (process.returncode, second_content.startswith("what failed")) == (0, True)
    assert "without part of the input" in process.stderr
    assert '"context_tokens": [8192' in profile_cache_path.read_text()


def test_notice_names_every_omitted_part(run_script, model_server):
    model_server.responses = ["One.", create_error_response(400, {"code": "context_length_exceeded"})]
    assert "without older turns and part of the input" in run_script("q one; seq 9000 | q two").stderr


def test_oversized_question_is_an_error(run_q, model_server):
    model_server.default_response = create_overflow_response(512, 5000)
    process = run_q("word " * 5000)
    assert (process.returncode, len(model_server.requests), "too long" in process.stderr) == (1, 1, True)


@pytest.mark.parametrize(("input_tokens", "is_reported"), [(4096, True), (20_000, False)])
def test_truncation_by_server_is_reported(input_tokens, is_reported, run_q, model_server):
    choice = {"delta": {"content": "Done."}, "finish_reason": "stop"}
    event = {"choices": [choice], "usage": {"prompt_tokens": input_tokens}}
    model_server.default_response = MockResponse(encode_sse_events(event))
    assert ("truncated the input" in run_q("what failed", stdin=LOG_TEXT[:50_000]).stderr) == is_reported
