"""The policy that decides whether a tool call may run."""

from __future__ import annotations

import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple, Protocol
from urllib.parse import unquote

from q.core.permissions import GRANT_NAMES, GrantScope, Permission, PermissionRequest

_URL_PATTERN = r"(?is)(?:(https?)://)?([^/?#]*)([^#]*)"


class Decision(Enum):
    ALLOW = auto()
    ASK = auto()
    DENY = auto()


class GrantSource(Protocol):
    """The user's grants, by the names in `GRANT_NAMES`. Only an option or a reply to a prompt adds one."""

    def is_granted(self, name: str) -> bool: ...

    def get_project(self, name: str) -> str: ...

    def save_grant(self, name: str, scope: GrantScope) -> None: ...


class PermissionPolicy(NamedTuple):
    """`allows_http` is --yes, which approves no command and no read. `typed_texts` is all that the user typed."""

    can_ask: bool
    allows_http: bool = False
    typed_texts: Sequence[str] = ()
    grants: GrantSource | None = None

    def check_permission(self, request: PermissionRequest) -> Decision:
        match request.permission:
            case Permission.WRITE_HTTP | Permission.CALL_MCP_TOOL:
                is_allowed = self.allows_http
            case Permission.CHOOSE_HOST:
                is_allowed = self.allows_http or was_url_typed(request.target, self.typed_texts)
            case Permission.READ_HISTORY | Permission.READ_PROJECT | Permission.RUN_CONFINED_COMMAND:
                is_allowed = bool(self.grants and self.grants.is_granted(GRANT_NAMES[request.permission]))
            case Permission.RUN_COMMAND | Permission.READ_PROTECTED_PATH:
                is_allowed = False
        if is_allowed:
            return Decision.ALLOW
        return Decision.ASK if self.can_ask else Decision.DENY


def was_url_typed(url: str, typed_texts: Sequence[str]) -> bool:
    """Return True if `typed_texts` contain the whole `url`. A longer path or query could exfiltrate data."""
    scheme, host, path = _split_url(url)
    for word in re.findall(r"""[^\s<>"`]+""", " ".join(typed_texts)):
        bare_word = word.lstrip("([{'‘“").rpartition("](")[2]
        for candidate in {bare_word, bare_word.rstrip(".,;:!?'’”"), bare_word.rstrip(".,;:!?'’”)]}")}:
            typed_scheme, typed_host, typed_path = _split_url(candidate)
            # Without a scheme, only a word that contains a dot counts as a URL.
            has_same_scheme = typed_scheme == scheme or (not typed_scheme and "." in host)
            if has_same_scheme and (typed_host, typed_path) == (host, path):
                return True
    return False


def _split_url(url: str) -> tuple[str, str, str]:
    match = re.match(_URL_PATTERN, url)
    assert match  # every group may be empty
    return (match[1] or "").lower(), match[2].lower(), unquote(match[3]).removesuffix("/")
