"""Learns a model's fix once the user has run it with success, and recalls it. The offline fix imports this module."""

from __future__ import annotations

import os

from q.core.text import MASK
from q.shell_integration import runtime_files
from q.storage.learned_fixes import LearnedFix, load_fixes, update_fixes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from q.core.environment import Environment
    from q.shell_integration.command_history import CommandHistory
    from q.shell_integration.command_record import CommandRecord

_PROPOSAL_SUFFIX = "proposal"  # shell/suggest.sh compares the file's first field with each command that succeeds
_MAX_COMMANDS_BETWEEN = 10


def save_proposal(fix: str, failure: CommandRecord, history: CommandHistory) -> None:
    if failure.command_id:  # otherwise --command described it
        runtime_files.write_fields(history.get_file_path(_PROPOSAL_SUFFIX), [fix, str(failure.command_id)])


def learn_proposal(history: CommandHistory, env: Environment) -> None:
    """Store the proposed fix if it is the newest command, succeeded, and is safe to offer again."""
    path = history.get_file_path(_PROPOSAL_SUFFIX)
    fix, failure_id, *_ = [*runtime_files.read_fields(path), "", ""]
    runtime_files.remove_files(path)
    records = history.list_commands()[: _MAX_COMMANDS_BETWEEN + 2]
    failure = next((record for record in records if str(record.command_id) == failure_id), None)
    if not failure or records[0].has_failed or records[0].command != fix or fix == failure.command:
        return
    from q.diagnosis.destructive_commands import get_destructive_reason
    from q.diagnosis.failure_signature import compute_signature

    project, output = _find_project(failure.cwd), history.load_details(failure).output
    if not output or project != _find_project(records[0].cwd) or MASK in _redact_text(fix, env):
        return
    if get_destructive_reason(fix, None, env.home_directory):
        return
    command, signature = _redact_text(failure.command, env), compute_signature(output, failure.status, fix)
    learned_fix = LearnedFix(project, failure.cwd, command, signature, fix, env.current_date)
    update_fixes(env, lambda fixes: [learned_fix, *(old for old in fixes if not _is_same_failure(old, failure, env))])


def find_learned_fix(failure: CommandRecord, env: Environment) -> LearnedFix | None:
    return next((fix for fix in load_fixes(env) if _is_same_failure(fix, failure, env)), None)


def _is_same_failure(learned_fix: LearnedFix, failure: CommandRecord, env: Environment) -> bool:
    if not failure.output or learned_fix.command.partition(MASK)[0] not in failure.command:
        return False
    command = _redact_text(failure.command, env) if MASK in learned_fix.command else failure.command
    if command != learned_fix.command or _find_project(failure.cwd) != learned_fix.project:
        return False
    if failure.cwd != learned_fix.directory and _names_relative_path(learned_fix):
        return False
    from q.diagnosis.failure_signature import compute_signature

    return compute_signature(failure.output, failure.status, learned_fix.fix) == learned_fix.signature


def _names_relative_path(learned_fix: LearnedFix) -> bool:
    words = (word.strip("\"';") for word in learned_fix.fix.split())
    return any(word and word[0] != "/" and os.path.lexists(f"{learned_fix.directory}/{word}") for word in words)


def _find_project(directory: str) -> str:
    from q.tools.project.paths import find_work_tree

    return find_work_tree(real_directory := os.path.realpath(directory)) or real_directory


def _redact_text(text: str, env: Environment) -> str:
    from q.config.secrets import load_redactor

    return load_redactor(env)(text)
