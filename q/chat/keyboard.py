"""Terminal modes between prompts. Input typed during an answer is not echoed, and is read by the next prompt."""

from __future__ import annotations

import fcntl
import select
import sys
import termios
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import ParamSpec, TypeVar

from prompt_toolkit.input.posix_utils import PosixStdinReader
from prompt_toolkit.input.typeahead import store_typeahead
from prompt_toolkit.input.vt100 import Vt100Input
from prompt_toolkit.output import DummyOutput
from prompt_toolkit.output.vt100 import Vt100_Output

from q.app.interactive_host import InteractiveHost
from q.core.environment import Environment

P = ParamSpec("P")
T = TypeVar("T")

_CTRL_D = "\x04"


class _LineReader(PosixStdinReader):
    """Stops at the end of a line, so that input typed after `exit` is left for the shell."""

    canonical_byte_count = 0  # the number of pending bytes that were typed in canonical mode

    @property
    def pending_byte_count(self) -> int:
        with suppress(OSError):  # the terminal may be closed
            return int.from_bytes(fcntl.ioctl(self.stdin_fd, termios.FIONREAD, bytes(4)), sys.byteorder)
        return 0

    def read(self, count: int = 1024) -> str:
        if not (
            0 < (pending_count := self.pending_byte_count) < count or self.canonical_byte_count
        ):  # this much input is a paste
            return super().read(count)
        text = ""
        for _ in range(pending_count or 1):
            text += super().read(1)
            if self.canonical_byte_count:
                self.canonical_byte_count -= 1
                text = text.replace("\0", _CTRL_D)  # in canonical mode, Linux stores Ctrl-D as NUL
            if text.endswith(("\r", "\n", _CTRL_D)):
                break
        return text


class Keyboard:
    def __init__(self, env: Environment) -> None:
        self.is_dumb = env.get_variable("TERM") in ("dumb", "unknown")
        self.toolkit_input = Vt100Input(sys.stdin)
        self.toolkit_input.stdin_reader = self._reader = _LineReader(sys.stdin.fileno(), encoding=sys.stdin.encoding)
        terminal_output = Vt100_Output.from_pty(sys.stdout, term=env.get_variable("TERM"), enable_bell=False)
        # Some terminals never report the cursor position, and a late report would appear at the shell's prompt.
        terminal_output.enable_cpr = False
        self.toolkit_output = DummyOutput() if self.is_dumb else terminal_output
        self._original_mode = termios.tcgetattr(sys.stdin)

    @property
    def has_pending_input(self) -> bool:
        return bool(select.select([sys.stdin], [], [], 0)[0])

    def enter_typeahead_mode(self) -> None:
        """Disable echo, which garbles the answer; canonical mode, which limits a line to 4 KB; and Ctrl-C's flush."""
        if self.is_dumb:
            return
        mode = termios.tcgetattr(sys.stdin)
        was_canonical = mode[tty.LFLAG] & termios.ICANON
        mode[tty.LFLAG] = mode[tty.LFLAG] & ~(termios.ECHO | termios.ICANON) | termios.NOFLSH
        mode[tty.CC][termios.VMIN], mode[tty.CC][termios.VTIME] = 1, 0
        termios.tcsetattr(sys.stdin, termios.TCSANOW, mode)
        if was_canonical:
            self._reader.canonical_byte_count = self._reader.pending_byte_count
        self.toolkit_output.enable_bracketed_paste()
        self.toolkit_output.flush()

    def restore_terminal_mode(self) -> None:
        with suppress(OSError, termios.error):  # the terminal may be closed
            termios.tcsetattr(sys.stdin, termios.TCSANOW, self._original_mode)
            self.toolkit_output.disable_bracketed_paste()
            self.toolkit_output.flush()

    @contextmanager
    def suspend_typeahead_mode(self) -> Iterator[None]:
        """Restore the terminal for another prompt. Save the typeahead first, so that it is not read as the reply."""
        while not (self.is_dumb or self.toolkit_input.closed) and self.has_pending_input:
            store_typeahead(self.toolkit_input, self.toolkit_input.read_keys())
        self.restore_terminal_mode()
        try:
            yield
        finally:
            self.enter_typeahead_mode()


class ChatHost(InteractiveHost):
    """Restores the terminal's normal mode for approval prompts and key commands."""

    def __init__(self, keyboard: Keyboard) -> None:
        self._keyboard = keyboard

    def run_in_client(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        with self._keyboard.suspend_typeahead_mode():
            return function(*args, **kwargs)
