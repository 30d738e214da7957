"""The line that sources q's shell script."""

import re
import shlex
import sys

from q.core.assets import get_asset_path
from q.core.errors import UsageError


def format_source_line(shell: str, name: str, capture: bool = True) -> str:
    """Return the line for an rc file. It has no effect after q is uninstalled."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", name):
        raise UsageError(f"Invalid command name {name!r}.", "Use letters, digits and dashes, as in iq.")
    script_path = get_asset_path("shell", f"q.{shell}")
    source_command = shlex.join(["source", script_path, sys.executable, *([name] if name != "q" else [])])
    return f"[ ! -r {shlex.quote(script_path)} ] || {'' if capture else 'Q_CAPTURE=off '}{source_command}"
