"""What is recorded about a command, where, and for how long."""

import os
import shutil
import stat
import subprocess
import sys

import pytest

from q.core.environment import Environment
from q.core.errors import QError
from q.shell_integration.command_history import CommandHistory
from tests.shell.support import is_running, list_runtime_files
from tests.support.linux import linux_only
from tests.support.programs import ROOT
from tests.support.terminal import ENTER, KEY_BINDING

bash_only = pytest.mark.parametrize("shell_name", ["bash"])


def read_runtime_files(home):
    return b"".join(path.read_bytes() for path in list_runtime_files(home) if path.is_file())


def test_record_contains_command_status_directory_and_output(start_shell, shell_name, capture_mode, home_directory):
    terminal = start_shell()
    assert terminal.read_record() is None
    command = "cd /; printf '\\033[31mred\\033[0m\\nno newline' >&2; sh -c 'exit 3' | false"
    terminal.run_command(command)
    record = terminal.read_record()
    assert (record.command, record.status, record.pipestatus, record.cwd) == (command, 1, (3, 1), str(home_directory))
    assert (record.output, record.capture, record.shell, record.number) == (
        "red\nno newline",
        capture_mode,
        shell_name,
        1,
    )
    terminal.run_command("true")
    record = terminal.read_record()
    assert (record.command, record.status, record.cwd, record.output, record.number) == ("true", 0, "/", "", 2)
    assert "\nno newline" in terminal.screen_text


def test_output_is_never_on_disk_and_commands_leave_with_the_history(start_shell, home_directory):
    terminal = start_shell(after="Q_HISTORY_SIZE=1")
    terminal.run_command("echo " + "語" * 60 + " earlier $((1234 * 5678))")
    assert "7006652" in terminal.read_record().output
    assert b"earlier" in read_runtime_files(home_directory) and b"7006652" not in read_runtime_files(home_directory)
    terminal.run_command("true")
    terminal.run_command(":")
    assert terminal.read_record().command == ":" and b"earlier" not in read_runtime_files(home_directory)


def test_blank_and_abandoned_lines_are_not_recorded(start_shell):
    terminal = start_shell()
    terminal.run_command("ls /nowhere")
    terminal.run_command("")
    terminal.send_keys("half typed")
    terminal.wait_for_line("half typed")
    terminal.abandon_line()
    assert terminal.read_record().command == "ls /nowhere"
    assert "No such file" in terminal.read_record().output


def test_syntax_error_is_recorded_without_output(start_shell):
    terminal = start_shell()
    terminal.run_command("echo )")
    assert (terminal.read_record().command, terminal.read_record().output) == ("echo )", None)
    assert terminal.read_record().status != 0


def test_questions_are_not_recorded_but_command_lists_are(start_shell, shell_name, python_spy):
    terminal = start_shell(line=python_spy.format_source_line(shell_name))
    terminal.run_command("echo first; false")
    for question in ("q why", "echo log | q what's this | cat", "A=1 q why", "q explain a; b", "q", "q -l > log"):
        terminal.run_command(question)
        assert (terminal.read_record().command, terminal.read_record().output) == ("echo first; false", "first"), (
            question
        )
    for command in ("false && q reset", "q reset && false", "echo q why"):
        terminal.run_command(command)
        assert terminal.read_record().command == command


def test_leading_space_excludes_command_from_history_and_record(
    start_shell, shell_name, capture_mode, python_spy, home_directory
):
    history_setting = (
        "HISTCONTROL=ignoreboth" if shell_name == "bash" else "setopt hist_ignore_space hist_reduce_blanks"
    )
    terminal = start_shell(line=python_spy.format_source_line(shell_name), after=history_setting)
    terminal.run_command("echo public")
    terminal.run_command(" echo secret!; false")
    terminal.send_keys(KEY_BINDING)
    terminal.wait_for_line("answer")
    terminal.abandon_line()
    assert (terminal.read_record().command, terminal.read_record().output) == ("echo public", "public")
    assert b"secret" not in read_runtime_files(home_directory)
    assert terminal.run_command("fc -ln 1 | cat").split()[:2] == ["echo", "public"]
    assert "secret" not in terminal.read_record().output and "_q" not in terminal.read_record().output
    assert shell_name == "zsh" or terminal.run_command("echo $HISTCONTROL") == "ignoreboth"


