"""Rendering terminal output as the plain text that remains on the screen.

Escape sequences are removed, and a redrawn line keeps its last state. Unlike a terminal emulator, this has no width, so
long lines do not wrap.
"""

import re

_ESCAPE_SEQUENCE_PATTERN = re.compile(
    r"""\x1b(?:
        \[ (?P<parameters>[ -?]*) (?P<action>[^\x1b]?)  # CSI
      | [\]PX^_k] [^\a\x1b]* \a?  # a title, link or image, up to BEL or the next escape
      | (?P<cursor_action>[78M])
      | [ -/]* [^\x1b]?
    )""",
    re.VERBOSE,
)
_CSI_EQUIVALENTS = {"7": "s", "8": "u", "M": "A"}  # save cursor, restore cursor, cursor up
_COLOR_PATTERN = re.compile(r"\x1b\[[0-9;:]*m")
_IGNORED_CONTROL_PATTERN = re.compile(r"[\x00-\x07\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_MAX_EDITABLE_LINE_LENGTH = 16_000  # each edit copies the line, so a longer one is left as it is
_MAX_CURSOR_DISTANCE = 250  # programs reach the right margin by requesting a very large distance


def render_plain_text(output: bytes) -> str:
    text = _COLOR_PATTERN.sub("", output.replace(b"\r\n", b"\n").decode(errors="replace"))
    screen, offset = _Screen(), 0
    for match in _ESCAPE_SEQUENCE_PATTERN.finditer(text):
        screen.write_text(text[offset : match.start()])
        if action := match["action"] or _CSI_EQUIVALENTS.get(match["cursor_action"]):
            screen.apply_control_sequence(action, match["parameters"] or "")
        offset = match.end()
    screen.write_text(text[offset:])
    return "\n".join(line.rstrip(" ") for line in screen.lines).strip("\n")


class _Screen:
    def __init__(self) -> None:
        self.lines = [""]
        self._row = self._column = 0
        self._saved_cursor = 0, 0

    def write_text(self, text: str) -> None:
        for line_index, line in enumerate(_IGNORED_CONTROL_PATTERN.sub("", text).split("\n")):
            if line_index and self._row == len(self.lines) - 1 and "\r" not in line and "\b" not in line:
                self.lines.append(line)
                self._row, self._column = self._row + 1, len(line)
                continue
            if line_index:
                self._move_cursor(self._row + 1, 0)
            for segment_index, segment in enumerate(line.split("\r")):
                if segment_index:
                    self._column = 0
                for run_index, run in enumerate(segment.split("\b")):
                    if run_index:
                        self._column = max(0, self._column - 1)
                    self._overwrite_text(run)

    def apply_control_sequence(self, action: str, parameters: str) -> None:
        """Apply the CSI sequence whose final byte is `action`. Only cursor movement and erasure have an effect."""
        if action == "m":
            return
        self._leave_long_line()
        row, column, line = self._row, self._column, self.lines[self._row]
        first_parameter = parameters.partition(";")[0]
        argument = min(int(first_parameter[:4]), _MAX_CURSOR_DISTANCE) if first_parameter.isdigit() else 0
        distance = argument or 1
        if action in ("A", "F"):
            self._move_cursor(row - distance, column if action == "A" else 0)
        elif action in ("B", "E"):
            self._move_cursor(min(row + distance, len(self.lines)), column if action == "B" else 0)
        elif action in ("C", "D", "G"):
            target_column = {"C": column + distance, "D": column - distance, "G": distance - 1}[action]
            self._move_cursor(row, min(target_column, max(len(line), _MAX_CURSOR_DISTANCE)))
        elif action in ("H", "f"):
            # The top row of the screen is unknown, so absolute positioning starts a new line.
            self._move_cursor(len(self.lines) - (not self.lines[-1]), 0)
        elif action == "K":
            self.lines[row] = line[:column] if argument == 0 else " " * column + line[column:] if argument == 1 else ""
        elif action == "J" and argument == 0:
            self.lines[row:] = [line[:column]]
        elif action == "s":
            self._saved_cursor = row, column
        elif action == "u" and not parameters:
            self._move_cursor(*self._saved_cursor)

    def _overwrite_text(self, run: str) -> None:
        if run:
            self._leave_long_line()
            line, end_column = self.lines[self._row], self._column + len(run)
            self.lines[self._row] = line[: self._column].ljust(self._column) + run + line[end_column:]
            self._column = end_column

    def _leave_long_line(self) -> None:
        if len(self.lines[self._row]) > _MAX_EDITABLE_LINE_LENGTH:
            self._move_cursor(len(self.lines), 0)

    def _move_cursor(self, row: int, column: int) -> None:
        self._row, self._column = max(0, min(row, len(self.lines))), max(0, column)
        if self._row == len(self.lines):
            self.lines.append("")
