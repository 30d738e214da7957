import subprocess

import pytest

from tests.support.api import ApiServer
from tests.support.programs import BIN_DIRECTORY


@pytest.fixture(autouse=True)
def daemon_option_guard(request):
    if request.config.getoption("--daemon"):
        pytest.skip("these tests start their own daemons")


@pytest.fixture(scope="session")
def shared_daemon():
    """Override the shared daemon with None."""


@pytest.fixture
def running_daemon(user_env, home_directory):
    del user_env["Q_DAEMON"]
    subprocess.run([BIN_DIRECTORY / "q", "daemon", "--wake"], env=user_env, cwd=home_directory, check=True)
    yield
    subprocess.run(
        [BIN_DIRECTORY / "q", "daemon", "stop"], env=user_env, cwd=home_directory, capture_output=True, check=True
    )


@pytest.fixture(params=["no-daemon", "daemon"])
def daemon_mode(request):
    if request.param == "daemon":
        request.getfixturevalue("running_daemon")


@pytest.fixture
def api_server():
    with ApiServer() as server:
        yield server
