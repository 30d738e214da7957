"""Correct arguments in an order or a syntax that a well-known program does not accept."""

from __future__ import annotations

import os

from q.diagnosis.fixer.failure import Diagnosis, Failure
from q.shell_integration.shell_parser import SimpleCommand, Word, quote_word

_SERVICE_ACTIONS = ("start", "stop", "restart", "reload", "status")
_UNEXPECTED_PACKAGE_PHRASES = (
    "no arguments expected",
    "was called with arguments",
    "unrecognized arguments",
    "replaced with `add`",
)


def diagnose_command(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    operands = command.operand_words
    if not operands or not all(word.typed for word in operands):
        return None
    first, last = operands[0], operands[-1]
    if command.program_name == "cd" and command.argument_texts == [".", "."]:
        return failure.replace_span("There is a stray space between the dots.", first.end, last.start, "")
    if command.program_name in ("export", "alias") and len(operands) == 3 and operands[1].raw == "=":
        return failure.replace_span("An assignment has no spaces around =.", first.end, last.start, "=")
    if command.program_name in ("cd", "pushd"):
        return _enter_parent_directory(failure, command, last)
    if command.program_name == "service" and len(operands) == 2 and first.text in _SERVICE_ACTIONS:
        return failure.swap_words("service takes the action last.", first, last)
    # Yarn's own suggestion translates --save-dev, but drops other options.
    has_add_subcommand = command.program_name in ("poetry", "bundle", "pdm", "yarn") and " --save" not in failure.line
    if has_add_subcommand and failure.output_contains(*_UNEXPECTED_PACKAGE_PHRASES):
        return _add_packages(failure, command)
    if (command.program_name, first.text) == ("npm", "ci") and failure.output_contains("with an existing package-lock"):
        cause = "There is no package-lock.json yet."
        return (
            failure.replace_span(cause, first.start, first.end, "install")
            if command.path_exists("package.json")
            else None
        )
    if command.program_name == "java":
        return _diagnose_java_operand(failure, first)
    return _add_requirement_option(failure, command, last)


def _enter_parent_directory(failure: Failure, command: SimpleCommand, word: Word) -> Diagnosis | None:
    if "/" not in word.raw.removeprefix("./") or not os.path.isfile(command.resolve_path(word.text)):
        return None
    has_quotes = word.raw[-1] in "'\""
    directory = quote_word(os.path.dirname(word.text)) if has_quotes else word.raw.rpartition("/")[0] or "/"
    return failure.guess_replacement(f"{word.text} is a file.", word.start, word.end, directory, is_target=True)


def _add_packages(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    """Correct `install PACKAGE` for tools whose `install` only reads the project's file."""
    subcommand = command.operand_words[0]
    if subcommand.text != "install" or len(command.operand_words) < 2 or not command.words[-1].typed:
        return None
    arguments = failure.line[subcommand.end : command.words[-1].end]
    cause = f"{command.program_name} installs a new package with add."
    return failure.replace_span(cause, subcommand.start, command.words[-1].end, f"add{arguments}")


def _diagnose_java_operand(failure: Failure, word: Word) -> Diagnosis | None:
    if not failure.find_lines(word.text, "main class"):
        return None
    if word.raw.endswith(".class"):
        return failure.replace_span("java takes a class name, not a file name.", word.end - len(".class"), word.end, "")
    if word.raw.endswith(".jar"):
        return failure.replace_span("java needs -jar to run an archive.", word.start, word.start, "-jar ")
    return None


def _add_requirement_option(failure: Failure, command: SimpleCommand, word: Word) -> Diagnosis | None:
    is_requirements_file = word.text.endswith(".txt") and command.path_exists(word.text)
    lacks_option = "install" in command.argument_texts and not command.has_argument("r", "--requirement")
    if is_requirements_file and lacks_option and failure.find_lines(word.text, "requirement"):
        return failure.replace_span("pip needs -r to read a requirements file.", word.start, word.start, "-r ")
    return None
