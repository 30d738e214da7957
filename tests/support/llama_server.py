"""A fake llama-server that implements startup, the API key and sleeping. `install_fake_server` puts it on PATH.

It logs each start to ~/starts. A model file that contains `broken` fails to load, with the real server's message.
"""

import argparse
import json
import os
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def install_fake_server(env):
    program = Path(env["HOME"], "bin/llama-server")
    program.parent.mkdir(exist_ok=True)
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" -I "{__file__}" "$@"\n')
    program.chmod(0o755)
    env["PATH"] = f"{program.parent}:{env['PATH']}"


def list_server_starts(env):
    path = Path(env["HOME"], "starts")
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        if self.path != "/health" and self.headers["authorization"] != f"Bearer {os.environ['LLAMA_API_KEY']}":
            self.send_error(401)
        elif self.command == "GET":
            self.send_json({"is_sleeping": time.time() > server.busy_until + server.options.sleep_idle_seconds})
        else:
            question = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"][-1]["content"]
            server.busy_until = time.time() + (3 if "slowly" in question else 0)
            time.sleep(max(server.busy_until - time.time(), 0))
            self.send_json({"choices": [{"message": {"content": f"I am {server.options.alias}."}}]})

    do_POST = do_GET

    def send_json(self, body):
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


def run_server():
    parser = argparse.ArgumentParser()
    for flag, value_type in {"--model": Path, "--alias": str, "--host": str, "--port": int}.items():
        parser.add_argument(flag, type=value_type, required=True)
    parser.add_argument("--sleep-idle-seconds", type=int)
    options = parser.parse_args()
    with open(Path.home() / "starts", "a") as log:
        start = {"pid": os.getpid(), "host": options.host, "port": options.port, "argv": sys.argv}
        print(json.dumps({**start, "variables": dict(os.environ)}), file=log)
    if b"broken" in options.model.read_bytes():
        sys.exit("0.00.004.348 E gguf_init_from_file_ptr: failed to read header\n0.00.004.909 E srv main: exiting")
    server = ThreadingHTTPServer((options.host, options.port), Handler)
    server.options, server.busy_until = options, time.time()
    server.serve_forever()


if __name__ == "__main__":
    run_server()
