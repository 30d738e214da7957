"""A mistyped make target or package.json script."""

from __future__ import annotations

from itertools import pairwise

from q.diagnosis.fixer.failure import Diagnosis, Failure
from q.diagnosis.fixer.project_files import read_make_targets, read_package_scripts
from q.diagnosis.fixer.typos import correct_name
from q.shell_integration.shell_parser import SimpleCommand, quote_word

_NPM_SCRIPT_SUBCOMMANDS = ("start", "stop", "restart", "test")  # scripts that npm runs without `run`


def diagnose_command(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    if command.program_name.endswith("make"):
        return _diagnose_make_target(failure, command)
    return _diagnose_package_script(failure, command)


def _get_option_value(command: SimpleCommand, *options: str) -> str | None:
    return next((value for option, value in pairwise(command.argument_texts) if option in options), None)


def _diagnose_make_target(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    directory, makefile = _get_option_value(command, "-C", "--directory"), _get_option_value(command, "-f", "--file")
    targets = read_make_targets(command.resolve_path(directory or ""), makefile)
    for word in command.operand_words:
        if word.text in {*targets, directory, makefile} or "=" in word.text:
            continue
        # A failed recipe is reported as "*** [Makefile:3: name] Error 1" in every locale.
        is_unknown = any("[" not in line.partition("***")[2] for line in failure.find_lines(word.text, "***"))
        if (is_unknown or not failure.is_output_captured) and (correction := correct_name(word.text, targets)):
            return failure.correct_word("make target", word, correction)
    return None


def _diagnose_package_script(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    directory = _get_option_value(command, "--prefix", "-C", "--cwd")
    operands = [word for word in command.operand_words if word.text != directory]
    if not operands:
        return None
    has_run_subcommand = len(operands) > 1 and operands[0].text in ("run", "run-script")
    word = operands[1] if has_run_subcommand else operands[0]
    is_rejected = failure.find_lines(word.text, "missing script", "unknown command", "not found")
    if not word.typed or not (is_rejected or (has_run_subcommand and not failure.is_output_captured)):
        return None
    scripts = read_package_scripts(command.resolve_path(directory or ""))
    script = word.text if word.text in scripts else correct_name(word.text, scripts)
    if not script:
        return None
    if command.program_name == "npm" and not has_run_subcommand and script not in _NPM_SCRIPT_SUBCOMMANDS:
        cause = f"{script} is a script, so npm needs run."
        return failure.replace_span(cause, word.start, word.end, f"run {quote_word(script)}")
    return failure.correct_word("script", word, script)
