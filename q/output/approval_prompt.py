"""Requesting approval on /dev/tty, even if stdin and stderr are redirected. This runs in the client."""

from __future__ import annotations

import os
import re
import termios
from typing import TextIO

from q.core.permissions import ApprovalReply, ApprovalRequest, GrantScope
from q.core.terminal import open_terminal
from q.output.escaping import escape_invisible_characters

_LASTING_SCOPES = {
    "s": GrantScope.SHELL,
    "shell": GrantScope.SHELL,
    "a": GrantScope.ALWAYS,
    "always": GrantScope.ALWAYS,
}


def prompt_for_approval(request: ApprovalRequest) -> ApprovalReply | None:
    """Return the user's reply, or None if there is no terminal."""
    with open_terminal() as descriptor:
        if descriptor is None:
            return None
        with (
            open(descriptor, encoding="utf-8", errors="replace", closefd=False) as input_stream,
            open(descriptor, "w", encoding="utf-8", errors="replace", closefd=False) as output_stream,
        ):
            line = _read_line(_format_prompt(request, os.get_terminal_size(descriptor)), input_stream, output_stream)
            if line is None:
                return None
            if request.is_editable and line.lower() in ("e", "edit"):
                from q.output.command_editor import edit_command

                return ApprovalReply(edit_command(request.text, input_stream, output_stream))
            return _parse_reply(line, request)


def _parse_reply(line: str, request: ApprovalRequest) -> ApprovalReply:
    """Any other `line` is a refusal. Only text after `n` is a reason, since the rest could be a stray password."""
    if line.lower() in ("y", "yes"):
        return ApprovalReply(request.text)
    if request.is_grantable and (scope := _LASTING_SCOPES.get(line.lower())):
        return ApprovalReply(request.text, scope)
    match = re.fullmatch(r"(?i)no?[,.:;]?\s+(.+)", line)
    return ApprovalReply("", reason=match[1] if match else "")


def _read_line(prompt: str, input_stream: TextIO, output_stream: TextIO) -> str | None:
    """Return the stripped reply, "" at end of input, or None if the terminal cannot be read."""
    try:
        # Discard typeahead: input typed before the prompt was displayed is not a reply to it.
        termios.tcflush(input_stream, termios.TCIFLUSH)
        print(prompt, end="", file=output_stream, flush=True)
        reply = input_stream.readline()
    except KeyboardInterrupt:
        print(file=output_stream)
        raise
    except (OSError, termios.error):
        return None
    if not reply.endswith("\n"):
        print(file=output_stream)
        return ""
    return reply.strip()


def _format_prompt(request: ApprovalRequest, terminal_size: os.terminal_size) -> str:
    display_text, notes = escape_invisible_characters(request.text), list(request.notes)
    if display_text != request.text:
        notes.append("It holds control or invisible characters, shown here as escapes.")
    lines = display_text.split("\n")
    row_count = sum(len(line) // (terminal_size.columns or 80) + 1 for line in lines)
    if row_count > (terminal_size.lines or 24) // 2:
        notes.append(f"It is long ({len(request.text):,} characters): scroll up to see all of it.")
    heading = [f"{request.program_name}: {request.title}", *(f"    {line}" for line in lines)] if request.title else []
    footer = [*(f"{request.program_name}: {note}" for note in notes), f"{request.question} "]
    return "\n".join([*heading, *map(escape_invisible_characters, footer)])
