"""Checks of the shell integration, for `q doctor` and `q setup`."""

import os
import select
import shlex
import shutil
import subprocess
import sys
import time
from typing import Literal

from q.core.assets import get_asset_path
from q.core.environment import Environment
from q.core.errors import QError
from q.shell_integration import runtime_files
from q.shell_integration.capture_status import describe_missing_capture, find_unsupported_shell
from q.shell_integration.command_history import CommandHistory, get_shell_runtime_directory

# The outcome is True, False, or "off" for a feature that is missing by choice or by platform, which is not a failure.
CheckResult = tuple[bool | Literal["off"], str, str]  # (outcome, message, hint)

_PROBE_TIMEOUT_SECONDS = 15
_READ_ONLY_EFFECTS = {
    "PS0": "q cannot tell when a command starts",
    "PS2": "only the last line of a command is recorded",
}
_DELIBERATE_REASONS = ("off", "embedded", "editor", "console")


def read_shell_report(env: Environment) -> dict[str, str]:
    """Parse Q_SHELL_REPORT, which shell/run.sh sets. The values of a repeated name are joined with commas."""
    report: dict[str, str] = {}
    for name, _, value in (line.partition("=") for line in env.get_variable("Q_SHELL_REPORT").splitlines()):
        report[name] = f"{report[name]}, {value}" if name in report else value
    return report


def describe_unsupported_shell(env: Environment) -> tuple[str, str]:
    """Return what is missing and what works in a shell that is neither zsh nor bash."""
    shell, name = find_unsupported_shell(env, sys.stdin.isatty()) or "your shell", env.program_name
    return (
        f"In {shell}, there is no command history, output capture, automatic quoting or key binding.",
        f"Quoted questions, pipes, files and `{name} chat` work. `{name} shell` starts zsh or bash, with everything.",
    )


def run_shell_checks(env: Environment, shell_pid: int) -> list[CheckResult]:
    """Evaluate the report that the shell passes to `q doctor`."""
    report = read_shell_report(env)
    if "capture" not in report:
        return [_diagnose_missing_report(env, shell_pid)]
    if (reason := report["no_capture"]) in ("embedded", "disabled"):
        explanation, hint = describe_missing_capture(reason, env)
        variable_text = f" ({report['read_only']})" if reason == "disabled" else ""
        message = f"There is no history, capture, automatic quoting or key binding: {explanation}{variable_text}."
        return [("off" if reason in _DELIBERATE_REASONS else False, message, hint)]

    results = [_check_hooks(env, report), _check_capture(env, report)]
    if report["hooks_file"] == "hooks-old.bash":
        return [
            *results,
            (
                False,
                "This bash is too old for the key binding and automatic quoting.",
                "Use bash 5.1 or later, or zsh.",
            ),
        ]
    return [
        *results,
        _check_key_binding(report),
        _check_automatic_quoting(report),
    ]


def _diagnose_missing_report(env: Environment, shell_pid: int) -> CheckResult:
    if runtime_files.has_loaded_hooks(get_shell_runtime_directory(env), shell_pid, env.get_variable("Q_SHELL_ID")):
        return False, "q's hooks are loaded, but this call bypassed them.", f"Type just `{env.program_name} doctor`."
    return (
        False,
        "q's hooks are not loaded in this shell.",
        f"Run `{env.program_name} setup`, then open a new terminal.",
    )


def _check_hooks(env: Environment, report: dict[str, str]) -> CheckResult:
    if report["Q_RECORD"] == "off":
        return "off", "Commands are not recorded (Q_RECORD=off).", ""
    if report.get("Q_HISTORY_SIZE") == "0":
        return "off", "Commands are not recorded (Q_HISTORY_SIZE=0).", ""
    if "folder" not in report:
        message = f"Commands are not recorded: {get_shell_runtime_directory(env)} is not a directory that you own."
        return False, message, "Remove it, or set XDG_RUNTIME_DIR; then open a new terminal."
    if variable := report.get("read_only"):
        message = f"{variable} is read-only, so {_READ_ONLY_EFFECTS.get(variable, 'commands are not recorded')}."
        return False, message, "Remove its `readonly`, and open a new terminal."
    if "hooks" not in report:
        hook_variable = (
            "precmd_functions or preexec_functions" if env.get_variable("Q_SHELL") == "zsh" else "PROMPT_COMMAND"
        )
        return False, f"q's hook was removed from {hook_variable}.", "Append to that list instead of replacing it."
    if "promptvars" in report:
        message = "bash's promptvars option is off, so q cannot tell when a command starts."
        return False, message, "Remove `shopt -u promptvars` from your rc file."
    return True, "The hooks are loaded, and commands are recorded.", ""


