"""Capture is transparent: programs, job control and the terminal behave as they do without it."""

import os
import signal
import stat
import subprocess
import sys
import termios

import psutil
import pytest

from q.shell_integration.capture.output_store import MAX_TOTAL_BYTES
from tests.shell.support import get_shell_pid, is_running, list_runtime_files
from tests.support.linux import needs_capture
from tests.support.programs import require_program
from tests.support.terminal import CTRL_C, CTRL_Z, ENTER, Pty, format_source_line, write_rc

pytestmark = needs_capture


def get_capture_server(terminal, capture_mode):
    if capture_mode == "relay":
        return psutil.Process(terminal.pid)
    return next(child for child in psutil.Process(terminal.pid).parent().children() if child.pid != terminal.pid)


def wait_until_running(terminal, program):
    shell = psutil.Process(get_shell_pid(terminal))

    def is_program_running():
        try:
            return any(child.name() == program and child.status() != "stopped" for child in shell.children())
        except psutil.NoSuchProcess:
            return False

    terminal.wait_until(is_program_running, f"{program} to run")


def test_programs_get_tty_with_current_window_size(start_shell, capture_mode):
    terminal = start_shell()
    assert terminal.run_command("[ -t 0 ] && [ -t 1 ] && [ -t 2 ] && stty size") == "40 200"
    terminal.resize_window(50, 90)
    terminal.wait_until(lambda: terminal.run_command("stty size").endswith("50 90"))


def test_proxy_forwards_colors_and_strips_markers(start_shell):
    terminal = start_shell()
    forged_marker = "\\033]7770;guess;'$$';D\\a"
    terminal.run_command(f"printf 'a\\033[31mb{forged_marker}c\\n'")
    assert b"a\x1b[31mb" in terminal.raw
    assert terminal.raw.count(b"\x1b]7770") == 1
    assert terminal.read_record().output == "abc"


@pytest.mark.parametrize(("program", "quit_keys"), [("vim -u NONE -N -n", ":q\r"), ("less", "q")])
def test_full_screen_programs_work_and_are_not_recorded(start_shell, capture_mode, home_directory, program, quit_keys):
    require_program(program.split()[0])
    (home_directory / "diary").write_text("dear diary\n")
    terminal = start_shell()
    terminal.send_keys(f"echo before; {program} diary; echo after{ENTER}")
    terminal.wait_for_text("dear diary")
    terminal.send_keys(quit_keys)
    assert terminal.wait_until(terminal.read_record).output.split() == ["before", "after"]


def test_password_input_is_not_recorded(start_shell, capture_mode, home_directory):
    terminal = start_shell()
    terminal.send_keys(f"{sys.executable} -c 'import getpass; print(len(getpass.getpass()))'{ENTER}")
    terminal.wait_for_text("Password:")
    terminal.submit_keys("hunter2" + ENTER)
    assert terminal.read_record().output == "Password:\n7"


def test_job_control_suspends_and_resumes_commands(start_shell, capture_mode):
    terminal = start_shell()
    terminal.send_keys("sleep 100" + ENTER)
    wait_until_running(terminal, "sleep")
    terminal.submit_keys(CTRL_Z)
    assert terminal.read_record().status == 128 + signal.SIGTSTP
    terminal.send_keys("fg" + ENTER)
    wait_until_running(terminal, "sleep")
    terminal.submit_keys(CTRL_C)
    assert (terminal.read_record().command, terminal.read_record().status) == ("fg", 130)
    assert terminal.run_command("jobs") == ""


def test_typeahead_survives_startup_and_running_command(shell_name, user_env, home_directory):
    write_rc(shell_name, user_env, format_source_line(shell_name))
    os.mkfifo(home_directory / "gate")
    with Pty([require_program(shell_name)], user_env) as terminal:
        terminal.send_keys(f"echo $((6 * 7)); cat gate{ENTER}")
        terminal.wait_until(lambda: "42" in terminal.screen_lines)
        terminal.send_keys(f"echo $((7 * 8)){ENTER}")
        (home_directory / "gate").write_text("")
        terminal.wait_until(lambda: "56" in terminal.screen_lines)


