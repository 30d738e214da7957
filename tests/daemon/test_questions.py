"""Clients are isolated from each other, and provider connections are reused, opened early and cancelled."""

import fcntl
import json
import signal
import socket
import sys
import termios

import pytest

from tests.daemon.support import start_client
from tests.support import keyrings
from tests.support.keep_alive_server import CLOSE_CONNECTION, WAIT_FOR_DISCONNECT
from tests.support.server import ModelServer, create_error_response, encode_chat_text
from tests.support.terminal import CTRL_U, open_shell
from tests.support.waiting import wait_until


def test_questions_reuse_one_connection(run_q, model_server, daemon_process):
    connection_count = len(model_server.connections)
    run_q("one"), run_q("two"), run_q("three")
    assert (len(model_server.requests), len(model_server.connections)) == (3, connection_count)


def test_clients_are_isolated(run_q, model_server, daemon_process, home_directory):
    (home_directory / "other").mkdir()
    run_q("hi", Q_API_KEY="first", TZ="AAA-14")
    run_q("hi", Q_API_KEY="second", TZ="BBB+12", cwd=home_directory / "other")
    run_q("hi")
    headers = [request["headers"] for request in model_server.requests]
    assert [fields["authorization"] for fields in headers] == ["Bearer first", "Bearer second", None]
    assert not any(fields["cookie"] for fields in headers)
    first, second = (request["body"]["messages"][0]["content"] for request in model_server.requests[:2])
    assert f"{home_directory}/other" in second
    assert f"{home_directory}/other" not in first
    assert first.partition("Date: ")[2][:10] > second.partition("Date: ")[2][:10]


def test_pooled_connection_is_not_reused_with_other_settings(run_q, model_server, daemon_process):
    assert "certificate" in run_q("hi", SSL_CERT_FILE="").stderr
    assert "through the proxy" in run_q("hi", HTTPS_PROXY="http://127.0.0.1:9").stderr
    assert not model_server.requests
    assert run_q("hi", SSL_CERT_FILE="ca.pem").returncode == 0


def test_config_change_applies_immediately(run_q, daemon_process):
    run_q("feature", "format", "json")
    assert json.loads(run_q("hi").stdout)["answer"] == "The answer."


def test_keyring_is_read_once(run_q, model_server, daemon_process, user_env, home_directory):
    user_env.update(keyrings.get_keyring_variables("FileKeyring"), OPENAI_BASE_URL="http://127.0.0.1:9")
    (home_directory / "keyring.json").write_text('{"groq": "from-keyring"}')
    run_q("config", "set", "baseUrls.groq", user_env["Q_BASE_URL"])
    first, second = (run_q("-m", "groq/x", "hi", PYTHONPROFILEIMPORTTIME="1") for _ in range(2))
    assert [" keyring.core" in result.stderr for result in (first, second)] == [True, False]
    assert [request["headers"]["authorization"] for request in model_server.requests] == ["Bearer from-keyring"] * 2
    assert run_q("-m", "groq/x", "hi", **keyrings.get_keyring_variables("LockedKeyring")).returncode == 1


def test_rejected_cached_api_key_is_read_again(run_q, daemon_process, user_env, home_directory):
    user_env.update(keyrings.get_keyring_variables("FileKeyring"))
    with ModelServer() as provider:
        for key, replies in (("old", []), ("new", [create_error_response(401, "no")])):
            (home_directory / "keyring.json").write_text(json.dumps({"openai": key}))
            provider.responses = replies
            result = run_q("-m", "openai/x", "hi", OPENAI_BASE_URL=provider.url)
            assert (result.stdout, result.stderr) == ("The answer.\n", "")
    assert [request.headers["authorization"][7:] for request in provider.requests] == ["old", "old", "new"]


def test_first_question_sends_api_key_to_daemon(run_q, model_server, user_env, home_directory):
    user_env.update(
        keyrings.get_keyring_variables("FileKeyring"), Q_MODEL="", Q_BASE_URL="", PYTHONPROFILEIMPORTTIME="1"
    )
    (home_directory / "keyring.json").write_text('{"groq": "from-keyring"}')
    run_q("config", "set", "baseUrls.groq", f"{model_server.url}/v1")
    run_q("hi")
    wait_until(lambda: len(model_server.connections) == 2)
    assert " keyring.core" not in run_q("hi").stderr
    assert model_server.requests[1]["headers"]["authorization"] == "Bearer from-keyring"


def test_closed_connection_is_replaced_silently(run_q, model_server, daemon_process):
    model_server.drop_connections()
    idle_result = run_q("-d", "hi")
    model_server.responses = [CLOSE_CONNECTION]
    racing_result = run_q("-d", "hi")
    assert [result.stdout for result in (idle_result, racing_result)] == ["The answer.\n"] * 2
    assert "again" not in idle_result.stderr + racing_result.stderr


