"""An edited `console` command runs with exactly the user's edits."""

import pytest

from tests.support.programs import BIN_DIRECTORY
from tests.support.server import ToolCallResponse
from tests.support.terminal import ENTER, Pty

BACKSPACE, LEFT, CTRL_A, CTRL_K = "\x7f", "\x1b[D", "\x01", "\x0b"
DISABLE_BRACKETED_PASTE = b"\x1b[?2004l"  # written when the editor exits
# A tab, a literal backslash and t, CR, ESC, a no-break space, a zero-width space and a variation selector.
CONTENT = "all:\n\techo a\\tb\r\x1b[2J\xa0\u200b\ufe0f文 \n"


@pytest.fixture
def edit_command(user_env, model_server):
    def run_editor(command, keys):
        """Have the model propose `command`, type `keys` in the editor, and return the terminal's raw output."""
        model_server.responses = [ToolCallResponse([("console", {"command": command})])]
        with Pty([BIN_DIRECTORY / "q", "-t", "console", "write the file"], user_env) as terminal:
            terminal.wait_for_text("Run it?")
            terminal.send_keys("e" + ENTER)
            terminal.wait_for_text("$ ")
            terminal.send_keys(keys + ENTER)
            terminal.wait_for_exit()
            return terminal.raw

    return run_editor


def test_unchanged_command_runs_verbatim(edit_command, home_directory):
    raw_output = edit_command(f"cat > output <<'EOF'\n{CONTENT}EOF\n", "")
    assert (home_directory / "output").read_bytes().decode() == CONTENT
    editor_output = raw_output.partition(b"Enter runs it")[2].partition(DISABLE_BRACKETED_PASTE)[0].decode()
    assert all(escape in editor_output for escape in ("\\t", "\\r", "\\x1b", "\\xa0", "\\u200b", "\\ufe0f"))
    assert not any(sequence in editor_output for sequence in ("\x1b[2J", "\u200b"))


def test_edit_preserves_other_characters(edit_command, home_directory):
    edit_command(f"printf %s '{CONTENT}' > old", BACKSPACE * 3 + "new")
    assert (home_directory / "new").read_bytes().decode() == CONTENT


def test_escaped_character_is_edited_as_one_character(edit_command, home_directory):
    edit_command("printf > output %s 'a\t\tb'", LEFT * 2 + BACKSPACE + "-")
    assert (home_directory / "output").read_text() == "a\t-b"


@pytest.mark.parametrize(
    ("command", "expected"),
    [("printf > output %s a\\ ", "a "), ("printf > output %s a\\\n", "a"), ("cat > output <<EOF\na\t\n\n", "a\t\n\n")],
)
def test_edit_preserves_trailing_whitespace(command, expected, edit_command, home_directory):
    edit_command(command, "")
    assert (home_directory / "output").read_text() == expected


def test_blank_edit_runs_nothing(edit_command, home_directory):
    edit_command("touch output", CTRL_A + CTRL_K + " ")
    assert not (home_directory / "output").exists()
