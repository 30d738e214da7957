"""A valid git command that the state of the repository prevents."""

from __future__ import annotations

import os
import re

from q.diagnosis.fixer.failure import Diagnosis, Failure
from q.diagnosis.fixer.git_queries import get_current_branch, get_git_directory, list_refs, list_remotes, query_git
from q.diagnosis.fixer.untracked_files import is_safe_to_stage, parse_untracked_paths
from q.shell_integration.shell_parser import SimpleCommand, quote_word

_STASHABLE_SUBCOMMANDS = ("pull", "merge", "rebase", "checkout", "switch", "cherry-pick", "revert")
_LOCAL_CHANGES_PHRASES = ("commit your changes or stash them", "commit or stash them")
_UNTRACKED_PATH_PHRASES = ("known to git", "not under version control")


def diagnose_command(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    if failure.output_contains("dubious ownership", "unsafe repository"):
        return _trust_repository(failure, command)
    if not command.operand_words:
        return None
    subcommand = command.operand_words[0].text
    if subcommand in _STASHABLE_SUBCOMMANDS and (diagnosis := _stash_changes(failure, command)):
        return diagnosis
    if subcommand in ("commit", "mv", "stash") and failure.output_contains(*_UNTRACKED_PATH_PHRASES):
        return _add_untracked_paths(failure, command)
    diagnose_subcommand = {"push": _diagnose_push, "pull": _diagnose_pull, "commit": _stage_changes}.get(subcommand)
    return diagnose_subcommand(failure, command) if diagnose_subcommand else None


def _format_git_invocation(command: SimpleCommand) -> str:
    """Return `git` with the -C option of `command`, so that a prerequisite acts on the same repository."""
    return f"git -C {command.words[2].raw}" if command.argument_texts[0] == "-C" and command.words[2].typed else "git"


def _trust_repository(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    match = re.search(r"repository (?:at |\()'(/.*)'", failure.output)
    named_paths = [command.directory, *(command.resolve_path(argument) for argument in command.argument_texts)]
    repository = match[1].removesuffix("/.git") if match else ""
    if not match or not any(f"{os.path.realpath(path)}/".startswith(f"{repository}/") for path in named_paths):
        return None
    cause = f"Another user owns {repository}. Trusting it lets its hooks and configuration run as you."
    return failure.prepend_command(cause, command, f"git config --global --add safe.directory {quote_word(match[1])}")


def _stash_changes(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    git = _format_git_invocation(command)
    if failure.output_contains("untracked working tree file") and failure.output_contains("would be overwritten"):
        # `git stash pop` would fail, because the files then exist.
        cause = "Untracked files would be overwritten; the stash will keep them."
        return failure.prepend_command(cause, command, f"{git} stash -u")
    if not failure.output_contains(*_LOCAL_CHANGES_PHRASES):
        return None
    source = failure.line[command.pipeline_start : command.end]
    replacement = f"{git} stash && {source} && {git} stash pop"
    return failure.replace_span("Uncommitted changes are in the way.", command.pipeline_start, command.end, replacement)


def _add_untracked_paths(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    reported_paths = re.findall(r"pathspec '(?::\(.*?\))?(.*)' did not|source=(.*), destination", failure.output)
    names = {os.path.normpath(pathspec or source) for pathspec, source in reported_paths}
    words = [word for word in command.operand_words[1:] if os.path.normpath(word.text) in names]
    if not words or not all(command.path_exists(word.text) for word in words):
        return None
    directories = [word.text for word in words if os.path.isdir(command.resolve_path(word.text))]
    if not is_safe_to_stage(command.directory, directories):
        return Diagnosis(f"{directories[0]} is not tracked yet; choose the files to add.")
    prerequisite = f"{_format_git_invocation(command)} add {' '.join(word.raw for word in words)}"
    return failure.prepend_command(f"{words[0].text} is not tracked yet.", command, prerequisite)


def _stage_changes(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    cause, subcommand = "Nothing is staged.", command.operand_words[0]
    # With a path, git commits that path whatever is staged.
    pairs = zip(command.argument_texts, command.argument_texts[1:], strict=False)
    if any(
        command.path_exists(argument) and previous not in ("-m", "-am", "--message", "-F", "-C")
        for previous, argument in pairs
    ):
        return None
    if failure.output_contains("no changes added to commit") and not command.has_argument("a", "--all"):
        if not subcommand.typed:
            return failure.prepend_command(cause, command, "git add -u")
        if failure.line.startswith(" -m ", subcommand.end):
            return failure.replace_span(cause, subcommand.end, subcommand.end + len(" -m"), " -am")
        return failure.replace_span(cause, subcommand.end, subcommand.end, " -a")
    if not failure.output_contains("nothing added to commit but untracked files"):
        return None
    paths = parse_untracked_paths(failure.output)
    if not paths or not is_safe_to_stage(get_git_directory(command), paths):
        return Diagnosis("Nothing is staged; choose the untracked files to add.")
    operand = quote_word(paths[0]) if len(paths) == 1 and paths[0][0] not in "-:" else "-A"
    return failure.prepend_command(cause, command, f"{_format_git_invocation(command)} add {operand}")


def _diagnose_push(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    if failure.output_contains("(fetch first)", "(non-fast-forward)"):
        return _pull_before_push(failure, command)
    if len(command.operand_words) > 2:
        return None
    # Of the two commands that git suggests for a differently named upstream, this one cannot push to a shared branch.
    if failure.output_contains("upstream branch of your current branch does not match"):
        cause, pattern = "This branch tracks a branch with a different name.", r"(?m)^ +git push (\S+ HEAD)$"
    elif failure.output_contains("has no upstream branch"):
        cause, pattern = "This branch has no upstream branch.", r"(?m)^ +git push (--set-upstream \S+ \S+)$"
    else:
        return None
    match = re.search(pattern, failure.output)
    if not match or match[1].split()[-2] not in list_remotes(failure, command):
        return None
    subcommand, *operands = command.operand_words
    words = [word for word in command.words[command.words.index(subcommand) + 1 :] if word.typed]
    options = [word.raw for word in words if word not in operands and word.raw not in ("-u", "--set-upstream")]
    if any(word.text != match[1].split()[-2] for word in operands):
        return None
    replacement = " ".join(["", *map(quote_word, match[1].split()), *options])
    return failure.guess_replacement(cause, subcommand.end, command.words[-1].end, replacement)


def _pull_before_push(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    branch, remotes = get_current_branch(failure, command), list_remotes(failure, command)
    rejections = re.findall(r"\[rejected\] +(\S+) -> (\S+)", failure.output)
    if not branch or len(rejections) != 1 or rejections[0][0] not in (branch, "HEAD") or not remotes:
        return None
    remote_branch, named_remote = rejections[0][1], next((word.text for word in command.operand_words[1:2]), None)
    upstream = f"refs/remotes/{named_remote}/{remote_branch}" if named_remote else "@{upstream}"
    if _has_rewritten_history(failure, command, branch, upstream):
        return Diagnosis(f"{branch} was rewritten after it was pushed, so a pull would bring back the old commits.")
    prerequisite = f"{_format_git_invocation(command)} pull --rebase"
    if named_remote:
        prerequisite += f" {command.operand_words[1].raw} {quote_word(remote_branch)}"
    cause = "The remote has commits that this branch lacks."
    # A commit earlier in the line has been made, and would fail if it were repeated.
    earlier_commands = failure.commands[: failure.commands.index(command)]
    has_commit = any(
        earlier.program_name == "git" and "commit" in earlier.argument_texts for earlier in earlier_commands
    )
    if has_commit and command.directory == failure.env.cwd and command.preceding_operator in ("&&", ";"):
        return Diagnosis(cause, f"{prerequisite} && {failure.line[command.start :]}")
    return failure.prepend_command(cause, command, prerequisite)


def _has_rewritten_history(failure: Failure, command: SimpleCommand, branch: str, upstream: str) -> bool:
    """Return True if `branch` once pointed to the commit of `upstream` and no longer contains it."""
    missing_commits = query_git(failure, command, "rev-list", "--max-count=1000", upstream, "^HEAD", "--")
    if not missing_commits:
        return False
    reflog = query_git(failure, command, "rev-list", "--walk-reflogs", "--max-count=1000", f"refs/heads/{branch}", "--")
    return not set(reflog).isdisjoint(missing_commits)


def _diagnose_pull(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    subcommand, last_word = command.operand_words[0], command.words[-1]
    if failure.output_contains("reconcile divergent branches", "not possible to fast-forward"):
        if command.has_argument("r", "--ff-only", "--rebase"):
            return None
        cause = "This branch and the remote branch have diverged."
        return failure.replace_span(cause, subcommand.end, subcommand.end, " --rebase")
    if not failure.output_contains("no tracking information", "but did not specify"):
        return None
    branch, remotes = get_current_branch(failure, command), list_remotes(failure, command)
    remotes = [word.text for word in command.operand_words[1:2]] or remotes
    refs = list_refs(failure, command)
    upstreams = [f"{remote}/{branch}" for remote in remotes if f"{remote}/{branch}" in refs]
    if not branch or len(upstreams) != 1:
        return None
    cause = f"{branch} does not track a remote branch."
    if len(command.operand_words) == 2:
        return failure.replace_span(cause, last_word.end, last_word.end, f" {quote_word(branch)}")
    arguments = f"--set-upstream-to={quote_word(upstreams[0])} {quote_word(branch)}"
    return failure.prepend_command(cause, command, f"{_format_git_invocation(command)} branch {arguments}")
