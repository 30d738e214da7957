"""A command name that is not a program, alias, function or builtin."""

from __future__ import annotations

from q.diagnosis.fixer.failure import Diagnosis, Failure
from q.diagnosis.fixer.known_programs import COMMON_PROGRAMS, get_known_programs
from q.diagnosis.fixer.typos import TypoCost, rank_names, select_best_name
from q.diagnosis.program_queries import SHELL_BUILTINS
from q.shell_integration.shell_parser import SimpleCommand

TYPE_CHECKING = False
if TYPE_CHECKING:
    from q.diagnosis.fixer.typos import Ranking

# What a program is called on other systems. The first alternative that is installed is used.
_ALTERNATIVE_NAMES = {
    "python": "python3",
    "py": "python3",
    "pip": "pip3",
    "nodejs": "node",
    "sqlite": "sqlite3",
    "fd": "fdfind",
    "bat": "batcat",
    "md5": "md5sum",
    "md5sum": "md5",
    "sha1sum": "shasum",
    "sha256sum": "shasum -a 256",
    "tac": "tail -r",
    "open": "xdg-open",
    "xdg-open": "open",
    "pbcopy": "wl-copy,xclip -selection clipboard,xsel --clipboard --input",
    "pbpaste": "wl-paste,xclip -selection clipboard -o,xsel --clipboard --output",
    "cls": "clear",
    **{f"g{name}": name for name in ("sed", "grep", "date", "tar", "find", "readlink", "stat", "timeout", "make")},
}


