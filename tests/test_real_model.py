"""`make test-real`: q against real llama.cpp and Ollama servers.

The tests start both from PATH, with the GGUF file in Q_TEST_GGUF. ~/.cache/q-real-model is searched too.
If Q_BASE_URL is set, the protocol tests use that server instead.
"""

import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from tests.support.programs import BIN_DIRECTORY, SEARCH_PATH, report_missing, require_program
from tests.support.server import ModelServer, ToolCallResponse
from tests.support.terminal import KEY_BINDING, PROMPT, open_shell
from tests.support.waiting import wait_until

pytestmark = pytest.mark.real

CACHE_DIRECTORY = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "q-real-model")
PROTOCOL_PATHS = {"local": "/chat/completions", "openai": "/responses", "anthropic": "/messages"}
ANSWER_TIMEOUT_SECONDS = 600  # for a small model on a busy CPU
MAX_OUTPUT_TOKENS = 16
LLAMA_CONTEXT_TOKENS = 2048
OLLAMA_DEFAULT_CONTEXT_TOKENS = 4096
QUESTION = "What is the capital of France? Answer in one word."
LARGE_INPUT = "".join(f"{number * 7919:x} compiled unit {number}\n" for number in range(3000))


@contextmanager
def run_server(command, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def is_healthy(url):
    try:
        return httpx.get(url, trust_env=False).status_code == 200
    except httpx.TransportError:
        return False


@pytest.fixture(scope="module")
def model_path():
    path = Path(os.environ.get("Q_TEST_GGUF") or CACHE_DIRECTORY / "SmolLM2-135M-Instruct.gguf")
    return path if path.exists() else report_missing("A small model, named by Q_TEST_GGUF,")


@pytest.fixture(scope="module")
def llama_program():
    return shutil.which("llama-server", path=f"{SEARCH_PATH}:{CACHE_DIRECTORY}/llama/bin") or report_missing(
        "llama-server"
    )


@pytest.fixture(scope="module")
def llama_url(llama_program, model_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"--alias smol --jinja --threads 1 --parallel 1 --host 127.0.0.1 --port {port}"
    limits = f"--ctx-size {LLAMA_CONTEXT_TOKENS} --n-predict {MAX_OUTPUT_TOKENS}"
    with run_server([llama_program, "--model", model_path, *options.split(), *limits.split()]):
        wait_until(lambda: is_healthy(f"http://127.0.0.1:{port}/health"))
        yield f"http://127.0.0.1:{port}/v1"


@pytest.fixture(scope="module")
def ollama_namespace(model_path):
    """The command prefix that enters the network namespace of a running Ollama, which has no other network."""
    ollama, nsenter, ip = map(require_program, ("ollama", "nsenter", "ip"))
    unshare = [require_program("unshare"), "--map-root-user", "--net"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        report_missing("Support for network namespaces")
    with tempfile.TemporaryDirectory() as directory:
        options = {"env": {"HOME": directory, "PATH": SEARCH_PATH, "OLLAMA_NO_CLOUD": "1"}, "cwd": directory}
        parameters = f"PARAMETER num_predict {MAX_OUTPUT_TOKENS}\nPARAMETER num_thread 1\n"
        Path(directory, "Modelfile").write_text(f"FROM {model_path}\n{parameters}")
        script = '"$0" link set lo up && touch isolated && exec "$1" serve'
        with run_server([*unshare, "sh", "-c", script, ip, ollama], **options) as process:
            wait_until(Path(directory, "isolated").exists)
            prefix = [nsenter, "--target", str(process.pid), "--user", "--net", "--preserve-credentials"]
            wait_until(
                lambda: subprocess.run([*prefix, ollama, "list"], capture_output=True, **options).returncode == 0
            )
            subprocess.run([*prefix, ollama, "create", "smol"], capture_output=True, check=True, **options)
            yield prefix


@pytest.fixture
def ask_model(user_env, home_directory):
    """Return a function that runs `q --json` and returns its result and its stderr."""

    def run_question(*arguments, stdin="", prefix=()):
        process = subprocess.run(
            [*prefix, BIN_DIRECTORY / "q", "--json", "--no-context", *arguments],
            env=user_env,
            cwd=home_directory,
            **({"input": stdin} if stdin else {"stdin": subprocess.DEVNULL}),
            capture_output=True,
            text=True,
            start_new_session=True,
            timeout=ANSWER_TIMEOUT_SECONDS,
        )
        return json.loads(process.stdout), process.stderr

    return run_question


@pytest.fixture
def ask_ollama(ollama_namespace, ask_model, user_env):
    user_env.update(OLLAMA_HOST=":11434", Q_MODEL="ollama/smol")
    return lambda *arguments, **options: ask_model(*arguments, prefix=ollama_namespace, **options)


@pytest.fixture(params=PROTOCOL_PATHS)
def provider_name(request, user_env, monkeypatch):
    """Point `user_env` at a real server, through the protocol of this provider."""
    monkeypatch.setattr("tests.support.terminal.TIMEOUT_SECONDS", ANSWER_TIMEOUT_SECONDS)
    base_url = os.environ.get("Q_BASE_URL", "").rstrip("/") or request.getfixturevalue("llama_url")
    api_key = os.environ.get("Q_API_KEY", "none")
    with httpx.Client(headers={"authorization": f"Bearer {api_key}"}, trust_env=False) as client:
        if client.post(base_url + PROTOCOL_PATHS[request.param], json={}).status_code == 404:
            pytest.skip("the server does not implement this protocol")
        model = os.environ.get("Q_MODEL") or client.get(f"{base_url}/models").json()["data"][0]["id"]
    user_env.update(
        OPENAI_BASE_URL=base_url, ANTHROPIC_BASE_URL=base_url.removesuffix("/v1"), Q_MODEL=f"{request.param}/{model}"
    )
    user_env.update(dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "Q_API_KEY"), api_key))
    if request.param == "local":
        user_env["Q_BASE_URL"] = base_url
    return request.param


@pytest.mark.parametrize("options", [[], ["--no-stream"]])
def test_question_is_answered(options, provider_name, ask_model):
    result, _ = ask_model(*options, QUESTION)
    assert (result["error"], result["provider"]) == (None, provider_name)
    assert result["answer"].strip()
    assert min(result["usage"].values()) > 0


def test_failed_build_is_explained_and_followed_up(provider_name, user_env, home_directory):
    (home_directory / "main.c").write_text("int main(void) { int count = 0; return cuont; }\n")
    (home_directory / "Makefile").write_text(f"main: main.c\n\t{require_program('gcc')} -o main main.c\n")
    with open_shell("bash", user_env) as terminal:
        terminal.run_command("make")
        terminal.send_keys(KEY_BINDING)
        terminal.wait_until(lambda: terminal.screen_text.count(PROMPT) == 3)
        terminal.abandon_line()
        terminal.run_command("q -l 'Which file was that? Answer in one word.' > log")
    text = (home_directory / "log").read_text()
    _, failure, explanation, _, follow_up = json.loads(text[text.rindex("[\n    {") :])
    assert "cuont" in failure["parts"][-1]["text"]
    assert explanation["parts"][0]["text"].strip()
    assert follow_up["parts"][0]["text"].strip()


@pytest.mark.parametrize("options", ["-t dice", ""], ids=["offered", "no longer offered"])
def test_tools_and_history_of_calls_are_accepted(options, provider_name, run_script):
    """The calls come from a mock server, since a small model cannot be relied on to make them."""
    with ModelServer() as mock_server:
        calls = [("dice", {"number": 2}), ("dice", {"sides": 8})]
        mock_server.responses = [ToolCallResponse(calls, "Rolling."), "They are rolled."]
        variables = f"GOOGLE_GEMINI_BASE_URL={mock_server.url} GEMINI_API_KEY=key"
        first_command = f"{variables} q -m gemini/any -t dice roll >/dev/null 2>&1"
        process = run_script(
            f"{first_command}; q -d {options} What was the first total? Answer with one number.; echo $?"
        )
    assert set(re.findall(r"HTTP \d+", process.stderr)) == {"HTTP 200"}
    assert process.stdout.split()[-1] == "0", process.stderr


@pytest.mark.parametrize(
    ("spec", "valid_values"),
    [("ok bool", [{"ok": True}, {"ok": False}]), ('{"enum": ["oui", "non"]}', ["oui", "non"])],
)
def test_llama_cpp_enforces_schema(spec, valid_values, llama_url, ask_model, user_env):
    """Only over Chat Completions: llama.cpp ignores the schema fields of the Responses and Messages protocols."""
    user_env.update(LLAMACPP_BASE_URL=llama_url, Q_MODEL="llamacpp/smol")
    result, stderr = ask_model("-d", "--schema", spec, "Is Paris in France?")
    assert (result["error"], "Asking again" in stderr) == (None, False)
    assert result["data"] in valid_values


def test_llama_cpp_answers_input_larger_than_its_context(llama_url, ask_model, user_env):
    user_env.update(LLAMACPP_BASE_URL=llama_url, Q_MODEL="llamacpp/smol")
    result, stderr = ask_model("Summarize this.", stdin=LARGE_INPUT)
    assert (result["error"], "without part of the input" in stderr) == (None, True)
    assert LLAMA_CONTEXT_TOKENS / 4 < result["usage"]["inputTokens"] < LLAMA_CONTEXT_TOKENS
    assert ask_model(LARGE_INPUT[:20_000])[0]["errorCode"] == "context_length_exceeded"


@pytest.mark.parametrize("options", [[], ["--no-stream"]])
def test_ollama_answers_question(options, ask_ollama):
    result, _ = ask_ollama(*options, QUESTION)
    assert (result["error"], result["provider"], bool(result["answer"].strip())) == (None, "ollama", True)


def test_ollama_answers_without_unsupported_thinking_and_tools(ask_ollama):
    (first_result, first_stderr), (second_result, second_stderr) = (
        ask_ollama("--think", "-t", "dice", QUESTION) for _ in range(2)
    )
    assert (first_result["error"], second_result["error"]) == (None, None)
    assert (first_stderr.count("Asking again"), second_stderr.count("Asking again")) == (2, 0)


def test_ollama_reads_more_than_its_default_context(ask_ollama):
    result, stderr = ask_ollama("Summarize this.", stdin=LARGE_INPUT[:8400])
    assert (result["error"], "too long" in stderr) == (None, False)
    assert result["usage"]["inputTokens"] > OLLAMA_DEFAULT_CONTEXT_TOKENS


def test_ollama_never_truncates_input_larger_than_its_context(ask_ollama, user_env):
    user_env["OLLAMA_CONTEXT_LENGTH"] = "2048"
    result, stderr = ask_ollama("Summarize this.", stdin=LARGE_INPUT)
    assert (result["error"], "without part of the input" in stderr) == (None, True)
    assert result["usage"]["inputTokens"] < 2048
    assert ask_ollama(LARGE_INPUT[:20_000])[0]["errorCode"] == "context_length_exceeded"


def test_ollama_model_without_vision_gets_no_image(ask_ollama, home_directory):
    (home_directory / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(20))
    assert "cannot take the image" in ask_ollama("-f", "a.png", "Describe this.")[0]["error"]


def test_managed_server_is_private_and_restarts(llama_program, model_path, run_q, user_env, home_directory):
    wrapper_path = home_directory / "bin/llama-server"
    wrapper_path.parent.mkdir()
    wrapper_path.write_text(f'#!/bin/sh\nexec "{llama_program}" --threads 1 --n-predict {MAX_OUTPUT_TOKENS} "$@"\n')
    wrapper_path.chmod(0o755)
    user_env["PATH"] = f"{wrapper_path.parent}:{user_env['PATH']}"
    try:
        with model_path.open("rb") as model_file:
            (home_directory / "truncated.gguf").write_bytes(model_file.read(100_000))
        assert "llama-server could not run" in run_q("model", "local", "truncated.gguf").stderr
        run_q("config", "set", "localIdleSeconds", "3")
        assert run_q("model", "local", model_path).returncode == 0
        chat_url = json.loads(run_q("--dry-run", "hi").stdout)["url"]
        assert httpx.post(chat_url, json={}, trust_env=False).status_code == 401
        assert not is_healthy(chat_url.removesuffix("/v1/chat/completions"))  # no web page
        wait_until(lambda: "starts when you ask" in run_q("doctor").stdout)
        result = json.loads(run_q("--json", QUESTION).stdout)
        assert (result["error"], result["provider"], bool(result["answer"])) == (None, "gguf", True)
    finally:
        run_q("model", "local", "--stop")
