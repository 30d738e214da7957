"""A file name or a pattern that needs quotes to reach the program as one literal argument."""

from __future__ import annotations

import os
from itertools import pairwise

from q.diagnosis.fixer.failure import Diagnosis, Failure
from q.shell_integration.shell_parser import SimpleCommand, Word, is_plain, quote_word

_MAX_WORDS_PER_NAME = 10
_MAX_WORDS_CHECKED = 40
_PATTERN_OPTIONS = ("-name", "-iname", "-path", "-ipath", "--include", "--exclude")


def diagnose_command(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    if failure.is_output_captured and not failure.output:
        return None
    words = [word for word in command.words + [target for _, target in command.redirects] if word.typed]
    for word in words[:_MAX_WORDS_CHECKED]:
        if word.raw[0] not in "'\"-" and (diagnosis := _quote_existing_path(failure, command, word)):
            return diagnosis
    return _quote_pattern(failure, command) or _quote_corrected_path(failure, command)


def _quote_existing_path(failure: Failure, command: SimpleCommand, word: Word) -> Diagnosis | None:
    """Quote the longest existing path that starts at `word` in the raw line, where the shell may have seen syntax."""
    tilde_prefix, base_directory = ("~/", failure.env.home_directory) if word.raw.startswith("~/") else ("", "")
    end_offsets = [offset for offset, char in enumerate(failure.line + " ") if char in " ;|" and offset >= word.end]
    for end in reversed(end_offsets[:_MAX_WORDS_PER_NAME]):
        path = failure.line[word.start + len(tilde_prefix) : end]
        was_passed_intact = end == word.end and word.text.endswith(path)
        if is_plain(path) or was_passed_intact or not command.path_exists(os.path.join(base_directory, path)):
            continue
        # `cat a b` may mean two files, even if a file "a b" exists.
        if " " not in path or command.program_name == "cd" or not all(map(command.path_exists, path.split())):
            cause = f"The name {quote_word(path)} needs quotes."
            return failure.replace_span(cause, word.start, end, tilde_prefix + quote_word(path))
    return None


def _quote_corrected_path(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    """Treat all operands as one path that contains spaces and a typo."""
    words = command.operand_words
    if command.program_name not in ("cd", "cat", "ls", "less") or len(words) < 2:
        return None
    path = failure.line[words[0].start : words[-1].end]
    if path != " ".join(word.text for word in words) or any(command.path_exists(word.text) for word in words):
        return None
    from q.diagnosis.fixer.rules.missing_paths import correct_path
    from q.diagnosis.fixer.typos import TypoCost

    correction = correct_path(command, path, is_directory=command.program_name == "cd", max_cost=TypoCost.OMISSION)
    if not correction or correction[0] == "-":
        return None
    cause = f"The closest name is {quote_word(correction)}, which needs quotes."
    return failure.guess_replacement(cause, words[0].start, words[-1].end, quote_word(correction), is_target=True)


def _quote_pattern(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    if not failure.output_contains("no matches found", "paths must precede expression"):
        return None
    for previous_word, word in pairwise(command.words):
        if not word.typed or word.raw != word.text or word.dynamic or set("*?[").isdisjoint(word.raw):
            continue
        is_pattern = previous_word.text in _PATTERN_OPTIONS or word.text.startswith(_PATTERN_OPTIONS)
        # A URL, a remote path or package[extra] is not meant to match local files.
        is_literal = failure.find_lines(word.text) and (":" in word.text or word.text.endswith("]"))
        if is_pattern or is_literal:
            cause = f"The shell treated {word.raw} as a glob pattern."
            return failure.guess_replacement(cause, word.start, word.end, quote_word(word.text), is_target=True)
    return None
