"""Characters that pasting from a web page or a document adds: a prompt, curly quotes, long dashes, Unicode spaces."""

from __future__ import annotations

import re

from q.diagnosis.fixer.failure import Diagnosis, Failure
from q.shell_integration.shell_parser import SimpleCommand, Word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_PROMPT_PATTERN = r"(?:\([\w.-]+\) )?(?:\[?[\w.-]+@[\w.-]+[: ][^$#%]*)?[$%❯➜»›#]\s+(?=\S)|\$(?=[a-z]+ )|>+ (?=\w+ )"
_UNICODE_DASHES = "‐‑‒–—―−"
_CURLY_QUOTES = "“”„‘’"
_SPACE_REPLACEMENTS = {
    **dict.fromkeys("\xa0\u2002\u2003\u2007\u2009\u202f\u3000", " "),
    **dict.fromkeys("\u200b\u2060\ufeff", ""),
}
_SHELL_QUOTED_PATTERN = r"""('[^']*'|"(?:\\.|[^"\\])*"|\\.)"""
# A curly apostrophe inside a word does not close a quotation.
_CURLY_QUOTED_PATTERN = r"""[“”„][^“”"]*[“”"]|(?:(?<![^\s=])|(?<= -\w))[‘’](?:[^‘’']|(?<=\w)’(?=\w))*[’‘']"""


def diagnose_line(failure: Failure) -> Diagnosis | None:
    line, artifacts = failure.line, []
    if not line.isascii():
        for artifact, normalize_line in (
            ("Unicode spaces", _normalize_spaces),
            ("curly quotes", _normalize_quotes),
            ("long dashes", _normalize_dashes),
        ):
            if (normalized_line := normalize_line(failure, line)) != line:
                line = normalized_line
                artifacts.append(artifact)
    prompt = re.match(_PROMPT_PATTERN, line)
    if prompt and _starts_with_program(failure, line[prompt.end() :]):
        line = line[prompt.end() :]
        artifacts.insert(0, "a shell prompt")
    return Diagnosis(f"The line was pasted with {' and '.join(artifacts)}.", line.strip()) if artifacts else None


def _starts_with_program(failure: Failure, line: str) -> bool:
    command = next((command for command in failure.parse_line(line) if command.words), None)
    return command is not None and (
        failure.is_runnable(command.program_name) or command.path_exists(command.words[0].text)
    )


def _occurs_in_file_name(failure: Failure, characters: str) -> bool:
    """Return True if a word that names an existing file contains any of `characters`."""
    return any(
        not set(characters).isdisjoint(word.text) and command.path_exists(word.text)
        for command in failure.commands
        for word in command.words
    )


def _replace_unquoted(line: str, pattern: str, get_replacement: Callable[[str], str]) -> str:
    return re.sub(f"{_SHELL_QUOTED_PATTERN}|{pattern}", lambda match: match[1] or get_replacement(match[0]), line)


def _normalize_spaces(failure: Failure, line: str) -> str:
    spaces = "".join(char for char in _SPACE_REPLACEMENTS if char in line)
    if not spaces or _occurs_in_file_name(failure, spaces):
        return line
    return _replace_unquoted(line, f"[{spaces}]", lambda space: _SPACE_REPLACEMENTS[space])


def _normalize_quotes(failure: Failure, line: str) -> str:
    if set(_CURLY_QUOTES).isdisjoint(line) or _occurs_in_file_name(failure, _CURLY_QUOTES):
        return line
    return _replace_unquoted(line, _CURLY_QUOTED_PATTERN, _straighten_quotes)


def _straighten_quotes(quoted_text: str) -> str:
    quote = '"' if quoted_text[0] in "“”„" else "'"
    return quote + quoted_text[1:-1] + quote


def _normalize_dashes(failure: Failure, line: str) -> str:
    # Replacing from the end keeps the offsets of earlier words valid.
    for command in reversed(failure.parse_line(line)):
        for word in reversed(command.prefix + command.words):
            if option := _normalize_option(failure, command, word):
                line = line[: word.start] + option + line[word.end :]
    return line


def _normalize_option(failure: Failure, command: SimpleCommand, word: Word) -> str | None:
    """Return `word` with ASCII hyphens if it is an option that starts with a Unicode dash, or else None."""
    # An existing file with a short name was created by the failed command itself, as `mkdir –p` does.
    is_file = len(word.text) > 4 and command.path_exists(word.text)
    if not word.typed or set(_UNICODE_DASHES).isdisjoint(word.raw[:2]) or is_file:
        return None
    body = word.raw.lstrip(_UNICODE_DASHES + "-")
    dashes = word.raw.removesuffix(body)
    if not (dashes and body[:1].isascii() and body[:1].isalnum()):
        return None
    name, equals_sign, value = body.partition("=")
    name = "".join("-" if char in _UNICODE_DASHES else char for char in name)
    return _choose_hyphens(failure, command, dashes, name) + name + equals_sign + value


def _choose_hyphens(failure: Failure, command: SimpleCommand, dashes: str, name: str) -> str:
    """Return "-" or "--". One long dash can stand for either, so the program's documented options decide."""
    if len(dashes) > 1 or len(name) == 1:
        return "--"[: len(dashes)]
    from q.diagnosis.fixer.program_docs import SINGLE_DASH_PROGRAMS, get_command_path, read_option_sets

    for options in read_option_sets(failure, get_command_path(command)):
        if f"-{name}" in options or f"--{name}" in options:
            return "--" if f"--{name}" in options and command.program_name not in SINGLE_DASH_PROGRAMS else "-"
        if len(name) < 5 and all(f"-{letter}" in options for letter in name):
            return "-"
    return "--" if len(name) > 4 or (dashes in "—―" and len(name) > 3) else "-"
