"""`q model`."""

import sys

from q.app.services import Services
from q.cli import options
from q.cli.notices import print_notice
from q.cli.parser import ParsedArguments
from q.config import schema
from q.config.loader import Config
from q.core.environment import Environment
from q.core.errors import UsageError
from q.core.host import ClientHost
from q.core.text import strip_control_sequences
from q.models import catalog
from q.models.resolver import ModelResolver, validate_base_url
from q.setup.default_model import describe_model_override


def print_model(arguments: ParsedArguments, services: Services) -> None:
    env = services.env
    resolver = ModelResolver(env, Config(env), ClientHost())
    endpoint = resolver.resolve_model(need_key=False)
    print(strip_control_sequences(f"{endpoint.model} ({endpoint.provider.name}; set by {endpoint.model_source})"))
    if resolver.retirement_notice:
        print_notice(env, resolver.retirement_notice)


def list_models(arguments: ParsedArguments, services: Services) -> None:
    env = services.env
    requested_provider = _find_provider(arguments.values[0]) if arguments.values else None
    if arguments.is_enabled(options.MODEL_LIST_OFFLINE):
        _print_known_models(requested_provider)
        return
    config = Config(env)
    resolver = ModelResolver(env, config, ClientHost())
    provider = requested_provider or _get_current_provider(resolver, config, env)
    if provider is catalog.MANAGED_PROVIDER:
        _print_local_models(config, env)
        return
    endpoint = resolver.resolve_provider(provider)
    if provider.requires_api_key and not endpoint.api_key:
        _print_known_models(requested_provider)
        reason = "The keyring is locked or does not respond" if resolver.is_keyring_locked else "There is no API key"
        print_notice(env, f"{reason}, so these are the ids that {env.program_name} knows.")
        return
    from q.models import listing

    validate_base_url(endpoint)
    models = listing.list_models(endpoint, env)
    uses_bare_ids = provider is catalog.CUSTOM_PROVIDER and env.get_variable("Q_BASE_URL")
    for model in models:
        print(model if uses_bare_ids else catalog.format_model_id(provider, model))
    if not models:
        print_notice(env, f"{provider.label} lists no model.")


def manage_local_model(arguments: ParsedArguments, services: Services) -> int:
    env = services.env
    from q.models.local.server import stop_all_servers
    from q.setup.local_model import set_up_local_model

    if not arguments.is_enabled(options.MODEL_LOCAL_STOP):
        is_interactive = sys.stdin.isatty() and not arguments.is_enabled(options.MODEL_LOCAL_YES)
        return 0 if set_up_local_model(env, "".join(arguments.values), is_interactive) else 1
    if arguments.values:
        raise UsageError("--stop takes no model.")
    print_notice(env, "The local model's server is stopped." if stop_all_servers(env) else "No local model is running.")
    return 0


def set_default_model(arguments: ParsedArguments, services: Services) -> None:
    from q.cli.commands.config import change_setting

    env, model_id = services.env, arguments.values[0]
    change_setting(schema.DEFAULT_MODEL, model_id, env)
    if warning := _get_model_warning(model_id, env):
        print_notice(env, warning)


def _get_model_warning(typed_id: str, env: Environment) -> str:
    """Return a warning if the model `typed_id` is overridden, retired or unknown, or else ""."""
    provider_and_model = catalog.split_model_id(typed_id)
    provider, model = provider_and_model or (catalog.infer_provider(typed_id), typed_id)
    model_id = catalog.format_model_id(*provider_and_model) if provider_and_model else typed_id
    if override_warning := describe_model_override(model_id, env):
        return override_warning
    if provider and (successor := ModelResolver(env, Config(env), None).find_successor(provider, model)):
        return f"{typed_id} is retired, so {catalog.format_model_id(provider, successor)} will answer."
    if model_id in catalog.list_known_models() or provider is catalog.MANAGED_PROVIDER:
        return ""
    name = env.program_name
    return f"{typed_id} is not an id that {name} knows. `{name} model list` shows whether it exists."


def _find_provider(name: str) -> catalog.Provider:
    if provider_and_model := catalog.split_model_id(f"{name.rstrip('/')}/any"):
        return provider_and_model[0]
    raise UsageError(f"There is no provider {name}.", f"There are: {', '.join(catalog.PROVIDERS)}")


def _print_local_models(config: Config, env: Environment) -> None:
    for name, path in config.local_models.items():
        print(strip_control_sequences(f"{catalog.format_model_id(catalog.MANAGED_PROVIDER, name):41} {path}"))
    if not config.local_models:
        print_notice(env, f"There is no local model yet. Add one with: {env.program_name} model local")


def _get_current_provider(resolver: ModelResolver, config: Config, env: Environment) -> catalog.Provider:
    if env.get_variable("Q_BASE_URL") and not (env.get_variable("Q_MODEL") or config.default_model):
        return catalog.CUSTOM_PROVIDER  # the list is how one finds a value for Q_MODEL
    return resolver.resolve_model(need_key=False).provider


def _print_known_models(requested_provider: catalog.Provider | None) -> None:
    for model, provider in catalog.list_known_models().items():
        if requested_provider in (None, provider):
            print(f"{model:42}{provider.label:12}{provider.key_variables[0]}")
