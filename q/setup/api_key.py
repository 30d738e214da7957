"""Prompting for a provider's API key, verifying it, and storing it."""

from __future__ import annotations

import getpass
import os
import re

from q.config import schema
from q.config.credentials import KeyringError, save_in_keyring
from q.config.loader import Config, edit_config
from q.core.environment import Environment
from q.core.errors import AuthenticationError, QError
from q.core.host import ClientHost
from q.core.text import strip_control_sequences
from q.models import listing
from q.models.catalog import Provider
from q.models.endpoint import ModelEndpoint
from q.models.resolver import ModelResolver, validate_base_url
from q.setup.prompts import ask_confirmation, print_message


def set_up_api_key(provider: Provider, env: Environment) -> bool:
    """Prompt for an API key and store it. Return True if `provider` now has one."""
    if variable := next((name for name in provider.key_variables if env.get_variable(name).strip()), None):
        print_message(f"{variable} is set, so that API key is used. It is not stored.")
        return True
    config = Config(env)
    base_url = ModelResolver(env, config, ClientHost()).get_base_url(provider)
    if not (api_key := _prompt_for_valid_key(ModelEndpoint(provider, provider.models[0], base_url), env)):
        return False
    plaintext_key = None
    try:
        save_in_keyring(provider.name, api_key)
        print_message("The API key is in the keyring.")
    except KeyringError as error:
        if not _confirm_plaintext_storage(provider, error, config.path, env):
            print_message("The API key was not stored.")
            return False
        plaintext_key = api_key
    _update_config(provider, plaintext_key, env)
    return True


def _confirm_plaintext_storage(provider: Provider, error: KeyringError, config_path: str, env: Environment) -> bool:
    print_message(f"{error.message} You can export {provider.key_variables[0]}, or set a key command:")
    print_message(f"  {env.program_name} config set keyCommands.{provider.name} 'pass show {provider.name}'")
    print_message(f"Or the API key can go in the config file, {os.path.realpath(config_path)}")
    return ask_confirmation("Store it there, as plain text that only you can read?", default=False)


def _update_config(provider: Provider, plaintext_key: str | None, env: Environment) -> None:
    """Store `plaintext_key`, and remove the entries that would take precedence over the new API key.

    The file is written even if it is unchanged, because its mtime invalidates the daemon's cached keys.
    """
    with edit_config(env) as config:
        config.set_value(schema.API_KEYS.get_entry(provider.name), plaintext_key)
        if config.key_commands.get(provider.name):
            config.set_value(schema.KEY_COMMANDS.get_entry(provider.name), None)
            print_message(f"It replaces keyCommands.{provider.name}.")


def _prompt_for_valid_key(endpoint: ModelEndpoint, env: Environment) -> str:
    """Prompt until the provider does not reject the API key. Return "" if the user enters nothing."""
    validate_base_url(endpoint)
    label = endpoint.provider.label
    while user_input := _read_hidden_input(f"Key for {label} (hidden; Enter skips): "):
        # The input may be a whole line of an rc or .env file.
        api_key = re.sub(r"^(export )?[A-Z_]+_KEY=", "", user_input).strip("\"'")
        if not (api_key and api_key.isascii() and api_key.isprintable()) or " " in api_key:
            print_message("An API key has only printable ASCII characters, and no space. Paste only the API key.")
            continue
        try:
            listing.verify_api_key(
                endpoint._replace(api_key=api_key, api_key_source="your entry", model_source="default"), env
            )
            print_message(f"{label} accepted the API key.")
        except AuthenticationError:
            print_message(f"{label} refused that key, so it was not stored.")
            continue
        except QError as error:
            print_message(
                "The API key could not be checked, so it is used unverified.", strip_control_sequences(error.message)
            )
        return api_key
    return ""


def _read_hidden_input(prompt: str) -> str:
    try:
        return strip_control_sequences(getpass.getpass(prompt)).strip()
    except UnicodeDecodeError:
        return "\ufffd"
    except EOFError:
        raise KeyboardInterrupt from None
