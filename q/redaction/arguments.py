"""Secrets in command arguments: on a command line, across continuation lines, or in a JSON, YAML or Python list."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from q.redaction.command_syntax import CommandSyntax
from q.redaction.decoded_views import Span, find_offsets
from q.redaction.names import Sensitivity, classify_label
from q.redaction.triggers import TriggerIndex
from q.redaction.values import is_distinctive, is_placeholder, is_secret_value

_MAX_ARGUMENT_COUNT = 80
_SEPARATOR = (
    r"""(?>(?:[ \t]*+[\\`^]\r?\n(?:> )?[ \t]*+"""  # a continuation line in sh, PowerShell or cmd
    r"""|,[\s+]*+(?=["'])|(?<![ \t]), (?=\S)|\r?\n[+]?[ \t]*+- ++|[ \t]++)+)"""  # a list, or a space
)
_ARGUMENT = (
    rf"""["']?(?P<separator>{_SEPARATOR})(?P<option>-[\w-]*+=?(?=["']))?"""
    r"""(?:"(?P<double>(?>(?:[^"\\\n]|\\.)*))"|'(?P<single>[^'\n]*+)'|(?P<bare>(?![|;&<>#])(?>(?:[^\s"',]|,(?!\s))+)))"""
)
_LONE_WORD_LINE = r"\r?\n[ \t]++(\S++)(?=\r?\n|$)"
_OPTION_NAME = r"(?<![\w-])--?[A-Za-z][\w.-]*+(?![=:])"
_PROSE = (
    r"(?:flags?|options?|arguments?|is|was|and|or|to|in|for|with|must|requires|does|do|on|if|as|can|will|instead)\W?$"
)


class _Argument(NamedTuple):
    text: str
    start: int
    end_offset: int  # past the closing quote
    is_aligned: bool  # preceded by several spaces, as a description in `--help` is


# Commands whose arguments include a name and then its value.
_SETTER = (
    r"(?:\b(?:config(?:ure)? set|setx|setenv|SetEnv|set -[a-zA-Z]{1,3})|^ENV) (?:--?\w++ )?(?P<name>[\w./:-]++)(?= )"
)


def find_argument_secrets(index: TriggerIndex, commands: dict[str, CommandSyntax]) -> Iterator[Span]:
    text = index.text
    for start, end in index.name_lines:
        if text.find("-", start, end) >= 0:
            for option in re.compile(_OPTION_NAME).finditer(text, start, end):
                yield from _find_named_value(text, option[0], option.end())
        if any(text.find(trigger, start, end) >= 0 for trigger in ("set", "Set", "ENV ")):
            for setter in re.compile(_SETTER, re.M).finditer(text, start, end):
                name = "api_key" if setter["name"].startswith("keys.") else setter["name"]  # q config set keys.NAME
                yield from _find_named_value(text, name, setter.end())
    for command, syntax in commands.items():
        yield from _find_in_commands(text, command, syntax)


def _read_arguments(text: str, offset: int) -> Iterator[_Argument]:
    """Yield the arguments that follow the one that ends at `offset`."""
    while match := re.compile(_ARGUMENT).match(text, offset):
        group, offset = match.lastgroup or "", match.end()
        is_aligned = match["separator"].isspace() and len(match["separator"]) > 1
        if match["option"]:  # -p'two words'
            yield _Argument(f"{match['option'].rstrip('=')}\0", match.start("option"), offset, is_aligned)
        value = match[group]
        if group == "bare" and match[0].startswith(("',", '",')):
            value = ""  # an unquoted item among quoted ones is an expression
        if group == "bare" and value.endswith(("]", ")", ";", "`")) and "[" not in value and "(" not in value:
            value = value[:-1]
        yield _Argument(value, match.start(group), offset, is_aligned)


def _find_named_value(text: str, name: str, offset: int) -> Iterator[Span]:
    """Yield the argument after `offset` if `name`, an option or a setting, says that it is a secret."""
    if not (sensitivity := classify_label(name)):
        return
    if next_line := re.compile(_LONE_WORD_LINE).match(text, offset):  # `kubectl describe` prints one argument per line
        argument: _Argument | None = _Argument(next_line[1], next_line.start(1), next_line.end(), is_aligned=True)
    else:
        argument = next(_read_arguments(text, offset), None)
    if not argument or argument.text.startswith("-"):
        return
    end = argument.start + len(argument.text)
    if argument.text.startswith("pass:"):  # OpenSSL
        if not is_placeholder(argument.text[5:]):
            yield argument.start + 5, end
        return
    is_quoted = text[argument.start - 1] in "\"'"
    # A hyphen before a word may be a list's bullet or a diff's marker, unless it is inside a command line.
    is_inside_line = text[max(offset - len(name) - 2, 0) : offset - len(name)].strip(" \t\n") != ""
    is_single_dash = re.match("-[^-]", name) and not (is_inside_line and sensitivity is Sensitivity.PASSWORD)
    may_be_prose = argument.is_aligned or is_single_dash or re.match(rf"{_PROSE}|[A-Z_]+\W?$|[\[<]", argument.text)
    if is_secret_value(argument.text, sensitivity) and (is_quoted or not may_be_prose or is_distinctive(argument.text)):
        yield argument.start, end


def _find_in_commands(text: str, command: str, syntax: CommandSyntax) -> Iterator[Span]:
    pattern = re.compile(r"(?<![\w.-])" + r"\W{1,30}".join(command.split()) + r"[\w.-]*+")
    offset = 0
    for start in find_offsets(command.partition(" ")[0], text):
        if start < offset or not (program := pattern.match(text, start)):
            continue
        arguments = list(islice(_read_arguments(text, program.end()), _MAX_ARGUMENT_COUNT))
        offset = arguments[-1].end_offset if arguments else program.end()
        if not any(re.match(syntax.required_argument, argument.text) for argument in arguments):
            continue
        for argument, skip_count in _select_secret_arguments(arguments, syntax):
            value = argument.text[skip_count:]
            # `docker run --name mongo -p 27017:27017` publishes a port.
            if not is_placeholder(value) and not re.match(rf"-|[\d.]+:\d[\d:]*$|{_PROSE}", value):
                yield argument.start + skip_count, argument.start + len(argument.text)


def _select_secret_arguments(arguments: list[_Argument], syntax: CommandSyntax) -> Iterator[tuple[_Argument, int]]:
    """Yield each argument that holds a secret, with the number of characters that precede the secret."""
    previous_text = ""
    for argument in arguments:
        option, skip_count = previous_text.removesuffix("\0"), 0
        if argument.text.startswith("--") and "=" in argument.text:
            option = argument.text.partition("=")[0]
            skip_count = len(option) + 1
        if (
            option in syntax.options
            or (option in syntax.attached_options and previous_text.endswith("\0"))
            or (option in syntax.cookie_options and "=" in argument.text[skip_count:])
        ):
            yield argument, skip_count
        elif option in syntax.credential_options:
            if user := re.compile(r"[^:%=,]*+[:%=,]").match(argument.text, skip_count):
                # An API key is often the user name, with an empty password.
                yield argument, user.end() if user.end() < len(argument.text) or len(user[0]) < 20 else skip_count
        elif argument.text[:2] in syntax.attached_options and not argument.text.endswith("\0"):
            yield argument, 2
        previous_text = argument.text
    if syntax.operand_index is not None:
        operands = [argument for argument in arguments if not argument.text.startswith("-")]
        for operand in operands[syntax.operand_index :][:1]:
            if is_distinctive(operand.text) and "=" not in operand.text.rstrip("="):
                yield operand, 0
