"""`Failure` holds the evidence that every rule reads, and builds every fix."""

from __future__ import annotations

import os
import time

from q.core.text import strip_control_sequences
from q.diagnosis.destructive_commands import Effect, classify_command, classify_redirections
from q.diagnosis.program_queries import SHELL_BUILTINS, find_executable, query_program
from q.shell_integration.shell_parser import SimpleCommand, Word, is_plain, parse_command_line, quote_word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from q.core.environment import Environment
    from q.shell_integration.command_record import CommandRecord

REJECTION_PHRASES = (
    *("unrecognized", "unrecognised", "unknown", "invalid", "illegal", "unexpected", "unsupported", "bad option"),
    *("no such option", "not understood", "not defined", "not recognized", "wasn't expected", "bad flag"),
    *("not expected",),
)

_MAX_OUTPUT_EDGE_LENGTH = 16_000  # error messages are in the head or the tail of the output
_MAX_CAUSE_LENGTH = 200
TOTAL_QUERY_TIMEOUT_SECONDS = 2.0  # for all queries of one diagnosis
# These are not all destructive, but none may be applied to a guessed name.
_REMOVING_PROGRAMS = {"mv", "rmdir", "rename", "kill", "pkill", "killall", "trash", "trash-put"}
_REMOVING_SUBCOMMANDS = {"rm", "mv", "remove", "delete", "uninstall", "purge", "drop", "prune", "reset", "unpublish"}
# A fix with one of these effects is offered with a warning, unless its target is the part that was guessed.
_WARNING_ONLY_EFFECTS = (Effect.INFERRED_DELETION, Effect.CHANGES_PERMISSIONS, Effect.STOPS_SYSTEM)


class Diagnosis:
    """A one-line `cause`, and the corrected command line `fix` if there is one."""

    def __init__(self, cause: str, fix: str | None = None) -> None:
        # `cause` can quote untrusted names from the output and the file system.
        self.cause = "".join(char if char.isprintable() else " " for char in cause[:_MAX_CAUSE_LENGTH])
        self.fix = fix if fix and fix.isprintable() else None

    def __repr__(self) -> str:
        return f"Diagnosis({self.cause!r}, {self.fix!r})"