def test_megabyte_paste_is_not_truncated(start_shell, capture_mode, home_directory):
    text = "".join(f"{number:063}\n" for number in range(16384))
    terminal = start_shell()
    terminal.send_keys(f"stty -echo; echo go; head -c {len(text)} > pasted; stty echo{ENTER}")
    terminal.wait_until(lambda: "go" in terminal.screen_lines)
    terminal.submit_keys(text)
    assert (home_directory / "pasted").read_text() == text


@pytest.mark.parametrize("shell_name", ["bash"])
def test_capture_memory_is_bounded_for_100_mb_of_output(start_shell, capture_mode):
    terminal = start_shell()
    terminal.run_command("echo warm")
    assert terminal.read_record().output == "warm"
    initial_rss = get_capture_server(terminal, capture_mode).memory_info().rss
    # NULs, because they are the quickest for tmux to draw.
    terminal.send_keys(f"echo first; head -c 100000000 /dev/zero; echo; echo last{ENTER}")
    if capture_mode == "relay":
        terminal.discard_output(100_000_000)
    terminal.wait_until(lambda: (record := terminal.read_record()) and record.number == 2)
    first_line, gap_notice, last_line = filter(None, terminal.read_record().output.splitlines())
    assert (first_line, last_line) == ("first", "last") and "bytes left out" in gap_notice
    assert get_capture_server(terminal, capture_mode).memory_info().rss < initial_rss + MAX_TOTAL_BYTES


def test_progress_bar_is_recorded_in_final_state(start_shell, capture_mode):
    terminal = start_shell()
    terminal.run_command("for n in 1 50 100; do printf '\\r\\033[Kgot %s%%' $n; done; echo; echo done")
    assert terminal.read_record().output == "got 100%\ndone"


def test_background_output_at_the_prompt_is_shown_but_not_recorded(start_shell, capture_mode, home_directory):
    os.mkfifo(home_directory / "gate")
    terminal = start_shell()
    terminal.run_command("(cat gate &); echo now")
    (home_directory / "gate").write_text("later\n")
    terminal.wait_for_text("later")
    assert terminal.read_record().output == "now"


def test_nested_shell_shares_capture_and_has_own_record(start_shell, shell_name, capture_mode):
    require_program("zsh")
    terminal = start_shell()
    other_shell = "zsh" if shell_name == "bash" else "bash"
    write_rc(other_shell, {"HOME": terminal.run_command("echo $HOME")}, format_source_line(other_shell))
    terminal.run_command(other_shell)
    inner_pid = int(terminal.run_command("echo $$"))
    assert psutil.Process(inner_pid).ppid() == get_shell_pid(terminal)
    terminal.run_command("echo inside")
    assert (terminal.read_record(inner_pid).output, terminal.read_record(inner_pid).capture) == ("inside", capture_mode)
    terminal.run_command(" echo hidden")
    terminal.run_command("exit")
    assert (terminal.read_record().command, terminal.read_record().output) == (other_shell, None)
    terminal.run_command("echo outside")
    assert terminal.read_record().output == "outside"


def test_capture_and_history_survive_exec(start_shell, shell_name, capture_mode):
    terminal = start_shell()
    pid = terminal.run_command("echo $$")
    terminal.run_command(f"exec {shell_name}")
    assert (terminal.read_record().output, terminal.read_record().number) == (pid, 1)
    assert terminal.run_command("echo $$") == pid
    assert (terminal.read_record().output, terminal.read_record().number) == (pid, 2)


