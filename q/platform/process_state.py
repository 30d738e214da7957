"""The operating system's view of this process and of a socket's peer. The client imports it, so psutil loads late."""

from __future__ import annotations

import _socket
import os
import resource
import sys

_RESTRICTION_FIELDS = (b"Groups", b"NoNewPrivs", b"Seccomp", b"CapEff")  # in /proc/self/status
_SUFFICIENT_FILE_LIMIT = 256  # any higher RLIMIT_NOFILE is equivalent
_M_ARENA_MAX = -8  # from glibc's <malloc.h>
_SMALL_STACK_BYTES = 1 << 20
_SUFFICIENT_MEMORY_LIMIT_BYTES = 4 << 30


def get_confinement() -> tuple[object, ...]:
    """Return this process's GID, niceness, file system encoding, rlimits, namespaces and seccomp state.

    The daemon serves only clients whose values equal its own, so that a client in a sandbox or another container
    neither gains the daemon's access nor imposes its limits on other clients.
    """
    values: list[object] = [os.getegid(), os.nice(0), sys.getfilesystemencoding()]
    values += [resource.getrlimit(limit) for limit in (resource.RLIMIT_FSIZE, resource.RLIMIT_AS, resource.RLIMIT_CPU)]
    values.append(min(resource.getrlimit(resource.RLIMIT_NOFILE)[0], _SUFFICIENT_FILE_LIMIT))
    if os.path.exists("/proc/self/ns/net"):
        values += [os.readlink(f"/proc/self/{name}") for name in ("ns/net", "ns/mnt", "ns/pid", "root")]
        with open("/proc/self/status", "rb") as status_file:
            values += [line for line in status_file if line.startswith(_RESTRICTION_FIELDS)]
    return tuple(values)


def has_memory_limit() -> bool:
    """Return True if `ulimit -v` or `ulimit -d` is too low for a process with many threads.

    Each thread reserves a stack and, with glibc, a 64 MB arena, so the daemon needs far more than its resident size.
    """
    limits = (resource.getrlimit(limit)[0] for limit in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return any(limit != resource.RLIM_INFINITY and limit < _SUFFICIENT_MEMORY_LIMIT_BYTES for limit in limits)


def limit_thread_memory() -> None:
    """Give later threads a small stack and no arena of their own, which a low memory limit has no room for."""
    import _thread
    import ctypes
    from contextlib import suppress

    _thread.stack_size(_SMALL_STACK_BYTES)
    with suppress(AttributeError):  # only glibc has arenas, and `mallopt`
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def get_peer_uid(connection: _socket.socket) -> int:
    """Return the effective UID of the process at the other end of the UNIX socket `connection`."""
    # On macOS these are SOL_LOCAL and LOCAL_PEERCRED.
    level, option = (0, 1) if sys.platform == "darwin" else (_socket.SOL_SOCKET, _socket.SO_PEERCRED)
    # The UID is the second field of both Linux's ucred and macOS's xucred.
    return int.from_bytes(connection.getsockopt(level, option, 128)[4:8], sys.byteorder)


def get_rss_bytes() -> int:
    """Return the resident set size of this process."""
    import psutil

    return psutil.Process().memory_info().rss
