"""Time `q explain --offline` against thebleep, as whole processes, on the same failures in the same run.

make bench ONLY=fixes
"""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.comparison import get_run_count

Q_EXECUTABLE = str(Path(sys.executable).with_name("q"))
REPOSITORY_SETUP = "git init -qb main && git commit -qm first --allow-empty"
REMOTE_SETUP = f"{REPOSITORY_SETUP} && git init -q --bare ../hub.git && git remote add origin ../hub.git"
DIVERGED_SETUP = (
    f"{REMOTE_SETUP} && git push -qu origin main && git clone -qb main ../hub.git ../peer && "
    "(cd ../peer && git commit -qm peer --allow-empty && git push -q) && git commit -qm local --allow-empty"
)
VIRTUAL_ENVIRONMENT_SETUP = (
    'python3 -m venv --without-pip .venv && touch "$(echo .venv/lib/python3*/site-packages)/zebra.py" && '
    "echo 'import zebra' > app.py"
)
MATH_SOURCE_SETUP = r"printf '#include <math.h>\nint main(int n, char **v) { return cos(n); }' > a.c"
CRLF_SCRIPT_SETUP = r"printf '#!/bin/sh\r\n' > s && chmod +x s"
TARGET_RATIO = 0.4  # of thebleep's time
DAEMON_STARTUP_SECONDS = 0.5
DEFAULT_RUN_COUNT = 21
MANY_PROGRAMS_SETUP = "mkdir ../bin && cd ../bin && seq -f tool%.0f 10000 | xargs touch && chmod +x *"
MANY_FILES_SETUP = "seq -f note%.0f.txt 100000 | xargs touch"


@dataclass(frozen=True)
class FailureCase:
    name: str
    setup: str
    command: str
    expected_fix: str | None
    is_pattern: bool = False  # `expected_fix` is a regular expression, because the fix depends on the system

    def accepts_fix(self, fix: str | None) -> bool:
        if self.is_pattern:
            return re.fullmatch(self.expected_fix or "", fix or "") is not None
        return fix == self.expected_fix


CASES = [
    FailureCase("program", REPOSITORY_SETUP, "gti status", "git status"),
    FailureCase("missing space", REPOSITORY_SETUP, "gitlog", "git log"),
    FailureCase("pasted dash", "", "ls –l", "ls -l"),
    FailureCase("subcommand", REPOSITORY_SETUP, "git stauts", "git status"),
    FailureCase("option", "touch a", "sort --revrese a", "sort --reverse a"),
    FailureCase("file", "touch CHANGES.md", "cat CHNAGES.md", "cat CHANGES.md"),
    FailureCase("missing parent", "", "mkdir a/b", "mkdir -p a/b"),
    FailureCase("branch", f"{REPOSITORY_SETUP} && git branch staging", "git checkout stagign", "git checkout staging"),
    FailureCase("make target", "echo docs: > Makefile", "make dcos", "make docs"),
    FailureCase("advice", REMOTE_SETUP, "git push", "git push --set-upstream origin main"),
    FailureCase("behind the remote", DIVERGED_SETUP, "git push", "git pull --rebase && git push"),
    FailureCase("nothing staged", f"{REPOSITORY_SETUP} && touch a", "git commit -m a", "git add a && git commit -m a"),
    FailureCase("another tool's verb", REPOSITORY_SETUP, "git remote delete a", "git remote remove a"),
    FailureCase("swapped operands", "touch a.log", "grep a.log ERROR", "grep ERROR a.log"),
    FailureCase("BSD option", "touch a", "base64 -D a", "base64 -d a"),
    FailureCase("project directory", "echo docs: > ../Makefile", "make docs", "cd .. && make docs"),
    FailureCase(
        "virtual environment",
        VIRTUAL_ENVIRONMENT_SETUP,
        "python3 app.py",
        "source .venv/bin/activate && python3 app.py",
    ),
    FailureCase("not on PATH", "mkdir -p ~/go/bin && cp /bin/sh ~/go/bin/zebra", "zebra", "~/go/bin/zebra"),
    FailureCase("library", MATH_SOURCE_SETUP, "gcc a.c", "gcc a.c -lm"),
    FailureCase("CRLF script", CRLF_SCRIPT_SETUP, "./s", r"(sed|perl|dos2unix) .* && ./s", is_pattern=True),
    FailureCase("missing program", "", "cowsay", r".*(install|-S|add) cowsay && cowsay", is_pattern=True),
    FailureCase("nothing to fix", "echo a > a", "grep b a", None),
    FailureCase("10,000 programs, a common one", MANY_PROGRAMS_SETUP, "gti status", "git status"),
    FailureCase("10,000 programs, a rare one", MANY_PROGRAMS_SETUP, "tolo5000", "tool5000"),
    FailureCase("100,000 files, a file", f"{MANY_FILES_SETUP} && touch CHANGES.md", "cat CHNAGES.md", "cat CHANGES.md"),
    FailureCase("100,000 files, a numbered file", MANY_FILES_SETUP, "cat not54321.txt", "cat note54321.txt"),
    FailureCase("100,000 files, a directory", f"{MANY_FILES_SETUP} && mkdir projects", "cd projcts", "cd projects"),
]


