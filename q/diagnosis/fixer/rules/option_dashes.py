"""A long option with one dash, or with a space after its dashes. The error message then names a different word."""

from __future__ import annotations

import re
from itertools import zip_longest

from q.diagnosis.fixer.failure import Diagnosis, Failure
from q.diagnosis.fixer.program_docs import (
    SINGLE_DASH_PROGRAMS,
    extract_options,
    get_command_path,
    is_documented_option,
    read_option_sets,
)
from q.shell_integration.shell_parser import SimpleCommand, Word

_USAGE_ERROR_PHRASES = (
    *("option", "usage", "help", "flag", "argument", "switch", "invalid", "no such file", "two dashes", "e: "),
)


def diagnose_command(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    words = [word for word in command.words[1:] if word.typed]
    for word, next_word in zip_longest(words, words[1:]):
        if word.raw in ("-", "--"):
            return _remove_space(failure, command, word, next_word) if next_word else None
        name = word.raw.partition("=")[0]
        is_candidate = failure.output_contains(*_USAGE_ERROR_PHRASES) and re.fullmatch("-[a-z][a-zA-Z0-9-]{2,}", name)
        if is_candidate and _needs_second_dash(failure, command, name):
            cause = f"The option -{name} starts with two dashes."
            return failure.guess_replacement(cause, word.start, word.start, "-")
    return None


def _needs_second_dash(failure: Failure, command: SimpleCommand, name: str) -> bool:
    long_option = f"-{name}"
    if failure.find_lines(long_option, "did you mean"):
        return True
    if command.program_name in SINGLE_DASH_PROGRAMS:
        return False
    if long_option in extract_options(failure.output):
        return True
    for options in read_option_sets(failure, get_command_path(command)):
        # `ls -all` is also a valid cluster, so it is corrected only if the error is about options.
        is_valid_cluster = len(name) < 6 and all(f"-{letter}" in options for letter in name[1:])
        if is_valid_cluster and not failure.output_contains("option", "usage"):
            return False
        if name in options or long_option in options:
            return name not in options
    return False


def _remove_space(failure: Failure, command: SimpleCommand, dashes: Word, name: Word) -> Diagnosis | None:
    if command.path_exists(name.text) or not (failure.find_lines(name.text) or failure.find_lines(dashes.raw)):
        return None
    option = dashes.raw + name.raw
    if not is_documented_option(failure, get_command_path(command), option):
        return None
    return failure.guess_replacement(f"There is a stray space in {option}.", dashes.end, name.start, "")
