"""Reads options and their values from the start of a list of words."""

from __future__ import annotations

import os

from q.cli.options import ListOption, SwitchOption, TextOption
from q.core.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from q.cli.grammar import Command
    from q.core.environment import Environment

    OptionValues = dict[str, str | bool | list[str]]


def is_option(word: str) -> bool:
    """Return False for `-`, a number such as `-1`, and quoted text that starts with a dash."""
    flag = word.partition("=")[0] if word.startswith("--") else word[:2]
    return flag.startswith("-") and flag.lstrip("-")[:1].isalpha() and " " not in flag


def consume_options(words: list[str], command: Command, option_values: OptionValues, env: Environment) -> list[str]:
    """Move the options at the start of `words` into `option_values`, and return the remaining words."""
    options_by_flag, words = command.options_by_flag, list(words)
    while words and is_option(words[0]):
        word = words.pop(0)
        flag, equals_sign, attached_text = word.partition("=") if word.startswith("--") else (word[:2], "", word[2:])
        option = options_by_flag.get(flag)
        if isinstance(option, SwitchOption):
            if equals_sign:
                raise UsageError(f"{flag} takes no value.")
            option_values[option.name] = option.get_flag_value(flag)
            if attached_text:  # more short flags, as in `-rl`
                words.insert(0, f"-{attached_text}")
        elif isinstance(option, TextOption | ListOption):
            if equals_sign or attached_text:
                words.insert(0, attached_text)
            _consume_option_value(words, flag, option, option_values, env)
        else:
            from q.cli.usage_errors import create_unknown_option_error

            raise create_unknown_option_error(flag, command, env)
    return words


def _consume_option_value(
    words: list[str], flag: str, option: TextOption | ListOption, option_values: OptionValues, env: Environment
) -> None:
    """Move the value or values of `option` from the start of `words` into `option_values`."""
    argument = option.value
    if not words:
        raise UsageError(f"{flag} needs a value: {flag} {argument.name}")
    text = words.pop(0)
    if not argument.accepts_text(text):
        raise UsageError(f"{flag} takes one of {', '.join(argument.choices)}, not {text!r}.")
    if argument.validator:
        argument.validator(text)
    text = text.lower() if argument.choices else text
    if isinstance(option, TextOption):
        option_values[option.name] = text
        return
    earlier_values = option_values.get(option.name)
    values = [*earlier_values, text] if isinstance(earlier_values, list) else [text]
    while words and _takes_next_word(option, values[-1], words[0], env):
        values.append(words.pop(0))
    option_values[option.name] = values


def _takes_next_word(option: ListOption, previous_value: str, word: str, env: Environment) -> bool:
    if option.takes_expanded_glob:
        return _is_from_same_glob(previous_value, word, env)
    return option.value.is_variadic and not is_option(word)


def _is_from_same_glob(path: str, word: str, env: Environment) -> bool:
    """Return True if a shell probably expanded one glob, such as `*.py` or `*.{py,md}`, into `path` and `word`."""
    if "*" in path and os.path.basename(word).startswith("*."):
        return True
    extension, directory = os.path.splitext(path)[1], os.path.dirname(path)
    has_same_extension = bool(extension) and extension == os.path.splitext(word)[1]
    has_same_directory = bool(directory) and directory == os.path.dirname(word)
    return (has_same_extension or has_same_directory) and os.path.exists(os.path.join(env.cwd, word))
