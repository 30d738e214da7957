"""The socket between a client and the daemon, and its messages. Imports no module that is slow to load.

A message is a 4-byte big-endian length, then the tuple `(kind, payload)` in `marshal` format.

Client, first     run REQUEST | wake REQUEST | status
Client, later     result PICKLE (replies to `call` and `disable_replay`) | cancel
Daemon            stdout TEXT | stderr TEXT | call PICKLE | disable_replay | heartbeat
Daemon, last      exit VALUE | decline | outdated
"""

from __future__ import annotations

import _socket
import _thread
import marshal
import os
import sys

from q.platform.process_state import get_confinement, get_peer_uid, has_memory_limit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal

    from q.core.environment import Environment
    from q.core.host import ClientHost

    StreamName = Literal["stdout", "stderr"]
    ClientMessageKind = Literal["run", "wake", "status", "result", "cancel"]
    DaemonMessageKind = StreamName | Literal["call", "disable_replay", "heartbeat", "exit", "decline", "outdated"]
    MessageKind = ClientMessageKind | DaemonMessageKind

HEARTBEAT_INTERVAL_SECONDS = 0.4
REPLY_TIMEOUT_SECONDS = 2
_MARSHAL_VERSION = 4
_HEADER_BYTES = 4
_MAX_READ_BYTES = 1 << 17
# C libraries read these from their own process, so the daemon cannot apply a client's values.
_C_LIBRARY_VARIABLES = (
    "LD_PRELOAD",
    "DYLD_INSERT_LIBRARIES",
    "OPENSSL_CONF",
    "SSLKEYLOGFILE",
    "HOSTALIASES",
    "LOCALDOMAIN",
    "RES_OPTIONS",
)


def get_socket_path(env: Environment) -> str:
    return f"{env.runtime_directory}/daemon.sock"


def get_installation_id() -> tuple[object, ...]:
    """Return a value that differs between Python versions, virtual environments and copies of q."""
    return sys.hexversion, os.path.dirname(sys.executable), __file__


def can_use_daemon(env: Environment) -> bool:
    """Return False if `env` disables the daemon, or has a setting that only the client's process can apply.

    Examples are proxychains' LD_PRELOAD, a CA file that is a pipe, and `ulimit -v`.
    """
    if env.get_variable("Q_DAEMON") == "off" or any(map(env.get_variable, _C_LIBRARY_VARIABLES)):
        return False
    if has_memory_limit():
        return False
    ca_path = env.get_variable("SSL_CERT_FILE")
    if ca_path and (ca_path.startswith(("/dev/", "/proc/")) or not os.path.isfile(ca_path)):
        return False
    return os.path.isabs(env.home_directory) and os.path.isabs(env.runtime_directory)


def build_request(env: Environment, host: ClientHost, arguments: list[str]) -> dict[str, object]:
    """Return the payload of a `run` message. That of `wake` also has `api_keys`."""
    return {
        "installation": get_installation_id(),
        "confinement": get_confinement(),
        "arguments": arguments,
        "environment": env.to_tuple(),
        "has_stdin": host.has_stdin,
        "stdin_is_terminal": host.stdin_is_terminal,
        "streams": [(stream.isatty(), stream.encoding) for stream in (sys.stdout, sys.stderr)],
    }


class Channel:
    """A message connection. Any thread may send, and one at a time may receive. Every failure raises OSError."""

    def __init__(self, connection: _socket.socket) -> None:
        self._connection = connection
        self._receive_buffer = bytearray()
        self._send_lock = _thread.allocate_lock()
        if (peer_uid := get_peer_uid(connection)) != os.geteuid():
            connection.close()
            raise PermissionError(f"The socket's peer has UID {peer_uid}: expected {os.geteuid()}.")

    def set_timeout(self, timeout_seconds: float) -> None:
        self._connection.settimeout(timeout_seconds)

    def fileno(self) -> int:
        return self._connection.fileno()

    @property
    def has_buffered_message(self) -> bool:
        return len(self._receive_buffer) >= self._get_message_end()

    def send_message(self, kind: MessageKind, payload: Any = None) -> None:
        data = marshal.dumps((kind, payload), _MARSHAL_VERSION)
        with self._send_lock:
            self._connection.sendall(len(data).to_bytes(_HEADER_BYTES) + data)

    def receive_message(self) -> tuple[MessageKind, Any]:
        while not self.has_buffered_message:
            if not (data := self._connection.recv(_MAX_READ_BYTES)):
                raise ConnectionResetError
            self._receive_buffer += data
        message_end = self._get_message_end()
        try:
            kind, payload = marshal.loads(self._receive_buffer[_HEADER_BYTES:message_end])
        except (EOFError, ValueError, TypeError) as error:
            raise ConnectionResetError from error
        del self._receive_buffer[:message_end]
        return kind, payload

    def shutdown_connection(self) -> None:
        """Shut down both directions. Unlike `close`, this also wakes a thread that is blocked on the socket."""
        self._connection.shutdown(_socket.SHUT_RDWR)

    def close(self) -> None:
        self._connection.close()

    def _get_message_end(self) -> int:
        return _HEADER_BYTES + int.from_bytes(self._receive_buffer[:_HEADER_BYTES])


def open_channel(socket_path: str) -> Channel:
    connection = _socket.socket(_socket.AF_UNIX)
    connection.settimeout(REPLY_TIMEOUT_SECONDS)
    connection.connect(socket_path)
    return Channel(connection)
