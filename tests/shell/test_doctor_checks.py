import os
import shlex
import sys

import pytest

from q.core.environment import Environment
from q.setup.shell_checks import probe_pty_proxy, run_shell_checks
from tests.shell.support import get_shell_pid, list_runtime_files
from tests.support.linux import needs_capture
from tests.support.programs import require_program


@pytest.fixture
def run_checks(start_shell, shell_name, python_spy, user_env):
    """A function that runs the checks on the variables that a real shell passes to `q doctor`."""
    variables_path = python_spy.directory / "variables"
    python_spy.executable_path.write_text(
        python_spy.executable_path.read_text() + f"env -0 > {shlex.quote(str(variables_path))}\n"
    )

    def run_checks(typed="true", **options):
        terminal = start_shell(line=python_spy.format_source_line(shell_name), **options)
        terminal.run_command(typed)
        terminal.run_command("q doctor")
        variables = dict(entry.split("=", 1) for entry in variables_path.read_text().split("\0")[:-1])
        return run_shell_checks(Environment(variables, "/", 0), get_shell_pid(terminal))

    return run_checks


def test_checks_pass_in_default_setup(run_checks, capture_mode):
    checks = run_checks()
    assert [is_ok for is_ok, _, _ in checks] == [True] * 4
    assert capture_mode in checks[1][1] and "^Xq" in checks[2][1]


def test_disabled_features_pass_checks(run_checks):
    checks = run_checks(after="Q_CAPTURE=off Q_KEY=off Q_PROSE=off Q_RECORD=off")
    assert all(is_ok and "=off" in message for is_ok, message, _ in checks)


@pytest.mark.parametrize(
    ("shell_name", "typed", "expected_message"),
    [
        ("zsh", "bindkey -M vicmd '^Xq' undo", "keymaps: vicmd."),
        ("zsh", "precmd_functions=(); zle -D zle-line-finish", "precmd_functions"),
        ("bash", r"""bind -m vi-insert '"\C-xq": undo'""", "keymaps: vi-insert."),
        ("bash", r"""bind -x '"\C-xq": true'""", "keymaps: emacs."),
        ("bash", r"bind -r '\C-xq'", "keymaps: emacs."),
        ("bash", r"""bind '"\C-m": accept-line'""", "Enter no longer"),
        ("bash", r"""PROMPT_COMMAND=(); bind '"\C-m": accept-line'""", "PROMPT_COMMAND"),
        ("bash", "shopt -u promptvars", "promptvars"),
        pytest.param("bash", 'rm "$Q_TAP"; : > "$Q_TAP"', "no longer answers", marks=needs_capture),
    ],
)
def test_removed_hook_fails_check_with_hint(run_checks, typed, expected_message):
    assert [hint for is_ok, message, hint in run_checks(typed) if not is_ok and expected_message in message and hint]


def test_invalid_key_binding_fails_check(run_checks):
    assert [message for is_ok, message, _ in run_checks(after="Q_KEY=ctrl-g") if not is_ok] == [
        "Q_KEY=ctrl-g is not a key that q can use."
    ]


@needs_capture
def test_capture_check_reports_failure_reason(run_checks, user_env, home_directory):
    user_env["XDG_RUNTIME_DIR"] = str(home_directory / ("x" * 120))
    os.mkdir(user_env["XDG_RUNTIME_DIR"])
    ((_, message, _),) = [result for result in run_checks() if not result[0]]
    assert "too long" in message


def test_shell_without_hooks_fails_check(user_env):
    ((is_ok, _, hint),) = run_shell_checks(Environment({**user_env, "Q_NAME": "iq"}, "/", 0), os.getpid())
    assert not is_ok and "iq setup" in hint


@needs_capture
def test_proxy_probe_reports_success_and_failure(shell_name, user_env, home_directory, monkeypatch):
    require_program(shell_name)
    monkeypatch.setenv("XDG_RUNTIME_DIR", user_env["XDG_RUNTIME_DIR"])
    assert probe_pty_proxy(shell_name) is None
    assert not list_runtime_files(home_directory)
    monkeypatch.setattr(sys, "executable", "/bin/false")
    assert "Python" in probe_pty_proxy(shell_name)
    assert "not installed" in probe_pty_proxy("no-such-zsh")
