"""The process that supervises one llama-server. On its own, an idle server frees its memory but never exits."""

from __future__ import annotations

import http.client
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from q.core import files
from q.models.local import LOAD_TIMEOUT_SECONDS


def supervise_server(
    directory: Path, lock_descriptor: int, address: str, idle_seconds: int, command: list[str]
) -> None:
    with open(directory / "log", "a", buffering=1) as log:
        try:
            server = subprocess.Popen(command, stdout=log, stderr=log, pass_fds=[lock_descriptor])
        except OSError as error:
            print(f"error: {command[0]}: {error.strerror}", file=log)
            return
        try:
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            _monitor_server(server, directory, address, idle_seconds)
            if (status := server.poll()) is not None:
                print(f"it exited with {f'signal {-status}' if status < 0 else f'status {status}'}", file=log)
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            (directory / "ready").unlink(missing_ok=True)
            # Signal the whole group, since the program may be a wrapper script.
            os.killpg(0, signal.SIGTERM)
            _is_running_after(server, 3)
            os.killpg(0, signal.SIGKILL)


def _monitor_server(server: subprocess.Popen[bytes], directory: Path, address: str, idle_seconds: int) -> None:
    """Return when `server` has exited, failed to load in time, or been idle for `idle_seconds`."""
    ready_path, deadline = directory / "ready", time.monotonic() + LOAD_TIMEOUT_SECONDS
    while _fetch_path(address, "/health") is None:
        if not _is_running_after(server, 0.05) or time.monotonic() > deadline:
            return
    ready_path.touch(0o600)
    while _is_running_after(server, min(idle_seconds / 4, 15)):
        if _is_idle(ready_path, idle_seconds) and _is_sleeping(address):
            with files.lock_directory(str(directory)):  # A concurrent question either keeps it or starts another.
                if _is_idle(ready_path, idle_seconds):
                    ready_path.unlink(missing_ok=True)
                    return


def _is_running_after(server: subprocess.Popen[bytes], timeout_seconds: float) -> bool:
    try:
        server.wait(timeout_seconds)
    except subprocess.TimeoutExpired:
        return True
    return False


def _is_idle(ready_path: Path, idle_seconds: int) -> bool:
    with suppress(FileNotFoundError):
        return time.time() - ready_path.stat().st_mtime > idle_seconds
    return True


def _is_sleeping(address: str) -> bool:
    """A server that is generating a long answer is not sleeping. An unresponsive one counts as sleeping."""
    with suppress(ValueError, LookupError, TypeError):
        return bool(json.loads(_fetch_path(address, "/props") or "")["is_sleeping"])
    return True


def _fetch_path(address: str, path: str) -> bytes | None:
    # Not httpx, which would double the memory of a process that mostly sleeps.
    with (
        suppress(OSError, http.client.HTTPException),
        closing(http.client.HTTPConnection(address, timeout=30)) as connection,
    ):
        connection.request("GET", path, headers={"authorization": f"Bearer {os.environ['LLAMA_API_KEY']}"})
        response = connection.getresponse()
        return response.read() if response.status == 200 else None
    return None


if __name__ == "__main__":
    supervise_server(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3], int(sys.argv[4]), sys.argv[5:])
