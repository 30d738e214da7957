"""Chooses the model for a question."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import suppress

from q.agent.prompt_builder import PromptBuilder
from q.agent.request import ToolSelection, WebSearch
from q.app.agent_setup import choose_web_search
from q.app.options import QueryOptions
from q.app.services import Services
from q.core.errors import MissingApiKeyError
from q.core.events import Event, ModelSelectedEvent, NoticeEvent
from q.models.endpoint import ModelEndpoint
from q.models.model import Model


def resolve_model(
    prompt: PromptBuilder, tools: ToolSelection, options: QueryOptions, services: Services
) -> Generator[Event, None, Model]:
    """Resolve the model and its API key, and announce the model."""
    resolver = services.model_resolver
    endpoint = _resolve_endpoint(prompt, tools, options, services)
    yield ModelSelectedEvent(endpoint.provider.name, endpoint.model)
    if resolver.retirement_notice:
        yield NoticeEvent(resolver.retirement_notice)
    return Model(endpoint, resolver, services.env, services.host)


def describe_expected_model(options: QueryOptions, services: Services) -> ModelSelectedEvent:
    """Return the model to report when none is called. Never opens the keyring or runs a key command."""
    provider, model = services.model_resolver.predict_model(options.model)
    return ModelSelectedEvent(provider.name, model)


def _resolve_endpoint(
    prompt: PromptBuilder, tools: ToolSelection, options: QueryOptions, services: Services
) -> ModelEndpoint:
    """Use `webModel` for --web, and for an optional search without tools if that model has an API key."""
    resolver, need_key = services.model_resolver, not options.dry_run
    if not options.model and (web_model := services.user_config.web_model):
        web_search = choose_web_search(prompt, options, services)
        if web_search is WebSearch.FORCED:
            return resolver.resolve_model(web_model, "webModel", need_key)
        if web_search is WebSearch.OPTIONAL and not tools.definitions:
            with suppress(MissingApiKeyError):
                return resolver.resolve_model(web_model, "webModel")
    return resolver.resolve_model(options.model, "-m", need_key)
