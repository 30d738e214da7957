"""The command history: its hooks, the pty proxy with a full history, and search.  python -m benchmarks.history"""

import random
import shutil
import subprocess
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil

from benchmarks.comparison import find_q_executables, measure_medians
from benchmarks.shell import Shell, create_environment, create_home, print_result, run_q

COMMAND_RUN_COUNT, THROUGHPUT_RUN_COUNT, SEARCH_RUN_COUNT = 400, 5, 15
HISTORY_SIZE = 100
HISTORY_FILE_LINE_COUNT = 100_000
THROUGHPUT_BYTES, COMMAND_OUTPUT_BYTES = 30_000_000, 200_000
LOG_LINE = b"\x1b[32m   Compiling\x1b[0m something v1.2.3 (a line of a build's output, in colour)\n"
# Each query, and text that its output must contain.
SEARCH_QUERIES = {"postgres backup": "pg_dump", "git": "git ", "no such words": ""}


def count_child_page_faults(pid: int) -> int:
    """Return the page faults of the reaped children of `pid`. Every new process causes some. Needs Linux."""
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[8])


def benchmark_hooks(shell_name: str, shells: dict[str, Shell]) -> None:
    (process,) = psutil.Process(shells["q"].pid).children()
    medians = measure_medians(
        {name: partial(shell.measure_command, ":") for name, shell in shells.items()}, COMMAND_RUN_COUNT
    )
    print_result(f"{shell_name}: added to a successful command", {"q": medians["q"] - medians["bare"]}, "ms", 0.5)
    if psutil.LINUX:
        fault_counts = [count_child_page_faults(process.pid)]
        for _ in range(2 * HISTORY_SIZE):
            shells["q"].measure_command(":")
            fault_counts.append(count_child_page_faults(process.pid))
        case = f"{shell_name}: commands for which the hooks start a process"
        print_result(case, {"q": len(set(fault_counts)) - 1}, f"of {2 * HISTORY_SIZE}", 0)


def benchmark_proxy(shell_name: str, shells: dict[str, Shell], log_path: Path) -> None:
    for _ in range(HISTORY_SIZE):
        shells["q"].measure_command(f"head -c {COMMAND_OUTPUT_BYTES} {log_path}")
    medians = measure_medians(
        {name: partial(shell.measure_command, f"cat {log_path}") for name, shell in shells.items()},
        THROUGHPUT_RUN_COUNT,
    )
    case = f"{shell_name}: throughput of the pty proxy ({THROUGHPUT_BYTES / medians['q'] / 1e3:.0f} MB/s)"
    print_result(case, {"q": medians["bare"] / medians["q"]}, "of a bare pty", 0.7, is_minimum=True)
    megabytes = psutil.Process(shells["q"].pid).memory_info().rss / 1e6
    print_result(f"{shell_name}: the pty proxy's memory with a full history", {"q": megabytes}, "MB", 25)


def write_history_file(path: Path, shell_name: str) -> None:
    generator = random.Random(0)
    templates = ("git commit -m 'fix {}'", "cd ~/src/project{}", "docker run --rm image:{}", "vim notes/{}.md", "ls")
    commands = [generator.choice(templates).format(index) for index in range(HISTORY_FILE_LINE_COUNT)]
    commands[10] = "pg_dump postgres > backup.sql"
    prefix = ": 1700000000:0;" if shell_name == "zsh" else ""
    path.write_text("".join(f"{prefix}{command}\n" for command in commands))


def measure_search(q_path: Path, env: dict[str, str], query: str) -> float:
    start_time = time.perf_counter()
    result = subprocess.run([q_path, "history", "search", query], env=env, capture_output=True, text=True, check=True)
    elapsed_seconds = time.perf_counter() - start_time
    if SEARCH_QUERIES[query] not in result.stdout:
        raise SystemExit(f"The search for {query!r} printed {result.stdout!r}: expected {SEARCH_QUERIES[query]!r}.")
    return elapsed_seconds * 1000


def benchmark_search(shell_name: str, q_path: Path, home: str, shell: Shell) -> None:
    write_history_file(history_path := Path(home, "history"), shell_name)
    (process,) = psutil.Process(shell.pid).children()
    env = create_environment(home) | {
        "Q_SHELL": shell_name,
        "Q_SHELL_PID": str(process.pid),
        "Q_SHELL_HISTFILE": str(history_path),
    }
    measurements = {query: partial(measure_search, q_path, env, query) for query in SEARCH_QUERIES}
    for query, milliseconds in measure_medians(measurements, SEARCH_RUN_COUNT).items():
        case = f"{shell_name}: search for {query!r} in {HISTORY_FILE_LINE_COUNT:,} lines"
        print_result(case, {"q": milliseconds}, "ms", 60)


def benchmark_shell(shell_name: str, shell_path: str, directory: str, log_path: Path) -> None:
    q_path = find_q_executables()["q"]
    home = create_home(directory, shell_path, "Q_DAEMON=off\n" + run_q(q_path, directory, "init", shell_name))
    with (
        closing(Shell(shell_path, home)) as q_shell,
        closing(Shell(shell_path, create_home(directory, shell_path, ""))) as bare_shell,
    ):
        shells = {"q": q_shell, "bare": bare_shell}
        benchmark_hooks(shell_name, shells)
        benchmark_search(shell_name, q_path, home, q_shell)
        benchmark_proxy(shell_name, shells, log_path)


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="q-") as directory:
        log_path = Path(directory, "build.log")
        log_path.write_bytes(LOG_LINE * (THROUGHPUT_BYTES // len(LOG_LINE)))
        for shell_name in ("zsh", "bash"):
            if shell_path := shutil.which(shell_name):
                benchmark_shell(shell_name, shell_path, directory, log_path)
            else:
                print(f"{shell_name} is not on PATH, so it is not measured.")


if __name__ == "__main__":
    main()
