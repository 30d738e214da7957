"""A subcommand or an option value that is not one of the program's choices."""

from __future__ import annotations

from itertools import chain

from q.diagnosis.fixer.failure import REJECTION_PHRASES, Diagnosis, Failure
from q.diagnosis.fixer.known_programs import INTERPRETERS
from q.diagnosis.fixer.printed_choices import (
    SUGGESTION_PHRASES,
    extract_choices,
    extract_listed_values,
    extract_suggested_names,
)
from q.diagnosis.fixer.program_docs import (
    PROGRAMS_WITH_SUBCOMMANDS,
    get_command_path,
    read_documented_words,
    read_subcommand_sets,
)
from q.diagnosis.fixer.subcommand_table import get_known_names, get_translation, list_synonyms
from q.diagnosis.fixer.typos import TypoCost, get_max_keyword_cost, rank_names, select_best_name
from q.shell_integration.shell_parser import SimpleCommand, Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from q.diagnosis.fixer.typos import Ranking

_INVALID_CHOICE_PHRASES = (
    *REJECTION_PHRASES,
    *SUGGESTION_PHRASES,
    *("is not a", "no such command", "no such sub", "named `", "not one of", 'command "'),
    *("requested command", "ambiguous command", "no command", "not a valid", "must be one of", "no such task"),
)
_GIT_REF_PHRASES = ("unknown revision", "invalid reference", "invalid upstream", "object name", "is not a commit")
_CHOICE_NOUNS = ("command", "operation", "verb", "object", "action", "token", "format", "mode", "value", "argument")
_USAGE_PHRASES = ("usage:", "need an action", "commands:")


