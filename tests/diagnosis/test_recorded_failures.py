"""Failures that need an interactive shell, another language, another user or a tool that may not be installed."""

import os

import pytest

from tests.support.linux import needs_gnu_tools

NPM_SETUP = """echo '{"scripts": {"bundle": "x", "test:unit": "x"}}' > package.json && write_script ../stubs/npm"""


@pytest.mark.parametrize(
    ("setup", "line", "status", "output", "expected_fix"),
    [
        ("", "gti status", 127, "bash: gti: Kommando nicht gefunden.", "git status"),
        ("mkdir Bilder", "cd Bidler", 1, "bash: cd: Bidler: Datei oder Verzeichnis nicht gefunden", "cd Bilder"),
        ("", "git stauts", 1, "git: 'stauts' ist kein Git-Befehl. Siehe 'git --help'.", "git status"),
        ("", "gti status", 127, "zsh: command not found: gti", "git status"),
        ("mkdir photos", "cd phtoos", 1, "cd: no such file or directory: phtoos", "cd photos"),
        ("", "gerp a f | wc -l", 0, "bash: gerp: command not found\n0", "grep a f | wc -l"),
        ("", "sudo gti gc", 1, "sudo: gti: command not found", "sudo git gc"),
        ("", "gat x", 127, "Command 'gat' not found, but can be installed with:", None),
        (NPM_SETUP, "npm run test:unti", 1, 'npm error Missing script: "test:unti"', "npm run test:unit"),
        (NPM_SETUP, "npm bundle -- -w", 1, 'Unknown command: "bundle"', "npm run bundle -- -w"),
        (NPM_SETUP, "npm run deploy", 1, 'npm error Missing script: "deploy"', None),
        (
            "write_script ../stubs/hub",
            "hub reop",
            1,
            'unknown command "reop"\n\nDid you mean this?\n\trepo\n',
            "hub repo",
        ),
        ("write_script ../stubs/pm", "pm remove", 1, 'unknown command "remove" - maybe you meant "freeze"', None),
        (
            "write_script ../stubs/pm",
            "pm --fixx",
            2,
            "\x1b[31munexpected argument '--fixx'\x1b[0m\ntip: '--fix'",
            "pm --fix",
        ),
        (
            "touch r.txt && write_script ../stubs/pip",
            "pip install r.txt",
            1,
            "no requirement r.txt",
            "pip install -r r.txt",
        ),
    ],
)
def test_recorded_failure_gets_expected_fix(fixer_workspace, setup, line, status, output, expected_fix):
    fixer_workspace.run_setup(setup)
    diagnosis = fixer_workspace.diagnose_record(line, status, output)
    assert (diagnosis and diagnosis.fix) == expected_fix


def test_pipestatus_alone_reveals_failure(fixer_workspace):
    assert fixer_workspace.diagnose_record("gerp a f | wc -l", 0, None, pipestatus=(127, 0)).fix == "grep a f | wc -l"
    assert fixer_workspace.diagnose_record("gerp a f | wc -l", 0, None, pipestatus=(0, 0)) is None


def test_successful_command_has_no_diagnosis(fixer_workspace):
    assert fixer_workspace.diagnose_record("echo “gti: command not found”", 0, "gti: command not found") is None


def test_alias_is_expanded_for_diagnosis_and_kept_in_fix(fixer_workspace):
    output = fixer_workspace.run_command("git stauts").stdout
    assert fixer_workspace.diagnose_record("g stauts", 1, output, aliases={"g": "git"}).fix == "g status"


def test_aliases_and_functions_are_candidates(fixer_workspace):
    assert fixer_workspace.diagnose_record("wrokon x", 127, None, functions=("workon",)).fix == "workon x"
    assert fixer_workspace.diagnose_record("gcob x", 127, None, aliases={"gcbo": "git checkout -b"}).fix == "gcbo x"


def test_fix_omits_completed_cd(fixer_workspace):
    fixer_workspace.run_setup("mkdir src")
    assert (
        fixer_workspace.diagnose_record(
            "cd src && sl -a", 127, None, current_directory=fixer_workspace.directory / "src"
        ).fix
        == "ls -a"
    )


