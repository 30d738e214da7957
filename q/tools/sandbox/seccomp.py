"""Builds the seccomp filter: an allowlist of system calls that closes what Landlock does not check."""

from __future__ import annotations

import ctypes
import errno
import struct
from collections.abc import Collection

from q.tools.sandbox.kernel import call_prctl
from q.tools.sandbox.syscall_numbers import (
    ALLOWED_SYSCALLS,
    ARCHITECTURES,
    AUDIT_ARCHITECTURES,
    CONDITIONAL_SYSCALLS,
    MAX_KNOWN_NUMBER,
)

Instruction = tuple[int, int, int, int]  # opcode, jump if true, jump if false, operand
Program = list[Instruction]

_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER = 22, 2
_LOAD, _AND, _JUMP_IF_EQUAL, _JUMP_IF_GREATER, _RETURN = 0x20, 0x54, 0x15, 0x25, 0x06
_NUMBER_OFFSET, _ARCHITECTURE_OFFSET, _ARGUMENTS_OFFSET = 0, 4, 16  # in struct seccomp_data

_ALLOW: Program = [(_RETURN, 0, 0, 0x7FFF0000)]
_DENY: Program = [(_RETURN, 0, 0, 0x50000 | errno.EPERM)]
_UNIMPLEMENTED: Program = [(_RETURN, 0, 0, 0x50000 | errno.ENOSYS)]  # makes libc fall back to an older call
_UNSUPPORTED_IOCTL: Program = [(_RETURN, 0, 0, 0x50000 | errno.ENOTTY)]

_CLONE_NAMESPACES_AND_PARENT = 0x7E020000 | 0x8000
_O_ACCMODE, _O_TRUNC = 0o3, 0o1000
_AF_UNIX, _AF_NETLINK = 1, 16
_NETLINK_ROUTE, _NETLINK_SOCK_DIAG = 0, 4
_SOCK_STREAM, _SOCK_SEQPACKET, _SOCK_TYPE_MASK = 1, 5, 0xF
_PRIO_PROCESS, _IOPRIO_WHO_PROCESS = 0, 1
_ALLOWED_IOCTLS = {
    "TCGETS": 0x5401,
    "TCGETS2": 0x802C542A,
    "TIOCGPGRP": 0x540F,
    "TIOCGWINSZ": 0x5413,
    "FIONREAD": 0x541B,
    "FIONBIO": 0x5421,
    "FIONCLEX": 0x5450,
    "FIOCLEX": 0x5451,
    "FS_IOC_GETFLAGS": 0x80086601,
    "FS_IOC_FSGETXATTR": 0x801C581F,
    "FS_IOC_FIEMAP": 0xC020660B,
}
# F_DUPFD to F_SETLKW, the F_OFD locks, and F_DUPFD_CLOEXEC to F_GET_SEALS. F_SETOWN would direct SIGIO at any process.
_ALLOWED_FCNTLS = (*range(8), *range(36, 39), *range(1030, 1035))


def is_filter_supported() -> bool:
    """Return True if the kernel has seccomp filters. It then rejects a null program with EFAULT."""
    try:
        call_prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, None)
    except OSError as error:
        return error.errno == errno.EFAULT
    return False


def build_filter(architecture: str, has_signal_scope: bool) -> bytes:
    """Return the BPF program. `has_signal_scope` says whether Landlock keeps signals inside the sandbox."""
    index = ARCHITECTURES.index(architecture)
    program: Program = [
        (_LOAD, 0, 0, _ARCHITECTURE_OFFSET),
        (_JUMP_IF_EQUAL, 1, 0, AUDIT_ARCHITECTURES[index]),
        *_UNIMPLEMENTED,
        (_LOAD, 0, 0, _NUMBER_OFFSET),
        (_JUMP_IF_GREATER, 0, 1, MAX_KNOWN_NUMBER),  # includes x32, whose numbers have bit 30 set
        *_UNIMPLEMENTED,
    ]
    for name, rule in _build_rules(has_signal_scope).items():
        if (number := CONDITIONAL_SYSCALLS[name][index]) is not None:
            program += [(_JUMP_IF_EQUAL, 0, len(rule), number), *rule]
    allowed_numbers = [number for numbers in ALLOWED_SYSCALLS.values() if (number := numbers[index]) is not None]
    program += _select_by_value(allowed_numbers, _ALLOW, _DENY)
    return b"".join(struct.pack("<HBBI", *instruction) for instruction in program)


