"""File, branch and target names come from untrusted repositories. A fix must not execute them."""

import json

import pytest

from tests.support.linux import needs_gnu_tools

pytestmark = needs_gnu_tools

# Each runs the program `z` if a shell parses it. They are short, to stay within the typo distance.
PAYLOADS = ["`z`", "$(z)", ";z", "|z", "&z", "';z;'", '";z;"', "\nz", "\x1b[2J"]
NAME_PREFIX = "release-notes-for-everyone"


@pytest.fixture
def payload_marker(fixer_workspace, home_directory):
    fixer_workspace.run_setup("write_script ../stubs/z 'touch ~/ran'")
    return home_directory / "ran"


def run_fix(fixer_workspace, diagnosis):
    assert diagnosis is None or diagnosis.cause.isprintable()
    if diagnosis and diagnosis.fix:
        assert diagnosis.fix.isprintable()
        for shell in ("bash", "zsh"):
            fixer_workspace.run_command(f"{diagnosis.fix}\nwait", shell)
    return bool(diagnosis and diagnosis.fix)


def make_name_and_typo(payload):
    """Return a name that ends in `payload`, and that name with two letters transposed."""
    return NAME_PREFIX + payload, NAME_PREFIX.replace("ea", "ae") + payload


def generate_quoted_paths(typed):
    """Yield each way to quote the path docs/`typed`."""
    single_escaped = typed.replace("'", "'\\''")
    double_escaped = "".join(f"\\{char}" if char in '`$"' else char for char in typed)
    yield from (
        f"'docs/{single_escaped}'",
        f"docs/'{single_escaped}'",
        f'"docs/{double_escaped}"',
        f'docs/"{double_escaped}"',
    )


@pytest.mark.parametrize("payload", PAYLOADS)
def test_file_name_is_not_executed(fixer_workspace, payload_marker, payload):
    name, typed = make_name_and_typo(payload)
    (fixer_workspace.directory / "docs").mkdir()
    (fixer_workspace.directory / "docs" / name).touch()
    fix_results = [
        run_fix(fixer_workspace, fixer_workspace.diagnose_command(f"cat {word}", capture_output=False))
        for word in generate_quoted_paths(typed)
    ]
    assert not payload_marker.exists()
    assert any(fix_results) or not payload.isprintable()


@pytest.mark.parametrize("word", ['docs/"{}"', "docs/'{}'", '"docs/{}"', "docs/{}"])
@pytest.mark.parametrize(
    ("name", "typed"),
    [
        (f"{NAME_PREFIX};z", f"{NAME_PREFIX}z"),
        (f"{NAME_PREFIX}`z`", f"{NAME_PREFIX}z"),
        (f"{NAME_PREFIX}&z", f"{NAME_PREFIX}z"),
    ],
)
def test_shell_syntax_in_corrected_name_is_quoted(fixer_workspace, payload_marker, word, name, typed):
    (fixer_workspace.directory / "docs").mkdir()
    (fixer_workspace.directory / "docs" / name).write_text("found")
    diagnosis = fixer_workspace.diagnose_command(f"cat {word.format(typed)}")
    if run_fix(fixer_workspace, diagnosis):
        assert fixer_workspace.run_command(diagnosis.fix).stdout == "found"
    assert not payload_marker.exists()


@pytest.mark.parametrize("payload", [payload for payload in PAYLOADS if payload.isprintable()])
def test_branch_name_is_not_executed(fixer_workspace, payload_marker, payload):
    (fixer_workspace.directory / "name").write_text(NAME_PREFIX + payload)
    fixer_workspace.run_setup('init_remote && git checkout -qb "$(cat name)"')
    assert run_fix(fixer_workspace, fixer_workspace.diagnose_command("git push"))
    fixer_workspace.run_setup("git branch --unset-upstream")
    assert run_fix(fixer_workspace, fixer_workspace.diagnose_command("git pull"))
    fixer_workspace.run_setup("git checkout -q main")
    run_fix(fixer_workspace, fixer_workspace.diagnose_command(f"git merge {NAME_PREFIX}z"))
    assert not payload_marker.exists()


@pytest.mark.parametrize("payload", PAYLOADS)
def test_target_script_and_suggested_names_are_not_executed(fixer_workspace, payload_marker, payload):
    (fixer_workspace.directory / "Makefile").write_text(f"{NAME_PREFIX}{payload}:\n\t@true\n")
    (fixer_workspace.directory / "package.json").write_text(json.dumps({"scripts": {NAME_PREFIX + payload: "true"}}))
    fixer_workspace.run_setup("write_script ../stubs/npm; write_script ../stubs/tool")
    for line, output in {
        f"make {NAME_PREFIX}z": None,
        f"npm run {NAME_PREFIX}z": f'npm error Missing script: "{NAME_PREFIX}z"',
        "tool start": f"error: run `tool init{payload}` first\nor run: tool init{payload}",
        "tool strat": f"unknown command 'strat'. Did you mean 'start{payload}'?",
        "tool --verbos": f"unknown option --verbos\nusage: tool [--verbose{payload}]",
    }.items():
        run_fix(fixer_workspace, fixer_workspace.diagnose_record(line, 1, output))
    assert not payload_marker.exists()
