"""A shell that another program controls behaves as it does without q."""

import shlex
import shutil
import sys

import pytest

from tests.support.linux import needs_capture
from tests.support.programs import require_program
from tests.support.terminal import ENTER, Pty, format_source_line, write_rc

pytestmark = needs_capture

# Drives a shell on a pty, as a coding agent does, and prints the bytes that one command produced.
DRIVER = """
import pexpect, sys
shell = pexpect.spawn(sys.argv[1])
shell.expect("ready> ")
shell.sendline("echo $(($$ - %d))" % shell.pid)
shell.expect("ready> ")
print(shell.before.count(b"\\r0\\r\\n") + shell.before.count(b"\\n0\\r\\n"), b"7770" in shell.before)
"""


@pytest.mark.parametrize("variables", [{"MC_SID": "1"}, {"CLAUDECODE": "1"}, {"TERM": "dumb"}])
def test_controlled_shell_prints_same_bytes_as_without_q(shell_name, variables, user_env):
    outputs = []
    for line in ("", format_source_line(shell_name)):
        write_rc(shell_name, user_env, line)
        with Pty([require_program(shell_name)], user_env | variables) as terminal:
            terminal.wait_for_prompt()
            terminal.run_command("printf 'q it'")
            terminal.send_keys(f"echo $$ > pid; exit{ENTER}")
            terminal.wait_for_exit()
            outputs.append(bytes(terminal.raw))
        with open(f"{user_env['HOME']}/pid") as file:
            assert int(file.read()) == terminal.pid
    assert outputs[0] == outputs[1]


def test_unknown_program_in_foreground_gets_plain_shell(start_shell, shell_name, home_directory):
    require_program("ps")
    (home_directory / "driver.py").write_text(DRIVER)
    assert start_shell().run_command(shlex.join([sys.executable, "driver.py", shell_name])) == "1 False"


def test_doctor_explains_missing_hooks_and_capture_can_be_forced(start_shell, user_env):
    user_env["MC_SID"] = "1"
    assert "off   There is no history, capture" in start_shell().run_command("q doctor")
    for terminal in (start_shell(before="export Q_CAPTURE=on"), start_shell(tmux=True)):
        terminal.run_command("echo hi")
        assert terminal.read_record().output == "hi"


@pytest.mark.skipif(not shutil.which("mc"), reason="Midnight Commander is not installed")
def test_midnight_commander_runs_line_typed_in_its_subshell(shell_name, user_env, home_directory):
    write_rc(shell_name, user_env, format_source_line(shell_name))
    with Pty(["mc"], user_env | {"SHELL": require_program(shell_name), "TERM": "xterm"}) as terminal:
        terminal.wait_for_text("10Quit")
        terminal.wait_for_text("ready>")
        terminal.raw.clear()
        terminal.send_keys("\x0f")
        terminal.wait_until(lambda: b"\x1b[?1049l" in terminal.raw or b"\x1b[?47l" in terminal.raw)
        terminal.send_keys("touch typed")
        terminal.wait_until(lambda: b"typed" in terminal.raw and terminal.screen_lines)
        terminal.raw.clear()
        terminal.send_keys("\x0f")
        terminal.wait_until(lambda: b"Quit" in terminal.raw)
        terminal.send_keys(ENTER)
        terminal.wait_until((home_directory / "typed").exists)
