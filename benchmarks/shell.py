"""q's overhead in a shell: at start-up, at each prompt, and in the pty proxy.  python -m benchmarks.shell

Each result is a median. Real shells with and without q's rc line run on a pty and take turns.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from benchmarks.comparison import find_q_executables, measure_medians

PROMPT = b"ready> "
STARTUP_RUN_COUNT, COMMAND_RUN_COUNT = 40, 400
MAX_SOURCING_MILLISECONDS = 3
BARE_SHELL = "bare shell"


def create_environment(home: str) -> dict[str, str]:
    return {
        "HOME": home,
        "XDG_RUNTIME_DIR": home,
        "PATH": os.environ["PATH"],
        "TERM": "xterm-256color",
        "LANG": "C.UTF-8",
    }


class Shell:
    """A shell on its own pty. `startup_milliseconds` is the time to its first prompt."""

    def __init__(self, shell_path: str, home: str, *options: str) -> None:
        self._master_fd, slave_fd = os.openpty()
        env = create_environment(home)
        start_time = time.perf_counter()
        self.pid = os.fork()
        if not self.pid:
            os.login_tty(slave_fd)
            os.execve(shell_path, [shell_path, *options], env)
        self._read_until(PROMPT)
        self.startup_milliseconds = (time.perf_counter() - start_time) * 1000
        os.close(slave_fd)

    def measure_command(self, command: str) -> float:
        """Return the milliseconds from Enter to the prompt that follows `command`."""
        # bash redraws its prompt on Enter, so a printed marker identifies the next prompt.
        os.write(self._master_fd, f"{command}; echo %$((6 * 7))".encode())
        self._read_until(b"7))")
        return self._measure_keys(b"\r", b"%42", PROMPT)

    def measure_first_command(self) -> float:
        """Return the milliseconds from the first prompt until a command that was typed ahead has run."""
        return self._measure_keys(b"echo %$((6 * 7))\r", b"%42", PROMPT)

    def measure_failure(self) -> float:
        """Return the milliseconds from Enter to the prompt, for a command that has an offline fix."""
        os.write(self._master_fd, b"\x15gti status")
        self._read_until(b"status")
        return self._measure_keys(b"\r", b"not found", PROMPT)

    def measure_offline_fix(self) -> float:
        """Return the milliseconds from the key binding to an offline fix on the prompt."""
        self.measure_failure()
        return self._measure_keys(b"\x18q", b"git status")

    def close(self) -> None:
        os.close(self._master_fd)
        os.waitpid(self.pid, 0)

    def _measure_keys(self, keys: bytes, *markers: bytes) -> float:
        start_time = time.perf_counter()
        os.write(self._master_fd, keys)
        self._read_until(*markers)
        return (time.perf_counter() - start_time) * 1000

    def _read_until(self, *markers: bytes) -> None:
        buffer = b""
        for marker in markers:
            while marker not in buffer:
                buffer = buffer[-len(marker) :] + os.read(self._master_fd, 65536)
            buffer = buffer.partition(marker)[2]


def create_home(parent_directory: str, shell_path: str, rc_line: str) -> str:
    home = tempfile.mkdtemp(dir=parent_directory)
    Path(home, f".{Path(shell_path).name}rc").write_text(f"{rc_line}\nPS1='{PROMPT.decode()}'\n")
    return home


def run_q(q_path: Path, home: str, *arguments: str) -> str:
    env = create_environment(home)
    return subprocess.run([q_path, *arguments], env=env, capture_output=True, text=True, check=True).stdout


def measure_shell_startup(shell_path: str, home: str, *options: str) -> float:
    with closing(Shell(shell_path, home, *options)) as shell:
        return shell.startup_milliseconds


def measure_first_command(shell_path: str, home: str) -> float:
    with closing(Shell(shell_path, home)) as shell:
        return shell.measure_first_command()


def measure_python_startup() -> float:
    start_time = time.perf_counter()
    subprocess.run([sys.executable, "-c", "pass"], check=True)
    return (time.perf_counter() - start_time) * 1000


def print_result(
    case: str, values: dict[str, float], unit: str, target: float | None = None, *, is_minimum: bool = False
) -> None:
    """Print each installation's value. `target` applies to the value of "q", and is a maximum unless `is_minimum`."""
    parts = [f"{name} {value:.2f} {unit}" for name, value in values.items()]
    if target is not None:
        is_met = values["q"] >= target if is_minimum else values["q"] <= target
        parts[0] += f" (target {'at least' if is_minimum else 'at most'} {target:.3g}: {'met' if is_met else 'MISSED'})"
    print(f"{case}: {'; '.join(parts)}", flush=True)


def subtract_bare_shell(medians: dict[str, float]) -> dict[str, float]:
    return {name: value - medians[BARE_SHELL] for name, value in medians.items() if name != BARE_SHELL}


