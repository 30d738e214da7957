"""The one factory for redactors."""

from __future__ import annotations

from collections.abc import Iterable

from q.config.loader import Config
from q.core.environment import Environment
from q.core.errors import QError
from q.redaction import Redactor


def create_redactor(env: Environment, config: Config | None = None, known_secrets: Iterable[str] = ()) -> Redactor:
    """Return a redactor that knows the secret variables of `env`, the secrets in `config`, and `known_secrets`."""
    config_secrets = list_config_secrets(config, env) if config else []
    return Redactor(env.variables, filter(None, (*config_secrets, *known_secrets)))


def load_redactor(env: Environment) -> Redactor:
    """Return a redactor that knows the secrets in config.json, unless that file is invalid."""
    return create_redactor(env, load_config_if_valid(env))


def list_config_secrets(config: Config, env: Environment) -> list[str]:
    """Return the API keys in `config`, and the values of the variables that its tools send."""
    api_keys = [key for key in config.api_keys.values() if key]
    if not config.tool_entries:
        return api_keys
    from q.config.tool_credentials import list_tool_secrets

    return api_keys + list_tool_secrets(config.tool_entries, env)


def load_config_if_valid(env: Environment) -> Config | None:
    """Return the config, or None if it is invalid, for a command that must work and redact in either case."""
    try:
        return Config(env)
    except (QError, OSError):
        return None
