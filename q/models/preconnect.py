"""Opens the provider connection while a question is still being typed or piped. Sends nothing and never prompts.

Errors are ignored here, because the question itself will hit and report them.
"""

from contextlib import suppress

from q.config.credentials import is_keyring_unlocked
from q.config.loader import Config
from q.core.environment import Environment
from q.core.errors import QError
from q.core.host import ClientHost
from q.models.endpoint import SettingOrigin
from q.models.resolver import ModelResolver


def preconnect_to_provider(env: Environment, model: str = "") -> bool:
    """Start connecting, without waiting. Return False if the question will have to look up its API key."""
    from q.net.connection_pool import open_connection_early

    with suppress(QError, OSError):
        endpoint = ModelResolver(env, Config(env), host=None).resolve_model(model, need_key=False)
        if endpoint.api_key or endpoint.model_origin is not SettingOrigin.DEFAULT:
            open_connection_early(env, endpoint.base_url, endpoint.bypass_proxy)
        return bool(endpoint.api_key) or not endpoint.provider.requires_api_key
    return True


def prefetch_api_key(env: Environment) -> None:
    """Cache the API key in this process, if it is in an unlocked keyring."""
    with suppress(QError, OSError):
        config = Config(env)
        if not config.key_commands and is_keyring_unlocked():
            ModelResolver(env, config, ClientHost()).resolve_model(need_key=False)
