import shlex
import sys

import psutil

from tests.support.terminal import format_source_line


def get_shell_pid(terminal):
    root_process = psutil.Process(terminal.pid)
    return root_process.children()[0].pid if root_process.name() == "q-relay" else root_process.pid


def list_runtime_files(home_directory):
    return list((home_directory / "run/q").glob("[0-9]*"))


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class PythonSpy:
    """Replaces Python in the source line. It logs q's arguments and prints the text given to `set_answer`."""

    def __init__(self, home_directory):
        self.directory = home_directory / "spy"
        self.directory.mkdir()
        self.set_answer("answer")
        self._log = self.directory / "log"
        self._log.touch()
        directory = shlex.quote(str(self.directory))
        self.executable_path = self.directory / "python"
        self.executable_path.write_text(
            f'#!/bin/sh\n[ "$1" = -PS ] || exec {shlex.quote(sys.executable)} "$@"\nshift 2\n'
            f"printf '%s\\0' \"$@\" '<end>' >> {directory}/log\ncat {directory}/answer\n"
        )
        self.executable_path.chmod(0o755)

    def format_source_line(self, shell, name=""):
        return format_source_line(shell, name, self.executable_path)

    def set_answer(self, text):
        (self.directory / "answer").write_text(text + "\n")

    def pop_calls(self):
        """Return the arguments of each logged call, and clear the log."""
        log = self._log.read_bytes().decode()
        self._log.write_text("")
        return [call.split("\0")[:-1] for call in log.split("<end>\0")[:-1]]
