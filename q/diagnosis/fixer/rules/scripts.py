"""A file used as a program that lacks `./`, execute permission or an interpreter."""

from __future__ import annotations

import os

from q.core.text import decode_text
from q.diagnosis.fixer.failure import Diagnosis, Failure
from q.diagnosis.program_queries import is_executable
from q.shell_integration.shell_parser import SimpleCommand, quote_word

_INTERPRETER_BY_EXTENSION = {
    ".py": "python3",
    ".js": "node",
    ".mjs": "node",
    ".rb": "ruby",
    ".pl": "perl",
    ".jar": "java -jar",
}


def diagnose_command(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    word = command.words[0]
    name, path = word.text, command.resolve_path(word.text)
    if not word.typed:
        return None
    if os.path.isdir(path) and "/" in name and len(command.words) == 1:
        return failure.guess_replacement(f"{name} is a directory.", word.start, word.start, "cd ", is_target=True)
    if os.path.isfile(path):
        return _diagnose_existing_file(failure, command)
    if name[0] in "./" and is_executable(command.resolve_path(name[1:])) and "/" not in name[1:]:
        return failure.correct_word("command", word, f"./{name[1:]}")
    if "/" not in name and is_executable(f"{path}.sh"):
        cause = f"{name} is not on PATH, but there is ./{name}.sh."
        return failure.replace_span(cause, word.start, word.end, quote_word(f"./{name}.sh"))
    if ":" in name:
        from q.diagnosis.fixer.repository_urls import is_repository_url

        if is_repository_url(name):
            return failure.replace_span("That is a repository's URL.", word.start, word.start, "git clone ")
    return None


def _diagnose_existing_file(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    from q.diagnosis.files import read_file_prefix

    word = command.words[0]
    name, path = word.text, command.resolve_path(word.text)
    if name.endswith("bin/activate"):
        return failure.replace_span(f"{name} has to run in this shell.", word.start, word.start, "source ")
    first_line, extension = read_file_prefix(path, 200).partition(b"\n")[0], os.path.splitext(name)[1]
    if not first_line.startswith((b"#!", b"\x7fELF")):
        interpreter = _INTERPRETER_BY_EXTENSION.get(extension)
        if interpreter and failure.is_runnable(interpreter.split()[0]):
            return failure.replace_span(f"{name} has no #! line.", word.start, word.start, f"{interpreter} ")
        if extension not in (".sh", ".bash") and not is_executable(path) and (extension or "/" not in name):
            return Diagnosis(f"{name} is a file, but not a program.") if "/" in name else None
    invocation = word.raw if "/" in name else f"./{word.raw}"
    if not is_executable(path):
        pipeline_prefix = failure.line[command.pipeline_start : word.start]
        replacement = f"chmod +x {invocation if name[0] == '-' else word.raw} && {pipeline_prefix}{invocation}"
        return failure.replace_span(f"{name} is not executable.", command.pipeline_start, word.end, replacement)
    if "/" not in name:
        cause = f"{name} is in this directory, which is not on PATH."
        return failure.replace_span(cause, word.start, word.end, invocation)
    return _diagnose_shebang(failure, command, decode_text(first_line)) if first_line.startswith(b"#!") else None


def _diagnose_shebang(failure: Failure, command: SimpleCommand, shebang: str) -> Diagnosis | None:
    word = command.words[0]
    if shebang.endswith("\r"):
        from q.diagnosis.fixer.rules import script_contents

        return script_contents.diagnose_command(failure, command)
    interpreter, *arguments = shebang[2:].split() or [""]
    if os.path.exists(interpreter):
        return None
    cause = f"{word.text} needs the interpreter {interpreter}, which does not exist."
    program = "python3" if interpreter.endswith("/python") else os.path.basename(interpreter)
    if arguments or not failure.is_runnable(program):
        return Diagnosis(cause)
    return failure.replace_span(cause, word.start, word.start, f"{quote_word(program)} ")
