"""A space that is missing, stray or off by one character. Each resulting word must be confirmed as valid."""

from __future__ import annotations

import os

from q.diagnosis.fixer.failure import Diagnosis, Failure
from q.diagnosis.fixer.known_programs import COMMON_PROGRAMS, get_known_programs
from q.shell_integration.shell_parser import SimpleCommand, Word, is_plain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

_PROGRAMS_TAKING_A_PROGRAM = {"sudo", "which", "man", "time", "watch", "xargs"}
_PROGRAMS_TAKING_ANY_WORD = {"echo", "mkdir", "touch", "export"}
_PROGRAMS_TAKING_A_NUMBER = {"sleep", "seq", "kill", "exit"}
_MAX_PROGRAM_LENGTH = 20
_ASSIGNMENT_CAUSE = "An assignment has no spaces around =."
_MISPLACED_SPACE_CAUSE = "A space is misplaced."
_MISSING_SPACE_CAUSE = "A space is missing after {}."


def diagnose_program_spacing(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    """Correct a space in or after the unknown program name of `command`."""
    first, *arguments = command.words
    if not first.typed or (first.raw in get_known_programs() and first.raw != "docker-compose"):
        return None
    if len(arguments) == 2 and arguments[0].raw == "=" and first.raw.isidentifier():
        return failure.replace_span(_ASSIGNMENT_CAUSE, first.end, arguments[1].start, "=")
    if len(arguments) == 1 and arguments[0].raw.startswith("=") and first.raw.isidentifier():
        return failure.replace_span(_ASSIGNMENT_CAUSE, first.end, arguments[0].start, "")
    last_prefix_word = command.prefix[-1] if command.prefix else None
    if not arguments and last_prefix_word and last_prefix_word.raw.endswith("="):
        return failure.replace_span(_ASSIGNMENT_CAUSE, last_prefix_word.end, first.start, "")
    if arguments and is_plain(first.raw):
        second = arguments[0]
        if diagnosis := _join_program(failure, command, first, second) or _move_space(failure, command, first, second):
            return diagnosis
    return _split_program(failure, command, first)


def diagnose_subcommand_spacing(
    failure: Failure, command: SimpleCommand, word: Word, subcommands: Collection[str]
) -> Diagnosis | None:
    """Correct a space before, in or after `word`, which is not one of `subcommands`."""
    if word is command.words[1] and (diagnosis := _hyphenate_program(failure, command.words[0], word)):
        return diagnosis
    if next_word := next((other for other in command.words if other.start > word.start), None):
        if word.raw + next_word.raw in subcommands:
            return _remove_space(failure, word, next_word)
        if word.raw + next_word.raw[:1] in subcommands and next_word.raw[1:2] == "-":
            replacement = f"{word.raw}{next_word.raw[0]} {next_word.raw[1:]}"
            return failure.guess_replacement(_MISPLACED_SPACE_CAUSE, word.start, next_word.end, replacement)
    for subcommand in sorted(subcommands, key=len, reverse=True):
        argument = word.raw[len(subcommand) :]
        is_prefix = len(subcommand) > 1 and word.raw.startswith(subcommand) and argument
        if is_prefix and _is_subcommand_argument(failure, command, subcommand, argument):
            offset = word.start + len(subcommand)
            return failure.guess_replacement(_MISSING_SPACE_CAUSE.format(subcommand), offset, offset, " ")
    return None


def _remove_space(failure: Failure, first: Word, second: Word) -> Diagnosis:
    cause = f"There is a stray space in {first.raw}{second.raw}."
    return failure.guess_replacement(cause, first.end, second.start, "")


def _hyphenate_program(failure: Failure, first: Word, second: Word) -> Diagnosis | None:
    program = f"{first.raw}-{second.raw}"
    if not failure.is_runnable(program):
        return None
    return failure.guess_replacement(f"{program} is one word.", first.end, second.start, "-")


def _join_program(failure: Failure, command: SimpleCommand, first: Word, second: Word) -> Diagnosis | None:
    joined = first.raw + second.raw
    if failure.is_runnable(joined) or ("/" in first.raw and os.path.isfile(command.resolve_path(joined))):
        return _remove_space(failure, first, second)
    return _hyphenate_program(failure, first, second)


def _move_space(failure: Failure, command: SimpleCommand, first: Word, second: Word) -> Diagnosis | None:
    joined, length = first.raw + second.raw, len(first.raw)
    for offset in (length + 1, length - 1):
        program, argument = joined[:offset], joined[offset:]
        # In `lss -la` and `catt notes`, the second word is already valid.
        if argument and failure.is_runnable(program) and _is_program_argument(failure, command, program, argument):
            return failure.guess_replacement(_MISPLACED_SPACE_CAUSE, first.start, second.end, f"{program} {argument}")
    # A second word that starts with the program's missing last letter is evidence too, unless it is valid as typed.
    program, argument = joined[: length + 1], joined[length + 1 :]
    is_shifted = program in COMMON_PROGRAMS and length > 2 and len(argument) > 2 and failure.is_runnable(program)
    if is_shifted and not _is_program_argument(failure, command, program, second.raw):
        return failure.guess_replacement(_MISPLACED_SPACE_CAUSE, first.start, second.end, f"{program} {argument}")
    return None


def _split_program(failure: Failure, command: SimpleCommand, word: Word) -> Diagnosis | None:
    for length in range(min(len(word.raw) - 1, _MAX_PROGRAM_LENGTH), 1, -1):
        program, argument = word.raw[:length], word.raw[length:]
        if not is_plain(program) or not failure.is_runnable(program):
            continue
        cause, offset = _MISSING_SPACE_CAUSE.format(program), word.start + length
        is_arbitrary_word = program in _PROGRAMS_TAKING_ANY_WORD and len(argument) > 2
        if is_arbitrary_word or _is_program_argument(failure, command, program, argument):
            return failure.guess_replacement(cause, offset, offset, " ")
        from q.diagnosis.fixer.program_docs import accepts_subcommand

        if argument[0] == "-" and accepts_subcommand(failure, command, program, argument[1:]):
            return failure.guess_replacement(cause, offset, offset + 1, " ")
    return None


def _is_subcommand_argument(failure: Failure, command: SimpleCommand, subcommand: str, argument: str) -> bool:
    """Return True if there is evidence that `subcommand` accepts `argument`."""
    from q.diagnosis.fixer.program_docs import is_documented_option, read_subcommand_sets

    command_path = [command.program_name, subcommand]
    if command.path_exists(argument) or argument[0] in "'\"" or argument.startswith("--"):
        return True
    if argument[0] == "-":
        return len(argument) == 2 or is_documented_option(failure, command_path, argument)
    if subcommand in ("install", "run") and len(argument) > 2:
        return True
    if command.program_name == "git":
        from q.diagnosis.fixer.git_queries import list_refs, list_remotes

        if argument in list_refs(failure, command) or argument in list_remotes(failure, command):
            return True
    return len(argument) > 1 and any(argument in names for names in read_subcommand_sets(failure, command_path))


def _is_program_argument(failure: Failure, command: SimpleCommand, program: str, argument: str) -> bool:
    """Return True if there is evidence that `program` accepts `argument` as its first argument."""
    if program in _PROGRAMS_TAKING_A_PROGRAM and len(argument) > 1 and failure.is_runnable(argument):
        return True
    if (program in _PROGRAMS_TAKING_A_NUMBER and argument.isdigit()) or (program, argument) == ("ps", "aux"):
        return True
    if program in COMMON_PROGRAMS and (argument[0] in "~$'\"+" or command.path_exists(argument) or argument == "-"):
        return True
    from q.diagnosis.fixer.program_docs import accepts_subcommand, is_documented_option

    if argument[0] == "-":
        is_numeric_option = argument[1:].isdigit() and program in ("head", "tail", "kill")
        return is_numeric_option or is_documented_option(failure, [program], argument)
    return accepts_subcommand(failure, command, program, argument)
