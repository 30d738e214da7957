"""The daemon's memory over 2,000 questions, and its CPU time when idle."""

import time
from pathlib import Path

from benchmarks.comparison import get_run_count
from benchmarks.harness import start_harness

QUESTION_COUNT = 2_000
IDLE_SECONDS = 35  # Long enough to include the daemon's check, which runs every 30 s.
COMMAND_TEMPLATES = ("q and {}", "cat small | q -r why {}", "q --format text list {}", "q --no-context why {}")


def get_cpu_nanoseconds(pid: int) -> int:
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))


def main() -> None:
    with start_harness(peers=()) as harness:
        program = harness.programs["q"]
        daemon, memory_samples = program.find_daemon(), []
        for index in range(get_run_count(QUESTION_COUNT) + 1):
            program.measure_first_byte(COMMAND_TEMPLATES[index % len(COMMAND_TEMPLATES)].format(index))
            if index % 500 == 0:
                memory_samples.append(f"{daemon.memory_info().rss / 2**20:.1f} MB after {index:,}")
        print(f"memory (target 70 MB): {', '.join(memory_samples)}")
        print(f"threads: {daemon.num_threads()}, open files: {daemon.num_fds()}")

        time.sleep(1)
        start_nanoseconds = get_cpu_nanoseconds(daemon.pid)
        time.sleep(IDLE_SECONDS)
        print(
            f"CPU in {IDLE_SECONDS} idle seconds: {(get_cpu_nanoseconds(daemon.pid) - start_nanoseconds) / 1e6:.1f} ms"
        )
