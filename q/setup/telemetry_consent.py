"""The one-time prompt for telemetry consent."""

from __future__ import annotations

from q.config.loader import Config
from q.core.environment import Environment
from q.core.errors import QError
from q.setup.prompts import ask_confirmation, print_message
from q.telemetry import counters, recorder


def ask_about_telemetry(env: Environment) -> None:
    config = Config(env)
    if recorder.find_opt_out_variable(env) or config.telemetry_enabled or config.telemetry_dismissed:
        return
    try:
        counters.set_telemetry_enabled(env, False)  # before the prompt, so that Ctrl-C counts as declining
    except (OSError, QError):  # if the reply cannot be saved, the prompt would repeat
        return
    destination = "go to your telemetry.endpoint" if config.telemetry_endpoint else "stay on this machine"
    print_message(
        f"{env.program_name} can count which of its commands you use, never what you ask.\nThe counts {destination}."
    )
    if ask_confirmation("Switch telemetry on?", default=False):
        counters.set_telemetry_enabled(env, True)
