"""A rewritten command, entered at a real prompt, prints what the original prints in a bash script."""

import subprocess

import pytest

from q.shell_integration.dialect import ShellDialect
from q.shell_integration.interactive_syntax import AmbiguousCommandError, check_complete, rewrite_for_prompt
from tests.support.programs import require_program
from tests.support.terminal import ENTER, open_shell

COMMANDS = [
    "echo old.log  # keeps notes.txt; echo it's",
    "# first\necho a # one\n  # second\necho b;# two",
    "echo a\\ #b 'c #d' \"e #f\" $# ${#HOME} g#h $((16#ff))",
    "echo a \\\n  b # comment\necho c",
    "echo $(echo a # comment\n)",
    "cat <<'EOF' # comment\n# it's kept!x\nEOF\necho done # comment",
    "cat <<-EOF\n\t# kept\n\tEOF",
    'echo "fix!: a!b" "done!" a!b !! "!$" \'c!d\'',
    'true & wait; test -n "$!" && echo started',
    "echo $((!0)) $((1 != 2)); ! false && echo negated; [ a != b ] && echo different",
    "touch a1 b1; echo [!a]1",
    'echo "$(echo "a!b")" "${HOME:+it is}"',
    "echo https://example.com/a?b=c requests[socks] =ls HEAD^ HEAD~1 backup#1 'a''b'",
    "for x in do done; do if true; then echo $x; fi; done # comment",
    "case a in a) echo matched;; esac",
]
OPTIONS = {
    "zsh": [("", {"histexpand"}), ("setopt extendedglob rcquotes", {"histexpand", "extendedglob", "rcquotes"})],
    "bash": [("", {"histexpand"}), ("shopt -u interactive_comments; set +H", set())],
}


@pytest.mark.parametrize("option_index", [0, 1])
def test_rewritten_command_means_the_same_at_a_prompt(option_index, shell_name, user_env, home_directory):
    setup, options = OPTIONS[shell_name][option_index]
    with open_shell(shell_name, user_env, line="", after=f"{setup}\nset +m") as terminal:
        for command in COMMANDS:
            script = [require_program("bash"), "-c", command]
            expected = subprocess.check_output(script, env=user_env, cwd=home_directory, text=True)
            rewritten = rewrite_for_prompt(command, ShellDialect(shell_name, frozenset(options)))
            terminal.run_command("exec 3>output")
            terminal.paste_text(f"{{\n{rewritten}\n}} >&3")
            terminal.submit_keys(ENTER)
            assert (home_directory / "output").read_text() == expected, rewritten


@pytest.mark.parametrize("command", ["git reset HEAD^", "ls *.[ch] file?.txt", "awk '!seen[$0]++'", "[[ a == b ]]"])
def test_ordinary_command_is_unchanged(command, shell_name):
    assert rewrite_for_prompt(command, ShellDialect(shell_name)) == command


@pytest.mark.parametrize(
    "script",
    [
        "echo 'a",
        'echo "a',
        "echo $(date",
        "echo ${HOME",
        "cat <<EOF\ntext",
        "cat <<EOF",
        "make &&",
        "ls | # then",
        "rm -rf \\",
        "echo >",
        "for f in *; do rm $f",
        "if true; then\n  ls",
    ],
)
def test_incomplete_command_is_rejected(script):
    with pytest.raises(AmbiguousCommandError):
        check_complete(script)


def test_history_expansion_that_cannot_be_escaped_is_rejected():
    with pytest.raises(AmbiguousCommandError, match="history expansion"):
        rewrite_for_prompt("echo ${!name}", ShellDialect("zsh"))
