"""How often each start-up file runs, and what survives the restart under the pty proxy."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.linux import needs_capture
from tests.support.programs import require_program
from tests.support.terminal import Pty, format_source_line, write_rc
from tests.support.terminal_integrations import build_launch_command

pytestmark = needs_capture

PROFILE_NAMES = {"zsh": ".zprofile", "bash": ".bash_profile"}
LOGIN_NOTICE = "`q setup` gives capture"


def write_startup_files(directory, rc_line=""):
    """Write every start-up file of both shells. Each logs its name."""
    extra_lines = {
        ".zshenv": "skip_global_compinit=1",
        ".zprofile": "from_profile() { echo defined; }",
        ".zshrc": f"{rc_line}\nPS1='ready> '",
        ".zlogin": "",
        ".bash_profile": "from_profile() { echo defined; }\n. ~/.bashrc",
        ".bashrc": f"{rc_line}\nPS1='ready> '",
    }
    for name, line in extra_lines.items():
        (directory / name).write_text(f"echo {name} >> ~/runs\n{line}\n")


def list_expected_runs(shell, is_login):
    if shell == "bash":
        return [".bash_profile", ".bashrc"] if is_login else [".bashrc"]
    return [".zshenv", ".zprofile", ".zshrc", ".zlogin"] if is_login else [".zshenv", ".zshrc"]


def read_captured_output(terminal):
    terminal.run_command("echo hi")
    return json.loads(terminal.run_command("q last --json").replace("\n", ""))["output"]


@pytest.mark.parametrize("is_login", [False, True])
@pytest.mark.parametrize("terminal_name", ["plain", "vscode", "kitty", "ghostty"])
def test_after_setup_each_file_runs_once_with_capture(
    shell_name, terminal_name, is_login, run_q, user_env, home_directory
):
    write_startup_files(home_directory)
    assert run_q("setup", "--shell", shell_name, "-y").returncode == 0
    (home_directory / "runs").write_text("")
    command = [require_program(shell_name), *["-l"] * is_login]
    if terminal_name != "plain":
        command = build_launch_command(terminal_name, shell_name, is_login, user_env)
    with Pty(command, user_env | {"OPENAI_API_KEY": "test-key"}) as terminal:
        terminal.wait_for_prompt()
        assert terminal.screen_lines == ["ready>"]
        assert (home_directory / "runs").read_text().split() == list_expected_runs(shell_name, is_login)
        report = terminal.run_command("q doctor")
        assert [line[:2] for line in report.splitlines()[:6]] == ["ok"] * 6, report
        assert read_captured_output(terminal) == "hi"
        assert not is_login or terminal.run_command("from_profile") == "defined"
        assert terminal.run_command("env | grep -E '^(Q_RESTART|ENV=|.*_INJECT=)'") == ""
        if terminal_name != "plain":
            assert len(re.findall(rb"\x1b\][16]33;C", terminal.raw)) == 4 + is_login


@pytest.mark.parametrize("terminal_name", ["vscode", "kitty", "ghostty"])
def test_hand_added_line_keeps_terminal_integration(shell_name, terminal_name, python_spy, user_env, home_directory):
    rc_path = write_rc(shell_name, user_env, "export PATH=$PATH:/added", python_spy.format_source_line(shell_name))
    if shell_name == "zsh":
        (home_directory / "z").mkdir()
        for path in (rc_path, home_directory / ".zshenv"):
            path.rename(home_directory / "z" / path.name)
        user_env["ZDOTDIR"] = str(home_directory / "z")
    with Pty(build_launch_command(terminal_name, shell_name, False, user_env), user_env) as terminal:
        terminal.wait_for_prompt()
        assert terminal.run_command("q what's (this)?") == "answer"
        assert terminal.run_command("echo ${Q_TAP:+captured} ${PATH#*:/added}.") == "captured ."
        assert len(re.findall(rb"\x1b\][16]33;C", terminal.raw)) == 2


def test_after_setup_noninteractive_shells_are_unaffected(shell_name, run_q, user_env, home_directory):
    run_q("setup", "--shell", shell_name, "-y")
    for command in ([require_program(shell_name)], [require_program(shell_name), "-l"], ["sh", "-l"]):
        script = 'echo "$? ${Q_TAP-}${_q_shell-}"'
        result = subprocess.run([*command, "-c", script], env=user_env, capture_output=True, text=True)
        assert (result.stdout, result.stderr) == ("0 \n", "")


def test_setup_starts_from_zshenv_that_exports_zdotdir(run_q, user_env, home_directory):
    zsh_directory = home_directory / "config"
    zsh_directory.mkdir()
    write_startup_files(zsh_directory)
    (home_directory / ".zshenv").write_text("echo first >> ~/runs; skip_global_compinit=1; export ZDOTDIR=~/config\n")
    run_q("setup", "--shell", "zsh", "-y", ZDOTDIR=str(zsh_directory))
    for variables, first_name in (({}, "first"), ({"ZDOTDIR": str(zsh_directory)}, ".zshenv")):
        (home_directory / "runs").write_text("")
        with Pty([require_program("zsh")], user_env | variables) as terminal:
            terminal.wait_for_prompt()
            assert read_captured_output(terminal) == "hi"
        assert (home_directory / "runs").read_text().split() == [first_name, ".zshrc"]


def test_profile_that_tests_for_virtual_console_runs_without_proxy(shell_name, run_q, user_env, home_directory):
    write_rc(shell_name, user_env)
    (home_directory / PROFILE_NAMES[shell_name]).write_text("PS1='ready> '; echo $(tty) ${Q_TAP-alone} > ~/facts\n")
    run_q("setup", "--shell", shell_name, "-y")
    with Pty([require_program(shell_name), "-l"], user_env | {"TERM": "linux"}) as terminal:
        terminal.wait_for_prompt()
    assert (home_directory / "facts").read_text().split()[1] == "alone"


@pytest.mark.parametrize("is_redirected", [False, True])
def test_exports_above_hand_added_line_take_effect_once(start_shell, is_redirected):
    lines = [
        "[ -e ~/agent ] || { : > ~/agent; export AGENT=$'two\\nlines'; }",
        "export PATH=/first:$PATH:/last COUNT=x$COUNT OWN_TTY=$(tty) OWN_PID=$$; readonly FIXED=1; export FIXED",
        *["exec 7<&0 8>&1 9>&2 </dev/null >>~/early 2>&1"] * is_redirected,
    ]
    restore_streams = "exec <&7 >&8 2>&9 7<&- 8>&- 9>&-" * is_redirected
    terminal = start_shell(before="\n".join(lines), after=f"PATH=$PATH:/below\n{restore_streams}")
    assert terminal.screen_lines == ["ready>"]
    assert terminal.run_command('echo "$AGENT" $COUNT; [ "$OWN_TTY $OWN_PID" = "$(tty) $$" ]') == "two\nlines x"
    assert (terminal.read_record().capture, terminal.read_record().status) == ("relay", 0)
    directories = terminal.run_command("echo $PATH | tr : '\\n'").splitlines()
    assert [directories.count(name) for name in ("/first", "/last", "/below")] == [1, 1, 1]


@pytest.mark.parametrize("shell_name", ["zsh"])
def test_line_below_powerlevel10k_instant_prompt_has_capture(start_shell, capture_mode, home_directory):
    """Like powerlevel10k, this restores the streams only after q's first-prompt hook."""
    instant_prompt = """
    stty -icanon; __p9k_instant_prompt_output=~/early.$$
    exec {__p9k_fd_0}<&0 {__p9k_fd_1}>&1 {__p9k_fd_2}>&2 </dev/null >$__p9k_instant_prompt_output 2>&1
    restore() { exec <&$__p9k_fd_0 >&$__p9k_fd_1 2>&$__p9k_fd_2; rm $__p9k_instant_prompt_output }
    """
    terminal = start_shell(before=instant_prompt, after="echo run >> ~/runs; sched +0 restore")
    terminal.run_command("echo hi")
    assert (terminal.read_record().output, (home_directory / "runs").read_text()) == ("hi", "run\n")
    assert not list(home_directory.glob("early.*"))


