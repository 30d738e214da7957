"""A path that does not exist, and is a typo for one that does."""

from __future__ import annotations

import os

from q.diagnosis.files import list_directory
from q.diagnosis.fixer.failure import Diagnosis, Failure
from q.diagnosis.fixer.known_programs import INTERPRETERS
from q.diagnosis.fixer.typos import TypoCost, correct_name, generate_single_edits
from q.shell_integration.shell_parser import SimpleCommand, Word, quote_word

_MISSING_PATH_PHRASES = (
    *("no such file", "not found", "cannot find", "can't find", "couldn't find", "could not find", "not exist"),
    *("cannot open", "can't open", "could not open", "unable to open", "unable to access", "cannot access"),
    *("can't cd", "did not match", "can't read", "cannot read", "could not read", "failed to read", "enoent"),
    *("no matches found", "path not in the working tree", "name not matched", "doesn't exist", "can't stat"),
    *("no such path", "failed to open", "error opening"),
)
# Every operand of these programs must exist, so a missing one is the error even if the message is not in English.
_PROGRAMS_READING_ALL_OPERANDS = {
    *("cd", "pushd", "cat", "ls", "less", "more", "head", "tail", "wc", "stat", "du", "diff", "cmp", "tac", "nl"),
}
_KNOWN_EXTENSIONS = """
    bak c cc conf cpp cs css csv db doc docx gif go gz h hpp htm html ini jar java jpeg jpg js json jsonl jsx less lock
    log md mjs o out pdf php pl png py pyc pyi rb rs sass scss sh so sql svg tar tgz toml ts tsv tsx txt xls xlsx xml xz
    yaml yml zip
"""
_EQUIVALENT_EXTENSIONS = ({"yml", "yaml"}, {"jpg", "jpeg"}, {"htm", "html"})
_LARGE_DIRECTORY_BYTES = 200_000  # about 5,000 entries


def diagnose_command(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    input_files = [word for operator, word in command.redirects if operator == "<"]
    for word in command.words + input_files:
        option, equals_sign, value = word.text.partition("=")
        path = value if equals_sign and option.startswith("-") else word.text
        if word.dynamic or not path or path[0] == "-" or command.path_exists(path):
            continue
        is_program = word is command.words[0]
        if is_program and ("/" not in path or not failure.failed_to_start(command)):
            continue
        if not _is_reported_missing(failure, command, word, path):
            continue
        correction = correct_path(
            command, path, is_directory=command.program_name in ("cd", "pushd") or path.endswith("/")
        )
        if not correction and path[0] == "/" and not is_program and command.path_exists(path[1:]):
            correction = path[1:]
        if correction:
            kind = "directory" if os.path.isdir(command.resolve_path(correction)) else "file"
            return failure.correct_word(kind, word, word.text.removesuffix(path) + correction, is_target=True)
        if diagnosis := _locate_nearby(failure, command, word):
            return diagnosis
    return None


def _locate_nearby(failure: Failure, command: SimpleCommand, word: Word) -> Diagnosis | None:
    """Find the relative path `word` under the same name in a parent directory or a subdirectory."""
    is_script = word is command.words[0] or _is_script_operand(command, word)
    is_cd = command.program_name in ("cd", "pushd")
    is_file_name = "." in word.text.lstrip(".") or "/" in word.text or command.program_name in ("cat", "source", ".")
    if word.raw != word.text or word.text[0] in "/-" or not (is_script or is_cd or is_file_name):
        return None
    if command.program_name == "git" or (
        command.program_name in ("cp", "mv", "ln") and word is command.operand_words[-1]
    ):
        return None
    from q.diagnosis.fixer.nearby_directories import find_nearby_directory

    has_type = os.path.isdir if is_cd else os.path.isfile
    directory = find_nearby_directory(
        command.directory, failure.env.home_directory, lambda path: has_type(os.path.join(path, word.text))
    )
    if not directory:
        return None
    cause, offset = f"{word.text} is in {directory}.", command.pipeline_start
    has_local_operand = any(command.path_exists(operand.text) for operand in command.operand_words)
    # A script usually expects to run in its own project's directory.
    if is_script and command.program_name not in ("source", ".") and not has_local_operand:
        return failure.guess_replacement(cause, offset, offset, f"cd {quote_word(directory)} && ", is_target=True)
    path = quote_word(os.path.join(directory, word.text.removeprefix("./")))
    return failure.guess_replacement(cause, word.start, word.end, path, is_target=True)


def _is_script_operand(command: SimpleCommand, word: Word) -> bool:
    return command.program_family in {*INTERPRETERS, "source", "."} and command.words[1:2] == [word]


def correct_path(
    command: SimpleCommand, path: str, *, is_directory: bool, max_cost: int = TypoCost.TWO_TYPOS
) -> str | None:
    """Return `path` with each missing component corrected, or None if one has no unambiguous correction."""
    components = path.split("/")
    for index, component in enumerate(components):
        if not set("*?[{").isdisjoint(component):
            break
        if not component or command.path_exists("/".join(components[: index + 1])):
            continue
        parent_directory = command.resolve_path("/".join([*components[:index], ""]))
        correction = _correct_entry(parent_directory, component, is_directory or index < len(components) - 1, max_cost)
        if not correction:
            return None
        components[index] = correction
    corrected_path = "/".join(components)
    return None if corrected_path == path else corrected_path


def _is_reported_missing(failure: Failure, command: SimpleCommand, word: Word, path: str) -> bool:
    is_script = _is_script_operand(command, word)
    must_exist = is_script or command.program_name in _PROGRAMS_READING_ALL_OPERANDS or word not in command.words[1:]
    if must_exist and failure.may_be_caused_by(path):
        return True
    # Programs often print the absolute path, or print it on the line before the reason.
    if any(failure.find_lines(spelling, *_MISSING_PATH_PHRASES) for spelling in {path, os.path.normpath(path)}):
        return True
    return ("." in path or "/" in path) and failure.output_contains("no such file") and bool(failure.find_lines(path))


def _correct_entry(directory: str, name: str, is_directory: bool, max_cost: int) -> str | None:
    """Return the entry of `directory` that `name` is a typo for, or that is `name` plus an extension."""

    def is_eligible(entry: str) -> bool:
        has_expected_type = not is_directory or os.path.isdir(os.path.join(directory, entry))
        return has_expected_type and not _has_different_format(name, entry)

    # Probing every single edit is much faster than listing a large directory.
    if os.path.isdir(directory) and os.path.getsize(directory) > _LARGE_DIRECTORY_BYTES and len(name) < 256:
        prefix = os.path.join(directory, "")
        existing_edits = [edit for edit in generate_single_edits(name) if os.access(prefix + edit, os.F_OK)]
        if correction := correct_name(name, existing_edits, max_cost, is_eligible):
            return correction
    entries = list_directory(directory)
    correction = correct_name(name, entries, max_cost, is_eligible)
    if correction or is_directory:
        return correction
    stem = f"{name}."
    entries_with_stem = [entry for entry in entries if entry.startswith(stem)]
    may_lack_extension = "." not in name or name.endswith(".tar")
    return entries_with_stem[0] if len(entries_with_stem) == 1 and may_lack_extension else None


def _has_different_format(name: str, entry: str) -> bool:
    """Return True for two well-known, different extensions: main.c is not a typo for main.h."""
    extensions = {os.path.splitext(file_name)[1][1:].lower() for file_name in (name, entry)}
    is_different = len(extensions) == 2 and extensions not in _EQUIVALENT_EXTENSIONS
    return is_different and extensions <= set(_KNOWN_EXTENSIONS.split())
