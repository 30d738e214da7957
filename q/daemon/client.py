"""The process that the user started: it forwards its command line and writes the reply. Imports almost nothing."""

from __future__ import annotations

import sys

from q.app.interactive_host import InteractiveHost
from q.core.site_packages import enable_site_packages
from q.daemon.protocol import build_request, get_socket_path, open_channel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, ParamSpec, TypeVar

    from q.core.environment import Environment
    from q.daemon.protocol import StreamName

    P = ParamSpec("P")
    T = TypeVar("T")

_NO_REPLAY_TIMEOUT_SECONDS = 10  # replaces REPLY_TIMEOUT_SECONDS once the command cannot be run again
_CANCEL_TIMEOUT_SECONDS = 0.3


class _ConnectionLostError(Exception):
    """The daemon exited or timed out. This distinguishes the socket's OSError from that of stdout or stderr."""


class DaemonClient(InteractiveHost):
    """Forwards a command to the daemon. If that fails, it is the host for replaying the command in this process.

    It caches the result of each call that it ran for the daemon, because a pipe can be read only once.
    """

    def __init__(self, env: Environment) -> None:
        self.env = env
        self.should_start_daemon = self.is_daemon_hung = self.has_written = False
        self._completed_calls: list[tuple[object, Any, Exception | None]] = []
        self._is_replay_disabled = self._has_partial_line = False

    def forward_command(self, arguments: list[str]) -> int | None:
        """Run `arguments` in the daemon. Return the exit status, or None if the caller must run the command."""
        try:
            self._channel = open_channel(get_socket_path(self.env))
            self._channel.send_message("run", build_request(self.env, self, arguments))
        except OSError as error:
            self._record_connection_error(error)
            return None
        finally:
            enable_site_packages()  # while the daemon works
        try:
            return self._handle_messages()
        except KeyboardInterrupt:
            self._cancel_request()
            raise
        except _ConnectionLostError as error:
            self._record_connection_error(error.__cause__)
            if self._has_partial_line:
                sys.stderr.write("\n")
            if self._is_replay_disabled:
                from q.core.errors import DaemonError

                hint = "Ask again, unless a tool call has already taken effect."
                raise DaemonError("The answer is incomplete, because q's daemon stopped.", hint) from None
            return None
        finally:
            self._channel.close()

    def run_in_client(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        for index, (call, result, error) in enumerate(self._completed_calls):
            if call == (function, args, kwargs):
                del self._completed_calls[index]
                if error:
                    raise error
                return result  # type: ignore[no-any-return]
        return function(*args, **kwargs)

    def _handle_messages(self) -> int | None:
        while True:
            kind, payload = _call_channel(self._channel.receive_message)
            if kind == "stdout" or kind == "stderr":
                self._write_output(kind, payload)
            elif kind == "call":
                _call_channel(self._channel.send_message, "result", self._run_pickled_call(payload))
            elif kind == "disable_replay":
                self._mark_replay_disabled()
                _call_channel(self._channel.send_message, "result")
            elif kind != "heartbeat":
                self.should_start_daemon = kind == "outdated"
                return int(payload) if kind == "exit" else None

    def _write_output(self, stream_name: StreamName, text: str) -> None:
        stream = sys.stdout if stream_name == "stdout" else sys.stderr
        if stream_name == "stdout" and not self.has_written:
            self.has_written = True
            self._mark_replay_disabled()
        stream.write(text)
        stream.flush()
        self._has_partial_line = not text.endswith(("\n", "\b"))

    def _mark_replay_disabled(self) -> None:
        self._is_replay_disabled = True
        self._channel.set_timeout(_NO_REPLAY_TIMEOUT_SECONDS)

    def _run_pickled_call(self, pickled_call: bytes) -> bytes:
        """Run the call, and return its pickled `(result, error)`."""
        from _pickle import dumps, loads

        function, args, kwargs = call = loads(pickled_call)
        outcome: tuple[Any, Exception | None]
        try:
            outcome = function(*args, **kwargs), None
        except Exception as error:
            import traceback

            error.add_note(traceback.format_exc())  # for --debug, since pickling drops the frames
            outcome = None, error
        self._completed_calls.append((call, *outcome))
        return dumps(outcome)

    def _cancel_request(self) -> None:
        """Send `cancel`, and let the daemon finish its line or JSON object. A second Ctrl-C ends the wait."""
        import signal

        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, _CANCEL_TIMEOUT_SECONDS)
        try:
            self._channel.send_message("cancel")
            while True:
                kind, text = self._channel.receive_message()
                if kind == "exit":
                    return
                # The shell's prompt may already be displayed, so stderr gets only a newline or the spinner's erasure.
                if kind == "stdout" or (kind == "stderr" and not text.strip(" \n\b")):
                    self._write_output(kind, text)
        except (OSError, KeyboardInterrupt):
            return
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

    def _record_connection_error(self, error: BaseException | None) -> None:
        self.should_start_daemon = True
        self.is_daemon_hung = isinstance(error, TimeoutError | BlockingIOError)


def _call_channel(method: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call a Channel's `method`, and convert its OSError to _ConnectionLostError."""
    try:
        return method(*args, **kwargs)
    except OSError as error:
        raise _ConnectionLostError from error
