"""The daemon's log records its lifecycle and requests, and never their content."""

import re
import signal
import socket
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from q.core.environment import Environment
from q.daemon.lifecycle import get_log_path
from q.daemon.log import MAX_LOG_BYTES
from tests.daemon.support import start_client
from tests.support.keep_alive_server import WAIT_FOR_DISCONNECT
from tests.support.server import encode_chat_text
from tests.support.waiting import wait_until

# A real daemon whose command handler has a bug. The exceptions quote the question and a client's secret.
FAILING_DAEMON = """
import socket, sys
from q.daemon.main import run_daemon

def read_token(env):
    raise PermissionError(13, env.variables["DEPLOY_TOKEN"])

def handle_command(arguments, env, host):
    try:
        try:
            read_token(env)
        except OSError as error:
            raise KeyError(arguments) from error
    except KeyError as error:
        if arguments[0] == "uncaught":
            raise
        host.record_error(error)
        return 1

run_daemon(socket.socket(fileno=int(sys.argv[1])), lambda: handle_command)
"""


@pytest.fixture
def log_path(user_env):
    return Path(get_log_path(Environment(user_env, "/", 0)))


def wait_for_log(log_path, pattern):
    """Return the log once it matches `pattern`. A request is logged after its client has exited."""
    wait_until(lambda: log_path.exists() and re.search(pattern, log_path.read_text()))
    return log_path.read_text()


def test_log_records_start_requests_and_stop_without_content(run_q, daemon_process, log_path):
    run_q("what is a quokka", stdin="piped wombat", Q_API_KEY="numbat-4f9a81c2d7")
    assert run_q("-f", "missing-echidna.txt", "summarize").returncode == 1
    run_q("config", "list")
    run_q("daemon", "stop")
    log_text = wait_for_log(log_path, "Stopped: received SIGTERM")
    assert f"[{daemon_process.pid}] INFO Started: version=" in log_text
    assert len(re.findall(r"kind=run outcome=succeeded status=0 duration=\d+ms", log_text)) == 2
    assert "kind=run outcome=failed status=1" in log_text
    assert "kind=run outcome=declined" in log_text
    assert not re.search(r"quokka|wombat|numbat|echidna|The answer|127\.0\.0\.1", log_text)
    assert stat.S_IMODE(log_path.stat().st_mode) == 0o600


def test_log_records_cancellation(user_env, model_server, daemon_process, log_path):
    model_server.responses = [[encode_chat_text("Half\n"), WAIT_FOR_DISCONNECT]]
    with start_client(user_env, "-n", "hi") as client:
        assert client.stdout.readline() == "Half\n"
        client.send_signal(signal.SIGINT)
    assert "Unexpected" not in wait_for_log(log_path, "outcome=cancelled status=130")


def test_log_records_idle_timeout(run_q, model_server, log_path):
    run_q("hi", Q_DAEMON_IDLE="1")
    assert "idle_timeout=1s" in wait_for_log(log_path, "Stopped: idle timeout")


@pytest.mark.parametrize(("mode", "outcome"), [("uncaught", "aborted"), ("reported", "failed status=1")])
def test_log_has_traceback_without_exception_text(mode, outcome, run_q, user_env, model_server, log_path):
    log_path.parent.mkdir(0o700)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(log_path.with_name("daemon.sock")))
        listener.listen()
        command = [sys.executable, "-c", FAILING_DAEMON, str(listener.fileno())]
        with subprocess.Popen(command, env=user_env, pass_fds=[listener.fileno()]) as process:
            try:
                wait_for_log(log_path, "Started")
                run_q(mode, "quokka", DEPLOY_TOKEN="numbat-4f9a81c2d7")
                log_text = wait_for_log(log_path, f"outcome={outcome} error=internal_error")
            finally:
                process.kill()
    assert re.search(
        r"(?s)Unexpected KeyError\n.*in handle_command.*PermissionError \(EACCES\).*in read_token", log_text
    )
    assert not re.search("quokka|numbat", log_text)


def test_full_log_is_rotated_to_one_private_backup(run_q, model_server, log_path):
    backup_path = log_path.with_name("daemon.log.1")
    log_path.parent.mkdir(0o700)
    backup_path.write_text("oldest")
    log_path.write_text("x" * (MAX_LOG_BYTES - 1))
    log_path.chmod(0o644)
    run_q("hi")
    wait_until(lambda: backup_path.exists() and backup_path.stat().st_size == MAX_LOG_BYTES - 1)
    assert "xxx" not in wait_for_log(log_path, "Started")
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in log_path.parent.glob("daemon.log*")}
    assert modes == {"daemon.log": 0o600, "daemon.log.1": 0o600}


def test_daemon_answers_when_log_is_unwritable(run_q, model_server, log_path):
    log_path.mkdir(parents=True)
    assert [run_q("hi").stdout, run_q("hi").stdout] == ["The answer.\n"] * 2
    assert "1 question" in run_q("daemon", "status").stdout


def test_offline_fix_does_not_import_logging(run_q):
    arguments = ["explain", "--command", "gti status", "--status", "127"]
    result = run_q(*arguments, PYTHONPROFILEIMPORTTIME="1")  # no daemon runs yet, so this also starts one
    imported_modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "git status" in result.stdout
    assert "q.diagnosis.fixer" in imported_modules
    assert "logging" not in imported_modules
