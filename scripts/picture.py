"""Render a real zsh session that uses the key binding as SVG, adding a prompt symbol, colors and annotations."""

import subprocess
import sys
import tempfile
from pathlib import Path
from xml.sax.saxutils import escape

from tests.support.programs import SEARCH_PATH
from tests.support.terminal import KEY_BINDING, PROMPT, open_shell

SETUP_COMMAND = "mkdir logs && touch logs/app.log && tar -cJf logs.tar.xz logs && rm -r logs"
FAILING_COMMAND, FIXED_COMMAND = "tar -xzf logs.tar.xz", "tar -xJf logs.tar.xz"
COLUMN_COUNT, NOTE_COLUMN = 72, 48
CELL_WIDTH, LINE_HEIGHT, MARGIN = 9, 22, 18  # pixels
# The image has an opaque background, so that it looks the same on light and dark pages.
BACKGROUND_COLOR, BORDER_COLOR, TEXT_COLOR, DIM_COLOR, PROMPT_COLOR, NOTE_COLOR = (
    "#14191f",
    "#59636e",
    "#f0f4f8",
    "#a3adb8",
    "#6fdd8b",
    "#f0c05a",
)
FONT_FAMILY = "ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace"


def record_screen() -> tuple[list[str], int]:
    """Return the screen lines once the offline fix is in the edit buffer, and the row of the key press."""
    with tempfile.TemporaryDirectory(prefix="q") as home, tempfile.TemporaryDirectory() as runtime_directory:
        env = {"HOME": home, "XDG_RUNTIME_DIR": runtime_directory, "PATH": SEARCH_PATH, "Q_DAEMON": "off"}
        env |= {"LANG": "C.UTF-8", "TERM": "xterm-256color", "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}
        subprocess.run(SETUP_COMMAND, shell=True, check=True, cwd=home, env=env)
        with open_shell("zsh", env, columns=COLUMN_COUNT) as terminal:
            terminal.run_command(FAILING_COMMAND)
            terminal.run_command("ls")
            key_press_row = len(terminal.screen_lines) - 1
            terminal.send_keys(KEY_BINDING)
            terminal.wait_for_line(FIXED_COMMAND)
            return terminal.screen_lines, key_press_row


def render_svg(lines: list[str], key_press_row: int) -> str:
    notes = {
        next(row for row, line in enumerate(lines) if line.endswith("(Ctrl-X q)")): "a hint, unasked",
        key_press_row: "press Ctrl-X q",
        len(lines) - 2: "the cause",
        len(lines) - 1: "the fix, not yet run",
    }
    elements = []
    for row, line in enumerate(lines):
        if line.startswith(PROMPT):
            elements += [
                render_text(row, 0, "$", PROMPT_COLOR),
                render_text(row, 2, line.removeprefix(PROMPT).strip(), TEXT_COLOR),
            ]
        else:
            elements.append(render_text(row, 0, line, DIM_COLOR if row < key_press_row else TEXT_COLOR))
    elements += [render_text(row, NOTE_COLUMN, f"← {note}", NOTE_COLOR) for row, note in notes.items()]
    x, y = MARGIN + CELL_WIDTH * (2 + len(FIXED_COMMAND)) + 2, MARGIN + LINE_HEIGHT * (len(lines) - 1) + 2
    width, height = 2 * MARGIN + CELL_WIDTH * COLUMN_COUNT, 2 * MARGIN + LINE_HEIGHT * len(lines)
    title = f"{FAILING_COMMAND} fails. Ctrl-X q shows the cause, and puts {FIXED_COMMAND} on the prompt."
    return f"""\
<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img">
<!-- Made from a real run by `make picture`. -->
<title>{escape(title)}</title>
<rect x="0.5" y="0.5" width="{width - 1}" height="{height - 1}" rx="8" fill="{BACKGROUND_COLOR}" \
stroke="{BORDER_COLOR}"/>
<rect x="{x}" y="{y}" width="{CELL_WIDTH}" height="{LINE_HEIGHT - 4}" fill="{TEXT_COLOR}"/>
<g font-family="{FONT_FAMILY}" font-size="15" xml:space="preserve">
{"".join(elements)}</g>
</svg>
"""


def render_text(row: int, column: int, content: str, color: str) -> str:
    """Return a <text> element for `content`. Its length is fixed, since the viewer's font width may differ."""
    x, y = MARGIN + CELL_WIDTH * column, MARGIN + LINE_HEIGHT * row + 16
    attributes = f'x="{x}" y="{y}" textLength="{CELL_WIDTH * len(content)}"'
    return f'<text {attributes} fill="{color}">{escape(content)}</text>\n' if content else ""


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(render_svg(*record_screen()), encoding="utf-8")
