"""The grammar, the option constants and the handlers are connected."""

import pytest

from q.cli import options
from q.cli.grammar import COMMANDS, Command
from q.cli.handlers import load_handler


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: " ".join(command.words))
def test_every_command_has_handler(command):
    module_name = "mcp_servers" if command.words[:-1] == ("mcp",) else command.words[0]
    assert load_handler(command).__module__ == f"q.cli.commands.{module_name}"


def test_command_without_handler_raises():
    with pytest.raises(LookupError):
        load_handler(Command("tools rename", "rename a tool"))


def test_every_option_constant_belongs_to_command():
    constants = {value for value in vars(options).values() if isinstance(value, options.Option)}
    assert constants | set(options.PERSONA_OPTIONS.values()) == {
        option for command in COMMANDS for option in command.options
    }


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: " ".join(command.words))
def test_option_names_and_flags_are_unique_within_command(command):
    assert len({option.name for option in command.options}) == len(command.options)
    assert len(command.options_by_flag) == sum(len(option.flags) for option in command.options)
