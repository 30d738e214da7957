import re
import ssl
import subprocess

import psutil
import pytest
import trustme

from tests.support.keep_alive_server import KeepAliveServer
from tests.support.programs import BIN_DIRECTORY


@pytest.fixture(scope="session")
def shared_daemon():
    """Override the shared fixture: each of these tests starts its own daemon."""


@pytest.fixture
def user_env(user_env, home_directory):
    del user_env["Q_DAEMON"]
    yield user_env
    subprocess.run(
        [BIN_DIRECTORY / "q", "daemon", "stop"], env=user_env, cwd=home_directory, capture_output=True, check=True
    )


@pytest.fixture
def model_server(user_env, home_directory):
    authority, tls_context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls_context)
    authority.cert_pem.write_to_path(home_directory / "ca.pem")
    with KeepAliveServer(tls_context) as server:
        user_env.update(
            Q_BASE_URL=f"{server.url}/v1", Q_MODEL="test-model", SSL_CERT_FILE=str(home_directory / "ca.pem")
        )
        yield server


@pytest.fixture
def find_daemon(run_q):
    """A function that returns the process which `q daemon status` names, or None."""

    def find_process():
        match = re.search(r"is running: pid (\d+)", run_q("daemon", "status").stdout)
        return match and psutil.Process(int(match[1]))

    return find_process


@pytest.fixture
def daemon_process(run_q, model_server, find_daemon):
    """The daemon, after two questions: one that started it, and one that it answered."""
    assert [run_q("hi").stdout, run_q("hi").stdout] == ["The answer.\n"] * 2
    model_server.requests.clear()
    return find_daemon()
