"""What chat needs to know about models: their names, their ids, and whether one can be selected."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from q.core.errors import ConfigError, QError
from q.models import catalog
from q.models.resolver import ModelResolver

if TYPE_CHECKING:
    from q.app.services import Services
    from q.core.events import ModelSelectedEvent


def predict_model_name(model_id: str, services: Services) -> str:
    """Return the name of the model that would answer, without opening the keyring or running a key command.

    Return "" if no model is configured and no API key is available yet, since the key decides the default model.
    """
    resolver = ModelResolver(services.env, services.user_config, None)
    with suppress(QError, OSError):  # the first question reports the error
        provider, name = resolver.predict_model(model_id)
        if model_id or resolver.get_configured_model_id() or resolver.resolve_provider(provider).api_key:
            return name
    return ""


def resolve_model_name(model_id: str, source: str, services: Services) -> str:
    """Return the name of the model `model_id`, or raise if it cannot answer. `source` says where it was named."""
    return services.model_resolver.resolve_model(model_id, source).model


def validate_session_model(model_id: str, services: Services) -> None:
    """Raise ConfigError if Q_BASE_URL is set and a saved session's `model_id` names no provider.

    That server may not have the model, and the user did not ask for requests to go to any other.
    """
    if (
        services.env.get_variable("Q_BASE_URL")
        and not catalog.split_model_id(model_id)
        and model_id != services.model_resolver.get_configured_model_id()
    ):
        raise ConfigError(f"The session used {model_id}, but Q_BASE_URL is set.")


def get_model_id(event: ModelSelectedEvent) -> str:
    """Return the id with which `-m` selects the model of `event`."""
    return catalog.format_model_id(catalog.PROVIDERS[event.provider], event.model)


def list_model_labels() -> dict[str, str]:
    """Return the provider's label for each model id in the catalog."""
    return {model_id: provider.label for model_id, provider in catalog.list_known_models().items()}
