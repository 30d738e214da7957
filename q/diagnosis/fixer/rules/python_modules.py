"""A Python module that was not found. Candidates are listed from disk, because importing one would run it."""

from __future__ import annotations

import os
import sys

from q.diagnosis.fixer.failure import Diagnosis, Failure
from q.diagnosis.fixer.known_programs import get_known_programs
from q.diagnosis.fixer.python_environments import get_prefix, list_modules, list_site_directories
from q.diagnosis.fixer.typos import TypoCost, correct_name
from q.diagnosis.program_queries import find_executable
from q.shell_integration.shell_parser import SimpleCommand

_ERROR_PREFIX = "No module named "
# Real packages whose names are one typo away from a standard library module or from each other.
_KNOWN_PACKAGES = {
    *("toml", "tomli", "ujson", "orjson", "json5", "regex", "attr", "attrs", "mock", "ipdb", "pudb", "pdoc", "pyjwt"),
    *("redis", "trio", "arrow", "parse", "socks", "serial", "mimesis", "blessed", "rich", "scipy"),
}


def diagnose_command(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    arguments = command.argument_texts
    option = next((argument for argument in arguments[:-1] if argument in ("-m", "-c")), None)
    if not option:
        return None
    word = command.words[arguments.index(option) + 2]
    if option == "-m" and word.text.endswith(".py") and failure.may_be_caused_by(word.text):
        dotted_name = word.text.removesuffix(".py").replace("/", ".")
        return failure.correct_word("module", word, dotted_name) if command.path_exists(word.text) else None
    reported_name = "".join(failure.output.rpartition(_ERROR_PREFIX)[2].split()[:1]).strip("');")
    if not reported_name or _ERROR_PREFIX not in failure.output or reported_name not in word.raw or not word.typed:
        return None
    name = word.text if option == "-m" and word.text.startswith(reported_name) else reported_name
    correction = _correct_module_name(failure, command, name.replace("/", "."))
    if not correction or correction == name:
        return None
    cause = f"There is no module {name}; the closest is {correction}."
    return failure.guess_replacement(cause, word.start, word.end, word.raw.replace(name, correction))


def _correct_module_name(failure: Failure, command: SimpleCommand, dotted_name: str) -> str | None:
    package, *submodules = dotted_name.split(".")
    if package in _KNOWN_PACKAGES or (package in get_known_programs() and not submodules):
        return None
    python_path = failure.env.get_variable("PYTHONPATH").split(":")
    directories = list(map(command.resolve_path, [command.directory, os.path.dirname(os.__file__), *python_path]))
    names = list_modules(directories) | sys.stdlib_module_names
    if package not in names and not correct_name(package, names, TypoCost.REPETITION):
        prefixes = (get_prefix(_find_interpreter(failure, command)), f"{failure.env.home_directory}/.local")
        directories += list_site_directories(*prefixes)
        names |= list_modules(directories)
    corrected_parts = []
    for part in (package, *submodules):
        correction = part if part in names else correct_name(part, names)
        # A one-letter prefix names a variant: ujson, ipdb.
        if not correction or (part[1:] == correction and part[0] != part[1]):
            return None
        corrected_parts.append(correction)
        directories = [os.path.join(directory, correction) for directory in directories]
        names = list_modules(directories)
    return ".".join(corrected_parts)


def _find_interpreter(failure: Failure, command: SimpleCommand) -> str:
    # A version manager's shim hides the real interpreter, but Python's error message starts with its path.
    reported_path = failure.output.partition(": ")[0]
    if os.path.isfile(reported_path):
        return reported_path
    program = command.words[0].text
    return command.resolve_path(program) if "/" in program else find_executable(program, failure.search_path) or ""
