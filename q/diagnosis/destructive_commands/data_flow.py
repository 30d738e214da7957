"""Effects of the text that one command passes to another through a pipe, a here-document, a substitution or a file."""

from __future__ import annotations

import os

from q.diagnosis.destructive_commands.catalog import INERT_PROGRAMS, INTERPRETERS, SHELLS, Effect, split_names
from q.shell_integration.shell_parser import SimpleCommand, Word, parse_command_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_DOWNLOADERS = split_names("curl wget fetch http https xh aria2c nc ncat iwr irm")
_PIPE_OPERATORS = ("|", "|&")
_DATABASE_NAME_PARTS = ("sql", "db", "mongo", "redis", "valkey", "clickhouse", "cockroach", "influx", "cypher", "trino")


def classify_data_flow(commands: list[SimpleCommand]) -> str | None:
    """Return the `Effect` of downloaded code that `commands` run, or of statements that they read from stdin."""
    if _runs_downloaded_code(commands):
        return Effect.RUNS_DOWNLOADED_CODE
    for command, text in _list_literal_inputs(commands):
        from q.diagnosis.destructive_commands.embedded_code import classify_source_code, classify_statements

        if command.program_family in INTERPRETERS and _runs_stdin(command) and (effect := classify_source_code(text)):
            return effect
        if _may_be_database_client(command) and (effect := classify_statements(text)):
            return effect
    return None


def list_piped_scripts(commands: list[SimpleCommand]) -> list[tuple[str, str]]:
    """Return each literal script that a shell in `commands` reads from stdin, with its working directory."""
    return [
        (text, command.directory)
        for command, text in _list_literal_inputs(commands)
        if command.program_name in ("ssh", "at", "batch")
        or (command.program_name not in INTERPRETERS and _runs_stdin(command))
    ]


def _list_literal_inputs(commands: list[SimpleCommand]) -> Iterator[tuple[SimpleCommand, str]]:
    """Yield each command with each here-document, here-string or echoed text that it receives."""
    for index, command in enumerate(commands):
        texts = [command.here_document, *(word.text for operator, word in command.redirects if operator == "<<<")]
        if index and command.preceding_operator in _PIPE_OPERATORS:
            source = commands[index - 1]
            texts.append(source.here_document)
            if source.program_name in ("echo", "printf"):
                operands = [word.text for word in source.operand_words if not word.text.startswith("%")]
                texts.append(" ".join(operands).replace("\\n", "\n"))
        yield from ((command, text) for text in texts if text)


def _may_be_database_client(command: SimpleCommand) -> bool:
    if command.program_name in INERT_PROGRAMS or command.program_name == "tee":
        return False
    names = [command.program_name, *command.argument_texts]
    return command.program_name in ("nc", "telnet") or any(
        part in name for name in names for part in _DATABASE_NAME_PARTS
    )


def _is_code_runner(command: SimpleCommand) -> bool:
    return command.program_name in (*SHELLS, "source", ".", "eval", "iex") or command.program_family in INTERPRETERS


def _runs_stdin(command: SimpleCommand) -> bool:
    """Return True if `command` executes its stdin, unlike `python3 -m json.tool` or `bash script.sh`."""
    if command.program_name == "su" or (command.program_name == "sudo" and command.has_argument("si")):
        return True
    if not _is_code_runner(command):
        return False
    for argument in command.argument_texts:
        if argument in ("-", "--", "/dev/stdin") or (argument == "-s" and command.program_name in SHELLS):
            return True
        if argument.startswith("-m") or not argument.startswith("-"):
            return False
    return True


def _produces_foreign_code(command: SimpleCommand) -> bool:
    is_decoder = command.program_name in ("base64", "base32", "xxd") and command.has_argument("dDr", "--decode")
    return is_decoder or command.program_name in _DOWNLOADERS


def _substitutes_download(word: Word) -> bool:
    return any(_produces_foreign_code(command) for line in word.nested for command in parse_command_line(line))


def _runs_downloaded_code(commands: list[SimpleCommand]) -> bool:
    is_pipe_downloaded = False
    downloaded_names: set[str] = set()
    for command in commands:
        is_pipe_downloaded = is_pipe_downloaded and command.preceding_operator in _PIPE_OPERATORS
        if is_pipe_downloaded and _runs_stdin(command):
            return True
        code_words = command.operand_words[:1] if _is_code_runner(command) else command.words[:1]
        if _runs_stdin(command):
            code_words += [word for operator, word in command.redirects if operator.startswith("<")]
        for word in code_words:
            is_file = _is_code_runner(command) or "/" in word.text
            if _substitutes_download(word) or (is_file and os.path.basename(word.text) in downloaded_names):
                return True
        if _produces_foreign_code(command):
            is_pipe_downloaded = True
            words = [*command.operand_words, *(target for _, target in command.redirects)]
            downloaded_names.update(os.path.basename(word.text) for word in words)
    return False
