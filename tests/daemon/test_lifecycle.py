"""The daemon starts, exits and is replaced with no visible effect on a question."""

import os
import shutil
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.daemon.support import start_client
from tests.shell.support import is_running
from tests.support.keep_alive_server import WAIT_FOR_DISCONNECT
from tests.support.linux import linux_only
from tests.support.programs import ROOT
from tests.support.server import encode_chat_text
from tests.support.waiting import wait_until


def test_daemon_starts_only_for_question_and_stops_on_command(run_q, model_server, find_daemon):
    run_q("config", "list")
    run_q("hi", Q_DAEMON="off")
    assert find_daemon() is None
    run_q("hi")
    process = find_daemon()
    run_q("hi")
    assert "1 question" in run_q("daemon", "status").stdout
    assert "stopped" in run_q("daemon", "stop").stdout
    assert not is_running(process.pid)
    assert "not running" in run_q("daemon", "stop").stdout


def test_client_imports_no_slow_module(run_q, daemon_process):
    result = run_q("hi", PYTHONPROFILEIMPORTTIME="1")
    imported_modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.stdout == "The answer.\n"
    assert "q.daemon.client" in imported_modules
    assert not imported_modules & {"httpx", "sqlite3", "psutil", "json", "socket", "logging", "q.cli.grammar"}


@linux_only("seeing another process's variables and sockets")
def test_daemon_inherits_no_state_from_client(run_script, model_server, find_daemon, user_env, home_directory):
    user_env["SOME_TOKEN"] = "a value of the first shell"
    assert run_script('mkdir work; cd work; echo "[$(q hi 3>&1 7>file)]"').stdout == "[The answer.]\n"
    process = find_daemon()
    assert (process.cwd(), process.terminal(), os.getsid(process.pid)) == ("/", None, process.pid)
    assert str(home_directory / "work/file") not in [file.path for file in process.open_files()]
    assert "SOME_TOKEN" not in process.environ()
    assert {stat.S_IMODE(path.stat().st_mode) for path in (home_directory / "run/q").iterdir()} == {0o600}


def test_daemon_exits_after_idle_timeout(run_q, model_server, find_daemon, home_directory):
    run_q("hi", Q_DAEMON_IDLE="1")
    pid = int((home_directory / "run/q/daemon.pid").read_text())
    wait_until(lambda: not is_running(pid))
    assert not (home_directory / "run/q/daemon.sock").exists()


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGSTOP])
def test_daemon_restarts_after_kill_or_hang(signal_number, run_q, model_server, daemon_process, find_daemon):
    daemon_process.send_signal(signal_number)
    result = run_q("what is this", stdin="piped text")
    assert (result.returncode, result.stdout, result.stderr) == (0, "The answer.\n", "")
    assert len(model_server.requests) == 1
    wait_until(lambda: not is_running(daemon_process.pid))
    assert find_daemon()


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGSTOP])
def test_replay_after_daemon_loss_preserves_stdin(signal_number, user_env, model_server, daemon_process):
    model_server.responses = [[WAIT_FOR_DISCONNECT]]
    with start_client(user_env, "what is this") as client:
        client.stdin.write("piped text")
        client.stdin.close()
        wait_until(lambda: model_server.requests)
        daemon_process.send_signal(signal_number)
        assert (client.stdout.read(), client.stderr.read(), client.wait()) == ("The answer.\n", "", 0)
    assert "piped text" in str(model_server.requests[1]["body"])


def test_daemon_loss_during_answer_fails_without_replay(user_env, model_server, daemon_process):
    model_server.responses = [[encode_chat_text("Half\n"), WAIT_FOR_DISCONNECT]]
    with start_client(user_env, "-n", "hi") as client:
        assert client.stdout.readline() == "Half\n"
        daemon_process.kill()
        assert (client.stdout.read(), client.wait()) == ("", 1)
        assert "incomplete" in client.stderr.read()
    assert len(model_server.requests) == 1


@pytest.mark.parametrize("obstacle", ["a file in place of its directory", "a path too long for a socket"])
def test_question_is_answered_when_daemon_cannot_start(obstacle, run_q, model_server, home_directory, user_env):
    if "file" in obstacle:
        (home_directory / "run/q").touch()
    else:
        (home_directory / ("x" * 120)).mkdir()
        user_env["XDG_RUNTIME_DIR"] = str(home_directory / ("x" * 120))
    assert [(result.stdout, result.stderr) for result in (run_q("hi"), run_q("hi"))] == [("The answer.\n", "")] * 2