@bash_only
def test_commands_that_history_ignores_are_still_recorded(start_shell):
    terminal = start_shell(after="HISTCONTROL=ignoredups:erasedups HISTIGNORE='ls*' HISTTIMEFORMAT='%F '")
    for number, command in enumerate(["echo a!", "echo a!", "ls /nowhere", "set +o history", "echo b"], 1):
        terminal.run_command(command)
        assert (terminal.read_record().command, terminal.read_record().number) == (command, number)


def test_history_expansion_is_recorded_as_it_ran(start_shell):
    terminal = start_shell(after="HISTTIMEFORMAT='%F '")
    terminal.run_command("echo one")
    terminal.run_command("!! two")
    assert terminal.read_record().command == "echo one two"
    terminal.run_command("^two^three")
    assert (terminal.read_record().command, terminal.read_record().output.splitlines()[-1]) == (
        "echo one three",
        "one three",
    )


@pytest.mark.parametrize("pasted", [True, False])
@pytest.mark.parametrize("command", ["for x in a b\ndo echo $x\ndone", "cat <<END\na\nb\nEND"])
def test_multiline_command_is_recorded(start_shell, command, pasted):
    terminal = start_shell()
    if pasted:
        terminal.paste_text(command)
    terminal.submit_keys(ENTER if pasted else command.replace("\n", ENTER) + ENTER)
    assert (terminal.read_record().command.rstrip("\n"), terminal.read_record().output) == (command, "a\nb")


def test_pasted_commands_form_one_record(start_shell):
    terminal = start_shell()
    terminal.paste_text("echo a\necho b")
    terminal.submit_keys(ENTER)
    assert (terminal.read_record().command, terminal.read_record().output) == ("echo a\necho b", "a\nb")


@bash_only
def test_legacy_bash_hook_records_command_and_status(start_shell):
    load_legacy_hook = (
        "_q_load_hooks; unset PROMPT_COMMAND PS0; HISTCONTROL=ignorespace;"
        f" source {ROOT}/shell/hooks-legacy.bash; _q_attach_hooks"
    )
    terminal = start_shell(before="Q_CAPTURE=off", after=load_legacy_hook)
    terminal.run_command("true | (exit 3)")
    terminal.run_command(" echo hidden")
    record = terminal.read_record()
    assert (record.command, record.status, record.pipestatus, record.output) == ("true | (exit 3)", 3, (0, 3), None)


def test_aliases_and_functions_are_written_only_when_q_runs(start_shell, shell_name, python_spy):
    terminal = start_shell(
        line=python_spy.format_source_line(shell_name), after="alias ll='ls -l \"a b\"'; deploy() { :; }"
    )
    terminal.run_command("false")
    assert terminal.read_record().aliases == {}
    terminal.run_command("q why")
    assert terminal.read_record().aliases["ll"] == 'ls -l "a b"'
    assert "deploy" in terminal.read_record().functions


def test_q_record_off_disables_recording(start_shell, home_directory):
    terminal = start_shell(after="Q_RECORD=off")
    terminal.run_command("echo private")
    assert terminal.read_record() is None and b"private" not in read_runtime_files(home_directory)


def test_runtime_directory_is_private_and_recreated(start_shell, user_env, home_directory):
    (home_directory / "run/q").mkdir(exist_ok=True)
    (home_directory / "run/q").chmod(0o755)
    terminal = start_shell(before="Q_CAPTURE=off")
    assert stat.S_IMODE((home_directory / "run/q").stat().st_mode) == 0o700
    assert terminal.run_command("rm -r ~/run/q") == ""
    assert terminal.read_record().command == "rm -r ~/run/q"
    assert stat.S_IMODE((home_directory / "run/q").stat().st_mode) == 0o700


