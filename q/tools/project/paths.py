"""Finds the project's root, and classifies a path relative to it."""

from __future__ import annotations

import os
from enum import Enum

from q.core.environment import Environment
from q.tools.project.errors import FileAccessError
from q.tools.project.secret_files import FileIdentity, get_file_identities, is_secret_file, list_secret_files


class PathClass(Enum):
    INSIDE = "inside the project"
    OUTSIDE = "outside the project"
    LINK_TO_OUTSIDE = "a link that leads outside the project"
    SECRET = "a file that usually holds secrets"


def is_within(path: str, directory: str) -> bool:
    """Return True if `path` is `directory` or is under it. Both must be absolute and normalized."""
    return path == directory or path.startswith(directory.rstrip("/") + "/")


def find_work_tree(directory: str) -> str | None:
    """Return the nearest ancestor of the real path `directory`, itself included, that is a git work tree."""
    while True:
        git_path = os.path.join(directory, ".git")
        if os.path.isfile(git_path) or os.path.lexists(os.path.join(git_path, "HEAD")):
            return directory
        if directory == "/":
            return None
        directory = os.path.dirname(directory)


def find_project_root(env: Environment) -> str | None:
    """Return the real path of the git work tree, else of `env.cwd`. The home directory and / are never a project."""
    if not os.path.isdir(env.cwd):
        return None
    cwd = os.path.realpath(env.cwd)
    excluded_roots = (None, "/", os.path.realpath(env.home_directory))
    return next((root for root in (find_work_tree(cwd), cwd) if root not in excluded_roots), None)


def list_private_directories(env: Environment) -> list[str]:
    """Return the real paths of the home directory and q's directories. A project that contains one excludes it."""
    paths = (env.home_directory, env.config_directory, env.state_directory, env.runtime_directory)
    return [os.path.realpath(path) for path in paths]


def resolve_path(env: Environment, path: str) -> str:
    """Return `path` as an absolute path, with ~ expanded. Links and `..` remain for the kernel to resolve."""
    try:
        is_valid = b"\0" not in os.fsencode(path)
    except UnicodeEncodeError:
        is_valid = False
    if not is_valid:
        raise FileAccessError(f"Invalid path {path!r}: it contains a NUL or an unpaired surrogate.")
    if path == "~" or path.startswith("~/"):
        path = env.home_directory + path[1:]
    return os.path.join(env.cwd, path)


def get_secret_identities(env: Environment, directory: str) -> set[FileIdentity]:
    """Return the identities of the secret files at the top level of the project, `env.cwd` and `directory`."""
    return get_file_identities(list_secret_files({find_project_root(env) or env.cwd, env.cwd, directory}))


def classify_path(env: Environment, path: str) -> PathClass:
    """Classify `path`, which need not exist. A `read` grant covers only `PathClass.INSIDE`."""
    path = resolve_path(env, path)
    real_path = os.path.realpath(path)
    if is_secret_file(path) or get_file_identities([path]) & get_secret_identities(env, os.path.dirname(real_path)):
        return PathClass.SECRET
    root = find_project_root(env)
    if root is None:
        return PathClass.OUTSIDE
    if is_within(real_path, root):
        private_directories = (directory for directory in list_private_directories(env) if is_within(directory, root))
        is_private = any(is_within(real_path, directory) for directory in private_directories)
        return PathClass.OUTSIDE if is_private else PathClass.INSIDE
    lexical_path = os.path.normpath(path)
    appears_inside = is_within(lexical_path, root) or is_within(lexical_path, os.path.normpath(env.cwd))
    return PathClass.LINK_TO_OUTSIDE if appears_inside else PathClass.OUTSIDE
