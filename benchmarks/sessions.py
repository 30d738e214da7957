"""Chat's start-up time, and the cost of 10,000 saved sessions.  python -m benchmarks.sessions

q's own work is a command's time less that of an interpreter that does nothing.
"""

import json
import os
import random
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pexpect

from benchmarks.comparison import measure_medians
from tests.support.server import ModelServer

Q_PATH = str(Path(sys.executable).with_name("q"))
RUN_COUNT = 15
SESSION_COUNT = 10_000
PROMPT_TARGET_MILLISECONDS, COMMAND_TARGET_MILLISECONDS = 200, 50


def write_legacy_sessions(home: Path, session_count: int = SESSION_COUNT) -> None:
    """Write sessions of three turns and about 2 KB, in the format of @invariance/q. Each contains the word `the`."""
    generator = random.Random(0)
    words = ["".join(generator.choices("abcdefghiklmnoprstuw", k=generator.randint(3, 9))) for _ in range(20_000)]
    directory = home / ".config/q/sessions"
    directory.mkdir(parents=True)
    for index in range(session_count):
        turns = [
            {"role": role, "content": " ".join(["the", *generator.choices(words, k=word_count), f"ticket{index:05}"])}
            for role, word_count in [("user", 10), ("assistant", 80)] * 3
        ]
        session_id, timestamp = f"20260101-000000-{index:04x}", 1_767_225_600_000 + index * 60_000
        record = {"id": session_id, "createdAt": timestamp, "updatedAt": timestamp, "model": "m", "turns": turns}
        (directory / f"{session_id}.json").write_text(json.dumps(record))


def measure_command(command: list[str], env: dict[str, str], expected_output: bytes = b"") -> float:
    start_time = time.perf_counter()
    result = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    elapsed_seconds = time.perf_counter() - start_time
    if expected_output not in result.stdout:
        sys.exit(f"The output of {command} does not contain {expected_output!r}.")
    return elapsed_seconds * 1000


def measure_chat_startup(env: dict[str, str], *options: str) -> float:
    start_time = time.perf_counter()
    terminal = pexpect.spawn(Q_PATH, ["chat", *options], env=env, cwd=env["HOME"])
    terminal.expect(rb"\x1b\[\?2004h(?s:.*)q>")  # A resumed session prints earlier prompts first.
    elapsed_seconds = time.perf_counter() - start_time
    terminal.sendeof()
    terminal.expect(pexpect.EOF)
    terminal.close()
    return elapsed_seconds * 1000


def print_result(case: str, milliseconds: float, target: int | None = None) -> None:
    outcome = f" (target {target}: {'met' if milliseconds <= target else 'MISSED'})" if target else ""
    print(f"{case}: {milliseconds:.0f} ms{outcome}", flush=True)


def benchmark_chat_startup(empty_env: dict[str, str], full_env: dict[str, str]) -> None:
    measurements = {
        "no sessions": partial(measure_chat_startup, empty_env),
        f"{SESSION_COUNT:,} sessions": partial(measure_chat_startup, full_env),
        "--continue": partial(measure_chat_startup, full_env, "--continue"),
    }
    for case, milliseconds in measure_medians(measurements, RUN_COUNT).items():
        print_result(f"chat's prompt, {case}", milliseconds, PROMPT_TARGET_MILLISECONDS)


def benchmark_subcommands(empty_env: dict[str, str], full_env: dict[str, str]) -> None:
    for subcommand, env, expected_output in (
        ("list", empty_env, b""),
        ("list", full_env, b"-0000 "),
        ("search ticket01234", full_env, b"-04d2 "),
        ("search the", full_env, b"-0000 "),
        ("show 20260101-000000-04d2", full_env, b"ticket01234"),
    ):
        measurements = {
            "python": partial(measure_command, [sys.executable, "-c", ""], empty_env),
            "q": partial(measure_command, [Q_PATH, "sessions", *subcommand.split()], env, expected_output),
        }
        medians = measure_medians(measurements, RUN_COUNT)
        case = f"{subcommand}, {SESSION_COUNT if env is full_env else 0:,} sessions, own work"
        print_result(case, medians["q"] - medians["python"], COMMAND_TARGET_MILLISECONDS)


def main() -> None:
    with ModelServer() as server, TemporaryDirectory() as empty_home, TemporaryDirectory() as full_home:
        common_env = {
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "Q_BASE_URL": f"{server.url}/v1",
            "Q_MODEL": "m",
            "Q_DAEMON": "off",
            "Q_SHELL_PID": str(os.getpid()),
        }
        empty_env, full_env = (
            {**common_env, "HOME": home, "XDG_RUNTIME_DIR": home} for home in (empty_home, full_home)
        )
        write_legacy_sessions(Path(full_home))
        print_result(
            f"importing {SESSION_COUNT:,} files, once", measure_command([Q_PATH, "sessions", "list"], full_env)
        )
        benchmark_chat_startup(empty_env, full_env)
        measure_command([Q_PATH, "reset"], full_env)
        benchmark_subcommands(empty_env, full_env)

        measurements = {
            session_count: partial(measure_command, [Q_PATH, "hello"], env, b"The answer.")
            for session_count, env in ((0, empty_env), (SESSION_COUNT, full_env))
        }
        for session_count, milliseconds in measure_medians(measurements, RUN_COUNT).items():
            print_result(f"a whole question, {session_count:,} sessions", milliseconds)
        remove_command = [Q_PATH, "sessions", "rm", "20260101-000000-04d2"]
        print_result("rm", measure_command(remove_command, full_env))


if __name__ == "__main__":
    main()
