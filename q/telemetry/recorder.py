"""Counts how often each command runs, and how often a pattern or a model answers. Off unless the user enables it.

This is on the offline fix's path, so the counters are imported only once telemetry is known to be on.
"""

from __future__ import annotations

import os

from q.telemetry.paths import get_counters_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from q.config.loader import Config
    from q.core.environment import Environment

OPT_OUT_VARIABLES = ("Q_NO_TELEMETRY", "DO_NOT_TRACK")


def record_event(env: Environment, config: Config | None, name: str) -> None:
    """Increment the counter `name`, such as "command explain". Never raises, and never waits for the network.

    `name` must contain nothing that the user typed or named.
    A caller that has not loaded the config passes `config=None`. While telemetry is off, that costs one stat.
    """
    is_enabled = config.telemetry_enabled if config else os.path.exists(get_counters_path(env))
    if not is_enabled or find_opt_out_variable(env):
        return
    from q.telemetry import counters

    counters.increment_counter(env, config, name)


def find_opt_out_variable(env: Environment) -> str:
    """Return the name of a variable that disables telemetry, or "" if none is set."""
    return next((name for name in OPT_OUT_VARIABLES if env.get_variable(name)), "")
