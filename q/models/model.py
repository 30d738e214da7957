"""A resolved model, as the agent loop uses it."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from q.core.environment import Environment
from q.core.errors import BadRequestError, ModelNotFoundError, QError
from q.core.events import Event, NoticeEvent, RequestSentEvent, UsageEvent
from q.core.host import ClientHost
from q.core.messages import Turn
from q.models import response_stream
from q.models.adapters.base import ProviderAdapter
from q.models.adapters.factory import create_adapter
from q.models.catalog import format_model_id
from q.models.endpoint import ModelEndpoint
from q.models.history import normalize_history
from q.models.negotiation import ProfileNegotiator
from q.models.profiles import Json, ModelProfile
from q.models.provider_errors import ContextOverflowError
from q.models.request import ModelRequest, choose_context_tokens
from q.models.resolver import ModelResolver
from q.models.usage_recorder import record_usage

if TYPE_CHECKING:
    from q.models.adaptations import Adaptation

_MIN_CONTEXT_TOKENS = 128  # A smaller number from a server is not a context size.
_MAX_WORDS_PER_TOKEN = 1.1
_MAX_SUGGESTED_MODELS = 5
_SUGGESTION_TIMEOUT_SECONDS = 5


class Model:
    def __init__(self, endpoint: ModelEndpoint, resolver: ModelResolver, env: Environment, host: ClientHost) -> None:
        self.endpoint = endpoint
        self.name = endpoint.model
        self._negotiator = ProfileNegotiator(endpoint, env)
        self._resolver = resolver
        self._env = env
        self._host = host
        self._has_details = False

    @property
    def current_profile(self) -> ModelProfile:
        """The built-in profile, with everything learned so far."""
        return self._negotiator.current_profile

    def start_server(self) -> Iterator[Event]:
        """Start the model's server, if q manages it."""
        return self._resolver.start_local_server(self.endpoint)

    def stream_response(self, request: ModelRequest) -> Iterator[Event]:
        """Yield the response's events. A complete response ends with a ResponseCompletedEvent."""
        self._host.has_contacted_provider = True
        attempt_count = input_tokens = 0
        events = response_stream.stream_response(self.endpoint, self.current_profile, request, self._env, self._host)
        try:
            for event in record_usage(events, self.endpoint, self._env):
                attempt_count += isinstance(event, RequestSentEvent)
                input_tokens = event.input_tokens if isinstance(event, UsageEvent) else input_tokens
                yield event
        except ModelNotFoundError as error:
            raise self._suggest_models(error) from None
        # After a retry, the earlier rejection may have been a rate limit that has since passed.
        self._negotiator.confirm_adaptations(should_cache=attempt_count == 1)
        yield from self._check_input_tokens(request, input_tokens)

    def preview_request(self, request: ModelRequest) -> Json:
        return response_stream.preview_request(self.endpoint, self.current_profile, request)

    def prepend_history(
        self,
        request: ModelRequest,
        history: list[Turn],
        tool_names: Collection[str] | None = None,
        include_media: bool = True,
    ) -> ModelRequest:
        """Return `request` with `history` before its messages, converted to a form that this model accepts."""
        earlier_messages = normalize_history(history, self._create_adapter(request), tool_names, include_media)
        return request._replace(messages=[*earlier_messages, *request.messages])

    def refresh_api_key(self) -> bool:
        """Replace a cached keyring API key with the current one. Return False if there is no different key."""
        endpoint = self._resolver.refresh_api_key(self.endpoint)
        self.endpoint = endpoint or self.endpoint
        return endpoint is not None

    def adapt_profile(self, request: ModelRequest, error: BadRequestError) -> Adaptation | None:
        """Change the profile so that the server may accept `request`. Return None if nothing optional is at fault."""
        return self._negotiator.adapt_profile(self._create_adapter(request), error)

    def fetch_details(self) -> None:
        """Update the profile from the server, once. Only Ollama needs this: it ignores unsupported images."""
        if self._has_details or self.endpoint.provider.protocol != "ollama":
            return
        from q.models.ollama_server import fetch_model_details

        self._has_details = True
        headers = self._create_adapter(ModelRequest("", [])).build_headers(self.endpoint.api_key)
        details = fetch_model_details(self.endpoint, headers, self._env, self._host)
        if details.context_tokens:
            self._negotiator.learn_context_tokens(details.context_tokens)
        if details.has_vision is False:
            self._negotiator.update_profile({"media_types": frozenset()})

    def enlarge_context(self, request: ModelRequest, error: ContextOverflowError) -> bool:
        """Learn the context size from `error`. Return True if `request` can be repeated with a larger context."""
        if self.current_profile.min_context_tokens:
            self.fetch_details()
            max_tokens = self.current_profile.context_tokens or 0
            if choose_context_tokens(request, self.current_profile) < max_tokens:
                self._negotiator.update_profile({"min_context_tokens": max_tokens})
                return True
        elif error.context_tokens and error.context_tokens >= _MIN_CONTEXT_TOKENS:
            self._negotiator.learn_context_tokens(error.context_tokens)
        return False

    def _create_adapter(self, request: ModelRequest) -> ProviderAdapter:
        return create_adapter(self.endpoint, self.current_profile, request)

    def _check_input_tokens(self, request: ModelRequest, input_tokens: int) -> Iterator[NoticeEvent]:
        """Yield a notice if the server counted fewer tokens than `request` must have."""
        if not self.current_profile.may_truncate_input or input_tokens < _MIN_CONTEXT_TOKENS:
            return
        if (word_count := request.count_words()) > input_tokens * _MAX_WORDS_PER_TOKEN:
            yield NoticeEvent(
                f"{self.endpoint.server_name} read only {input_tokens:,} tokens of about {word_count:,} words, so it "
                f"truncated the input. Raise its context size. For Ollama, use -m ollama/{self.name}."
            )

    def _suggest_models(self, error: ModelNotFoundError) -> ModelNotFoundError:
        """If the missing model is the provider's default, add the start of the provider's list to the message."""
        provider = self.endpoint.provider
        if self.name in provider.models[:1]:
            from q.models.listing import list_models

            with suppress(QError):
                models = list_models(self.endpoint, self._env, _SUGGESTION_TIMEOUT_SECONDS)
                models.sort(key=lambda model: model not in provider.models)
                model_ids = [format_model_id(provider, model) for model in models if model != self.name]
                if suggestions := ", ".join(model_ids[:_MAX_SUGGESTED_MODELS]):
                    return error.replace_message(f"{error.message} Its models include {suggestions}.")
        return error
