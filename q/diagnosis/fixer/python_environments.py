"""Virtual environments and installed modules, found on disk: importing a module would run it."""

from __future__ import annotations

import os

from q.diagnosis.files import list_directory
from q.diagnosis.fixer.nearby_directories import list_ancestors, list_subdirectories

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator


def list_virtual_environments(directory: str, home_directory: str) -> list[str]:
    """Return the virtual environments in `directory`, or in its nearest ancestor that has any."""
    for ancestor in list_ancestors(directory, home_directory):
        paths = dict.fromkeys([f"{ancestor}/.venv", f"{ancestor}/venv", *list_subdirectories(ancestor)])
        if environments := [path for path in paths if os.path.isfile(f"{path}/pyvenv.cfg")]:
            return environments
    return []


def list_library_directories(prefix: str) -> Iterator[str]:
    """Yield directories such as lib/python3.12 under the installation `prefix`."""
    names = list_directory(f"{prefix}/lib")
    return (f"{prefix}/lib/{name}" for name in names if name.startswith(("python", "pypy")))


def list_site_directories(*prefixes: str) -> list[str]:
    return [
        f"{directory}/{name}"
        for prefix in prefixes
        for directory in list_library_directories(prefix)
        for name in ("site-packages", "dist-packages")
    ]


def list_modules(directories: Iterable[str]) -> set[str]:
    entries = (entry for directory in directories for entry in list_directory(directory))
    names = (entry.partition(".")[0] for entry in entries if entry.endswith((".py", ".so")) or "." not in entry)
    return set(filter(str.isidentifier, names))


def get_prefix(interpreter_path: str) -> str:
    return os.path.dirname(os.path.dirname(interpreter_path))


def is_externally_managed(prefix: str) -> bool:
    """Return True if pip refuses to install into the Python at `prefix` (PEP 668)."""
    return any(os.path.exists(f"{directory}/EXTERNALLY-MANAGED") for directory in list_library_directories(prefix))
