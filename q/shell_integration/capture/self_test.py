"""The self-test that precedes the pty proxy. It makes the proxy's system calls on a pty and a socket of its own.

It only reads the attributes of the user's terminal, so a failure leaves that terminal and its typeahead unchanged.
"""

import _socket
import os
import select
import termios

from q.shell_integration.capture import pty_proxy
from q.shell_integration.capture.capture_client import REPLY_FOUND
from q.shell_integration.capture.capture_server import CaptureServer

_TIMEOUT_SECONDS = 2.0  # for each step
_TEST_BYTES = b"self-test\x03\x04\r\n\xff"  # a pty that is not in raw mode would alter these


def run_self_test(socket_path: str) -> None:
    """Raise OSError unless input reaches a child on a new pty, and its output can be fetched from `socket_path`."""
    os.tcgetpgrp(0)  # Fails unless this terminal is the shell's controlling one.
    server = CaptureServer(socket_path)
    try:
        _check_pty(server)
        _check_socket(server)
    except (termios.error, EOFError) as error:
        raise OSError(f"the self-test's pty failed: {error!r}") from error
    finally:
        server.close_socket()


def _check_pty(server: CaptureServer) -> None:
    terminal = pty_proxy.open_terminal()
    select.select([terminal], [terminal], [], 0)
    master, slave = pty_proxy.open_matching_pty(terminal)
    pty_proxy.set_raw_mode(slave, termios.tcgetattr(slave))
    if not os.fork():
        try:
            os.close(master)
            os.login_tty(slave)
            marker = b"\x1b]7770;%b;1;" % os.fsencode(os.path.basename(server.socket_path))
            os.write(pty_proxy.open_terminal(), marker + b"S\a" + os.read(0, 64) + marker + b"E1\a")
            os.read(0, 1)  # until the master closes, since an exit can discard unread output
        finally:
            os._exit(0)
    try:
        os.write(master, _TEST_BYTES)
        while not server.segmenter.store.outputs:
            _wait_until_readable([master], "pty")
            server.segmenter.feed_bytes(pty_proxy.read_available(master))
    finally:
        for descriptor in (master, slave, terminal):
            os.close(descriptor)
    os.wait()


def _check_socket(server: CaptureServer) -> None:
    client = _socket.socket(_socket.AF_UNIX)
    client.settimeout(_TIMEOUT_SECONDS)
    client.connect(server.socket_path)
    client.sendall(b"1 1")
    while client.fileno() not in (readable := _wait_until_readable([client.fileno(), *server.descriptors], "socket")):
        server.serve_clients(readable, [])
    if (reply := client.recv(64)) != REPLY_FOUND + _TEST_BYTES:
        raise OSError(f"the self-test received {reply!r}, expected {REPLY_FOUND + _TEST_BYTES!r}")


def _wait_until_readable(descriptors: list[int], description: str) -> list[int]:
    if not (readable := select.select(descriptors, [], [], _TIMEOUT_SECONDS)[0]):
        raise TimeoutError(f"the self-test's {description} sent nothing for {_TIMEOUT_SECONDS:g} s")
    return readable