def diagnose_command(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    words = [word for word in command.words[1:] if word.typed and _get_choice(word)]
    operands = [word for word in command.operand_words[:3] if word in words]
    is_repeated = operands and operands[0].text == command.program_name
    if is_repeated and failure.output_contains(*_INVALID_CHOICE_PHRASES, *_USAGE_PHRASES):
        cause = f"{command.program_name} was typed twice."
        return failure.guess_replacement(cause, command.words[0].end, operands[0].end, "")
    # Git also calls a missing ref or file "unknown" or "invalid". Only reflog takes a subcommand in that position.
    if failure.output_contains(*_GIT_REF_PHRASES) and command.argument_texts[:1] != ["reflog"]:
        return None
    if rejected_word := _find_rejected_word(failure, words):
        return _diagnose_rejected_word(failure, command, rejected_word, operands)
    if option_value := _find_rejected_value(failure, command):
        return _correct_choice(failure, command, option_value, is_reported=True)
    return _diagnose_unreported(failure, command, [word for word in operands if not command.path_exists(word.text)])


def _diagnose_rejected_word(
    failure: Failure, command: SimpleCommand, word: Word, operands: list[Word]
) -> Diagnosis | None:
    if diagnosis := _correct_choice(failure, command, word, is_reported=True):
        return diagnosis
    # Go names the parent of the unknown subcommand, and other programs name the arguments that follow it too.
    is_parent = bool(get_known_names([command.program_name, word.text]))
    other_words = operands[:2] if is_parent else [operand for operand in operands if operand.start < word.start]
    if diagnosis := _correct_first_unlisted(failure, command, other_words):
        return diagnosis
    from q.diagnosis.fixer.rules.foreign_verbs import swap_verb_and_object

    return swap_verb_and_object(failure, command)


def _find_rejected_value(failure: Failure, command: SimpleCommand) -> Word | None:
    """Return the value of an option that the error message names in place of that value."""
    for option, value in zip(command.words[1:], command.words[2:], strict=False):
        is_pair = option.text.startswith("-") and value.typed and _get_choice(value)
        if not is_pair:
            continue
        if failure.find_lines(option.text, "invalid choice", "invalid value", "must be"):
            return value
        # The message may use the long spelling of a short option.
        is_choice_error = failure.output_contains("must be", "invalid choice") and not failure.find_lines(value.text)
        if is_choice_error and rank_names(value.text, extract_listed_values(failure.output), TypoCost.OMISSION):
            return value
    return None


def _diagnose_unreported(failure: Failure, command: SimpleCommand, operands: list[Word]) -> Diagnosis | None:
    """Find an invalid subcommand among `operands` when the error message rejects none of them by name."""
    has_rejection = failure.output_contains(*REJECTION_PHRASES, "requested command")
    if (failure.output_contains(*_USAGE_PHRASES) and not has_rejection) or failure.output_contains("invalid choice,"):
        unlisted_words = [word for word in operands if not failure.find_lines(word.text)]
        diagnoses = (_correct_choice(failure, command, word, is_reported=False) for word in unlisted_words)
        return next(filter(None, diagnoses), None)
    if not operands or operands[0] is not command.operand_words[0]:
        return None
    if has_rejection and get_known_names([command.program_name, operands[0].text]):
        return _correct_first_unlisted(failure, command, operands[:2])
    if command.program_name not in PROGRAMS_WITH_SUBCOMMANDS:
        return None
    # Some programs reject the options of an unknown subcommand instead. Git's list of subcommands is complete, so
    # its message need not be in English.
    is_git_error = (
        command.program_name == "git" and 1 in failure.statuses and failure.may_be_caused_by(operands[0].text)
    )
    return _correct_first_unlisted(failure, command, operands[:1]) if is_git_error or has_rejection else None


def _find_rejected_word(failure: Failure, words: list[Word]) -> Word | None:
    """Return the quoted word, or else the last: "unknown command: docker container lss" names valid words too."""
    messages = {word: " ".join(failure.find_lines(_get_choice(word), *_INVALID_CHOICE_PHRASES)) for word in words}
    quoted_words = [word for word in words if any(quote + _get_choice(word) in messages[word] for quote in "'\"`‘")]
    return next(reversed(quoted_words or [word for word in words if messages[word]]), None)


def _get_choice(word: Word) -> str:
    """Return the operand `word` or the value of `--option=value`, or "" if it cannot be the name of a choice."""
    text = word.text.partition("=")[2] if word.text.startswith("-") else word.text
    return text if len(text) > 1 and text[0].isalpha() and " " not in text else ""


def _get_parent_path(command: SimpleCommand, word: Word) -> list[str]:
    """Return the program and the subcommands that precede `word`."""
    program, *subcommands = get_command_path(command)
    earlier_operands = [operand.text for operand in command.operand_words if operand.start < word.start]
    return [program, *(name for name in subcommands if name in earlier_operands)]


def _correct_choice(failure: Failure, command: SimpleCommand, word: Word, *, is_reported: bool) -> Diagnosis | None:
    typed, command_path = _get_choice(word), _get_parent_path(command, word)
    is_subcommand = word in command.operand_words
    is_verb = list_synonyms(typed) or get_translation(command_path, typed) is not None
    if is_verb and is_subcommand:
        from q.diagnosis.fixer.rules import foreign_verbs

        diagnosis = foreign_verbs.swap_verb_and_object(failure, command) if len(command_path) == 1 else None
        if diagnosis := diagnosis or foreign_verbs.translate_verb(failure, command, word, command_path):
            return diagnosis
    if failure.output_contains("ambiguous command", "is ambiguous"):  # an abbreviation of several choices is not a typo
        return None
    choices, ranking = _rank_choices(failure, command_path, typed, is_subcommand)
    if typed in choices:
        return None
    if is_verb:  # `remove` is not a typo for `remote`, but `log` can be one for `logs`
        ranking = [(cost, name) for cost, name in ranking if name.startswith(typed)]
    # In `git add.` the dot is an argument, not a typo.
    if is_reported and is_subcommand and (not ranking or ranking[0][0] > TypoCost.ADJACENT_KEY):
        from q.diagnosis.fixer.rules.spacing import diagnose_subcommand_spacing

        if diagnosis := diagnose_subcommand_spacing(failure, command, word, choices):
            return diagnosis
    if not ranking and not is_verb and len(typed) > 3 and failure.find_lines(typed, *_CHOICE_NOUNS):
        max_cost = TypoCost.REPETITION if len(typed) < 7 else TypoCost.OMISSION
        ranking = rank_names(typed, filter(str.islower, read_documented_words(failure, command_path)), max_cost)
    # utf-16 is not a typo for utf-32.
    correction = select_best_name([(cost, name) for cost, name in ranking if _sort_digits(name) == _sort_digits(typed)])
    correction = correction or (_complete_name(failure, command_path, typed) if is_reported else None)
    if not correction:
        return None
    if " " in correction and is_subcommand:
        cause = f"{command.program_name} suggests {correction}."
        return failure.guess_replacement(cause, word.start, word.end, correction)
    kind = _describe_word_role(failure, command, word, command_path)
    return failure.correct_word(kind, word, word.text.removesuffix(typed) + correction)


def _describe_word_role(failure: Failure, command: SimpleCommand, word: Word, command_path: list[str]) -> str:
    """Return the noun for the rejected `word` in a cause, such as "git command" or "--env value"."""
    if word not in command.operand_words:
        return "choice"
    previous_text = command.words[command.words.index(word) - 1].text
    follows_option = previous_text.startswith("-") and "=" not in previous_text
    # The option may also be a flag that precedes a subcommand, which the message then calls a command.
    if follows_option and not failure.find_lines(word.text, "command"):
        is_named = failure.find_lines(previous_text, word.text.lower(), "invalid", "must be")
        return f"{previous_text} value" if is_named else "choice"
    script = command.operand_words[0]
    if command_path[0].rstrip("0123456789.") in INTERPRETERS and script is not word:
        return f"{script.text} argument"
    return f"{' '.join(command_path)} command"


def _complete_name(failure: Failure, command_path: list[str], typed: str) -> str | None:
    """Return the only offered name that `typed` abbreviates, is abbreviated by, or is the last word of."""
    names = extract_suggested_names(failure.output, command_path) or extract_listed_values(failure.output)
    lowercase_name = typed.lower()
    matches = [
        name
        for name in names - {typed, *command_path}
        if name.lower().startswith(lowercase_name)
        or name.endswith(f" {typed}")
        or (len(name) > 2 and typed.isalpha() and len(typed) > len(name) + 3 and lowercase_name.startswith(name))
    ]
    is_unique = len(matches) == 1 and len(typed) > 2 and _sort_digits(matches[0]) == _sort_digits(typed)
    return matches[0] if is_unique else None


def _sort_digits(name: str) -> list[str]:
    return sorted(filter(str.isdigit, name))


def _rank_choices(
    failure: Failure, command_path: list[str], typed: str, is_subcommand: bool
) -> tuple[set[str], Ranking]:
    """Return the known choices and their ranking. Sources are read until one has `typed` or a low-cost match."""
    # The program's own suggestions are accepted at a higher cost.
    choices = extract_suggested_names(failure.output, command_path) - {typed}
    ranking = rank_names(typed, choices, TypoCost.TWO_EDITS if len(typed) > 4 else TypoCost.SUBSTITUTION)
    if ranking and ranking[0][0] <= TypoCost.REPETITION:
        return choices, ranking
    printed_choices = extract_choices(failure.output, command_path)
    if failure.output_contains(" or '", ' or "'):
        printed_choices |= extract_listed_values(failure.output)
    printed_choices -= {typed, *command_path}
    for names in chain([printed_choices], read_subcommand_sets(failure, command_path) if is_subcommand else ()):
        choices |= names
        ranking = sorted({*ranking, *rank_names(typed, names, get_max_keyword_cost(typed))})
        if typed in names or (ranking and ranking[0][0] <= TypoCost.OMISSION):
            break
    return choices, ranking


def _correct_first_unlisted(failure: Failure, command: SimpleCommand, words: list[Word]) -> Diagnosis | None:
    """Correct the first of `words` that is not a documented subcommand, whichever word the error names."""
    for word in words:
        command_path = _get_parent_path(command, word)
        subcommands: set[str] = set()
        for names in read_subcommand_sets(failure, command_path):
            subcommands |= names
            if word.text in names or rank_names(word.text, names, TypoCost.REPETITION):
                break
        if word.text in subcommands:
            continue
        if list_synonyms(word.text):
            from q.diagnosis.fixer.rules.foreign_verbs import translate_verb

            return translate_verb(failure, command, word, command_path)
        max_cost = TypoCost.INSERTION if len(word.text) > 3 else TypoCost.OMISSION
        correction = select_best_name(rank_names(word.text, subcommands, max_cost))
        return failure.correct_word(f"{command.program_name} command", word, correction) if correction else None
    return None
