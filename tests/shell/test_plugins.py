"""Compatibility with real plugins and programs, loaded before and after q."""

import getpass
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.linux import needs_capture
from tests.support.programs import TOOLS, report_missing, require_program
from tests.support.terminal import CTRL_U, ENTER, KEY_BINDING

FZF_BINDINGS_PREFIX = "/usr/share/doc/fzf/examples/key-bindings"
PLUGIN_FILES = {
    ("zsh", "fzf"): f"{FZF_BINDINGS_PREFIX}.zsh",
    ("bash", "fzf"): f"{FZF_BINDINGS_PREFIX}.bash",
    ("zsh", "autosuggestions"): "/usr/share/zsh-autosuggestions/zsh-autosuggestions.zsh",
    ("zsh", "highlighting"): "/usr/share/zsh-syntax-highlighting/zsh-syntax-highlighting.zsh",
    ("bash", "completion"): "/usr/share/bash-completion/bash_completion",
    ("bash", "preexec"): TOOLS / "bash-preexec.sh",
}
PLUGIN_INIT_COMMANDS = {"direnv": "direnv hook", "starship": "starship init"}
ALL_PLUGINS = {
    "zsh": ["fzf", "direnv", "starship", "autosuggestions", "highlighting"],
    "bash": ["completion", "fzf", "preexec", "direnv", "starship"],
}

pytestmark = [needs_capture, pytest.mark.usefixtures("starship_prompt")]


@pytest.fixture
def starship_prompt(user_env, home_directory):
    (home_directory / "starship.toml").write_text(
        'add_newline = false\nformat = "star${status} ready> "\n[status]\ndisabled = false\nformat = "$status"\n'
    )
    user_env.update(STARSHIP_CONFIG=str(home_directory / "starship.toml"), STARSHIP_LOG="error")


def format_load_command(shell, plugin):
    if plugin in PLUGIN_INIT_COMMANDS:
        require_program(plugin)
        return f'eval "$({PLUGIN_INIT_COMMANDS[plugin]} {shell})"'
    if not Path(PLUGIN_FILES[shell, plugin]).exists():
        report_missing(plugin)
    return f"source {PLUGIN_FILES[shell, plugin]}"


@pytest.fixture(params=["before", "after"])
def start_with_plugins(request, start_shell, shell_name, python_spy):
    """A function that starts a shell with `plugins` and asserts that recording, quoting and the key binding work."""

    def start_with_plugins(*plugins, extra_line=""):
        lines = "\n".join([*(format_load_command(shell_name, plugin) for plugin in plugins), extra_line])
        terminal = start_shell(line=python_spy.format_source_line(shell_name), **{request.param: lines})
        assert len(terminal.screen_lines) == 1
        terminal.run_command("echo out; (exit 3) | false kept")
        record = terminal.read_record()
        assert (record.command, record.output, record.status) == ("echo out; (exit 3) | false kept", "out", 1)
        assert record.pipestatus == (3, 1)
        assert terminal.run_command("q what's (this)?") == "answer"
        terminal.send_keys(KEY_BINDING)
        terminal.wait_for_line("answer")
        assert python_spy.pop_calls() == [["what's (this)?"], ["explain", "--key="]]
        terminal.send_keys(CTRL_U)
        terminal.wait_for_prompt()
        terminal.run_command("false kept")
        assert terminal.run_command("echo $? $_") == "1 kept"
        return terminal

    return start_with_plugins


def test_fzf_key_bindings_work(start_with_plugins, home_directory):
    require_program("fzf")
    (home_directory / "zebra").mkdir()
    terminal = start_with_plugins("fzf")
    terminal.send_keys("\x12")
    terminal.wait_for_text("4/4")
    terminal.send_keys("'out")
    terminal.wait_for_text("1/4")
    terminal.send_keys(ENTER)
    terminal.wait_for_line("echo out; (exit 3) | false kept")
    terminal.send_keys(CTRL_U + "\x1bc")
    terminal.wait_for_text("zebra")
    terminal.send_keys("zebra")
    terminal.wait_for_text(" 1/")
    terminal.send_keys(ENTER)
    terminal.wait_until(
        lambda: (
            "1/" not in terminal.screen_text and terminal.screen_lines[-1] == "ready>" and "cd " in terminal.screen_text
        )
    )
    terminal.run_command("pwd")  # fzf may still be drawing the prompt again
    terminal.wait_until(lambda: terminal.read_record().command == "pwd")
    assert terminal.read_record().output == f"{home_directory}/zebra"


def test_direnv_exports_variables(start_with_plugins, home_directory):
    (home_directory / "project").mkdir()
    (home_directory / "project/.envrc").write_text("export FROM_DIRENV=yes TMPDIR=$PWD\n")
    terminal = start_with_plugins("direnv")
    terminal.run_command("direnv allow project; cd project")
    assert terminal.run_command("echo $FROM_DIRENV") == "yes"
    assert terminal.read_record().output == "yes"


def test_starship_shows_exit_status(start_with_plugins):
    terminal = start_with_plugins("starship")
    terminal.run_command("(exit 5)")
    assert terminal.screen_lines[-1] == "star5 ready>"


