import socket
from pathlib import Path

import psutil
import pytest

from tests.support.programs import BIN_DIRECTORY
from tests.support.waiting import wait_until


def has_exited(start):
    try:
        return psutil.Process(start["pid"]).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def model_path(list_llama_starts, home_directory, run_q):
    """The path of a model that is set up, with its server stopped."""
    path = home_directory / "my models/tiny 1.5.gguf"
    path.parent.mkdir()
    path.write_bytes(b"GGUF")
    assert run_q("model", "local", "my models/tiny 1.5.gguf").returncode == 0
    assert "is stopped" in run_q("model", "local", "--stop").stderr
    return path


def test_concurrent_questions_start_one_private_server(
    model_path, list_llama_starts, run_script, user_env, home_directory, run_q
):
    user_env["LLAMA_ARG_TOOLS"], user_env["LLAMA_ARG_CTX_SIZE"] = "all", "512"
    # Each `cat` would wait for ever if the server had kept its pipe.
    answers = run_script("for n in 1 2 3 4; do q --no-context hi 2>&1 | cat > out$n & done; wait; cat out?").stdout
    assert answers.count("I am tiny-1.5.\n") == 4
    first, second = list_llama_starts()
    assert has_exited(first)
    variables = second["variables"]
    assert (second["host"], variables["LLAMA_ARG_CTX_SIZE"]) == ("127.0.0.1", "512")
    assert "LLAMA_ARG_TOOLS" not in variables
    assert (variables["LLAMA_ARG_AGENT"], variables["LLAMA_ARG_MCP_SERVERS_CONFIG"]) == ("0", "")
    assert Path(variables["XDG_CONFIG_HOME"]).parent == home_directory / "run/q/llama"
    assert variables["LLAMA_API_KEY"] not in " ".join(second["argv"]) + run_q("--dry-run", "hi").stdout
    assert not [path for path in (home_directory / "run/q").rglob("*") if path.stat().st_mode & 0o077]
    assert (run_q("hi").stderr, len(list_llama_starts())) == ("", 2)
    assert "server is running" in run_q("doctor").stdout
    assert run_q("model", "list").stdout.split(None, 1) == ["gguf/tiny-1.5", f"{model_path}\n"]


def test_server_exits_only_when_idle_and_restarts(model_path, list_llama_starts, run_q):
    run_q("config", "set", "localIdleSeconds", "1")
    assert run_q("answer", "slowly").stdout == "I am tiny-1.5.\n"
    wait_until(lambda: has_exited(list_llama_starts()[1]))
    assert run_q("hi").stdout == "I am tiny-1.5.\n"
    assert len(list_llama_starts()) == 3


def test_server_restarts_on_free_port_after_crash(model_path, list_llama_starts, run_q):
    run_q("hi")
    psutil.Process(list_llama_starts()[1]["pid"]).kill()
    wait_until(lambda: "starts when you ask" in run_q("doctor").stdout)
    with socket.create_server(("127.0.0.1", list_llama_starts()[1]["port"])):
        assert run_q("hi").stdout == "I am tiny-1.5.\n"
    assert list_llama_starts()[2]["variables"]["LLAMA_API_KEY"] != list_llama_starts()[1]["variables"]["LLAMA_API_KEY"]


def test_question_bypasses_proxy_and_gateway(model_path, run_q, model_server, user_env):
    del user_env["Q_MODEL"]
    assert run_q("hi", http_proxy=model_server.url, no_proxy="example.com").stdout == "I am tiny-1.5.\n"
    assert model_server.requests == []


def test_only_a_question_starts_server(model_path, list_llama_starts, run_q):
    for arguments in ("--dry-run hi", "model", "model list", "doctor", "-l"):
        run_q(*arguments.split())
    assert len(list_llama_starts()) == 1


@pytest.mark.parametrize(
    ("content", "expected_fragment"),
    [(None, "There is no file"), (b"<html>", "not a GGUF"), (b"GGUF broken", "(failed to read header)")],
)
def test_invalid_model_file_leaves_config_unchanged(
    content, expected_fragment, list_llama_starts, run_q, home_directory, config_path
):
    if content:
        (home_directory / "x.gguf").write_bytes(content)
    process = run_q("model", "local", "./x.gguf")
    assert (process.returncode, config_path.exists()) == (1, False)
    assert expected_fragment in process.stderr


def test_missing_program_or_file_is_named(model_path, run_q):
    for arguments in (["hi"], ["doctor"], ["model", "local"]):
        process = run_q(*arguments, PATH=str(BIN_DIRECTORY))
        assert (process.returncode, "brew install llama.cpp" in process.stdout + process.stderr) == (1, True)
    model_path.unlink()
    assert f"{model_path} does not exist" in run_q("hi").stderr
    assert "no local model other" in run_q("model", "set", "gguf/other").stderr
