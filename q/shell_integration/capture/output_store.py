"""The output of a terminal's commands, held in bounded memory and never written to a file."""

MAX_TOTAL_BYTES = 10 << 20  # for all commands of the terminal, including the running one
MAX_HEAD_BYTES = 1 << 20
MAX_TAIL_BYTES = 4 << 20
MAX_ERROR_BYTES = 1 << 20  # of error lines between the head and the tail
_BLOCK_BYTES = 1 << 16
_ENTRY_OVERHEAD_BYTES = 500
_MAX_FIELD_BYTES = 4096
_MAX_LINE_BYTES = 1000
_MAX_MATCHES_PER_BLOCK = 8  # for each keyword
_MAX_TEMPLATE_COUNT = 5000
_ERROR_KEYWORDS = (b"error", b"fail", b"fatal", b"panic", b"exception")
_DIGITS = b"0123456789abcdef"


class CommandOutput:
    """One command's output. Beyond the head and tail limits, the middle keeps only its error lines."""

    def __init__(self) -> None:
        self.total_byte_count = 0
        self._head: list[bytes] = []
        self._errors: list[bytes] = []
        self._tail: list[bytes] = []
        self._pending = bytearray()
        self._head_bytes = self._error_bytes = self._tail_bytes = self._omitted_bytes = 0
        self._error_templates: set[int] = set()

    @property
    def stored_byte_count(self) -> int:
        return self._head_bytes + self._error_bytes + self._tail_bytes + len(self._pending) + _ENTRY_OVERHEAD_BYTES

    def append_bytes(self, data: bytes) -> None:
        self.total_byte_count += len(data)
        self._pending += data
        while len(self._pending) >= _BLOCK_BYTES:
            block_end = _find_block_end(self._pending)
            self._append_block(bytes(self._pending[:block_end]))
            del self._pending[:block_end]

    def list_blocks(self) -> list[bytes]:
        return [*self._head, *self._errors, self._format_gap(), *self._tail, bytes(self._pending)]

    def _append_block(self, block: bytes) -> None:
        if self._head_bytes < MAX_HEAD_BYTES:
            self._head.append(block)
            self._head_bytes += len(block)
            return
        self._tail.append(block)
        self._tail_bytes += len(block)
        while self._tail_bytes > MAX_TAIL_BYTES:
            oldest_block = self._tail.pop(0)
            self._tail_bytes -= len(oldest_block)
            self._omit_block(oldest_block)

    def _omit_block(self, block: bytes) -> None:
        lines = self._select_error_lines(block) if self._error_bytes < MAX_ERROR_BYTES else b""
        self._omitted_bytes += len(block) - len(lines)
        if lines:
            self._errors.append(self._format_gap() + lines)
            self._error_bytes += len(self._errors[-1])
            self._omitted_bytes = 0

    def _format_gap(self) -> bytes:
        return b"\r\n[... %d bytes left out ...]\r\n" % self._omitted_bytes if self._omitted_bytes else b""

    def _select_error_lines(self, block: bytes) -> bytes:
        """Return each new kind of error line in `block`, with the two lines after it."""
        lowercase_block, lines_by_offset = block.lower(), {}
        for keyword in _ERROR_KEYWORDS:
            end = 0
            for _ in range(_MAX_MATCHES_PER_BLOCK):
                if (offset := lowercase_block.find(keyword, end)) < 0:
                    break
                start = block.rfind(b"\n", 0, offset) + 1
                end = block.find(b"\n", offset) + 1 or len(block)
                template = hash(block[start:end].translate(None, _DIGITS))
                if template in self._error_templates or len(self._error_templates) >= _MAX_TEMPLATE_COUNT:
                    continue
                self._error_templates.add(template)
                for line in block[start : start + 3 * _MAX_LINE_BYTES].split(b"\n")[:-1][:3]:
                    # A line without a space could be part of a private key, which is unrecognizable out of context.
                    if len(line) <= _MAX_LINE_BYTES and b" " in line.strip():
                        lines_by_offset[start] = line + b"\n"
                    start += len(line) + 1
        return b"".join(lines_by_offset[offset] for offset in sorted(lines_by_offset))


def _find_block_end(data: bytearray) -> int:
    """Cut after a line or a field, because redaction cannot recognize half a secret."""
    for separator in b"\n\r":
        if (offset := data.rfind(separator, 0, _BLOCK_BYTES)) >= 0:
            return offset + 1
    for separator in b",; ":  # a space last, since it can separate a secret from its name
        if (offset := data.rfind(separator, _BLOCK_BYTES - _MAX_FIELD_BYTES, _BLOCK_BYTES)) >= 0:
            return offset + 1
    return _BLOCK_BYTES


class OutputStore:
    """Outputs by shell PID and command id, oldest first."""

    def __init__(self) -> None:
        self.outputs: dict[tuple[int, int], CommandOutput] = {}
        self.newest_ids: dict[int, int] = {}  # by shell PID
        self._stored_byte_count = 0

    def add_output(self, pid: int, command_id: int, output: CommandOutput | None) -> None:
        self.newest_ids[pid] = command_id
        if output:
            self._remove_output((pid, command_id))
            self.outputs[pid, command_id] = output
            self._stored_byte_count += output.stored_byte_count
            self.reserve_bytes(0)

    def reserve_bytes(self, byte_count: int) -> None:
        """Evict the oldest outputs until `byte_count` more bytes fit."""
        while self.outputs and self._stored_byte_count + byte_count > MAX_TOTAL_BYTES:
            self._remove_output(next(iter(self.outputs)))

    def remove_outputs(self, pid: int, max_command_id: float = float("inf")) -> None:
        for key in [key for key in self.outputs if key[0] == pid and key[1] <= max_command_id]:
            self._remove_output(key)

    def _remove_output(self, key: tuple[int, int]) -> None:
        if output := self.outputs.pop(key, None):
            self._stored_byte_count -= output.stored_byte_count
