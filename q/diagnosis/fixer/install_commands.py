"""The command that installs a missing program on this system."""

from __future__ import annotations

import os
import re

from q.diagnosis.fixer.package_names import get_node_package, get_system_package, is_python_tool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from q.diagnosis.fixer.failure import Failure

_INSTALL_COMMANDS = {
    "apt": "apt install",
    "dnf": "dnf install",
    "yum": "yum install",
    "pacman": "pacman -S",
    "zypper": "zypper install",
    "apk": "apk add",
    "brew": "brew install",
}
_PACKAGE_PATTERN = r"([a-zA-Z0-9][\w.+-]*)"
APT_INDEX_PATH = "/var/lib/command-not-found/commands.db"


def find_package_manager(failure: Failure) -> str | None:
    return next(filter(failure.is_runnable, _INSTALL_COMMANDS), None)


def format_install_command(failure: Failure, package_manager: str, package: str) -> str:
    needs_sudo = package_manager != "brew" and os.geteuid() != 0 and failure.is_runnable("sudo")
    return f"{'sudo ' if needs_sudo else ''}{_INSTALL_COMMANDS[package_manager]} {package}"


def find_install_command(failure: Failure, program: str) -> str | None:
    """Return the command that installs exactly `program`, from the distribution's hint, q's table or apt's index."""
    if package_manager := find_package_manager(failure):
        known_package = get_system_package(program, package_manager)
        packages = _extract_hinted_packages(failure.output, program)
        if not packages and not known_package and package_manager == "apt":
            packages = _query_apt_index(program)
        if package := packages[0] if len(packages) == 1 else known_package:
            return format_install_command(failure, package_manager, package)
    if re.search(rf"snap install {re.escape(program)}\s", f"{failure.output}\n") and failure.is_runnable("snap"):
        return f"sudo snap install {program}" if _has_exact_hint(failure.output, program) else None
    if is_python_tool(program):
        installers = ("pipx install", "uv tool install", "brew install")
        return next((f"{prefix} {program}" for prefix in installers if failure.is_runnable(prefix.split()[0])), None)
    node_package = get_node_package(program)
    return f"npm install -g {node_package}" if node_package and failure.is_runnable("npm") else None


def translate_install_command(failure: Failure, words: list[str]) -> str | None:
    """Return this system's equivalent of `words`, if they install well-known programs with another package manager."""
    package_manager, programs = find_package_manager(failure), words[2:]
    is_install = " ".join(words[:2]).replace("apt-get", "apt") in _INSTALL_COMMANDS.values()
    if not package_manager or not is_install or not programs:
        return None
    packages = [get_system_package(program, package_manager) or "" for program in programs]
    return format_install_command(failure, package_manager, " ".join(packages)) if all(packages) else None


def _has_exact_hint(output: str, program: str) -> bool:
    """Return True for Debian's hint about `program` itself. Its "did you mean" hint lists other programs."""
    phrases = ("not found, but can be installed with", "is currently not installed", "can be found in the following")
    return any(f"'{program}' {phrase}" in output for phrase in phrases)


def _extract_hinted_packages(output: str, program: str) -> list[str]:
    """Return the packages that the distribution's command-not-found handler names for `program`."""
    name = re.escape(program)
    patterns = [
        rf"Install package '{_PACKAGE_PATTERN}' to provide command '{name}'",  # Fedora
        rf"(?m)^\s+\w+/{_PACKAGE_PATTERN} \S+\s+/usr/bin/{name}$",  # Arch's pkgfile
    ]
    if _has_exact_hint(output, program):
        patterns.append(rf"(?m)^\s*(?:sudo )?(?:apt|apt-get|zypper) +install +{_PACKAGE_PATTERN} *(?:#.*)?$")
    return list(dict.fromkeys(package for pattern in patterns for package in re.findall(pattern, output)))


def _query_apt_index(program: str) -> list[str]:
    if not os.path.isfile(APT_INDEX_PATH):
        return []
    import sqlite3
    from contextlib import closing

    query = "SELECT DISTINCT name FROM packages JOIN commands USING (pkgID) WHERE command = ?"
    try:
        with closing(sqlite3.connect(f"file:{APT_INDEX_PATH}?immutable=1", uri=True)) as connection:
            return [name for (name,) in connection.execute(query, (program,)) if re.fullmatch(_PACKAGE_PATTERN, name)]
    except sqlite3.Error:
        return []
