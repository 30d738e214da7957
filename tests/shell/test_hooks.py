"""The hooks preserve the shell's state and the user's own hooks."""

import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.shell.support import get_shell_pid
from tests.support.linux import linux_only
from tests.support.programs import ROOT, require_program
from tests.support.terminal import ENTER, KEY_BINDING, UP, format_source_line

bash_only = pytest.mark.parametrize("shell_name", ["bash"])
zsh_only = pytest.mark.parametrize("shell_name", ["zsh"])


def test_line_read_by_running_command_is_not_quoted(start_shell, shell_name):
    terminal = start_shell()
    command = "read -e -p 'say: ' x" if shell_name == "bash" else "vared -c -p 'say: ' x"
    terminal.send_keys(command + ENTER)
    terminal.wait_until(lambda: terminal.screen_lines[-1] == "say:")
    terminal.submit_keys('q what? "' + ENTER)
    assert terminal.read_record().command == command
    assert terminal.run_command('echo "$x"') == 'q what? "'


@pytest.mark.parametrize("order", ["before", "after"])
def test_hooks_preserve_status_and_last_argument(start_shell, shell_name, home_directory, order):
    prompt = "PS1='[$?] ready> '" if shell_name == "bash" else "PS1='[%?] ready> '"
    statuses = "${PIPESTATUS[*]}" if shell_name == "bash" else "$pipestatus"
    terminal = start_shell(**{order: prompt})
    terminal.run_command("false")
    assert terminal.screen_lines[-1] == "[1] ready>"
    terminal.run_command("(exit 3) | (exit 4)")
    assert terminal.run_command(f"echo $? {statuses}") == "4 3 4"
    terminal.run_command("mkdir d")
    terminal.run_command("cd $_")
    assert terminal.run_command("pwd") == f"{home_directory}/d"
    terminal.run_command("[[ abc =~ b ]]")
    terminal.run_command("true | true q x")
    assert terminal.run_command("echo $MATCH$BASH_REMATCH") == "b"


@pytest.mark.parametrize("order", ["before", "after"])
def test_hooks_work_under_strict_options(start_shell, shell_name, python_spy, order):
    terminal = start_shell(line=python_spy.format_source_line(shell_name), **{order: "set -euC -o pipefail"})
    assert terminal.screen_lines == ["ready>"]
    assert [terminal.run_command(line) for line in ("", "echo one", "q it's; fine", " true", "echo two")] == [
        *("", "one", "answer", "", "two")
    ]
    assert terminal.read_record().output == "two"
    python_spy.set_answer("")
    terminal.send_keys(KEY_BINDING + "echo $((6 * 7))" + ENTER)
    terminal.wait_until(lambda: "42" in terminal.screen_lines)
    assert python_spy.pop_calls()[-1] == ["explain", "--key="]


@pytest.mark.parametrize(
    ("shell_name", "options"),
    [("bash", "set -o posix"), ("bash", "set -a"), ("zsh", "setopt all_export"), ("zsh", "setopt warn_nested_var")],
)
def test_hooks_are_silent_under_option_set_below_line(start_shell, python_spy, shell_name, options):
    terminal = start_shell(line=python_spy.format_source_line(shell_name), after=options)
    assert terminal.screen_lines == ["ready>"]
    assert terminal.run_command("env | grep ^_q_load; echo hi") == terminal.read_record().output == "hi"
    assert terminal.run_command("q it's") == "answer"


@zsh_only
def test_interrupt_while_hooks_load_leaves_working_shell(start_shell, shell_name, home_directory):
    scripts = shutil.copytree(ROOT / "shell", home_directory / "copy/shell")
    (home_directory / "copy/q").symlink_to(ROOT / "q")
    interrupt = "[[ -e ~/interrupted ]] || { : >~/interrupted; kill -INT $$; }\n"
    (scripts / "record.sh").write_text(interrupt + (scripts / "record.sh").read_text())
    terminal = start_shell(line=format_source_line(shell_name, scripts=scripts), after="alias greet='echo hi'")
    terminal.send_keys(ENTER)
    terminal.wait_until(lambda: len(terminal.screen_lines) > 1)
    terminal.wait_for_prompt()
    assert terminal.run_command("greet") == terminal.read_record().output == "hi"
    assert (home_directory / "interrupted").exists()


@linux_only("the proxy's working directory")
def test_proxy_follows_directory_change_in_rc_file(start_shell):
    terminal = start_shell(after="cd /usr")
    terminal.wait_until(lambda: psutil.Process(terminal.pid).cwd() == "/usr")


def test_xtrace_omits_hook_internals(start_shell):
    terminal = start_shell()
    terminal.run_command("set -x")
    assert len(terminal.run_command("true").splitlines()) <= 8
    assert "_q_record_command" not in terminal.screen_text


@linux_only("/proc")
def test_no_process_is_started_at_a_prompt(start_shell, shell_name):
    terminal = start_shell(after="Q_KEY=off")
    terminal.run_command("true")

    def count_child_page_faults():
        # The kernel adds a child's page faults to its parent's count when it is reaped, and none runs without any.
        return Path(f"/proc/{get_shell_pid(terminal)}/stat").read_text().split()[10]

    before = count_child_page_faults()
    for line in ("true", "", "false", " true", "!-2", "true q; true"):
        terminal.run_command(line)
    assert count_child_page_faults() == before
    terminal.run_command("(true)")
    assert count_child_page_faults() != before


