"""Destructive git commands. Subcommands are looked up in the signature table as `git-SUBCOMMAND`."""

from __future__ import annotations

import os

from q.core.text import decode_text
from q.diagnosis.destructive_commands.catalog import Effect, split_names
from q.diagnosis.destructive_commands.signatures import match_signatures
from q.shell_integration.shell_parser import SimpleCommand

_SOURCE_DIRECTORY_NAMES = split_names("src lib app config include tests vendor Makefile Dockerfile Gemfile")


def classify_git(command: SimpleCommand) -> str | None:
    subcommand = SimpleCommand("")
    subcommand.words = command.words[command.words.index(command.operand_words[0]) :]
    name, operands = subcommand.words[0].text, [word.text for word in subcommand.operand_words]
    if effects := match_signatures(f"git-{name}", subcommand):
        return effects[0]
    if name == "push" and any(refspec.startswith(("+", ":")) for refspec in operands):
        return Effect.REWRITES_REMOTE_HISTORY
    if name == "checkout" and operands and not subcommand.has_argument("bt", "--orphan", "--track", "--detach"):
        # In `git checkout REVISION PATH`, every operand after the first is a path.
        return Effect.DISCARDS_CHANGES if len(operands) > 1 or _is_pathspec(command, operands[0]) else None
    return None


def _is_pathspec(command: SimpleCommand, name: str) -> bool:
    """Return True if `git checkout name` restores files rather than switching to a branch."""
    extension = os.path.splitext(name)[1][1:]
    resembles_path = (
        name.startswith((".", ":"))
        or name.endswith("/")
        or "*" in name
        or (extension.isalpha() and extension != "x")  # 1.x is a branch
        or name in _SOURCE_DIRECTORY_NAMES
    )
    if not os.path.isabs(command.directory):
        return resembles_path
    return (resembles_path or command.path_exists(name)) and not _is_branch(command.directory, name)


def _is_branch(directory: str, name: str) -> bool:
    """Return True if the repository at `directory` has the branch `name`. Running git would take ten times longer."""
    while not os.path.exists(f"{directory}/.git") and directory != os.path.dirname(directory):
        directory = os.path.dirname(directory)
    refs = (f"refs/heads/{name}", f"refs/remotes/origin/{name}")
    if any(os.path.isfile(f"{directory}/.git/{ref}") for ref in refs):
        return True
    try:
        with open(f"{directory}/.git/packed-refs", "rb") as file:
            packed_refs = decode_text(file.read())
    except OSError:
        return False
    return any(f" {ref}\n" in packed_refs for ref in refs)