def test_source_change_replaces_daemon(run_q, model_server, find_daemon, user_env, home_directory):
    shutil.copytree(ROOT / "q", home_directory / "lib/q", ignore=shutil.ignore_patterns("__pycache__"))
    user_env["PYTHONPATH"] = str(home_directory / "lib")
    run_q("hi"), run_q("hi")
    old_process = find_daemon()
    prompts_path = home_directory / "lib/q/agent/prompts.py"
    prompts_path.write_text(prompts_path.read_text().replace("an assistant in", "an upgraded assistant in"))
    run_q("hi"), run_q("hi")
    assert ["upgraded" in str(request["body"]) for request in model_server.requests] == [False, False, True, True]
    wait_until(lambda: not is_running(old_process.pid))
    assert "1 question" in run_q("daemon", "status").stdout


@pytest.mark.parametrize("is_started", [False, True])
@linux_only("seeing another process's variables and sockets")
def test_concurrent_questions_get_their_own_answers(is_started, run_q, model_server, home_directory):
    model_server.default_response = lambda body: f"About {body['messages'][-1]['content']}."
    if is_started:
        run_q("hi")
    with ThreadPoolExecutor(50) as pool:
        answers = list(pool.map(lambda number: run_q(f"number {number}"), range(50)))
    assert [(result.stdout, result.stderr) for result in answers] == [
        (f"About number {number}.\n", "") for number in range(50)
    ]

    def list_daemon_pids():
        connections = (
            connection
            for connection in psutil.net_connections("unix")
            if connection.laddr == str(home_directory / "run/q/daemon.sock")
        )
        return {connection.pid for connection in connections}

    wait_until(lambda: len(list_daemon_pids()) == 1)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another user")
def test_daemon_rejects_other_user(daemon_process, home_directory):
    # Relax the modes of the socket and its directory, so that only the peer UID check excludes the other user.
    client_script = (
        "import os, socket; from q.daemon.protocol import open_channel\n"
        "os.chdir('run/q'); os.chmod('.', 0o711); os.chmod('daemon.sock', 0o666); os.seteuid(65534)\n"
        "connection = socket.socket(socket.AF_UNIX); connection.connect('daemon.sock')\n"
        "print(connection.recv(1))\n"
        "open_channel('daemon.sock')"
    )
    result = subprocess.run(
        [sys.executable, "-c", client_script], cwd=home_directory, capture_output=True, text=True, timeout=20
    )
    assert result.stdout == "b''\n"
    assert "expected 65534" in result.stderr


INCOMPATIBLE_PREFIXES = [
    "ulimit -f 100000;",
    "ulimit -n 64;",
    "nice",
    "OPENSSL_CONF=/dev/null",
    "SSL_CERT_FILE=<(cat ca.pem)",
]


@pytest.mark.parametrize("prefix", INCOMPATIBLE_PREFIXES)
def test_incompatible_client_runs_question_itself(prefix, run_script, run_q, daemon_process):
    assert run_script(f"{prefix} q hi").stdout == "The answer.\n"
    assert "1 question" in run_q("daemon", "status").stdout


def test_daemon_with_other_confinement_is_replaced(run_script, run_q, model_server, find_daemon):
    run_script("nice q hi")
    niced_process = find_daemon()
    run_q("hi"), run_q("hi")
    assert find_daemon() != niced_process
    assert "1 question" in run_q("daemon", "status").stdout


def test_replay_preserves_stdin_error(user_env, model_server, daemon_process):
    with start_client(user_env, "sum up") as client:
        assert "Waiting" in client.stderr.readline()
        daemon_process.kill()
        client.stdin.write("\0\1\2" * 4000 + "only the tail")
        client.stdin.close()
        assert "binary" in client.stderr.read()
    assert not model_server.requests


def test_stop_lets_running_answer_finish(user_env, run_q, model_server, daemon_process):
    model_server.responses = [[encode_chat_text("Half\n"), WAIT_FOR_DISCONNECT]]
    with start_client(user_env, "-n", "hi") as client:
        assert client.stdout.readline() == "Half\n"
        assert "accepts no new question" in run_q("daemon", "stop").stdout
        assert client.poll() is None
        client.terminate()
    wait_until(lambda: not is_running(daemon_process.pid))


def test_memory_is_released_after_large_attachment(run_q, model_server, daemon_process):
    assert run_q("what is this", stdin=b"%PDF-1.4" + bytes(19 << 20)).returncode == 0
    wait_until(lambda: not is_running(daemon_process.pid) or daemon_process.memory_info().rss < 70e6)
