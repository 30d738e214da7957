"""A directory where a file was expected, or a parent directory that does not exist yet."""

from __future__ import annotations

import os
from itertools import pairwise

from q.diagnosis.fixer.failure import Diagnosis, Failure
from q.shell_integration.shell_parser import SimpleCommand, Word, quote_word

_RECURSIVE_PROGRAMS = {"cp", "grep", "egrep", "fgrep", "rm", "scp", "rsync", "git rm"}
# Options that handle directories without -r: cp -a recurses, and rm -d removes only empty directories.
_DIRECTORY_OPTION_BY_PROGRAM = {"cp": "a", "rsync": "a", "rm": "d"}
_PROGRAMS_WRITING_ALL_OPERANDS = {"touch", "tee", "mkdir", "mkfifo"}
_PROGRAMS_WRITING_LAST_OPERAND = {"cp", "mv", "ln", "install", "rsync"}
_OUTPUT_OPTIONS = {
    *("-o", "-O", "-so", "-sLo", "-Lo", "-sSLo", "-fsSLo", "-out", "-keyout", "--output", "--output-document", "--out"),
    *("--outfile", "--output-file", "--log-file", "--logfile", "-coverprofile", "of"),
}
_OUTPUT_DIRECTORY_OPTIONS = {
    *("tar -C", "tar --directory", "unzip -d", "cp -t", "mv -t", "ln -t", "install -t", "cp --target-directory"),
    *("mv --target-directory", "curl --output-dir", "mktemp -p"),
}


