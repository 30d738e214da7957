"""`q daemon`."""

import os
import time

from q.app.services import Services
from q.cli.parser import ParsedArguments
from q.core.text import format_count
from q.daemon import lifecycle
from q.daemon.protocol import get_socket_path

_STOP_TIMEOUT_SECONDS = 2


def print_daemon_status(arguments: ParsedArguments, services: Services) -> None:
    env = services.env
    process = lifecycle.find_daemon_process(env)
    if not process:
        print("The daemon is not running.")
    elif (question_count := lifecycle.get_question_count(env)) is None:
        print(f"The daemon (pid {process.pid}) does not reply. The next question replaces it.")
    else:
        minutes, megabytes = (time.time() - process.create_time()) // 60, process.memory_info().rss >> 20
        details = f"pid {process.pid}, up {minutes:.0f} min, {megabytes} MB, {format_count(question_count, 'question')}"
        print(f"The daemon is running: {details}.")
    print(f"Log: {lifecycle.get_log_path(env)}")


def run_daemon_stop(arguments: ParsedArguments, services: Services) -> None:
    env = services.env
    process = lifecycle.find_daemon_process(env)
    if process and os.path.exists(get_socket_path(env)) and lifecycle.get_question_count(env) is None:
        process.kill()
    lifecycle.stop_daemon(env)
    deadline = time.monotonic() + _STOP_TIMEOUT_SECONDS
    # In a container nothing may reap the orphaned daemon, so this relies on find_daemon_process ignoring a zombie.
    while process and lifecycle.find_daemon_process(env) == process:
        if time.monotonic() > deadline:
            print("The daemon accepts no new question, and stops once it has answered those in progress.")
            return
        time.sleep(0.005)
    print("The daemon is stopped." if process else "The daemon is not running.")
