"""`q doctor`."""

import os
from collections.abc import Iterator

from q.app.grant_file import load_grants
from q.app.recent_commands import find_shell_pid
from q.app.services import Services
from q.cli.commands.config import KEYS
from q.cli.commands.telemetry import describe_telemetry
from q.cli.parser import ParsedArguments
from q.config import roles, schema
from q.config.loader import Config
from q.core.assets import get_asset_path
from q.core.environment import Environment
from q.core.errors import QError, convert_exception
from q.core.host import ClientHost
from q.core.suggestions import find_closest_name
from q.core.text import format_count, strip_control_sequences
from q.models.catalog import MANAGED_PROVIDER
from q.models.resolver import ModelResolver
from q.setup.name_conflicts import find_conflicting_program, find_hiding_definition
from q.setup.shell_checks import CheckResult, describe_unsupported_shell, read_shell_report, run_shell_checks
from q.setup.startup_files import StartupFiles, check_login_loads_q, detect_user_shell
from q.storage.database import get_database_path, open_transaction
from q.telemetry.counters import TelemetryCounters
from q.tools.sandbox.support import check_sandbox_support

_OUTCOME_LABELS = {True: "ok", False: "FAIL", "off": "off"}


def run_doctor(arguments: ParsedArguments, services: Services) -> int:
    env = services.env
    is_healthy = True
    for run_check in (_check_shell, _check_config, _check_roles, _check_database, _check_sandbox):
        for outcome, message, hint in _catch_check_errors(run_check(env)):
            line = f"{_OUTCOME_LABELS[outcome]:6}{message}"
            print(strip_control_sequences(f"{line}\n      {hint}" if hint else line), flush=True)
            is_healthy = is_healthy and outcome is not False
    return 0 if is_healthy else 1


def _catch_check_errors(checks: Iterator[CheckResult]) -> Iterator[CheckResult]:
    try:
        yield from checks
    except (QError, OSError) as error:
        failure = convert_exception(error)
        yield False, failure.message, failure.hint


def _check_shell(env: Environment) -> Iterator[CheckResult]:
    if not (shell := detect_user_shell(env)):
        yield "off", *describe_unsupported_shell(env)
        yield _check_program_name([], env)
        return
    startup_files = StartupFiles(shell, env)
    yield from _check_startup_files(shell, startup_files, env)
    yield from run_shell_checks(env, find_shell_pid(env) or 0)
    yield _check_program_name(startup_files.paths, env)


def _check_startup_files(shell: str, startup_files: StartupFiles, env: Environment) -> Iterator[CheckResult]:
    rc_file, setup_hint = startup_files.rc_file, f"Run `{env.program_name} setup`"
    early_files = [file for file in startup_files.early_files if file.source_lines]
    # In zsh, the line in .zshenv starts the proxy before the rc file is read.
    launching_files = early_files if shell == "zsh" and early_files else [*early_files, rc_file]
    late_file = next((file for file in launching_files if file.preceding_command_count), None)
    if not rc_file.source_lines:
        # The line may be in a file that the rc file sources, in which case the hooks have set Q_SHELL.
        is_loaded = bool(env.get_variable("Q_SHELL"))
        yield is_loaded, f"q's line is not in {rc_file.path}.", "" if is_loaded else f"{setup_hint}."
    elif any(_is_from_other_installation(file.source_lines[0]) for file in (rc_file, *early_files)):
        yield False, f"q's line in {rc_file.path} belongs to another installation.", f"{setup_hint} to renew it."
    elif late_file and _is_capture_enabled(late_file.source_lines[0], env):
        count_text = format_count(late_file.preceding_command_count, "line")
        message = f"{late_file.path} has {count_text} above q's; with the pty proxy, such lines run twice."
        yield False, message, f"{setup_hint}, which moves q's line to the top."
    else:
        yield True, f"q's line is in {' and '.join(file.path for file in (*early_files, rc_file))}.", ""
    if shell == "bash" and not env.get_variable("Q_SHELL") and (login_message := check_login_loads_q(env)):
        yield False, login_message, f"{setup_hint}."


def _is_from_other_installation(source_line: str) -> bool:
    return "eval" not in source_line and os.path.dirname(get_asset_path("shell", "q.zsh")) not in source_line


