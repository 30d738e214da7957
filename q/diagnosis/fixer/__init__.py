"""Diagnose a failed command and propose a fix, with no model and no network. A wrong fix is worse than none.

Each rule is imported when it is reached, because importing all of them takes longer than most fixes do.
"""

from __future__ import annotations

from q.diagnosis.fixer.failure import Diagnosis, Failure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from q.core.environment import Environment
    from q.shell_integration.command_record import CommandRecord
    from q.shell_integration.shell_parser import SimpleCommand

    Rule = Callable[[Failure, SimpleCommand], Diagnosis | None]

__all__ = ["Diagnosis", "diagnose_failure", "preload_rules"]

_MAX_LINE_LENGTH = 4096
_MAX_COMMANDS = 20
_ARCHIVE_PROGRAMS = ("tar", "unzip", "gunzip", "gzip", "zcat", "bunzip2", "bzip2", "unxz", "xz", "unzstd", "zstd")
_INTERPRETERS = ("sh", "bash", "zsh", "dash", "source", ".", "python", "node", "ruby", "perl")
_MISSING_DEPENDENCY_PHRASES = (
    *(
        "no module named",
        "externally-managed",
        "cannot find module",
        "cannot find package",
        "not found",
        "error 127",
        "env: ",
    ),
)
_GIT_STATE_PHRASES = (
    *("ownership", "unsafe repository", "stash", "overwritten", "known to git", "version control", "added to commit"),
    *("[rejected]", "upstream branch", "divergent", "fast-forward", "no tracking information", "did not specify"),
)
_BUILD_PROGRAMS = ("make", "gmake", "npm", "pnpm", "yarn", "bun")


def diagnose_failure(record: CommandRecord, env: Environment) -> Diagnosis | None:
    """Return the first rule's diagnosis of `record`, else a known cause without a fix, else None."""
    if len(record.command) > _MAX_LINE_LENGTH or "\0" in record.command:
        return None
    failure = Failure(record, env, record.command)
    if not failure.statuses and len(failure.commands) < 2:
        return None
    # A command that a signal terminated had valid arguments, so no rule applies.
    if not _was_terminated_by_signal(failure) and (diagnosis := next(filter(None, _apply_rules(failure)), None)):
        return diagnosis
    from q.diagnosis.fixer.fallback import diagnose_without_fix

    return diagnose_without_fix(failure)


def preload_rules() -> None:
    """Import every rule and the modules that rules import on demand. The daemon calls this before it serves."""
    import jellyfish  # noqa: F401

    from q.diagnosis.destructive_commands import data_flow, embedded_code, file_writes, keywords, programs, runners  # noqa: F401
    from q.diagnosis.fixer import fallback, install_commands, program_locations  # noqa: F401
    from q.diagnosis.fixer.rules import (  # noqa: F401
        archives,
        argument_syntax,
        build_targets,
        directories,
        foreign_verbs,
        git,
        git_state,
        known_mistakes,
        linker_errors,
        missing_dependencies,
        missing_paths,
        missing_quotes,
        option_dashes,
        pasted_text,
        permissions,
        private_files,
        python_modules,
        script_contents,
        scripts,
        spacing,
        subcommands,
        suggested_commands,
        swapped_arguments,
        unknown_options,
        unknown_programs,
        working_directory,
    )


def _was_terminated_by_signal(failure: Failure) -> bool:
    """Git exits with 129 after a usage error, so its status does not indicate a signal."""
    return 128 < failure.record.status < 160 and bool(failure.commands) and failure.commands[-1].program_name != "git"


def _apply_rules(failure: Failure) -> Iterator[Diagnosis | None]:
    """Yield the result of each rule that applies to `failure`, most reliable rule first."""
    if failure.statuses and _may_be_pasted(failure.line):
        from q.diagnosis.fixer.rules import pasted_text

        yield pasted_text.diagnose_line(failure)
    commands = [command for command in failure.commands[:_MAX_COMMANDS] if command.words]
    # In `cat R&D.txt`, the program that was not found is the second half of a file name.
    for command in commands[:-1]:
        from q.diagnosis.fixer.rules import missing_quotes

        yield missing_quotes.diagnose_command(failure, command)
    for command in filter(failure.failed_to_start, commands):
        from q.diagnosis.fixer.rules import scripts

        yield scripts.diagnose_command(failure, command)
        yield _diagnose_unknown_programs(failure, command)
    # A program that rejects its arguments says so. A silent failure, such as grep's, is a result.
    if failure.is_output_captured and not failure.output.strip():
        return
    for rule, matching_commands in _load_rules(failure, commands):
        yield from (rule(failure, command) for command in matching_commands)


def _may_be_pasted(line: str) -> bool:
    return not (line.isascii() and line[:1].isalpha() and "@" not in line.partition(" ")[0])