def _check_capture(env: Environment, report: dict[str, str]) -> CheckResult:
    reason = "off" if "off" in (report["Q_CAPTURE"], report["Q_RECORD"]) else report["no_capture"]
    if reason:
        explanation, hint = describe_missing_capture(reason, env)
        return "off" if reason in _DELIBERATE_REASONS else False, f"Output is not captured: {explanation}.", hint
    if report.get("Q_HISTORY_SIZE") == "0":
        return "off", "No output is kept (Q_HISTORY_SIZE=0).", ""
    if (
        report.get("read_only") not in (None, "", "PS2")
        or not {"hooks", "folder"} <= report.keys()
        or "promptvars" in report
    ):
        return False, "Output is not captured, because of the failure above.", ""
    capture_method = "through tmux" if report["capture"] == "tmux" else "by the pty proxy (q-relay)"
    if not runtime_files.is_listening(report["tap"]):
        return False, f"Output was captured {capture_method}, which no longer answers.", "Open a new terminal."
    return True, f"Output is captured {capture_method}.", ""


def _check_key_binding(report: dict[str, str]) -> CheckResult:
    if report["Q_KEY"] == "off":
        return "off", "The key binding is switched off (Q_KEY=off).", ""
    key_sequence = report["key"].replace("\\C-", "^")
    if report.get("bad_key"):
        return False, f"Q_KEY={report['Q_KEY']} is not a key that q can use.", "Write it like ^Xq, ^G or \\eq."
    if unbound_keymaps := report.get("unbound"):
        message = f"The key binding {key_sequence} is no longer q's in these keymaps: {unbound_keymaps}."
        return False, message, "Set Q_KEY to a free key in your rc file, such as Q_KEY='^Xa', and open a new terminal."
    return True, f"The key binding is {key_sequence}, in the emacs and vi keymaps.", ""


def _check_automatic_quoting(report: dict[str, str]) -> CheckResult:
    if report["Q_PROSE"] == "off":
        return "off", "Questions are not quoted for you (Q_PROSE=off).", ""
    if report.get("enter") != "ok":
        message = "Enter no longer goes through q, so questions are not quoted for you."
        return False, message, "Rebind Enter in your rc file rather than at the prompt, and open a new terminal."
    return True, "Questions are quoted as you enter them.", ""


def probe_pty_proxy(shell: str) -> str | None:
    """Start `shell` (zsh or bash) under the pty proxy, without the user's rc files.

    Return None if a command's output is captured, or else the reason why it is not.
    """
    import tempfile

    program = shutil.which(shell)
    if not program:
        return f"{shell} is not installed"
    shell_name = "zsh" if "zsh" in os.path.basename(shell) else "bash"
    with tempfile.TemporaryDirectory(prefix="q-") as home_directory:
        source_command = shlex.join(["source", get_asset_path("shell", f"q.{shell_name}"), sys.executable])
        with open(f"{home_directory}/.{shell_name}rc", "w") as rc_file:
            rc_file.write(f'{source_command}\nunset HISTFILE\nprintf "%s\\0" $$ "$_q_no_capture" >| "$HOME/started"\n')
        variables = {name: os.environ[name] for name in ("PATH", "XDG_RUNTIME_DIR", "TMPDIR") if name in os.environ}
        env = Environment(variables | {"HOME": home_directory, "TERM": "vt100"}, home_directory, 0)
        try:
            return _run_probe_shell(program, env)
        except (OSError, QError) as error:
            return f"the pty proxy cannot start ({error})"


def _run_probe_shell(program: str, env: Environment) -> str | None:
    master, slave = os.openpty()
    process = subprocess.Popen([program, "-i"], env=env.variables, cwd=env.cwd, preexec_fn=lambda: os.login_tty(slave))
    try:
        os.write(master, b"echo captured\n")
        deadline = time.monotonic() + _PROBE_TIMEOUT_SECONDS
        while time.monotonic() < deadline and process.poll() is None:
            if select.select([master], [], [], 0.01)[0]:
                os.read(master, 65536)
            if len(startup_fields := runtime_files.read_fields(f"{env.home_directory}/started")) < 2:
                continue
            pid, reason = startup_fields
            if reason:
                return describe_missing_capture(reason, env)[0]
            history = CommandHistory(env.with_variables({"Q_SHELL_PID": pid}), int(pid))
            for record in map(history.load_details, history.list_commands()):
                return None if "captured" in (record.output or "") else "the pty proxy saw none of a command's output"
        return "the shell did not reach its prompt under the pty proxy"
    finally:
        os.close(slave)
        os.close(master)
        try:
            process.wait(2)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
        runtime_files.remove_stale_files(env.runtime_directory)
