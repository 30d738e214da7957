"""Copying text to the desktop clipboard or, over ssh, through the terminal (OSC 52)."""

import subprocess
from base64 import b64encode
from contextlib import suppress

import pyperclip

from q.core.environment import Environment
from q.core.errors import TerminalRequiredError

_TMUX_TIMEOUT_SECONDS = 3


def copy_to_clipboard(text: str, description: str, env: Environment) -> str:
    """Copy `text`, and return a notice that names the method. A terminal never acknowledges OSC 52."""
    if not env.get_variable("SSH_CONNECTION"):
        with suppress(pyperclip.PyperclipException, OSError, UnicodeError):
            pyperclip.copy(text)
            if pyperclip.paste() == text:  # pyperclip ignores the exit status of the clipboard program
                return f"Copied {description}."
    data = text.encode(errors="replace")
    if env.get_variable("TERM") == "dumb":
        raise TerminalRequiredError("The clipboard is unavailable with TERM=dumb.")
    if env.get_variable("TMUX"):  # by default, tmux ignores OSC 52 from applications
        with suppress(OSError, subprocess.SubprocessError):
            command = ["tmux", "load-buffer", "-w", "-"]
            subprocess.run(command, input=data, capture_output=True, check=True, timeout=_TMUX_TIMEOUT_SECONDS)
            return f"Put {description} in tmux's paste buffer, and offered it to the terminal's clipboard."
    print(f"\x1b]52;c;{b64encode(data).decode()}\a", end="", flush=True)
    return f"Sent {description} to the terminal's clipboard. A terminal without OSC 52 ignores that."
