"""Corrects a model's profile from the server's rejections, and caches the corrections that worked."""

from __future__ import annotations

from typing import TYPE_CHECKING

from q.core.environment import Environment
from q.core.errors import BadRequestError
from q.models.adapters.base import ProviderAdapter
from q.models.endpoint import ModelEndpoint
from q.models.profile_cache import load_learned_fields, save_learned_fields
from q.models.profiles import Json, ModelProfile, get_model_profile

if TYPE_CHECKING:
    from q.models.adaptations import Adaptation

MAX_ADAPTATIONS = 10  # for one request


class ProfileNegotiator:
    """Tries one adaptation at a time. If the same error returns, that adaptation is undone and the next is tried."""

    def __init__(self, endpoint: ModelEndpoint, env: Environment) -> None:
        self._endpoint = endpoint
        self._env = env
        self._confirmed_profile = get_model_profile(endpoint.provider, endpoint.model, env)
        self.update_profile(load_learned_fields(endpoint, env))
        self._trials: list[Adaptation] = []
        self._alternatives: list[Adaptation] = []  # to the last of `_trials`
        self._last_error_message = ""
        self._rejected_profiles: list[ModelProfile] = []

    @property
    def current_profile(self) -> ModelProfile:
        return self._confirmed_profile._replace(**_merge_changes(self._trials))

    def adapt_profile(self, adapter: ProviderAdapter, error: BadRequestError) -> Adaptation | None:
        """Apply and return the next adaptation for the request of `adapter`. Return None if there is none left."""
        from q.models.adaptations import Rejection, list_adaptations

        self._rejected_profiles.append(self.current_profile)
        if self._trials and error.message == self._last_error_message:
            self._trials.pop()
        else:
            self._alternatives = list_adaptations(Rejection(adapter, error))
        self._last_error_message = error.message
        while self._alternatives and len(self._rejected_profiles) <= MAX_ADAPTATIONS:
            adaptation = self._alternatives.pop(0)
            if self.current_profile._replace(**adaptation.changes) not in self._rejected_profiles:
                self._trials.append(adaptation)
                return adaptation
        self._last_error_message = ""
        return None

    def confirm_adaptations(self, should_cache: bool) -> None:
        """Call when the server has accepted a request."""
        lasting_changes = _merge_changes([trial for trial in self._trials if trial.is_lasting])
        self._confirmed_profile = self.current_profile
        self._trials, self._rejected_profiles = [], []
        if lasting_changes and should_cache:
            save_learned_fields(self._endpoint, self._env, lasting_changes)

    def learn_context_tokens(self, context_tokens: int) -> None:
        """Record a limit that the server stated, which needs no confirmation."""
        self.update_profile({"context_tokens": context_tokens})
        save_learned_fields(self._endpoint, self._env, {"context_tokens": context_tokens})

    def update_profile(self, fields: Json) -> None:
        """Apply `fields` without caching them. A learned context size never raises a configured one."""
        previous_tokens = self._confirmed_profile.context_tokens
        profile = self._confirmed_profile._replace(**fields)
        known_tokens = filter(None, (previous_tokens, profile.context_tokens))
        self._confirmed_profile = profile._replace(context_tokens=min(known_tokens, default=None))


def _merge_changes(adaptations: list[Adaptation]) -> Json:
    return {name: value for adaptation in adaptations for name, value in adaptation.changes.items()}
