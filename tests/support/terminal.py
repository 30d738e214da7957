"""Real shells on real terminals: a pty emulated by pyte, or a tmux pane. Both have the interface of `Terminal`.

    with open_shell("zsh", env, after="bindkey -v") as terminal:
        assert terminal.run_command("echo hi") == "hi"
        terminal.send_keys("gti status" + ENTER + KEY_BINDING)
        terminal.wait_for_line("git status")

Nothing sleeps: every wait is for a condition, and fails with the screen when its deadline passes.
"""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pexpect
import psutil
import pyte

from tests.support.programs import ROOT, require_program
from tests.support.waiting import TIMEOUT_SECONDS, wait_until

ENTER, ESCAPE, KEY_BINDING, UP = "\r", "\x1b", "\x18q", "\x1b[A"
CTRL_C, CTRL_D, CTRL_U, CTRL_Z = "\x03", "\x04", "\x15", "\x1a"
PROMPT = "ready>"


def format_source_line(shell, name="", python=sys.executable, scripts=ROOT / "shell"):
    """Return the line that `q init` prints."""
    script = shlex.quote(f"{scripts}/q.{shell}")
    return f"[ ! -r {script} ] || source {script} {shlex.quote(str(python))} {name}".rstrip()


def write_rc(shell, env, *lines):
    """Write the shell's rc file in the test's home. It starts by setting the prompt that `Terminal` looks for."""
    home = Path(env["HOME"])
    (home / ".zshenv").write_text("skip_global_compinit=1\n")
    path = home / f".{shell}rc"
    path.write_text("\n".join([f"PS1='{PROMPT} '", *lines, ""]))
    return path


def open_shell(shell, env, *, before="", after="", line=None, tmux=False, **options):
    """Return a shell at its first prompt, whose rc file holds `before`, q's `line` and `after`."""
    write_rc(shell, env, before, format_source_line(shell) if line is None else line, after)
    terminal = (Tmux if tmux else Pty)([require_program(shell)], env, **options)
    with contextlib.ExitStack() as on_failure:
        on_failure.enter_context(terminal)
        terminal.wait_for_prompt()
        on_failure.pop_all()
    return terminal


class Terminal:
    """Subclasses implement `send_keys`, `resize_window`, `close`, `pid` and `_render_lines`."""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    @property
    def screen_lines(self):
        """The scrollback and the screen, down to the last non-empty line."""
        return "\n".join(line.rstrip() for line in self._render_lines()).rstrip().split("\n")

    @property
    def screen_text(self):
        return "\n".join(self.screen_lines)

    def paste_text(self, text):
        self.send_keys(f"\x1b[200~{text}\x1b[201~")

    def wait_until(self, condition, description="the condition"):
        """Return the first true value of `condition()`, reading output meanwhile. A timeout reports the screen."""
        return wait_until(
            condition,
            describe_failure=lambda: f"{description}. The terminal shows:\n{self.screen_text[-4000:]}",
            sleep=self._wait_for_output,
        )

    def wait_for_text(self, text):
        self.wait_until(lambda: text in self.screen_text, repr(text))

    def wait_for_line(self, buffer_text):
        """Wait until the last line is the prompt with `buffer_text` in the edit buffer."""
        self.wait_until(
            lambda: self.screen_lines[-1].endswith(f"{PROMPT} {buffer_text}".rstrip()), f"{buffer_text!r} at the prompt"
        )

    def wait_for_prompt(self):
        self.wait_for_line("")

    def run_command(self, command):
        """Type a command at the prompt, wait for the next one, and return what was printed between them."""
        return self.submit_keys(command + ENTER)

    def submit_keys(self, keys):
        """Send keys that lead to a new, empty prompt, and return the lines between the old prompt and that."""
        prompt_row = max(row for row, line in enumerate(self.screen_lines) if PROMPT in line)
        self.send_keys(keys)

        def get_lines_at_next_prompt():
            lines = self.screen_lines
            return len(lines) > prompt_row + 1 and lines[-1].endswith(PROMPT) and lines

        return "\n".join(
            self.wait_until(get_lines_at_next_prompt, f"a prompt after {keys[:200]!r}")[prompt_row + 1 : -1]
        )

    def abandon_line(self):
        """Press Ctrl-C at the prompt. bash loses a SIGINT that arrives before it blocks on input again."""
        root = psutil.Process(self.pid)
        self.wait_until(lambda: all(process.status() != psutil.STATUS_RUNNING for process in [root, *root.children()]))
        self.submit_keys(CTRL_C)

    def _wait_for_output(self, timeout):
        time.sleep(timeout)


class _Screen(pyte.Screen):
    """A pyte screen that has a scrollback, and replies to cursor position requests through `send_reply`."""

    def __init__(self, columns, rows, send_reply):
        super().__init__(columns, rows)
        self.scrollback = []
        self.write_process_input = send_reply

    def render_row(self, row_index):
        cells = self.buffer[row_index]
        return "".join(cells[column].data for column in range(min(self.columns, max(cells, default=-1) + 1)))

    def index(self):
        if self.cursor.y == self.lines - 1:
            self.scrollback.append(self.render_row(0))
        super().index()


