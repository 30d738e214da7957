"""Styling a line for the terminal."""

from __future__ import annotations

from q.core.environment import Environment
from q.output.style import apply_style


def apply_style_if_supported(env: Environment, text: str, code: str) -> str:
    return text if env.get_variable("NO_COLOR") or env.get_variable("TERM") == "dumb" else apply_style(text, code)
