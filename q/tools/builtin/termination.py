"""Ends a command's processes, including when a signal terminates q."""

from __future__ import annotations

import signal
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

COMMAND_ID_VARIABLE = "Q_COMMAND_ID"
_CLEANUP_TIMEOUT_SECONDS = 0.5  # for a command to remove its lock files, and for sudo to relay SIGTERM


class _TerminationSignalError(BaseException):
    """Unwinds the stack after the signal `args[0]`, whose default action would skip all cleanup."""


def kill_process_tree(process: subprocess.Popen[bytes], command_id: str) -> None:
    """Terminate `process`, its descendants, and the orphans that inherited `command_id`. Then kill what is left.

    A command that has the terminal shares q's process group, so the group cannot be killed.
    """
    import psutil

    def list_processes() -> set[psutil.Process]:
        members = set()
        for candidate in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                is_root = candidate.pid == process.pid and process.returncode is None
                if is_root or candidate.environ().get(COMMAND_ID_VARIABLE) == command_id:
                    members.add(candidate)
        for member in list(members):
            with suppress(psutil.Error):
                members.update(member.children(recursive=True))
        return members

    def send_signal(members: set[psutil.Process], signal_number: int) -> None:
        for member in members:
            with suppress(psutil.Error):
                member.send_signal(signal_number)

    processes = list_processes()
    try:
        send_signal(processes, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_CLEANUP_TIMEOUT_SECONDS)
    finally:
        send_signal(processes | list_processes(), signal.SIGKILL)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_CLEANUP_TIMEOUT_SECONDS)


@contextmanager
def defer_signals() -> Iterator[None]:
    """Handle termination signals only after the block, which must therefore be short."""
    deferred_signals: list[int] = []
    try:
        with _replace_handlers(_list_termination_signals(), deferred_signals.append):
            yield
    finally:
        for signal_number in deferred_signals:
            signal.raise_signal(signal_number)


@contextmanager
def unwind_on_termination() -> Iterator[None]:
    """Run the block's cleanup before a signal with the default action terminates q."""

    def raise_error(signal_number: int) -> None:
        raise _TerminationSignalError(signal_number)

    signals = [number for number in _list_termination_signals() if signal.getsignal(number) == signal.SIG_DFL]
    try:
        with _replace_handlers(signals, raise_error):
            yield
    except _TerminationSignalError as error:
        signal.raise_signal(error.args[0])
        raise


@contextmanager
def _replace_handlers(signals: list[signal.Signals], handler: Callable[[int], None]) -> Iterator[None]:
    previous_handlers = {number: signal.signal(number, lambda number, _: handler(number)) for number in signals}
    try:
        yield
    finally:
        for signal_number, previous_handler in previous_handlers.items():
            signal.signal(signal_number, previous_handler)


def _list_termination_signals() -> list[signal.Signals]:
    """Return the signals that would terminate q, or [] if this thread cannot install handlers."""
    if threading.current_thread() is not threading.main_thread():
        return []
    signals = (signal.SIGINT, signal.SIGHUP, signal.SIGTERM, signal.SIGQUIT)
    return [signal_number for signal_number in signals if signal.getsignal(signal_number) not in (signal.SIG_IGN, None)]
