"""`q setup`."""

import sys

from q.app.services import Services
from q.cli import options
from q.cli.parser import ParsedArguments
from q.config.schema import SHELLS
from q.core.environment import Environment
from q.core.errors import SystemCallError, TerminalRequiredError
from q.setup.name_conflicts import find_conflicting_program, find_hiding_definition
from q.setup.prompts import ask_confirmation
from q.setup.provider import set_up_provider
from q.setup.shell_checks import describe_unsupported_shell, probe_pty_proxy, read_shell_report
from q.setup.source_line import format_source_line
from q.setup.startup_files import StartupFile, StartupFiles, detect_user_shell
from q.setup.telemetry_consent import ask_about_telemetry


def run_setup(arguments: ParsedArguments, services: Services) -> int:
    env, requested_shell = services.env, arguments.get_text(options.SETUP_SHELL)
    if arguments.is_enabled(options.SETUP_REMOVE):
        _remove_source_lines((requested_shell,) if requested_shell else SHELLS, env)
        return 0
    is_interactive = sys.stdin.isatty() and not arguments.is_enabled(options.SETUP_YES)
    is_saved = True
    if shell := requested_shell or detect_user_shell(env):
        startup_files = StartupFiles(shell, env)
        requested_name = arguments.get_text(options.PROGRAM_NAME)
        name = requested_name or startup_files.rc_file.configured_name or env.program_name
        name = _resolve_name_conflict(name, startup_files, env, can_prompt=is_interactive and not requested_name)
        source_lines = _build_source_lines(shell, name, startup_files)
        if not _confirm_source_lines(source_lines, is_interactive, arguments.is_enabled(options.SETUP_YES)):
            print("Nothing was changed.")
            return 1
        is_saved = _save_source_lines(source_lines)
        env = env.with_variables({"Q_NAME": name})
    else:
        print(*describe_unsupported_shell(env), "No start-up file is changed; --shell zsh or bash does that.", sep="\n")
    set_up_provider(env, is_interactive)
    if is_interactive:
        ask_about_telemetry(env)
    return 0 if is_saved else 1


def _build_source_lines(shell: str, name: str, startup_files: StartupFiles) -> dict[StartupFile, str]:
    """Return q's line for each file. The lines disable output capture if the pty proxy does not work here."""
    if failure_reason := probe_pty_proxy(shell):
        print(f"Output capture stays off, because {failure_reason}. The rest works.")
    source_lines = {startup_files.rc_file: format_source_line(shell, name, capture=not failure_reason)}
    # An earlier line would start the proxy before the rc file could switch it off.
    has_capture = not failure_reason and not startup_files.rc_file.is_capture_off
    for early_file in startup_files.early_files:
        # A login bash may never read ~/.bashrc, so it needs the line even without capture.
        if has_capture or shell == "bash" or early_file.source_lines:
            source_lines[early_file] = format_source_line(shell, name, capture=has_capture)
    return source_lines


def _confirm_source_lines(source_lines: dict[StartupFile, str], is_interactive: bool, is_approved: bool) -> bool:
    """Print the lines. Return True if the user approves them, or if they change nothing."""
    for file, line in source_lines.items():
        print(f"This line goes first in {file.path}:\n\n{file.guard}{line}\n", flush=True)
    if not (is_approved or is_interactive):
        raise TerminalRequiredError(
            "Nothing was changed, since there is no terminal to ask on.", "Add --yes to confirm."
        )
    return is_approved or not _get_changes(source_lines) or ask_confirmation("Add it?", default=True)


def _get_changes(source_lines: dict[StartupFile, str]) -> dict[StartupFile, list[str]]:
    """Return the new content of each file that would change."""
    contents = {file: file.insert_source_line(line) for file, line in source_lines.items()}
    return {file: lines for file, lines in contents.items() if lines != file.lines}


def _save_source_lines(source_lines: dict[StartupFile, str]) -> bool:
    """Write the files that change, and print the outcome. Return False if a write failed."""
    changes = _get_changes(source_lines)
    is_saved = True
    for file, lines in changes.items():
        try:
            file.write_lines(lines)
        except OSError as error:
            print(f"{file.path} cannot be changed ({error.strerror}). Add the line by hand, as its first.")
            is_saved = False
    if is_saved:
        print("Added. Open a new terminal to switch it on." if changes else "It is there already.")
    return is_saved


def _resolve_name_conflict(name: str, startup_files: StartupFiles, env: Environment, can_prompt: bool) -> str:
    """Return `name`, or "iq" if a program, alias or function has that name and the user agrees."""
    definition = find_hiding_definition(name, startup_files.paths, env)
    if not definition and name == env.program_name and (kind := read_shell_report(env).get("hidden_by")):
        definition = f"{kind} {name}"
    if definition:
        print(f"Your {definition} would hide this program.", flush=True)
    elif program_path := find_conflicting_program(name, env):
        print(f"Another program is called {name}: {program_path}. In your shell, this one would hide it.", flush=True)
    else:
        return name
    if name == "q" and can_prompt and ask_confirmation("Call this one iq instead (--name iq)?", default=True):
        return "iq"
    command = f"command {env.program_name}" if definition else env.program_name
    print(f"To keep both, run: {command} setup --name {'iq' if name == 'q' else 'ANOTHER'}")
    return name


def _remove_source_lines(shells: tuple[str, ...], env: Environment) -> None:
    file_sets = [StartupFiles(shell, env) for shell in shells]
    is_found = False
    for file in (StartupFile(path) for file_set in file_sets for path in file_set.paths):
        if not file.source_lines:
            continue
        try:
            file.remove_source_line()
        except OSError as error:
            message = f"{file.path} cannot be changed ({error.strerror})."
            raise SystemCallError(message, "Remove q's line by hand.") from error
        print(f"Removed q's line from {file.path}.")
        is_found = True
    if is_found:
        print("Settings, API keys and saved sessions are kept.")
    else:
        print(f"q's line is not in {' or '.join(file_set.rc_file.path for file_set in file_sets)}.")
