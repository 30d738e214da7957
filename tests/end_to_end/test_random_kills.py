"""Questions, chats and config writes share one home, and are killed after seeded random delays.

Each sleep here is the delay before a kill. None waits for a condition.
"""

import json
import os
import signal
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count
from random import Random

import psutil
import pytest

from q.config.loader import Config
from q.core.environment import Environment
from q.daemon.lifecycle import find_daemon_process
from q.storage import sessions
from q.storage.database import get_database_path
from tests.support.linux import linux_only
from tests.support.programs import BIN_DIRECTORY
from tests.support.terminal import ENTER, open_shell
from tests.support.waiting import wait_until

KILL_COUNTS = {"question": 110, "daemon": 12, "config": 60, "chat": 10, "pty_proxy": 8}


class KillScenario:
    def __init__(self, variables, server):
        self.variables, self.server = variables, server
        self.env = Environment(variables, variables["HOME"], os.getpid())
        self.killed_targets = []

    def start_q(self, *arguments):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        env = {**self.variables, "Q_SHELL_PID": str(os.getpid())}
        return subprocess.Popen([BIN_DIRECTORY / "q", *arguments], env=env, start_new_session=True, **streams)

    def list_questions(self, prefix):
        return [
            request.last_message_content
            for request in self.server.requests
            if request.last_message_content.startswith(prefix)
        ]

    def verify_after_kill(self, target):
        self.killed_targets.append(target)
        assert Config(self.env).window_messages == 1000
        assert not sessions.list_sessions(self.env, 1).import_errors
        with closing(sqlite3.connect(get_database_path(self.env), timeout=30)) as connection:
            assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]

    def run_questions(self, generator):
        """A turn is stored just after its answer is shown, so most kills are timed for that."""
        targets, completed = ["question"] * KILL_COUNTS["question"] + ["daemon"] * KILL_COUNTS["daemon"], []
        generator.shuffle(targets)
        for number in count():
            if not targets:
                break
            daemon = wait_until(
                lambda: find_daemon_process(self.env) or self.start_q("daemon", "--wake").communicate()[0]
            )
            with self.start_q("question", str(number)) as process:
                if generator.random() < 0.7:
                    process.stdout.read(1)
                time.sleep(generator.random() ** 2 * 0.03)
                is_killed = number % 8 and process.poll() is None
                if is_killed:
                    target = daemon if targets[-1] == "daemon" else psutil.Process(process.pid)
                    target.kill()
                    wait_until(lambda target=target: has_exited(target))
                stderr = process.communicate(timeout=60)[1].decode()
            if process.returncode == 0:
                assert not stderr
                completed.append(f"question {number}")
            elif process.returncode != -signal.SIGKILL:
                assert "daemon stopped" in stderr
            if is_killed:
                self.verify_after_kill(targets.pop())
        return completed

    def run_config_writes(self, generator):
        completed, delay_seconds = [], 0.1
        for number in count():
            if self.killed_targets.count("config") == KILL_COUNTS["config"]:
                break
            tool_options = ("--name", f"t{number}", "--desc", "d" * 20_000, "--url", "https://example.test/")
            with self.start_q("tools", "add", *tool_options) as process:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(delay_seconds * generator.uniform(0.8, 1.2))
                process.kill()
            # Adapt the delay toward the end of the process, when it writes the file.
            delay_seconds *= 0.85 if process.returncode == 0 else 1.03
            if process.returncode == 0:
                completed.append(f"t{number}")
            else:
                assert process.returncode == -signal.SIGKILL
                self.verify_after_kill("config")
        return completed

    def run_chats(self, generator):
        """Messages are typed ahead, so a turn is finished once the next one is requested."""
        completed = []
        for number, target in enumerate(["chat"] * KILL_COUNTS["chat"] + ["pty_proxy"] * KILL_COUNTS["pty_proxy"]):
            with open_shell("bash", self.variables) as terminal:
                pty_proxy, prefix = psutil.Process(terminal.pid), f"chat {number} "
                assert pty_proxy.name() == "q-relay"
                terminal.send_keys("q chat" + ENTER)
                terminal.wait_for_text("0 tokens")
                descendants = pty_proxy.children(recursive=True)
                terminal.send_keys("".join(f"{prefix}{turn}{ENTER}" for turn in range(50)))
                terminal.wait_until(lambda prefix=prefix: len(self.list_questions(prefix)) > 1)
                time.sleep(generator.random() * 0.05)
                (pty_proxy if target == "pty_proxy" else descendants[-1]).kill()
                terminal.wait_until(lambda chat=descendants[-1]: has_exited(chat), "the chat to end")
            completed += self.list_questions(prefix)[:-1]
            self.verify_after_kill(target)
        return completed


def has_exited(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.usefixtures("running_daemon")
@linux_only("the pty proxy")
def test_200_kills_corrupt_no_file_and_lose_no_completed_write(user_env, model_server, config_path, run_q):
    config_path.write_text('{"contextMessages": 1000, "features": {"tools": false}}')
    scenario = KillScenario(user_env, model_server)
    scenario.start_q("first").communicate()
    with ThreadPoolExecutor() as pool:
        futures = [pool.submit(scenario.run_questions, Random(1)), pool.submit(scenario.run_config_writes, Random(2))]
        chat_messages = scenario.run_chats(Random(3))
        question_texts, added_tools = (future.result() for future in futures)
    assert len(scenario.killed_targets) == 200
    assert question_texts and added_tools and chat_messages

    log = json.loads(scenario.start_q("-l").communicate()[0])
    assert set(question_texts) <= {message["parts"][0]["text"] for message in log}
    assert set(added_tools) <= {line.split()[1] for line in run_q("tools", "list").stdout.splitlines()}
    saved_sessions = (
        sessions.load_session(scenario.env, line.split()[0]) for line in run_q("sessions", "list").stdout.splitlines()
    )
    assert set(chat_messages) <= {turn[0].text_content for session in saved_sessions for turn in session.turns}
