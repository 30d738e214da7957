"""Builds and applies a Landlock ruleset. The constants are those of linux/landlock.h."""

from __future__ import annotations

import os
import stat
import struct
from collections.abc import Container

from q.tools.project.secret_files import FileIdentity
from q.tools.sandbox.kernel import call_syscall

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # the same on every architecture
_CREATE_RULESET_VERSION = 1
_RULE_PATH_BENEATH = 1

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1 << 0, 1 << 1, 1 << 2, 1 << 3
_MAKE_CHAR, _MAKE_SOCK, _MAKE_BLOCK = 1 << 6, 1 << 9, 1 << 11
_REFER, _TRUNCATE = 1 << 13, 1 << 14
_ABI_1_ACCESS = (1 << 13) - 1
_FILE_ACCESS = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS = 0b11

SIGNAL_SCOPE_ABI = 6
LIST_ACCESS = _READ_DIR
READ_ACCESS = _EXECUTE | _READ_FILE
DEVICE_ACCESS = _READ_FILE | _WRITE_FILE | _TRUNCATE
WRITE_ACCESS = (_ABI_1_ACCESS | _REFER | _TRUNCATE) & ~(_MAKE_CHAR | _MAKE_SOCK | _MAKE_BLOCK)


def get_abi_version() -> int:
    """Return the kernel's Landlock ABI version. Raise OSError if Landlock is unavailable."""
    return call_syscall(_CREATE_RULESET, None, 0, _CREATE_RULESET_VERSION)


class Ruleset:
    """Denies all file access that no rule allows. The seccomp filter covers sockets and ioctls on every ABI."""

    def __init__(self, abi_version: int) -> None:
        self._handled_access = (
            _ABI_1_ACCESS | (_REFER if abi_version >= 2 else 0) | (_TRUNCATE if abi_version >= 3 else 0)
        )
        scopes = _SCOPE_ABSTRACT_SOCKETS_AND_SIGNALS if abi_version >= SIGNAL_SCOPE_ABI else 0
        # An older kernel accepts a longer structure if the fields that it does not know are zero.
        attributes = struct.pack("QQQ", self._handled_access, 0, scopes)
        self.descriptor = call_syscall(_CREATE_RULESET, attributes, len(attributes), 0)

    def allow_path(self, path: str, access: int, denied_identities: Container[FileIdentity] = ()) -> None:
        """Allow `access` to `path` and all that is under it. A missing path or a link gets no rule.

        A rule belongs to an inode, so one for a hard link to a secret file would also allow the secret file.
        """
        try:
            descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except OSError:
            return
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISDIR(status.st_mode):
                has_expected_type = stat.S_ISCHR if access == DEVICE_ACCESS else stat.S_ISREG
                if not has_expected_type(status.st_mode) or (status.st_dev, status.st_ino) in denied_identities:
                    return
                access &= _FILE_ACCESS
            attributes = struct.pack("=Qi", access & self._handled_access, descriptor)
            call_syscall(_ADD_RULE, self.descriptor, _RULE_PATH_BENEATH, attributes, 0)
        finally:
            os.close(descriptor)

    def restrict_process(self) -> None:
        call_syscall(_RESTRICT_SELF, self.descriptor, 0)
