"""Invokes q through each of its interfaces, and returns the elapsed time and the output."""

import contextlib
import json
import shlex
import subprocess
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import pexpect

from benchmarks.harness import Program, wait_for_output

SHELL_PROMPT = b"ready> "
LINE_EDITOR_START = b"\x1b[?2004h"  # enables bracketed paste; zsh, readline and prompt-toolkit all write it
IDLE_SECONDS = 0.02
CHAT_STARTUP_SECONDS = 0.5  # chat imports and connects while the first message is typed


class Run(NamedTuple):
    milliseconds: float
    output: str


def drain_output(terminal: pexpect.spawn) -> None:
    """Discard the output of `terminal` until it has been silent for IDLE_SECONDS."""
    while terminal.expect([rb"\x1b\[6n", rb"(?s).+", pexpect.TIMEOUT], timeout=IDLE_SECONDS) != 2:
        if terminal.match_index == 0:
            terminal.send(b"\x1b[1;1R")


def submit_text(terminal: pexpect.spawn, text: str, key: str, *end_markers: bytes) -> Run:
    """Paste `text`, and measure from `key` until each of `end_markers` has appeared, in order."""
    if text:
        terminal.send(f"\x1b[200~{text}\x1b[201~")
    drain_output(terminal)
    start_time, output = time.perf_counter(), b""
    terminal.send(key)
    for marker in end_markers:
        wait_for_output(terminal, marker)
        output += terminal.before + marker
    return Run((time.perf_counter() - start_time) * 1000, output.decode(errors="replace"))


def run_shell_line(terminal: pexpect.spawn, line: str) -> Run:
    return submit_text(terminal, line, "\r", b"\n", SHELL_PROMPT)


class Workspace:
    """A new home directory with a project in it, and the shells, chats and MCP servers that are open there."""

    def __init__(self, program: Program, home_directory: Path, stack: contextlib.ExitStack) -> None:
        aichat_directory = program.home_directory / ".config/aichat"
        variables = {"HOME": str(home_directory), "AICHAT_CONFIG_DIR": str(aichat_directory)}
        self.program = replace(program, env=program.env | variables)
        self.home_directory, self.project_directory = home_directory, home_directory / "project"
        self.project_directory.mkdir(parents=True)
        self.stack = stack
        self._sessions: dict[Hashable, Any] = {}

    def write_file(self, path: str, text: str) -> None:
        """`path` is relative to the project."""
        (self.project_directory / path).parent.mkdir(parents=True, exist_ok=True)
        (self.project_directory / path).write_text(text)

    def run_script(self, line: str) -> Run:
        start_time = time.perf_counter()
        result = subprocess.run(
            ["sh", "-c", line],
            env=self.program.env,
            cwd=self.project_directory,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        output = f"Exit status {result.returncode}: {result.stderr}" if result.returncode else result.stdout
        return Run((time.perf_counter() - start_time) * 1000, output)

    def get_session(self, key: Hashable, open_session: Callable[[], Any]) -> Any:
        """Return the session for `key`, calling `open_session` the first time."""
        if key not in self._sessions:
            self._sessions[key] = open_session()
        return self._sessions[key]

    def open_shell(self, shell_name: str) -> pexpect.spawn:
        options = ("-d",) if shell_name == "zsh" else ()  # skips the system's start-up files
        terminal = self.stack.enter_context(self.program.open_shell(shell_name, *options))
        run_shell_line(terminal, "cd project; zle_highlight=(paste:none)")  # highlighting splits redrawn text
        return terminal

    def prepare_shell(self, shell_name: str, setup_line: str) -> pexpect.spawn:
        """Return the open shell, after it has run `setup_line`."""
        terminal = self.get_session(shell_name, lambda: self.open_shell(shell_name))
        if setup_line:
            run_shell_line(terminal, setup_line)
        return terminal


@dataclass(frozen=True)
class ShellLine:
    """From Enter to the next prompt."""

    line: str
    setup_line: str = ""
    shell_name: str = "zsh"

    def measure_run(self, workspace: Workspace, expected_output: str) -> Run:
        return run_shell_line(workspace.prepare_shell(self.shell_name, self.setup_line), self.line)


@dataclass(frozen=True)
class KeyBinding:
    """From Ctrl-X q, with `text` in the edit buffer, to the expected output."""

    text: str = ""
    setup_line: str = ""

    def measure_run(self, workspace: Workspace, expected_output: str) -> Run:
        terminal = workspace.prepare_shell("zsh", self.setup_line)
        run = submit_text(terminal, self.text, "\x18q", expected_output.encode())
        drain_output(terminal)
        submit_text(terminal, "", "\x15\r", SHELL_PROMPT)
        return run


@dataclass(frozen=True)
class Script:
    """A command line with no terminal, to its exit."""

    line: str

    def measure_run(self, workspace: Workspace, expected_output: str) -> Run:
        return workspace.run_script(self.line)


@dataclass(frozen=True)
class ChatMessage:
    """From Enter to the next prompt, in a new conversation of an open chat. `setup_line` runs before chat starts."""

    text: str
    options: str = ""
    setup_line: str = ""

    def measure_run(self, workspace: Workspace, expected_output: str) -> Run:
        terminal = workspace.get_session(self, lambda: self._open_chat(workspace))
        submit_text(terminal, "/new", "\r", LINE_EDITOR_START)
        return submit_text(terminal, self.text, "\r", expected_output.encode(), LINE_EDITOR_START)

    def _open_chat(self, workspace: Workspace) -> pexpect.spawn:
        terminal = workspace.open_shell("zsh")
        run_shell_line(terminal, self.setup_line or ":")
        submit_text(terminal, f"q chat {self.options}", "\r", b"/help", LINE_EDITOR_START)
        time.sleep(CHAT_STARTUP_SECONDS)
        return terminal


@dataclass(frozen=True)
class McpCall:
    """One call to a running `q mcp`. `setup_line` runs first, in a shell."""

    arguments: dict[str, object]
    options: str = ""
    tool_name: str = "q_ask"
    setup_line: str = ""

    def measure_run(self, workspace: Workspace, expected_output: str) -> Run:
        if self.setup_line:
            workspace.prepare_shell("zsh", self.setup_line)
        process = workspace.get_session(("mcp", self.options), lambda: self._start_server(workspace))
        start_time = time.perf_counter()
        result = self._send_request(process, "tools/call", {"name": self.tool_name, "arguments": self.arguments})
        return Run((time.perf_counter() - start_time) * 1000, result["content"][0]["text"])

    def _start_server(self, workspace: Workspace) -> subprocess.Popen[str]:
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        command, env = ["q", "mcp", *shlex.split(self.options)], workspace.program.env
        process = subprocess.Popen(command, env=env, cwd=workspace.project_directory, text=True, **streams)
        workspace.stack.enter_context(process)
        client = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
        self._send_request(process, "initialize", client)
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}), file=process.stdin, flush=True)
        return process

    def _send_request(self, process: subprocess.Popen[str], method: str, parameters: object) -> dict[str, Any]:
        request = {"jsonrpc": "2.0", "id": time.monotonic_ns(), "method": method, "params": parameters}
        print(json.dumps(request), file=process.stdin, flush=True)
        return json.loads(process.stdout.readline())["result"]


Invocation = ShellLine | KeyBinding | Script | ChatMessage | McpCall
