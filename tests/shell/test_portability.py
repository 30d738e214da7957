"""The shell scripts and the capture under the constraints of macOS: no /proc, and no GNU options."""

import json
import shlex
import subprocess
import sys

import psutil
import pytest

from tests.support.linux import IS_LINUX
from tests.support.programs import require_program
from tests.support.terminal import Pty, Tmux, format_source_line, write_rc

# Like a BSD tool, this rejects long options, other letters, and options after an operand.
STRICT_TOOL = """#!/bin/sh
OPTIND=1
while getopts {letters} option; do [ "$option" != '?' ] || exit 64; done
index=1
for argument; do
  case $argument in -*) [ $index -lt $OPTIND ] || {{ echo "misplaced $argument" >&2; exit 64; }} ;; esac
  index=$((index + 1))
done
exec {program} "$@"
"""


@pytest.fixture
def no_proc_prefix():
    """The words that run a command without /proc."""
    if not IS_LINUX:
        return []
    hide_proc = f'{require_program("mount")} -n -t tmpfs none /proc && exec "$@"'
    prefix = [require_program("unshare"), "--map-root-user", "--mount", "/bin/sh", "-c", hide_proc, "sh"]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("needs permission to create a mount namespace")
    return prefix


@pytest.fixture
def posix_path(home_directory):
    """A PATH that holds only the programs which the scripts may run."""
    (directory := home_directory / "posix").mkdir()
    for name, letters in {"mkdir": "m:p", "chmod": "R"}.items():
        (directory / name).write_text(STRICT_TOOL.format(letters=letters, program=require_program(name)))
        (directory / name).chmod(0o755)
    for name in ("tmux", "zsh", "bash"):
        (directory / name).symlink_to(require_program(name))
    return directory


def test_capture_and_history_work_without_proc_or_gnu_tools(
    shell_name, capture_mode, user_env, home_directory, no_proc_prefix, posix_path
):
    python_path = sys.executable
    if capture_mode == "tmux":  # The tmux server starts the capture server, outside the shell's namespace.
        python_path = home_directory / "python"
        prefix = shlex.join(map(str, no_proc_prefix))
        python_path.write_text(
            f'#!/bin/sh\n[ -e /proc/self ] && set -- {prefix} "{sys.executable}" "$@" && exec "$@"\n'
        )
        python_path.write_text(f'{python_path.read_text()}exec "{sys.executable}" "$@"\n')
        python_path.chmod(0o755)
    user_env["Q_DAEMON"] = "off"
    write_rc(shell_name, user_env, f"PATH={posix_path}", format_source_line(shell_name, python=python_path))
    with (Tmux if capture_mode == "tmux" else Pty)(
        [*no_proc_prefix, require_program(shell_name)], user_env
    ) as terminal:
        terminal.wait_for_prompt()
        assert terminal.screen_lines == ["ready>"]
        assert terminal.run_command("[ -e /proc/self ] || echo hidden") == "hidden"
        terminal.run_command("cd /; echo broken; false")
        assert capture_mode == "tmux" or psutil.Process(terminal.pid).cwd() == "/"
        terminal.run_command(f"exec {shell_name}")
        terminal.run_command("echo again")
        for index, expected in enumerate([("again", 0), ("broken", 1)], 1):
            assert terminal.run_command(f"q last --index {index} --json >| ~/record") == ""
            record = json.loads((home_directory / "record").read_text())
            assert (record["output"], record["status"]) == expected
