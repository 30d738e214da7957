"""Measure the time that confinement adds to a command, and the duration of a search of 50,000 files."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from q.core.environment import Environment
from q.redaction import Redactor
from q.tools.project.search import search_files
from q.tools.sandbox.confinement import confine_command
from q.tools.sandbox.support import check_sandbox_support

TARGET_CONFINEMENT_MS = 20
TARGET_SEARCH_MS = 1000
DIRECTORY_COUNT, FILES_PER_DIRECTORY = 1000, 50
FILE_TEXT = "def compute_total(items):\n    return sum(item.price for item in items)\n\n" * 14  # 1 KB


def measure_fastest_ms(action: Callable[[], object], run_count: int) -> float:
    durations = []
    for _ in range(run_count):
        start = time.perf_counter()
        action()
        durations.append(time.perf_counter() - start)
    return min(durations) * 1000


def print_result(label: str, duration_ms: float, target_ms: int) -> None:
    print(f"{label}: {duration_ms:.1f} ms, target {target_ms}: {'met' if duration_ms <= target_ms else 'MISSED'}")


def measure_confinement(env: Environment) -> None:
    def run_unconfined() -> None:
        subprocess.run(["/bin/sh", "-c", "true"], cwd=env.cwd, env=env.variables, check=True)

    def run_confined() -> None:
        with confine_command(env, "/bin/sh", "true", env.cwd) as command:
            subprocess.run(
                command.argv, cwd=command.cwd, env=command.variables, preexec_fn=command.preexec_fn, check=True
            )

    if reason := check_sandbox_support():
        print(f"confinement: not measured. {reason}")
        return
    overhead_ms = measure_fastest_ms(run_confined, 31) - measure_fastest_ms(run_unconfined, 31)
    print_result("added by confining a command", overhead_ms, TARGET_CONFINEMENT_MS)


def measure_search(env: Environment, label: str) -> None:
    def search_project(pattern: str) -> None:
        if search_files(env, pattern, redact=Redactor({})) != "zz.py:1:class RefundError(Exception): pass":
            sys.exit(f"The search for {pattern!r} had an unexpected result, so its time would mean nothing.")

    for pattern in ("RefundError", r"class \w+Error"):
        duration_ms = measure_fastest_ms(lambda pattern=pattern: search_project(pattern), 5)
        print_result(f"search of 50,000 files {label} for {pattern}", duration_ms, TARGET_SEARCH_MS)


def create_project(root: Path) -> None:
    for directory_index in range(DIRECTORY_COUNT):
        directory = root / f"package{directory_index % 30}" / f"module{directory_index}"
        directory.mkdir(parents=True)
        for file_index in range(FILES_PER_DIRECTORY):
            (directory / f"file{file_index}.py").write_text(FILE_TEXT)
    (root / "zz.py").write_text("class RefundError(Exception): pass\n")
    (root / ".gitignore").write_text("*.pyc\n.env\n")
    (root / ".env").write_text("TOKEN=value\n")


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        root = Path(home, "project")
        create_project(root)
        env = Environment({"HOME": home, "PATH": os.environ["PATH"]}, str(root), os.getpid())
        measure_search(env, "outside a repository")
        subprocess.run("git init -q && git add .", shell=True, cwd=root, env=env.variables, check=True)
        measure_search(env, "in a repository")
        measure_confinement(env)


if __name__ == "__main__":
    main()
