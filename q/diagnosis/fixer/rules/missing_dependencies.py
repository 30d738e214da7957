"""A module or program that a command needs, and that is in an inactive environment or is not installed."""

from __future__ import annotations

import os
import re

from q.diagnosis.fixer import python_environments
from q.diagnosis.fixer.failure import Diagnosis, Failure
from q.diagnosis.fixer.project_files import find_uninstalled_package
from q.diagnosis.program_queries import find_executable
from q.shell_integration.shell_parser import SimpleCommand, quote_word

_NODE_PROGRAMS = ("node", "npm", "npx", "pnpm", "yarn", "bun")
_MISSING_PROGRAM_PATTERN = (
    r"(?m)command not found: ([\w.+-]+)$|: ([\w.+-]+): (?:[cC]ommand )?not found$"
    r"|^(?:\S*env|g?make(?:\[\d+\])?): ['‘]?([\w.+-]+)['’]?: No such file or directory$"
)


def diagnose_command(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    if failure.failed_to_start(command) and "/" not in command.words[0].text:
        return None
    if failure.output_contains("no module named"):
        return _diagnose_python_module(failure, command)
    if failure.output_contains("externally-managed-environment") and "install" in command.argument_texts:
        return _activate_environment(failure, command, None)
    if command.program_name in _NODE_PROGRAMS and (diagnosis := _install_node_dependencies(failure, command)):
        return diagnosis
    return _install_nested_program(failure, command)


def _diagnose_python_module(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    # Python reports a dotted name only if its package exists. Django's traceback ends in a different error.
    names = re.findall(r"(?m)No module named '?(\w+)'?\)?$", failure.output)
    is_python_command = command.program_family == "python" or command is failure.commands[-1]
    if not names or not is_python_command:
        return None
    return _activate_environment(failure, command, names[-1]) or _install_distribution(failure, command, names[-1])


def _activate_environment(failure: Failure, command: SimpleCommand, module: str | None) -> Diagnosis | None:
    """Activate the project's only inactive virtual environment that has `module` and would run `command`."""
    program = command.words[0].text
    if program.startswith("/") or any(word.text == "sudo" for word in command.prefix):
        return None
    environments = [
        path
        for path in python_environments.list_virtual_environments(command.directory, failure.env.home_directory)
        if f"{path}/bin" not in failure.search_path
        and not command.resolve_path(os.path.normpath(program)).startswith(f"{path}/")
        and (not module or module in python_environments.list_modules(python_environments.list_site_directories(path)))
    ]
    if len(environments) != 1:
        return None
    relative_path = os.path.relpath(environments[0], command.directory)
    cause = f"The virtual environment {relative_path} is not active."
    if "/" in program or program == "make" or os.path.exists(f"{environments[0]}/bin/{program}"):
        return failure.prepend_command(cause, command, f"source {quote_word(f'{relative_path}/bin/activate')}")
    return None


def _install_distribution(failure: Failure, command: SimpleCommand, module: str) -> Diagnosis | None:
    from q.diagnosis.fixer.install_commands import format_install_command
    from q.diagnosis.fixer.package_names import get_python_packages

    packages, word = get_python_packages(module), command.words[0]
    is_interpreter = command.program_family == "python" and word.typed
    if not packages or not (is_interpreter or word.text.endswith(".py") or command.program_name in ("pytest", "uv")):
        return None
    distribution, debian_package = packages
    cause = f"The module {module} is not installed; its distribution is {distribution}."
    if command.program_name == "uv":
        is_project = command.path_exists("pyproject.toml")
        return failure.prepend_command(cause, command, f"uv add {distribution}") if is_project else Diagnosis(cause)
    interpreter = word.text if is_interpreter else "python3"
    path = (
        command.resolve_path(interpreter) if "/" in interpreter else find_executable(interpreter, failure.search_path)
    )
    prefix = python_environments.get_prefix(path or "")
    if not python_environments.is_externally_managed(prefix):
        prerequisite = f"{word.raw if is_interpreter else interpreter} -m pip install {distribution}"
        has_pip = "pip" in python_environments.list_modules(python_environments.list_site_directories(prefix))
        if not has_pip and prefix == failure.env.get_variable("VIRTUAL_ENV") and failure.is_runnable("uv"):
            prerequisite = f"uv pip install {distribution}"
        return failure.prepend_command(cause, command, prerequisite)
    if debian_package and prefix in ("/usr", "/") and failure.is_runnable("apt"):
        return failure.prepend_command(cause, command, format_install_command(failure, "apt", debian_package))
    return Diagnosis(f"{cause} pip can install it only in a virtual environment.")


def _install_node_dependencies(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    if match := re.search(r"Cannot find (?:module|package) '((?:@[\w.-]+/)?\w[\w.-]*)", failure.output):
        name = match[1]
    elif not (name := _extract_missing_program(failure)):
        return None
    install_command = find_uninstalled_package(command.directory, name)
    if install_command == "npm install" and command.program_name in ("pnpm", "yarn", "bun"):
        install_command = f"{command.program_name} install"
    cause = f"{name} is in package.json, but is not installed."
    return failure.prepend_command(cause, command, install_command) if install_command else None


def _extract_missing_program(failure: Failure) -> str:
    match = re.search(_MISSING_PROGRAM_PATTERN, failure.output)
    return "".join(match.groups("")) if match else ""


def _install_nested_program(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    """Install a program that the script or makefile of `command` could not start."""
    name = _extract_missing_program(failure) if 127 in failure.statuses or failure.output_contains("error 127") else ""
    runs_local_code = "/" in command.words[0].text or command.program_name in (
        "make",
        "sh",
        "bash",
        "zsh",
        *_NODE_PROGRAMS,
    )
    if not name or not runs_local_code or failure.is_runnable(name) or name in failure.line.split():
        return None
    word = command.words[0]
    if name == "python" and "/" in word.text and failure.find_lines(name, "env: ") and failure.is_runnable("python3"):
        return failure.replace_span(
            "The #! line needs python, which is python3 here.", word.start, word.start, "python3 "
        )
    from q.diagnosis.fixer.install_commands import find_install_command

    install_command = find_install_command(failure, name)
    return failure.prepend_command(f"{name} is not installed.", command, install_command) if install_command else None
