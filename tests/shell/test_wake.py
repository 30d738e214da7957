"""The daemon is woken once a question has started, and typing is not disturbed."""

import shutil

import pytest

from tests.support.terminal import CTRL_U, ENTER, open_shell

WAKE_CALL = ["daemon", "--wake"]


@pytest.fixture
def open_spied_shell(python_spy, user_env):
    del user_env["Q_DAEMON"]
    return lambda shell, name="", **options: open_shell(
        shell, user_env, line=python_spy.format_source_line(shell, name), **options
    )


def type_slowly(terminal, text, buffer_text=""):
    for character in text:
        terminal.send_keys(character)
        terminal.wait_for_line(buffer_text := buffer_text + character)


def submit_question(terminal, keys=""):
    """Unlike `submit_keys`, this does not depend on the prompt's row, which bash clears after each watched key."""
    answer_count = terminal.screen_lines.count("answer")
    terminal.send_keys(keys + ENTER)
    terminal.wait_until(lambda: terminal.screen_lines.count("answer") > answer_count)
    terminal.wait_for_prompt()


@pytest.mark.parametrize(
    ("shell", "before", "name"),
    [
        ("zsh", "", "q"),
        ("bash", "", "q"),
        ("bash", "set -o vi", "q"),
        ("bash", "bind Space:magic-space", "q"),
        ("bash", "", "anna"),
    ],
)
def test_each_question_wakes_daemon_without_its_text(shell, before, name, open_spied_shell, python_spy):
    with open_spied_shell(shell, name, before=before) as terminal:
        for _ in range(2):
            type_slowly(terminal, f"{name} a ")
            assert terminal.wait_until(python_spy.pop_calls) == [WAKE_CALL]
            submit_question(terminal, "quick question")
            assert [" ".join(call).removeprefix("-- ") for call in python_spy.pop_calls()] == ["a quick question"]


@pytest.mark.parametrize("shell", ["zsh", "bash"])
def test_only_a_question_wakes_daemon(shell, open_spied_shell, python_spy):
    with open_spied_shell(shell) as terminal:
        for line in ("q history", "q config get model", "q --json tools list", "q --version", "q --dry-run hello"):
            type_slowly(terminal, line)
            submit_question(terminal)
            assert python_spy.pop_calls() == [line.split()[1:]]
        for line in ("q w", "q ho", "q -a w", "q ask ", "q How"):
            type_slowly(terminal, line)
            assert terminal.wait_until(python_spy.pop_calls) == [WAKE_CALL]
            submit_question(terminal, f"{CTRL_U}echo answer")


def test_bash_restores_watched_keys(open_spied_shell):
    settings = """set -o vi; bind '"jk": vi-movement-mode'; bind Space:magic-space; bind '"x": "yy"'"""
    with open_spied_shell(
        "bash", before=settings, after="list() { bind -ps | grep -E '^\"[a-pr-z ]+\"'; }"
    ) as terminal:
        expected_bindings = terminal.run_command("list")
        for line in ("q doctor", "q hi just a question"):
            for length, character in enumerate(line, 1):
                terminal.send_keys(character)
                if character != "j":  # which waits for a k
                    terminal.wait_for_line(line[:length])
            submit_question(terminal)
            assert terminal.run_command("list") == expected_bindings


@pytest.mark.parametrize("shell", ["zsh", "bash"])
def test_other_lines_do_not_wake_daemon(shell, open_spied_shell, python_spy):
    with open_spied_shell(shell, after="qq() { echo $#; }") as terminal:
        for line, expected in (("echo q q", "q q"), ("qq a b", "2")):
            type_slowly(terminal, line)
            assert terminal.submit_keys(ENTER) == expected
        assert terminal.run_command(f"echo {'q ' * 40}") == " ".join("q" * 40)
    assert not python_spy.pop_calls()


def test_bash_preserves_user_bindings_of_watched_keys(open_spied_shell):
    with open_spied_shell("bash", before="""bind '" ": "_"'""") as terminal:
        terminal.send_keys("q x")
        terminal.wait_for_line("q_x")
        terminal.submit_keys('\x15bind\x16 \'"q":\x16 "Z"\'' + ENTER)
        terminal.send_keys("qq")
        terminal.wait_for_line("ZZ")


def test_bash_preserves_editing_function_of_space(open_spied_shell):
    with open_spied_shell("bash", before="bind Space:backward-char") as terminal:
        type_slowly(terminal, "q")
        terminal.send_keys(" x")
        terminal.wait_for_line("xq")


def test_bash_preserves_user_bindings_without_runtime_directory(open_spied_shell, home_directory):
    with open_spied_shell("bash", before="""Q_CAPTURE=off; bind '"z": "ZED"'""") as terminal:
        shutil.rmtree(home_directory / "run")
        type_slowly(terminal, "q ")
        terminal.send_keys("z")
        terminal.wait_for_line("q ZED")


def test_bash_keyboard_macro_holds_each_key_once(open_spied_shell):
    with open_spied_shell("bash") as terminal:
        assert terminal.submit_keys("echo \x18(quiz \x18)\x18e" + ENTER) in ("quiz quiz", "quiz q")  # bash 5.2 cuts it


def test_bash_wake_preserves_last_status_argument_and_job(open_spied_shell, python_spy):
    with open_spied_shell("bash") as terminal:
        terminal.run_command("false last")
        type_slowly(terminal, "q w")
        terminal.wait_until(python_spy.pop_calls)
        type_slowly(terminal, "a", "q w")
        assert terminal.submit_keys('\x15echo "$? $_ [$!] [$(jobs)]"' + ENTER) == "1 last [] []"


@pytest.mark.parametrize(
    ("before", "keys", "expected"),
    [
        ("", "echo abc\x02\x02q", "aqbc"),
        ("", "\x12qu", "quiet"),  # incremental search
        ("set -o vi", "echo a\x1baq\x1b.", "aqq"),
        ("set -o vi", "echo abc\x1bhRq", "aqc"),
    ],
)
def test_bash_editing_commands_work_with_watched_key(before, keys, expected, open_spied_shell):
    with open_spied_shell("bash", before=before, after="history -s 'echo quiet'") as terminal:
        assert terminal.submit_keys(keys + ENTER) == expected
