"""Latency of Tab completion, the key binding with a model, an answer in chat, and the subcommands."""

import contextlib
import json
import shutil
import subprocess
import sys
import time
from functools import partial

import pexpect

from benchmarks.comparison import measure_medians, print_comparison
from benchmarks.harness import Harness, Program, start_harness, wait_for_output

RUN_COUNT = 11
TOOL_COUNT, SESSION_COUNT = 1_000, 10_000
SUBCOMMANDS = (
    *("--version", "--help", "help tools", "init zsh", "config list", "config set features.web on", "feature list"),
    *("model", "model list --offline", "set --style friendly", "role list", "telemetry", "daemon status", "flag"),
    *("-l", "--dry-run hello", "reset", "doctor"),
)
# The text in the edit buffer, the key that is timed, and the output that it must produce.
KEYSTROKE_CASES = {
    "Tab on a command": ("q sess", "\t", b"ions"),
    f"Tab on one of {TOOL_COUNT:,} tools": ("q tools enable tool_999_", "\t", b"end"),
    f"Tab on one of {SESSION_COUNT:,} sessions": ("q sessions show 9999-", "\t", b"end"),
    "from the key binding to a model's command on the prompt": ("list the files", "\x18q", b"ls -l"),
}


def measure_keystroke(terminal: pexpect.spawn, buffer_text: str, key: str, expected_output: bytes) -> float:
    """Type `buffer_text`, and return the milliseconds from `key` to `expected_output`."""
    terminal.send(f"\x15{buffer_text}")
    for _ in range(3):  # Discard output until the line is drawn and any process that it started is idle.
        with contextlib.suppress(pexpect.TIMEOUT):
            wait_for_output(terminal, b"\0", timeout_seconds=0.1)
    terminal.buffer = b""
    start_time = time.perf_counter()
    terminal.send(key)
    wait_for_output(terminal, expected_output)
    return (time.perf_counter() - start_time) * 1000


def measure_subcommand(program: Program, subcommand: str) -> float:
    start_time = time.perf_counter()
    result = subprocess.run(["q", *subcommand.split()], env=program.env, stdin=subprocess.DEVNULL, capture_output=True)
    if result.returncode and subcommand != "doctor":  # doctor correctly reports that this shell has no hooks.
        sys.exit(f"`q {subcommand}` exited with status {result.returncode}: {result.stderr.decode()}")
    return (time.perf_counter() - start_time) * 1000


def benchmark_keystrokes(harness: Harness, shell_name: str) -> None:
    with contextlib.ExitStack() as stack:
        programs = harness.select_programs("q")
        terminals = {name: stack.enter_context(program.open_shell(shell_name)) for name, program in programs.items()}
        for case, keystroke in KEYSTROKE_CASES.items():
            measurements = {name: partial(measure_keystroke, shell, *keystroke) for name, shell in terminals.items()}
            print_comparison(f"{shell_name}: {case}", measure_medians(measurements, RUN_COUNT))


def benchmark_chat(harness: Harness) -> None:
    chat_commands = {"q": ("q", "chat"), "aichat": ("aichat",)}
    measurements = {}
    with contextlib.ExitStack() as stack:
        for name, program in harness.programs.items():
            terminal = stack.enter_context(program.open_terminal(*chat_commands[program.command]))
            wait_for_output(terminal, b">")
            measurements[name] = partial(measure_keystroke, terminal, "and a fifo", "\r", b"The")
        print_comparison("an answer in chat", measure_medians(measurements, RUN_COUNT))


def write_completion_data(program: Program) -> None:
    tools = [
        {"name": f"tool_{index}_end", "description": "A tool", "url": "http://127.0.0.1:9"}
        for index in range(TOOL_COUNT)
    ]
    (program.home_directory / ".config/q/config.json").write_text(json.dumps({"tools": tools}, indent=2))
    session_ids = "".join(f"{index}-end\n" for index in range(SESSION_COUNT))
    (program.home_directory / ".local/state/q/session-ids").write_text(session_ids)


def main() -> None:
    with start_harness(peers=("aichat",)) as harness:
        benchmark_chat(harness)
        programs = harness.select_programs("q")
        for subcommand in SUBCOMMANDS:
            measurements = {
                name: partial(measure_subcommand, program, subcommand) for name, program in programs.items()
            }
            print_comparison(f"q {subcommand}", measure_medians(measurements, RUN_COUNT))

        for program in programs.values():
            write_completion_data(program)
        harness.server.default_response = lambda body: "```sh\nls -l\n```"
        for shell_name in filter(shutil.which, ("zsh", "bash")):
            benchmark_keystrokes(harness, shell_name)
