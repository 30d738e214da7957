"""The built-in tool that runs a shell command: confined under the `sandbox` permission, or else once approved."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable
from typing import Any

from q.core.environment import Environment
from q.core.errors import ToolError
from q.core.host import ClientHost
from q.core.messages import ToolDefinition
from q.core.permissions import Permission, PermissionRequest
from q.tools.builtin.arguments import ToolArguments
from q.tools.builtin.command_runner import MAX_OUTPUT_BYTES, ShellCommand, run_shell_command
from q.tools.sandbox.support import check_sandbox_support
from q.tools.toolset import PreparedToolCall, ToolOutput, Toolset

COMMAND_TIMEOUT_SECONDS = 60
MAX_TIMEOUT_SECONDS = 1800
_SANDBOX_PARAMETER = {
    "type": "boolean",
    "description": "By default the command may run in a sandbox: no writes, network, signals or sudo, and it reads "
    "only project and system files. Pass false if it needs more; the user is then asked.",
}
_SANDBOX_HINT = "If the sandbox caused this failure, call again with sandbox: false."


class ConsoleToolset(Toolset):
    """Output is redacted here, before truncation, because part of a secret cannot be recognized later."""

    reports_failures = False

    def __init__(self, env: Environment, host: ClientHost, shell: str, redact: Callable[[str], str]) -> None:
        self.env = env
        self.host = host
        self.redact = redact
        self.shell = (shell in ("bash", "zsh") and shutil.which(shell, path=env.search_path)) or "/bin/sh"
        self._unsupported_reason = check_sandbox_support()

    def list_tools(self, relevance_text: str) -> list[ToolDefinition]:
        description = (
            f"Run one {os.path.basename(self.shell)} command line in the user's directory, and get its status and "
            "output. You cannot send it input, and its output is not a terminal."
        )
        properties = {
            "command": {"type": "string", "description": "The command line"},
            **({} if self._unsupported_reason else {"sandbox": _SANDBOX_PARAMETER}),
            "timeout_seconds": {"type": "integer", "description": f"The default is {COMMAND_TIMEOUT_SECONDS}"},
        }
        parameters = {"type": "object", "properties": properties, "required": ["command"]}
        permissions = frozenset({Permission.RUN_COMMAND, Permission.RUN_CONFINED_COMMAND})
        return [ToolDefinition("console", description, parameters, permissions)]

    def prepare_call(self, name: str, arguments: dict[str, Any]) -> ConsoleCall:
        values = ToolArguments(name, arguments)
        timeout_seconds = values.get_integer("timeout_seconds", COMMAND_TIMEOUT_SECONDS, 1, MAX_TIMEOUT_SECONDS)
        is_confined = values.get_boolean("sandbox", True) and not self._unsupported_reason
        shows_output = self.host.error_stream.isatty()
        command = ShellCommand(self.shell, values.get_text("command"), timeout_seconds, is_confined, shows_output)
        return ConsoleCall(self, command)


class ConsoleCall(PreparedToolCall):
    runs_in_client = True

    def __init__(self, console: ConsoleToolset, command: ShellCommand) -> None:
        self.summary = command.text
        self._console = console
        self._command = command

    @property
    def required_permissions(self) -> list[PermissionRequest]:
        if self._command.is_confined:
            return [PermissionRequest(Permission.RUN_CONFINED_COMMAND, self.summary)]
        return [PermissionRequest(Permission.RUN_COMMAND, self.summary, "It would run outside the sandbox.")]

    def describe_refusal(self) -> dict[str, Any]:
        return {"approved": False, "command": self.summary}

    def apply_approval(self, summary: str) -> ConsoleCall:
        """The user has read this command, so it runs as if they had typed it."""
        text = ToolArguments("console", {"command": summary}).get_text("command")
        return ConsoleCall(self._console, self._command._replace(text=text, is_confined=False, shows_output=True))

    def execute_call(self) -> ToolOutput:
        console, command = self._console, self._command
        content = {"sandboxed" if command.is_confined else "approved": True, "command": command.text}
        try:
            status, *outputs = console.host.run_in_client(run_shell_command, console.env, command)
        except ToolError as error:
            return ToolOutput(content, f"console: {error}")
        stdout, stderr = (output.reduce_text(MAX_OUTPUT_BYTES, console.redact).text for output in outputs)
        if status is None:
            content |= {"timeout": True, "stdout": stdout, "stderr": stderr}
            return ToolOutput(
                content, f"console: The command was stopped at its timeout of {command.timeout_seconds} s."
            )
        hint = {"hint": _SANDBOX_HINT} if command.is_confined and status and stderr else {}
        return ToolOutput({**content, "returncode": status, "stdout": stdout, "stderr": stderr, **hint})
