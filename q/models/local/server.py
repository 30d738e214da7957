"""Starts, finds and stops the llama-server of one model file.

Each server has a private directory with these files:

    address   the port and the API key, chosen before the server starts
    alive     the process group ID; locked while any process of that group runs
    ready     created once the model is loaded; touched by every question
    log       the output of llama-server
"""

from __future__ import annotations

import fcntl
import hashlib
import os
import re
import secrets
import shutil
import signal
import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from q.core import files
from q.core.environment import Environment, ensure_private_directory
from q.core.errors import LocalModelError, NotFoundError
from q.core.events import Event, NoticeEvent
from q.core.host import ClientHost
from q.core.text import decode_text, format_single_line
from q.models.endpoint import ModelEndpoint
from q.models.local import DEFAULT_CONTEXT_TOKENS, LOAD_TIMEOUT_SECONDS
from q.platform.detached_process import spawn_detached_module

HOST = "127.0.0.1"

_STOP_TIMEOUT_SECONDS = 5

# Settings are passed as variables, because a build ignores an unknown variable but rejects an unknown flag.
_DEFAULT_VARIABLES = {
    "LLAMA_ARG_CTX_SIZE": str(DEFAULT_CONTEXT_TOKENS),
    "LLAMA_ARG_CACHE_RAM": "1024",
    "LLAMA_ARG_REASONING": "off",
}
# The user's other LLAMA_ variables could change the address or the model, or let the server run commands.
_INHERITED_VARIABLES = (*_DEFAULT_VARIABLES, "LLAMA_ARG_N_GPU_LAYERS", "LLAMA_ARG_THREADS", "LLAMA_ARG_DEVICE")
# These override /etc/llama.cpp/config.ini, which llama-server always reads. AGENT=0 removes all of its tools.
_FORCED_VARIABLES = {
    "LLAMA_ARG_UI": "0",
    "LLAMA_ARG_WEBUI": "0",
    "LLAMA_ARG_ENDPOINT_SLOTS": "0",
    "LLAMA_ARG_CONTEXT_SHIFT": "0",
    "LLAMA_ARG_AGENT": "0",
    "LLAMA_ARG_UI_MCP_PROXY": "0",
    "LLAMA_ARG_MCP_SERVERS_CONFIG": "",
    "LLAMA_ARG_MCP_SERVERS_JSON": "",
}


def find_llama_server(env: Environment) -> str:
    if program_path := shutil.which("llama-server", path=env.search_path):
        return os.path.join(env.cwd, program_path)
    raise NotFoundError(
        "llama-server, from llama.cpp, is not on PATH.",
        "Install it in one of these ways:\n  brew install llama.cpp\n  conda install -c conda-forge llama.cpp\n"
        "  unpack a build from https://github.com/ggml-org/llama.cpp/releases",
    )


