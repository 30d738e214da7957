"""An HTTP API on loopback that records its requests."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


def create_api_response(body, status=200, **headers):
    """`body` is text, bytes, a value to send as JSON, or a function that yields chunks."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return SimpleNamespace(body=body, status=status, headers=headers)


class _RequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        self.server.requests.append(
            SimpleNamespace(method=self.command, path=self.path, headers=self.headers, body=body)
        )
        response = self.server.responses.pop(0) if self.server.responses else create_api_response("passed")
        content = json.dumps(response.body) if isinstance(response.body, dict | list) else response.body
        with contextlib.suppress(OSError):
            self.send_response(response.status)
            for name, value in response.headers.items():
                self.send_header(name, value)
            self.end_headers()
            for chunk in content() if callable(content) else [content]:
                self.wfile.write(chunk.encode() if isinstance(chunk, str) else chunk)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_):
        pass


class ApiServer(ThreadingHTTPServer):
    """Responds with `responses` in order, then with "passed"."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _RequestHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.responses = [], []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def create_entry(self, path="/", name="ci", **fields):
        """Return a registry entry that calls this API."""
        return {"name": name, "description": "The CI", "url": self.url + path, "allowPrivateNetwork": True, **fields}

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
