"""Shows the end of a running command's output on the terminal."""

from __future__ import annotations

from contextlib import suppress

from q.core.text import format_count, normalize_output

MAX_ECHOED_LINES = 10  # each time that the output pauses or ends
_MAX_PENDING_BYTES = 2000
_INDENT = "    "


class OutputEcho:
    """Holds output until the command pauses, so a flood is cut to its end but a prompt is always displayed.

    Nothing is written if `descriptor` is None.
    """

    def __init__(self, descriptor: int | None) -> None:
        self._descriptor = descriptor
        self._pending_output = b""
        self._pending_line_count = 0  # includes the lines that were dropped from `_pending_output`
        self._has_partial_line = False

    def append_bytes(self, data: bytes) -> None:
        self._pending_line_count += data.count(b"\n")
        self._pending_output = (self._pending_output + data[-_MAX_PENDING_BYTES:])[-_MAX_PENDING_BYTES:]

    def flush_pending(self) -> None:
        if not self._pending_output:
            return
        lines = normalize_output(self._pending_output).splitlines(keepends=True)[-MAX_ECHOED_LINES:]
        omitted_count = self._pending_line_count - sum(line.endswith("\n") for line in lines)
        self._pending_output, self._pending_line_count = b"", 0
        if omitted_count > 0:
            self._finish_line()
            lines.insert(0, f"[{format_count(omitted_count, 'line')} not shown]\n")
        self._write_text("".join(_INDENT + line for line in lines).removeprefix(_INDENT * self._has_partial_line))

    def finish_output(self) -> None:
        self.flush_pending()
        self._finish_line()

    def _finish_line(self) -> None:
        self._write_text("\n" * self._has_partial_line)

    def _write_text(self, text: str) -> None:
        if text and self._descriptor is not None:
            self._has_partial_line = not text.endswith("\n")
            with suppress(OSError), open(self._descriptor, "wb", closefd=False) as terminal:  # it may be closed
                terminal.write(text.encode(errors="replace"))
