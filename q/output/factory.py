"""Chooses between the terminal renderer and the plain one."""

from __future__ import annotations

from q.output.plain import PlainRenderer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TextIO

    from q.core.environment import Environment
    from q.core.host import ClientHost


def create_renderer(
    env: Environment, host: ClientHost, markdown: bool = True, stream: bool = True, answer_stream: TextIO | None = None
) -> PlainRenderer:
    """`answer_stream` defaults to stdout. Markdown is rendered only on a terminal that supports colors."""
    answer_stream = answer_stream or host.output_stream
    if not answer_stream.isatty() or env.get_variable("TERM") == "dumb":
        return PlainRenderer(env, answer_stream, host.error_stream, stream)
    from q.output.terminal import TerminalRenderer

    return TerminalRenderer(env, host, answer_stream, stream, markdown)
