"""Make targets and package.json scripts, parsed from their files: querying make or npm could run project code."""

from __future__ import annotations

import os

from q.diagnosis.files import read_text_file

_MAX_MAKEFILES = 50
_MANAGER_BY_LOCK_FILE = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_DEFAULT_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")


def read_make_targets(directory: str, makefile: str | None = None) -> set[str]:
    """Return the explicit targets of `makefile`, or of the default one in `directory`, and of its includes."""
    existing_defaults = (name for name in _DEFAULT_MAKEFILES if os.path.exists(os.path.join(directory, name)))
    makefiles, targets = [makefile or next(existing_defaults, "Makefile")], set()
    for file_name in makefiles:
        for line in read_text_file(os.path.join(directory, file_name)).splitlines():
            names, colon, prerequisites = line.partition("#")[0].partition(":")
            is_assignment = "=" in names or prerequisites.lstrip(":").startswith("=")
            if line.startswith(("include ", "-include ")) and len(makefiles) < _MAX_MAKEFILES:
                makefiles += line.split()[1:]
            elif colon and not line.startswith("\t") and not is_assignment:
                targets.update((prerequisites if names.strip() == ".PHONY" else names).split())
    return {name for name in targets if name[0] not in ".-" and set("%$\\").isdisjoint(name)}


def read_package_scripts(directory: str) -> list[str]:
    """Return the script names in the package.json of `directory` or of its nearest ancestor that has one."""
    return _read_manifest_keys(_find_package_root(directory), "scripts")


def find_uninstalled_package(directory: str, name: str) -> str | None:
    """Return the project's install command, if package.json declares the package or program `name` and it is absent."""
    from q.diagnosis.fixer.package_names import get_node_package

    root, package = _find_package_root(directory), get_node_package(name) or name
    is_declared = package in _read_manifest_keys(root, "dependencies", "devDependencies")
    if not is_declared or os.path.exists(f"{root}/node_modules/{package}"):
        return None
    managers = (
        manager for lock_file, manager in _MANAGER_BY_LOCK_FILE.items() if os.path.exists(f"{root}/{lock_file}")
    )
    return f"{next(managers, 'npm')} install"


def _find_package_root(directory: str) -> str:
    while not os.path.exists(os.path.join(directory, "package.json")) and directory != os.path.dirname(directory):
        directory = os.path.dirname(directory)
    return directory


def _read_manifest_keys(directory: str, *sections: str) -> list[str]:
    import json

    try:
        manifest = json.loads(read_text_file(os.path.join(directory, "package.json")))
        return [key for section in sections for key in manifest.get(section, {}).keys()]  # noqa: SIM118 (rejects a list)
    except (ValueError, TypeError, AttributeError, RecursionError):
        return []
