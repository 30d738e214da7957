"""A Chat Completions server over TLS with HTTP keep-alive, as providers have. It records its connections."""

import contextlib
import json
import select
import socket
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.server import CHAT_END, encode_chat_text

CLOSE_CONNECTION = object()  # As a response: close the connection without sending anything.
WAIT_FOR_DISCONNECT = object()  # As a chunk of a response: block until the client disconnects.


class _KeepAliveHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        with contextlib.suppress(OSError):
            self.request.do_handshake()
        super().setup()
        self.server.connections.append(self.request)

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        self.server.requests.append({"headers": self.headers, "body": body, "connection": self.request})
        response = self.server.responses.pop(0) if self.server.responses else self.server.default_response(body)
        if response is CLOSE_CONNECTION:
            self.close_connection = True
            return
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.send_header("set-cookie", "visitor=1")
        self.end_headers()
        for chunk in [encode_chat_text(response), CHAT_END] if isinstance(response, str) else response:
            if chunk is WAIT_FOR_DISCONNECT:
                select.select([self.request], [], [], 60)
                self.server.client_disconnected.set()
                self.close_connection = True
                return
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            time.sleep(self.server.pause)
        self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST

    def log_message(self, *_):
        pass


class KeepAliveServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, tls: ssl.SSLContext):
        super().__init__(("127.0.0.1", 0), _KeepAliveHandler)
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.url = f"https://127.0.0.1:{self.server_port}"
        self.connections, self.requests, self.responses = [], [], []
        self.default_response = lambda body: "The answer."
        self.pause = 0  # Seconds to sleep after each chunk.
        self.client_disconnected = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def drop_connections(self):
        for connection in self.connections:
            with contextlib.suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def __exit__(self, *_):
        self.shutdown()
        self.drop_connections()
        self.server_close()
