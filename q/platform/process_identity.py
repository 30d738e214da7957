"""Identifying the shell that a process belongs to, and checking whether that shell still runs."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from typing import NamedTuple

import psutil

from q.core.environment import Environment
from q.platform.process_info import get_start_id

_SHELL_PROGRAM_PATTERN = re.compile(
    r"(sh|r?bash|zsh|dash|ash|[mo]?ksh|fish|t?csh|nu|elvish|pwsh|busybox)(-?[\d.]+|-static)?"
)


class ShellIdentity(NamedTuple):
    host: str
    pid: int
    started: str  # from `get_start_id`; with the PID, unique among all processes that the host ever ran


def find_current_shell(env: Environment) -> tuple[ShellIdentity, str] | None:
    """Return the identity and program name of the shell that `env.pid` belongs to, or None for an orphan."""
    try:
        shell_pid = env.get_variable("Q_SHELL_PID")
        process = (
            psutil.Process(int(shell_pid)) if shell_pid.isdecimal() else _find_nearest_shell(psutil.Process(env.pid))
        )
        if process is None or not (start_id := get_start_id(process.pid)):
            return None
        # `q chat` can take the role of a shell.
        program = process.exe() if _is_shell(process) else env.get_variable("SHELL") or "sh"
        return ShellIdentity(os.uname().nodename, process.pid, start_id), os.path.basename(program)
    except (psutil.Error, OSError):
        return None


def list_exec_candidates(pid: int) -> list[ShellIdentity]:
    """Return `pid` and its ancestors below the nearest shell of its session. Any may have replaced a shell."""
    candidates = []
    with suppress(psutil.Error, OSError):
        process: psutil.Process | None = psutil.Process(pid)
        while process and os.getsid(process.pid) == os.getsid(pid) and not _is_shell(process):
            candidates.append(ShellIdentity(os.uname().nodename, process.pid, get_start_id(process.pid)))
            process = process.parent()
    return candidates


def is_parent_a_shell(env: Environment) -> bool:
    try:
        return _is_shell(psutil.Process(psutil.Process(env.pid).ppid()))
    except psutil.Error:
        return False


def has_shell_exited(shell: ShellIdentity) -> bool:
    """Return True if `shell`, which must be on this host, no longer runs."""
    try:
        return get_start_id(shell.pid) != shell.started or psutil.Process(shell.pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
    except (psutil.AccessDenied, PermissionError):
        return False


def _find_nearest_shell(process: psutil.Process) -> psutil.Process | None:
    """Return the closest ancestor of `process` in its session that is a shell and not a subshell."""
    session_id = os.getsid(process.pid)
    shell = None
    while (parent := process.parent()) and os.getsid(parent.pid) == session_id:
        process = parent
        if shell is None:
            shell = process if _is_shell(process) else None
        elif _is_subshell(shell, process):
            shell = process
        else:
            break
    return shell


def _is_shell(process: psutil.Process) -> bool:
    """Test the executable, not the process name: a script with a shebang gives the process its own name."""
    try:
        return _SHELL_PROGRAM_PATTERN.fullmatch(os.path.basename(process.exe())) is not None
    except psutil.AccessDenied:  # sudo, or another set-id program between q and its shell
        return False


def _is_subshell(child: psutil.Process, parent: psutil.Process) -> bool:
    """Return True if `child` is a fork of `parent`. A nested shell differs at least in SHLVL."""
    try:
        return (
            child.exe() == parent.exe() and child.cmdline() == parent.cmdline() and child.environ() == parent.environ()
        )
    except psutil.AccessDenied:
        return False
