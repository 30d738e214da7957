"""A stdio server's process, in the worker's process group."""

from __future__ import annotations

import os
import subprocess
import time
from contextlib import suppress

from q.core.background_task import BackgroundTask
from q.core.text import normalize_output
from q.tools.mcp_client.launch import LaunchSpec

# Its stdin closes when the worker exits for any reason, as does the server's. It then ends the process group in the
# order that the MCP specification gives.
_WATCHDOG_SCRIPT = "trap '' TERM; read -r _; sleep 0.5; kill -s TERM 0; sleep 1; kill -s KILL 0"
_MAX_STDERR_BYTES = 16_384
_MAX_STDERR_LINES = 3
_STDERR_READ_INTERVAL_SECONDS = 0.002  # bounds the CPU time that endless logging can cost
_STDERR_TIMEOUT_SECONDS = 0.2


class ServerProcess:
    """Raises OSError if the command cannot be started."""

    def __init__(self, spec: LaunchSpec) -> None:
        pipe, devnull = subprocess.PIPE, subprocess.DEVNULL
        self._watchdog = subprocess.Popen(["/bin/sh", "-c", _WATCHDOG_SCRIPT], stdin=pipe, stdout=devnull)
        self._process = subprocess.Popen(
            spec.command_line, env=spec.variables, cwd=spec.working_directory, stdin=pipe, stdout=pipe, stderr=pipe
        )
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self.stdin, self.stdout, self._stderr = self._process.stdin, self._process.stdout, self._process.stderr
        self._stderr_tail = b""
        self._stderr_task = BackgroundTask(self._read_stderr)

    def _read_stderr(self) -> None:
        while chunk := os.read(self._stderr.fileno(), 1 << 16):
            self._stderr_tail = (self._stderr_tail + chunk)[-_MAX_STDERR_BYTES:]
            time.sleep(_STDERR_READ_INTERVAL_SECONDS)

    def wait_for_exit(self) -> str:
        """Wait until the process exits, and return a description of that."""
        status = self._process.wait()
        with suppress(TimeoutError):  # a child of the server may hold the pipe open
            self._stderr_task.wait_for_result(_STDERR_TIMEOUT_SECONDS)
        cause = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        return f"{cause}.{self.describe_stderr()}"

    def describe_stderr(self) -> str:
        """Return a sentence that quotes the last lines of stderr, or "" if there are none."""
        tail = self._stderr_tail
        if len(tail) == _MAX_STDERR_BYTES:  # a secret that was cut could not be redacted
            tail = tail.partition(b"\n")[2]
        lines = [line for line in normalize_output(tail).split("\n") if line.strip()]
        return " Its stderr ends with:\n" + "\n".join(lines[-_MAX_STDERR_LINES:]) if lines else ""