def build_variables(home_directory: Path, command: str) -> dict[str, str]:
    return {
        "PATH": f"{os.environ['PATH']}:{home_directory}/bin",
        "HOME": str(home_directory),
        "XDG_RUNTIME_DIR": str(home_directory),
        "SHELL": "/bin/bash",
        "LANG": "C.UTF-8",
        # As thebleep's shell alias calls it, without its confirmation prompts. It does no work without TB_HISTORY.
        "THEBLEEP_CONFIRM_REPLAY": "false",
        "THEBLEEP_ALTER_HISTORY": "false",
        "TB_SHELL": "bash",
        "TB_HISTORY": command,
        **{f"GIT_{role}_{key}": "t@example.com" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")},
    }


def measure_case(case: FailureCase, peer_executable: str | None, run_count: int) -> list[float] | None:
    """Return the median milliseconds of q and then of the peer, or None if the command of `case` succeeds here.

    Their runs alternate, so that noise affects both equally.
    """
    with tempfile.TemporaryDirectory() as home_directory:
        work_directory = Path(home_directory, "work")
        work_directory.mkdir()
        variables = build_variables(Path(home_directory), case.command)

        def run_program(argv: list[str], stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
            return subprocess.run(argv, cwd=work_directory, env=variables, input=stdin, capture_output=True)

        run_program(["bash", "-c", case.setup]).check_returncode()
        result = run_program(["bash", "-c", case.command])
        if not result.returncode:
            return None
        output = result.stdout + result.stderr
        q_arguments = ["explain", "--offline", "--json", "--command", case.command, "--status", str(result.returncode)]
        invocations = [[Q_EXECUTABLE, *q_arguments]]
        try:
            fix = json.loads(run_program(invocations[0], output).stdout)["fix"]
            if not case.accepts_fix(fix):
                sys.exit(f"Unexpected fix {fix!r} for {case.command!r}: expected {case.expected_fix!r}.")
            if peer_executable:
                invocations.append([peer_executable, "--yes", "--force-command", case.command])
                run_program(invocations[1])  # fills its caches
            time.sleep(DAEMON_STARTUP_SECONDS)  # q's first run started the daemon
            durations: list[list[float]] = [[] for _ in invocations]
            for _ in range(run_count):
                for argv, samples in zip(invocations, durations, strict=True):
                    start_time = time.perf_counter()
                    run_program(argv, output)
                    samples.append(1000 * (time.perf_counter() - start_time))
        finally:
            run_program([Q_EXECUTABLE, "daemon", "stop"])
        return [statistics.median(samples) for samples in durations]


def format_result(case: FailureCase, medians: list[float] | None) -> str:
    if not medians:
        return f"offline fix ({case.name}): skipped, because {case.command!r} succeeds on this machine"
    line = f"offline fix ({case.name}): {medians[0]:.1f} ms"
    for peer_median in medians[1:]:
        ratio = medians[0] / peer_median
        verdict = "met" if ratio <= TARGET_RATIO else "MISSED"
        line += f", thebleep {peer_median:.1f} ms (q takes {ratio:.2f} of that, target {TARGET_RATIO}: {verdict})"
    return line


def main() -> None:
    run_count = get_run_count(DEFAULT_RUN_COUNT)
    peer_executable = shutil.which("thebleep")
    if not peer_executable:
        print("thebleep is not on PATH, so there is nothing to compare fixes with.")
    for case in CASES:
        print(format_result(case, measure_case(case, peer_executable, run_count)), flush=True)


if __name__ == "__main__":
    main()