def benchmark_startup(
    case: str, shell_path: str, homes: dict[str, str], target: Callable[[float], float], *options: str
) -> None:
    """`target` maps the duration of `python -c pass` to the most that q may add."""
    measurements = {name: partial(measure_shell_startup, shell_path, home, *options) for name, home in homes.items()}
    medians = measure_medians(measurements | {"python": measure_python_startup}, STARTUP_RUN_COUNT)
    python_milliseconds = medians.pop("python")
    print_result(case, subtract_bare_shell(medians), "ms", target(python_milliseconds))


def create_heavy_home(parent_directory: str, shell_path: str) -> str:
    """Return a home directory whose rc file and login profile each take 100 ms."""
    home = create_home(parent_directory, shell_path, "sleep 0.1")
    Path(home, ".zprofile").write_text("sleep 0.1\n")
    Path(home, ".bash_profile").write_text("sleep 0.1\n. ~/.bashrc\n")
    return home


def measure_script_startup(shell_path: str, home: str) -> float:
    start_time = time.perf_counter()
    os.waitpid(os.posix_spawn(shell_path, [shell_path, "-c", ":"], create_environment(home)), 0)
    return (time.perf_counter() - start_time) * 1000


def benchmark_setup(shell_name: str, shell_path: str, directory: str) -> None:
    """Measure the lines that `q setup` adds, in a login shell and, for zsh, in a script."""
    q_paths = find_q_executables()
    homes = {name: create_heavy_home(directory, shell_path) for name in (*q_paths, BARE_SHELL)}
    for name, path in q_paths.items():
        run_q(path, homes[name], "setup", "--shell", shell_name, "--yes")
    case = f"{shell_name}: added to a login shell with a heavy profile and rc file"
    benchmark_startup(case, shell_path, homes, lambda python: MAX_SOURCING_MILLISECONDS + 3 * python, "-l")
    if shell_name == "zsh":
        measurements = {name: partial(measure_script_startup, shell_path, home) for name, home in homes.items()}
        overheads = subtract_bare_shell(measure_medians(measurements, COMMAND_RUN_COUNT))
        print_result("zsh: added to a non-interactive shell", overheads, "ms", 0.1)


def benchmark_open_shells(shell_name: str, shells: dict[str, Shell]) -> None:
    def measure_command(command: str, run_count: int) -> dict[str, float]:
        return measure_medians(
            {name: partial(shell.measure_command, command) for name, shell in shells.items()}, run_count
        )

    q_shells = {name: shell for name, shell in shells.items() if name != BARE_SHELL}
    overheads = subtract_bare_shell(measure_command(":", COMMAND_RUN_COUNT))
    print_result(f"{shell_name}: added to each command, from Enter to the prompt", overheads, "ms", 0.5)

    medians = measure_medians({name: shell.measure_failure for name, shell in shells.items()}, STARTUP_RUN_COUNT)
    print_result(f"{shell_name}: added to a failed command by the hint", subtract_bare_shell(medians), "ms", 30)

    medians = measure_medians({name: shell.measure_offline_fix for name, shell in q_shells.items()}, STARTUP_RUN_COUNT)
    print_result(f"{shell_name}: from the key binding to an offline fix", medians, "ms")


def benchmark_shell(shell_name: str, shell_path: str, directory: str) -> None:
    q_paths = find_q_executables()
    rc_lines = {name: run_q(path, directory, "init", shell_name) for name, path in q_paths.items()}

    def create_homes(prefix: str) -> dict[str, str]:
        homes = {name: create_home(directory, shell_path, prefix + line) for name, line in rc_lines.items()}
        return homes | {BARE_SHELL: create_home(directory, shell_path, "")}

    case, homes = f"{shell_name}: added to the first prompt", create_homes("")
    uncaptured_homes = create_homes("Q_CAPTURE=off\n")
    benchmark_startup(f"{case} by sourcing", shell_path, uncaptured_homes, lambda _: MAX_SOURCING_MILLISECONDS)
    proxy_homes = {"q": homes["q"], BARE_SHELL: uncaptured_homes["q"]}
    benchmark_startup(f"{case} by the pty proxy", shell_path, proxy_homes, lambda python: 3 * python)
    measurements = {name: partial(measure_first_command, shell_path, home) for name, home in homes.items()}
    overheads = subtract_bare_shell(measure_medians(measurements, STARTUP_RUN_COUNT))
    print_result(f"{shell_name}: added to a first command that is typed ahead", overheads, "ms")
    benchmark_setup(shell_name, shell_path, directory)
    with ExitStack() as stack:
        for name, path in q_paths.items():
            stack.callback(run_q, path, homes[name], "daemon", "stop")
        shells = {name: stack.enter_context(closing(Shell(shell_path, home))) for name, home in homes.items()}
        benchmark_open_shells(shell_name, shells)


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="q-") as directory:
        for shell_name in ("zsh", "bash"):
            if shell_path := shutil.which(shell_name):
                benchmark_shell(shell_name, shell_path, directory)
            else:
                print(f"{shell_name} is not on PATH, so it is not measured.")


if __name__ == "__main__":
    main()