class Failure:
    """The command line `line`, parsed, with the exit statuses and output in `record`."""

    def __init__(self, record: CommandRecord, env: Environment, line: str, query_deadline: float | None = None) -> None:
        self.query_deadline = query_deadline or time.monotonic() + TOTAL_QUERY_TIMEOUT_SECONDS
        self.record = record
        self.env = env
        self.line = line.strip(" \t\n")
        self.commands = self.parse_line(self.line)
        self.statuses = {record.status, *record.pipestatus} - {0}
        self.is_output_captured = record.output is not None
        self.output = _trim_output(record.output or "")
        self.search_path = [os.path.join(record.cwd, directory) for directory in env.get_variable("PATH").split(":")]
        self._lowercase_output = self.output.lower()
        self._lines_by_name: dict[str, list[str]] = {}
        self._query_cache: dict[tuple[str, ...], str] = {}

    def parse_line(self, line: str) -> list[SimpleCommand]:
        """Return the commands of `line` in execution order, including those inside `$(...)`."""
        variables, aliases = {**self.env.variables, "PWD": self.record.cwd}, self.record.aliases
        commands = []
        for command in parse_command_line(line, self.record.cwd, variables, aliases):
            for word in command.prefix + command.words:
                for nested_line in word.nested if word.typed else ():
                    padding = " " * line.index(nested_line, word.start)  # keeps word offsets relative to `line`
                    commands += parse_command_line(padding + nested_line, command.directory, variables, aliases)
            commands.append(command)
        return commands

    def output_contains(self, *phrases: str) -> bool:
        """Return True if the output contains any of the lowercase `phrases`, ignoring case."""
        return any(phrase in self._lowercase_output for phrase in phrases)

    def find_lines(self, name: str, *phrases: str) -> list[str]:
        """Return the output lines that contain `name` as a whole word, and one of `phrases` if any are given."""
        if not name or name not in self.output:
            return []
        if name not in self._lines_by_name:
            unique_lines = dict.fromkeys(self.output.splitlines())
            self._lines_by_name[name] = [line for line in unique_lines if _contains_word(line, name)]
        lines = self._lines_by_name[name]
        return [line for line in lines if not phrases or any(phrase in line.lower() for phrase in phrases)]

    def may_be_caused_by(self, name: str) -> bool:
        """Return True if the output mentions `name`, or if the command failed and its output was not captured.

        This is independent of the message's language, and is enough for errors that the file system confirms.
        """
        return bool(self.find_lines(name)) if self.is_output_captured else bool(self.statuses)

    def is_runnable(self, name: str) -> bool:
        """Return True if `name` is a builtin, an alias, a function or a program on PATH."""
        if name in SHELL_BUILTINS or name in self.record.aliases or name in self.record.functions:
            return True
        return "/" not in name and find_executable(name, self.search_path) is not None

    def failed_to_start(self, command: SimpleCommand) -> bool:
        """Return True if the shell could not find or execute the program of `command`."""
        word = command.words[0]
        if word.dynamic or not word.text or self.is_runnable(word.text):
            return False
        if self.find_lines(word.text, "not found", "no such file", "permission denied", "unknown command"):
            return True
        return bool(self.statuses & {126, 127}) and (self.may_be_caused_by(word.text) or not self.output.strip())

    def query_program(self, *argv: str) -> str:
        """Return the output of the read-only command `argv`, which runs at most once, or "" after the deadline."""
        if argv not in self._query_cache:
            self._query_cache[argv] = query_program(list(argv), self.env, self.record.cwd, self.query_deadline)
        return self._query_cache[argv]

    def replace_span(self, cause: str, start: int, end: int, replacement: str) -> Diagnosis:
        """Return the fix that replaces `line[start:end]` with the shell source `replacement`."""
        fix = self.line[:start] + replacement + self.line[end:]
        # A `cd` in the line has already changed the shell's directory, so the fix must not repeat it.
        for command in self.commands:
            has_moved = command.directory != self.record.cwd and os.path.normpath(command.directory) == self.env.cwd
            if has_moved and command.preceding_operator in ("&&", ";") and command.start <= start:
                return Diagnosis(cause, fix[command.start :])
        return Diagnosis(cause, fix)

    def prepend_command(self, cause: str, command: SimpleCommand, prerequisite: str) -> Diagnosis:
        """Return the fix that runs `prerequisite` before the pipeline of `command`."""
        return self.replace_span(cause, command.pipeline_start, command.pipeline_start, f"{prerequisite} && ")

    def swap_words(self, cause: str, first: Word, last: Word) -> Diagnosis:
        return self.replace_span(cause, first.start, last.end, last.raw + self.line[first.end : last.start] + first.raw)

    def move_words(self, cause: str, words: list[Word], anchor: Word) -> Diagnosis:
        """Return the fix that moves `words` in front of the earlier word `anchor`."""
        starts, ends = [anchor.start, *(word.end for word in words)], [word.start for word in words]
        remainder = "".join(self.line[start:end].rstrip() for start, end in zip(starts, ends, strict=False))
        return self.replace_span(
            cause, anchor.start, words[-1].end, " ".join([*(word.raw for word in words), remainder])
        )

    def withhold_destructive_fix(self, diagnosis: Diagnosis) -> Diagnosis:
        """Return `diagnosis`, without its fix if any command in that is destructive."""
        reason = next(filter(None, map(classify_command, self.parse_line(diagnosis.fix or ""))), None)
        return Diagnosis(f"{diagnosis.cause} No fix is guessed for a command that {reason}.") if reason else diagnosis

    def guess_replacement(
        self, cause: str, start: int, end: int, replacement: str, *, is_target: bool = False
    ) -> Diagnosis:
        """Like `replace_span`, for an uncertain `replacement`: the fix is omitted if a wrong guess would lose data.

        `is_target` means that the span names a file or branch, which also determines what later commands act on.
        """
        for command in self.parse_line(self.line[:start] + replacement + self.line[end:]):
            if command.end >= start and (is_target or command.pipeline_start <= start):
                reason = classify_command(command) or (self._get_target_risk(command, start) if is_target else None)
                if reason and (is_target or reason not in _WARNING_ONLY_EFFECTS):
                    return Diagnosis(f"{cause} No fix is guessed for a command that {reason}.")
        return self.replace_span(cause, start, end, replacement)

    def correct_word(self, kind: str, word: Word, correction: str, *, is_target: bool = False) -> Diagnosis | None:
        """Guess that `word` is a typo for `correction`. `kind` is the noun for it in the cause, such as "file"."""
        if not word.typed or correction == word.text:
            return None
        replacement = _format_correction(word, correction)
        cause = f"There is no {kind} {word.raw}; the closest is {replacement}."
        return self.guess_replacement(cause, word.start, word.end, replacement, is_target=is_target)

    def _get_target_risk(self, command: SimpleCommand, target_offset: int) -> str | None:
        """Return why `command` must not act on a name that was guessed at `target_offset`, or None."""
        program = command.program_name
        is_function = program in self.record.functions and program not in SHELL_BUILTINS
        if is_function and not find_executable(program, self.search_path):
            return "is a function, which q cannot inspect"
        if _removes_operands(command):
            return "removes or changes what it names"
        # The failed command's own redirection has already been performed.
        return classify_redirections(command) if command.pipeline_start > target_offset else None


