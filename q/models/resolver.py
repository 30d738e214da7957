"""Resolves the provider, model, base URL and API key for a question."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from q.config.credentials import ApiKey, ApiKeyFinder, KeyringUnavailableError, evict_cached_key
from q.config.loader import Config
from q.core.environment import Environment
from q.core.errors import ConfigError, MissingApiKeyError, ModelNotFoundError, QError
from q.core.host import ClientHost
from q.core.text import format_single_line
from q.models import catalog
from q.models.catalog import CUSTOM_PROVIDER, MANAGED_PROVIDER, PROVIDERS, Provider
from q.models.endpoint import ModelEndpoint, SettingOrigin, remove_url_credentials
from q.net.routes import is_http_url

if TYPE_CHECKING:
    from q.core.events import Event
    from q.models.local.server import LlamaServer

_LOOPBACK_URL = r"(?i)https?://((?:localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1?\])(?::\d+)?)(?:/|$)"


class ModelResolver:
    """With `host=None`, it never runs a key command or opens the keyring."""

    def __init__(self, env: Environment, config: Config, host: ClientHost | None) -> None:
        self._host = host
        self._env = env
        self._config = config
        self._key_finder = ApiKeyFinder(env, config, host)
        self.resolved_api_keys: set[str] = set()
        self.retirement_notice = ""

    def resolve_model(self, model: str = "", source: str = "-m", need_key: bool = True) -> ModelEndpoint:
        """`model` is the id given for this question, if any. `source` says where, for messages."""
        endpoint = self._resolve_model_id(model, source) if model else self._resolve_default_model()
        if need_key and endpoint.provider.requires_api_key and not endpoint.api_key:
            raise self._create_missing_key_error(endpoint)
        validate_base_url(endpoint)
        self.resolved_api_keys.add(endpoint.api_key)
        if not (successor := self.find_successor(endpoint.provider, endpoint.model)):
            return endpoint
        command = f"{self._env.program_name} model set {catalog.format_model_id(endpoint.provider, successor)}"
        self.retirement_notice = (
            f"{endpoint.model} (set by {endpoint.model_source}) is retired, so {successor} answers. "
            f"Name that instead, or run: {command}"
        )
        return endpoint._replace(model=successor)

    def find_successor(self, provider: Provider, model: str) -> str | None:
        """Return the replacement for a retired `model`. Azure and gateways have their own dates, so get none."""
        successor = catalog.find_successor(provider, model, self._env.current_date)
        if not successor or not is_http_url(base_url := self.get_base_url(provider)):
            return None
        is_own_host = f".{urlsplit(base_url).hostname}".endswith(f".{urlsplit(provider.default_base_url).hostname}")
        return successor if is_own_host else None

    def get_configured_model_id(self) -> str:
        """Return the id in Q_MODEL or `defaultModel`, or ""."""
        return self._env.get_variable("Q_MODEL") or self._config.default_model

    def predict_model(self, model_id: str = "") -> tuple[Provider, str]:
        """Return what `resolve_model` would choose, without a key command or the keyring. Never raises."""
        try:
            endpoint = ModelResolver(self._env, self._config, None).resolve_model(model_id, need_key=False)
        except QError:
            return CUSTOM_PROVIDER, model_id or self.get_configured_model_id()
        return endpoint.provider, endpoint.model

    def refresh_api_key(self, endpoint: ModelEndpoint) -> ModelEndpoint | None:
        """Return `endpoint` with the keyring's current API key, if its own was cached and has since changed."""
        if not evict_cached_key(endpoint.api_key):
            return None
        api_key = self._key_finder.find_api_key({endpoint.provider.name: endpoint.provider.key_variables})
        if not api_key or api_key.value == endpoint.api_key:
            return None
        self.resolved_api_keys.add(api_key.value)
        return endpoint._replace(api_key=api_key.value, api_key_source=api_key.source)

    def start_local_server(self, endpoint: ModelEndpoint) -> Iterator[Event]:
        """Start the server of `endpoint`, if q manages it. Call before a question's first request."""
        if endpoint.provider is MANAGED_PROVIDER:
            server = self._get_local_server(endpoint.model, endpoint.model_source)
            yield from server.ensure_running(endpoint, self._config.local_idle_seconds, self._host or ClientHost())

    def resolve_provider(self, provider: Provider) -> ModelEndpoint:
        """Return the base URL and API key of `provider`, with no model."""
        return self._build_endpoint(provider, "", "")

    def get_base_url(self, provider: Provider) -> str:
        exported_url = self._env.get_variable(provider.base_url_variable)
        configured_url = self._config.base_urls.get(provider.name)
        if provider.protocol == "ollama" and exported_url:
            from q.models.ollama_server import parse_ollama_host

            # OLLAMA_HOST is often set for the server alone, so the config file takes precedence.
            exported_url = configured_url or f"{parse_ollama_host(exported_url).removesuffix('/v1')}/v1"
        return str(exported_url or configured_url or provider.default_base_url).strip().rstrip("/")

    @property
    def is_keyring_locked(self) -> bool:
        """True if the last lookup found a keyring that may hold an API key, but is locked or unresponsive."""
        error = self._key_finder.keyring_error
        return error is not None and not isinstance(error, KeyringUnavailableError)

    def _get_local_server(self, model: str, source: str) -> LlamaServer:
        from q.models.local.server import LlamaServer

        if not (model_path := self._config.local_models.get(model)):
            program = self._env.program_name
            hint = f"See `{program} model list gguf`, or add one with: {program} model local"
            raise ModelNotFoundError(f"There is no local model {model} (set by {source}).", hint)
        return LlamaServer(self._env, model_path)

    def _resolve_default_model(self) -> ModelEndpoint:
        model, source, origin = self._env.get_variable("Q_MODEL"), "Q_MODEL", SettingOrigin.ENVIRONMENT
        if not model:
            model, source = self._config.default_model, f"defaultModel in {self._config.path}"
            origin = SettingOrigin.OTHER
        if self._env.get_variable("Q_BASE_URL") and not model.startswith(f"{MANAGED_PROVIDER.name}/"):
            # A gateway serves other providers' ids, and a user who sets one expects no request to go elsewhere.
            if not model:
                raise ConfigError("Q_BASE_URL is set, but no model is.", "Set Q_MODEL to one that the server has.")
            endpoint = self._build_endpoint(CUSTOM_PROVIDER, model.removeprefix("local/"), source)
        elif model:
            endpoint = self._resolve_model_id(model, source)
        else:
            endpoint, origin = self._resolve_from_api_keys(), SettingOrigin.DEFAULT
        return endpoint._replace(model_origin=origin)

    def _resolve_from_api_keys(self) -> ModelEndpoint:
        """Return the default model of the first provider that has an API key, or else OpenAI's."""
        variables = {name: provider.key_variables for name, provider in PROVIDERS.items() if provider.requires_api_key}
        api_key = self._key_finder.find_api_key(variables) or ApiKey("openai", "", "")
        provider = PROVIDERS[api_key.provider]
        return self._build_endpoint(provider, provider.models[0], "default", api_key)

    def _resolve_model_id(self, model: str, source: str) -> ModelEndpoint:
        if provider_and_model := catalog.split_model_id(model):
            return self._build_endpoint(*provider_and_model, source)
        has_gateway = bool(self._env.get_variable("Q_BASE_URL"))
        is_gateway_default = has_gateway and model == self._env.get_variable("Q_MODEL")
        if (provider := catalog.infer_provider(model)) and not is_gateway_default:
            endpoint = self._build_endpoint(provider, model, source)
            if endpoint.api_key or not has_gateway:
                return endpoint
        if not has_gateway:
            raise create_unknown_provider_error(self._env, f"{model} (set by {source})")
        return self._build_endpoint(CUSTOM_PROVIDER, model, source)

    def _build_endpoint(
        self, provider: Provider, model: str, source: str, api_key: ApiKey | None = None
    ) -> ModelEndpoint:
        if provider is MANAGED_PROVIDER:
            base_url, server_key = self._get_local_server(model, source).reserve_address()
            return ModelEndpoint(provider, model, base_url, server_key, "q's own server", source, bypass_proxy=True)
        base_url = self.get_base_url(provider)
        # A question for a model on this machine must not leave the machine through a proxy.
        bypass_proxy = provider in catalog.SELF_HOSTED_PROVIDERS and re.match(_LOOPBACK_URL, base_url) is not None
        endpoint = ModelEndpoint(provider, model, base_url, model_source=source, bypass_proxy=bypass_proxy)
        variables = {provider.name: provider.key_variables}
        if not (api_key := api_key or self._key_finder.find_api_key(variables, provider.requires_api_key)):
            return endpoint
        is_exported = any(self._env.get_variable(name).strip() for name in provider.key_variables)
        origin = SettingOrigin.ENVIRONMENT if is_exported else SettingOrigin.OTHER
        return endpoint._replace(api_key=api_key.value, api_key_source=api_key.source, api_key_origin=origin)

    def _create_missing_key_error(self, endpoint: ModelEndpoint) -> MissingApiKeyError:
        program, keyring_error = self._env.program_name, self._key_finder.keyring_error
        if endpoint.model_origin is SettingOrigin.DEFAULT:
            message, variables = "No API key is set up.", "OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY"
        else:
            message = f"{endpoint.model} needs an API key for {endpoint.provider.label}."
            variables = endpoint.provider.key_variables[0]
        if isinstance(keyring_error, KeyringUnavailableError):
            hint = f"Export {variables}, or run `{program} setup` for the config file, a key command or a local model."
            return MissingApiKeyError(f"{message} {keyring_error.message}", hint)
        if keyring_error:
            return MissingApiKeyError(keyring_error.message, f"{keyring_error.hint}, or export {variables}.")
        return MissingApiKeyError(message, f"Run `{program} setup`, or export {variables}.")


def validate_base_url(endpoint: ModelEndpoint) -> None:
    if not is_http_url(endpoint.base_url):
        value = format_single_line(remove_url_credentials(endpoint.base_url), 100)
        raise ConfigError(
            f"Invalid {endpoint.provider.base_url_setting} '{value}': expected an http:// or https:// URL."
        )


def create_unknown_provider_error(env: Environment, model: str) -> QError:
    hint = f"Put its provider first, as in ollama/NAME or openrouter/NAME, or see: {env.program_name} model list"
    return ModelNotFoundError(f"No provider is known for the model {model}.", hint)
