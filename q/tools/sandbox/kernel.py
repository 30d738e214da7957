"""Raw Linux system calls, through ctypes."""

from __future__ import annotations

import ctypes
import os
import struct

_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITY_VERSION_3 = 0x20080522

_libc = ctypes.CDLL(None, use_errno=True)


def call_libc(function: ctypes._NamedFuncPointer, *arguments: int | bytes | None) -> int:
    """Call `function`, passing integers at full register width. Raise OSError if it fails."""
    result: int = function(*(ctypes.c_long(value) if isinstance(value, int) else value for value in arguments))
    if result < 0:
        error_number = ctypes.get_errno()
        raise OSError(error_number, os.strerror(error_number))
    return result


def call_syscall(number: int, *arguments: int | bytes | None) -> int:
    return call_libc(_libc.syscall, number, *arguments)


def call_prctl(option: int, first_argument: int, second_argument: bytes | None = None) -> int:
    return call_libc(_libc.prctl, option, first_argument, second_argument, 0, 0)


def drop_privileges() -> None:
    """Drop every capability. With no_new_privs, execve restores none, even for root or a setuid program."""
    call_prctl(_PR_SET_NO_NEW_PRIVS, 1)
    call_libc(_libc.capset, struct.pack("Ii", _CAPABILITY_VERSION_3, 0), bytes(24))
