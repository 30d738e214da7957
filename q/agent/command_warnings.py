"""Warnings to show before the user runs a command that q proposed. The offline fix imports this module."""

from __future__ import annotations

import os

from q.core.events import NoticeEvent, WarningEvent
from q.core.text import MASK, format_single_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from q.core.environment import Environment
    from q.shell_integration.command_record import CommandRecord


def check_command(command: str | None, env: Environment) -> Iterator[NoticeEvent]:
    if not command:
        return
    from q.diagnosis.destructive_commands import get_destructive_reason

    if reason := get_destructive_reason(command, env.cwd, env.home_directory):
        yield WarningEvent(f"Careful, this is destructive: it {reason}.")
    if mask := _find_mask(command):
        yield NoticeEvent(f"Put the secret back in place of {mask} before you run this.")


def check_fix(fix: str | None, record: CommandRecord, env: Environment) -> Iterator[NoticeEvent]:
    """Run `check_command`, and warn if the working directory has changed since `record`."""
    if fix and "cd " not in record.command and os.path.realpath(record.cwd) != os.path.realpath(env.cwd):
        yield WarningEvent(f"That command ran in {format_single_line(record.cwd)}, and you are in another directory.")
    yield from check_command(fix, env)


def check_answer(answer: str) -> Iterator[NoticeEvent]:
    """Report a redaction mask anywhere in `answer`, since a command may appear outside a code block."""
    if mask := _find_mask(answer):
        yield NoticeEvent(f"{mask} stands for a secret that was withheld. Put it back in any command that you run.")


def _find_mask(text: str) -> str | None:
    """Return the redaction mask if `text` contains it."""
    if "[" not in text:  # importing q.redaction would slow the offline fix
        return None
    return MASK if MASK in text else None