class LlamaServer:
    def __init__(self, env: Environment, model_path: str) -> None:
        self._env = env
        self._model_path = model_path
        directory_name = hashlib.sha256(model_path.encode(errors="replace")).hexdigest()[:16]
        self._directory = _get_servers_directory(env) / directory_name
        self._log_path = self._directory / "log"
        self._ready_path = self._directory / "ready"

    @property
    def is_running(self) -> bool:
        return _is_running(self._directory)

    def check_installation(self) -> None:
        """Raise NotFoundError if the model file or llama-server is missing."""
        if not os.path.isfile(self._model_path):
            hint = f"Choose one again: {self._env.program_name} model local"
            raise NotFoundError(f"The model file {self._model_path} does not exist.", hint)
        find_llama_server(self._env)

    def reserve_address(self) -> tuple[str, str]:
        """Return the base URL and the API key. Concurrent questions get the same values."""
        with files.lock_directory(str(self._directory)):
            port, api_key = self._read_address()
            if not self.is_running and (free_port := _find_free_port(port)) != port:
                port, api_key = free_port, secrets.token_urlsafe(24)
                files.write_atomically(str(self._directory / "address"), f"{port} {api_key}".encode())
        return f"http://{HOST}:{port}/v1", api_key

    def ensure_running(self, endpoint: ModelEndpoint, idle_seconds: int, host: ClientHost) -> Iterator[Event]:
        """Return once the server can answer. If it is already running, only reset its idle timer."""
        has_launched, has_notified, deadline = False, False, time.monotonic() + LOAD_TIMEOUT_SECONDS
        while True:
            with files.lock_directory(str(self._directory)):
                port, api_key = self._read_address()
                if api_key != endpoint.api_key:
                    raise LocalModelError("Another program took the local model's port.", "Ask again.")
                if not self.is_running:
                    if has_launched:
                        raise self._create_startup_error()
                    self._launch_server(endpoint.model, port, api_key, idle_seconds)
                    has_launched = True
                elif self._ready_path.exists():
                    self._ready_path.touch()
                    return
            if time.monotonic() > deadline:
                _stop_server(self._directory)
                message = f"llama-server did not load {self._model_path} within {LOAD_TIMEOUT_SECONDS} seconds."
                raise LocalModelError(message, f"Try a smaller model. Its log is {self._log_path}")
            if not has_notified:
                has_notified = True
                yield NoticeEvent(f"Loading {endpoint.model}.")
            host.sleep_until_cancelled(0.05)

    def _read_address(self) -> tuple[int, str]:
        with suppress(FileNotFoundError, ValueError):
            port, api_key = (self._directory / "address").read_text().split()
            return int(port), api_key
        return 0, ""

    def _launch_server(self, alias: str, port: int, api_key: str, idle_seconds: int) -> None:
        self.check_installation()
        command = [find_llama_server(self._env), "--model", self._model_path, "--alias", alias]
        command += ["--host", HOST, "--port", str(port), "--sleep-idle-seconds", str(idle_seconds)]
        self._ready_path.unlink(missing_ok=True)
        files.write_atomically(str(self._log_path), b"")
        descriptor = os.open(self._directory / "alive", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        with open(descriptor, "w") as lock_file:
            fcntl.flock(lock_file, fcntl.LOCK_EX)
            arguments = [str(self._directory), str(descriptor), f"{HOST}:{port}", str(idle_seconds), *command]
            variables = self._build_variables(api_key)
            pid = spawn_detached_module("q.models.local.supervisor", arguments, variables, (descriptor,))
            lock_file.write(str(pid))

    def _build_variables(self, api_key: str) -> dict[str, str]:
        inherited_variables = {
            name: value
            for name, value in self._env.variables.items()
            if name in _INHERITED_VARIABLES or not name.startswith("LLAMA_")
        }
        return {
            **_DEFAULT_VARIABLES,
            **inherited_variables,
            **_FORCED_VARIABLES,
            "XDG_CONFIG_HOME": str(self._directory),  # hides the user's llama.cpp/config.ini
            "LLAMA_API_KEY": api_key,  # Other users could read it on the command line.
        }

    def _create_startup_error(self) -> LocalModelError:
        lines = decode_text(self._log_path.read_bytes()[-100_000:]).strip().splitlines() or ["it printed nothing"]
        # The first error is the cause. Later ones follow from it.
        error_line = next((line for line in lines if re.search(r"^[\d.]+ E |\berror\b", line, re.I)), lines[-1])
        reason = format_single_line(re.sub(r"^[\d.]+ E (\w+: )?", "", error_line), 200).rstrip(".")
        if re.search("invalid argument|unknown model architecture", reason):
            hint = "Update llama.cpp."
        elif re.search("alloc|out of memory|signal 9", reason):
            hint = "Close other programs, or choose a smaller model."
        else:
            hint = "Check the file."
        message = f"llama-server could not run {self._model_path} ({reason})."
        return LocalModelError(message, f"{hint} Its log is {self._log_path}")


def stop_all_servers(env: Environment) -> bool:
    """Return True if any server was running."""
    return sum(map(_stop_server, _get_servers_directory(env).glob("*"))) > 0


def _stop_server(directory: Path) -> bool:
    with files.lock_directory(str(directory)):
        if not _is_running(directory):
            return False
        (directory / "ready").unlink(missing_ok=True)
        for signal_number in (signal.SIGTERM, signal.SIGKILL):
            if _is_running(directory):
                with suppress(ProcessLookupError, ValueError):
                    os.killpg(int((directory / "alive").read_text()), signal_number)
            deadline = time.monotonic() + _STOP_TIMEOUT_SECONDS
            while _is_running(directory) and time.monotonic() < deadline:
                time.sleep(0.02)
    return True


def _get_servers_directory(env: Environment) -> Path:
    return Path(ensure_private_directory(os.path.join(ensure_private_directory(env.runtime_directory), "llama")))


def _is_running(directory: Path) -> bool:
    try:
        with open(directory / "alive") as lock_file:
            fcntl.flock(lock_file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _find_free_port(preferred_port: int) -> int:
    """Return `preferred_port` if it is free, or else any free port."""
    with socket.socket() as probe:
        try:
            probe.bind((HOST, preferred_port))
        except OSError:
            probe.bind((HOST, 0))
        return int(probe.getsockname()[1])
