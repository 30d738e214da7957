"""The key binding, and the user's own bindings for Enter."""

import os
import threading

import pytest

from tests.support.server import CHAT_END, MockResponse, encode_chat_text
from tests.support.terminal import CTRL_C, CTRL_U, ENTER, ESCAPE, KEY_BINDING

VI_MODE_COMMANDS = {"zsh": "bindkey -v", "bash": "set -o vi"}


def test_mistyped_command_is_fixed_in_edit_buffer(start_shell, capture_mode):
    terminal = start_shell()
    terminal.run_command("gti --version")
    terminal.send_keys(KEY_BINDING)
    terminal.wait_for_line("git --version")
    assert "git version" not in terminal.screen_text
    assert terminal.submit_keys(ENTER).startswith("git version")
    assert terminal.read_record().command == "git --version"


def test_fix_uses_exit_status_when_message_is_localized(start_shell):
    handler = '() { echo "$1: Befehl nicht gefunden" >&2; return 127; }'
    terminal = start_shell(after=f"command_not_found_handle{handler}; command_not_found_handler{handler}")
    assert terminal.run_command("gti status") == "gti: Befehl nicht gefunden"
    terminal.send_keys(KEY_BINDING)
    terminal.wait_for_line("git status")


def test_model_receives_captured_output_without_rerun(start_shell, capture_mode, model_server, home_directory):
    model_server.default_response = "It failed.\n\n```sh\ntouch fixed\n```"
    terminal = start_shell()
    terminal.run_command("sh -c 'echo x >> n; echo oops-$((6 * 7)); exit 1'")
    for press_count in (1, 2):
        terminal.send_keys(KEY_BINDING)
        terminal.wait_until(lambda press_count=press_count: len(model_server.requests) == press_count)
        terminal.wait_for_line("touch fixed")
        assert "oops-42" in str(model_server.requests[-1].body)
        terminal.send_keys(CTRL_U)
        terminal.wait_for_prompt()
    assert (home_directory / "n").read_text() == "x\n" and not (home_directory / "fixed").exists()


def test_ctrl_c_cancels_request_and_preserves_buffer(start_shell, model_server):
    resume_event = threading.Event()
    model_server.responses = [MockResponse([encode_chat_text("Thinking about it.\n\n"), resume_event, CHAT_END])]
    terminal = start_shell()
    terminal.send_keys("list big files" + KEY_BINDING)
    terminal.wait_until(lambda: model_server.requests)
    terminal.send_keys(CTRL_C)
    terminal.wait_until(lambda: terminal.screen_text.count("ready> list big files") == 2)
    resume_event.set()
    terminal.send_keys(CTRL_U)
    terminal.wait_for_prompt()
    assert terminal.run_command("echo fine; trap") == "fine"
    assert "Traceback" not in terminal.screen_text


@pytest.mark.parametrize("mode", ["emacs", "vi insert", "vi command"])
@pytest.mark.parametrize("order", ["before", "after"])
def test_buffer_text_becomes_command_and_undo_restores_it(start_shell, shell_name, python_spy, mode, order):
    python_spy.set_answer("du -sh *")
    terminal = start_shell(
        line=python_spy.format_source_line(shell_name),
        **{order: "" if mode == "emacs" else VI_MODE_COMMANDS[shell_name]},
    )
    terminal.send_keys("what's big $(here)" + (ESCAPE + "0" if mode == "vi command" else "") + KEY_BINDING)
    terminal.wait_for_line("du -sh *")
    assert python_spy.pop_calls() == [["explain", "--key=what's big $(here)"]]
    terminal.send_keys({"emacs": "\x1f", "vi insert": ESCAPE + "u", "vi command": "u"}[mode])
    terminal.wait_for_line("what's big $(here)")