def test_symlinked_runtime_directory_is_rejected(start_shell, home_directory):
    (home_directory / "elsewhere").mkdir()
    shutil.rmtree(home_directory / "run/q", ignore_errors=True)
    (home_directory / "run/q").symlink_to(home_directory / "elsewhere")
    terminal = start_shell()
    assert terminal.run_command("echo hi") == "hi"
    assert not list((home_directory / "elsewhere").iterdir())
    with pytest.raises(QError, match=r"not a directory"):
        terminal.read_record()


def test_runtime_directory_falls_back_to_tmpdir(start_shell, user_env, home_directory):
    user_env.update(XDG_RUNTIME_DIR=str(home_directory / "missing"), TMPDIR=f"{home_directory}/")
    terminal = start_shell()
    terminal.run_command("echo hi")
    assert terminal.read_record().output == "hi"
    assert (home_directory / f"q-{os.geteuid()}").is_dir()


def test_stale_runtime_files_are_removed_and_ignored(start_shell, user_env, home_directory):
    terminal = start_shell(before="Q_CAPTURE=off")
    terminal.run_command("echo old")
    pid, runtime_directory = terminal.pid, home_directory / "run/q"
    (runtime_directory / f"{pid}.key").touch()
    for path in list_runtime_files(home_directory):  # As if this process had since been given the shell's PID.
        shutil.copy(path, path.with_stem(str(os.getpid())))
    terminal.close()
    assert not is_running(pid)
    with pytest.raises(QError, match="iq setup"):
        CommandHistory(Environment({**user_env, "Q_NAME": "iq"}, "/", 0), os.getpid())
    assert not list(runtime_directory.glob(f"{pid}.*"))


def test_shell_with_reused_pid_starts_with_empty_history(start_shell, shell_name):
    terminal = start_shell(before="Q_CAPTURE=off")
    terminal.run_command("echo old")
    terminal.run_command(f"unset Q_SHELL_ID; exec {shell_name}")
    terminal.run_command("")
    assert terminal.read_record() is None


@linux_only("the start time that the hooks of q 0.2 read from /proc")
def test_version_1_record_of_an_earlier_process_is_removed(user_env, home_directory):
    (home_directory / "run/q").mkdir(0o700, exist_ok=True)
    (home_directory / f"run/q/{os.getpid()}.rec").write_text("1\0")
    with pytest.raises(QError, match="q setup"):
        CommandHistory(Environment(user_env, "/", 0), os.getpid())
    assert not list_runtime_files(home_directory)


@pytest.mark.parametrize("module", ["q.shell_integration.command_history", "q.shell_integration.capture.launch"])
def test_fast_paths_import_no_slow_modules(module):
    program = f"import sys, {module}; print(*sys.modules)"
    result = subprocess.run([sys.executable, "-S", "-c", program], cwd=ROOT, capture_output=True, text=True, check=True)
    assert not {"typing", "dataclasses", "pathlib", "socket", "enum", "re"} & set(result.stdout.split())


def test_failure_piped_into_q_is_recorded(start_shell, shell_name, python_spy):
    terminal = start_shell(line=python_spy.format_source_line(shell_name))
    terminal.run_command("ls nothing | q why")
    terminal.run_command("echo fine | q why")
    assert terminal.read_record().command == "ls nothing | q why"


def test_duplicate_from_history_expansion_is_recorded_expanded(start_shell):
    terminal = start_shell(before="HISTCONTROL=ignoreboth")
    terminal.run_command("false once")
    terminal.run_command("!!")
    assert (terminal.read_record().command, terminal.read_record().number) == ("false once", 2)


def test_readonly_line_variable_does_not_replace_buffer(start_shell):
    terminal = start_shell()
    terminal.run_command("readonly line='echo other'")
    assert terminal.run_command("echo mine").endswith("mine")
