"""One run of q: its streams and environment, and whether the daemon answers. Imports almost nothing."""

from __future__ import annotations

import io
import os
import sys

from q.core.environment import Environment
from q.core.site_packages import enable_site_packages
from q.daemon.client import DaemonClient
from q.daemon.protocol import can_use_daemon
from q.platform.process_state import has_memory_limit, limit_thread_memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TextIO

    from _typeshed import ReadableBuffer

_SERVE_ARGUMENTS = ["daemon", "--serve"]  # followed by the descriptor of the listening socket
_WAKE_ARGUMENTS = ["daemon", "--wake"]  # what shell/wake.sh runs in the background
_PROMPT_HOOK_ARGUMENT = "--prompt-hook"  # what shell/suggest.sh runs


def run_process(argv: list[str]) -> int:
    _configure_streams()
    env, arguments = _capture_environment(argv[0]), argv[1:]
    if arguments[:2] == _SERVE_ARGUMENTS and len(arguments) == 3 and arguments[2].isdecimal():
        return _serve_as_daemon(int(arguments[2]))
    if has_memory_limit():
        limit_thread_memory()
    client, is_daemon_enabled = DaemonClient(env), can_use_daemon(env)
    is_shell_hook = arguments == _WAKE_ARGUMENTS or arguments[:1] == [_PROMPT_HOOK_ARGUMENT]
    should_forward = is_daemon_enabled and not is_shell_hook and arguments[:1] != ["daemon"]
    try:
        status = _forward_to_daemon(arguments, client) if should_forward else None
        enable_site_packages()
        if arguments == _WAKE_ARGUMENTS:
            if is_daemon_enabled:
                from q.daemon.lifecycle import wake_daemon

                wake_daemon(env)
            return 0
        if arguments[:1] == [_PROMPT_HOOK_ARGUMENT]:
            from q.cli.prompt_hook import run_prompt_hook

            run_prompt_hook(arguments[1:], env)
            return 0
        if status is None:
            from q.cli.dispatch import dispatch_command

            status = dispatch_command(arguments, env, client, after_question=lambda: _start_daemon_if_needed(client))
        try:
            sys.stdout.flush()
        except OSError:
            if not status:  # otherwise the command has already reported the error
                raise
        return status or 0
    except BrokenPipeError:
        return 0
    except KeyboardInterrupt:
        if not any(argument.startswith("--key=") for argument in arguments):
            _propagate_interrupt(env)
        raise
    except Exception as error:
        from q.cli.error_output import report_error

        return report_error(error, env, client)


def _serve_as_daemon(listener_descriptor: int) -> int:
    import socket

    from q.daemon.main import CommandHandler, run_daemon

    def load_handler() -> CommandHandler:
        import q.cli.commands.ask
        import q.cli.commands.explain
        import q.cli.error_output
        import q.cli.handlers
        import q.cli.input_reader
        import q.cli.key_binding
        import q.cli.usage_errors
        import q.telemetry.recorder  # noqa: F401
        from q.cli.dispatch import dispatch_command

        return lambda arguments, env, host: dispatch_command(arguments, env, host, questions_only=True)

    run_daemon(socket.socket(fileno=listener_descriptor), load_handler)
    return 0


def _forward_to_daemon(arguments: list[str], client: DaemonClient) -> int | None:
    try:
        return client.forward_command(arguments)
    except BaseException as error:
        from q.cli.error_output import write_json_error
        from q.core.errors import QError

        if isinstance(error, KeyboardInterrupt | QError) and not client.has_written:
            write_json_error(arguments, error, client.env, client)
        raise
    finally:
        if client.is_daemon_hung:
            from q.daemon.lifecycle import stop_daemon

            stop_daemon(client.env)


def _start_daemon_if_needed(client: DaemonClient) -> None:
    # On macOS an agent's sandbox is undetectable, and a daemon started in one would impose it on every later client.
    if client.should_start_daemon and (sys.platform != "darwin" or sys.stderr.isatty()):
        from q.daemon.lifecycle import start_daemon_after_question

        start_daemon_after_question(client.env, client)


def _propagate_interrupt(env: Environment) -> None:
    """Die of SIGINT if the parent is a shell, which stops a loop only then. Other parents get exit status 130."""
    import signal

    from q.platform.process_identity import is_parent_a_shell

    if is_parent_a_shell(env):
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)


def _capture_environment(program_path: str) -> Environment:
    variables = dict(os.environ)
    if os.path.basename(program_path) == "iq":
        variables.setdefault("Q_NAME", "iq")
    try:
        cwd = os.getcwd()
    except OSError:  # the working directory was deleted
        cwd = variables.get("PWD", "/")
    return Environment(variables, cwd, os.getpid())


class _BestEffortFile(io.FileIO):
    """Ignores write errors, so that a notice to a log on a full disk does not abort the answer."""

    def write(self, data: ReadableBuffer, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            raise
        except OSError:
            return memoryview(data).nbytes


def _configure_streams() -> None:
    if sys.stderr:
        sys.stderr = io.TextIOWrapper(io.BufferedWriter(_BestEffortFile(2, "w", closefd=False)), sys.stderr.encoding)
    # In descriptor order, so that /dev/null takes the number of each stream that the caller closed.
    sys.stdin = _configure_stream(sys.stdin)
    sys.stdout = _configure_stream(sys.stdout)
    sys.stderr = _configure_stream(sys.stderr)


def _configure_stream(stream: TextIO | None) -> TextIO:
    if stream is None:
        return open(os.devnull, "r+")
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="replace", line_buffering=True)  # main() exits without flushing
    return stream
