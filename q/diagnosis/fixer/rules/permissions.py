"""A command that needs root."""

from __future__ import annotations

import os

from q.diagnosis.fixer.failure import Diagnosis, Failure
from q.diagnosis.program_queries import SHELL_BUILTINS, find_executable
from q.shell_integration.shell_parser import SimpleCommand, Word, quote_word

_ROOT_REQUIRED_PHRASES = (
    *("are you root", "must be root", "need to be root", "must be run as root", "only root can", "unless you are root"),
    *("requires root", "superuser privilege", "must be superuser", "interactive authentication required"),
)
_PERMISSION_DENIED_PHRASES = ("permission denied", "operation not permitted")
# As root, these would leave files in the project that the user cannot modify.
_UNPRIVILEGED_PROGRAMS = {"git", "pip", "pip3", "npm", "yarn", "pnpm", "cargo", "brew", "ssh", "scp"}


def diagnose_command(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    word = command.words[0]
    if failure.find_lines(word.text, f"sudo: {word.text.lower()}: command not found") and word.typed:
        return _use_absolute_path(failure, word)
    is_permission_error = failure.output_contains(*_ROOT_REQUIRED_PHRASES, *_PERMISSION_DENIED_PHRASES)
    if not is_permission_error or not failure.is_runnable("sudo"):
        return None
    if any(word.text in ("sudo", "doas") for word in command.prefix) or command.program_name in _UNPRIVILEGED_PROGRAMS:
        return None
    for operator, target in command.redirects:
        if _is_denied_by_ownership(failure, command, target.text):
            return _diagnose_redirection(failure, command, operator, target)
    is_shell_command = command.program_name in SHELL_BUILTINS or command.program_name in failure.record.functions
    if is_shell_command or failure.failed_to_start(command):
        return None
    cause, offset = _describe_need_for_root(failure, command), command.words[0].start
    return failure.guess_replacement(cause, offset, offset, "sudo ") if cause else None


def _use_absolute_path(failure: Failure, word: Word) -> Diagnosis | None:
    path, cause = find_executable(word.text, failure.search_path), f"{word.text} is not on the PATH that sudo uses."
    return failure.replace_span(cause, word.start, word.end, quote_word(path)) if path else None


def _diagnose_redirection(failure: Failure, command: SimpleCommand, operator: str, target: Word) -> Diagnosis:
    cause = f"Your shell may not open {target.text}, and sudo does not apply to a redirection."
    line_prefix = failure.line[: target.start].rstrip()
    if operator not in (">", ">>") or target.end != command.end or not line_prefix.endswith(f" {operator}"):
        return Diagnosis(cause)
    replacement = "| sudo tee -a " if operator == ">>" else "| sudo tee "
    return failure.replace_span(cause, len(line_prefix) - len(operator), target.start, replacement)


def _describe_need_for_root(failure: Failure, command: SimpleCommand) -> str | None:
    for word in command.operand_words:
        if _is_denied_by_ownership(failure, command, word.text):
            return f"{word.text} belongs to another user."
    # In a command list, the message is attributed only to the first command or to a command that it names.
    is_message_source = command is failure.commands[0] or failure.find_lines(command.program_name)
    if is_message_source and failure.output_contains(*_ROOT_REQUIRED_PHRASES):
        return f"{command.program_name} needs root for this."
    return None


def _is_denied_by_ownership(failure: Failure, command: SimpleCommand, name: str) -> bool:
    """Return True if access to `name` was denied, and another user owns it or its nearest existing ancestor."""
    if not failure.find_lines(name, *_PERMISSION_DENIED_PHRASES):
        return False
    path = os.path.normpath(command.resolve_path(name))
    while not os.path.exists(path) and path != os.path.dirname(path):
        path = os.path.dirname(path)
    return os.path.exists(path) and os.stat(path).st_uid != os.geteuid()
