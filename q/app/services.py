"""The dependencies of one request. Each is created on first use, so a command imports only what it needs."""

from __future__ import annotations

import os
from functools import cached_property

TYPE_CHECKING = False
if TYPE_CHECKING:
    from q.config.loader import Config
    from q.core.environment import Environment
    from q.core.host import ClientHost
    from q.models.resolver import ModelResolver
    from q.platform.process_identity import ShellIdentity
    from q.redaction import Redactor
    from q.storage.conversation import Conversation
    from q.tools.http.registry import HttpToolset


class Services:
    """Caches config.json, so create a new instance for each question."""

    def __init__(self, env: Environment, host: ClientHost) -> None:
        self.env = env
        self.host = host
        self._resolved_api_keys: set[str] = set()

    @cached_property
    def user_config(self) -> Config:
        from q.config.loader import Config

        return Config(self.env)

    @cached_property
    def model_resolver(self) -> ModelResolver:
        from q.models.resolver import ModelResolver

        resolver = ModelResolver(self.env, self.user_config, self.host)
        self._resolved_api_keys = resolver.resolved_api_keys
        return resolver

    @cached_property
    def http_toolset(self) -> HttpToolset | None:
        """None if no HTTP tool is registered."""
        if not self.user_config.tool_entries:
            return None
        from q.tools.http.registry import HttpToolset

        return HttpToolset(self.user_config.tool_entries, self.env, self.host)

    @cached_property
    def shell_conversation(self) -> Conversation | None:
        """None if the client does not belong to a shell."""
        from q.storage.conversation import Conversation

        return Conversation(self.env, self._current_shell[0]) if self._current_shell else None

    @property
    def shell_name(self) -> str:
        if self._current_shell:
            return self._current_shell[1]
        return os.path.basename(self.env.get_variable("SHELL")) or "sh"

    def create_redactor(self) -> Redactor:
        """Return a redactor that also masks the API keys resolved so far."""
        from q.config.secrets import create_redactor

        return create_redactor(self.env, known_secrets=(*self._config_secrets, *self._resolved_api_keys))

    @cached_property
    def _config_secrets(self) -> list[str]:
        from q.config.secrets import list_config_secrets

        return list_config_secrets(self.user_config, self.env)

    @cached_property
    def _current_shell(self) -> tuple[ShellIdentity, str] | None:
        from q.storage.shells import find_conversation_shell

        return find_conversation_shell(self.env)
