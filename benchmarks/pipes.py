"""Time and peak memory of a question with a large pipe, with redaction on.  make bench ONLY=pipes

The figures are the whole process's, from its start to the end of an answer that a loopback server returns at once.
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tests.support.server import ModelServer

RUN_COUNT = 3
INPUT_MEGABYTES = (0.1, 1, 10, 100)
MAX_SECONDS, MAX_PEAK_MEGABYTES = 2, 80
# A child's peak memory starts from its parent's size, so the parent is a bare interpreter.
LAUNCHER_SCRIPT = """
import os, sys
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(status, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


class Measurement(NamedTuple):
    elapsed_seconds: float
    cpu_seconds: float
    peak_megabytes: float


def generate_samples() -> Iterator[tuple[str, bytes]]:
    """Yield a description and about one megabyte of each kind of input."""
    generator = random.Random(1)
    words = [
        "".join(generator.choices("abcdefghijklmnopqrstuvwxyz", k=generator.randint(2, 10))) for _ in range(20_000)
    ]

    def generate_text(template: str) -> str:
        row_numbers = range(16_000)
        return "".join(template.format(n=n, words=" ".join(generator.choices(words, k=8))) for n in row_numbers)

    log = generate_text("2027-01-01T12:00:00 worker-{n} GET /items/{n} 200 in {n} ms\n")
    yield "a log", log.encode()
    yield "a log in UTF-16", log.replace("\n", "\r\n").encode("utf-16-le")
    yield "one error, repeated", generate_text("2027-01-01T12:00:00 ERROR request {n} failed: timeout\n").encode()
    yield "distinct errors", generate_text("ERROR {words} failed: fatal exception, denied\n").encode()
    yield "random words", generate_text("{words}\n").encode()
    yield "one line", generate_text("{words} error ").encode()
    yield "short lines", b"y\n" * 500_000
    yield "secrets", generate_text("error: {words} password=hunter{n} https://me:pw{n}@db/?a=%20b\n").encode()
    progress = generate_text("\r\x1b[32m{n}%\x1b[0m [=====>      ] downloading, {n} kB")
    yield "colours and progress bars", progress.encode()
    yield "Chinese", generate_text("第{n}行：服务器已经启动，正在等待请求。\n").encode()
    yield "not UTF-8", generate_text("{n} сервер запущен и ожидает запросы от клиентов\n").encode("cp1251")
    yield "a table", b"id,title,size\n" + generate_text("{n},{words},{n}\n").encode()
    yield "JSON", b"[\n" + generate_text('  {{\n    "id": {n},\n    "title": "{words}"\n  }},\n').encode()
    yield "a diff", generate_text("diff --git a/{n}.c b/{n}.c\n@@ -1 +1 @@\n-{words}\n+{n}\n").encode()


def write_input(input_path: Path, prefix: bytes, sample: bytes, byte_count: int) -> None:
    """Write `prefix` and repetitions of `sample` to `input_path`, up to `byte_count`."""
    with input_path.open("wb") as input_file:
        input_file.write(prefix)
        while (remaining_bytes := byte_count - input_file.tell()) > 0:
            input_file.write(sample[:remaining_bytes])


def measure_question(input_path: Path, variables: dict[str, str]) -> Measurement:
    """Pipe `input_path` to q once."""
    program = str(Path(sys.executable).with_name("q"))
    command = [sys.executable, "-IS", "-c", LAUNCHER_SCRIPT, program, "--no-context", "sum up"]
    with subprocess.Popen(["cat", input_path], stdout=subprocess.PIPE) as producer:
        start_time = time.perf_counter()
        result = subprocess.run(
            command, env=variables, stdin=producer.stdout, capture_output=True, text=True, check=True
        )
        elapsed_seconds = time.perf_counter() - start_time
    *_, wait_status, cpu_seconds, peak_kilobytes = result.stdout.split()
    if wait_status != "0":
        sys.exit(f"q ended with wait status {wait_status}, so its time is not valid: {result.stderr}")
    return Measurement(elapsed_seconds, float(cpu_seconds), int(peak_kilobytes) / 1024)


def summarize_runs(runs: list[Measurement]) -> Measurement:
    """Return the median times and the highest peak memory of `runs`."""
    elapsed_times, cpu_times, peak_sizes = zip(*runs, strict=True)
    return Measurement(statistics.median(elapsed_times), statistics.median(cpu_times), max(peak_sizes))


def main() -> None:
    with ModelServer() as server, tempfile.TemporaryDirectory() as home_directory:
        variables = {"HOME": home_directory, "PATH": os.defpath, "Q_DAEMON": "off"}
        variables |= {"Q_BASE_URL": f"{server.url}/v1", "Q_MODEL": "m"}
        input_path = Path(home_directory, "input")
        for description, sample in generate_samples():
            byte_order_mark = b"\xff\xfe" if "UTF-16" in description else b""
            reports = []
            for megabytes in INPUT_MEGABYTES:
                write_input(input_path, byte_order_mark, sample, int(megabytes * 1e6))
                summary = summarize_runs([measure_question(input_path, variables) for _ in range(RUN_COUNT)])
                reports.append(
                    f"{megabytes} MB in {summary.elapsed_seconds:.2f} s ({summary.cpu_seconds:.2f} s of CPU)"
                    f" and {summary.peak_megabytes:.0f} MB"
                )
                server.requests.clear()
            is_target_met = summary.elapsed_seconds <= MAX_SECONDS and summary.peak_megabytes <= MAX_PEAK_MEGABYTES
            print(f"{description}: {'; '.join(reports)} (target {'met' if is_target_met else 'MISSED'})", flush=True)


if __name__ == "__main__":
    main()