def test_interactive_script_runs_with_its_arguments(shell_name, user_env, home_directory):
    write_rc(shell_name, user_env, format_source_line(shell_name))
    (home_directory / "script.bash").write_text('echo "ran $1"; exit 3\n')
    with Pty([require_program(shell_name), "-i", "script.bash", "argument"], user_env) as terminal:
        assert (terminal.wait_for_exit(), terminal.screen_lines[0]) == (3, "ran argument")


def test_login_shell_named_with_dash_is_restarted_as_itself(shell_name, user_env):
    write_rc(shell_name, user_env, format_source_line(shell_name))
    Path(user_env["HOME"], ".bash_profile").write_text(". ~/.bashrc\n")
    with Pty([require_program("bash"), "-c", f"exec -l {shell_name}"], user_env) as terminal:
        terminal.wait_for_prompt()
        assert (terminal.run_command("echo $0"), read_captured_output(terminal)) == (f"-{shell_name}", "hi")


def test_hand_added_line_never_repeats_profile_and_says_so_once(shell_name, user_env, home_directory):
    write_startup_files(home_directory, format_source_line(shell_name))
    for expected_count in (1, 0):
        (home_directory / "runs").write_text("")
        with Pty([require_program(shell_name), "-l"], user_env) as terminal:
            terminal.wait_for_prompt()
            assert terminal.screen_text.count(LOGIN_NOTICE) == expected_count
            assert read_captured_output(terminal) is None
            assert "FAIL  Output is not captured: your login profile" in terminal.run_command("q doctor")
        assert (home_directory / "runs").read_text().split() == list_expected_runs(shell_name, is_login=True)


@pytest.mark.parametrize(
    ("profile", "has_capture"),
    [
        ('# note\nif [ -n "$BASH" ]; then\n  if [ -f ~/.bashrc ]; then\n\t. ~/.bashrc\n  fi\nfi\n{log}\n', True),
        ("[[ -f ~/.bashrc ]] && source ~/.bashrc\n{log}\n", True),
        ("{log}; . ~/.bashrc\n", False),
        ("[ -d ~ ] && {log}\n. ~/.bashrc\n", False),
        ('if [ -z "$({log})" ]; then\n. ~/.bashrc\nfi\n', False),
    ],
)
def test_profile_that_first_sources_bashrc_allows_capture(profile, has_capture, user_env):
    write_rc("bash", user_env, format_source_line("bash"))
    Path(user_env["HOME"], ".profile").write_text(profile.format(log="echo run >> ~/runs"))
    with Pty([require_program("bash"), "-l"], user_env) as terminal:
        terminal.wait_for_prompt()
        assert (read_captured_output(terminal) == "hi") == has_capture
    assert Path(user_env["HOME"], "runs").read_text() == "run\n"
