"""The benchmarks' test bed: a home directory for each program, and a provider with a round trip of 50 ms.

The server is on loopback, uses TLS and responds immediately, so only the program and the network take time.
"""

import asyncio
import contextlib
import json
import math
import os
import resource
import shutil
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pexpect
import psutil
import trustme

from benchmarks.comparison import find_q_executables
from tests.support.keep_alive_server import KeepAliveServer
from tests.support.server import CHAT_END, encode_chat_text

ROUND_TRIP_SECONDS = 0.05
TERMINAL_TIMEOUT_SECONDS = 300
CHARACTERS_PER_TOKEN = 4
PEERS = ("llm", "aichat")


def start_latency_proxy(server_port: int) -> int:
    """Return a port that forwards to `server_port`, with a real connection's latency and unlimited bandwidth."""

    async def forward_data(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError):
            while data := await reader.read(1 << 20):
                loop.call_later(ROUND_TRIP_SECONDS / 2, lambda data=data: writer.is_closing() or writer.write(data))
        loop.call_later(ROUND_TRIP_SECONDS / 2, writer.close)

    async def handle_connection(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await asyncio.sleep(ROUND_TRIP_SECONDS)  # The TCP handshake.
        server_reader, server_writer = await asyncio.open_connection("127.0.0.1", server_port)
        await asyncio.gather(forward_data(reader, server_writer), forward_data(server_reader, writer))

    loop = asyncio.new_event_loop()
    listener = loop.run_until_complete(asyncio.start_server(handle_connection, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return listener.sockets[0].getsockname()[1]


def populate_home(home: Path, base_url: str, authority: trustme.CA) -> dict[str, str]:
    """Write the peers' settings and the input files in `home`, and return the environment, except for PATH."""
    system_certificates = Path(ssl.get_default_verify_paths().cafile or os.devnull).read_text()
    aichat_client = {
        "type": "openai-compatible",
        "name": "bench",
        "api_base": base_url,
        "api_key": "key",
        "models": [{"name": "m"}],
    }
    log_line = "2027-01-01T12:00:{0:02} worker-{0} GET /items/{1} 200 in {0} ms\n"
    for name, text in {
        "certificates.pem": system_certificates + authority.cert_pem.bytes().decode(),
        "llm/extra-openai-models.yaml": json.dumps([{"model_id": "bench", "model_name": "m", "api_base": base_url}]),
        "llm/default_model.txt": "bench",
        ".config/aichat/config.yaml": json.dumps(
            {"model": "bench:m", "clients": [aichat_client], "compress_threshold": 0, "theme": "dark"}
        ),
        "small": "".join(log_line.format(row % 60, row) for row in range(850)),
        "large": "".join(log_line.format(row % 60, row) for row in range(330_000)),
    }.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    return {
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "TERM": "xterm-256color",
        "SSL_CERT_FILE": str(home / "certificates.pem"),
        "LLM_USER_PATH": str(home / "llm"),
        "Q_BASE_URL": base_url,
        "Q_MODEL": "m",
        "XDG_RUNTIME_DIR": str(home),
    }


def wait_for_output(terminal: pexpect.spawn, expected: bytes | type[pexpect.EOF], timeout_seconds: float = 30) -> None:
    """Read `terminal` up to `expected`, replying to cursor position requests."""
    while terminal.expect_exact([b"\x1b[6n", expected], timeout=timeout_seconds) == 0:
        terminal.send(b"\x1b[1;1R")


@dataclass
class Program:
    """A measured program, with its own home directory and its own open shell. `command` is its name on PATH."""

    command: str
    env: dict[str, str]
    shell: subprocess.Popen[bytes]
    server: KeepAliveServer

    @property
    def home_directory(self) -> Path:
        return Path(self.env["HOME"])

    def find_daemon(self) -> psutil.Process:
        (pid_path,) = self.home_directory.glob("q/*.pid")  # The file's name differs between releases.
        return psutil.Process(int(pid_path.read_text()))

    def run_q(self, *arguments: str) -> str:
        return subprocess.run(["q", *arguments], env=self.env, capture_output=True, text=True, check=True).stdout

    def measure_first_byte(self, command_line: str, expected_byte: bytes = b"T") -> float:
        """Run `command_line` to its end, and return the milliseconds until its first byte on stdout."""
        assert self.shell.stdin and self.shell.stdout
        start_time = time.perf_counter()
        self.shell.stdin.write(f"{{ {command_line}; }} </dev/null; echo; echo end\n".encode())
        first_byte = self.shell.stdout.read(1)
        elapsed_seconds = time.perf_counter() - start_time
        while not self.shell.stdout.readline().startswith(b"end"):
            pass
        if first_byte != expected_byte:
            sys.exit(f"The output of `{command_line}` starts with {first_byte!r}: expected {expected_byte!r}.")
        self.server.requests.clear()
        return elapsed_seconds * 1000

    @contextlib.contextmanager
    def open_terminal(self, *command: str) -> Iterator[pexpect.spawn]:
        terminal = pexpect.spawn(
            command[0], list(command[1:]), env=self.env, cwd=self.home_directory, dimensions=(50, 120)
        )
        terminal.delaybeforesend = terminal.delayafterread = None
        with contextlib.closing(terminal):
            yield terminal

    @contextlib.contextmanager
    def open_shell(self, shell_name: str, *options: str) -> Iterator[pexpect.spawn]:
        """Start an interactive shell with q's hooks, and yield it at its first prompt."""
        (self.home_directory / f".{shell_name}rc").write_text(f"{self.run_q('init', shell_name)}PS1='ready> '\n")
        with self.open_terminal(shell_name, *options) as terminal:
            wait_for_output(terminal, b"ready> ")
            yield terminal

    def measure_rendering_cpu(self) -> float:
        """Return the CPU milliseconds of one answer on a terminal, including the daemon's, or NaN if it fails."""
        start_seconds = self._get_cpu_seconds()
        with self.open_terminal(self.command, "hello") as terminal:
            wait_for_output(terminal, pexpect.EOF, TERMINAL_TIMEOUT_SECONDS)
            if terminal.wait() != 0:
                return math.nan
        return (self._get_cpu_seconds() - start_seconds) * 1000

    def _get_cpu_seconds(self) -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        has_daemon = self.command == "q" and self.env.get("Q_DAEMON") != "off"
        return children.ru_utime + children.ru_stime + (sum(self.find_daemon().cpu_times()[:2]) if has_daemon else 0)


@dataclass
class Harness:
    """`programs` has the keys "q", "baseline" if BASELINE is set, and the name of each peer on PATH."""

    server: KeepAliveServer
    programs: dict[str, Program]

    def select_programs(self, *commands: str) -> dict[str, Program]:
        return {name: program for name, program in self.programs.items() if program.command in commands}

    def set_streamed_answer(self, text: str, token_interval_seconds: float) -> None:
        offsets = range(0, len(text), CHARACTERS_PER_TOKEN)
        chunks = [*(encode_chat_text(text[offset : offset + CHARACTERS_PER_TOKEN]) for offset in offsets), CHAT_END]
        self.server.default_response, self.server.pause = lambda body: chunks, token_interval_seconds


@contextlib.contextmanager
def start_program(
    command: str, q_path: Path, server: KeepAliveServer, base_url: str, authority: trustme.CA
) -> Iterator[Program]:
    with tempfile.TemporaryDirectory() as home:
        env = populate_home(Path(home), base_url, authority) | {"PATH": f"{q_path.parent}:{os.environ['PATH']}"}
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(["bash"], env=env, cwd=home, bufsize=0, **streams) as shell:
            program = Program(command, env, shell, server)
            try:
                if command == "q":
                    program.measure_first_byte("q hello")  # Starts the daemon.
                yield program
            finally:
                subprocess.run(["q", "daemon", "stop"], env=env, capture_output=True, check=False)


@contextlib.contextmanager
def start_harness(peers: tuple[str, ...] = PEERS) -> Iterator[Harness]:
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    q_paths = find_q_executables()
    with KeepAliveServer(tls) as server, contextlib.ExitStack() as stack:
        base_url = f"https://127.0.0.1:{start_latency_proxy(server.server_port)}/v1"
        programs = {
            name: stack.enter_context(start_program("q", path, server, base_url, authority))
            for name, path in q_paths.items()
        }
        for peer in peers:
            if shutil.which(peer):
                programs[peer] = stack.enter_context(start_program(peer, q_paths["q"], server, base_url, authority))
            else:
                print(f"{peer} is not on PATH, so it is not measured.")
        time.sleep(1)  # The daemons finish their imports.
        yield Harness(server, programs)