def test_key_binding_ignores_key_sequence_timeout(start_shell, shell_name, python_spy):
    short_timeout = {"zsh": "KEYTIMEOUT=1", "bash": "bind 'set keyseq-timeout 1'"}[shell_name]
    terminal = start_shell(
        line=python_spy.format_source_line(shell_name), after=f"{VI_MODE_COMMANDS[shell_name]}; {short_timeout}"
    )
    terminal.send_keys(KEY_BINDING[0])
    threading.Event().wait(0.3)  # The pause is what is being tested.
    terminal.send_keys(KEY_BINDING[1])
    terminal.wait_for_line("answer")


def test_multiline_fix_waits_for_enter(start_shell, shell_name, python_spy, home_directory):
    python_spy.set_answer("touch one\ntouch two")
    terminal = start_shell(line=python_spy.format_source_line(shell_name))
    terminal.send_keys(KEY_BINDING + " three")
    terminal.wait_for_text("touch two three")
    assert not (home_directory / "one").exists()
    terminal.submit_keys(ENTER)
    assert all((home_directory / name).exists() for name in ("one", "two", "three"))


@pytest.mark.parametrize("mode", ["emacs", "vi"])
@pytest.mark.parametrize(
    ("keys", "line"),
    [
        *((keys, "touch ran") for keys in ("\r\r", " \r", "\x1b[C\r", "\x1b\r", "ls\n", "\x0f")),
        ('é"ab\x7f', 'touch rané"a'),
    ],
)
def test_typeahead_enter_does_not_run_fix(start_shell, shell_name, python_spy, home_directory, keys, line, mode):
    python_spy.set_answer("touch ran")
    os.mkfifo(home_directory / "gate")
    python_spy.executable_path.write_text(python_spy.executable_path.read_text() + "echo working >&2; cat ~/gate\n")
    terminal = start_shell(
        before="Q_CAPTURE=off",
        line=python_spy.format_source_line(shell_name),
        after=VI_MODE_COMMANDS[shell_name] if mode == "vi" else "",
    )
    terminal.send_keys(KEY_BINDING)
    terminal.wait_for_text("working")
    terminal.send_keys(keys)
    (home_directory / "gate").write_text("")
    terminal.wait_for_line(line)
    terminal.send_keys("x")
    terminal.wait_for_line(f"{line}x")
    assert not (home_directory / "ran").exists()


def test_typeahead_ctrl_u_does_not_run_fix(start_shell, shell_name, python_spy, home_directory):
    python_spy.set_answer("touch ran")
    terminal = start_shell(line=python_spy.format_source_line(shell_name))
    terminal.send_keys(f"{KEY_BINDING}\x15echo $((6 * 7))\r")
    terminal.wait_until(lambda: "42" in terminal.screen_lines or terminal.screen_lines[-1].endswith("touch ran"))
    assert not (home_directory / "ran").exists()


def test_key_binding_preserves_status_last_argument_and_history(start_shell, shell_name, python_spy):
    python_spy.set_answer("")
    terminal = start_shell(line=python_spy.format_source_line(shell_name))
    terminal.run_command("false kept")
    terminal.send_keys("echo $? $_" + KEY_BINDING)
    terminal.wait_until(python_spy.pop_calls)
    terminal.send_keys(ENTER)
    terminal.wait_until(lambda: terminal.screen_lines[-2:] == ["1 kept", "ready>"])
    assert terminal.run_command("fc -ln 1 2").split() == ["false", "kept", "echo", "$?", "$_"]


def test_multiline_prompt_is_redrawn_below_explanation(start_shell, shell_name, python_spy):
    python_spy.executable_path.write_text(
        python_spy.executable_path.read_text() + "printf 'the cause\\nin two lines\\n' >&2\n"
    )
    terminal = start_shell(line=python_spy.format_source_line(shell_name), after="PS1=$'upper row\\nready> '")
    terminal.send_keys(KEY_BINDING)
    terminal.wait_for_line("answer")
    assert terminal.screen_lines == ["upper row", "ready>", "the cause", "in two lines", "upper row", "ready> answer"]


