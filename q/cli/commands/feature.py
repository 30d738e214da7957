"""`q feature`."""

from q.app.services import Services
from q.cli.parser import ParsedArguments
from q.config.schema import FEATURE_SETTINGS


def list_features(arguments: ParsedArguments, services: Services) -> None:
    for name, setting in FEATURE_SETTINGS.items():
        value = setting.get_value(services.user_config.data)
        if isinstance(value, bool):
            value = "on" if value else "off"
        print(f"{name:20}{value}")


def set_feature(arguments: ParsedArguments, services: Services) -> None:
    from q.cli.commands.config import change_setting

    change_setting(FEATURE_SETTINGS[arguments.command.words[1]], arguments.values[0], services.env)
