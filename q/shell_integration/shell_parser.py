"""Parsing a command line into simple commands whose words keep their offsets, so that one word can be replaced.

`shlex` and the shell parsers on PyPI lose offsets or reject invalid lines, which are the usual input here.
"""

from __future__ import annotations

import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

_REDIRECT_OPERATORS = ("&>>", "<<<", "<<-", "&>", ">>", ">|", ">&", "<<", "<&", "<>", ">", "<")
_OPERATORS = (*_REDIRECT_OPERATORS, "&&", "||", "|&", "|", "&", ";", "\n", "(", ")")
_PREFIX_KEYWORDS = {"!", "{", "if", "then", "elif", "else", "while", "until", "do", "noglob", "nocorrect", "builtin"}
_PLAIN_WORD_PATTERN = re.compile(r"(?!=)[\w@%+=:,./-]+")
_VARIABLE_PATTERN = re.compile(r"\$(?:\{[^}]*\}?|\w*)")
# Programs that run the rest of their arguments, each with its options that take a value.
_WRAPPER_VALUE_OPTIONS = {
    "sudo": "-u -g -h -p -C -D -R -T -U --user --group",
    "doas": "-u -C",
    "env": "-u -C --unset --chdir",
    "xargs": "-a -d -E -I -L -n -P -s",
    "parallel": "-j -n -N -I",
    "nice": "-n",
    "ionice": "-c -n",
    "timeout": "-k -s",
    "watch": "-n",
    "stdbuf": "-i -o -e",
    "time": "-f -o",
    "exec": "-a",
    **dict.fromkeys(("nohup", "setsid", "command", "busybox"), ""),
}


class Word:
    def __init__(self, start: int, raw: str, text: str, nested: tuple[str, ...] = (), dynamic: bool = False) -> None:
        self.start = start
        self.end = start + len(raw)
        self.raw = raw  # as typed
        self.text = text  # as the program receives it
        self.nested = nested  # the command lines that it substitutes
        self.dynamic = dynamic  # part of `text` is an expansion whose value is unknown
        self.typed = True  # False for a word from an alias, which has the alias's offsets and cannot be edited


class SimpleCommand:
    """One simple command. `words` starts at the program; assignments and wrappers such as sudo are in `prefix`."""

    def __init__(self, preceding_operator: str) -> None:
        self.preceding_operator = preceding_operator
        self.prefix: list[Word] = []
        self.words: list[Word] = []
        self.redirects: list[tuple[str, Word]] = []
        self.here_document = ""  # the body
        self.directory = ""  # the working directory, after any preceding `cd`
        self.start = self.end = self.pipeline_start = -1

    @property
    def program_name(self) -> str:
        return os.path.basename(self.words[0].text) if self.words else ""

    @property
    def program_family(self) -> str:
        """The program without its version suffix: python for python3.12."""
        return self.program_name.rstrip("0123456789.") or self.program_name

    @property
    def argument_texts(self) -> list[str]:
        return [word.text for word in self.words[1:]]

    @property
    def operand_words(self) -> list[Word]:
        """The arguments that are not options. For git, the first is the subcommand."""
        words = self.words[1:]
        while self.program_name == "git" and words and words[0].text.startswith("-"):
            words = words[2 if words[0].text in ("-C", "-c", "--git-dir", "--work-tree") else 1 :]
        return [word for word in words if word.text and not word.text.startswith("-")]

    @property
    def wrapper_command(self) -> SimpleCommand:
        """The prefix as a separate command: the `xargs -0` of `xargs -0 rm`."""
        wrapper = SimpleCommand(self.preceding_operator)
        wrapper.words = [word for word in self.prefix if "=" not in word.text or word.text[0] == "-"]
        return wrapper

    def has_argument(self, short_options: str, *options: str) -> bool:
        """Return True if any of `short_options` (alone or in a cluster) or any of `options` is an argument."""
        return any(
            argument.partition("=")[0] in options
            or (argument[:1] == "-" and argument[1:].isalnum() and not set(short_options).isdisjoint(argument))
            for argument in self.argument_texts
        )

    def resolve_path(self, name: str) -> str:
        return os.path.join(self.directory, name)

    def path_exists(self, name: str) -> bool:
        return os.path.lexists(self.resolve_path(name))


def is_plain(text: str) -> bool:
    """Return True if `text` is a shell word that needs no quoting."""
    return _PLAIN_WORD_PATTERN.fullmatch(text) is not None


def quote_word(text: str) -> str:
    """Quote `text` for the shell. Unlike `shlex.quote`, leave non-ASCII letters bare and quote zsh's `=name`."""
    return text if is_plain(text) else "'" + text.replace("'", "'\\''") + "'"


def parse_command_line(
    line: str, cwd: str = "", variables: Mapping[str, str] | None = None, aliases: Mapping[str, str] | None = None
) -> list[SimpleCommand]:
    commands = [command for command in _split_commands(line, variables or {}) if command.start >= 0]
    pipeline_start = 0
    for command in commands:
        _extract_prefix(command, dict(aliases or {}), variables or {})
        if command.preceding_operator not in ("|", "|&"):
            pipeline_start = command.start
        command.pipeline_start, command.directory = pipeline_start, cwd
        if command.program_name in ("cd", "pushd") and command.operand_words:
            cwd = command.resolve_path(command.operand_words[0].text)
    return commands


