import json

import pytest

from tests.support.linux import needs_capture
from tests.support.programs import BIN_DIRECTORY, require_program
from tests.support.setup_dialog import complete_dialog
from tests.support.terminal import ENTER, KEY_BINDING, Pty, open_shell, write_rc

USER_CONTENT = b"# caf\xe9\r\nalias ll='ls -l'"


@needs_capture
def test_setup_prepends_line_preserves_symlink_and_is_reversible(shell_name, run_q, home_directory):
    link_target, rc_path = home_directory / "dotfile", home_directory / f".{shell_name}rc"
    link_target.write_bytes(USER_CONTENT)
    link_target.chmod(0o640)
    rc_path.symlink_to(link_target)
    line = run_q("init", shell_name).stdout
    for _ in range(2):
        result = run_q("setup", "--yes", SHELL=require_program(shell_name))
        assert (result.returncode, link_target.read_bytes()) == (0, line.encode() + USER_CONTENT)
        assert line in result.stdout
    run_q("setup", "--remove")
    assert (link_target.read_bytes(), link_target.stat().st_mode & 0o777, rc_path.is_symlink()) == (
        USER_CONTENT,
        0o640,
        True,
    )


def test_remove_deletes_rc_file_created_by_setup(run_q, home_directory):
    (home_directory / "z").mkdir()
    run_q("setup", "--shell", "zsh", "-y", ZDOTDIR=str(home_directory / "z"))
    assert "q.zsh" in (home_directory / "z/.zshrc").read_text()
    run_q("setup", "--remove", ZDOTDIR=str(home_directory / "z"))
    assert not (home_directory / "z/.zshrc").exists()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("if true; then\n  {eval}\nfi\n", "{line}\nif true; then\n  :\nfi\n"),
        ("if true; then # why\n\n{eval}\nfi\n", "{line}\nif true; then # why\n\n:\nfi\n"),
        ("type q &&\n{eval}\nls\n", "{line}\ntype q &&\n:\nls\n"),
        ("{line}; export A=1\n", "{line}\n{line}; export A=1\n"),
        ("# top\nexport Q_CAPTURE=off\n{eval}\nls\n", "# top\nexport Q_CAPTURE=off\n{line}\nls\n"),
        ("ls\nQ_CAPTURE=off\n{line}\n", "Q_CAPTURE=off\n{line}\nls\n"),
    ],
)
@needs_capture
def test_moving_source_line_preserves_other_commands(before, after, run_q, home_directory):
    replacements = {"line": run_q("init", "bash").stdout.strip(), "eval": 'eval "$(q init bash)"'}
    (home_directory / ".bashrc").write_text(before.format(**replacements))
    run_q("setup", "--shell", "bash", "-y")
    assert (home_directory / ".bashrc").read_text() == after.format(**replacements)


def test_setup_honors_unexported_zdotdir(run_q, home_directory):
    require_program("zsh")
    (home_directory / "z").mkdir()
    (home_directory / ".zshenv").write_text("echo hello; ZDOTDIR=~/z\n")
    run_q("setup", "--shell", "zsh", "-y")
    assert [path.parent.name for path in home_directory.rglob(".zshrc")] == ["z"]


def test_doctor_reports_profile_that_skips_bashrc_until_setup(run_q, home_directory):
    (home_directory / ".bash_profile").write_text("# . ~/.bashrc\n")
    assert "A login bash reads" in run_q("doctor", SHELL="bash").stdout
    run_q("setup", "-y", SHELL="bash")
    assert "A login bash reads" not in run_q("doctor", SHELL="bash").stdout


@pytest.mark.parametrize(("mode", "options"), [(0o444, ["--yes"]), (0o644, [])])
@needs_capture
def test_unconfirmed_or_read_only_setup_only_prints_line(mode, options, run_q, home_directory):
    rc_path = home_directory / ".bashrc"
    rc_path.write_bytes(USER_CONTENT)
    rc_path.chmod(mode)
    result = run_q("setup", "--shell", "bash", *options)
    assert (result.returncode, rc_path.read_bytes(), rc_path.stat().st_mode & 0o777) == (1, USER_CONTENT, mode)
    assert run_q("init", "bash").stdout in result.stdout


def test_setup_disables_capture_when_pty_proxy_cannot_start(shell_name, run_q, user_env, home_directory):
    write_rc(shell_name, user_env)
    user_env["XDG_RUNTIME_DIR"] = str(home_directory / ("long" * 30))
    (home_directory / ("long" * 30)).mkdir(0o700)
    assert "capture stays off" in run_q("setup", "--shell", shell_name, "-y").stdout
    with Pty([require_program(shell_name)], user_env) as terminal:
        terminal.wait_for_prompt()
        terminal.run_command("gti status")
        assert "Saw no output" in terminal.run_command("q why")
        assert "git status" in terminal.screen_text


