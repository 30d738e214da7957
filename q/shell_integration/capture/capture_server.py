"""The socket from which q fetches a command's output. The output is held only in memory.

A request is `PID ID`, optionally followed by `sizes` or `clear`. The reply is one status byte and then the payload: the
output of command ID, a pair `ID BYTES` for each stored output, or nothing. Until ID has ended, the status is pending.
"""

import _socket
import os
import select
import time

from q.shell_integration import runtime_files
from q.shell_integration.capture.capture_client import REPLY_FOUND, REPLY_PENDING, REPLY_UNAVAILABLE
from q.shell_integration.capture.output_segmenter import OutputSegmenter


def create_socket_path(directory: str, pid: int) -> str:
    return f"{directory}/{pid}.{os.urandom(6).hex()}.sock"


def is_proxy_process(directory: str, pid: str) -> bool:
    """Return True if process `pid` listens on a path from `create_socket_path`."""
    return any(
        name.startswith(f"{pid}.")
        and name.split(".")[2:] == ["sock"]
        and runtime_files.is_listening(f"{directory}/{name}")
        for name in os.listdir(directory)
    )


class CaptureServer:
    """An output segmenter and its listening socket. The socket's file name is the token that markers must contain."""

    def __init__(self, socket_path: str) -> None:
        self.socket_path = socket_path
        self.directory, name = os.path.split(socket_path)
        self.segmenter = OutputSegmenter(name)
        self._listener = _create_listener(socket_path)
        self.descriptors = [self._listener.fileno()]  # the listener, then the clients with no request yet
        self.unsent_replies: dict[int, list[bytes]] = {}  # by client descriptor

    def serve_clients(self, readable: list[int], writable: list[int]) -> None:
        """Handle the ready descriptors that belong to this server, without blocking."""
        for descriptor in (*readable, *writable):
            try:
                if descriptor == self.descriptors[0]:
                    self.descriptors.append(self._listener._accept()[0])  # type: ignore[attr-defined]
                elif descriptor in self.descriptors:
                    self._read_request(descriptor)
                elif descriptor in self.unsent_replies:
                    self._send_reply(descriptor)
            except BlockingIOError:
                continue
            except (OSError, ValueError):
                if self.unsent_replies.pop(descriptor, None) is not None:
                    os.close(descriptor)

    def handle_prompt(self) -> int:
        """Return the PID of the shell that reached a prompt since the last call, or 0.

        A logout can remove the runtime directory. The shell recreates it before a prompt, so bind the socket again.
        """
        pid, self.segmenter.prompting_pid = self.segmenter.prompting_pid, 0
        if pid and not os.path.lexists(self.socket_path) and runtime_files.is_private_directory(self.directory):
            try:
                listener = _create_listener(self.socket_path)
            except OSError:
                return pid
            # The descriptor number stays, because the caller's lists of ready descriptors may hold it.
            os.dup2(listener.fileno(), self._listener.fileno(), inheritable=False)
            listener.close()
        return pid

    def close_socket(self) -> None:
        self._listener.close()
        runtime_files.remove_files(self.socket_path)

    def _read_request(self, client: int) -> None:
        self.descriptors.remove(client)
        self.unsent_replies[client] = []
        os.set_blocking(client, False)
        pid, command_id, *action = os.read(client, 64).split()
        self.unsent_replies[client] = self._build_reply(int(pid), int(command_id), b"".join(action))
        self._send_reply(client)

    def _build_reply(self, pid: int, command_id: int, action: bytes) -> list[bytes]:
        store = self.segmenter.store
        if (pid, command_id) not in store.outputs and store.newest_ids.get(pid, 0) < command_id:
            return [REPLY_PENDING]
        if action == b"clear":
            store.remove_outputs(pid)
            return [REPLY_FOUND]
        if action == b"sizes":
            sizes = ((key[1], output.total_byte_count) for key, output in store.outputs.items() if key[0] == pid)
            return [REPLY_FOUND + b" ".join(b"%d %d" % pair for pair in sizes)]
        output = store.outputs.get((pid, command_id))
        return [REPLY_FOUND, *output.list_blocks()] if output else [REPLY_UNAVAILABLE]

    def _send_reply(self, client: int) -> None:
        """Write as much as the socket accepts. Raises BlockingIOError if some of the reply remains."""
        blocks = self.unsent_replies[client]
        while blocks:
            blocks[0] = blocks[0][os.write(client, blocks[0]) :]
            if not blocks[0]:
                del blocks[0]
        del self.unsent_replies[client]
        os.close(client)


def _create_listener(socket_path: str) -> _socket.socket:
    listener = _socket.socket(_socket.AF_UNIX)
    listener.setblocking(False)
    previous_umask = os.umask(0o177)
    try:
        listener.bind(socket_path)
    finally:
        os.umask(previous_umask)
    listener.listen()
    return listener


def capture_tmux_pane(socket_path: str) -> None:
    """Segment the pane output that `tmux pipe-pane` sends to stdin, until the pane closes."""
    os.chdir("/")
    server = CaptureServer(socket_path)
    runtime_files.remove_stale_files(server.directory)
    while True:
        readable, writable, _ = select.select([0, *server.descriptors], list(server.unsent_replies), [])
        if 0 in readable:
            data = os.read(0, 65536)
            if not data:
                break
            server.segmenter.feed_bytes(data)
            server.handle_prompt()
        server.serve_clients(readable, writable)
    server.close_socket()
    time.sleep(0.2)  # tmux closes the pipe first, and sends SIGHUP to the shell afterwards.
    runtime_files.remove_stale_files(server.directory)
