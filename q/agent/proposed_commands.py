"""Extracts the model's final, whole command from an answer. If that is in doubt, raises ModelOutputError."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

from q.core.code_blocks import SHELL_LANGUAGES, CodeBlock, extract_code, find_code_blocks, strip_shell_prompts
from q.core.errors import ModelOutputError
from q.core.text import format_single_line, sanitize_command
from q.shell_integration.dialect import ShellDialect
from q.shell_integration.interactive_syntax import AmbiguousCommandError, check_complete, rewrite_for_prompt

# Each is searched for in the text between two code blocks, to tell how the second relates to the first.
_CORRECTION = r"(?i)\b(wait|actually|sorry|oops|correct(ed|ion)?|final|should be|mistake|wrong|instead)\b"
_ALTERNATIVE = r"(?i)^\W*(or|if|on|for)\b|\balternativ|\b(you can also|another (way|option))\b"
_NEXT_STEP = r"(?i)\b(then|next|after(wards)?|finally|followed by|step \d)\b|^\W*and\b|(?m:^\W*[2-9][.)] )"
# A closing tag with no opening one ends a draft. The same tag quoted in a command is only text.
_THINKING_END = r"(?m)^[ \t]*</think(?:ing)?>|</think(?:ing)?>[ \t]*(?:$|(?=```))"
_SENTENCE = r"\s*[A-Z][a-z'’]*[,.:]? [A-Za-z]"
_BUILTINS = ("cd", "export", "for", "while", "if", "source", "alias", "unset")


def extract_requested_code(answer: str, is_truncated: bool, dialect: ShellDialect, search_path: str) -> str:
    """Return the code for `-c`. A single shell command is rewritten for the prompt; a script keeps its comments."""
    language, code = _select_requested_code(answer, is_truncated)
    first_word = re.sub(r"(?m)^\s*#.*", "", code).split()[:1] or [""]
    is_program = not language and (first_word[0] in _BUILTINS or shutil.which(first_word[0], path=search_path))
    if language not in SHELL_LANGUAGES and not is_program:
        return code
    with _convert_syntax_errors():
        check_complete(code)
        command_lines = re.findall(r"(?m)^[ \t]*[^#\s]", code.replace("\\\n", ""))
        is_script = code.startswith("#!") or len(command_lines) > 1
        return code if is_script else rewrite_for_prompt(sanitize_command(code), dialect)


def extract_requested_command(answer: str, is_truncated: bool, dialect: ShellDialect) -> str:
    """Return the command for the edit buffer, from an answer that should be that command alone."""
    language, code = _select_requested_code(answer, is_truncated)
    if language not in (*SHELL_LANGUAGES, ""):
        raise _create_rejection(f"the model wrote {language} code, not a {dialect.name} command")
    return _prepare_for_prompt(code, dialect)


def split_explanation(answer: str, is_truncated: bool, dialect: ShellDialect) -> tuple[str, str]:
    """Return the explanation, and the command for the edit buffer that concludes it, or ""."""
    answer = _remove_draft(answer)
    if not (blocks := _find_command_blocks(answer)):
        return answer, ""
    _require_complete_answer(blocks, is_truncated)
    if any(re.search(_NEXT_STEP, text) for text in _list_connecting_texts(answer, blocks)[-1:]):
        raise _create_rejection("the fix has several steps")
    fix = blocks[-1]
    return answer[: fix.start] + answer[fix.end :], _prepare_for_prompt(strip_shell_prompts(fix.code), dialect)


def list_answer_commands(answer: str, dialect: ShellDialect) -> list[str]:
    """Return every complete shell command in the code blocks of `answer`, in order, ready for the edit buffer."""
    commands = []
    for block in _find_command_blocks(_remove_draft(answer)):
        try:
            _require_complete_answer([block], is_truncated=False)
            commands.append(_prepare_for_prompt(strip_shell_prompts(block.code), dialect))
        except ModelOutputError:
            continue
    return list(dict.fromkeys(filter(None, commands)))


def _select_requested_code(answer: str, is_truncated: bool) -> tuple[str, str]:
    """Return the language and the text of the one piece of code that `answer` should consist of."""
    answer = _remove_draft(answer)
    blocks = find_code_blocks(answer)
    _require_complete_answer(blocks, is_truncated)
    block = _choose_block(answer, blocks) if blocks else None
    code = extract_code(block.source if block else answer)
    is_comment = all(line.lstrip().startswith("# ") or not line.strip() for line in code.splitlines())
    if is_comment or (not block and re.match(_SENTENCE, answer)):
        raise ModelOutputError(f"The model gave no command: {format_single_line(code.lstrip('# '), 1000)}")
    return block.language if block else "", code


def _choose_block(answer: str, blocks: list[CodeBlock]) -> CodeBlock:
    """Among blocks in the first one's language, choose the last correction, or else the first alternative."""
    languages = SHELL_LANGUAGES if blocks[0].language in SHELL_LANGUAGES else (blocks[0].language,)
    blocks = [block for block in blocks if block.language in languages]
    chosen = blocks[0]
    for block, text in zip(blocks[1:], _list_connecting_texts(answer, blocks), strict=True):
        is_alternative = re.search(_ALTERNATIVE, text) and not re.search(_NEXT_STEP, text)
        if block.code == chosen.code or is_alternative:
            continue
        if not re.search(_CORRECTION, text):
            raise _create_rejection(f"the model gave {len(blocks)} code blocks, and any one may be only a part")
        chosen = block
    return chosen


def _find_command_blocks(answer: str) -> list[CodeBlock]:
    """An untagged block may be quoted output, so it counts only if it ends an answer that has no shell block."""
    blocks = find_code_blocks(answer)
    return [block for block in blocks if block.language in SHELL_LANGUAGES] or [
        block for block in blocks[-1:] if not block.language and not answer[block.end :].strip()
    ]


def _list_connecting_texts(answer: str, blocks: list[CodeBlock]) -> list[str]:
    return [answer[first.end : second.start] for first, second in pairwise(blocks)]


def _remove_draft(answer: str) -> str:
    """Remove thinking that a server left before the answer."""
    blocks = [block for block in find_code_blocks(answer) if block.is_closed] if "</think" in answer else []
    for tag in reversed(list(re.finditer(_THINKING_END, answer))):
        if not any(block.start < tag.start() < block.end and "```<" not in block.source for block in blocks):
            return answer[tag.end() :].lstrip()
    return answer


def _require_complete_answer(blocks: list[CodeBlock], is_truncated: bool) -> None:
    if is_truncated:
        raise _create_rejection("the model reached its length limit, so the command may be partial")
    if not all(block.is_closed for block in blocks):
        raise _create_rejection("the model did not close its code block, so the command may be partial")


def _prepare_for_prompt(code: str, dialect: ShellDialect) -> str:
    with _convert_syntax_errors():
        return rewrite_for_prompt(sanitize_command(code), dialect)


@contextmanager
def _convert_syntax_errors() -> Iterator[None]:
    try:
        yield
    except AmbiguousCommandError as error:
        raise _create_rejection(f"in the model's command, {error}") from error


def _create_rejection(reason: str) -> ModelOutputError:
    return ModelOutputError(f"No command is offered: {reason}.", "Ask again, or ask for one command at a time.")
