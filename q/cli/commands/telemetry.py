"""`q telemetry`."""

from q.app.services import Services
from q.cli.parser import ParsedArguments
from q.config.loader import Config
from q.config.schema import TELEMETRY_ENDPOINT
from q.core.environment import Environment
from q.core.text import strip_control_sequences
from q.telemetry import counters, recorder


def manage_telemetry(arguments: ParsedArguments, services: Services) -> None:
    env = services.env
    action = arguments.values[0].lower() if arguments.values else "status"
    if action != "status":
        counters.set_telemetry_enabled(env, action == "on")
    print(describe_telemetry(env, Config(env)))
    for name, count in counters.TelemetryCounters(env).counts.most_common():
        print(f"{count:8,}  {strip_control_sequences(name)}")


def describe_telemetry(env: Environment, config: Config) -> str:
    if variable := recorder.find_opt_out_variable(env):
        return f"Telemetry is off, because {variable} is set."
    if not config.telemetry_enabled:
        return "Telemetry is off."
    from q.cli.commands.config import format_setting

    if endpoint := format_setting(TELEMETRY_ENDPOINT, config, env):
        return f"Telemetry is on. New counts go to {endpoint}, at most once a day."
    return "Telemetry is on. The counts stay on this machine; nothing is sent."
