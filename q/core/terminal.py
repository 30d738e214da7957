"""Opening the controlling terminal for line input. This runs in the client."""

from __future__ import annotations

import os
import termios
import tty
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress


@contextmanager
def open_terminal() -> Iterator[int | None]:
    """Yield a descriptor of /dev/tty in canonical mode with echo, or None if there is no terminal.

    Under the key binding, the shell's line editor has left the terminal in raw mode. The mode is restored on exit.
    """
    with ExitStack() as cleanup_stack:
        try:
            descriptor = os.open("/dev/tty", os.O_RDWR | os.O_NOCTTY)
            cleanup_stack.callback(os.close, descriptor)
            original_mode = termios.tcgetattr(descriptor)
        except (OSError, termios.error):
            yield None
            return
        cleanup_stack.callback(_set_mode, descriptor, original_mode)
        line_mode = termios.tcgetattr(descriptor)
        line_mode[tty.IFLAG] = line_mode[tty.IFLAG] & ~(termios.INLCR | termios.IGNCR) | termios.ICRNL
        line_mode[tty.LFLAG] |= termios.ICANON | termios.ECHO | termios.ISIG
        _set_mode(descriptor, line_mode)
        yield descriptor


def _set_mode(descriptor: int, mode: list[int | list[bytes | int]]) -> None:
    with suppress(termios.error):  # the terminal may be closed
        if termios.tcgetattr(descriptor) != mode:  # any tcsetattr stops a background job
            termios.tcsetattr(descriptor, termios.TCSANOW, mode)
