"""The location of the counters file, which the recorder checks without importing the counters."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from q.core.environment import Environment


def get_counters_path(env: Environment) -> str:
    return os.path.join(env.state_directory, "telemetry.json")
