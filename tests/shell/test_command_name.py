"""Typing q's name runs this installation, and removing the installation breaks no open shell."""

import shutil
import sys

from q import __version__
from tests.support.programs import ROOT
from tests.support.terminal import CTRL_U, KEY_BINDING, format_source_line


def install_other_q(home, env):
    (home / "bin").mkdir()
    (home / "bin/q").write_text('#!/bin/sh\necho "other q: $*"\n')
    (home / "bin/q").chmod(0o755)
    env["PATH"] = f"{home}/bin:/usr/bin:/bin"


def test_command_name_overrides_alias_path_and_local_package(start_shell, user_env, home_directory):
    install_other_q(home_directory, user_env)
    (home_directory / "q").mkdir()
    (home_directory / "q/__init__.py").write_text("raise SystemExit('imported from the working directory')")
    terminal = start_shell(before="alias q='echo an alias'")
    assert __version__ in terminal.run_command("q -V")


def test_custom_command_name_does_not_intercept_q(start_shell, shell_name, python_spy, user_env, home_directory):
    install_other_q(home_directory, user_env)
    python_spy.executable_path.write_text(
        python_spy.executable_path.read_text() + 'echo "$Q_NAME $Q_SHELL $Q_SHELL_PID"\n'
    )
    terminal = start_shell(line=python_spy.format_source_line(shell_name, "iq"))
    assert terminal.run_command("q b*; echo ran") == "other q: bin\nran"
    terminal.run_command("q again")
    assert terminal.read_record().command == "q again"
    assert terminal.run_command("iq it's b*") == f"answer\niq {shell_name} {terminal.run_command('echo $$')}"
    assert python_spy.pop_calls() == [["it's b*"]]
    assert terminal.run_command("env | grep -E '^(Q_NAME|Q_SHELL|_q)' | grep -v ^Q_SHELL_ID=") == ""


def test_wheel_layout_at_special_path_works_and_survives_removal(
    start_shell, shell_name, capture_mode, user_env, home_directory
):
    install_other_q(home_directory, user_env)
    install_directory = home_directory / "it's 100% #{here} $x"
    shutil.copytree(ROOT / "q", install_directory / "q")
    shutil.copytree(ROOT / "shell", install_directory / "q/shell")
    (install_directory / "python").symlink_to(sys.executable)
    line = format_source_line(shell_name, python=install_directory / "python", scripts=install_directory / "q/shell")
    terminal = start_shell(line=line)
    terminal.run_command("echo hi")
    assert terminal.read_record().output == "hi"

    unused_terminal = start_shell(line=line)
    if shell_name == "zsh":  # which reads its scripts after it has drawn the prompt
        unused_terminal.send_keys("x")
        unused_terminal.wait_for_line("x")
        unused_terminal.send_keys(CTRL_U)
    shutil.rmtree(install_directory)
    assert unused_terminal.run_command("q it's") == "other q: it's"
    assert terminal.run_command("echo still") == "still"
    assert terminal.read_record().output == "still"
    assert terminal.run_command("q it's") == "other q: it's"
    terminal.send_keys(KEY_BINDING)
    terminal.wait_for_line("other q: explain --key=")
    assert start_shell(line=line).screen_lines == ["ready>"]