def install_filter(program: bytes) -> None:
    buffer = ctypes.create_string_buffer(program)
    call_prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, struct.pack("HP", len(program) // 8, ctypes.addressof(buffer)))


def _build_rules(has_signal_scope: bool) -> dict[str, Program]:
    # Landlock checks no file access for mode 3, and before ABI 3 it misses O_RDONLY | O_TRUNC.
    denied_open_flags = (_O_TRUNC, _O_ACCMODE, _O_ACCMODE | _O_TRUNC)
    signal_rule = _ALLOW if has_signal_scope else _DENY
    return {
        "open": _match_argument(1, denied_open_flags, _DENY, _ALLOW, mask=_O_ACCMODE | _O_TRUNC),
        "openat": _match_argument(2, denied_open_flags, _DENY, _ALLOW, mask=_O_ACCMODE | _O_TRUNC),
        "clone": _match_argument(0, [0], mask=_CLONE_NAMESPACES_AND_PARENT),
        # These two take their flags in memory, which a filter cannot read.
        "openat2": _UNIMPLEMENTED,
        "clone3": _UNIMPLEMENTED,
        "ioctl": _match_argument(1, _ALLOWED_IOCTLS.values(), _ALLOW, _UNSUPPORTED_IOCTL),
        "fcntl": _match_argument(1, _ALLOWED_FCNTLS),
        # `ip` and `ss` query the kernel over netlink, which is read-only without CAP_NET_ADMIN.
        "socket": _match_argument(0, [_AF_NETLINK], _match_argument(2, [_NETLINK_ROUTE, _NETLINK_SOCK_DIAG])),
        # One end of a datagram pair could send to any named socket.
        "socketpair": _match_argument(
            0, [_AF_UNIX], _match_argument(1, [_SOCK_STREAM, _SOCK_SEQPACKET], mask=_SOCK_TYPE_MASK)
        ),
        # PID 0 is the caller's process group, which lies in the sandbox's own session. `timeout` depends on it.
        "kill": _match_argument(0, [0], _ALLOW, signal_rule),
        **dict.fromkeys(("tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo", "pidfd_send_signal"), signal_rule),
        "prlimit64": _match_argument(0, [0]),
        "sched_setaffinity": _match_argument(0, [0]),
        "setpriority": _match_argument(0, [_PRIO_PROCESS], _match_argument(1, [0])),
        "ioprio_set": _match_argument(0, [_IOPRIO_WHO_PROCESS], _match_argument(1, [0])),
    }


def _match_argument(
    index: int, values: Collection[int], if_equal: Program = _ALLOW, otherwise: Program = _DENY, mask: int = 0xFFFFFFFF
) -> Program:
    """Branch on the low 32 bits of argument `index`. The kernel ignores the high bits of each argument tested here."""
    load: Program = [(_LOAD, 0, 0, _ARGUMENTS_OFFSET + 8 * index), (_AND, 0, 0, mask)]
    return load + _select_by_value(values, if_equal, otherwise)


def _select_by_value(values: Collection[int], if_equal: Program, otherwise: Program) -> Program:
    """Branch on whether the accumulator is in `values`. Both branches must end by returning."""
    jumps = [(_JUMP_IF_EQUAL, len(values) - 1 - index + len(otherwise), 0, value) for index, value in enumerate(values)]
    return jumps + otherwise + if_equal
