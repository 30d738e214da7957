"""Runs a shell command in the client, with a timeout. Its processes are killed if the wait ends early."""

from __future__ import annotations

import os
import selectors
import subprocess
import time
from contextlib import ExitStack, suppress
from typing import NamedTuple

from q.core.environment import Environment
from q.core.errors import ToolError
from q.core.terminal import open_terminal
from q.reduction.reducer import TextReducer
from q.tools.builtin.output_echo import OutputEcho
from q.tools.builtin.termination import COMMAND_ID_VARIABLE, defer_signals, kill_process_tree, unwind_on_termination

MAX_OUTPUT_BYTES = 12_000  # for stdout, and separately for stderr
_POLL_SECONDS = 0.1


class ShellCommand(NamedTuple):
    """If `shows_output`, the end of the output is also written to the terminal."""

    shell: str
    text: str
    timeout_seconds: int
    is_confined: bool = False
    shows_output: bool = False


def run_shell_command(env: Environment, command: ShellCommand) -> tuple[int | None, TextReducer, TextReducer]:
    """Return the exit status (None after a timeout), stdout and stderr. Raise ToolError if it cannot start."""
    stdout, stderr = TextReducer(MAX_OUTPUT_BYTES), TextReducer(MAX_OUTPUT_BYTES)
    command_id, status = os.urandom(8).hex(), None

    def clean_up_process() -> None:
        with defer_signals():
            if status is None:
                kill_process_tree(process, command_id)
            for pipe in filter(None, (process.stdout, process.stderr)):
                pipe.close()

    with unwind_on_termination(), ExitStack() as cleanup_stack:
        echo = OutputEcho(cleanup_stack.enter_context(open_terminal()) if command.shows_output else None)
        cleanup_stack.callback(echo.finish_output)
        with defer_signals():  # the command starts before Popen returns, and Ctrl-C in between would orphan it
            process = _start_process(env, command, command_id, cleanup_stack)
            cleanup_stack.callback(clean_up_process)
        status = _collect_output(process, stdout, stderr, echo, time.monotonic() + command.timeout_seconds)
    return status, stdout, stderr


def _start_process(
    env: Environment, command: ShellCommand, command_id: str, cleanup_stack: ExitStack
) -> subprocess.Popen[bytes]:
    """An unconfined command stays in q's process group, so it can read the terminal, and gets Ctrl-C and Ctrl-Z."""
    argv, confine_process = [command.shell, "-c", "--", command.text], None
    variables = {**env.variables, COMMAND_ID_VARIABLE: command_id}
    if command.is_confined:
        from q.tools.project.paths import find_project_root
        from q.tools.sandbox.confinement import confine_command

        confinement = confine_command(env, command.shell, command.text, find_project_root(env))
        argv, _, variables, confine_process = cleanup_stack.enter_context(confinement)
    try:
        return subprocess.Popen(
            argv,
            stdin=None if os.isatty(0) and not command.is_confined else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=env.cwd,
            env=variables,
            preexec_fn=confine_process,
        )
    except OSError as error:
        raise ToolError(f"Cannot start {command.shell} in {env.cwd}: {error.strerror}.") from None
    except UnicodeEncodeError:
        raise ToolError("The command contains a character that the locale cannot encode.") from None
    except subprocess.SubprocessError:
        raise ToolError("The kernel refused to confine the command, so it did not run.") from None


def _collect_output(
    process: subprocess.Popen[bytes], stdout: TextReducer, stderr: TextReducer, echo: OutputEcho, deadline: float
) -> int | None:
    """Return the exit status, or None at `deadline`. A background job may keep the pipes open, so EOF is optional."""
    assert process.stdout and process.stderr
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ, stdout)
        selector.register(process.stderr, selectors.EVENT_READ, stderr)
        while selector.get_map() and time.monotonic() < deadline:
            if process.poll() is not None:
                deadline = min(deadline, time.monotonic() + 2 * _POLL_SECONDS)
            if not (ready_pipes := selector.select(_POLL_SECONDS)):
                echo.flush_pending()
            for pipe, _ in ready_pipes:
                if chunk := os.read(pipe.fd, 1 << 20):
                    pipe.data.append_bytes(chunk)
                    echo.append_bytes(chunk)
                else:
                    selector.unregister(pipe.fd)
    echo.flush_pending()
    with suppress(subprocess.TimeoutExpired):
        return process.wait(max(deadline - time.monotonic(), 0))
    return None
