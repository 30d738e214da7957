"""Mistyped branches, tags and remotes, and the git errors for which git prints no usable command."""

from __future__ import annotations

import re

from q.diagnosis.fixer.failure import Diagnosis, Failure
from q.diagnosis.fixer.git_queries import list_refs, list_remotes
from q.diagnosis.fixer.repository_urls import is_repository_url
from q.shell_integration.shell_parser import SimpleCommand, Word, quote_word

_UNKNOWN_REF_PHRASES = (
    *("did not match", "invalid reference", "not something we can merge", "invalid upstream", "unknown revision"),
    *("bad revision", "does not match any", "couldn't find remote ref", "not a valid", "not found", "does not exist"),
    *("is not a commit", "failed to resolve", "invalid object name", "no such branch", "no branch named"),
)
_UNKNOWN_REMOTE_PHRASES = ("does not appear to be a git repository", "no such remote")
_PATH_ONLY_SUBCOMMANDS = {"add", "rm", "mv", "restore", "commit", "stash", "clean", "ls-files"}
_DEFAULT_BRANCHES = ("main", "master", "trunk")


def diagnose_command(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    if not command.operand_words:
        return None
    subcommand, *operands = command.operand_words
    operands = [word for word in operands if word.typed and not word.dynamic]
    if subcommand.text in ("commit", "tag", "stash") and (diagnosis := _quote_message(failure, command)):
        return diagnosis
    if failure.output_contains("must come before non-option", "used after filename"):
        return _move_options_first(failure, command)
    diagnose_subcommand = _diagnose_remote_action if subcommand.text == "remote" else _diagnose_clone
    if subcommand.typed and (diagnosis := diagnose_subcommand(failure, command)):
        return diagnosis
    if subcommand.text in ("push", "pull", "fetch") and len(operands) == 2:
        remotes = list_remotes(failure, command)
        if operands[1].text in remotes and operands[0].text not in remotes:
            return failure.withhold_destructive_fix(failure.swap_words("The remote comes first.", *operands))
    for word in operands:
        if failure.find_lines(word.text, *_UNKNOWN_REMOTE_PHRASES):
            return _diagnose_unknown_remote(failure, command, word)
        if failure.find_lines(word.text, "branch named") and failure.output_contains("already exists"):
            return _diagnose_existing_branch(failure, command, word)
        is_unknown = _may_be_unknown_ref(failure, command, word, is_only_operand=len(operands) == 1)
        if is_unknown and (diagnosis := _diagnose_unknown_ref(failure, command, word)):
            return diagnosis
    if subcommand.text == "switch" and failure.output_contains("--detach option") and subcommand.typed:
        return _diagnose_switch_target(failure, command)
    return None


def _may_be_unknown_ref(failure: Failure, command: SimpleCommand, word: Word, *, is_only_operand: bool) -> bool:
    subcommand = command.operand_words[0].text
    if not failure.is_output_captured:
        takes_one_ref = subcommand in ("checkout", "switch", "merge", "rebase") and not command.has_argument("bBcC")
        return is_only_operand and takes_one_ref
    names = (word.text, word.text.partition(":")[0])  # for main:README.md, git reports only main
    is_reported = any(failure.find_lines(name, *_UNKNOWN_REF_PHRASES) for name in names)
    return is_reported and subcommand not in _PATH_ONLY_SUBCOMMANDS


def _diagnose_unknown_remote(failure: Failure, command: SimpleCommand, word: Word) -> Diagnosis | None:
    from q.diagnosis.fixer.typos import correct_name

    remotes = list_remotes(failure, command)
    for remote in remotes:
        branch = word.text.removeprefix(remote).removeprefix("/")
        if word.text.startswith(remote) and branch in list_refs(failure, command):
            cause = "The remote and the branch are separate arguments."
            return failure.guess_replacement(cause, word.start, word.end, f"{quote_word(remote)} {quote_word(branch)}")
    if word.text in list_refs(failure, command) and len(remotes) == 1 and word is command.operand_words[-1]:
        cause = f"{word.text} is a branch; the remote comes first."
        return failure.guess_replacement(cause, word.start, word.start, f"{quote_word(remotes[0])} ")
    correction = correct_name(word.text, remotes)
    return failure.correct_word("remote", word, correction, is_target=True) if correction else None


def _diagnose_unknown_ref(failure: Failure, command: SimpleCommand, word: Word) -> Diagnosis | None:
    refs = list_refs(failure, command) | {"HEAD"}
    # In main..topic and topic~2, only the first unknown name is corrected.
    parts = filter(None, re.split(r"\.\.\.?|[:\s]|(?=[~^])", word.text))
    name = next((part for part in parts if part not in refs and part[0] not in "~^"), None)
    if command.path_exists(word.text):
        return None
    if not name:  # only checkout and switch find a remote branch by its short name
        remote_refs = [ref for ref in refs if ref.partition("/")[2] == word.text]
        is_remote_only = len(remote_refs) == 1 and command.operand_words[0].text in ("merge", "rebase", "log", "diff")
        return failure.correct_word("local branch", word, remote_refs[0]) if is_remote_only else None
    if correction := _correct_ref(name, refs):
        return failure.correct_word("branch or tag", word, word.text.replace(name, correction, 1), is_target=True)
    subcommand = command.operand_words[0]
    is_plain_switch = subcommand.text in ("checkout", "switch") and command.words[-2] is subcommand
    if not is_plain_switch or not failure.is_output_captured:
        return None
    if name != word.text or not _may_be_new_branch(command, name, refs):
        return Diagnosis(f"There is no branch, tag or file {word.text}.")
    option = "-b" if subcommand.text == "checkout" else "-c"
    cause = f"There is no branch {name}; {option} creates it."
    return failure.replace_span(cause, word.start, word.start, f"{option} ")


def _correct_ref(name: str, refs: set[str]) -> str | None:
    from q.diagnosis.fixer.typos import correct_name

    if correction := correct_name(name, refs):
        return correction
    remote, slash, branch = name.rpartition("/")
    default_refs = (remote + slash + default_branch for default_branch in _DEFAULT_BRANCHES)
    if branch in _DEFAULT_BRANCHES and (default_ref := next((ref for ref in default_refs if ref in refs), None)):
        return default_ref
    prefixed_refs = [ref for ref in refs if ref.endswith(f"/{name}")]
    return prefixed_refs[0] if len(prefixed_refs) == 1 else None


def _may_be_new_branch(command: SimpleCommand, name: str, refs: set[str]) -> bool:
    """Return False if `name` resembles a file, a version, a commit, a remote branch or one of `refs`."""
    from q.diagnosis.fixer.rules.missing_paths import correct_path
    from q.diagnosis.fixer.typos import TypoCost, rank_names

    is_file_or_version = "." in name and (name.rpartition(".")[2].isalpha() or name.lstrip("v")[:1].isdigit())
    if is_file_or_version or set(name) <= set("0123456789abcdef") or "origin/" in name:
        return False
    return not rank_names(name, refs, TypoCost.TWO_EDITS) and not correct_path(command, name, is_directory=False)


def _diagnose_existing_branch(failure: Failure, command: SimpleCommand, word: Word) -> Diagnosis | None:
    option = command.words[-2]
    creates_branch = command.operand_words[0].text in ("checkout", "switch") and option.raw in ("-b", "-c")
    if creates_branch and option.typed and word is command.words[-1]:
        return failure.replace_span(f"The branch {word.text} exists already.", option.start, word.start, "")
    return None


def _move_options_first(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    """Move the options that follow a file name in front of it. In git grep, they must precede the pattern too."""
    subcommand, *operands = command.operand_words
    paths = [word for word in operands if command.path_exists(word.text) or "*" in word.text]
    anchor = next(iter(operands if subcommand.text == "grep" else paths), None)
    if not anchor or not all(word.typed for word in command.words[command.words.index(anchor) :]):
        return None
    later_words = [word for word in command.words if word.start > anchor.start and word not in paths]
    if not later_words or later_words[0].text[:1] != "-":
        return None
    return failure.move_words("git takes options before file names.", later_words, anchor)


def _diagnose_clone(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    subcommand, *operands = command.operand_words
    names = [word.text for word in operands]
    if subcommand.text == "clone" and "clone" in names[:3] and failure.output_contains("too many arg", "not exist"):
        repeated_word = operands[names.index("clone")]
        return failure.replace_span("git clone was typed twice.", subcommand.end, repeated_word.end, "")
    if is_repository_url(subcommand.text):
        return failure.replace_span("A repository's URL needs clone.", subcommand.start, subcommand.start, "clone ")
    if subcommand.text == "pull" and names and is_repository_url(names[0]) and len(names) == 1:
        is_outside_repository = failure.output_contains("not a git repository (or any")
        cause = "There is no repository here yet."
        return failure.replace_span(cause, subcommand.start, subcommand.end, "clone") if is_outside_repository else None
    return None


def _diagnose_remote_action(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    if len(command.operand_words) != 4 or len(command.argument_texts) != 4:
        return None
    _, action, name, _ = command.operand_words
    if action.raw == "add" and failure.find_lines(name.text, "already exists"):
        return failure.replace_span(f"The remote {name.text} exists already.", action.start, action.end, "set-url")
    if action.raw == "set-url" and failure.output_contains("no such remote"):
        from q.diagnosis.fixer.typos import correct_name

        if not correct_name(name.text, list_remotes(failure, command)):
            return failure.replace_span(f"There is no remote {name.text} yet.", action.start, action.end, "add")
    return None


def _diagnose_switch_target(failure: Failure, command: SimpleCommand) -> Diagnosis:
    subcommand, target = command.operand_words[0], command.operand_words[-1]
    if failure.output_contains("got remote branch") and target.raw == target.text:
        offset = target.start + target.raw.find("/") + 1
        return failure.replace_span("git switch takes the branch's name without its remote.", target.start, offset, "")
    cause = "git switch needs --detach for a commit or tag."
    return failure.replace_span(cause, subcommand.end, subcommand.end, " --detach")


def _quote_message(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    option_indexes = [index for index, word in enumerate(command.words) if word.raw in ("-m", "-am", "--message")]
    words = command.words[option_indexes[0] + 1 :] if option_indexes else []
    if len(words) < 2 or any(word.raw != word.text or word.raw[0] == "-" for word in words):
        return None
    if not any(failure.find_lines(word.text, "pathspec", "does not make sense", "with -a") for word in words[1:]):
        return None
    message = quote_word(" ".join(word.text for word in words))
    return failure.replace_span("A message of several words needs quotes.", words[0].start, words[-1].end, message)
