"""`q config`, and the functions with which other commands change and print a setting."""

import sys

from q.app.services import Services
from q.cli import options
from q.cli.notices import print_notice
from q.cli.parser import ParsedArguments
from q.config import schema
from q.config.loader import Config, edit_config, get_config_path
from q.core.environment import Environment
from q.core.errors import UsageError
from q.core.host import ClientHost
from q.core.suggestions import find_closest_name
from q.core.text import MASK, format_count, strip_control_sequences
from q.models import catalog
from q.setup.prompts import ask_confirmation


def _list_public_settings() -> list[schema.Setting]:
    """Return the settings that `q config` offers. A mapping has one for each provider that takes an API key or URL."""
    provider_names = [name for name in catalog.PROVIDERS if name != catalog.MANAGED_PROVIDER.name]
    settings: list[schema.Setting] = []
    for setting in schema.SETTINGS:
        if setting.is_internal:
            continue
        settings += map(setting.get_entry, provider_names) if isinstance(setting, schema.MappingSetting) else [setting]
    return settings


_SETTINGS_BY_KEY = {setting.key: setting for setting in _list_public_settings()}
KEYS = tuple(_SETTINGS_BY_KEY)


def print_setting(arguments: ParsedArguments, services: Services) -> None:
    setting = _find_setting(arguments.values[0], services.env)
    print(format_setting(setting, services.user_config, services.env))


def list_settings(arguments: ParsedArguments, services: Services) -> None:
    for key, setting in _SETTINGS_BY_KEY.items():
        text = format_setting(setting, services.user_config, services.env)
        if text or isinstance(setting, schema.ModelSetting):
            print(f"{key} = {text}".rstrip())


def print_config_path(arguments: ParsedArguments, services: Services) -> None:
    print(get_config_path(services.env))


def set_setting(arguments: ParsedArguments, services: Services) -> None:
    key, text = arguments.values
    change_setting(_find_setting(key, services.env), text, services.env)


def clear_settings(arguments: ParsedArguments, services: Services) -> int:
    from q.telemetry.counters import erase_counters

    env = services.env
    if arguments.values:
        setting = _find_setting(arguments.values[0], env)
        with edit_config(env) as config:
            config.set_value(setting, None)
        return 0
    if not (arguments.is_enabled(options.CONFIG_CLEAR_YES) or _confirm_clearing(services.user_config)):
        return 1
    with edit_config(env) as config:
        config.data.clear()
    erase_counters(env)
    return 0


def change_setting(setting: schema.Setting, text: str, env: Environment) -> None:
    """Store the command-line `text` in `setting`, and print a notice of the new value."""
    if not (text := text.strip()):
        hint = f"To remove it: {env.program_name} config clear {setting.key}"
        raise UsageError(f"{setting.key} cannot be empty.", hint)
    value = _normalize_model_id(text, env) if isinstance(setting, schema.ModelSetting) else parse_setting(setting, text)
    with edit_config(env) as config:
        config.set_value(setting, value)
    value_text = format_setting(setting, config, env) or "the default"
    print_notice(env, f"{setting.key} is now {value_text}, in {config.path}.")


def parse_setting(setting: schema.Setting, text: str) -> object:
    """Return the value to store for `text`. The error omits `text`, which may be a secret."""
    try:
        return setting.parse_text(text)
    except schema.InvalidValueError as error:
        raise UsageError(f"{setting.key} takes {error.expected}.") from error


def format_setting(setting: schema.Setting, config: Config, env: Environment) -> str:
    """Return the value of `setting` for display, with secrets masked."""
    text = setting.format_value(config.data)
    if not (text and isinstance(setting, schema.StringSetting)):
        return text
    from q.config.secrets import create_redactor

    return MASK if setting.is_secret else strip_control_sequences(create_redactor(env, config)(text))


def _confirm_clearing(config: Config) -> bool:
    key_count, tool_count = (
        format_count(len(config.api_keys), "API key"),
        format_count(len(config.tool_entries), "tool"),
    )
    description = f"every setting, {key_count} and {tool_count}"
    if not sys.stdin.isatty():
        raise UsageError(f"This would erase {description}.", "Add --yes to confirm.")
    return ask_confirmation(f"Erase {description} in {config.path}?", default=False)


def _find_setting(key: str, env: Environment) -> schema.Setting:
    key = key.replace(".gemini", ".google")
    if key in _SETTINGS_BY_KEY:
        return _SETTINGS_BY_KEY[key]
    from q.config.secrets import load_redactor

    if suggestion := find_closest_name(key, KEYS):
        hint = f"Did you mean {suggestion}?"
    else:
        hint = f"See: {env.program_name} config list, {env.program_name} help keys"
    redact = load_redactor(env)
    raise UsageError(f"There is no setting {redact(key.partition('=')[0])}.", hint)


def _normalize_model_id(model_id: str, env: Environment) -> str:
    """Return `model_id` as it is stored. Raise if its provider is unknown, or if it is a missing local model."""
    from q.models.resolver import ModelResolver, create_unknown_provider_error

    provider_and_model = catalog.split_model_id(model_id)
    if not (provider_and_model or catalog.infer_provider(model_id) or env.get_variable("Q_BASE_URL")):
        raise create_unknown_provider_error(env, model_id)
    if provider_and_model and provider_and_model[0] is catalog.MANAGED_PROVIDER:
        ModelResolver(env, Config(env), ClientHost()).resolve_model(model_id, "you")
        return catalog.format_model_id(*provider_and_model)
    return model_id
