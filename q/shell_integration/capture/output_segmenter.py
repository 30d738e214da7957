"""Splitting a terminal's byte stream into the output of each command.

The shell's hooks print markers, `ESC ] 7770 ; token ; PID ; kind BEL`. The token is random, so a file that is
printed cannot forge one. The kinds:

    S       a command starts
    X       it has ended, and the following bytes belong to the prompt
    E<id>   store its output under this command id
    D       discard it
    Px<id>  remove the stored outputs of this shell up to this id; the x makes a proxy from q 0.2 read it as D
"""

from q.platform import process_info
from q.shell_integration.capture.output_store import CommandOutput, OutputStore

ESC = b"\x1b"
_MAX_MARKER_BYTES = 96
_PRIVATE_MODE_PREFIX = b"\x1b[?"
_ALTERNATE_SCREEN_MODES = {b"47", b"1047", b"1049"}


class OutputSegment:
    """The output of the running command, excluding anything drawn on the alternate screen."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.has_ended = False
        self._is_alternate_screen = False
        self.output = CommandOutput()

    def append_bytes(self, data: bytes) -> None:
        first_chunk, *chunks = data.split(_PRIVATE_MODE_PREFIX) if b"?" in data else [data]
        self._store_bytes(first_chunk)
        for chunk in chunks:
            remainder = chunk.lstrip(b"0123456789;")
            modes = chunk[: len(chunk) - len(remainder)].split(b";")
            if remainder[:1] in (b"h", b"l") and _ALTERNATE_SCREEN_MODES.intersection(modes):
                self._is_alternate_screen = remainder[:1] == b"h"
                self._store_bytes(remainder[1:])
            else:
                self._store_bytes(_PRIVATE_MODE_PREFIX + chunk)

    def _store_bytes(self, data: bytes) -> None:
        if not (self._is_alternate_screen or self.has_ended):
            self.output.append_bytes(data)


class OutputSegmenter:
    def __init__(self, token: str) -> None:
        self._marker_prefix = b"\x1b]7770;%b;" % token.encode()
        self._segment: OutputSegment | None = None
        self.pending_bytes = b""  # the start of an escape sequence, until its end arrives
        self.store = OutputStore()
        self.prompting_pid = 0  # the shell that last reached a prompt

    def feed_bytes(self, data: bytes) -> bytes:
        """Process the next `data` of the stream, and return it without markers, for the terminal."""
        data = self.pending_bytes + data
        end = self._get_complete_length(data)
        self.pending_bytes = data[end:]
        # A search for one byte is many times faster than `split`.
        first_chunk, *chunks = data[:end].split(self._marker_prefix) if b"]" in data else [data[:end]]
        visible_bytes = self._record_output(first_chunk)
        for chunk in chunks:
            fields, terminator, remainder = chunk.partition(b"\a")
            pid, _, kind = fields.partition(b";")
            if terminator and pid.isdigit() and kind.isalnum() and len(fields) < _MAX_MARKER_BYTES:
                self._handle_marker(int(pid), kind)
                visible_bytes += self._record_output(remainder)
            else:  # Ctrl-C flushes the terminal's queue, which can truncate a marker.
                visible_bytes += self._record_output(chunk)
        return visible_bytes

    def flush_pending(self) -> bytes:
        """Return `pending_bytes` as ordinary output, without waiting for the end of its escape sequence."""
        pending_bytes, self.pending_bytes = self.pending_bytes, b""
        return self._record_output(pending_bytes)

    def _get_complete_length(self, data: bytes) -> int:
        """Return the length of `data` without a trailing incomplete marker or private mode sequence."""
        start = data.rfind(ESC, -_MAX_MARKER_BYTES)
        if start < 0:
            return len(data)
        last_sequence = data[start:]
        is_incomplete = (
            self._marker_prefix.startswith(last_sequence)
            or (last_sequence.startswith(self._marker_prefix) and b"\a" not in last_sequence)
            or _PRIVATE_MODE_PREFIX.startswith(last_sequence.rstrip(b"0123456789;"))
        )
        return start if is_incomplete else len(data)

    def _record_output(self, data: bytes) -> bytes:
        if self._segment:
            self._segment.append_bytes(data)
            self.store.reserve_bytes(self._segment.output.stored_byte_count)
        return data

    def _handle_marker(self, pid: int, kind: bytes) -> None:
        # A nested shell's commands, the hidden ones among them, are not the output of the command that started it.
        segment = self._segment if self._segment and self._segment.pid == pid else None
        if kind == b"S":
            # bash marks a start for each line of a paste, and an end only after the last.
            self._segment = segment if segment and not segment.has_ended else OutputSegment(pid)
        elif kind == b"X":
            if segment:
                segment.has_ended = True
        elif kind.startswith(b"Px") and kind[2:].isdigit():
            self.store.remove_outputs(pid, int(kind[2:]))
        else:
            if kind[1:].isdigit():
                if pid not in self.store.newest_ids:
                    self._remove_exited_shells()
                self.store.add_output(pid, int(kind[1:]), segment.output if segment else None)
            self._segment = None
            self.prompting_pid = pid

    def _remove_exited_shells(self) -> None:
        for pid in [pid for pid in self.store.newest_ids if not process_info.is_running(pid)]:
            self.store.remove_outputs(pid)
            del self.store.newest_ids[pid]
