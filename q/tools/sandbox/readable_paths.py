"""Decides which files a confined command may read.

Landlock has no deny rule. To exclude a file, each of its ancestors is replaced by that directory's other entries.
"""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress

from q.core.environment import Environment
from q.core.secret_names import is_secret_name
from q.tools.project.paths import is_within, list_private_directories
from q.tools.project.secret_files import get_file_identities, is_secret_directory, list_secret_files
from q.tools.sandbox.nested_secrets import list_nested_secret_files

_CONFIG_DIRECTORIES = ("/etc", "/usr/local/etc")
_SYSTEM_PATHS = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/proc", "/run/utmp"),
    *("/nix/store", "/gnu/store", "/snap", "/home/linuxbrew/.linuxbrew"),
    *("/sys/block", "/sys/bus", "/sys/class", "/sys/devices", "/sys/fs/cgroup", "/sys/kernel/mm", "/sys/module"),
    *("/var/cache/man", "/var/lib/dpkg", "/var/lib/apt/lists", "/var/lib/rpm", "/var/lib/pacman"),
)
_PUBLIC_CERTIFICATE_DIRECTORIES = ("/etc/ssl/certs", "/etc/pki/ca-trust", "/etc/ca-certificates")


def resolve_readable_root(project_root: str | None) -> str | None:
    """Return the real path of `project_root`, or None if it holds devices or secrets, as /dev and ~/.ssh do."""
    if project_root is None:
        return None
    path = os.path.realpath(project_root)
    has_devices = path == "/" or (is_within(path, "/dev") and not is_within(path, "/dev/shm"))
    return None if has_devices or is_secret_directory(path) else path


def list_system_paths(env: Environment) -> set[str]:
    """Return the real system paths, with each package under /opt that is on PATH."""
    directories = map(os.path.normpath, env.get_variable("PATH").split(":"))
    packages = ["/".join(directory.split("/")[:3]) for directory in directories if directory.startswith("/opt/")]
    # A package whose bin directory is deeper, such as /opt/app/venv/bin, is an application with data of its own.
    packages = [package for package in packages if os.path.isdir(f"{package}/bin")]
    return {os.path.realpath(path) for path in (*_SYSTEM_PATHS, *packages)}


def list_denied_paths(env: Environment, project_root: str | None) -> set[str]:
    """Return the real paths that stay unreadable even if they are under a readable directory."""
    secret_paths = list_secret_files({project_root or env.cwd, env.cwd})
    if project_root:
        secret_paths |= list_nested_secret_files(env, project_root)
        secret_paths |= set(_find_hard_links(project_root, secret_paths))
    denied_paths = {*secret_paths, *list_private_directories(env)}
    for directory in _CONFIG_DIRECTORIES:
        denied_paths.update(_find_private_config_files(os.path.realpath(directory)))
    return denied_paths


def subtract_paths(roots: Iterable[str], denied_paths: set[str]) -> Iterator[str]:
    """Yield paths that together cover `roots` and no denied path under them."""
    ancestors = set()
    for path in denied_paths:
        while (path := os.path.dirname(path)) not in ancestors:
            ancestors.add(path)
    pending_paths = list(roots)
    while pending_paths:
        if (path := pending_paths.pop()) in denied_paths:
            continue
        if path not in ancestors:
            yield path
            continue
        with suppress(OSError), os.scandir(path) as entries:
            pending_paths.extend(entry.path for entry in entries if not entry.is_symlink())


def filter_search_path(env: Environment, roots: Iterable[str]) -> str:
    """Return PATH without unreadable directories, so that a version manager's shim does not hide a system program."""
    directories = dict.fromkeys(f"{env.search_path}:{os.defpath}".split(":"))
    real_paths = {directory: os.path.realpath(directory) for directory in directories}
    return ":".join(path for path, real_path in real_paths.items() if any(is_within(real_path, root) for root in roots))


def _find_private_config_files(directory: str) -> Iterator[str]:
    """Yield the entries under `directory` that have a secret name or are not world-readable, such as /etc/shadow."""
    try:
        with os.scandir(directory) as iterator:
            entries = [entry for entry in iterator if not entry.is_symlink()]
        modes = [entry.stat(follow_symlinks=False).st_mode for entry in entries]
    except FileNotFoundError:
        if os.path.isdir(directory):  # an entry vanished, so the scan is incomplete
            yield directory
        return
    except OSError:
        yield directory
        return
    for entry, mode in zip(entries, modes, strict=True):
        if not mode & stat.S_IROTH or is_secret_name(entry.name):
            yield entry.path
        elif stat.S_ISDIR(mode) and entry.path not in _PUBLIC_CERTIFICATE_DIRECTORIES:
            yield from _find_private_config_files(entry.path)


def _find_hard_links(project_root: str, secret_paths: set[str]) -> Iterator[str]:
    """Yield the project's hard links to `secret_paths`. The project is scanned only if such a link exists somewhere."""
    identities = get_file_identities(
        path for path in secret_paths if os.path.isfile(path) and os.stat(path).st_nlink > 1
    )
    if identities:
        for directory, _, names in os.walk(project_root):
            paths = (os.path.join(directory, name) for name in names)
            yield from (path for path in paths if get_file_identities([path]) & identities)