def test_tool_get_reuses_connection_and_post_is_not_retried(run_q, model_server, daemon_process):
    for method in ("get", "post"):
        tool_options = [
            "--name",
            method,
            "--desc",
            "x",
            "--url",
            model_server.url,
            "--method",
            method,
            "--match",
            method,
        ]
        run_q("tools", "add", *tool_options, "--allow-private-network", "--no-confirm")
    connection_count = len(model_server.connections)
    assert [run_q("get", "--no-phrase").returncode for _ in range(2)] == [0, 0]
    assert len(model_server.connections) == connection_count
    model_server.requests.clear()
    model_server.responses = [CLOSE_CONNECTION]
    assert run_q("post", "--no-phrase").returncode == 1
    assert len(model_server.requests) == 1


def test_post_is_not_replayed_after_daemon_loss(user_env, run_q, model_server, daemon_process):
    tool_options = ["--name", "post", "--desc", "x", "--url", model_server.url, "--method", "post", "--match", "post"]
    run_q("tools", "add", *tool_options, "--allow-private-network", "--no-confirm")
    model_server.responses = [[WAIT_FOR_DISCONNECT]]
    with start_client(user_env, "-n", "--json", "post") as client:
        wait_until(lambda: model_server.requests)
        daemon_process.kill()
        assert "incomplete" in json.load(client.stdout)["error"]
        assert client.wait() == 1
    assert len(model_server.requests) == 1


def test_interrupted_or_killed_client_cancels_request(user_env, run_q, model_server, daemon_process):
    for signal_number in (signal.SIGINT, signal.SIGKILL):
        model_server.client_disconnected.clear()
        model_server.responses = [[encode_chat_text("Half\n"), WAIT_FOR_DISCONNECT]]
        with start_client(user_env, "-n", "hi") as client:
            assert client.stdout.readline() == "Half\n"
            client.send_signal(signal_number)
            assert model_server.client_disconnected.wait(20)
    assert run_q("hi").stdout == "The answer.\n"


def test_ctrl_c_exits_while_stdout_is_blocked(user_env, model_server, daemon_process):
    model_server.responses = [[*[encode_chat_text("x" * 999 + "\n")] * 600, WAIT_FOR_DISCONNECT]]
    with start_client(user_env, "-n", "hi") as client:
        wait_until(
            lambda: int.from_bytes(fcntl.ioctl(client.stdout, termios.FIONREAD, bytes(4)), sys.byteorder) > 60_000
        )
        client.send_signal(signal.SIGINT)
        assert client.wait(20) == 130


def test_ctrl_c_while_connecting_prints_one_json_object(user_env, daemon_process):
    with socket.create_server(("127.0.0.1", 0)) as silent_server:
        user_env["Q_BASE_URL"] = f"https://127.0.0.1:{silent_server.getsockname()[1]}/v1"
        with start_client(user_env, "-n", "--json", "hi") as client, silent_server.accept()[0]:
            client.send_signal(signal.SIGINT)
            assert json.load(client.stdout)["error"] == "Interrupted."


def test_connection_opens_before_stdin_ends(user_env, model_server):
    for step, daemon_setting in (("in the client", "off"), ("starts the daemon", ""), ("in the daemon", "")):
        model_server.drop_connections()
        connection_count = len(model_server.connections)
        with start_client({**user_env, "Q_DAEMON": daemon_setting}, "what is this") as client:
            wait_until(lambda connection_count=connection_count: len(model_server.connections) > connection_count)
            assert client.communicate("late")[0] == "The answer.\n"
        assert model_server.connections.index(model_server.requests[-1]["connection"]) == connection_count
        if step == "starts the daemon":  # the new daemon also connects
            wait_until(lambda connection_count=connection_count: len(model_server.connections) > connection_count + 1)


def test_offline_fix_and_dry_run_open_no_connection(run_q, model_server, find_daemon):
    for _ in range(2):
        assert "git status" in run_q("explain", "--command", "gti status", "--status", "127").stdout
        assert run_q("--dry-run", "hi", stdin="text").returncode == 0
    assert find_daemon()
    assert not model_server.connections


def test_typing_question_in_zsh_connects_without_request(user_env, model_server, find_daemon):
    with open_shell("zsh", user_env) as terminal:
        terminal.run_command("sleep 0 &!; job=$!")
        terminal.send_keys("quit it")
        terminal.wait_for_text("quit it")
        assert find_daemon() is None
        terminal.send_keys(f"{CTRL_U}q wha")
        wait_until(lambda: model_server.connections)
        assert not model_server.requests
        terminal.send_keys(CTRL_U)
        assert terminal.run_command("q what's new") == "The answer."
        assert model_server.connections == [model_server.requests[0]["connection"]]
        assert terminal.run_command("echo $(( job == $! ))") == "1"


@pytest.mark.parametrize("words", ["why", "what broke"])
def test_piped_question_connects_while_producer_runs(words, user_env, model_server, home_directory):
    with open_shell("zsh", user_env, line="") as terminal:
        terminal.send_keys(f"(until [ -e done ]; do sleep 0.05; done; echo log) | q {words}\r")
        wait_until(lambda: model_server.connections)
        assert not model_server.requests
        (home_directory / "done").touch()
        terminal.wait_for_text("The answer.")


def test_wake_runs_no_key_command(run_q, model_server, user_env, home_directory, find_daemon):
    run_q("config", "set", "keyCommands.local", "touch asked; echo key")
    run_q("daemon", "--wake")
    wait_until(lambda: model_server.connections)
    assert not (home_directory / "asked").exists()
