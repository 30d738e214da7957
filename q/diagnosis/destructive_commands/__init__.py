"""Classify a command line by its destructive effect. The result is a warning for the user; it is not a sandbox.

This runs for every offline fix, so the modules that know particular programs are imported only when they are needed.
"""

from __future__ import annotations

import re

from q.diagnosis.destructive_commands.catalog import INERT_PROGRAMS, NONDESTRUCTIVE_GIT_SUBCOMMANDS, Effect
from q.shell_integration.shell_parser import SimpleCommand, parse_command_line

__all__ = ["Effect", "classify_command", "classify_redirections", "get_destructive_reason"]

_MAX_NESTING_DEPTH = 8


def get_destructive_reason(command: str, cwd: str | None = None, home: str = "") -> str | None:
    """Return the `Effect` of the command line `command`, such as "deletes files", or None if it is ordinary.

    With `cwd`, writing to a file counts only if that file is not empty. Without it, `>` counts for any file outside
    /tmp. `home` is the value of `~` and `$HOME`.
    """
    return _classify_line(command, cwd or "", home, 0)


def classify_command(command: SimpleCommand, home: str = "", depth: int = 0) -> str | None:
    """Return the `Effect` of `command` and of the commands that it runs, apart from its redirections and its stdin."""
    if _is_inert(command):
        return None
    from q.diagnosis.destructive_commands.programs import classify_program
    from q.diagnosis.destructive_commands.runners import split_runner

    runner, inner_lines = split_runner(command)
    if runner and (effect := classify_program(runner)):
        return effect
    return next(filter(None, (_classify_line(line, cwd, home, depth + 1) for line, cwd in inner_lines)), None)


def classify_redirections(command: SimpleCommand) -> str | None:
    """Return the `Effect` of the output redirections of `command`."""
    if not command.redirects:
        return None
    from q.diagnosis.destructive_commands.file_writes import classify_redirection

    effects = (classify_redirection(command, operator, target.text) for operator, target in command.redirects)
    return next(filter(None, effects), None)


def _is_inert(command: SimpleCommand) -> bool:
    if command.program_name == "git":
        return not command.operand_words or command.operand_words[0].text in NONDESTRUCTIVE_GIT_SUBCOMMANDS
    return not command.words or (command.program_name in INERT_PROGRAMS and " " not in command.words[0].text)


def _classify_line(line: str, cwd: str, home: str, depth: int) -> str | None:
    if depth > _MAX_NESTING_DEPTH:
        return Effect.NESTED_TOO_DEEPLY
    if "()" in line and re.search(r"(?<![^\s;])([\w:]+) ?\(\)\s*\{\s*\1\s*\|\s*\1\s*&", line):  # a fork bomb
        return Effect.STOPS_SYSTEM
    commands = parse_command_line(line, cwd, {"HOME": home} if home else {})
    inner_lines = []
    for command in commands:
        if effect := classify_command(command, home, depth) or classify_redirections(command):
            return effect
        words = [*command.prefix, *command.words, *(target for _, target in command.redirects)]
        inner_lines += [(nested_line, command.directory) for word in words for nested_line in word.nested]
    has_data_flow = len(commands) > 1 or inner_lines or any(command.redirects for command in commands)
    if has_data_flow and not all(map(_is_inert, commands)):
        from q.diagnosis.destructive_commands.data_flow import classify_data_flow, list_piped_scripts

        if effect := classify_data_flow(commands):
            return effect
        inner_lines += list_piped_scripts(commands)
    return next(
        filter(None, (_classify_line(text, directory, home, depth + 1) for text, directory in inner_lines)), None
    )