def _split_commands(line: str, variables: Mapping[str, str]) -> Iterator[SimpleCommand]:
    command, redirect, offset = SimpleCommand(""), "", 0
    pending_here_documents: list[tuple[SimpleCommand, str]] = []
    while offset < len(line):
        is_in_conditional = (
            bool(command.words) and "[[" in (word.raw for word in command.words[:2]) and command.words[-1].raw != "]]"
        )
        if line[offset] in " \t" or line.startswith("\\\n", offset):
            offset += 2 if line[offset] == "\\" else 1
        elif line[offset] == "#":
            offset = _find_or_end(line, "\n", offset)
        elif line.startswith("((", offset):
            offset = _find_closing_parenthesis(line, offset) + 1
        elif line.startswith(_OPERATORS, offset) and not line.startswith(("<(", ">("), offset):
            operator = next(operator for operator in _OPERATORS if line.startswith(operator, offset))
            offset += len(operator)
            if operator in _REDIRECT_OPERATORS:
                redirect = "" if is_in_conditional else operator
                _start_redirect(command, offset - len(operator))
            elif not is_in_conditional:
                yield command
                command, redirect = SimpleCommand(operator), ""
            while operator == "\n" and pending_here_documents:
                owner, delimiter = pending_here_documents.pop(0)
                end = _find_or_end(line, f"\n{delimiter}", offset - 1)
                owner.here_document, offset = line[offset:end], _find_or_end(line, "\n", end + 1)
        else:
            word = _parse_word(line, offset, variables)
            if redirect in ("<<", "<<-"):
                pending_here_documents.append((command, word.text))
            if redirect:
                command.redirects.append((redirect, word))
            else:
                command.words.append(word)
            command.start = offset if command.start < 0 else command.start
            command.end = offset = word.end
            redirect = ""
    yield command


def _start_redirect(command: SimpleCommand, operator_offset: int) -> None:
    """Account for a redirect operator at `operator_offset`: the `2` of `2>` is a descriptor, not an argument."""
    if command.words and command.words[-1].end == operator_offset and command.words[-1].raw.isdigit():
        command.words.pop()
    if command.start < 0:
        command.start = operator_offset


def _parse_word(line: str, start: int, variables: Mapping[str, str]) -> Word:
    """Parse the word at `start`, removing quotes and expanding `~` and the names in `variables`."""
    fragments: list[str] = []
    substitutions: list[str] = []
    offset, is_quoted, is_dynamic = start, False, False
    if line[offset] == "~" and line[offset + 1 : offset + 2] in ("", "/", " ") and "HOME" in variables:
        fragments, offset = [variables["HOME"]], offset + 1
    while offset < len(line):
        fragment, end = line[offset], offset + 1
        if (
            fragment == "`"
            or line.startswith("$(", offset)
            or (offset == start and line.startswith(("<(", ">("), offset))
        ):
            closing_offset = _find_or_end(line, "`", end) if fragment == "`" else _find_closing_parenthesis(line, end)
            substitutions.append(
                line[end:closing_offset].removeprefix("(") if not line.startswith("$((", offset) else ""
            )
            fragment, end, is_dynamic = line[offset : closing_offset + 1], closing_offset + 1, True
        elif not is_quoted and fragment in " \t\n|&;()<>":
            break
        elif fragment == "\\" and (not is_quoted or line[end : end + 1] in '$`"\\'):
            fragment, end = line[end : end + 1].strip("\n"), end + 1
        elif fragment == '"':
            fragment, is_quoted = "", not is_quoted
        elif fragment == "'" and not is_quoted:
            closing_offset = _find_or_end(line, "'", end)
            fragment, end = line[end:closing_offset], closing_offset + 1
        elif fragment == "$" and (variable := _VARIABLE_PATTERN.match(line, offset)):
            end = variable.end()
            name = line[offset + 1 : end].strip("{}")
            fragment, is_dynamic = variables.get(name, line[offset:end]), is_dynamic or name not in variables
        fragments.append(fragment)
        offset = end
    return Word(start, line[start:offset], "".join(fragments), tuple(substitutions), is_dynamic)


def _find_or_end(line: str, substring: str, start: int) -> int:
    """Return the offset of `substring` in `line` from `start` on, or `len(line)` if it is absent."""
    offset = line.find(substring, start)
    return len(line) if offset < 0 else offset


def _find_closing_parenthesis(line: str, offset: int) -> int:
    """Return the offset of the parenthesis that closes the one at `offset`, or `len(line)`."""
    depth = 0
    while offset < len(line):
        if line[offset] in "'\"":
            offset = _find_or_end(line, line[offset], offset + 1)
        elif line[offset] == "\\":
            offset += 1
        elif line[offset] in "()":
            depth += 1 if line[offset] == "(" else -1
            if not depth:
                break
        offset += 1
    return min(offset, len(line))


def _extract_prefix(command: SimpleCommand, aliases: dict[str, str], variables: Mapping[str, str]) -> None:
    """Expand `aliases`, and move the assignments, keywords and wrappers before the program to `command.prefix`."""
    words = command.words
    while words:
        first_word = words[0]
        name = os.path.basename(first_word.text)
        if first_word.raw in aliases:
            expansion = next(_split_commands(aliases.pop(first_word.raw), variables)).words
            for word in expansion:
                word.start, word.end, word.typed = first_word.start, first_word.end, False
            words[:1] = expansion
            continue
        prefix_length = 1
        if name in _WRAPPER_VALUE_OPTIONS and not (name == "command" and command.has_argument("vV")):
            while prefix_length < len(words) and words[prefix_length].text.startswith("-"):
                prefix_length += 2 if words[prefix_length].text in _WRAPPER_VALUE_OPTIONS[name].split() else 1
            prefix_length += name == "timeout"
            if prefix_length >= len(words):
                return
        elif first_word.raw not in _PREFIX_KEYWORDS and not (
            "=" in first_word.raw and first_word.raw.split("=")[0].isidentifier()
        ):
            return
        command.prefix += words[:prefix_length]
        del words[:prefix_length]
