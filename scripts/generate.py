"""Generate the files that are derived from the grammar. A test fails while any of them is stale."""

import re
import shlex
from pathlib import Path

from q.cli import usage
from q.cli.commands.config import KEYS
from q.cli.commands.help import format_topic
from q.cli.grammar import ASK, COMMANDS, Argument, Command, Option
from q.cli.options import PERMISSION_NAMES
from q.config.schema import PERSONA
from q.core.environment import Environment
from q.models.catalog import PROVIDERS, list_known_models

ROOT = Path(__file__).resolve().parents[1]
GENERATED_NOTICE = "Generated from q/cli/grammar.py by `make generate`."
COMMON_OPTIONS_NOTE = "Every command also takes `-h, --help`, and `-d, --debug`, which shows each step, and tracebacks."
STATIC_CANDIDATES = {
    "models": list(list_known_models()),
    "settings": list(KEYS),
    "switch": ["on", "off"],
    "permissions": list(PERMISSION_NAMES),
}
STATIC_CANDIDATES |= {
    "providers": list(PROVIDERS),
    **{name: [*choices, "default"] for name, choices in PERSONA.items()},
}
MAX_VARIADIC_SHELL_ARGUMENTS = 3
ALL_OPTIONS = [option for command in COMMANDS for option in command.options]


def count_shell_arguments(command: Command) -> int:
    """Return how many words after `command` keep their shell meaning. Any more make the line literal text."""
    if len(command.words) == 1 and any(argument.choices for argument in command.values):
        return 0  # Each choice is listed as a second word.
    if len(command.words) > 1 and any(argument.is_variadic for argument in command.values):
        return MAX_VARIADIC_SHELL_ARGUMENTS
    return len(command.values)


def render_shell_grammar() -> str:
    commands, value_options = [], []
    for command in COMMANDS:
        name = " ".join(command.words)
        commands.append(f"{name}:{count_shell_arguments(command)}")
        if len(command.words) == 1 and command.values:
            commands += [f"{name} {choice}:0" for choice in command.values[0].choices]
        value_options += [f"{name} {flag}" for option in command.options if option.value for flag in option.flags]
    return (
        f"# shellcheck shell=bash disable=SC2034\n# {GENERATED_NOTICE} Every entry has a | on both sides.\n\n"
        f"# COMMAND:COUNT, where COUNT arguments keep their shell meaning.\n_q_commands='|{'|'.join(commands)}|'\n"
        f"# COMMAND OPTION, for each option that takes a value.\n_q_value_options='|{'|'.join(value_options)}|'\n"
    )


def list_argument_candidates(value: Argument) -> list[str]:
    return STATIC_CANDIDATES.get(value.completion_source) or (
        [f"@{value.completion_source}"] if value.completion_source else list(value.choices)
    )


def list_option_candidates(options: list[Option]) -> list[str]:
    return [f"{flag}:{option.summary}" for option in options if option.summary for flag in option.flags]


def build_completion_table() -> dict[str, list[str]]:
    table: dict[str, list[str]] = {" -": list_option_candidates(ASK.options), " 0": []}
    for command in COMMANDS:
        first_word, name = command.words[0], " ".join(command.words)
        if f"{first_word} -" not in table:
            verbs = ", ".join(
                sibling.words[1] for sibling in COMMANDS if sibling.words[0] == first_word and sibling.words[1:]
            )
            table[" 0"].append(f"{first_word}:{command.summary if name == first_word else verbs}")
            table[f"{first_word} -"] = []
        table[f"{name} -"] = list_option_candidates(command.options)
        if name != first_word:
            table.setdefault(f"{first_word} 0", []).append(f"{command.words[1]}:{command.summary}".rstrip(":"))
        for index, value in enumerate(command.values):
            if not value.is_variadic:
                table[f"{name} {index}"] = list_argument_candidates(value)
    table |= {
        flag: list_argument_candidates(option.value) for option in ALL_OPTIONS if option.value for flag in option.flags
    }
    return table


def render_completion_tables() -> str:
    keys_by_candidates: dict[str, list[str]] = {}
    for key, words in build_completion_table().items():
        keys_by_candidates.setdefault("".join(f"\n      {shlex.quote(word)}" for word in words), []).append(
            shlex.quote(key)
        )
    cases = "".join(f"    {' | '.join(keys)}) candidates=({words}) ;;\n" for words, keys in keys_by_candidates.items())
    return (
        f"# shellcheck shell=bash disable=SC2016,SC2034\n# {GENERATED_NOTICE}\n\n"
        "# _q_get_candidates KEY: sets candidates. KEY is an option that takes a value, or a command followed by an\n"
        "# argument index or by - for its options.\n"
        f"_q_get_candidates() {{\n  case $1 in\n{cases}    *) return 1 ;;\n  esac\n}}\n"
    )


def render_reference() -> str:
    env = Environment({}, "/", 0)
    families = {command.words[0]: command for command in COMMANDS if command is not ASK}
    sections = {"q": usage.format_overview(env), "q [ask]": usage.format_command_help(ASK, env)}
    sections |= {f"q {name}": usage.format_command_help(command, env) for name, command in families.items()}
    body = "".join(f"\n## {name}\n\n```text\n{text}```\n" for name, text in sections.items())
    return f"# Commands and options\n\n<!-- {GENERATED_NOTICE} -->\n\n{COMMON_OPTIONS_NOTE}\n{body}"


def render_help_blocks(page: Path) -> str:
    """Return `page` with the block after sibling `<!-- q help TOPIC -->` replaced by that help topic."""

    def render_block(match: re.Match[str]) -> str:
        return f"{match[1]}{format_topic(match[2], Environment({}, '/', 0))}```"

    return re.sub(r"(?s)(<!-- q help (\w+) -->\n```text\n).*?```", render_block, page.read_text())


def render_generated_files() -> dict[Path, str]:
    return {
        ROOT / "shell/grammar.sh": render_shell_grammar(),
        ROOT / "completions/tables.sh": render_completion_tables(),
        ROOT / "docs/reference.md": render_reference(),
        ROOT / "docs/tools.md": render_help_blocks(ROOT / "docs/tools.md"),
    }


if __name__ == "__main__":
    for path, text in render_generated_files().items():
        path.write_text(text)
