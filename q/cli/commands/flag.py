"""`q flag`: feedback on the last answer."""

from __future__ import annotations

import sys

from q.app.services import Services
from q.cli import options
from q.cli.notices import print_notice
from q.cli.parser import ParsedArguments
from q.config.loader import edit_config
from q.core.environment import Environment
from q.core.errors import NotFoundError, UsageError
from q.core.text import format_single_line
from q.setup.prompts import ask_confirmation
from q.storage import feedback

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def flag_answer(arguments: ParsedArguments, services: Services) -> int:
    env = services.env
    is_right = arguments.is_enabled(options.FLAG_RIGHT)
    disable_pattern = arguments.is_enabled(options.FLAG_DISABLE_PATTERN)
    if is_right and disable_pattern:
        raise UsageError("--disable-pattern is for a wrong answer, so it cannot be used with --right.")
    note = " ".join(arguments.values)
    if note and not (is_right or disable_pattern):
        return _flag_unless_question(note, env)
    flag_last_answer(env, note, is_right=is_right, disable_pattern=disable_pattern)
    return 0


def flag_last_answer(env: Environment, note: str, *, is_right: bool = False, disable_pattern: bool = False) -> None:
    """Save feedback on the last answer, with no confirmation."""
    _save_feedback(_load_last_answer(env, "Ask something first."), note, is_right, disable_pattern, env)


def _flag_unless_question(note: str, env: Environment) -> int:
    """Flag the last answer with `note`, which may instead be a question, as in `q flag for grep to ignore case`."""
    question_text = format_single_line(_redact_note(note, env))
    question_hint = f"To ask that as a question instead: {env.program_name} ask flag {question_text}"
    answer_record = _load_last_answer(env, question_hint)
    if "tool" not in answer_record and sys.stdin.isatty() and sys.stderr.isatty():
        prompt = f'Flag the answer to "{format_single_line(answer_record["question"], 60)}" as wrong, with that note?'
        if not ask_confirmation(prompt, default=False):
            print_notice(env, f"Nothing was flagged. {question_hint}")
            return 1
    _save_feedback(answer_record, note, is_right=False, disable_pattern=False, env=env)
    print_notice(env, question_hint)
    return 0


def _load_last_answer(env: Environment, hint: str) -> dict[str, Any]:
    answer_record = feedback.load_last_answer(env)
    if answer_record is None:
        raise NotFoundError("There is no answer to flag.", hint)
    return answer_record


def _redact_note(note: str, env: Environment) -> str:
    from q.config.secrets import load_redactor

    return load_redactor(env)(note)


def _save_feedback(
    answer_record: dict[str, Any], note: str, is_right: bool, disable_pattern: bool, env: Environment
) -> None:
    has_pattern = "matchedPattern" in answer_record
    is_pattern_disabled = disable_pattern and has_pattern and _disable_pattern(answer_record, env)
    path = feedback.append_feedback(env, answer_record, is_right, is_pattern_disabled, note and _redact_note(note, env))
    print(f"Flagged as {'right' if is_right else 'wrong'}, in {path}:")
    print(f"  {format_single_line(answer_record['question'], 100)}")
    print(f"  → {format_single_line(answer_record['answerPreview'], 98)}")
    if not has_pattern:
        if disable_pattern:
            print("No pattern routed it, so none was disabled.")
        return
    route = format_single_line(f"pattern `{answer_record['matchedPattern']}` of {answer_record['tool']}")
    if disable_pattern:
        print(f"Disabled the {route}." if is_pattern_disabled else f"The {route} is no longer in the registry.")
    elif not is_right:
        print(f"The {route} routed it. To disable it: {env.program_name} flag --disable-pattern")


def _disable_pattern(answer_record: dict[str, Any], env: Environment) -> bool:
    """Disable the pattern that routed `answer_record`. Return False if the registry no longer has it."""
    with edit_config(env) as config:
        patterns = [
            pattern
            for tool in config.tool_entries
            if tool["name"] == answer_record["tool"] and isinstance(tool.get("match"), list)
            for pattern in tool["match"]
            if isinstance(pattern, dict) and pattern.get("pattern") == answer_record["matchedPattern"]
        ]
        for pattern in patterns:
            pattern["enabled"] = False
    return bool(patterns)
