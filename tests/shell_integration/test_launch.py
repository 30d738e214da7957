"""The pty proxy's self-test and command line, on a real pty."""

import sys

import pytest

from tests.support.programs import ROOT
from tests.support.terminal import Pty

# Runs `patch`, and then the capture's entry point.
LAUNCHER = """
import os, select, sys, termios
sys.path.append({root!r})
from q.shell_integration.capture import launch, pty_proxy, self_test
self_test._TIMEOUT_SECONDS = {timeout_seconds}
def raise_error(error): raise error
{patch}
launch.run_capture_mode("script", *sys.argv[1:])
"""


def start_launcher(env, *arguments, patch=""):
    program = LAUNCHER.format(root=str(ROOT), patch=patch, timeout_seconds=0.5 if "timeout" in patch else 20)
    return Pty([sys.executable, "-I", "-S", "-c", program, *arguments], env)


@pytest.mark.parametrize(
    ("patch", "program", "expected_text"),
    [
        ("", "sh", "ready"),
        ("", "/missing/zsh", "'/missing/zsh' cannot be run"),
        ("os.openpty = lambda: raise_error(OSError('out of ptys'))", "sh", "out of ptys"),
        ("termios.tcsetattr = lambda *_: raise_error(termios.error(22, 'unsupported'))", "sh", "unsupported"),
        ("os.login_tty = lambda _: raise_error(OSError())  # timeout", "sh", "pty sent nothing for 0.5 s"),
        ("self_test.REPLY_FOUND = b'!'", "sh", "the self-test received"),
    ],
)
def test_probe_is_ready_only_if_the_self_test_passes(patch, program, expected_text, user_env, home_directory):
    (directory := home_directory / "links").mkdir()
    with start_launcher(user_env, "probe", directory, "1", "0", program, patch=patch) as terminal:
        terminal.wait_for_exit()
        assert expected_text in terminal.screen_text and len(terminal.screen_lines) == 1
    assert {path.name for path in directory.iterdir()} == ({"q-relay", "1.main"} if expected_text == "ready" else set())


@pytest.mark.parametrize("lc_ctype", ["", "=C"])
def test_proxy_passes_arguments_and_undoes_locale_coercion(lc_ctype, home_directory):
    env, script = {"HOME": str(home_directory), "PATH": "/bin"}, 'echo "$0 ${LC_CTYPE+=$LC_CTYPE}."'
    with start_launcher(env, "relay", home_directory, lc_ctype, "sh", "custom", "-c", script) as terminal:
        assert (terminal.wait_for_exit(), terminal.screen_text) == (0, f"custom {lc_ctype}.")


def test_proxy_returns_status_if_pty_closes_before_the_shell_exits(user_env, home_directory):
    """macOS revokes the slave before it sends SIGCHLD. Here, no process keeps the slave open instead."""
    patch = (
        "forward = pty_proxy.PtyProxy._forward_streams; open_pty = os.openpty; ptys = []\n"
        "os.openpty = lambda: ptys.append(open_pty()) or ptys[0]\n"
        "pty_proxy.PtyProxy._forward_streams = lambda self: os.close(ptys[0][1]) or forward(self)"
    )
    script = "echo bye; exec <&- >&- 2>&-; sleep 0.3; exit 7"
    with start_launcher(user_env, "relay", home_directory, "", "sh", "sh", "-c", script, patch=patch) as terminal:
        assert (terminal.wait_for_exit(), terminal.screen_text) == (7, "bye")