@pytest.mark.parametrize(
    ("setting", "keys"),
    [
        ("^Xa", "\x18a"),
        ("\\C-xa", "\x18a"),
        ("^G", "\x07"),
        ("\\eq", "\x1bq"),
        ("^[q", "\x1bq"),
        ("ctrl-g", KEY_BINDING),
    ],
)
def test_q_key_selects_key_sequence(start_shell, shell_name, python_spy, setting, keys):
    terminal = start_shell(line=python_spy.format_source_line(shell_name), after=f"Q_KEY='{setting}'")
    terminal.send_keys("cat" + keys)
    terminal.wait_for_line("answer")


def test_q_key_off_binds_nothing(start_shell, shell_name, python_spy):
    terminal = start_shell(line=python_spy.format_source_line(shell_name), after="Q_KEY=off")
    terminal.submit_keys(KEY_BINDING + CTRL_U + "true" + ENTER)
    assert python_spy.pop_calls() == []


@pytest.mark.parametrize("order", ["before", "after"])
@pytest.mark.parametrize(
    ("shell_name", "binding"),
    [
        ("zsh", "mine() { echo >> ~/pressed; zle .accept-line; }; zle -N accept-line mine"),
        ("zsh", "mine() { echo >> ~/pressed; zle .accept-line; }; zle -N mine; bindkey '^M' mine"),
        ("zsh", "mine() { echo >> ~/pressed; false; }; zle -N zle-line-finish mine"),
        ("zsh", "mine() { echo >> ~/pressed; }; autoload add-zle-hook-widget; add-zle-hook-widget line-finish mine"),
        ("bash", r"""bind -x '"\C-xm": echo >> ~/pressed'; bind '"\C-m": "\C-xm\C-j"'"""),
    ],
)
def test_user_enter_binding_still_runs(start_shell, shell_name, python_spy, home_directory, binding, order):
    terminal = start_shell(line=python_spy.format_source_line(shell_name), **{order: binding})
    assert terminal.run_command("q it's; fine") == "answer"
    terminal.run_command(f"cat <<END{ENTER}q it's{ENTER}END")
    assert (terminal.read_record().command.rstrip(), terminal.read_record().output) == (
        "cat <<END\nq it's\nEND",
        "q it's",
    )
    assert python_spy.pop_calls() == [["it's; fine"]]
    assert (home_directory / "pressed").read_text() == "\n" * 4


@pytest.mark.parametrize("shell_name", ["bash"])
@pytest.mark.parametrize("binding", [r"""-x '"\C-j": echo "a\\b" > ~/pressed'""", r"""'"\C-j": beginning-of-line'"""])
def test_user_ctrl_j_binding_is_preserved(start_shell, home_directory, binding):
    terminal = start_shell(after=f"bind {binding}")
    if "-x" in binding:
        terminal.send_keys("\n")
        assert (
            terminal.wait_until(
                lambda: (home_directory / "pressed").exists() and (home_directory / "pressed").read_text()
            )
            == "a\\b\n"
        )
    else:
        assert terminal.run_command("cho hi\ne") == "hi"


@pytest.mark.parametrize("shell_name", ["zsh"])
def test_quoting_survives_later_replacement_of_line_finish_hook(start_shell, shell_name, python_spy):
    terminal = start_shell(
        line=python_spy.format_source_line(shell_name), after="mine() { :; }; autoload add-zle-hook-widget"
    )
    for hook_command in (
        "add-zle-hook-widget line-finish mine",
        "add-zle-hook-widget line-finish mine",
        "zle -N zle-line-finish mine",
    ):
        assert terminal.run_command(hook_command) == ""
        assert terminal.run_command("q it's") == "answer"


@pytest.mark.parametrize("shell_name", ["bash"])
def test_readline_is_configured_by_the_rest_of_the_rc_file(start_shell, home_directory):
    (home_directory / "keys").write_text('"\\C-t": "echo from-inputrc"\n')
    terminal = start_shell(after="export INPUTRC=~/keys")
    assert terminal.run_command("\x14") == "from-inputrc"
