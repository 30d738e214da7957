"""Questions and `q daemon stop` under a memory limit, and after the runtime directory is removed."""

import shutil
import subprocess

import pytest

from tests.shell.support import is_running
from tests.support.linux import linux_only
from tests.support.programs import BIN_DIRECTORY, require_program
from tests.support.waiting import wait_until


@linux_only("enforced memory limits")
@pytest.mark.parametrize("limit", ["-v 110000", "-v 160000", "-v 250000", "-d 80000"])
def test_questions_are_answered_under_memory_limit(limit, model_server, user_env, find_daemon):
    script = f"ulimit {limit}; for word in one two three; do {BIN_DIRECTORY}/q $word; done; :"
    result = subprocess.run(
        [require_program("bash"), "-c", script], env=user_env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert (result.stdout, result.stderr, find_daemon()) == ("The answer.\n" * 3, "", None)


@pytest.mark.parametrize("removed_path", ["run/q", "run"])
@pytest.mark.parametrize("asks_again", [False, True])
def test_daemon_stops_after_runtime_directory_is_removed(
    removed_path, asks_again, daemon_process, run_q, home_directory, user_env, find_daemon
):
    user_env["TMPDIR"] = str(home_directory)
    shutil.rmtree(home_directory / removed_path)
    if asks_again:
        assert run_q("hi").stdout == "The answer.\n"
        assert find_daemon().pid != daemon_process.pid
    assert run_q("daemon", "stop").stdout == "The daemon is stopped.\n"
    wait_until(lambda: not is_running(daemon_process.pid), timeout_seconds=10)  # It would notice by itself after 30 s.
    assert find_daemon() is None
