"""The hint after a failure, learned fixes, and the check of a model's command against this machine."""

import shutil
import stat

import pytest

from tests.support.programs import ROOT
from tests.support.terminal import CTRL_U, open_shell

KEY_BINDING = "\x18q"
BUILD_SCRIPT = """#!/bin/sh
echo "starting at $(date +%s), process $$"
echo "error: widget $(cat widget 2>/dev/null) is stale (process $$)"
exit 3
"""


@pytest.fixture
def project_env(user_env, home_directory, model_server):
    del user_env["Q_SUGGEST"]
    for name in ("shop/.git", "other", "bin"):
        (home_directory / name).mkdir(parents=True)
    (home_directory / "shop/.git/HEAD").touch()
    (home_directory / "bin/build").write_text(BUILD_SCRIPT)
    (home_directory / "bin/build").chmod(0o755)
    return user_env | {"PATH": f"{home_directory}/bin:{user_env['PATH']}"}


def run_model_fix(terminal, model_server, fix, failing_command="build"):
    model_server.default_response = f"The widget is stale.\n\n```sh\n{fix}\n```"
    terminal.run_command("cd shop")
    terminal.run_command(failing_command)
    terminal.send_keys(KEY_BINDING)
    terminal.wait_for_line(fix)
    terminal.run_command("")


def test_hint_follows_failure_and_changes_nothing(shell_name, project_env, model_server):
    with open_shell(shell_name, project_env) as terminal:
        assert terminal.run_command("gti status").splitlines()[-1] == "q: git status  (Ctrl-X q)"
        assert terminal.run_command("echo $? $_") == "127 status"
        assert "Ctrl-X" not in terminal.run_command("q last --index 2")
        for command in ("false", "build", "grep -q nothing /dev/null", " gti status"):
            assert "Ctrl-X" not in terminal.run_command(command)
        terminal.run_command("Q_SUGGEST=off")
        assert "Ctrl-X" not in terminal.run_command("gti status")
    assert model_server.requests == []


def test_hint_names_custom_key_binding(shell_name, project_env):
    with open_shell(shell_name, project_env | {"Q_KEY": "^G"}) as terminal:
        assert terminal.run_command("gti status").endswith("(Ctrl-G)")


def test_successful_fix_is_offered_offline_for_same_failure_only(shell_name, project_env, model_server, home_directory):
    with open_shell(shell_name, project_env) as terminal:
        run_model_fix(terminal, model_server, "touch fresh")
    assert stat.S_IMODE((home_directory / ".local/state/q/fixes.json").stat().st_mode) == 0o600
    with open_shell(shell_name, project_env) as terminal:
        assert "learned" not in terminal.run_command("cd other") + terminal.run_command("build")
        terminal.run_command("cd ../shop")
        assert terminal.run_command("build").endswith("q: learned: touch fresh  (Ctrl-X q)")
        terminal.send_keys(KEY_BINDING)
        terminal.wait_for_line("touch fresh")
        assert "Learned on" in terminal.screen_text
        terminal.run_command(f"{CTRL_U}echo gear > widget")
        assert "learned" not in terminal.run_command("build")
        terminal.run_command("rm widget")
        assert "fix:    touch fresh" in terminal.run_command("q fixes list")
        assert "no learned fix '2'" in terminal.run_command("q fixes forget 2")
        assert "Forgot 1" in terminal.run_command("q fixes forget")
        assert "learned" not in terminal.run_command("build")
    assert len(model_server.requests) == 1


@pytest.mark.parametrize("fix", ["ls absent", "rm -rf cache", "false | cat", "true --password=Zx81kqPw7v"])
def test_failed_destructive_or_secret_fix_is_not_learned(project_env, model_server, home_directory, fix):
    with open_shell("bash", project_env) as terminal:
        run_model_fix(terminal, model_server, fix)
        assert "No fix has been learned" in terminal.run_command("q fixes list")


def test_secret_in_failed_command_is_not_stored(project_env, model_server, home_directory):
    with open_shell("bash", project_env) as terminal:
        run_model_fix(terminal, model_server, "touch fresh", "build --password=Zx81kqPw7v")
        assert "learned" in terminal.run_command("build --password=Zx81kqPw7v")
    assert "Zx81" not in (home_directory / ".local/state/q/fixes.json").read_text()


def test_retyped_fix_from_answer_is_learned(shell_name, project_env, model_server):
    model_server.default_response = "Refresh it:\n\n```sh\ntouch fresh\n```"
    with open_shell(shell_name, project_env) as terminal:
        for command in ("cd shop", "build", "q why did that fail?", "touch fresh"):
            terminal.run_command(command)
        assert "learned: touch fresh" in terminal.run_command("build")


def test_model_command_with_missing_program_has_warning(shell_name, project_env, model_server):
    model_server.default_response = "```sh\nmine | frobnicate --all\n```"
    with open_shell(shell_name, project_env, after="alias mine=ls") as terminal:
        terminal.send_keys(f"list the widgets{KEY_BINDING}")
        terminal.wait_for_line("mine | frobnicate --all")
        (warning,) = [line for line in terminal.screen_lines if "installed" in line]
        assert ("frobnicate" in warning, "mine" in warning) == (True, False)


def test_stored_sample_opens_and_damaged_file_is_kept(run_q, home_directory):
    (path := home_directory / ".local/state/q/fixes.json").parent.mkdir(parents=True)
    shutil.copy(ROOT / "tests/storage/samples/fixes-1.json", path)
    assert "make generate && make" in run_q("fixes", "list").stdout
    path.write_text("{")
    assert "fixes.json" in run_q("fixes", "forget").stderr
    result = run_q("explain", "--command", "gti status", "--status", "127")
    assert (result.stdout.splitlines()[-1], "fixes.json" in result.stderr, path.read_text()) == (
        "git status",
        True,
        "{",
    )
