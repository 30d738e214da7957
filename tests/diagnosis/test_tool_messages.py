"""Error messages of tools and systems that the tests do not install, abridged."""

import os
import sqlite3
from contextlib import closing

import pytest

from q.diagnosis.fixer import failure, install_commands


def get_fix(fixer_workspace, line, output, status=1):
    """Diagnose `line` with a stub for its program."""
    fixer_workspace.run_setup(f"write_script ../stubs/{line.split()[0]}")
    diagnosis = fixer_workspace.diagnose_record(line, status, output)
    return diagnosis and diagnosis.fix


@pytest.mark.parametrize(
    ("line", "output", "expected_fix"),
    [
        ("go bulid .", "go bulid: unknown command\nRun 'go help' for usage.", "go build ."),
        ("go mod tidey", "go mod: unknown command\nRun 'go help mod' for usage.", "go mod tidy"),
        ("aws s3 lss", "Invalid choice: 'lss', maybe you meant:\n\n  * ls", "aws s3 ls"),
        (
            "aws ec2 x --output jsno",
            "argument --output: Invalid choice, valid choices are:\n\njson      | text    \ntable",
            "aws ec2 x --output json",
        ),
        ("conda instal x", "The following arguments were not expected: instal x", "conda install x"),
        ("hg brnch", "hg: unknown command 'brnch'\n(did you mean one of branch, branches?)", "hg branch"),
        (
            "poetry instal",
            "The requested command instal does not exist.\n\nDid you mean one of these perhaps?\n    install: Go.",
            "poetry install",
        ),
        ("pnpm i --frozn", "Unknown option: 'frozn'\nDid you mean 'frozen'?", "pnpm i --frozen"),
        ("kubectl version -o ymal", "error: --output must be 'yaml' or 'json'", "kubectl version -o yaml"),
        ("tmux kill", "ambiguous command: kill, could be: kill-pane, kill-server", None),
        ("pip update httpx", 'ERROR: unknown command "update"', "pip install --upgrade httpx"),
        ("npm delete zod", 'Unknown command: "delete"', "npm uninstall zod"),
        ("kubectl list pods", 'error: unknown command "list" for "kubectl"', "kubectl get pods"),
        ("kubectl remove pod a", 'error: unknown command "remove" for "kubectl"', None),
        ("kubectl pods get", 'error: unknown command "pods" for "kubectl"', "kubectl get pods"),
        ("poetry install zod", 'No arguments expected for "install" command, got "zod"', "poetry add zod"),
        ("stat -c %s f", "stat: illegal option -- c", "stat -f %z f"),
        ("sed -i s/a/b/ f.txt", 'sed: 1: "f.txt": invalid command code f', "sed -i '' s/a/b/ f.txt"),
        ("ag 'a('", "If you meant to search for a literal string, run ag with -Q", "ag -Q 'a('"),
    ],
)
def test_tool_message_gets_expected_fix(fixer_workspace, line, output, expected_fix):
    assert get_fix(fixer_workspace, line, output) == expected_fix


@pytest.mark.parametrize(
    ("output", "expected_fix"),
    [
        ('│ Not installed. Run "tool init" to install all\n│ modules.', "tool init && tool plan -out=a"),
        ("│ To select versions, run:\n│   tool init", "tool init && tool plan -out=a"),
        ("Dependencies are missing. Please run npm install first.", "npm install && tool plan -out=a"),
        ("Did you mean `tool plan -out=a --refresh`?", "tool plan -out=a --refresh"),
        ("plan is deprecated, use `tool preview` instead", None),
        ("Please run tool with a configuration file", None),
        ("Failed to run tool migrate", None),
        ("Do not run `tool init` here", None),
        ("The `tool plan` command needs a lock file", None),
        ("Run: tool login TOKEN", None),
        ("warning: 1 warning (run `tool fix` to apply it)", None),
    ],
)
def test_advice_is_taken_exactly_or_not_at_all(fixer_workspace, output, expected_fix):
    assert get_fix(fixer_workspace, "tool plan -out=a", output) == expected_fix


