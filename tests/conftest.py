import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.programs import BIN_DIRECTORY, SEARCH_PATH, require_program
from tests.support.recordings import INDEX, RECORDINGS_DIRECTORY
from tests.support.server import ModelServer

PROCESS_TIMEOUT_SECONDS = 60

# Property tests are seeded and short by default. HYPOTHESIS_PROFILE=long runs more examples with random seeds.
_COMMON_SETTINGS = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", derandomize=True, max_examples=100, **_COMMON_SETTINGS)
settings.register_profile("long", derandomize=False, max_examples=5_000, print_blob=True, **_COMMON_SETTINGS)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


def run_detached(command, env, cwd, stdin=None):
    """Run `command` in a new session, and return its result with stdout and stderr decoded."""
    result = subprocess.run(
        command,
        env=env,
        cwd=cwd,
        input=stdin.encode() if isinstance(stdin, str) else stdin,
        stdin=subprocess.DEVNULL if stdin is None else None,
        capture_output=True,
        start_new_session=True,
        timeout=PROCESS_TIMEOUT_SECONDS,
    )
    result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
    return result


@pytest.fixture
def home_directory():
    """A temporary home directory, with a path short enough for sockets."""
    path = Path(tempfile.mkdtemp(prefix="q")).resolve()
    yield path
    shutil.rmtree(path, ignore_errors=True)


def pytest_configure():
    """Restore the SIGINT handler. A background job ignores SIGINT, and every q process would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--daemon", action="store_true", help="answer every question in the daemon")
    parser.addoption("--fast", action="store_true", help="run only the tests that start no q process and no terminal")


def is_affected_by_daemon(item):
    """Return True if the test `item` runs q, and has not replaced q's interpreter with a spy."""
    return "user_env" in item.fixturenames and "python_spy" not in item.fixturenames


def is_fast(item):
    """Return True if the test `item` does not use `user_env`, which every q process and terminal needs."""
    return "user_env" not in item.fixturenames


def pytest_collection_modifyitems(config, items):
    for option, is_selected in (("--daemon", is_affected_by_daemon), ("--fast", is_fast)):
        if config.getoption(option):
            config.hook.pytest_deselected(items=[item for item in items if not is_selected(item)])
            items[:] = filter(is_selected, items)


def pytest_terminal_summary(terminalreporter):
    """Report absent recordings. Tests that are parametrized by recording have no cases then, so skips understate it."""
    if not INDEX:
        message = f"The recorded-traffic tests were skipped: {RECORDINGS_DIRECTORY} has no recordings."
        terminalreporter.write_line(message, yellow=True)


@pytest.fixture(scope="session")
def shared_daemon(request):
    """A function that returns the socket path of the daemon that all tests share, or None without --daemon."""
    if not request.config.getoption("--daemon"):
        yield None
        return
    with tempfile.TemporaryDirectory(prefix="q") as directory:
        env = {"HOME": directory, "XDG_RUNTIME_DIR": directory, "LANG": "C.UTF-8"}
        socket_path = Path(directory, "q/daemon.sock")

        def get_socket_path():
            if not socket_path.exists():  # A test of another installation replaces the daemon.
                run_detached([BIN_DIRECTORY / "q", "daemon", "--wake"], env, directory)
            return socket_path

        yield get_socket_path
        run_detached([BIN_DIRECTORY / "q", "daemon", "stop"], env, directory)


@pytest.fixture
def user_env(home_directory, shared_daemon):
    """The environment of a user with no API key and no keyring. Every provider points at a closed loopback port."""
    (home_directory / "run").mkdir(0o700)
    if shared_daemon:
        (home_directory / "run/q").mkdir(0o700)
        (home_directory / "run/q/daemon.sock").hardlink_to(shared_daemon())
    closed_url = "http://127.0.0.1:9"
    return {
        # A test that changes the runtime directory starts its own daemon, which exits after 1 idle second.
        **({"Q_DAEMON_IDLE": "1"} if shared_daemon else {"Q_DAEMON": "off"}),
        "HOME": str(home_directory),
        "PATH": SEARCH_PATH,
        "XDG_RUNTIME_DIR": str(home_directory / "run"),
        "LANG": "C.UTF-8",
        "Q_SUGGEST": "off",  # so that a fix on the screen is the result of the action under test
        "TERM": "xterm-256color",
        "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
        "OPENAI_BASE_URL": f"{closed_url}/v1",
        **dict.fromkeys(("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "PERPLEXITY_BASE_URL"), closed_url),
        **dict.fromkeys(("OLLAMA_HOST", "LMSTUDIO_BASE_URL", "LLAMACPP_BASE_URL", "HF_ENDPOINT"), closed_url),
    }


@pytest.fixture
def model_server(user_env):
    """A model server, with `user_env` updated to point at it."""
    with ModelServer() as server:
        user_env.update(
            Q_BASE_URL=f"{server.url}/v1",
            Q_MODEL="test-model",
            OPENAI_BASE_URL=f"{server.url}/v1",
            ANTHROPIC_BASE_URL=server.url,
            GOOGLE_GEMINI_BASE_URL=server.url,
            PERPLEXITY_BASE_URL=server.url,
        )
        yield server


@pytest.fixture
def run_q(user_env, home_directory):
    """Run the installed q in a session of its own, so that it belongs to no shell and has no terminal."""

    def run_q_process(*arguments, stdin=None, cwd=home_directory, **variables):
        return run_detached([BIN_DIRECTORY / "q", *arguments], {**user_env, **variables}, cwd, stdin)

    return run_q_process


@pytest.fixture
def config_path(home_directory):
    """The path of config.json, in a directory that exists."""
    (home_directory / ".config/q").mkdir(parents=True)
    return home_directory / ".config/q/config.json"


@pytest.fixture
def run_script(user_env, home_directory):
    """Run a script in a shell with no terminal and no hooks, and return the completed process."""

    def run_shell_script(script, shell="bash"):
        # The last line keeps the shell from replacing itself with its final command.
        return run_detached([require_program(shell), "-c", f"{script}\n:"], user_env, home_directory)

    return run_shell_script


@pytest.fixture(params=["zsh", "bash"])
def shell_name(request):
    return request.param
