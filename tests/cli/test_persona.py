import json

import pytest

from tests.support.programs import BIN_DIRECTORY
from tests.support.setup_dialog import complete_dialog
from tests.support.terminal import Pty


def read_persona(config_path):
    return json.loads(config_path.read_text())["persona"]


def test_flags_accept_choices_and_cbot_labels(run_q, config_path):
    run_q("set", "--length", "1-2 Line Chat", "--style", "genz lang")
    assert read_persona(config_path) == {"length": "short", "style": "genz"}
    run_q("set", "--length=long")
    run_q("set", "--style", "default")
    assert read_persona(config_path) == {"length": "long"}
    run_q("config", "set", "persona.style", "Friendly")
    assert run_q("config", "get", "persona.style").stdout == "friendly\n"


@pytest.mark.parametrize("arguments", [[], ["--length", "short", "--style", "rude"], ["--length="]])
def test_invalid_or_missing_choice_changes_nothing(arguments, run_q, config_path):
    result = run_q("set", *arguments)
    assert (result.returncode, config_path.exists()) == (2, False)
    assert "short" in result.stderr or "friendly" in result.stderr


def test_menus_set_persona(user_env, config_path):
    for replies in (("2", "friendly"), ("", "3")):
        with Pty([BIN_DIRECTORY / "q", "set"], user_env) as terminal:
            assert complete_dialog(terminal, *(("Number", reply) for reply in replies)) == 0
    assert read_persona(config_path) == {"length": "long", "style": "genz"}


def test_role_is_read_from_stdin_and_replacement_is_reported(run_q, config_path):
    assert "Saved" in run_q("role", "add", "terse", stdin=b"\xef\xbb\xbfBe brief.\r\nNo lists.\r\n").stderr
    assert run_q("role", "show", "terse").stdout == "Be brief.\nNo lists.\n"
    assert "Replaced" in run_q("role", "add", "terse", "Be", "briefer.").stderr
    assert run_q("role", "show", "terse").stdout == "Be briefer.\n"
    assert (config_path.parent / "roles/terse.md").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("content", [b"", b" \n", b"\0\1\2", b"x" * 100_001], ids=["empty", "blank", "binary", "huge"])
def test_invalid_role_text_keeps_existing_role(content, run_q):
    run_q("role", "add", "mine", "Keep me.")
    result = run_q("role", "add", "mine", stdin=content)
    assert (result.returncode > 0, "bug" in result.stderr) == (True, False)
    assert run_q("role", "show", "mine").stdout == "Keep me.\n"


def test_role_from_unquoted_words_prints_question_hint(run_q):
    assert "q ask" in run_q("role", "add", "user", "to", "postgres").stderr
    assert "q ask" not in run_q("role", "add", "terse", "Be brief.").stderr


def test_roles_work_with_links_lock_files_and_crlf(run_q, config_path, home_directory):
    (config_path.parent / "roles").symlink_to(home_directory / "dotfiles/roles")
    run_q("role", "add", "first", "One.")
    (home_directory / "dotfiles/roles/.#first.md").symlink_to("an editor's lock")
    (home_directory / "dotfiles/roles/windows.md").write_bytes("\ufeffCafé.\r\nTwo.".encode())
    (home_directory / "dotfiles/roles/gone.md").symlink_to(home_directory / "gone")
    assert run_q("role", "list").stdout == "first\ngone\nwindows\n"
    assert run_q("role", "show", "windows").stdout == "Café.\nTwo.\n"
    assert "gone.md" in run_q("doctor").stdout
    assert run_q("role", "rm", "gone").returncode == 0
