"""Which permissions apply to one question, and recording new ones."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from q.app.grant_file import Grant, load_grants, update_grants
from q.app.options import QueryMode, QueryOptions
from q.app.services import Services
from q.core.errors import QError, StorageError
from q.core.events import NoticeEvent
from q.core.permissions import GRANT_NAMES, GrantScope
from q.platform.process_identity import ShellIdentity, find_current_shell

_PROJECT_GRANT_NAMES = ("read", "sandbox")


class GrantStore:
    """The file is read for each check, so that `q permissions revoke` also affects a question in progress."""

    def __init__(self, options: QueryOptions, services: Services) -> None:
        self._options = options
        self._services = services
        self._env = services.env

    @property
    def explicit_names(self) -> set[str]:
        """The permissions that -a and --allow grant."""
        return {*self._options.allowed_permissions, *(GRANT_NAMES.values() if self._options.is_agent else ())}

    def list_follow_up_names(self) -> set[str]:
        """Return what -a and `-t console` enabled earlier in this conversation: permissions, and "console"."""
        return {grant.name for grant in self._load_grants() if grant.conversation_id and self._is_current(grant)}

    def is_granted(self, name: str) -> bool:
        return name in self.explicit_names or any(
            grant.name == name and grant.project == self.get_project(name) and self._is_current(grant)
            for grant in self._load_grants()
        )

    def get_project(self, name: str) -> str:
        """Return the directory that a grant of `name` is limited to, or "" if it applies everywhere."""
        if name not in _PROJECT_GRANT_NAMES:
            return ""
        from q.tools.project.paths import find_project_root

        return find_project_root(self._env) or self._env.cwd

    def save_grant(self, name: str, scope: GrantScope) -> None:
        if scope is GrantScope.SHELL and not self._current_shell:
            raise StorageError("No shell is running q.")
        grant = Grant(name, self.get_project(name), self._current_shell if scope is GrantScope.SHELL else None)
        update_grants(self._env, lambda grants: [*grants, grant])

    def save_follow_up_grants(self) -> Iterator[NoticeEvent]:
        """Extend -a and `-t console` to the rest of the conversation. Call this after the turn has been saved."""
        options = self._options
        if options.is_agent and options.use_http_tools is not False:
            names: Iterable[str] = GRANT_NAMES.values()
        elif "console" in options.builtin_tools:
            names = ["console"]
        else:
            return
        if not (options.use_conversation and (conversation_id := self._conversation_id)):
            return
        shell = self._current_shell

        def replace_grants(grants: list[Grant]) -> list[Grant]:
            remaining = [
                item for item in grants if item.shell != shell or item.conversation_id in ("", conversation_id)
            ]
            return [*remaining, *(Grant(name, self.get_project(name), shell, conversation_id) for name in names)]

        try:
            update_grants(self._env, replace_grants)
        except StorageError as error:
            yield NoticeEvent(f"The tools do not stay on for follow-ups. {error}")

    def _load_grants(self) -> list[Grant]:
        with suppress(StorageError):  # the user is then asked, and `save_grant` reports the error
            return load_grants(self._env)
        return []

    def _is_current(self, grant: Grant) -> bool:
        """Return True unless `grant` is limited to another shell or another conversation."""
        if grant.shell and grant.shell != self._current_shell:
            return False
        options = self._options
        is_follow_up = options.use_conversation and not options.reset_conversation
        is_follow_up = is_follow_up and options.mode in (QueryMode.ANSWER, QueryMode.EXPLAIN)
        return not grant.conversation_id or (is_follow_up and grant.conversation_id == self._conversation_id)

    @cached_property
    def _current_shell(self) -> ShellIdentity | None:
        shell = find_current_shell(self._env)
        return shell[0] if shell else None

    @cached_property
    def _conversation_id(self) -> str:
        with suppress(QError):  # loading the conversation reports the same error
            if conversation := self._services.shell_conversation:
                return conversation.load_id()
        return ""