@pytest.mark.parametrize("removal", ["rm -r ~/run/q", "rm -r ~/run/q; mkdir -m 700 ~/run/q; : > ~/run/q/.private"])
def test_capture_recovers_after_runtime_directory_is_removed(start_shell, capture_mode, home_directory, removal):
    terminal = start_shell()
    terminal.run_command("echo before")
    assert terminal.read_record().output == "before"
    terminal.run_command(f"{removal}; echo removed")
    assert terminal.read_record().output == "removed"
    terminal.run_command("echo after")
    assert (terminal.read_record().output, terminal.read_record().capture) == ("after", capture_mode)
    assert {stat.S_IMODE(path.stat().st_mode) for path in list_runtime_files(home_directory)} == {0o600}
    assert "echo after" in terminal.run_command(f"{sys.executable} -m q last; :")  # bypasses the hooks' function


def test_capture_socket_has_mode_0600(start_shell, capture_mode):
    terminal = start_shell()
    socket_path = terminal.run_command("echo $Q_TAP")
    assert terminal.read_record().output == socket_path
    assert stat.S_IMODE(os.stat(socket_path).st_mode) == 0o600


def test_proxy_is_not_named_python_and_tracks_shell_cwd(start_shell):
    terminal = start_shell()
    python_pids = subprocess.run(
        [require_program("pgrep"), "-f", "python"], capture_output=True, text=True
    ).stdout.split()
    assert str(terminal.pid) not in python_pids
    terminal.run_command("cd /usr")
    assert psutil.Process(terminal.pid).cwd() == "/usr"


def test_exit_returns_status_without_waiting_for_disowned_job(start_shell, home_directory):
    terminal = start_shell()
    terminal.run_command("sleep 100 & echo $! > job; disown")
    job = int((home_directory / "job").read_text())
    try:
        terminal.send_keys("echo bye-$((1 + 1)); exit 7" + ENTER)
        assert terminal.wait_for_exit() == 7
        assert "bye-2" in terminal.screen_text and is_running(job)
        assert termios.tcgetattr(terminal.process.child_fd)[3] & termios.ICANON
        assert not list_runtime_files(home_directory)
    finally:
        os.kill(job, signal.SIGKILL)


@pytest.mark.parametrize("termination", ["hang-up", "kill"])
def test_no_process_outlives_the_terminal(start_shell, termination):
    terminal = start_shell()
    terminal.send_keys("sleep 100" + ENTER)
    wait_until_running(terminal, "sleep")
    pids = [terminal.pid, *(child.pid for child in psutil.Process(terminal.pid).children(recursive=True))]
    if termination == "kill":
        os.kill(terminal.pid, signal.SIGKILL)
    else:
        terminal.hang_up()
    terminal.wait_until(lambda: not any(map(is_running, pids)))


@pytest.mark.parametrize("shell_name", ["bash"])
def test_suspend_returns_to_parent_shell(shell_name, user_env):
    write_rc(shell_name, user_env, format_source_line(shell_name))
    with Pty([require_program("bash"), "--norc"], {**user_env, "PS1": "outer> "}) as terminal:
        terminal.wait_for_text("outer>")
        terminal.send_keys(f"{shell_name}{ENTER}")
        terminal.wait_for_prompt()
        terminal.send_keys(f"suspend{ENTER}")
        terminal.wait_for_text("Stopped")
        terminal.send_keys(f"fg{ENTER}")
        terminal.wait_for_prompt()
        assert terminal.run_command("echo ${Q_TAP:+relayed}") == "relayed"


def test_tmux_reports_pane_command_and_directory(start_shell, shell_name):
    terminal = start_shell(tmux=True)
    terminal.run_command("cd /tmp")
    assert terminal.query_format("#{pane_current_command} #{pane_current_path}") == f"{shell_name} /tmp"
    assert "7770" not in terminal.screen_text


def test_closing_pane_removes_runtime_files(start_shell, home_directory):
    terminal = start_shell(tmux=True)
    terminal.run_command("echo hi")
    assert terminal.read_record().output == "hi"
    terminal.run_tmux("new-window", "-d", "sleep 100")
    terminal.send_keys("exit" + ENTER)
    terminal.wait_until(lambda: not list_runtime_files(home_directory))
