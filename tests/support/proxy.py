"""A proxy on loopback that speaks HTTP and SOCKS5. Whatever host it is asked for, it connects to 127.0.0.1."""

import base64
import contextlib
import select
import socket
import socketserver
import threading
from urllib.parse import quote, urlsplit

USER, PASSWORD = "me", "p@ss:w/rd"


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        with contextlib.suppress(OSError):
            greeting = self.request.recv(65536)
            if destination := self._negotiate_socks() if greeting[:1] == b"\5" else self._negotiate_http(greeting):
                self._forward_traffic(*destination)

    def _negotiate_socks(self):
        self.request.sendall(b"\5\2")
        if self.request.recv(512) != b"\1%c%b%c%b" % (len(USER), USER.encode(), len(PASSWORD), PASSWORD.encode()):
            return self.request.sendall(b"\1\1")
        self.request.sendall(b"\1\0")
        connect_request = self.request.recv(512)
        family = {1: socket.AF_INET, 4: socket.AF_INET6}.get(connect_request[3])
        self.request.sendall(b"\5\0\0\1" + bytes(6))
        host = socket.inet_ntop(family, connect_request[4:-2]) if family else connect_request[5:-2].decode()
        return host, int.from_bytes(connect_request[-2:]), b""

    def _negotiate_http(self, request_head):
        if base64.b64encode(f"{USER}:{PASSWORD}".encode()) not in request_head:
            return self.request.sendall(b"HTTP/1.1 407 Proxy Authentication Required\r\ncontent-length: 0\r\n\r\n")
        method, target, _ = request_head.decode().split(" ", 2)
        if method == "CONNECT":
            self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            target, request_head = f"//{target}", b""
        url = urlsplit(target)
        return url.hostname, url.port, request_head.replace(f"http://{url.netloc}".encode(), b"", 1)

    def _forward_traffic(self, host, port, request_head):
        self.server.requested_targets.append(host)
        with socket.create_connection(("127.0.0.1", port)) as upstream:
            upstream.sendall(request_head)
            peers = {self.request: upstream, upstream: self.request}
            while data := (ready := select.select([*peers], [], [])[0][0]).recv(65536):
                peers[ready].sendall(data)


class Proxy(socketserver.ThreadingTCPServer):
    """`requested_targets` has the host of each connection that it opened."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requested_targets = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def get_url(self, scheme, password=PASSWORD):
        return f"{scheme}://{USER}:{quote(password, safe='')}@127.0.0.1:{self.server_address[1]}"

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
