"""The confirmation that `q tools import` and `q mcp import` share."""

from __future__ import annotations

import sys

from q.cli import options
from q.cli.parser import ParsedArguments
from q.core.errors import PermissionDeniedError
from q.setup.prompts import ask_confirmation


def require_import_consent(question: str, arguments: ParsedArguments, *, is_required_without_terminal: bool) -> None:
    """Raise PermissionDeniedError unless --yes is given, the user confirms `question`, or no consent is required."""
    if arguments.is_enabled(options.TOOLS_IMPORT_YES):
        return
    if sys.stdin.isatty():
        if not ask_confirmation(question, default=False):
            raise PermissionDeniedError("Nothing was imported.")
    elif is_required_without_terminal:
        message = "Nothing was imported: there is no terminal to ask on."
        raise PermissionDeniedError(message, "If the above is correct, add --yes.")
