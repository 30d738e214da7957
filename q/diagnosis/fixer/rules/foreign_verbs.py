"""A subcommand that is spelled correctly, but belongs to another tool or comes after its object."""

from __future__ import annotations

from itertools import chain

from q.diagnosis.fixer.failure import Diagnosis, Failure
from q.diagnosis.fixer.printed_choices import extract_choices, extract_suggested_names
from q.diagnosis.fixer.program_docs import read_subcommand_sets
from q.diagnosis.fixer.subcommand_table import get_translation, list_synonyms
from q.shell_integration.shell_parser import SimpleCommand, Word

# These take a verb and then an arbitrary name. In other tools the second word must be a subcommand of the first.
_VERB_FIRST_PROGRAMS = ("systemctl", "kubectl", "apt", "apt-get", "brew", "dnf", "pip", "pip3", "snap")


def translate_verb(failure: Failure, command: SimpleCommand, word: Word, command_path: list[str]) -> Diagnosis | None:
    """Replace the rejected subcommand `word` with the one that `command_path` has for the same action."""
    translation, synonyms = get_translation(command_path, word.text), list_synonyms(word.text)
    if translation is None and synonyms:
        printed_names = extract_suggested_names(failure.output, command_path) | extract_choices(
            failure.output, command_path
        )
        for names in chain([printed_names - {word.text}], read_subcommand_sets(failure, command_path)):
            if word.text in names:
                return None
            if translation := next((synonym for synonym in synonyms if synonym in names), None):
                break
    # `docker list images` and `uv install` without a package need more than another verb.
    has_object = word is not command.operand_words[-1]
    if not translation or (translation, has_object) in (("ps", True), ("add", False), ("install --upgrade", False)):
        return None
    cause = f"{' '.join(command_path)} calls this {translation}, not {word.text}."
    return failure.guess_replacement(cause, word.start, word.end, translation)


def swap_verb_and_object(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    """Correct `systemctl nginx status` and `gh list pr`."""
    if len(command.operand_words) < 2 or not all(word.typed for word in command.operand_words[:2]):
        return None
    first, second = command.operand_words[:2]

    def is_subcommand(name: str, *parent_names: str) -> bool:
        return name in next(filter(None, read_subcommand_sets(failure, [command.program_name, *parent_names])), ())

    if not second.text.isalpha() or not is_subcommand(second.text) or is_subcommand(first.text):
        return None
    if command.program_name not in _VERB_FIRST_PROGRAMS and not is_subcommand(first.text, second.text):
        return None
    diagnosis = failure.swap_words(f"{second.text} comes before {first.text}.", first, second)
    return failure.withhold_destructive_fix(diagnosis)
