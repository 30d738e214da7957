import os
import subprocess

import pytest

from q.core.environment import Environment
from q.diagnosis.fixer import diagnose_failure
from q.shell_integration.command_record import CommandRecord
from tests.support.programs import require_program

# Shell functions that a case's setup script can call.
SETUP_FUNCTIONS = """
init_repo() { git init -qb main && git commit -qm first --allow-empty; }
init_remote() { init_repo && git init -qb main --bare ../hub.git && git remote add origin ../hub.git; }
write_script() { mkdir -p "$(dirname "$1")" && printf '#!/bin/sh\\n%s\\n' "${2:-}" > "$1" && chmod +x "$1"; }
"""
INSTALLED_PROGRAMS = """
    bash zsh sh git make gcc as ld tar gzip gunzip xz unxz curl python3 cat chmod cp cut dirname echo env false find
    grep head ln ls mkdir mv printf rm sed seq sleep sort tail tee touch true uniq wc whoami xargs
"""


@pytest.fixture(scope="session")
def bin_directory(tmp_path_factory):
    """A PATH directory with the same programs on every machine, so that a typo always has the same candidates."""
    directory = tmp_path_factory.mktemp("programs")
    for name in INSTALLED_PROGRAMS.split():
        (directory / name).symlink_to(os.path.realpath(require_program(name)))
    return directory


class FixerWorkspace:
    """A working directory in which commands fail. Stub programs go in ../stubs, which is on PATH."""

    def __init__(self, home_directory, bin_directory):
        self.directory = home_directory / "work"
        self.directory.mkdir()
        self.variables = {
            "PATH": f"{home_directory}/stubs:{bin_directory}",
            "HOME": str(home_directory),
            "LANG": "C.UTF-8",
            **{f"GIT_{role}_{key}": "t@example.com" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")},
        }

    def run_command(self, line, shell="bash"):
        return subprocess.run(
            [require_program(shell), "-c", line],
            cwd=self.directory,
            env=self.variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )

    def run_setup(self, script):
        result = self.run_command(SETUP_FUNCTIONS + script)
        assert result.returncode == 0, result.stdout

    def diagnose_record(self, line, status, output, current_directory=None, **record_fields):
        """Diagnose `line` from the given `status` and `output`, without running it."""
        env = Environment(self.variables, str(current_directory or self.directory), os.getpid())
        return diagnose_failure(CommandRecord(line, status, str(self.directory), output, **record_fields), env)

    def diagnose_command(self, line, setup="", shell="bash", capture_output=True):
        """Run `line`, which must fail, and diagnose it."""
        self.run_setup(setup)
        result = self.run_command(line, shell)
        assert result.returncode != 0, result.stdout
        return self.diagnose_record(line, result.returncode, result.stdout if capture_output else None)

    def get_fix(self, *arguments, **options):
        diagnosis = self.diagnose_command(*arguments, **options)
        return diagnosis and diagnosis.fix


@pytest.fixture
def fixer_workspace(home_directory, bin_directory):
    return FixerWorkspace(home_directory, bin_directory)