def test_sourcing_twice_leaves_one_set_of_hooks(start_shell, shell_name, python_spy):
    user_hook = "PROMPT_COMMAND='echo >> ~/ticks'" if shell_name == "bash" else "precmd_functions=(); tick() { :; }"
    terminal = start_shell(
        before=user_hook,
        line=python_spy.format_source_line(shell_name),
        after=python_spy.format_source_line(shell_name),
    )
    terminal.run_command(f"source ~/.{shell_name}rc")
    terminal.run_command(f"source ~/.{shell_name}rc")
    number = terminal.read_record().number
    assert terminal.run_command("q it's") == "answer"
    terminal.run_command("echo once")
    assert (terminal.read_record().output, terminal.read_record().number) == ("once", number + 1)
    hooks = terminal.run_command('echo "${PROMPT_COMMAND[*]}$precmd_functions"')
    assert hooks.count("_q_handle_precmd") == 1 and "_q_finish_initialization" not in hooks


@bash_only
@pytest.mark.parametrize("order", ["before", "after"])
@pytest.mark.parametrize(
    "setting",
    [
        "PROMPT_COMMAND=(true tick)",
        "PROMPT_COMMAND='tick;'",
        "export PROMPT_COMMAND='echo $? >> ~/ticks'",
        'PROMPT_COMMAND="${PROMPT_COMMAND:+$PROMPT_COMMAND; }tick"',
        'PROMPT_COMMAND=(tick "${PROMPT_COMMAND[@]}")',
        "PROMPT_COMMAND+=(tick)",
    ],
)
def test_user_prompt_command_still_runs(start_shell, home_directory, order, setting):
    terminal = start_shell(**{order: f"tick() {{ echo $? >> ~/ticks; }}; {setting}"})
    assert terminal.run_command("true") == ""
    for status in (3, 4):
        terminal.run_command(f"echo out; (exit {status})")
        assert (terminal.read_record().status, terminal.read_record().output) == (status, "out")
    assert (home_directory / "ticks").read_text().split()[1:] == ["0", "3", "4"]
    assert "not found" not in terminal.run_command("echo exit | bash --norc -i")


@bash_only
def test_prompt_hooks_are_not_exported(start_shell):
    terminal = start_shell(after="export PS0= PS2='more> '")
    assert "_q_" not in terminal.run_command("env")


@zsh_only
def test_hooks_are_reinstalled_after_hook_arrays_are_replaced(start_shell):
    terminal = start_shell(after="precmd_functions=() preexec_functions=()")
    terminal.run_command("precmd_functions=()")
    terminal.run_command("echo seen")
    assert terminal.read_record().output == "seen"


@bash_only
@pytest.mark.parametrize("order", ["before", "after"])
def test_debug_trap_sees_user_commands_but_not_hooks(start_shell, home_directory, order):
    terminal = start_shell(**{order: """trap 'echo "$? $BASH_COMMAND" >> ~/seen' DEBUG"""})
    (home_directory / "seen").write_text("")
    terminal.run_command("false")
    terminal.run_command("echo hi")
    assert (home_directory / "seen").read_text() == "0 false\n1 echo hi\n"
    assert terminal.read_record().output == "hi"
    assert "error" not in terminal.run_command("case x in\rx) true\r;;\resac")


def test_capture_works_when_theme_reassigns_prompts(start_shell, shell_name):
    theme = "theme() { PS1='ready> ' PS0='' PS2='> ' PROMPT_EOL_MARK='%%'; }; PROMPT_COMMAND=theme; precmd() { theme; }"
    terminal = start_shell(after=theme, columns=40)
    command = "printf %s " + "x" * 35 + "; false"
    terminal.run_command(command)
    assert terminal.read_record().output == "x" * 35
    assert terminal.screen_lines[:2] == [f"ready> {command}"[:40], f"ready> {command}"[40:]]


@bash_only
def test_without_promptvars_commands_are_recorded_without_output(start_shell):
    terminal = start_shell(after="shopt -u promptvars")
    assert terminal.run_command("echo hi") == "hi"
    assert (terminal.read_record().command, terminal.read_record().output) == ("echo hi", None)


def test_noninteractive_shell_is_unchanged(shell_name, user_env, home_directory):
    script = f"{format_source_line(shell_name)}; typeset -f _q_handle_precmd; echo done"
    before = list((home_directory / "run").rglob("*"))
    result = subprocess.run([require_program(shell_name), "-c", script], env=user_env, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("done\n", "")
    assert list((home_directory / "run").rglob("*")) == before


@bash_only
def test_ctrl_o_quotes_question(start_shell, shell_name, python_spy):
    terminal = start_shell(line=python_spy.format_source_line(shell_name))
    terminal.submit_keys("q it's; fine\x0f")
    terminal.submit_keys(UP + ENTER)
    assert python_spy.pop_calls() == [["it's; fine"]] * 2
