"""Operands in the wrong order, as shown by which of them exist on disk."""

from __future__ import annotations

import os
import re

from q.diagnosis.fixer.failure import Diagnosis, Failure
from q.shell_integration.shell_parser import SimpleCommand, Word

# Programs that take an expression and then files, each with a pattern that the expression must match.
_NOT_A_FILE_NAME = r"(?![\w./~-]*(?:/|\w\.(?:\w{1,3}|conf|html|java|json|toml|yaml)$)).+"
_EXPRESSION_PATTERNS = {
    **dict.fromkeys(("grep", "egrep", "fgrep", "zgrep", "rg", "ag", "ack"), _NOT_A_FILE_NAME),
    "sed": r"[sy](\W).*\1.*\1.*|[\d$/].*[pdq]",
    **dict.fromkeys(("awk", "gawk", "mawk"), r".*[{$].*|/.+/|N[RF]\b.*"),
    **dict.fromkeys(("jq", "yq"), r"\.(?!\.?/).*|keys|length|.*[|(\[{].*"),
    "chmod": r"[0-7]{3,4}|[ugoa]*[+=-][rwxXst]+(?:,.+)?",
    **dict.fromkeys(("chown", "chgrp"), r"[\w$-]*(?::[\w$-]*)?"),
}
_ARCHIVE_NAME_PATTERN = r".+\.(?:tar(?:\.\w+)?|tgz|tbz2?|txz|zip|jar)"
_TEMPLATE_NAME_PATTERN = r"[._-](?:example|sample|template|dist|default)\b"


def diagnose_command(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    if len(command.operand_words) < 2 or not all(word.typed for word in command.words[1:]):
        return None
    if command.program_name in _EXPRESSION_PATTERNS:
        return _move_files_last(failure, command)
    if command.program_name in ("tar", "zip"):
        return _move_archive_first(failure, command)
    if command.program_name == "find":
        return _move_start_directory_first(failure, command)
    first, last = command.operand_words[-2:]
    if _are_reversed(failure, command, first, last):
        return failure.swap_words(f"{first.text} and {last.text} are in the wrong order.", first, last)
    return None


def _matches_files(command: SimpleCommand, word: Word) -> bool:
    if "*" not in word.raw or word.raw != word.text:
        return command.path_exists(word.text)
    import glob

    return next(glob.iglob(word.text, root_dir=command.directory), None) is not None


def _are_reversed(failure: Failure, command: SimpleCommand, first: Word, last: Word) -> bool:
    if len(command.operand_words) > 2 or command.path_exists(first.text) or not command.path_exists(last.text):
        return False
    if command.program_name == "ln":
        # An existing link is more likely to be the one that the user wants to change.
        is_link = os.path.islink(command.resolve_path(last.text))
        return not is_link and (failure.may_be_caused_by(last.text) or failure.may_be_caused_by(first.text))
    is_template = command.program_name == "cp" and re.sub(_TEMPLATE_NAME_PATTERN, "", last.text) == first.text
    return is_template and failure.may_be_caused_by(first.text)


def _move_files_last(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    *earlier_operands, expression = command.operand_words
    files = [word for word in earlier_operands if not word.text.isdigit()]  # a number is an option's value
    if not files or command.has_argument("ef" if command.program_name not in ("jq", "yq") else "f", "--reference"):
        return None
    if not all(_matches_files(command, word) for word in files) or _matches_files(command, expression):
        return None
    if not re.fullmatch(_EXPRESSION_PATTERNS[command.program_name], expression.text):
        return None
    words = [word for word in command.words if files[0].start <= word.start <= expression.start and word not in files]
    replacement = " ".join(word.raw for word in (*words, *files))
    return failure.replace_span(
        f"{command.program_name} takes the file last.", files[0].start, expression.end, replacement
    )


def _move_archive_first(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    operands, is_tar = command.operand_words, command.program_name == "tar"
    has_dashless_options = is_tar and operands[0] is command.words[1]
    if is_tar and not (command.has_argument("c", "--create") or (has_dashless_options and "c" in operands[0].text)):
        return None
    *sources, archive = operands[has_dashless_options:]
    is_new_archive = re.fullmatch(_ARCHIVE_NAME_PATTERN, archive.text) and not command.path_exists(archive.text)
    if not sources or not is_new_archive or not all(_matches_files(command, word) for word in sources):
        return None
    if re.fullmatch(_ARCHIVE_NAME_PATTERN, sources[0].text):
        return None
    cause = f"{command.program_name} takes the archive's name first."
    if is_tar and not os.path.isdir(command.resolve_path(sources[0].text)):
        return Diagnosis(f"{cause} It has overwritten {sources[0].text}.")
    return failure.move_words(cause, [archive], sources[0])


def _move_start_directory_first(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    reported_words = (word for word in command.operand_words if failure.find_lines(word.text, "paths must precede"))
    first, last = command.words[1], next(reported_words, command.words[-1])
    if not os.path.isdir(command.resolve_path(last.text)):
        return None
    cause = "find takes the directory first."
    if first.text.startswith("-") and failure.output_contains("paths must precede", "illegal option"):
        return failure.move_words(cause, [last], first)
    if len(command.words) == 3 and not command.path_exists(first.text) and "/" not in first.text:
        return failure.replace_span(cause, first.start, last.end, f"{last.raw} -name {first.raw}")
    return None