def _is_capture_enabled(source_line: str, env: Environment) -> bool:
    return "Q_CAPTURE=off" not in source_line and env.get_variable("Q_CAPTURE") != "off"


def _check_program_name(startup_paths: list[str], env: Environment) -> CheckResult:
    name, report = env.program_name, read_shell_report(env)
    hint = f"{name} setup --name {'iq' if name == 'q' else 'ANOTHER'}"
    if "hidden_by" in report:
        definition = report["hidden_by"] and f"{report['hidden_by']} {name}"
    else:  # `command q doctor` bypasses the hooks.
        definition = find_hiding_definition(name, startup_paths, env) or ""
    if definition:
        return False, f"Your {definition} hides this program.", f"To keep both: command {hint}"
    if program_path := find_conflicting_program(name, env):
        return False, f"Another program is called {name}: {program_path}.", f"To keep both: {hint}"
    return True, f"No other program is called {name}.", ""


def _check_config(env: Environment) -> Iterator[CheckResult]:
    config = Config(env)
    for run_check in (_check_settings, _check_model, _check_telemetry):
        yield from _catch_check_errors(run_check(env, config))


def _check_settings(env: Environment, config: Config) -> Iterator[CheckResult]:
    config.validate_round_trip()
    persona = "".join(f", {name} {value}" for name, value in config.persona_choices.items())
    yield True, f"Settings: {config.path if config.data else 'the defaults'}{persona}.", ""
    for key, expected_key in _find_misspelled_keys(config):
        yield False, f"The setting {key} is unknown, so it has no effect.", f"Rename it to {expected_key}."
    if config.api_keys and os.stat(config.path).st_mode & 0o077:
        yield False, "Other users can read the API keys in the config file.", f"Run: chmod 600 {config.path}"


def _find_misspelled_keys(config: Config) -> Iterator[tuple[str, str]]:
    """Yield each unknown key that resembles a setting, with that setting. Other keys may be another program's."""
    known_keys = {"version", *KEYS, *(setting.key for setting in schema.SETTINGS)}
    sections = {"": config.data, **{f"{name}.": data for name, data in config.data.items() if isinstance(data, dict)}}
    for prefix, data in sections.items():
        known_names = {key.removeprefix(prefix).partition(".")[0] for key in known_keys if key.startswith(prefix)}
        for name in data:
            if name not in known_names and (expected_name := find_closest_name(name, known_names)):
                yield prefix + name, prefix + expected_name


def _check_model(env: Environment, config: Config) -> Iterator[CheckResult]:
    resolver = ModelResolver(env, config, ClientHost())
    endpoint = resolver.resolve_model()
    if resolver.retirement_notice:
        yield False, "The chosen model is retired.", resolver.retirement_notice
    description = f"The model is {endpoint.model} (set by {endpoint.model_source})"
    if endpoint.provider is MANAGED_PROVIDER:
        from q.models.local.server import LlamaServer

        server = LlamaServer(env, config.local_models[endpoint.model])
        server.check_installation()
        yield True, f"{description}. Its server {'is running' if server.is_running else 'starts when you ask'}.", ""
    else:
        key_text = f"the API key in {endpoint.api_key_source}" if endpoint.api_key else "no API key"
        yield True, f"{description}, with {key_text}. Nothing was sent to it.", ""


def _check_telemetry(env: Environment, config: Config) -> Iterator[CheckResult]:
    TelemetryCounters(env)
    yield True, describe_telemetry(env, config), ""


def _check_roles(env: Environment) -> Iterator[CheckResult]:
    if role_texts := [roles.read_role(env, name) for name in roles.list_roles(env)]:
        yield True, f"{format_count(len(role_texts), 'role')} can be read.", ""


def _check_sandbox(env: Environment) -> Iterator[CheckResult]:
    if reason := check_sandbox_support():
        yield "off", "There is no sandbox, so every command that the model proposes asks first.", reason
    else:
        yield True, "The sandbox is enforced, with Landlock and seccomp.", ""
    load_grants(env)


def _check_database(env: Environment) -> Iterator[CheckResult]:
    with open_transaction(env, write=True):
        yield True, f"Conversations are stored in {get_database_path(env)}.", ""
