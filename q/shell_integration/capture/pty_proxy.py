"""The pty proxy: the shell runs on a new pty, and every byte is forwarded between it and the real terminal.

Output passes through the output segmenter. Input is never stored, so a password that is not echoed is not captured.
"""

import fcntl
import os
import select
import termios

from q.shell_integration import runtime_files
from q.shell_integration.capture.capture_server import CaptureServer

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from collections.abc import Callable
    from typing import Any
else:
    import _signal as signal

_ESCAPE_TIMEOUT_SECONDS = 0.1  # how long to wait for the rest of an escape sequence
_READ_SIZE_BYTES = 65536
_MIN_BULK_READ_BYTES = 256  # a shorter read is probably interactive, and is forwarded at once
_MAX_DRAIN_READS = 64
_HANGUP_SIGNALS = (signal.SIGHUP, signal.SIGTERM)
_FORWARDED_SIGNALS = (signal.SIGINT, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)


def restore_signals() -> None:
    """Reset the signals that Python and shell/restart.sh ignore, since every command would inherit that."""
    for signal_number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGQUIT):
        signal.signal(signal_number, signal.SIG_DFL)


def open_terminal() -> int:
    """Reopen the controlling terminal, because making fd 0 non-blocking would change it for the parent process too.

    On macOS, only `select` can wait for this descriptor: `poll` and `kqueue` do not support /dev/tty.
    """
    return os.open("/dev/tty", os.O_RDWR | os.O_NONBLOCK)


def open_matching_pty(terminal: int) -> tuple[int, int]:
    """Return the non-blocking master and the slave of a new pty with the attributes and window size of `terminal`."""
    master, slave = os.openpty()
    os.set_blocking(master, False)
    termios.tcsetattr(slave, termios.TCSANOW, termios.tcgetattr(terminal))
    _copy_window_size(terminal, master)
    return master, slave


def set_raw_mode(terminal: int, attributes: "list[Any]") -> None:
    """Disable all input and output processing. The line settings are those in `attributes`."""
    _, _, control_flags, _, input_speed, output_speed, control_characters = attributes
    control_characters = list(control_characters)
    control_characters[termios.VMIN], control_characters[termios.VTIME] = 1, 0
    # TCSANOW, because the usual TCSAFLUSH would discard what was typed while the shell started.
    termios.tcsetattr(
        terminal, termios.TCSANOW, [0, 0, control_flags, 0, input_speed, output_speed, control_characters]
    )


