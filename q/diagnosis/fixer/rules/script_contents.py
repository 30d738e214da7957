"""A script that started, but has Windows line endings or was given to the wrong interpreter."""

from __future__ import annotations

import os

from q.core.text import decode_text
from q.diagnosis.files import read_file_prefix
from q.diagnosis.fixer.failure import Diagnosis, Failure
from q.shell_integration.shell_parser import SimpleCommand, Word

_SHELL_PROGRAMS = ("sh", "bash", "zsh", "dash", "source", ".")
_INTERPRETER_BY_EXTENSION = {".py": "python3", ".js": "node", ".rb": "ruby", ".pl": "perl", ".sh": "bash"}
_MAX_HEADER_BYTES = 4096


def diagnose_command(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    program_word = command.words[0]
    is_executed = "/" in program_word.text and not command.program_family.startswith(("python", "node", "bash", "sh"))
    word = program_word if is_executed else next(iter(command.operand_words), None)
    if not word or not word.typed or not failure.statuses or (not is_executed and command.has_argument("cme")):
        return None
    if command.program_name in ("source", ".") and command.path_exists(f"{word.text}/bin/activate"):
        suffix = "bin/activate" if word.raw.endswith("/") else "/bin/activate"
        return failure.replace_span(f"{word.text} is a virtual environment.", word.end, word.end, suffix)
    header = read_file_prefix(command.resolve_path(word.text), _MAX_HEADER_BYTES)
    if not header or b"\0" in header:
        return None
    if not is_executed and word is command.words[1] and (diagnosis := _replace_interpreter(failure, command, header)):
        return diagnosis
    has_broken_shebang = is_executed and header.partition(b"\n")[0].endswith(b"\r")
    if has_broken_shebang or (command.program_name in _SHELL_PROGRAMS and b"\r\n" in header):
        return _convert_line_endings(failure, command, word)
    return None


def _convert_line_endings(failure: Failure, command: SimpleCommand, word: Word) -> Diagnosis:
    import sys

    if failure.is_runnable("dos2unix"):
        converter = "dos2unix"
    else:
        converter = r"sed -i 's/\r$//'" if sys.platform == "linux" else r"perl -pi -e 's/\r$//'"
    return failure.prepend_command(f"{word.text} has Windows line endings.", command, f"{converter} {word.raw}")


def _replace_interpreter(failure: Failure, command: SimpleCommand, header: bytes) -> Diagnosis | None:
    program_word, name = command.words[0], command.words[1].text
    shebang = decode_text(header.partition(b"\n")[0]) if header.startswith(b"#!") else ""
    interpreter = _INTERPRETER_BY_EXTENSION.get(os.path.splitext(name)[1])
    if (
        not interpreter
        or not program_word.typed
        or not failure.output_contains("syntax", "not found", "bad subst", "illegal")
    ):
        return None
    if interpreter == "bash" and command.program_name in _SHELL_PROGRAMS:
        is_mismatch = command.program_name == "sh" and "bash" in shebang and b"\r\n" not in header
    else:
        is_mismatch = not interpreter.startswith(
            command.program_family
        ) and command.program_family not in shebang.split("/")
    if not is_mismatch or not failure.is_runnable(interpreter):
        return None
    return failure.replace_span(
        f"{name} is a script for {interpreter}.", program_word.start, program_word.end, interpreter
    )
