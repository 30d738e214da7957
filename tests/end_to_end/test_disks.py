"""A disk that is really full, or really read-only: a small tmpfs in a private mount namespace."""

import json
import re
import subprocess

import pytest

from tests.conftest import run_detached
from tests.support.linux import linux_only
from tests.support.programs import BIN_DIRECTORY, require_program
from tests.support.terminal import CTRL_D, ENTER, Pty

pytestmark = linux_only("mount namespaces and /dev/full")

NOTICE_PATTERN = "not remembered|without the conversation"
DISK_ERROR_COMMANDS = {
    "full": 'cat /dev/zero > "$HOME/filler" 2>/dev/null',
    "read-only": 'mount -o remount,bind,ro "$HOME"',
    "forbidden": 'chmod -R a-w "$HOME"',
}


@pytest.fixture(params=[(error, state) for error in DISK_ERROR_COMMANDS for state in ("new", "used")], ids="-".join)
def unwritable_disk_command(request, user_env, home_directory, model_server, api_server):
    """A function that builds the command to run a script on an unwritable home. A used home has a saved turn."""
    disk_error, home_state = request.param
    unshare = [require_program("sh"), "-c", 'exec unshare -rm "$@"', "sh"]
    if subprocess.run(
        [*unshare, "mount", "-t", "tmpfs", "q", home_directory], env=user_env, capture_output=True
    ).returncode:
        pytest.skip("this user cannot mount a tmpfs")
    (home_directory / "disk").mkdir()
    user_env.update(HOME=str(home_directory / "disk"), Q_DAEMON_IDLE="5")
    (home_directory / "config.json").write_text(
        json.dumps({"tools": [api_server.create_entry(match=[{"pattern": "is it green"}])]})
    )

    def build_command(script):
        # The shell runs with no capability, as any user's does, since root would ignore the modes.
        setup_script = f"""
            mount -t tmpfs -o size=1m q "$HOME"; mkdir -p "$HOME/.config/q"
            cp {home_directory}/config.json "$HOME/.config/q"
            mkfifo {home_directory}/ready {home_directory}/unwritable
            (read _ < {home_directory}/ready; {DISK_ERROR_COMMANDS[disk_error]}; echo > {home_directory}/unwritable) &
            exec setpriv --bounding-set=-all bash {home_directory}/lines"""
        earlier_command = "q earlier > /dev/null" * (home_state == "used")
        (home_directory / "lines").write_text(
            f"{earlier_command}\necho > {home_directory}/ready; read _ < {home_directory}/unwritable\n{script}\n:"
        )
        return [*unshare, "sh", "-c", setup_script]

    return build_command


@pytest.mark.parametrize("daemon_setting", ["off", "on"])
def test_questions_are_answered_with_notice_on_unwritable_disk(
    unwritable_disk_command, daemon_setting, user_env, home_directory
):
    questions = ("hi", "-r hi", "is it green", "--no-phrase is it green", "explain --command make --status 2")
    lines = "".join(f'q {arguments} 2>&1; echo "=$?="\n' for arguments in questions)
    command = unwritable_disk_command(f"q daemon --wake\n{lines}q daemon status\nq daemon stop")
    *outputs, daemon_status = run_detached(
        command, {**user_env, "Q_DAEMON": daemon_setting}, home_directory
    ).stdout.split("=0=\n")
    assert len(outputs) == len(questions), daemon_status
    for arguments, text in zip(questions, outputs, strict=True):
        assert ("passed" if "--no-phrase" in arguments else "The answer.") in text
        assert re.search(NOTICE_PATTERN, text)
    assert ("is running" in daemon_status) == (daemon_setting == "on")


def test_chat_continues_with_notice_on_unwritable_disk(unwritable_disk_command, user_env):
    with Pty(unwritable_disk_command("q chat; echo left with $?"), user_env) as terminal:
        terminal.wait_for_text("0 tokens")
        terminal.send_keys(f"one{ENTER}two{ENTER}")
        terminal.wait_until(
            lambda: terminal.screen_text.count("The answer.") == 2 and terminal.screen_lines[-1] == "q>"
        )
        terminal.send_keys(CTRL_D)
        terminal.wait_for_text("left with 0")
        assert len(re.findall(NOTICE_PATTERN, terminal.screen_text)) == 2


def test_failed_config_write_preserves_tool_registry(unwritable_disk_command, user_env, home_directory):
    result = run_detached(
        unwritable_disk_command("q tools disable ci; echo $?; q tools list"), user_env, home_directory
    )
    assert result.stdout.split()[:3] == ["1", "on", "ci"]
    assert "config.json: " in result.stderr


@pytest.mark.usefixtures("daemon_mode", "model_server")
@pytest.mark.parametrize("arguments", ["hi", "--json hi", "--no-stream hi", "tools export", "help tools"])
def test_stdout_write_failure_is_an_error(arguments, user_env):
    with open("/dev/full", "w") as full:
        streams = {"stdin": subprocess.DEVNULL, "stdout": full, "stderr": subprocess.PIPE}
        result = subprocess.run(
            [BIN_DIRECTORY / "q", *arguments.split()], env=user_env, start_new_session=True, text=True, **streams
        )
    assert (result.returncode, result.stderr) == (1, "q: No space left on device.\n")


@pytest.mark.usefixtures("daemon_mode", "model_server")
def test_stderr_write_failure_does_not_prevent_answer(run_script):
    result = run_script("echo https://me:hunter22@example.test | q sum up 2> /dev/full; echo $?")
    assert result.stdout == "The answer.\n0\n"