def _contains_word(line: str, word: str) -> bool:
    """Return True if `word` is in `line`, and not as part of a longer name. A regex would take longer to compile."""
    offset = line.find(word)
    while offset >= 0:
        following_text = line[offset + len(word) : offset + len(word) + 2].removeprefix(".")
        if not any(char.isalnum() or char in "_-" for char in line[max(offset - 1, 0) : offset] + following_text[:1]):
            return True
        offset = line.find(word, offset + 1)
    return False


def _trim_output(output: str) -> str:
    if len(output) > 2 * _MAX_OUTPUT_EDGE_LENGTH:
        output = f"{output[:_MAX_OUTPUT_EDGE_LENGTH]}\n{output[-_MAX_OUTPUT_EDGE_LENGTH:]}"
    # Some programs colour their errors even when writing to a pipe.
    return strip_control_sequences(output)


def _removes_operands(command: SimpleCommand) -> bool:
    subcommands = [word.text for word in command.operand_words[:2]]
    if (
        command.program_name == "git"
        and subcommands[:1] == ["branch"]
        and command.has_argument("dm", "--delete", "--move")
    ):
        return True
    return command.program_name in _REMOVING_PROGRAMS or not _REMOVING_SUBCOMMANDS.isdisjoint(subcommands)


def _format_correction(word: Word, correction: str) -> str:
    """Return shell source for `correction` that keeps the quotes, `~`, variables and globs of `word` if possible."""
    if correction[0] == "-" != word.text[0]:  # a file name that would be parsed as an option
        return quote_word(f"./{correction}")
    old_parts, new_parts = word.text.split("/"), correction.split("/")
    changes = [(old, new) for old, new in zip(old_parts, new_parts, strict=False) if old != new]
    # New quotes inside the user's quotes would close them, and expose the name to the shell.
    has_quotes = not set("'\"\\`").isdisjoint(word.raw)
    is_editable = all(word.raw.count(old) == 1 and (is_plain(new) or not has_quotes) for old, new in changes)
    if len(old_parts) != len(new_parts) or not is_editable:
        return quote_word(correction)
    source = word.raw
    for old, new in changes:
        source = source.replace(old, quote_word(new))
    return source
