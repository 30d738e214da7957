"""The forms that an answer can take: what the model is told, and how its final message is parsed."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING

from q.agent.command_warnings import check_answer, check_command, check_fix
from q.core.environment import Environment
from q.core.errors import ModelOutputError
from q.core.events import DiagnosisEvent, Event, NoticeEvent, TextEvent
from q.core.text import MASK
from q.shell_integration.command_record import CommandRecord
from q.shell_integration.dialect import ShellDialect

if TYPE_CHECKING:
    from q.agent.structured.schema import OutputSchema


class OutputSpec(ABC):
    streams_text = True  # False if the model's text is withheld until `parse_output` has accepted it
    uses_persona = True

    @abstractmethod
    def get_instructions(self) -> str:
        """Return the text to append to the system prompt."""

    def parse_output(self, answer: str, is_truncated: bool, env: Environment) -> Iterator[Event]:
        """Yield the events that follow the final `answer`, or raise ModelOutputError."""
        return iter(())


class TextOutput(OutputSpec):
    def get_instructions(self) -> str:
        return ""


class ToolSummaryOutput(OutputSpec):
    """An answer from the result of a tool that a pattern selected."""

    def get_instructions(self) -> str:
        return (
            "A tool has been called for this question. Answer from its result alone, and say so if the answer is not "
            "there. Do not name the tool or add a source."
        )


class JsonOutput(OutputSpec):
    """One JSON value that is valid for `schema`, for `--schema`."""

    streams_text = uses_persona = False

    def __init__(self, schema: OutputSchema) -> None:
        self._schema = schema

    def get_instructions(self) -> str:
        """These accompany a native schema too: some servers ignore it, and others never show it to the model."""
        return (
            "A program reads your final reply. It must be one JSON value that is valid for this JSON Schema, with no "
            f"Markdown, fence or other text:\n{json.dumps(self._schema.json_schema, ensure_ascii=False)}"
        )

    def parse_output(self, answer: str, is_truncated: bool, env: Environment) -> Iterator[Event]:
        from q.output.json_value import JsonValueEvent

        yield JsonValueEvent(self._schema.parse_answer(answer))


class CodeOutput(OutputSpec):
    """The code alone, for `-c`."""

    streams_text = uses_persona = False

    def __init__(self, dialect: ShellDialect) -> None:
        self._dialect = dialect

    def get_instructions(self) -> str:
        return "Reply with the command or code alone, in one fenced block: no explanation and no alternatives."

    def parse_output(self, answer: str, is_truncated: bool, env: Environment) -> Iterator[Event]:
        from q.agent.proposed_commands import extract_requested_code

        code = extract_requested_code(answer, is_truncated, self._dialect, env.search_path)
        yield TextEvent(code)
        yield from check_command(code, env)


class ShellCommandOutput(OutputSpec):
    """One command line for the edit buffer."""

    streams_text = uses_persona = False

    def __init__(self, dialect: ShellDialect) -> None:
        self._dialect = dialect

    def get_instructions(self) -> str:
        return (
            "Turn the user's words into one command line for this OS and shell, using programs that are usually "
            "installed. It is put on the user's prompt, so reply with the command alone, in one fenced block. "
            "If no command can do it, reply with one line that starts with # and says why."
        )

    def parse_output(self, answer: str, is_truncated: bool, env: Environment) -> Iterator[Event]:
        from q.agent.proposed_commands import extract_requested_command

        command = extract_requested_command(answer, is_truncated, self._dialect)
        yield DiagnosisEvent(None, command, "model")
        yield from check_command(command, env)


class ExplanationOutput(OutputSpec):
    """The cause of the result of `record`, optionally followed by a fix."""

    def __init__(self, record: CommandRecord, dialect: ShellDialect) -> None:
        self._record = record
        self._dialect = dialect

    def get_instructions(self) -> str:
        return (
            "Explain the result of the user's last command. Give the cause in one to three sentences, going by what "
            "the output really says. If a command would fix it, end with exactly one fenced sh block that holds that "
            "command alone: it is put on the user's prompt. Put nothing else in an sh block. Prefer the least "
            "destructive fix. If no command would help, or the command worked, give no block."
        )

    def parse_output(self, answer: str, is_truncated: bool, env: Environment) -> Iterator[Event]:
        from q.agent.proposed_commands import split_explanation

        try:
            cause, fix = split_explanation(answer, is_truncated, self._dialect)
        except ModelOutputError as error:
            cause, fix = answer, ""
            yield NoticeEvent(error.message)
        yield DiagnosisEvent(cause.strip() or None, fix or None, "model")
        yield from check_fix(fix, self._record, env)
        if MASK not in fix:
            yield from check_answer(cause)
