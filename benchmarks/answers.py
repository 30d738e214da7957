"""Time to the first byte of an answer and CPU time to render it, compared with llm and aichat in the same run."""

import contextlib
import shutil
import sys
import time
from collections.abc import Callable
from functools import partial

import pexpect

from benchmarks.comparison import measure_medians, print_comparison
from benchmarks.harness import (
    CHARACTERS_PER_TOKEN,
    ROUND_TRIP_SECONDS,
    Harness,
    Program,
    start_harness,
    wait_for_output,
)
from tests.support.proxy import Proxy

RUN_COUNT = 15
FAILURE_READING_SECONDS = 0.5
KEYSTROKE_INTERVAL_SECONDS = 0.08
MARKDOWN_SECTION = (
    "## Step\n\nRun **this** with `care`, as *the docs* say, then check the result.\n\n```sh\nls -l | wc -l\n```\n\n"
)

FIRST_QUESTION = {"q": "q -r what is a pipe", "llm": "llm 'what is a pipe'", "aichat": "aichat what is a pipe"}
FOLLOW_UP = {"q": "q and a fifo", "llm": "llm -c 'and a fifo'", "aichat": "aichat -s s --save-session and a fifo"}


def format_command_lines(template: str) -> dict[str, str]:
    return {command: template.format("q -r" if command == "q" else command) for command in FIRST_QUESTION}


# The command lines, the target ratios, and whether the server closes its connections before each question.
CASES = {
    "connection warm": (FIRST_QUESTION, {"aichat": 0.45}, False),
    "connection warm, follow-up": (FOLLOW_UP, {"aichat": 0.45}, False),
    "daemon running, connection cold": (FIRST_QUESTION, {"aichat": 1.15}, True),
    "no daemon": ({**FIRST_QUESTION, "q": f"Q_DAEMON=off {FIRST_QUESTION['q']}"}, {"aichat": 1.15, "llm": 0.45}, False),
    "50 KB piped": (format_command_lines("cat small | {} why"), {}, False),
    "50 KB as a file": (format_command_lines("{} -f small why"), {}, False),
    "20 MB piped": (format_command_lines("cat large | {} why"), {}, False),
    "a command that takes 300 ms piped, connection cold": (
        format_command_lines("(sleep 0.3; echo x) | {} why"),
        {},
        True,
    ),
}


def measure_question(program: Program, command_lines: dict[str, str], is_connection_cold: bool) -> float:
    if is_connection_cold:
        program.server.drop_connections()
        time.sleep(ROUND_TRIP_SECONDS)
    return program.measure_first_byte(command_lines[program.command])


def measure_typed_line(terminal: pexpect.spawn, text: str, key: str) -> float:
    """Type `text`, and return the milliseconds from `key` to the answer's first word."""
    for character in text:
        terminal.send(character)
        time.sleep(KEYSTROKE_INTERVAL_SECONDS)
    start_time = time.perf_counter()
    terminal.send(key)
    wait_for_output(terminal, b"The")
    elapsed_seconds = time.perf_counter() - start_time
    wait_for_output(terminal, b"ready> ")
    return elapsed_seconds * 1000


def measure_first_question(program: Program, terminal: pexpect.spawn) -> float:
    """No daemon runs until typing starts."""
    program.run_q("daemon", "stop")
    return measure_typed_line(terminal, f"{program.command} what is a pipe", "\r")


def measure_follow_up(program: Program, terminal: pexpect.spawn) -> float:
    terminal.send("" if program.command == "q" else FOLLOW_UP["aichat"].removesuffix(" and a fifo"))
    return measure_typed_line(terminal, FOLLOW_UP["q"] if program.command == "q" else " and a fifo", "\r")


def measure_key_binding(program: Program, terminal: pexpect.spawn) -> float:
    """q explains a failure that no offline rule fixes. aichat records no commands, so it gets a question."""
    if program.command != "q":
        terminal.send("aichat why did that fai")
        return measure_typed_line(terminal, "l", "\r")
    terminal.send("\x15(exit 3)\r")
    wait_for_output(terminal, b"3)")
    wait_for_output(terminal, b"ready> ")
    time.sleep(FAILURE_READING_SECONDS)
    return measure_typed_line(terminal, "", "\x18q")


def benchmark_prompt(
    harness: Harness, shell_name: str, case: str, measure: Callable[[Program, pexpect.spawn], float], max_ratio: float
) -> None:
    options = ("-d",) if shell_name == "zsh" else ()  # skips the system's start-up files
    with contextlib.ExitStack() as stack:
        measurements = {
            name: partial(measure, program, stack.enter_context(program.open_shell(shell_name, *options)))
            for name, program in harness.select_programs("q", "aichat").items()
        }
        print_comparison(f"{shell_name}: {case}", measure_medians(measurements, 7), {"aichat": max_ratio})


def benchmark_prompts(harness: Harness, shell_name: str) -> None:
    benchmark_prompt(harness, shell_name, "follow-up typed at the prompt", measure_follow_up, 0.4)
    benchmark_prompt(harness, shell_name, "key binding to a model's first byte", measure_key_binding, 0.45)
    benchmark_prompt(harness, shell_name, "first question typed", measure_first_question, 0.45)
    with Proxy() as proxy:
        for program in harness.programs.values():
            program.env["HTTPS_PROXY"] = proxy.get_url("http")
        benchmark_prompt(harness, shell_name, "first question typed, through a proxy", measure_first_question, 0.45)
        if not proxy.requested_targets:
            sys.exit("No connection went through the proxy in HTTPS_PROXY.")
        for program in harness.programs.values():
            del program.env["HTTPS_PROXY"]


def benchmark_rendering(harness: Harness, token_count: int, run_count: int, max_ratios: dict[str, float]) -> None:
    harness.set_streamed_answer(MARKDOWN_SECTION * (CHARACTERS_PER_TOKEN * token_count // len(MARKDOWN_SECTION)), 0.001)
    programs = harness.select_programs("q", "aichat")  # llm does not render Markdown.
    measurements = {name: program.measure_rendering_cpu for name, program in programs.items()}
    medians = measure_medians(measurements, run_count, warmup_count=0)
    print_comparison(f"CPU for {token_count:,} tokens on a terminal", medians, max_ratios)


def main() -> None:
    with start_harness() as harness:
        for case, (command_lines, max_ratios, is_connection_cold) in CASES.items():
            measurements = {
                name: partial(measure_question, program, command_lines, is_connection_cold)
                for name, program in harness.programs.items()
            }
            print_comparison(case, measure_medians(measurements, RUN_COUNT), max_ratios)
        measurements = {
            name: partial(program.measure_first_byte, "q --json hi", b"{")
            for name, program in harness.select_programs("q").items()
        }
        print_comparison("--json, to its one object", measure_medians(measurements, RUN_COUNT))
        for shell_name in filter(shutil.which, ("zsh", "bash")):
            benchmark_prompts(harness, shell_name)
        benchmark_rendering(harness, 4_000, 3, {"aichat": 1.0})
        benchmark_rendering(harness, 40_000, 1, {"aichat": 1.0})
