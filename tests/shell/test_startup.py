"""Starting the capture, and falling back to hooks alone when it cannot start."""

import shlex
import subprocess

import psutil
import pytest

from tests.shell.support import get_shell_pid
from tests.support.linux import needs_capture
from tests.support.programs import require_program
from tests.support.terminal import Pty, format_source_line, write_rc

pytestmark = needs_capture


@pytest.mark.parametrize("launch_mode", ["plain", "login", "elsewhere"])
def test_proxy_preserves_shell_environment(shell_name, user_env, home_directory, launch_mode):
    report_command = (
        "{ env | sort; echo $0 $SHLVL $-; grep -E 'Sig(Ign|Blk)' /proc/self/status; ls /proc/self/fd; stty -g; umask; }"
    )
    command, reports = [require_program(shell_name)], []
    user_env["ODD"] = "two\nlines = é"
    for line in ("", format_source_line(shell_name)):
        rc = write_rc(shell_name, user_env, "export PATH=$PATH:/added COUNT=x$COUNT", line)
        if launch_mode == "login":
            (home_directory / ".bash_profile").write_text(". ~/.bashrc\n")
            command = [require_program(shell_name), "-l"]
        elif launch_mode == "elsewhere":
            (home_directory / "else where").mkdir(exist_ok=True)
            rc = rc.rename(home_directory / "else where" / rc.name)
            user_env["ZDOTDIR"] = str(rc.parent)
            command = [require_program(shell_name), "--rcfile", rc, "-i"] if shell_name == "bash" else command
        with Pty(command, user_env) as terminal:
            terminal.wait_for_prompt()
            terminal.run_command(f"{report_command} > facts")
            reports.append((home_directory / "facts").read_text().splitlines())
    without_q, with_q = reports
    assert [line for line in with_q if not line.startswith(("Q_TAP=", "Q_TTY=", "Q_SHELL_ID="))] == without_q
    assert len(with_q) == len(without_q) + 3


def prepare_capture_failure(case, shell, env, home):
    line = format_source_line(shell)
    if case == "python missing":
        return format_source_line(shell, python=home / "gone")
    if case.startswith("python"):
        (home / "broken").write_text(
            "#!/bin/sh\necho oops >&2\n" + ("exit 0" if case == "python silent" else "kill $$")
        )
        (home / "broken").chmod(0o755)
        return format_source_line(shell, python=home / "broken")
    if case == "long path":
        (home / ("x" * 120)).mkdir()
        env["XDG_RUNTIME_DIR"] = str(home / ("x" * 120))
    if case == "editor":
        env["VIM_TERMINAL"] = "900"
    return line.replace("source", "Q_CAPTURE=off source") if case == "off" else line


@pytest.mark.parametrize("case", ["python missing", "python silent", "python dies", "long path", "off", "editor"])
def test_hooks_work_when_capture_cannot_start(start_shell, shell_name, user_env, home_directory, case):
    terminal = start_shell(line=prepare_capture_failure(case, shell_name, user_env, home_directory))
    assert terminal.screen_lines == ["ready>"]
    terminal.run_command("echo hi; false")
    record = terminal.read_record()
    assert (record.status, record.output, record.capture, get_shell_pid(terminal)) == (1, None, "none", terminal.pid)


def test_capture_disabled_after_startup_records_no_output(start_shell, capture_mode):
    terminal = start_shell(after="Q_CAPTURE=off")
    terminal.run_command("echo hi")
    assert (terminal.read_record().command, terminal.read_record().output) == ("echo hi", None)


def test_interactive_source_does_not_restart_shell(start_shell, shell_name):
    terminal = start_shell(line="")
    terminal.run_command("kept=yes")
    terminal.run_command(format_source_line(shell_name))
    assert terminal.run_command("echo $kept") == "yes"
    assert (terminal.read_record().command, terminal.read_record().output) == ("echo $kept", None)


def test_shell_with_command_or_no_tty_starts_once(shell_name, user_env, home_directory):
    write_rc(shell_name, user_env, "echo >> ~/starts", format_source_line(shell_name))
    with Pty([require_program(shell_name), "-i", "-c", "echo ran ${Q_TAP-alone}"], user_env) as terminal:
        assert (terminal.wait_for_exit(), terminal.screen_text) == (0, "ran alone")
    piped = subprocess.run(
        [require_program(shell_name), "-i"],
        input=b"echo ran ${Q_TAP-alone}\n",
        env=user_env,
        capture_output=True,
        start_new_session=True,
    )
    assert piped.stdout == b"ran alone\n"
    assert (home_directory / "starts").read_text() == "\n\n"


def test_rc_file_that_unsets_q_tap_does_not_loop(start_shell):
    terminal = start_shell(before="unset Q_TAP")
    terminal.run_command("echo hi")
    assert terminal.read_record().command == "echo hi"
    assert len(psutil.Process(terminal.pid).children(recursive=True)) == 1


@pytest.mark.parametrize("shell_name", ["bash"])
def test_rc_file_from_pipe_skips_proxy(shell_name, user_env):
    rc = shlex.quote(f"PS1='ready> '; {format_source_line(shell_name)}")
    with Pty([require_program("bash"), "-c", f"exec bash --rcfile <(echo {rc})"], user_env) as terminal:
        terminal.wait_for_prompt()
        assert terminal.run_command("type -t q; echo ${Q_TAP-alone}") == "function\nalone"


def test_source_line_works_inside_eval(start_shell, shell_name, capture_mode):
    terminal = start_shell(line=f'eval "$(echo {shlex.quote(format_source_line(shell_name))})"')
    terminal.run_command("echo hi")
    assert terminal.read_record().output == "hi"


def test_instant_prompt_defers_capture_to_first_prompt(
    start_shell, shell_name, capture_mode, python_spy, home_directory
):
    terminal = start_shell(
        before="exec 7<&0 8>&1 9>&2 </dev/null >>~/early 2>&1",
        line=python_spy.format_source_line(shell_name),
        after="exec <&7 >&8 2>&9 7<&- 8>&- 9>&-",
    )
    assert terminal.run_command("q it's") == "answer"
    terminal.run_command("echo hi")
    assert (terminal.read_record().output, (home_directory / "early").read_text()) == ("hi", "")


def test_existing_tmux_pipe_is_preserved(start_shell, home_directory):
    terminal = start_shell(tmux=True, before="tmux pipe-pane 'cat > ~/log'")
    terminal.run_command("echo $((6 * 7))")
    terminal.wait_until(lambda: (home_directory / "log").exists() and b"42" in (home_directory / "log").read_bytes())
    assert terminal.read_record().output is None


def test_terminal_opened_from_tmux_gets_own_proxy(start_shell, user_env):
    pane = start_shell(tmux=True)
    user_env.update(entry.split("=", 1) for entry in pane.run_command("env | grep -E '^(TMUX|Q_T)'").splitlines())
    terminal = start_shell()
    terminal.run_command("echo hi")
    assert (terminal.read_record().output, terminal.read_record().capture) == ("hi", "relay")
