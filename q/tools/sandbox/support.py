"""Checks whether this machine can enforce the sandbox."""

from __future__ import annotations

import errno
import os
import sys

from q.core.errors import ToolError
from q.tools.sandbox.syscall_numbers import ARCHITECTURES


class SandboxError(ToolError):
    """The sandbox cannot be enforced, so the command was not started."""


def check_sandbox_support() -> str:
    """Return "" if every guarantee can be enforced, or else the reason as a sentence."""
    system = os.uname()
    if system.sysname != "Linux":
        return f"The sandbox needs Linux's Landlock and seccomp, and this system is {system.sysname}."
    if system.machine not in ARCHITECTURES or sys.maxsize < 1 << 32:
        return f"The sandbox needs a 64-bit Python on x86_64 or aarch64, and this machine is {system.machine}."
    try:
        from q.tools.sandbox import landlock, seccomp
    except ImportError:
        return "The sandbox needs the ctypes module, which this Python lacks."
    try:
        landlock.get_abi_version()
    except OSError as error:
        if error.errno == errno.EOPNOTSUPP:
            return "Landlock is disabled: add landlock to the kernel's lsm= boot parameter."
        return (
            f"Landlock is unavailable on kernel {system.release} ({error.strerror}): "
            "it needs Linux 5.13 or later, and a container must permit its system calls."
        )
    return "" if seccomp.is_filter_supported() else f"Kernel {system.release} does not permit seccomp filters."