def test_setup_installs_as_iq_beside_another_q(shell_name, user_env, home_directory, run_q):
    (home_directory / "q").write_text("#!/bin/sh\necho the other q\n")
    (home_directory / "q").chmod(0o755)
    user_env["PATH"] = f"{home_directory}:{user_env['PATH']}"
    write_rc(shell_name, user_env)
    with Pty([BIN_DIRECTORY / "q", "setup", "--shell", shell_name], user_env) as terminal:
        assert complete_dialog(terminal, ("--name iq", "y"), ("Add it?", "y"), ("Number", ""), ("telemetry", "")) == 0
        assert f"{home_directory}/q" in terminal.screen_text
    run_q("setup", "--shell", shell_name, "-y")
    with Pty([require_program(shell_name)], user_env) as terminal:
        terminal.wait_for_prompt()
        assert terminal.run_command("q hi") == "the other q"
        terminal.send_keys(f"iq what's love?{ENTER}")
        terminal.wait_for_text("Number")
        assert terminal.submit_keys(ENTER).count("`iq setup`") == 2  # above the menu, and after it is skipped
        assert "ok    No other program is called iq" in terminal.run_command("iq doctor")


def test_doctor_reports_preceding_lines_and_setup_fixes_them(shell_name, user_env, model_server, run_q):
    with open_shell(shell_name, user_env) as terminal:
        report = terminal.run_command("q doctor; echo status $?")
    assert (report.count("FAIL"), report.splitlines()[-1]) == (1, "status 1")
    assert "run twice" in report
    run_q("setup", "--shell", shell_name, "-y")
    with Pty([require_program(shell_name)], user_env) as terminal:
        terminal.wait_for_prompt()
        assert terminal.run_command("q doctor; echo status $?").endswith("status 0")


@needs_capture
def test_q_shell_fixes_typo_without_api_key_or_file_change(shell_name, user_env, home_directory):
    rc_path = write_rc(shell_name, user_env, "alias mine='echo still mine'")
    before = rc_path.read_text()
    with Pty([BIN_DIRECTORY / "q", "shell", shell_name], user_env | {"PATH": "/usr/bin:/bin"}) as terminal:
        terminal.wait_for_prompt()
        assert len(terminal.screen_lines) == 4
        assert terminal.run_command("mine; echo ${ZDOTDIR-}${Q_SUBSHELL_LINE-}.") == "still mine\n."
        assert json.loads(terminal.run_command("q last --json"))["capture"] == "relay"
        terminal.run_command("gti status")
        terminal.send_keys(KEY_BINDING)
        terminal.wait_for_line("git status")
    assert rc_path.read_text() == before


@pytest.mark.parametrize(
    "profile_names", [(), (".profile",), (".bash_login", ".profile"), (".bash_profile", ".zshenv")]
)
def test_setup_hides_no_file_and_remove_restores_all(shell_name, profile_names, run_q, home_directory):
    def read_files():
        return {path.name: path.read_bytes() for path in home_directory.glob(".*") if path.is_file()}

    for name in profile_names:
        (home_directory / name).write_bytes(USER_CONTENT)
    original_files = read_files()
    run_q("setup", "--shell", shell_name, "-y")
    assert set(read_files()) - set(original_files) <= {".bashrc", ".profile", ".zshrc", ".zshenv"}
    assert "It is there already" in run_q("setup", "--shell", shell_name, "-y").stdout
    run_q("setup", "--remove")
    assert read_files() == original_files


def test_setup_in_fish_configures_provider_and_changes_no_startup_file(user_env, run_q, home_directory):
    user_env["SHELL"] = "/usr/bin/fish"
    with Pty([BIN_DIRECTORY / "q", "setup"], user_env) as terminal:
        assert complete_dialog(terminal, ("Number", ""), ("telemetry", "")) == 0
        assert "In fish, there is no command history" in terminal.screen_text
    assert not [path for path in home_directory.glob(".*") if path.is_file()]
    report = run_q("doctor", OPENAI_API_KEY="test-key")
    assert (report.returncode, "setup" in report.stdout) == (0, False)
    assert report.stdout.startswith("off   In fish")


@pytest.mark.parametrize(
    ("definition", "is_conflict"),
    [
        ("alias q=exit", True),
        ("true && alias l=ls q='exit 0'", True),
        ("q() {\n  exit\n}", True),
        ("function q { exit; }", True),
        ("# alias q=exit", False),
        ("alias qq=exit sq=sqlite3", False),
        ("alias q='noglob q'", False),
    ],
)
def test_setup_and_doctor_report_definition_that_hides_q(definition, is_conflict, run_q, home_directory):
    (home_directory / ".bashrc").write_text('[ -f ~/.aliases ] && . "$HOME/.aliases"\n')
    (home_directory / ".aliases").write_text(f"{definition}\n")
    for arguments in (["setup", "-y"], ["doctor"]):
        output = run_q(*arguments, SHELL="bash").stdout
        assert ("command q setup --name iq" in output and f"q in {home_directory}/.aliases" in output) == is_conflict
