"""Requests to a terminal's capture server. capture_server.py defines the protocol."""

import _socket
import time

REPLY_FOUND, REPLY_PENDING, REPLY_UNAVAILABLE = b"+", b"?", b"-"
_TIMEOUT_SECONDS = 2.0


def fetch_output(socket_path: str, pid: int, command_id: int) -> bytes | None:
    """Return the raw output of a command of shell `pid`, or None if it was not captured or has been evicted."""
    return _request_when_ready(socket_path, pid, command_id)


def fetch_output_sizes(socket_path: str, pid: int, newest_id: int) -> dict[int, int]:
    """Return the number of bytes that each command printed, by command id, for the outputs that are stored."""
    numbers = [int(number) for number in (_request_when_ready(socket_path, pid, newest_id, b"sizes") or b"").split()]
    return dict(zip(numbers[::2], numbers[1::2], strict=False))


def clear_outputs(socket_path: str, pid: int, newest_id: int) -> None:
    _request_when_ready(socket_path, pid, newest_id, b"clear")


def _request_when_ready(socket_path: str, pid: int, command_id: int, action: bytes = b"") -> bytes | None:
    # A record is written before its closing marker has travelled through the terminal.
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while True:
        try:
            reply = _send_request(socket_path, (b"%d %d %b" % (pid, command_id, action)).rstrip())
        except FileNotFoundError:
            # tmux starts the server in the background, and a removed socket is bound again at the closing marker.
            is_recent = abs(time.time_ns() // 1000 - command_id) < _TIMEOUT_SECONDS * 1e6  # the id is the end time
            reply = REPLY_PENDING if is_recent else REPLY_UNAVAILABLE
        except OSError:
            reply = REPLY_UNAVAILABLE
        if reply != REPLY_PENDING or time.monotonic() > deadline:
            return reply[1:] if reply.startswith(REPLY_FOUND) else None
        time.sleep(0.005)


def _send_request(socket_path: str, request: bytes) -> bytes:
    client = _socket.socket(_socket.AF_UNIX)
    try:
        client.settimeout(_TIMEOUT_SECONDS)
        client.connect(socket_path)
        client.sendall(request)
        return b"".join(iter(lambda: client.recv(1 << 18), b""))
    finally:
        client.close()
