"""The key binding's logic. tests/shell/test_key.py covers how each shell binds and draws it."""

from tests.support.linux import needs_capture
from tests.support.terminal import CTRL_U, KEY_BINDING, open_shell


def test_second_press_asks_model_and_new_failure_resets_state(shell_name, user_env, model_server):
    model_server.responses = ["Perhaps tig.\n```sh\ntig status\n```", "Or gitk.\n```sh\ngitk\n```"]
    with open_shell(shell_name, user_env) as terminal:
        terminal.run_command("gti status")
        for keys, fix in ((KEY_BINDING, "git status"), (KEY_BINDING, "tig status"), (CTRL_U + KEY_BINDING, "gitk")):
            terminal.send_keys(keys)
            terminal.wait_for_line(fix)
        terminal.run_command(f"{CTRL_U}gti status")
        terminal.send_keys(KEY_BINDING)
        terminal.wait_for_line("git status")
    assert [request.last_message_content.splitlines()[0] for request in model_server.requests] == [
        "Command: gti status"
    ] * 2


def test_second_press_without_api_key_prints_hint_and_keeps_fix(shell_name, user_env):
    with open_shell(shell_name, user_env) as terminal:
        terminal.run_command("gti status")
        terminal.send_keys(KEY_BINDING)
        terminal.wait_for_line("git status")
        terminal.send_keys(KEY_BINDING)
        terminal.wait_for_text("q setup")
        terminal.wait_for_line("git status")


def test_words_become_command_with_warning_or_stay_unchanged(shell_name, user_env, model_server, home_directory):
    (home_directory / "build").mkdir()
    model_server.responses = ["```sh\nrm -rf \x1b[8mbuild\n```", "# No command can make tea."]
    with open_shell(shell_name, user_env) as terminal:
        terminal.send_keys(f"drop what's built{KEY_BINDING}")
        terminal.wait_for_line("rm -rf build")
        assert "destructive" in terminal.screen_text
        terminal.send_keys(f"{CTRL_U}make tea{KEY_BINDING}")
        terminal.wait_for_text("No command can make tea.")
        terminal.wait_for_line("make tea")
    assert model_server.requests[0].last_message_content == "drop what's built"
    assert f"Shell: {shell_name}" in model_server.requests[0].body["messages"][0]["content"]
    assert (home_directory / "build").exists()


@needs_capture
def test_last_option_attaches_failed_command(shell_name, user_env, model_server):
    with open_shell(shell_name, user_env) as terminal:
        terminal.run_command("sh -c 'echo $((6 * 7)) faults; exit 3'")
        terminal.run_command("q -e is it serious?")
    assert all(
        part in model_server.requests[0].last_message_content
        for part in ("is it serious?", "Exit status: 3", "42 faults")
    )


def test_why_with_empty_pipe_does_not_explain_previous_command(shell_name, user_env):
    with open_shell(shell_name, user_env) as terminal:
        terminal.run_command("gti status")
        assert "2>&1" in terminal.run_command("ls nothing | q why")
        assert "git status" not in terminal.screen_text


def test_fix_for_other_directory_has_notice(shell_name, user_env, home_directory):
    (home_directory / "other").mkdir()
    with open_shell(shell_name, user_env) as terminal:
        terminal.run_command("gti status")
        assert "another directory" not in terminal.run_command("q why")
        terminal.run_command("cd other")
        assert "another directory" in terminal.run_command("q why")
