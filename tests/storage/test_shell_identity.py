"""A live shell keeps its conversation when the host name or the clock changes, and when it calls `exec`."""

import os
import subprocess
import sys
import time

import psutil
import pytest

from q.platform import process_info
from q.platform.process_identity import ShellIdentity
from q.storage.conversation import Conversation
from tests.support.programs import require_program
from tests.support.stored_conversations import create_turn


def create_own_conversation(env, host):
    return Conversation(env, ShellIdentity(host, os.getpid(), process_info.get_start_id(os.getpid())))


def test_conversation_survives_host_name_change(storage_env):
    create_own_conversation(storage_env, "laptop.local").save_turn(create_turn("first"), "m", 20)
    renamed = create_own_conversation(storage_env, "dhcp-17")
    renamed.save_turn(create_turn("second"), "m", 20)
    for conversation in (renamed, create_own_conversation(storage_env, "laptop.local")):
        assert conversation.load_window(20) == [create_turn("first"), create_turn("second")]
    renamed.clear_turns()
    assert create_own_conversation(storage_env, "laptop.local").load_window(20) == []


def test_live_shell_under_earlier_host_name_is_not_an_orphan(storage_env, monkeypatch):
    create_own_conversation(storage_env, "laptop.local").save_turn(create_turn("first"), "m", 20)
    next_year = time.time() + 365 * 24 * 3600
    monkeypatch.setattr(time, "time", lambda: next_year)
    Conversation(storage_env, ShellIdentity("dhcp-17", 1, "start")).remove_orphans()
    assert create_own_conversation(storage_env, "dhcp-17").load_window(20) == [create_turn("first")]


def test_portable_start_id_ignores_clock_change(monkeypatch):
    monkeypatch.setattr(process_info, "_BOOT_ID_PATH", "/missing")
    start_id, create_time = process_info.get_start_id(os.getpid()), psutil.Process().create_time()
    boot_time = psutil.boot_time()
    monkeypatch.setattr(psutil._psplatform, "boot_time", lambda: boot_time + 3600)
    assert abs(psutil.Process().create_time() - create_time) > 3000
    assert process_info.get_start_id(os.getpid()) == start_id


@pytest.mark.parametrize("shell_name", ["bash", "zsh", "sh"])
@pytest.mark.parametrize("wrapper", ["", "exec", "exec env A=1", "exec find . -prune -exec"])
def test_command_that_replaces_its_shell_finds_the_conversation(shell_name, wrapper, user_env):
    program = (
        "import os; from q.core.environment import Environment; from q.storage.conversation import Conversation;"
        "from q.storage.shells import find_conversation_shell;"
        "from tests.support.stored_conversations import create_turn;"
        "env = Environment(dict(os.environ), '/', os.getpid());"
        "own = Conversation(env, find_conversation_shell(env)[0]);"
        "print(len(own.load_window(20))); own.save_turn(create_turn('hi'), 'm', 20)"
    )
    script = f'"$0" -c "$1"; {wrapper} "$0" -c "$1"' + r" \;" * ("find" in wrapper)
    command = [require_program(shell_name), "-c", script, sys.executable, program]
    for _ in range(2):  # A second script starts a conversation of its own.
        assert subprocess.check_output(command, env=user_env, start_new_session=True, text=True) == "0\n1\n"


@pytest.mark.parametrize(
    ("script", "has_history"), [("q first; q second", True), ("q first; q reset; q second", False)]
)
def test_last_question_of_a_script_has_the_history(script, has_history, shell_name, user_env, model_server):
    command = [require_program(shell_name), "-c", script]
    subprocess.run(command, env=user_env, stdin=subprocess.DEVNULL, start_new_session=True, check=True)
    assert any(message["content"] == "first" for message in model_server.requests[1].body["messages"]) == has_history
