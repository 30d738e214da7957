"""`q set`: the persona."""

import sys

from q.app.services import Services
from q.cli import options
from q.cli.commands.config import parse_setting
from q.cli.notices import print_notice
from q.cli.parser import ParsedArguments
from q.config.loader import Config, edit_config
from q.config.schema import PERSONA_SETTINGS, PersonaSetting
from q.core.environment import Environment
from q.core.errors import UsageError
from q.setup.prompts import select_from_menu


def set_persona(arguments: ParsedArguments, services: Services) -> None:
    env = services.env
    choices = {
        setting: parse_setting(setting, arguments.get_text(option))
        for setting, option in options.PERSONA_OPTIONS.items()
        if arguments.has_option(option)
    }
    config = services.user_config
    if choices := choices or _prompt_for_choices(config, env):
        with edit_config(env) as config:
            for setting, choice in choices.items():
                config.set_value(setting, choice)
    sentences = (f"{setting.name.capitalize()}: {_get_label(setting, config)}." for setting in PERSONA_SETTINGS)
    print_notice(env, " ".join(sentences))


def _prompt_for_choices(config: Config, env: Environment) -> dict[PersonaSetting, object]:
    """Show a menu for each setting. A skipped setting is omitted, and None stands for the default."""
    if not sys.stdin.isatty():
        hint = f"Give the choices as flags: {env.program_name} set --length short --style friendly"
        raise UsageError("There is no terminal to ask on.", hint)
    choices: dict[PersonaSetting, object] = {}
    for setting in PERSONA_SETTINGS:
        labels = [label if choice in label else f"{label} ({choice})" for choice, label in setting.labels.items()]
        title = f"Which {setting.name}? It is now: {_get_label(setting, config)}"
        if (index := select_from_menu(title, [*labels, "default"])) is not None:
            choices[setting] = [*setting.choices, None][index]
    return choices


def _get_label(setting: PersonaSetting, config: Config) -> str:
    return setting.labels.get(setting.get_value(config.data), "default")
