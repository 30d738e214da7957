"""Editing a command before it runs. The buffer holds the real characters; only their display is escaped."""

from __future__ import annotations

from bisect import bisect_right
from typing import TextIO

from prompt_toolkit import PromptSession
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.input import create_input
from prompt_toolkit.layout.processors import Processor, Transformation, TransformationInput
from prompt_toolkit.output import create_output

from q.output.escaping import escape_invisible_characters


def edit_command(command: str, input_stream: TextIO, output_stream: TextIO) -> str:
    """Return `command` with exactly the user's edits, or "" if the result is blank or the user pressed Ctrl-D."""
    print("Enter runs it; an empty line runs nothing.", file=output_stream, flush=True)
    session: PromptSession[str] = PromptSession(
        "$ ",
        input=create_input(input_stream),
        output=create_output(output_stream),
        input_processors=[_EscapingProcessor()],
    )
    try:
        edited_command = session.prompt(default=command)
    except EOFError:
        return ""
    return edited_command if edited_command.strip() else ""


class _EscapingProcessor(Processor):
    """Displays an invisible character as its escape, in reverse video to distinguish it from a typed backslash."""

    def apply_transformation(self, transformation_input: TransformationInput) -> Transformation:
        fragments: StyleAndTextTuples = []
        display_offsets = [0]  # of each character in the line, and of the line's end
        for style, text, *_ in transformation_input.fragments:
            for character in text:
                display_text = escape_invisible_characters(character)
                fragments.append((style if display_text == character else f"{style} reverse", display_text))
                display_offsets.append(display_offsets[-1] + len(display_text))
        last_index = len(display_offsets) - 1
        return Transformation(
            fragments,
            source_to_display=lambda index: display_offsets[min(index, last_index)] + max(index - last_index, 0),
            display_to_source=lambda offset: bisect_right(display_offsets, offset) - 1,
        )
