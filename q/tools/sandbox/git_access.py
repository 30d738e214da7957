"""What git needs in the sandbox: the user's settings without credentials, and a repository outside the work tree."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from typing import NamedTuple

from q.core.environment import Environment
from q.tools.project.errors import FileAccessError
from q.tools.project.git import run_git
from q.tools.project.paths import is_within, resolve_path

_GIT_TIMEOUT_SECONDS = 2
# An allowlist, because a token can be in any key or value: url.*.insteadOf, http.extraHeader, github.token.
_COPIED_KEYS = (
    r"(?:alias|blame|diff|feature|grep|i18n|index|log|pretty|safe|status|versionsort)\.[\w-]+"
    r"|user\.(?:name|email)|format\.pretty|(?:branch|tag)\.sort|init\.defaultbranch|filter\.lfs\.\w+"
    r"|core\.(?:abbrev|autocrlf|eol|filemode|ignorecase|quotepath|symlinks|whitespace|excludesfile|attributesfile)"
)
_REPOSITORY_ENTRIES = (
    *("HEAD", "config", "config.worktree", "index", "info", "logs", "modules", "objects", "packed-refs", "refs"),
    *("reftable", "shallow", "worktrees"),
)


class GitAccess(NamedTuple):
    config_text: str
    readable_paths: list[str]


def get_git_access(env: Environment, project_root: str | None) -> GitAccess:
    settings = _read_settings(env)
    user_settings = [(key, value) for scope, key, value in settings if scope in ("system", "global")]
    copied_settings = [
        (key, value)
        for key, value in user_settings
        if re.fullmatch(_COPIED_KEYS, key) and key != "diff.external" and not value.startswith("!")
    ]
    readable_paths = []
    for key, default_name in (("core.excludesfile", "ignore"), ("core.attributesfile", "attributes")):
        default_path = os.path.join(os.path.dirname(env.config_directory), "git", default_name)
        path = os.path.realpath(resolve_path(env, dict(user_settings).get(key, default_path)))
        if os.path.isfile(path):
            readable_paths.append(path)
            copied_settings.append((key, path))
    if project_root:
        work_tree_setting = next((value for _, key, value in settings if key == "core.worktree"), "")
        readable_paths += _list_external_repository_paths(project_root, work_tree_setting)
    return GitAccess("".join(_format_setting(key, value) for key, value in copied_settings), readable_paths)


def _read_settings(env: Environment) -> list[tuple[str, str, str]]:
    """Return the scope, key and value of each setting, with includes resolved for `env.cwd`."""
    output = None
    with suppress(FileAccessError):
        output = run_git(env, env.cwd, ["config", "--list", "--show-scope", "-z"], _GIT_TIMEOUT_SECONDS)
    fields = (output or "").split("\0")
    entries = zip(fields[::2], (field.partition("\n") for field in fields[1::2]), strict=False)
    return [(scope, key, value if separator else "true") for scope, (key, separator, value) in entries]


def _format_setting(key: str, value: str) -> str:
    section, *subsections, name = key.split(".")
    header = " ".join([section, *(f'"{subsection}"' for subsection in subsections)])
    value = value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'[{header}]\n{name} = "{value}"\n'


def _list_external_repository_paths(project_root: str, work_tree_setting: str) -> list[str]:
    """Return the repository files of a linked work tree or a submodule.

    The project controls its .git file, which could name any directory. So the repository must point back at it.
    """
    git_file = os.path.join(project_root, ".git")
    if not (git_directory := _read_path_file(git_file, "gitdir: ")) or is_within(git_directory, project_root):
        return []
    repository, parent_name = os.path.split(os.path.dirname(git_directory))
    if parent_name != "worktrees" or _read_path_file(os.path.join(git_directory, "gitdir")) != git_file:
        if not work_tree_setting or os.path.realpath(os.path.join(git_directory, work_tree_setting)) != project_root:
            return []
        repository = git_directory
    if not os.path.isdir(os.path.join(repository, "objects")):
        return []
    # A bare repository can contain other work trees, so only git's own entries are readable.
    return [git_directory, *(os.path.join(repository, name) for name in _REPOSITORY_ENTRIES)]


def _read_path_file(path: str, prefix: str = "") -> str | None:
    """Return the real path that the one-line file `path` names after `prefix`."""
    if not os.path.isfile(path):
        return None
    with suppress(OSError, ValueError), open(path, "rb") as file:
        target = os.fsdecode(file.readline(4096)).rstrip("\r\n").removeprefix(prefix)
        return os.path.realpath(os.path.join(os.path.dirname(path), target))
    return None
