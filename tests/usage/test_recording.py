"""Every request to a model is recorded, with its counts and nothing else."""

import json
import os
import signal
import subprocess

import pytest

from q.core.environment import Environment
from q.core.events import UsageEvent
from q.usage.counts import UsageCounts, extract_counts
from q.usage.log import read_records
from tests.models.replay import replay_response
from tests.support.programs import BIN_DIRECTORY
from tests.support.server import MockResponse, ToolCallResponse, create_error_response, encode_chat_text
from tests.support.setup_dialog import create_json_response

CHAT_BODY = {"choices": [{"message": {"content": "a"}, "finish_reason": "stop"}]}
CHAT_DETAILS = {"prompt_tokens": 100, "completion_tokens_details": {"reasoning_tokens": 5}}


@pytest.fixture
def log_path(home_directory):
    (home_directory / ".local/state/q").mkdir(parents=True)
    return home_directory / ".local/state/q/usage.jsonl"


def read_outcomes(log_path):
    records = read_records(Environment({"XDG_STATE_HOME": str(log_path.parent.parent)}, "/", 0))
    return [(record.has_failed, record.is_metered, record.counts.input_tokens) for record in records]


@pytest.mark.parametrize(
    ("provider", "body", "expected"),
    [
        (
            "openai",
            {
                "output": [{"type": "web_search_call", "action": {"type": name}} for name in ("search", "open_page")],
                "usage": {
                    "input_tokens": 100,
                    "output_tokens": 20,
                    "output_tokens_details": {"reasoning_tokens": 5},
                    "input_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 30},
                },
            },
            (100, 20, 60, 30, 5, 1),
        ),
        (
            "perplexity",
            {
                "output": [],
                "usage": {
                    "input_tokens": 100,
                    "output_tokens": 20,
                    "input_tokens_details": {"cache_read_input_tokens": 60, "cache_creation_input_tokens": 30},
                },
            },
            (100, 20, 60, 30),
        ),
        (
            "anthropic",
            {
                "content": [],
                "stop_reason": "end_turn",
                "usage": {
                    "input_tokens": 10,
                    "cache_read_input_tokens": 60,
                    "cache_creation_input_tokens": 30,
                    "output_tokens": 20,
                    "output_tokens_details": {"thinking_tokens": 5},
                    "server_tool_use": {"web_search_requests": 2},
                },
            },
            (100, 20, 60, 30, 5, 2),
        ),
        (
            "google",
            {
                "candidates": [{"finishReason": "STOP", "groundingMetadata": {"webSearchQueries": ["a"]}}],
                "usageMetadata": {
                    "promptTokenCount": 100,
                    "cachedContentTokenCount": 60,
                    "candidatesTokenCount": 15,
                    "thoughtsTokenCount": 5,
                },
            },
            (100, 20, 60, 0, 5, 1),
        ),
        (
            "groq",
            {
                **CHAT_BODY,
                "usage": {
                    **CHAT_DETAILS,
                    "completion_tokens": 20,
                    "total_tokens": 120,
                    "prompt_tokens_details": {"cached_tokens": 60},
                },
            },
            (100, 20, 60, 0, 5),
        ),
        (
            "xai",
            {**CHAT_BODY, "usage": {**CHAT_DETAILS, "completion_tokens": 15, "total_tokens": 120}},
            (100, 20, 0, 0, 5),
        ),
        (
            "local",
            {**CHAT_BODY, "usage": {"prompt_tokens": -1, "completion_tokens": 1e30, "prompt_tokens_details": 3}},
            (),
        ),
    ],
)
def test_each_protocol_reports_detailed_counts(provider, body, expected, model_server):
    result = replay_response(model_server, provider, create_json_response(body))
    assert (result.error, extract_counts(result.filter_events(UsageEvent)[-1])) == (None, UsageCounts(*expected))


def test_retries_tool_rounds_and_failures_are_recorded(run_q, model_server, log_path):
    model_server.responses = [
        create_error_response(503, {"message": "busy"}, retry_after="0"),
        ToolCallResponse([("dice", {})]),
        "private answer",
        MockResponse([encode_chat_text("private and incomplete")]),
    ]
    assert json.loads(run_q("--json", "-t", "dice", "private question").stdout)["usage"]["inputTokens"] == 22
    assert run_q("private question").returncode == 1
    assert run_q("--dry-run", "private question").returncode == 0
    assert read_outcomes(log_path) == [
        (True, True, 0),
        (False, True, 11),
        (False, True, 11),
        (True, False, 0),
    ]
    assert "private" not in log_path.read_text()
    assert log_path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("create_obstacle", [os.mkdir, os.mkfifo, lambda path: path.symlink_to("missing/usage")])
def test_unwritable_log_does_not_affect_question(create_obstacle, run_q, model_server, log_path):
    create_obstacle(log_path)
    result = run_q("hello")
    assert (result.returncode, result.stdout, result.stderr) == (0, "The answer.\n", "")


def test_question_imports_neither_prices_nor_validator(run_q, model_server):
    imports = run_q(
        "-m", "openai/gpt-6-luna", "hello", OPENAI_API_KEY="key", PYTHONPROFILEIMPORTTIME="1", Q_DAEMON="off"
    ).stderr
    assert ("q.usage.log" in imports, "genai_prices" in imports, "jsonschema" in imports) == (True, False, False)


def test_request_is_recorded_if_reader_closes_pipe(run_script, model_server, log_path):
    model_server.responses = [MockResponse([encode_chat_text("line\n"), 0.02] * 1000)]
    assert run_script("q hello | head -n 1").stdout == "line\n"
    assert read_outcomes(log_path) == [(True, False, 0)]


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_request_is_recorded_if_q_is_signalled(signal_number, user_env, model_server, log_path):
    model_server.responses = [MockResponse([encode_chat_text("line\n"), 0.02] * 1000)]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([BIN_DIRECTORY / "q", "hello"], env=user_env, start_new_session=True, **streams) as process:
        assert process.stdout.readline() == b"line\n"
        process.send_signal(signal_number)
        process.communicate()
    assert read_outcomes(log_path) == [(True, False, 0)]
