"""Notices on stderr, for code that runs in the client."""

import sys

from q.core.environment import Environment
from q.core.text import strip_control_sequences


def print_notice(env: Environment, text: str) -> None:
    """Print `text` on stderr, after the program's name."""
    print(strip_control_sequences(f"{env.program_name}: {text}"), file=sys.stderr)
