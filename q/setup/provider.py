"""Choosing a provider and a model, for `q setup` and the first run."""

from __future__ import annotations

from functools import partial

from q.config import schema
from q.config.loader import Config, edit_config
from q.core.background_task import BackgroundTask
from q.core.environment import Environment
from q.core.errors import InputError, MissingApiKeyError, ModelNotFoundError, QError
from q.core.host import ClientHost
from q.core.text import strip_control_sequences
from q.models import catalog, listing
from q.models.catalog import PROVIDERS, Provider
from q.models.endpoint import ModelEndpoint
from q.models.resolver import ModelResolver
from q.net.routes import is_http_url
from q.setup.api_key import set_up_api_key
from q.setup.default_model import save_default_model
from q.setup.local_model import set_up_local_model
from q.setup.prompts import print_message, read_user_input, select_from_menu

PROBE_TIMEOUT_SECONDS = 1.5


def set_up_provider(env: Environment, interactive: bool) -> None:
    resolver = ModelResolver(env, Config(env), ClientHost())
    try:
        endpoint = resolver.resolve_model()
    except MissingApiKeyError as error:
        print(strip_control_sequences(f"{error.message} Offline fixes work without one."), flush=True)
        if not interactive:
            print(error.hint)
            return
    else:
        has_user_key = endpoint.api_key and endpoint.provider is not catalog.MANAGED_PROVIDER
        key_description = f", with the API key in {endpoint.api_key_source}" if has_user_key else ""
        print(strip_control_sequences(f"The model is {endpoint.model}{key_description}."), flush=True)
        choices = ["Yes", "No: choose a provider, or store a new API key"]
        if not interactive or select_from_menu("Keep it?", choices) != 1:
            return
    choose_provider(env)


def choose_provider(env: Environment) -> bool:
    """Return True if a model is now configured. After an error, print it and show the menu again."""
    choices = {
        provider.label: partial(_set_up_hosted_provider, provider, env)
        for provider in PROVIDERS.values()
        if provider.requires_api_key
    }
    choices["A server of your own, by its address"] = partial(_set_up_custom_server, env)
    choices["A private model on this machine: a download, and no account"] = partial(set_up_local_model, env, "", True)
    for provider, models in _discover_running_servers(env).items():
        choices[f"{provider.label}, which is running now: no account"] = partial(
            _select_default_model, provider, models, env
        )
    while (index := select_from_menu("Which provider?", list(choices))) is not None:
        try:
            return list(choices.values())[index]()
        except QError as error:
            print_message(strip_control_sequences(str(error)))
    return False


def _discover_running_servers(env: Environment) -> dict[Provider, list[str]]:
    """Return the chat models of each self-hosted server that responds at its base URL. No API key is sent."""
    resolver = ModelResolver(env, Config(env), ClientHost())

    def list_chat_models(endpoint: ModelEndpoint) -> list[str]:
        try:
            models = listing.list_models(endpoint._replace(api_key=""), env, PROBE_TIMEOUT_SECONDS)
        except QError:
            return []
        return [model for model in models if "embed" not in model.lower()]

    probe_tasks = {
        provider: BackgroundTask(partial(list_chat_models, resolver.resolve_provider(provider)))
        for provider in catalog.SELF_HOSTED_PROVIDERS
    }
    return {provider: models for provider, task in probe_tasks.items() if (models := task.wait_for_result())}


def _set_up_hosted_provider(provider: Provider, env: Environment) -> bool:
    if not set_up_api_key(provider, env):
        return False
    model_id = Config(env).default_model
    if (catalog.split_model_id(model_id) or [catalog.infer_provider(model_id)])[0] is not provider:
        model_id = catalog.format_model_id(provider, provider.models[0])
    save_default_model(model_id, env)
    return True


def _set_up_custom_server(env: Environment) -> bool:
    provider = catalog.CUSTOM_PROVIDER
    default_url = ModelResolver(env, Config(env), ClientHost()).get_base_url(provider)
    base_url = (read_user_input(f"Its address, ending in /v1 [{default_url}]: ") or default_url).rstrip("/")
    if not is_http_url(base_url):
        raise InputError(f"Invalid address {base_url!r}: expected an http:// or https:// URL.")
    models = listing.list_models(
        ModelEndpoint(provider, "", base_url, env.get_variable("Q_API_KEY").strip(), "Q_API_KEY"), env
    )
    if not models:
        raise ModelNotFoundError(f"{base_url}/models lists no model.", "Load one, or set Q_BASE_URL and Q_MODEL.")
    return _select_default_model(provider, models, env, base_url)


def _select_default_model(provider: Provider, models: list[str], env: Environment, base_url: str = "") -> bool:
    index = select_from_menu("Which model?", models) if len(models) > 1 else 0
    if index is None:
        return False
    if base_url:
        with edit_config(env) as config:
            config.set_value(schema.BASE_URLS.get_entry(provider.name), base_url)
    save_default_model(f"{provider.name}/{models[index]}", env)
    return True
