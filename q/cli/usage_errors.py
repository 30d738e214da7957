"""Distinguishes a mistyped command from a question. The former is never sent, since it may contain an API key."""

from __future__ import annotations

from q.cli import options
from q.cli.grammar import COMMANDS, EXPLAIN, SETUP, Command
from q.cli.usage import format_question_hint, format_usage_line
from q.config import schema
from q.core.environment import Environment
from q.core.errors import UsageError
from q.core.suggestions import find_closest_name

_REMOVAL_SYNONYMS = ("rm", "remove", "delete", "del")
_EXPLAIN_VALUE_FLAGS = tuple(
    option.flags[-1] for option in (options.EXPLAIN_COMMAND, options.EXPLAIN_STATUS, options.KEY_BINDING_BUFFER)
)


def create_unknown_option_error(flag: str, command: Command, env: Environment) -> UsageError:
    long_flags = [name for name, option in command.options_by_flag.items() if len(name) > 2 and not option.is_hidden]
    if len(flag) > 2 and (suggestion := find_closest_name(flag, long_flags)):
        hint = f"Did you mean {suggestion}?"
    else:
        hint = f"See `{env.program_name} --help`. To ask about it: {env.program_name} -- WORDS"
    return UsageError(f"There is no option {flag}.", hint)


def create_unsupported_option_error(option: options.Option, command_words: list[str], env: Environment) -> UsageError:
    command_line = " ".join([env.program_name, *command_words])
    return UsageError(f"`{command_line}` has no {' or '.join(option.flags)}.", format_question_hint(env))


def reject_mistyped_command(words: list[str], env: Environment) -> None:
    """Raise UsageError if `words`, which fit no command, were meant as one. Return if they are a question."""
    name, *remaining_words = words
    commands = [command for command in COMMANDS if command.words[0] == name]
    subcommands = {command.words[1]: command for command in commands if len(command.words) > 1}
    if subcommands:
        _reject_mistyped_subcommand(name, remaining_words, subcommands, env)
        _reject_missing_subcommand(name, remaining_words, subcommands, env)
    elif commands:
        _reject_invalid_arguments(commands[0], remaining_words, env)
    else:
        _reject_mistyped_group(name, remaining_words, env)


def _reject_mistyped_group(name: str, words: list[str], env: Environment) -> None:
    """Reject a typo in the first word that is followed by a valid subcommand, as in `q models list`."""
    candidates = {
        command.words[0]: command
        for command in COMMANDS
        if words and command.words[1:] == (words[0],) and _resembles_command(command, words)
    }
    if candidates and (suggestion := find_closest_name(name, candidates)):
        raise _create_usage_error(f"There is no command {name}.", env, candidates[suggestion])


def _reject_invalid_arguments(command: Command, words: list[str], env: Environment) -> None:
    """Reject `words` after a command that has no subcommands, as in `q init fish`."""
    command_line = f"{env.program_name} {command.words[0]}"
    if command.values and len(words) <= 1:
        message = f"`{command_line}` takes one of: {', '.join(command.values[0].choices)}."
        raise _create_usage_error(message, env, command)
    if command is SETUP and all(word in schema.SHELLS or word.startswith("-") for word in words):
        raise _create_usage_error(f"Name the shell with --shell: {command_line} --shell {schema.SHELLS[0]}", env)
    if words and words[0].startswith(_EXPLAIN_VALUE_FLAGS if command is EXPLAIN else "--"):
        raise _create_usage_error(f"`{command_line}` takes no words; quote a value that has spaces.", env, command)


def _reject_mistyped_subcommand(name: str, words: list[str], subcommands: dict[str, Command], env: Environment) -> None:
    """Reject a typo in the subcommand, as in `q tools lst`, or invalid arguments after it, as in `q config get`."""
    subcommand_name = _find_subcommand_name(words[0], subcommands) if words else None
    if not subcommand_name or not _resembles_command(command := subcommands[subcommand_name], words):
        return
    if subcommand_name != words[0]:
        hint = f"Did you mean: {format_usage_line(command, env)}"
        raise UsageError(f"`{env.program_name} {name}` has no {words[0]}.", hint)
    raise _create_usage_error(f"Invalid arguments for `{env.program_name} {name} {subcommand_name}`.", env, command)


def _reject_missing_subcommand(name: str, words: list[str], subcommands: dict[str, Command], env: Environment) -> None:
    """Reject `words` that name no subcommand and are no sentence, as in `q config` or `q feature colour on`."""
    is_switch = len(words) == 2 and words[1].lower() in schema.BOOLEANS
    if len(words) <= 1 or is_switch or words[0].startswith("--") or _mentions_setting(words):
        verb = "takes no word, or" if any(command.words == (name,) for command in COMMANDS) else "requires"
        raise _create_usage_error(f"`{env.program_name} {name}` {verb} one of: {', '.join(subcommands)}.", env)


def _find_subcommand_name(word: str, subcommands: dict[str, Command]) -> str | None:
    synonyms = [name for name in _REMOVAL_SYNONYMS if name in subcommands] if word in _REMOVAL_SYNONYMS else []
    return synonyms[0] if synonyms else find_closest_name(word, subcommands)


def _resembles_command(command: Command, words: list[str]) -> bool:
    """Return True if `words`, from the subcommand on, are few enough for `command` or are unlike any question."""
    values = [word for word in words[1:] if not word.startswith("-")]
    if len(values) <= len(command.values) or _mentions_setting(words):
        return True
    if command.words == ("mcp", "add"):
        return words[0] == "add" or "--" in words
    if command.words in (("config", "set"), ("role", "set")):
        return words[0] == "set" and values[0] != "up"
    return command.words[0] == "feature" and values[0] in ("on", "off")


def _mentions_setting(words: list[str]) -> bool:
    prefixes = tuple(_get_key_prefix(setting) for setting in schema.SETTINGS if not setting.is_internal)
    return any(word.startswith(prefixes) for word in words[:2])


def _get_key_prefix(setting: schema.Setting) -> str:
    if isinstance(setting, schema.MappingSetting):
        return f"{setting.key}."
    return f"{setting.section_name}." if setting.section_name else setting.key


def _create_usage_error(message: str, env: Environment, command: Command | None = None) -> UsageError:
    usage_text = f"Usage: {format_usage_line(command, env)}\n" if command else ""
    return UsageError(message, usage_text + format_question_hint(env))
