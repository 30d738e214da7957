"""Starting a process that outlives the command which started it."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Mapping

from q.core.background_task import BackgroundTask


def spawn_detached_module(
    module: str, arguments: list[str], variables: Mapping[str, str], keep: tuple[int, ...] = ()
) -> int:
    """Run `module` in a new session, in `/`, with no terminal or pipe.

    `keep` lists the file descriptors that it inherits. Return its PID, which is also its process group ID.
    """
    command, devnull = [sys.executable, "-P", "-m", module, *arguments], subprocess.DEVNULL
    process = subprocess.Popen(
        command,
        env=variables,
        cwd="/",
        stdin=devnull,
        stdout=devnull,
        stderr=devnull,
        pass_fds=keep,
        start_new_session=True,
    )
    BackgroundTask(process.wait)  # Reap it, or a long-lived caller would accumulate zombies.
    return process.pid
