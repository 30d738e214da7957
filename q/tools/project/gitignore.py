"""Lists the files that .gitignore does not exclude, by asking git, also outside a repository."""

from __future__ import annotations

import os
from collections.abc import Iterator

from q.core.environment import Environment
from q.tools.project.errors import FileAccessError
from q.tools.project.git import run_git
from q.tools.project.paths import find_work_tree, is_within

_GIT_TIMEOUT_SECONDS = 10
_LIST_ARGUMENTS = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")


def list_unignored_paths(env: Environment, directory: str) -> list[str]:
    """Return the sorted paths under the real path `directory`, relative to it, that are tracked or not ignored.

    A submodule or nested repository is one entry. An entry may be a link, or a tracked file that no longer exists.
    If `directory` is itself ignored, the caller has asked for it by name, so only the rules inside it apply.
    """
    output = None
    if work_tree := find_work_tree(directory):
        output = _query_work_tree(env, directory, work_tree, [])
    if output is None:
        cwd = os.path.realpath(env.cwd)
        output = _query_without_repository(
            env, directory, work_tree or (cwd if is_within(directory, cwd) else directory)
        )
    if output is None:
        return sorted(_walk_without_git(directory))
    return sorted(dict.fromkeys(output.replace("/\0", "\0").split("\0")[:-1]))


def _query_work_tree(env: Environment, directory: str, work_tree: str, options: list[str]) -> str | None:
    """Return the output of `git ls-files`, or None if it fails or `directory` is ignored."""
    options = [*options, f"--work-tree={work_tree}"]
    output = run_git(env, directory, [*options, *_LIST_ARGUMENTS], _GIT_TIMEOUT_SECONDS)
    if output in ("", "./\0") and directory != work_tree:
        is_ignored = run_git(env, directory, [*options, "check-ignore", directory], _GIT_TIMEOUT_SECONDS)
        return _query_without_repository(env, directory, directory) if is_ignored else ""
    return output


def _query_without_repository(env: Environment, directory: str, work_tree: str) -> str | None:
    """Query git with an empty temporary repository, in which every file is untracked."""
    import tempfile

    with tempfile.TemporaryDirectory(prefix="q-git-") as git_directory:
        for name in ("objects", "refs"):
            os.mkdir(os.path.join(git_directory, name))
        with open(os.path.join(git_directory, "HEAD"), "w") as head_file:
            head_file.write("ref: refs/heads/main\n")
        return _query_work_tree(env, directory, work_tree, [f"--git-dir={git_directory}"])


def _walk_without_git(directory: str) -> Iterator[str]:
    """Yield every file. Raise rather than list files that a .gitignore may exclude."""
    has_rules = find_work_tree(directory) is not None
    for parent, _, names in os.walk(directory):
        if has_rules or ".gitignore" in names:
            raise FileAccessError(
                f"Cannot apply .gitignore in {directory}: git is missing or failed.", "Install git, or name each file."
            )
        yield from (os.path.relpath(os.path.join(parent, name), directory) for name in names)
