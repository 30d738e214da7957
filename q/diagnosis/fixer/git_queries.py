"""Read-only queries of the repository that a git command ran in."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from q.diagnosis.fixer.failure import Failure
    from q.shell_integration.shell_parser import SimpleCommand


def get_git_directory(command: SimpleCommand) -> str:
    """Return the directory that `command` runs in, after its -C option."""
    return command.resolve_path("".join(command.argument_texts[1:2]) if command.argument_texts[:1] == ["-C"] else "")


def query_git(failure: Failure, command: SimpleCommand, *arguments: str) -> list[str]:
    """Return the names that git prints.

    `arguments` must be a built-in subcommand (no alias overrides one) that runs no hook and does not read the work
    tree: even `git status` can run a program that the repository configures.
    """
    lines = failure.query_program("git", "-C", get_git_directory(command), *arguments).splitlines()
    return [line for line in lines if " " not in line and not line.startswith("-")]


def list_refs(failure: Failure, command: SimpleCommand) -> set[str]:
    """Return the short names of all branches and tags. A remote branch is listed with and without its remote."""
    names = set()
    for ref in query_git(failure, command, "for-each-ref", "--format=%(refname)"):
        if ref.startswith(("refs/heads/", "refs/tags/", "refs/remotes/")):
            names.add(ref.split("/", 2)[-1])
        if ref.startswith("refs/remotes/"):
            names.add(ref.split("/", 3)[-1])
    return names


def list_remotes(failure: Failure, command: SimpleCommand) -> list[str]:
    return query_git(failure, command, "remote")


def get_current_branch(failure: Failure, command: SimpleCommand) -> str | None:
    return next(iter(query_git(failure, command, "symbolic-ref", "--short", "HEAD")), None)
