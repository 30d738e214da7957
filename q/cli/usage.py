"""Formats help from the grammar."""

from __future__ import annotations

from q.cli import options
from q.cli.grammar import ASK, COMMANDS, TOPICS, Command
from q.cli.options import Argument, Option
from q.core.environment import Environment

MAX_LINE_WIDTH = 80

_MAX_TERM_WIDTH = 30  # a wider term is on a line of its own
_MAX_INLINE_CHOICES = 3
_OVERVIEW_OPTIONS: list[Option] = [
    *(options.MODEL, options.FILE, options.CODE, options.LAST, options.RESET, options.STDIN, options.JSON)
]


def format_usage_line(command: Command, env: Environment) -> str:
    return " ".join([env.program_name, *command.words, *map(_format_argument, command.values)])


def format_question_hint(env: Environment) -> str:
    return f"If that was a question, start it with: {env.program_name} ask"


def format_overview(env: Environment) -> str:
    """Return help that fits a 24-row screen together with the prompt."""
    name = env.program_name
    examples = [
        (f"{name} what is using port 8080?", "ask; no quotes needed"),
        (f"{name} and how do I stop it", "follow up, in this shell's conversation"),
        (f"make 2>&1 | {name} what broke", "ask about piped text"),
        ("Ctrl-X q", "fix the last command, or turn words into one"),
    ]
    command_names = ", ".join(dict.fromkeys(command.words[0] for command in COMMANDS))
    return "\n".join(
        [
            format_columns(examples),
            f"Usage: {name} [OPTIONS] [WORDS...]\n{format_columns(_list_option_rows(_OVERVIEW_OPTIONS))}",
            wrap_text(command_names, "Commands: ", "  "),
            wrap_text(f"More: {name} help options, {name} COMMAND --help, {name} help TOPIC")
            + wrap_text(", ".join(TOPICS), "Topics: ", "  "),
        ]
    )


def format_full_help(env: Environment) -> str:
    """Return every option of a question, and every command."""
    option_table = format_columns(_list_option_rows(ASK.options))
    command_table = format_columns(list(dict.fromkeys(_get_command_row(command, env) for command in COMMANDS)))
    return f"Options, before the first word:\n{option_table}\nCommands:\n{command_table}"


def format_command_help(command: Command, env: Environment) -> str:
    """Return help for every command with the same first word as `command`, each followed by its own options."""
    rows: list[tuple[str, str]] = []
    for sibling in COMMANDS:
        if sibling.words[0] == command.words[0] and (command_row := _get_command_row(sibling, env)) not in rows:
            rows.append(command_row)
            rows += [(f"    {term}", summary) for term, summary in _list_option_rows(sibling.own_options)]
    return f"Usage:\n{format_columns(rows)}"


def wrap_text(text: str, first_indent: str = "", later_indent: str = "") -> str:
    import textwrap  # Every question imports this module.

    wrapper = textwrap.TextWrapper(MAX_LINE_WIDTH, first_indent, later_indent, break_on_hyphens=False)
    return wrapper.fill(text) + "\n"


def format_columns(rows: list[tuple[str, str]]) -> str:
    """Return a table of `rows`, each a term and its description."""
    term_width = max((len(term) for term, _ in rows if len(term) <= _MAX_TERM_WIDTH), default=2)
    return "".join(_format_row(term, description, term_width) for term, description in rows)


def _format_row(term: str, description: str, term_width: int) -> str:
    indent = " " * (term_width + 4)
    if len(term) <= term_width:
        return wrap_text(description, f"  {term:{term_width}}  ", indent)
    return "  " + term.replace("\n", "\n    ") + "\n" + wrap_text(description, indent, indent)


def _get_command_row(command: Command, env: Environment) -> tuple[str, str]:
    if command.shared_help_row:
        usage_text, summary = command.shared_help_row
        return f"{env.program_name} {usage_text}", summary
    return format_usage_line(command, env), command.summary


def _list_option_rows(listed_options: list[Option]) -> list[tuple[str, str]]:
    return [
        (f"{option.usage} {_format_argument(option.value)}" if option.value else option.usage, option.summary)
        for option in listed_options
        if not option.is_hidden
    ]


def _format_argument(argument: Argument) -> str:
    if 0 < len(argument.choices) <= _MAX_INLINE_CHOICES:
        text = "|".join(argument.choices)
    else:
        text = f"{argument.name}..." if argument.is_variadic else argument.name
    return f"[{text}]" if argument.is_optional else text
