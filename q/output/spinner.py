"""A one-character spinner at the cursor. It uses no escape sequence, so no terminal state needs restoring."""

import threading
from contextlib import suppress
from itertools import cycle
from typing import TextIO

_FRAME_INTERVAL_SECONDS = 0.08


class Spinner:
    def __init__(self, terminal: TextIO) -> None:
        self._terminal = terminal
        self._stop_event = threading.Event()
        self._thread = threading.Thread(target=self._animate_frames, daemon=True)

    def start_animation(self) -> None:
        self._thread.start()

    def stop_animation(self) -> None:
        self._stop_event.set()
        if self._thread.is_alive():
            self._thread.join()

    def _animate_frames(self) -> None:
        frames = cycle("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏" if self._terminal.encoding.lower() == "utf-8" else "|/-\\")
        has_drawn = False
        while not self._stop_event.wait(_FRAME_INTERVAL_SECONDS):
            self._draw_frame(next(frames))
            has_drawn = True
        if has_drawn:
            self._draw_frame(" ")

    def _draw_frame(self, frame: str) -> None:
        with suppress(OSError):
            self._terminal.write(f"{frame}\b")
            self._terminal.flush()
