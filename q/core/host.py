"""Access to the client: the process that the user started, which owns the terminal and the standard streams."""

from __future__ import annotations

import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import ParamSpec, TextIO, TypeVar

    from q.core.permissions import ApprovalReply, ApprovalRequest

    P = ParamSpec("P")
    T = TypeVar("T")


class ClientHost:
    """A host for code that runs in the client itself and never asks for approval.

    Subclasses add approval prompts, or reach the client through the daemon's socket.
    """

    has_contacted_provider = False

    @property
    def output_stream(self) -> TextIO:
        return sys.stdout

    @property
    def error_stream(self) -> TextIO:
        return sys.stderr

    @property
    def stdin_is_terminal(self) -> bool:
        return os.isatty(0)

    @property
    def has_stdin(self) -> bool:
        """True if stdin is neither a terminal nor /dev/null."""
        return not (self.stdin_is_terminal or os.path.samestat(os.fstat(0), os.stat(os.devnull)))

    def get_terminal_width(self, stream: TextIO) -> int:
        return os.get_terminal_size(stream.fileno()).columns or 80

    def run_in_client(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call `function` in the client, for work that needs its terminal, file descriptors or login session.

        The daemon pickles the call, so `function` must be defined at module level, with picklable arguments.
        """
        return function(*args, **kwargs)

    def request_approval(self, request: ApprovalRequest) -> ApprovalReply | None:
        """Return the user's reply, or None if there is no terminal."""
        return None

    def record_error(self, exception: BaseException) -> None:
        """Called with each error that a command reports. The daemon logs it."""

    def disable_replay(self) -> None:
        """Call before a step that must not run twice. The client then never restarts the question."""

    def add_cancel_callback(self, callback: Callable[[], None]) -> None:
        """Call `callback` on cancellation. In the client this is unnecessary, because Ctrl-C raises."""

    def sleep_until_cancelled(self, timeout_seconds: float) -> None:
        """Sleep for `timeout_seconds`. Raise KeyboardInterrupt if the request is cancelled first."""
        time.sleep(timeout_seconds)