@pytest.mark.parametrize("shell_name", ["zsh"])
def test_autosuggestions_suggests_history_entry(start_with_plugins):
    terminal = start_with_plugins("autosuggestions")
    terminal.send_keys("echo o")
    terminal.wait_for_line("echo out; (exit 3) | false kept")


@pytest.mark.parametrize("shell_name", ["zsh"])
def test_syntax_highlighting_recognizes_q(start_with_plugins):
    terminal = start_with_plugins("highlighting")
    terminal.raw.clear()
    terminal.paste_text("q hi")
    terminal.send_keys(" ")
    terminal.wait_until(lambda: b"\x1b[32mq" in terminal.raw, "q in green, as a command that exists")


@pytest.mark.parametrize("shell_name", ["bash"])
def test_bash_completion_completes_options(start_with_plugins):
    terminal = start_with_plugins("completion")
    terminal.send_keys("grep --invert-m\t")
    terminal.wait_for_line("grep --invert-match")


@pytest.mark.parametrize("shell_name", ["bash"])
def test_command_that_a_key_binding_runs_is_recorded(start_with_plugins):
    """The widget follows the protocol of atuin's Ctrl-R."""
    widget = r"""
    preexec_functions+=(true)
    set_status() { return "$1"; }
    run_accept_line() {
      local hook command='echo selected; false'
      history -s "$command"
      for hook in "${preexec_functions[@]}"; do ! type "$hook" &>/dev/null || "$hook" "$command"; done
      eval "$command"; local exit_status=$?
      for hook in "${PROMPT_COMMAND[@]}"; do set_status $exit_status; eval "$hook"; done
    }
    bind -x '"\C-r": run_accept_line'; bind -x '"\C-t": true'
    """
    terminal = start_with_plugins("preexec", extra_line=widget)
    terminal.send_keys("\x12")
    terminal.wait_until(lambda: terminal.read_record().command == "echo selected; false")
    assert (terminal.read_record().status, terminal.read_record().output) == (1, "selected")
    terminal.wait_for_prompt()
    assert terminal.run_command("\x14q it's") == "answer"


@pytest.mark.parametrize("shell_name", ["bash"])
def test_bash_preexec_hooks_see_only_user_commands(start_with_plugins, home_directory):
    hooks = 'preexec() { echo "$1" >> ~/started; }; precmd() { echo $? >> ~/ended; }'
    terminal = start_with_plugins("preexec", extra_line=hooks)
    expected_commands = ["echo out; (exit 3) | false kept", 'q "what\'s (this)?"', "false kept", "echo $? $_"]
    assert (home_directory / "started").read_text().splitlines() == expected_commands
    assert (home_directory / "ended").read_text().split()[1:] == ["1", "0", "1", "0"]
    terminal.run_command(" echo secret!")
    assert terminal.read_record().command == "echo $? $_"


def test_all_plugins_work_together(start_with_plugins, shell_name, capture_mode):
    assert start_with_plugins(*ALL_PLUGINS[shell_name]).read_record().capture == capture_mode


def test_sudo_session_is_captured(start_shell, capture_mode):
    if subprocess.run([require_program("sudo"), "-n", "true"], capture_output=True).returncode:
        report_missing("sudo without a password")
    terminal = start_shell()
    terminal.send_keys("sudo -n sh -c 'echo name?; read x; test -t 1 && echo $x is $(id -u); exit 4'" + ENTER)
    terminal.wait_until(lambda: "name?" in terminal.screen_lines)
    terminal.submit_keys("root" + ENTER)
    assert (terminal.read_record().status, terminal.read_record().output.splitlines()[-1]) == (4, "root is 0")


def test_ssh_session_is_captured(start_shell, capture_mode, home_directory):
    """The server is this test's own, run on ssh's pipe: nothing listens on any port."""
    sshd = next((path for path in ("/usr/sbin/sshd", TOOLS / "openssh/usr/sbin/sshd") if os.path.exists(path)), None)
    sshd = sshd or report_missing("sshd")
    for key in ("host", "user"):
        subprocess.run(
            [require_program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", home_directory / key], check=True
        )
    (home_directory / "sshd_config").write_text(
        f"HostKey {home_directory}/host\nAuthorizedKeysFile {home_directory}/user.pub\nStrictModes no\n"
    )
    (home_directory / "ssh_config").write_text(
        f"ProxyCommand {sshd} -i -f {home_directory}/sshd_config\nIdentityFile {home_directory}/user\n"
        f"User {getpass.getuser()}\n"
        "UserKnownHostsFile /dev/null\nStrictHostKeyChecking no\nLogLevel error\nBatchMode yes\n"
    )
    terminal = start_shell()
    terminal.send_keys("ssh -F ssh_config -t localhost 'echo name?; read x; echo $x $(stty size); exit 4'" + ENTER)
    terminal.wait_until(lambda: "name?" in terminal.screen_lines)
    terminal.submit_keys("remote" + ENTER)
    assert terminal.read_record().status == 4
    assert "remote 40 200" in terminal.read_record().output