def test_bare_repository_url_is_cloned(fixer_workspace):
    assert fixer_workspace.get_fix("git@example.com:a/b.git") == "git clone git@example.com:a/b.git"
    assert fixer_workspace.get_fix("https://example.com/page") is None


def test_only_the_current_repository_is_trusted(fixer_workspace):
    message, directory = "fatal: detected dubious ownership in repository at '{}'", fixer_workspace.directory.resolve()
    expected_fix = f"git config --global --add safe.directory {directory} && git log"
    assert fixer_workspace.diagnose_record("git log", 128, message.format(directory)).fix == expected_fix
    assert fixer_workspace.diagnose_record("git log", 128, message.format("/srv/other")) is None


@pytest.mark.parametrize(
    ("package_manager", "program", "hint", "expected_command"),
    [
        ("apt", "ag", "", "sudo apt install silversearcher-ag"),
        ("pacman", "ag", "", "sudo pacman -S the_silver_searcher"),
        ("brew", "ag", "", "brew install the_silver_searcher"),
        ("apt", "zebra", "", None),
        ("apt", "ncud", "", None),
        (
            "apt",
            "zebra",
            "Command 'zebra' not found, but can be installed with:\nsudo apt install zoo",
            "sudo apt install zoo",
        ),
        ("apt", "zebra", "Command 'zebra' not found, did you mean:\n  command 'zebras'\nsudo apt install zoo", None),
        ("dnf", "zebra", "Install package 'zoo' to provide command 'zebra'? [N/y]", "sudo dnf install zoo"),
        ("pacman", "zebra", "zebra may be found in:\n  extra/zoo 1.0-1\t/usr/bin/zebra", "sudo pacman -S zoo"),
    ],
)
def test_missing_program_gets_install_command(
    fixer_workspace, monkeypatch, package_manager, program, hint, expected_command
):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    fixer_workspace.run_setup(f"write_script ../stubs/sudo && write_script ../stubs/{package_manager}")
    diagnosis = fixer_workspace.diagnose_record(program, 127, hint or f"bash: {program}: command not found")
    assert diagnosis.fix == (expected_command and f"{expected_command} && {program}")


def test_package_is_read_from_apt_index(fixer_workspace, monkeypatch, tmp_path):
    monkeypatch.setattr(install_commands, "APT_INDEX_PATH", str(tmp_path / "commands.db"))
    with closing(sqlite3.connect(tmp_path / "commands.db")) as connection:
        connection.executescript("""
            CREATE TABLE packages (pkgID, name); CREATE TABLE commands (pkgID, command);
            INSERT INTO packages VALUES (1, 'zoo'); INSERT INTO commands VALUES (1, 'zebra');""")
    assert fixer_workspace.get_fix("zebra", "write_script ../stubs/apt") == "apt install zoo && zebra"


def test_module_distribution_is_installed_unless_python_is_externally_managed(fixer_workspace):
    output = "ModuleNotFoundError: No module named 'cv2'"
    assert get_fix(fixer_workspace, "python3 a.py", output) == "python3 -m pip install opencv-python && python3 a.py"
    fixer_workspace.run_setup("mkdir -p ../lib/python3.12 && touch ../lib/python3.12/EXTERNALLY-MANAGED")
    assert get_fix(fixer_workspace, "python3 a.py", output) is None


def test_only_declared_node_package_is_installed(fixer_workspace):
    fixer_workspace.run_setup("""echo '{"dependencies": {"zod": "3"}}' > package.json && touch a.js yarn.lock""")
    assert get_fix(fixer_workspace, "node a.js", "Cannot find module 'zod'") == "yarn install && node a.js"
    assert get_fix(fixer_workspace, "node a.js", "Cannot find module 'zdo'") is None


def test_no_query_starts_after_total_timeout(fixer_workspace, home_directory, monkeypatch):
    monkeypatch.setattr(failure, "TOTAL_QUERY_TIMEOUT_SECONDS", 0)
    fixer_workspace.run_setup("write_script ../stubs/podman 'touch ~/ran'")
    assert fixer_workspace.diagnose_record("podman zerbas", 1, "unknown command zerbas") is None
    assert not (home_directory / "ran").exists()
