"""The permissions that tools declare, the request that the user is shown, and the user's reply."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple


class Permission(Enum):
    WRITE_HTTP = auto()  # an HTTP request other than GET
    CHOOSE_HOST = auto()  # an HTTP request to a host that an argument selects
    RUN_COMMAND = auto()
    CALL_MCP_TOOL = auto()  # a tool that its server does not mark as read-only
    RUN_CONFINED_COMMAND = auto()
    READ_HISTORY = auto()
    READ_PROJECT = auto()
    READ_PROTECTED_PATH = auto()  # a path outside the project, or a file that usually holds secrets

    @property
    def has_side_effects(self) -> bool:
        """True if repeating a call with this permission could differ from running it once."""
        return self is not Permission.CHOOSE_HOST and not self.is_local_read

    @property
    def is_local_read(self) -> bool:
        return self in (Permission.READ_HISTORY, Permission.READ_PROJECT, Permission.READ_PROTECTED_PATH)


# The only permissions that can be granted in advance, with the names that the user types.
GRANT_NAMES = {
    Permission.READ_HISTORY: "history",
    Permission.READ_PROJECT: "read",
    Permission.RUN_CONFINED_COMMAND: "sandbox",
}


class PermissionRequest(NamedTuple):
    """A permission that one call requires. `target` is the URL, the command line or a description of what is read.

    `warning` tells the user why no grant covers the call.
    """

    permission: Permission
    target: str
    warning: str = ""


class GrantScope(Enum):
    ONCE = auto()
    SHELL = auto()
    ALWAYS = auto()


class ApprovalRequest(NamedTuple):
    """`text` is displayed under `title`, if there is one. `question` is the last line, and lists the choices."""

    program_name: str
    title: str
    text: str
    question: str
    notes: tuple[str, ...] = ()
    is_editable: bool = False
    is_grantable: bool = False


class ApprovalReply(NamedTuple):
    """`text` is the approved and possibly edited text, or "" for a refusal, which may have a `reason`."""

    text: str
    scope: GrantScope = GrantScope.ONCE
    reason: str = ""
