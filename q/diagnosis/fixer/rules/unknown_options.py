"""An option that the program rejects as unknown."""

from __future__ import annotations

import os

from q.diagnosis.fixer.failure import REJECTION_PHRASES, Diagnosis, Failure
from q.shell_integration.shell_parser import SimpleCommand, Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from q.diagnosis.fixer.typos import Ranking


def diagnose_command(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    if not failure.output_contains(*REJECTION_PHRASES, "usage:"):
        return None
    for receiver in (command.wrapper_command, command):
        for word in receiver.words[1:]:
            option = word.text.partition("=")[0]
            is_long_option = word.typed and option.startswith("-") and len(option.lstrip("-")) > 1
            is_rejected = is_long_option and _is_rejected(failure, receiver, option)
            if is_rejected and (diagnosis := _correct_option(failure, receiver, word, option)):
                return diagnosis
    return None


def _is_rejected(failure: Failure, command: SimpleCommand, option: str) -> bool:
    name = option.lstrip("-")
    if any(failure.find_lines(spelling, *REJECTION_PHRASES) for spelling in (option, f"-{name}")):
        # "invalid argument 'x' for '--color'" rejects the value.
        return not failure.find_lines(option, "invalid choice", "invalid value", " for ‘", " for '")
    if any("option" in line or "flag" in line for line in failure.find_lines(name, *REJECTION_PHRASES)):
        return True
    # Some programs print their usage without naming the invalid option.
    if not option.startswith("--") or not failure.output_contains("usage:") or failure.output_contains(option.lower()):
        return False
    arguments = (argument.lstrip("-") for argument in command.argument_texts)
    return not any(len(argument) > 1 and failure.find_lines(argument, *REJECTION_PHRASES) for argument in arguments)


def _correct_option(failure: Failure, command: SimpleCommand, word: Word, option: str) -> Diagnosis | None:
    from q.diagnosis.fixer.typos import TypoCost, select_best_name

    known_options: set[str] = set()
    ranking: Ranking = []
    for options in _read_candidate_sets(failure, command, word, option):
        known_options |= options
        ranking = _rank_options(option, known_options)
        if ranking and ranking[0][0] <= TypoCost.OMISSION:
            break
    correction = select_best_name(ranking)
    # A documented option that was rejected is in the wrong position, or belongs to another version.
    if not correction or (option in known_options and ranking[0][0]) or not word.raw.startswith(option):
        return None
    cause = f"{command.program_name} has no option {option}; the closest is {correction}."
    return failure.guess_replacement(cause, word.start, word.start + len(option), correction)


def _rank_options(option: str, known_options: set[str]) -> Ranking:
    """Rank the `known_options` that have as many dashes as `option`, or else those with the other dash count."""
    from q.diagnosis.fixer.typos import TypoCost, get_max_keyword_cost, rank_names

    name = option.lstrip("-")
    typed_dashes, other_dashes = ("--", "-") if option.startswith("--") else ("-", "--")
    if other_dashes + name in known_options:
        return [(0, other_dashes + name)]
    # A few letters after one dash may be a cluster such as -lahx rather than a mistyped long option.
    max_cost = get_max_keyword_cost(option) if typed_dashes == "--" or len(name) > 4 else TypoCost.OMISSION
    for dashes in (typed_dashes, other_dashes) if len(name) > 3 else (typed_dashes,):
        names = [known.lstrip("-") for known in known_options if known == dashes + known.lstrip("-")]
        names = [known_name for known_name in names if len(known_name) > 1]
        # A single edit outranks any two, and needs no edit distance library.
        if ranking := rank_names(name, names, min(max_cost, TypoCost.OMISSION)) or rank_names(name, names, max_cost):
            return [(cost, dashes + known_name) for cost, known_name in ranking]
    return []


def _read_candidate_sets(failure: Failure, command: SimpleCommand, word: Word, option: str) -> Iterator[set[str]]:
    """Yield the options in the output, then in the script's source, then in the program's documentation."""
    from q.diagnosis.files import read_text_file
    from q.diagnosis.fixer.program_docs import extract_options, find_script_path, get_command_path, read_option_sets

    # The error message repeats the option, sometimes with only one dash.
    rejected_spellings = {option}
    if failure.find_lines(single_dash_option := "-" + option.lstrip("-"), *REJECTION_PHRASES):
        rejected_spellings.add(single_dash_option)
    from q.diagnosis.fixer.printed_choices import extract_suggested_names

    # pnpm prints its suggestion without dashes.
    suggested_names = (
        extract_suggested_names(failure.output, [command.program_name]) if option.startswith("--") else set()
    )
    printed_options = extract_options(failure.output) | {f"--{name}" for name in suggested_names if " " not in name}
    yield printed_options - rejected_spellings
    script_path = find_script_path(failure, command, word)
    if script_path:
        yield extract_options(read_text_file(command.resolve_path(script_path)))
    # The options after `python3 tool.py` belong to the script, not to Python.
    if not script_path or os.path.basename(script_path) == command.program_name:
        yield from read_option_sets(failure, get_command_path(command))