def test_subcommands_are_read_from_help_text(fixer_workspace):
    fixer_workspace.run_setup(r"""write_script ../stubs/podman 'echo "$*" >> ~/queries; case "$*" in
        --help) printf "Commands:\n  volume   Manage volumes\n";;
        "volume --help") printf "Commands:\n  inspect   Show details\n";; esac'""")
    diagnosis = fixer_workspace.diagnose_record(
        "podman volume inspcet data", 1, "podman: unknown command: podman volume inspcet"
    )
    assert diagnosis.fix == "podman volume inspect data"
    assert (fixer_workspace.directory.parent / "queries").read_text().splitlines() == ["--help", "volume --help"]


def test_subcommands_and_options_are_read_from_manual_page(fixer_workspace):
    fixer_workspace.run_setup(r"""write_script ../stubs/garden && mkdir -p ../share/man/man1 &&
        printf '%s\n' .TP '\fBharvest\fR' Go .TP '\fB\-\-gently\fR' Go | gzip > ../share/man/man1/garden.1.gz""")
    assert fixer_workspace.diagnose_record("garden havrest", 1, "Invalid operation havrest").fix == "garden harvest"
    assert fixer_workspace.diagnose_record("garden --gnetly", 1, "unknown option --gnetly").fix == "garden --gently"


@pytest.fixture
def foreign_directory(fixer_workspace):
    """A directory that another user owns. A stub sudo is on PATH."""
    fixer_workspace.run_setup("write_script ../stubs/sudo && mkdir foreign")
    if os.geteuid():
        return "/etc"
    os.chown(fixer_workspace.directory / "foreign", 1, 1)
    return "foreign"


@pytest.mark.parametrize(
    ("line", "output", "expected_fix"),
    [
        ("touch {}/x", "touch: cannot touch '{}/x': Permission denied", "sudo touch {}/x"),
        ("echo a >> {}/x", "bash: {}/x: Permission denied", "echo a | sudo tee -a {}/x"),
        ("make install", "You must be root to install.", "sudo make install"),
        ("touch mine", "touch: cannot touch 'mine': Permission denied", None),
        ("sudo touch {}/x", "touch: cannot touch '{}/x': Permission denied", None),
        ("cd {}", "bash: cd: {}: Permission denied", None),
        ("rm {}/x", "rm: cannot remove '{}/x': Permission denied", None),
    ],
)
def test_sudo_is_added_only_when_root_is_required(fixer_workspace, foreign_directory, line, output, expected_fix):
    diagnosis = fixer_workspace.diagnose_record(line.format(foreign_directory), 1, output.format(foreign_directory))
    assert (diagnosis and diagnosis.fix) == (expected_fix and expected_fix.format(foreign_directory))


@pytest.mark.parametrize(
    ("line", "expected_text"),
    [
        ("sh -c 'kill -KILL $$'; exit", "SIGKILL"),
        ("sh -c 'ulimit -c 0; kill -SEGV $$'; exit", "segmentation fault"),
        ("seq 9 > /dev/full", "disk is full"),
        ("htop", "htop is not installed"),
        ("sh -c nowhere", "nowhere is not installed"),
        ("rsnyc a b", "rsync, is not installed"),
        ("grep a /dev/null", "Nothing matched"),
        ("python3 -c 'import zebrafish'", "zebrafish is not installed"),
        ("echo '#!/no/lang' > s && chmod +x s && ./s", "/no/lang"),
    ],
)
@needs_gnu_tools
def test_unfixable_failure_reports_cause(fixer_workspace, line, expected_text):
    diagnosis = fixer_workspace.diagnose_command(line)
    assert diagnosis.fix is None and expected_text in diagnosis.cause


@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("python3 -m http.server 8080", "OSError: [Errno 98] Address already in use"),
        ("make serve", "Error: listen EADDRINUSE: address already in use :::8080"),
        ("make up", "Bind for 0.0.0.0:8080 failed: port is already allocated"),
    ],
)
def test_bind_error_cause_names_port(fixer_workspace, line, output):
    assert "Port 8080 is already in use" in fixer_workspace.diagnose_record(line, 1, output).cause