class Pty(Terminal):
    """`raw` is every byte that the terminal was sent. There is no alternate screen: vim draws over the only one."""

    # pyte fails on private forms of `m`, `r` and `s`, prints the body of a device control string, and drops
    # the text after SOH or STX.
    _UNSUPPORTED_SEQUENCE = re.compile(rb"\x1b\[[?>][0-9;]*[mrs]|\x1bP[^\x1b]*\x1b\\|[\x01\x02]")
    _INCOMPLETE_SEQUENCE = re.compile(rb"\x1b(\[[?>]?[0-9;]*|P[^\x1b]*\x1b?)?\Z")

    def __init__(self, command, env, rows=40, columns=200, cwd=None):
        self.raw = bytearray()
        self._pending_output = self._pending_input = b""
        self._screen = _Screen(columns, rows, self.send_keys)
        self._stream = pyte.ByteStream(self._screen)
        self.process = pexpect.spawn(
            str(command[0]),
            [str(word) for word in command[1:]],
            env=env,
            cwd=cwd or env["HOME"],
            dimensions=(rows, columns),
            preexec_fn=_reset_signal_handlers,
            use_poll=True,
        )
        self.pid = self.process.pid
        self.process.ptyproc.delayafterclose = 0
        os.set_blocking(self.process.child_fd, False)

    def send_keys(self, keys):
        self._pending_input += keys.encode() if isinstance(keys, str) else keys
        self._write_input()

    def resize_window(self, rows, columns):
        self._screen.resize(rows, columns)
        self.process.setwinsize(rows, columns)

    def wait_for_exit(self):
        self.wait_until(lambda: not self.process.isalive(), "the process to end")
        self._read_output(0)
        return self.process.exitstatus

    def discard_output(self, size):
        """Read `size` bytes without rendering them, which would take pyte minutes."""
        while size > 0:
            size -= len(self.process.read_nonblocking(min(size, 65536), TIMEOUT_SECONDS))

    def hang_up(self):
        self.process.ptyproc.fileobj.close()

    def close(self):
        if self.process.isalive():
            _kill_process_tree(self.pid)
        self.process.ptyproc.fileobj.close()
        self.process.wait()

    def _render_lines(self):
        self._read_output(0)
        return self._screen.scrollback + [self._screen.render_row(row_index) for row_index in range(self._screen.lines)]

    def _wait_for_output(self, timeout):
        self._read_output(timeout)

    def _write_input(self):
        with contextlib.suppress(BlockingIOError):
            self._pending_input = self._pending_input[os.write(self.process.child_fd, self._pending_input) :]

    def _read_output(self, timeout):
        if self.process.ptyproc.fileobj.closed:
            time.sleep(timeout)
            return
        if self._pending_input:
            self._write_input()
        try:
            data = self.process.read_nonblocking(65536, timeout)
        except (pexpect.TIMEOUT, BlockingIOError):
            return
        except pexpect.EOF:
            time.sleep(timeout)
            return
        self.raw += data
        data = self._UNSUPPORTED_SEQUENCE.sub(b"", self._pending_output + data)
        end = match.start() if (match := self._INCOMPLETE_SEQUENCE.search(data)) else len(data)
        self._pending_output = data[end:]
        self._stream.feed(data[:end])


class Tmux(Terminal):
    """The only pane of a private tmux server."""

    def __init__(self, command, env, rows=40, columns=200, cwd=None):
        self._socket_directory = tempfile.TemporaryDirectory(prefix="qt")
        self._command = [require_program("tmux"), "-u", "-f", os.devnull, "-S", f"{self._socket_directory.name}/socket"]
        self._env = env
        size = ["-x", str(columns), "-y", str(rows)]
        # With one word, tmux would start it through `sh -c`.
        self.run_tmux("new-session", "-d", *size, "-c", str(cwd or env["HOME"]), "env", *map(str, command))
        self.pid, self._server_pid = map(int, self.query_format("#{pane_pid} #{pid}").split())

    def run_tmux(self, *arguments, stdin=b""):
        result = subprocess.run(
            [*self._command, *arguments],
            env=self._env,
            input=stdin,
            capture_output=True,
            check=True,
            preexec_fn=_reset_signal_handlers,
        )
        return result.stdout.decode(errors="replace")

    def query_format(self, template):
        return self.run_tmux("display-message", "-p", template).strip()

    def send_keys(self, keys):
        self.run_tmux(
            "load-buffer", "-", ";", "paste-buffer", "-r", stdin=keys.encode() if isinstance(keys, str) else keys
        )

    def resize_window(self, rows, columns):
        self.run_tmux("resize-window", "-x", str(columns), "-y", str(rows))

    def close(self):
        _kill_process_tree(self._server_pid)
        self._socket_directory.cleanup()

    def _render_lines(self):
        return self.run_tmux("capture-pane", "-p", "-S", "-").lstrip("\n").split("\n")


def _reset_signal_handlers():
    """Restore the default signal handlers, as a terminal does, whatever the test runner inherited."""
    for signal_number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        signal.signal(signal_number, signal.SIG_DFL)


def _kill_process_tree(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for process in [root, *root.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                process.kill()