def diagnose_command(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    word = command.words[0]
    name = word.text
    if "/" in name or not word.typed:
        return _diagnose_spacing(failure, command)
    preferred_names = COMMON_PROGRAMS.union(failure.record.aliases, failure.record.functions)
    is_known = name in _ALTERNATIVE_NAMES or name in get_known_programs()
    # The most common typos are resolved without listing PATH. Two letters are ambiguous: `pi` may be ip or pip.
    if len(name) > 2 and not is_known and not "".join(command.argument_texts[:1]).startswith("="):
        correction = select_best_name(rank_names(name, preferred_names, TypoCost.REPETITION))
        if correction and failure.is_runnable(correction):
            return _replace_program(failure, command, correction)
    if diagnosis := _locate_program(failure, command) or _diagnose_spacing(failure, command):
        return diagnosis
    return _install_program(failure, command) if is_known else _search_all_programs(failure, command, preferred_names)


def _locate_program(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    """Find the program in the project, under another name, or outside PATH, in that order."""
    from q.diagnosis.fixer.program_locations import find_in_project, find_outside_path

    word = command.words[0]
    alternatives = _ALTERNATIVE_NAMES.get(word.text, "").split(",")
    alternative = next((name for name in alternatives if failure.is_runnable(name.partition(" ")[0])), None)
    if word.text.startswith("md5") and command.has_argument("qsrc"):  # the two programs have different options
        alternative = None
    invocation = find_in_project(failure, command) or alternative or find_outside_path(failure, word.text)
    if not invocation:
        return None
    cause = f"{word.text} is not on PATH, but there is {invocation}."
    return failure.replace_span(cause, word.start, word.end, invocation)


def _diagnose_spacing(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    from q.diagnosis.fixer.rules.spacing import diagnose_program_spacing

    return diagnose_program_spacing(failure, command)


def _install_program(failure: Failure, command: SimpleCommand) -> Diagnosis:
    from q.diagnosis.fixer.install_commands import find_install_command, translate_install_command
    from q.diagnosis.fixer.project_files import find_uninstalled_package

    word = command.words[0]
    cause = f"{word.text} is not installed, or not on PATH."
    if translation := translate_install_command(failure, [word.text, *command.argument_texts]):
        return failure.replace_span(cause, command.start, command.words[-1].end, translation)
    if project_command := find_uninstalled_package(command.directory, word.text):
        replacement = f"{project_command} && {failure.line[command.pipeline_start : word.start]}npx "
        return failure.replace_span(cause, command.pipeline_start, word.start, replacement)
    install_command = find_install_command(failure, word.text)
    return failure.prepend_command(cause, command, install_command) if install_command else Diagnosis(cause)


def _search_all_programs(failure: Failure, command: SimpleCommand, preferred_names: frozenset[str]) -> Diagnosis | None:
    from q.diagnosis.fixer.program_docs import accepts_subcommand, has_completion_file

    name = command.words[0].text
    ranking = _rank_programs(failure, name, preferred_names)
    # Ubuntu offers to install sl, but that is a typo for ls.
    is_installable = failure.output_contains("but can be installed with") and name[::-1] not in COMMON_PROGRAMS
    if not ranking or is_installable or has_completion_file(failure, name) or _has_known_package(name):
        return _install_program(failure, command)
    installed = [(cost, program) for cost, program in ranking if failure.is_runnable(program)]
    if len(installed) > 1 and command.operand_words:
        argument = command.argument_texts[0]
        accepting = [entry for entry in installed if accepts_subcommand(failure, command, entry[1], argument)]
        installed = accepting or installed
    closest = select_best_name(ranking, preferred_names)
    is_closest_missing = closest in get_known_programs() and not failure.is_runnable(closest or "")
    if is_closest_missing and (not installed or installed[0][0] > ranking[0][0]):
        if closest in ("python", "pip") and failure.is_runnable(f"{closest}3"):
            return _replace_program(failure, command, f"{closest}3")
        return Diagnosis(f"There is no command {name}; the closest, {closest}, is not installed.")
    correction = select_best_name(installed, preferred_names)
    if correction:
        return _replace_program(failure, command, correction)
    return Diagnosis(f"{name} is not installed, or not on PATH.")


def _has_known_package(name: str) -> bool:
    from q.diagnosis.fixer.package_names import get_system_package

    return get_system_package(name, "apt") is not None


def _rank_programs(failure: Failure, name: str, preferred_names: frozenset[str]) -> Ranking:
    from q.diagnosis.files import list_directory

    programs = [*SHELL_BUILTINS, *preferred_names, *get_known_programs()]
    for directory in set(failure.search_path):
        programs += list_directory(directory)
    return [
        (cost, program)
        for cost, program in rank_names(name, programs, TypoCost.TWO_TYPOS)
        if _is_plausible_typo(name, program, cost, program in preferred_names)
    ]


def _is_plausible_typo(typed: str, program: str, cost: int, is_preferred: bool) -> bool:
    """Any missing program is close to some installed one, so a shorter or rarer `program` needs a lower `cost`."""
    if cost <= TypoCost.REPETITION:
        return is_preferred or min(len(typed), len(program)) > 2
    typed_digits, expected_digits = ("".join(filter(str.isdigit, name)) for name in (typed, program))
    if typed_digits != expected_digits and not (is_preferred and len(program) > 4 and cost == TypoCost.OMISSION):
        return False
    # A one-letter prefix names a variant: htop, nvim, gawk, pnpm.
    if (typed[1:] == program and cost == TypoCost.INSERTION) or (program.endswith(typed[1:]) and not is_preferred):
        return False
    if len(program) < 5:
        return is_preferred and cost <= (TypoCost.INSERTION if len(typed) > 2 else TypoCost.OMISSION)
    if len(program) < 7:
        return cost <= (TypoCost.PERMUTATION if is_preferred else TypoCost.ADJACENT_KEY)
    return cost <= (TypoCost.TWO_TYPOS if is_preferred else TypoCost.INSERTION)


def _replace_program(failure: Failure, command: SimpleCommand, program: str) -> Diagnosis | None:
    program_word = command.words[0]
    source = failure.line[program_word.start : command.end]
    is_literal = all(word.raw == word.text for word in command.words)
    if source.isupper() and program_word.text.lower() == program and is_literal:
        lowercase = " ".join(part if command.path_exists(part) else part.lower() for part in source.split(" "))
        return failure.guess_replacement("Caps Lock seems to have been on.", program_word.start, command.end, lowercase)
    return failure.correct_word("command", program_word, program)
