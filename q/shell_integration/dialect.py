"""The user's shell, and those of its options that change how a command line is parsed."""

from __future__ import annotations

from typing import NamedTuple

from q.core.environment import Environment


class ShellDialect(NamedTuple):
    """`options` may contain histexpand, and zsh's extendedglob and rcquotes. The default is that of both shells."""

    name: str = "bash"
    options: frozenset[str] = frozenset({"histexpand"})


def get_shell_dialect(shell_name: str, env: Environment) -> ShellDialect:
    """The shell function passes its options in Q_SHELL_OPTIONS. Without the hooks, the defaults are assumed."""
    name = env.get_variable("Q_SHELL") or shell_name
    options = env.variables.get("Q_SHELL_OPTIONS")
    return ShellDialect(name) if options is None else ShellDialect(name, frozenset(options.split()))
