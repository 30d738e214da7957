"""Run the benchmarks that the arguments name, or all of them: `make bench [ONLY=answers]`."""

import subprocess
import sys

BENCHMARK_NAMES = (
    "answers",
    "daemon",
    "pipes",
    "rendering",
    "tools",
    "sessions",
    "commands",
    "shell",
    "history",
    "fixes",
    "sandbox",
    "mcp_client",
    "interfaces",
)

for name in sys.argv[1:] or BENCHMARK_NAMES:
    print(f"\n{name}", flush=True)
    # The checkout goes last on sys.path, so that the installed q is the one that is measured.
    script = f"import sys; sys.path.append('.'); from benchmarks.{name} import main; main()"
    subprocess.run([sys.executable, "-P", "-c", script], check=True)