class PtyProxy:
    def __init__(self, server: CaptureServer, exec_shell: "Callable[..., None]") -> None:
        """Start the shell. If this raises, there is no child process and the terminal is unchanged."""
        self._server = server
        self._pending_input = self._pending_output = b""  # read, and not yet written
        self._terminal = open_terminal()
        self._original_attributes = termios.tcgetattr(self._terminal)
        self._signal_reader, signal_writer = os.pipe()
        os.set_blocking(signal_writer, False)
        self._master, slave = open_matching_pty(self._terminal)
        slave_path = os.ttyname(slave)

        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        self._shell_pid = os.fork()
        if not self._shell_pid:
            try:
                os.login_tty(slave)
                exec_shell(Q_TAP=server.socket_path, Q_TTY=slave_path)
            finally:
                os._exit(127)
        # The slave stays open here, so that the master never reports EOF while the shell reopens its terminal.
        signal.set_wakeup_fd(signal_writer, warn_on_full_buffer=False)
        for signal_number in (signal.SIGCHLD, signal.SIGWINCH, *_HANGUP_SIGNALS, *_FORWARDED_SIGNALS):
            signal.signal(signal_number, lambda *_: None)
        os.write(signal_writer, bytes([signal.SIGCHLD, signal.SIGWINCH]))  # Either may have come before its handler.

    def run_until_exit(self) -> None:
        """Forward data until the shell exits or the terminal closes, then exit with the shell's status."""
        status = -signal.SIGHUP
        try:
            set_raw_mode(self._terminal, self._original_attributes)
            # The shell that this process replaced had its PID.
            runtime_files.remove_stale_files(self._server.directory, exited_pid=os.getpid())
            status = self._forward_streams()
            self._drain_output()
        except (OSError, EOFError, termios.error):
            pass  # The terminal has closed.
        finally:
            self._restore_attributes()
            os.close(self._master)  # sends SIGHUP to the processes still on the pty
            self._server.close_socket()
            runtime_files.remove_stale_files(self._server.directory, exited_pid=self._shell_pid)
        os._exit(status if status >= 0 else 128 - status)

    def _forward_streams(self) -> int:
        """Return the shell's status when it exits, not when the pty closes: a disowned job can hold the pty open."""
        terminal, master, segmenter = self._terminal, self._master, self._server.segmenter
        while True:
            # Each direction waits only for itself, so a large paste and heavy output cannot deadlock.
            readers, writers = [self._signal_reader, *self._server.descriptors], list(self._server.unsent_replies)
            if self._pending_input:
                writers.append(master)
            else:
                readers.append(terminal)
            if self._pending_output:
                writers.append(terminal)
            else:
                readers.append(master)
            readable, writable, _ = select.select(
                readers, writers, [], _ESCAPE_TIMEOUT_SECONDS if segmenter.pending_bytes else None
            )

            if self._signal_reader in readable and (status := self._handle_signals()) is not None:
                return status
            if terminal in readable:
                self._pending_input = read_available(terminal)
            try:
                if master in readable:
                    self._pending_output = segmenter.feed_bytes(read_available(master))
                elif not (readable or writable or self._pending_output):
                    self._pending_output = segmenter.flush_pending()
                self._pending_input = _write_available(master, self._pending_input)
            except (EOFError, OSError):
                # macOS revokes the slave when the session leader exits, which can precede SIGCHLD.
                return os.waitstatus_to_exitcode(os.waitpid(self._shell_pid, 0)[1])
            if prompting_pid := self._server.handle_prompt():
                self._sync_working_directory(prompting_pid)
            self._pending_output = _write_available(terminal, self._pending_output)
            self._server.serve_clients(readable, writable)

    def _handle_signals(self) -> int | None:
        """Handle the pending signals. Return the shell's status if it has exited, or else None."""
        for signal_number in os.read(self._signal_reader, 256):
            if signal_number in _HANGUP_SIGNALS:
                raise EOFError
            if signal_number == signal.SIGWINCH:
                _copy_window_size(self._terminal, self._master)
            elif signal_number in _FORWARDED_SIGNALS:
                os.kill(self._shell_pid, signal_number)
        pid, status = os.waitpid(self._shell_pid, os.WNOHANG | os.WUNTRACED)
        if pid and os.WIFSTOPPED(status):
            self._suspend_proxy()
        elif pid:
            return os.waitstatus_to_exitcode(status)
        return None

    def _suspend_proxy(self) -> None:
        """Stop this process after the shell ran `suspend`, since the parent process waits for this one."""
        self._restore_attributes()
        os.kill(os.getpid(), signal.SIGSTOP)
        set_raw_mode(self._terminal, self._original_attributes)
        _copy_window_size(self._terminal, self._master)
        os.kill(self._shell_pid, signal.SIGCONT)

    def _drain_output(self) -> None:
        """Forward the shell's remaining output. The loop is bounded, since a background job may never stop printing."""
        os.set_blocking(self._terminal, True)
        for _ in range(_MAX_DRAIN_READS):
            while self._pending_output:
                self._pending_output = _write_available(self._terminal, self._pending_output)
            if not (data := read_available(self._master)):
                return
            self._pending_output = self._server.segmenter.feed_bytes(data)

    def _sync_working_directory(self, shell_pid: int) -> None:
        """Change to the shell's directory: terminals open a new tab in the directory of their child, this process."""
        try:  # noqa: SIM105
            os.chdir(runtime_files.read_text(f"{self._server.directory}/{shell_pid}.cwd"))
        except (OSError, ValueError):
            pass

    def _restore_attributes(self) -> None:
        try:  # noqa: SIM105
            termios.tcsetattr(self._terminal, termios.TCSANOW, self._original_attributes)
        except termios.error:
            pass


def _copy_window_size(terminal: int, master: int) -> None:
    fcntl.ioctl(master, termios.TIOCSWINSZ, fcntl.ioctl(terminal, termios.TIOCGWINSZ, bytes(8)))


def read_available(descriptor: int) -> bytes:
    """Return the bytes that can be read without blocking. Raise EOFError at the end of the stream."""
    try:
        data = os.read(descriptor, _READ_SIZE_BYTES)
    except BlockingIOError:
        return b""
    if not data:
        raise EOFError
    # A pty returns at most 4 KB at a time, and each pass of the proxy's loop costs more than a read.
    chunk = data
    try:
        while len(chunk) >= _MIN_BULK_READ_BYTES and len(data) < _READ_SIZE_BYTES:
            data += (chunk := os.read(descriptor, _READ_SIZE_BYTES))
    except OSError:
        pass  # The next call reports any error that lasts.
    return data


def _write_available(descriptor: int, data: bytes) -> bytes:
    """Write as much of `data` as possible without blocking, and return the remainder."""
    try:
        return data and data[os.write(descriptor, data) :]
    except BlockingIOError:
        return data
