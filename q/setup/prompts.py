"""Line-based prompts and menus, which work on any terminal and stay in the scrollback."""

from __future__ import annotations

import os
import sys


def print_message(*parts: str, hanging_indent: int = 0) -> None:
    """Print word-wrapped text on stderr. An indented line may be a command, so only `hanging_indent` wraps it."""
    import textwrap

    width = os.get_terminal_size(sys.stderr.fileno()).columns if sys.stderr.isatty() else 0
    for line in " ".join(parts).split("\n"):
        if width > hanging_indent and (hanging_indent or not line.startswith(" ")):
            line = textwrap.fill(
                line, width, subsequent_indent=" " * hanging_indent, break_long_words=False, break_on_hyphens=False
            )
        print(line, file=sys.stderr, flush=True)


def select_from_menu(question: str, choices: list[str]) -> int | None:
    """Return the index of the choice that the user selects by number or unique substring, or None for no input."""
    print_message(question)
    for number, choice in enumerate(choices, 1):
        print_message(f"{number:4}  {choice}", hanging_indent=6)
    while reply := read_user_input("Number (Enter skips): ").lower():
        for matches in (
            [index for index, choice in enumerate(choices) if reply in (str(index + 1), choice.lower())],
            [index for index, choice in enumerate(choices) if reply in choice.lower() and not reply.isdecimal()],
        ):
            if len(matches) == 1:
                return matches[0]
        print_message(f"Type a number from 1 to {len(choices)}.")
    return None


def ask_confirmation(prompt: str, default: bool) -> bool:
    reply = read_user_input(f"{prompt} [{'Y/n' if default else 'y/N'}] ").lower()
    return reply in ("y", "yes") if reply else default


def read_user_input(prompt: str) -> str:
    print(prompt, end="", file=sys.stderr, flush=True)
    line = sys.stdin.readline()
    if not line:
        raise KeyboardInterrupt
    return line.strip()
