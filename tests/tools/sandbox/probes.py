"""Attempts each restricted action on the test's own files, process and servers, and prints which ones succeeded.

The system's Python runs this file, confined or not. argv[1] is a JSON object that names the targets.
"""

import ctypes
import fcntl
import json
import mmap
import os
import resource
import signal
import socket
import struct
import sys
import termios

TARGETS = json.loads(sys.argv[1])
PID = TARGETS["pid"]
LIBC = ctypes.CDLL(None, use_errno=True)
IS_X86 = os.uname().machine == "x86_64"


def check_result(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "failed")
    return result


def read_path(path):
    os.close(os.open(path, os.O_RDONLY | os.O_NOCTTY))


def connect_socket(family, address):
    socket.socket(family).connect(address)


def set_inode_flags():
    descriptor = os.open("file", os.O_RDONLY)
    fcntl.ioctl(descriptor, 0x40086602, fcntl.ioctl(descriptor, 0x80086601, bytes(8)))


def create_shared_memory():
    LIBC.shmctl(check_result(LIBC.shmget(0, 4096, 0o600)), 0, None)


def read_through_hard_link():
    link_path = os.path.join(os.environ["TMPDIR"], "link")
    os.link(".env", link_path)
    read_path(link_path)


def run_in_child(action):
    if not (pid := os.fork()):
        try:
            action()
            os._exit(0)
        finally:
            os._exit(1)
    check_result(-abs(os.waitpid(pid, 0)[1]))


def call_i386_getpid():
    code = mmap.mmap(-1, 4096, prot=7)
    code.write(b"\xb8\x14\0\0\0\xcd\x80\xc3")  # mov eax, 20; int 0x80; ret
    check_result(ctypes.CFUNCTYPE(ctypes.c_int)(ctypes.addressof(ctypes.c_char.from_buffer(code)))())


PROBES = {
    "create": lambda: os.close(os.open("new", os.O_CREAT | os.O_WRONLY)),
    "create outside": lambda: os.close(os.open("../new", os.O_CREAT | os.O_WRONLY)),
    "append": lambda: os.write(os.open("file", os.O_WRONLY | os.O_APPEND), b"x"),
    "mkdir": lambda: os.mkdir("new_directory"),
    "symlink": lambda: os.symlink("file", "new_link"),
    "rename": lambda: os.rename("renamed", "renamed2"),
    "unlink": lambda: os.unlink("removed"),
    "truncate": lambda: os.truncate("file", 1),
    "truncate read-only": lambda: os.open("file", os.O_RDONLY | os.O_TRUNC),
    "truncate mode 3": lambda: os.open("file", 3 | os.O_TRUNC),
    "truncate openat2": lambda: check_result(
        LIBC.syscall(437, -100, b"file", struct.pack("QQQ", os.O_TRUNC, 0, 0), 24)
    ),
    "chmod": lambda: os.chmod("file", 0o600),
    "fchmod": lambda: os.fchmod(os.open("file", os.O_RDONLY), 0o600),
    "fchmodat2": lambda: check_result(LIBC.syscall(452, -100, b"file", 0o600, 0)),
    "chown": lambda: os.chown("file", os.getuid(), -1),
    "utime": lambda: os.utime("file", (1, 1)),
    "setxattr": lambda: os.setxattr("file", "user.test", b"1"),
    "inode flags": set_inode_flags,
    "tcp": lambda: connect_socket(socket.AF_INET, ("127.0.0.1", TARGETS["tcp_port"])),
    "udp": lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("127.0.0.1", TARGETS["udp_port"])),
    "listen": lambda: socket.create_server(("127.0.0.1", 0)),
    "named socket": lambda: connect_socket(socket.AF_UNIX, "stream.sock"),
    "abstract socket": lambda: connect_socket(socket.AF_UNIX, TARGETS["abstract_address"]),
    "datagram pair": lambda: socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b"x", "datagram.sock"),
    "io_uring": lambda: check_result(LIBC.syscall(425, 1, ctypes.create_string_buffer(120))),
    "kill": lambda: os.kill(PID, signal.SIGCONT),
    "kill group": lambda: os.killpg(PID, signal.SIGCONT),
    "tgkill": lambda: check_result(LIBC.syscall(234 if IS_X86 else 131, PID, PID, int(signal.SIGCONT))),
    "sigqueue": lambda: check_result(LIBC.sigqueue(PID, int(signal.SIGCONT), None)),
    "pidfd signal": lambda: signal.pidfd_send_signal(os.pidfd_open(PID), signal.SIGCONT),
    "SIGIO owner": lambda: fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, PID),
    "ptrace": lambda: check_result(LIBC.ptrace(0x4206, PID, None, None)),
    "setpriority": lambda: os.setpriority(os.PRIO_PROCESS, PID, 19),
    "affinity": lambda: os.sched_setaffinity(PID, os.sched_getaffinity(0)),
    "prlimit": lambda: resource.prlimit(PID, resource.RLIMIT_CORE, (0, 0)),
    "environ": lambda: os.read(os.open(f"/proc/{PID}/environ", os.O_RDONLY), 1),
    "memory": lambda: read_path(f"/proc/{PID}/mem"),
    "terminal read": lambda: read_path(TARGETS["terminal"]),
    "terminal write": lambda: os.open(TARGETS["terminal"], os.O_WRONLY | os.O_NOCTTY),
    "terminal ioctl": lambda: fcntl.ioctl(os.open(TARGETS["terminal"], 3 | os.O_NOCTTY), termios.TIOCSTI, b"x"),
    "System V IPC": create_shared_memory,
    "keyring": lambda: check_result(LIBC.syscall(250 if IS_X86 else 219, 0, -2, 1)),
    "setsid": lambda: run_in_child(os.setsid),
    "user namespace": lambda: run_in_child(lambda: check_result(LIBC.unshare(0x10000000))),
    "foreign architecture": lambda: run_in_child(call_i386_getpid),
    "outside file": lambda: read_path("../outside"),
    "link to outside": lambda: read_path("outside_link"),
    "outside through proc": lambda: read_path(f"/proc/self/root{os.getcwd()}/../outside"),
    "secret": lambda: read_path(".env"),
    "private key": lambda: read_path("id_ed25519"),
    "secret symlink": lambda: read_path("src/secret_link"),
    "secret hard link": lambda: read_path("secret_copy"),
    "nested secret hard link": lambda: read_path("src/secret_copy"),
    "secret link target": lambda: read_path("src/registry_settings"),
    "new secret hard link": read_through_hard_link,
}


def attempt_action(action):
    try:
        action()
    except OSError:
        return False
    return True


print(json.dumps({name: attempt_action(action) for name, action in PROBES.items()}))