def _diagnose_unknown_programs(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    """Correct the program of `command` and of later commands: a pipeline can report several unknown programs."""
    from q.diagnosis.fixer.rules.unknown_programs import diagnose_command

    diagnosis = diagnose_command(failure, command)
    for index in range(1, min(len(failure.commands), _MAX_COMMANDS + 1)):
        if not diagnosis or not diagnosis.fix:
            break
        corrected_failure = Failure(failure.record, failure.env, diagnosis.fix, failure.query_deadline)
        for later_command in corrected_failure.commands[index : index + 1]:
            is_same_command = len(corrected_failure.commands) == len(failure.commands)  # no prerequisite was added
            if is_same_command and later_command.words and corrected_failure.failed_to_start(later_command):
                later_diagnosis = diagnose_command(corrected_failure, later_command)
                if later_diagnosis and later_diagnosis.fix:
                    diagnosis = Diagnosis(diagnosis.cause, later_diagnosis.fix)
    return diagnosis


def _load_rules(failure: Failure, commands: list[SimpleCommand]) -> Iterator[tuple[Rule, list[SimpleCommand]]]:
    """Yield each rule for a command that started, most reliable first, with the `commands` that it applies to."""
    # These errors identify their rule, which saves importing all the rules before it.
    if failure.output_contains("is not a git command") and "/" not in failure.line:
        from q.diagnosis.fixer.rules import subcommands

        yield subcommands.diagnose_command, commands
    yield from _load_precondition_rules(failure, commands)
    yield from _load_program_rules(commands)
    yield from _load_argument_rules(commands)


def _load_precondition_rules(
    failure: Failure, commands: list[SimpleCommand]
) -> Iterator[tuple[Rule, list[SimpleCommand]]]:
    """Yield the rules for a command that was typed correctly, each only if its error is in the output."""
    if scripts := [
        command for command in commands if "/" in command.words[0].text or command.program_family in _INTERPRETERS
    ]:
        from q.diagnosis.fixer.rules import script_contents

        yield script_contents.diagnose_command, scripts
    if failure.output_contains(*_MISSING_DEPENDENCY_PHRASES):
        from q.diagnosis.fixer.rules import missing_dependencies

        yield missing_dependencies.diagnose_command, commands
    if failure.output_contains("undefined reference", "undefined symbol"):
        from q.diagnosis.fixer.rules import linker_errors

        yield linker_errors.diagnose_command, commands
    if failure.output_contains("are too open", "bad owner or permissions", "group or world access"):
        from q.diagnosis.fixer.rules import private_files

        yield private_files.diagnose_command, commands
    if failure.output_contains(*_GIT_STATE_PHRASES) and (git_commands := _select_commands(commands, "git")):
        from q.diagnosis.fixer.rules import git_state

        yield git_state.diagnose_command, git_commands


def _load_program_rules(commands: list[SimpleCommand]) -> Iterator[tuple[Rule, list[SimpleCommand]]]:
    """Yield the rules that know the syntax of the shell or of particular programs."""
    from q.diagnosis.fixer.rules import missing_quotes

    yield missing_quotes.diagnose_command, commands
    if any(command.prefix or command.program_name not in ("git", "cd", "cat", "make") for command in commands):
        from q.diagnosis.fixer.rules import known_mistakes

        yield known_mistakes.diagnose_command, commands
    if archive_commands := _select_commands(commands, *_ARCHIVE_PROGRAMS):
        from q.diagnosis.fixer.rules import archives

        yield archives.diagnose_command, archive_commands
    if build_commands := _select_commands(commands, *_BUILD_PROGRAMS):
        from q.diagnosis.fixer.rules import build_targets

        yield build_targets.diagnose_command, build_commands
    if python_commands := _select_commands(commands, "python", "pypy"):
        from q.diagnosis.fixer.rules import python_modules

        yield python_modules.diagnose_command, python_commands


def _load_argument_rules(commands: list[SimpleCommand]) -> Iterator[tuple[Rule, list[SimpleCommand]]]:
    if any(word.text.startswith("-") for command in commands for word in command.prefix + command.words):
        from q.diagnosis.fixer.rules import unknown_options

        yield unknown_options.diagnose_command, commands
    if git_commands := _select_commands(commands, "git"):
        from q.diagnosis.fixer.rules import git

        yield git.diagnose_command, git_commands
    if commands_with_operands := [command for command in commands if len(command.operand_words) > 1]:
        from q.diagnosis.fixer.rules import swapped_arguments

        yield swapped_arguments.diagnose_command, commands_with_operands
    from q.diagnosis.fixer.rules import directories

    yield directories.diagnose_command, commands
    from q.diagnosis.fixer.rules import missing_paths

    yield missing_paths.diagnose_command, commands
    from q.diagnosis.fixer.rules import working_directory

    yield working_directory.diagnose_command, commands
    from q.diagnosis.fixer.rules import argument_syntax

    yield argument_syntax.diagnose_command, commands
    from q.diagnosis.fixer.rules import subcommands

    yield subcommands.diagnose_command, commands
    from q.diagnosis.fixer.rules import option_dashes

    yield option_dashes.diagnose_command, commands
    from q.diagnosis.fixer.rules import suggested_commands

    yield suggested_commands.diagnose_command, commands
    from q.diagnosis.fixer.rules import permissions

    yield permissions.diagnose_command, commands


def _select_commands(commands: list[SimpleCommand], *programs: str) -> list[SimpleCommand]:
    return [command for command in commands if command.program_name in programs or command.program_family in programs]