def diagnose_command(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    return _diagnose_directory_operand(failure, command) or _diagnose_missing_parent(failure, command)


def _diagnose_directory_operand(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    program, program_word, operands = command.program_name, command.words[0], command.operand_words
    if program == "git" and operands:
        program, program_word, operands = f"git {operands[0].text}", operands[0], operands[1:]
    if program not in (*_RECURSIVE_PROGRAMS, "cat") or command.has_argument("rR", "--recursive", "--archive"):
        return None
    sources = operands[:-1] if program in ("cp", "scp", "rsync") else operands[1:] if "grep" in program else operands
    directory = next((word.text for word in sources if os.path.isdir(command.resolve_path(word.text))), None)
    if directory and (failure.may_be_caused_by(directory.rstrip("/")) or failure.may_be_caused_by(directory)):
        has_directory_option = command.has_argument(_DIRECTORY_OPTION_BY_PROGRAM.get(program, ""))
        if has_directory_option or failure.output_contains("permission denied"):
            return None
        if program == "cat":
            return _replace_cat_with_ls(failure, command, directory)
        cause = f"{directory} is a directory, so {program} needs -r."
        return failure.replace_span(cause, program_word.end, program_word.end, " -r")
    has_glob = program not in ("rm", "git rm", "cat") and any("*" in word.raw for word in sources)
    if has_glob and failure.output_contains("is a directory", "omitting directory"):
        cause = f"The pattern matches directories, so {program} needs -r."
        return failure.replace_span(cause, program_word.end, program_word.end, " -r")
    return None


def _replace_cat_with_ls(failure: Failure, command: SimpleCommand, directory: str) -> Diagnosis | None:
    program_word = command.words[0]
    if len(command.words) != 2 or len(failure.commands) != 1 or not program_word.typed:
        return None
    return failure.replace_span(f"{directory} is a directory.", program_word.start, program_word.end, "ls")


def _diagnose_missing_parent(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    if failure.output_contains("permission denied"):
        return None
    for word, directory in _list_destinations(command):
        if not directory or word.dynamic or command.path_exists(directory):
            continue
        is_reported = (
            failure.may_be_caused_by(word.text)
            or failure.find_lines(directory, "no such file", "not a directory")
            or failure.output_contains("failure writing", "renaming '", "destination directory does not exist")
        )
        is_reported = is_reported or failure.find_lines(
            os.path.normpath(command.resolve_path(word.text)), "no such file"
        )
        if is_reported and _can_create_directory(command, directory):
            return _correct_or_create_directory(failure, command, word, directory)
    return None


def _can_create_directory(command: SimpleCommand, directory: str) -> bool:
    """Return True if the nearest existing ancestor of `directory` is a directory."""
    ancestor = directory
    while ancestor and not command.path_exists(ancestor):
        ancestor = os.path.dirname(ancestor)
    return os.path.isdir(command.resolve_path(ancestor))


def _correct_or_create_directory(
    failure: Failure, command: SimpleCommand, word: Word, directory: str
) -> Diagnosis | None:
    from q.diagnosis.fixer.rules.missing_paths import correct_path
    from q.diagnosis.fixer.typos import TypoCost

    suffix = word.text[len(directory) :]
    if corrected_directory := correct_path(command, directory, is_directory=True, max_cost=TypoCost.OMISSION):
        path = corrected_directory + suffix
        if os.path.isfile(command.resolve_path(path)):
            return Diagnosis(f"There is no directory {directory}, and writing to {path} would overwrite it.")
        return failure.correct_word("directory for", word, path, is_target=True)
    if command.program_name == "mkdir" and word in command.words:
        cause = f"The directory {directory} does not exist, so mkdir needs -p."
        return failure.replace_span(cause, command.words[0].end, command.words[0].end, " -p")
    if word.raw.endswith(suffix) and set("'\"\\").isdisjoint(word.raw) and word.raw[0] != "-":
        source = word.raw.removesuffix(suffix)
    else:
        source = quote_word(f"./{directory}" if directory[0] == "-" else directory)
    return failure.prepend_command(f"The directory {directory} does not exist.", command, f"mkdir -p {source}")


def _list_destinations(command: SimpleCommand) -> list[tuple[Word, str]]:
    """Return each word that names a path to write, with the directory that must exist for it."""
    files = [word for operator, word in command.redirects if operator in (">", ">>", "&>", "&>>", ">|")]
    directories: list[Word] = []
    for word in _list_output_operands(command):
        (directories if _is_target_directory(command, word) else files).append(word)
    for option, value in _list_option_values(command):
        is_output = option in _OUTPUT_OPTIONS and command.program_name not in ("grep", "ssh", "unzip", "ls")
        if is_output or (command.program_name, option) in (("ssh-keygen", "-f"), ("pg_dump", "-f")):
            files.append(value)
        elif f"{command.program_name} {option}" in _OUTPUT_DIRECTORY_OPTIONS and not command.has_argument("c"):
            directories.append(value)
    return [
        *((word, os.path.dirname(word.text.rstrip("/"))) for word in files),
        *((word, word.text.rstrip("/")) for word in directories),
    ]


def _list_option_values(command: SimpleCommand) -> list[tuple[str, Word]]:
    """Return each word that may be an option, with the next word or the part after its `=`."""
    pairs = [(option.text, value) for option, value in pairwise(command.words) if option.text.startswith("-")]
    for word in command.words[1:]:
        option, equals_sign, value = word.text.partition("=")
        if equals_sign and word.typed and word.raw.startswith(f"{option}="):
            offset = len(option) + 1
            pairs.append((option, Word(word.start + offset, word.raw[offset:], value, dynamic=word.dynamic)))
    return pairs


def _list_output_operands(command: SimpleCommand) -> list[Word]:
    program, operands = command.program_name, command.operand_words
    if program == "git" and operands and operands[0].text == "mv":
        program, operands = "mv", operands[1:]
    if program in _PROGRAMS_WRITING_LAST_OPERAND and command.has_argument("t", "--target-directory"):
        return []
    if program in _PROGRAMS_WRITING_ALL_OPERANDS:
        return [] if program == "mkdir" and command.has_argument("p", "--parents") else operands
    if program in _PROGRAMS_WRITING_LAST_OPERAND and len(operands) > 1 and ":" not in operands[-1].text:
        # A number is an option's value, as in `install -m 644`.
        sources = [word for word in operands[:-1] if "*" not in word.raw and not word.text.isdigit()]
        is_symbolic_link = program == "ln" and command.has_argument("s")  # its target is relative to the link
        return operands[-1:] if is_symbolic_link or all(command.path_exists(word.text) for word in sources) else []
    if program in ("zip", "sqlite3") or (program == "tar" and command.has_argument("c", "--create")):
        return operands[:1]
    if program == "tar" and operands and operands[0] is command.words[1] and "c" in operands[0].text:  # tar czf
        return operands[1:2]
    return []


def _is_target_directory(command: SimpleCommand, destination: Word) -> bool:
    """Return True if `command` copies, moves or links its sources into the directory `destination`."""
    if command.program_name not in _PROGRAMS_WRITING_LAST_OPERAND:
        return destination.text.endswith("/")
    path_count = sum(not word.text.isdigit() for word in command.operand_words)
    return path_count > 2 or "*" in command.operand_words[0].raw or destination.text.endswith("/")
