import contextlib

import pytest

from q.core.environment import Environment
from q.shell_integration.command_history import CommandHistory
from tests.shell.support import PythonSpy, get_shell_pid
from tests.support.linux import require_linux
from tests.support.terminal import open_shell


@pytest.fixture(params=["relay", "tmux"])
def capture_mode(request):
    require_linux("output capture")
    return request.param


@pytest.fixture
def start_shell(request, user_env, shell_name):
    """A function that opens `shell_name`, in tmux if that is `capture_mode`, and adds `read_record` to the terminal."""

    def read_record(pid):
        require_linux("reading a shell's record from outside it")
        history = CommandHistory(Environment({**user_env, "Q_SHELL_PID": str(pid)}, user_env["HOME"], 0), pid)
        for record in (records := history.list_commands())[:1]:
            record.number = len(records)
            return history.load_details(record)
        return None

    with contextlib.ExitStack() as stack:

        def start_shell(**options):
            if "capture_mode" in request.fixturenames:
                options.setdefault("tmux", request.getfixturevalue("capture_mode") == "tmux")
            terminal = stack.enter_context(open_shell(shell_name, user_env, **options))
            terminal.read_record = lambda pid=None: read_record(pid or get_shell_pid(terminal))
            return terminal

        yield start_shell


@pytest.fixture
def python_spy(home_directory, user_env):
    user_env["Q_DAEMON"] = "off"  # Otherwise zsh's `daemon --wake` would be among the calls.
    return PythonSpy(home_directory)
