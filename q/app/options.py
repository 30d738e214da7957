"""The immutable description of one question."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from q.agent.structured.schema import OutputSchema
    from q.core.messages import MediaFile
    from q.reduction.reducer import TextReducer
    from q.shell_integration.command_record import CommandRecord


class QueryMode(Enum):
    ANSWER = auto()
    CODE = auto()  # -c
    COMMAND = auto()  # a command line for the edit buffer
    EXPLAIN = auto()  # the cause of `QueryOptions.explained_command`, and a fix
    PHRASE = auto()  # an answer from the result of a matched tool


class TextFile(NamedTuple):
    name: str
    content: TextReducer


class QueryOptions(NamedTuple):
    """A field that is None takes its value from config.json."""

    text: str = ""
    mode: QueryMode = QueryMode.ANSWER
    output_schema: OutputSchema | None = None  # the answer is a JSON value that is valid for it

    stdin_content: TextReducer | None = None
    text_files: Sequence[TextFile] = ()
    media_files: Sequence[MediaFile] = ()
    max_input_bytes: int | None = None
    history_count: int = 0  # attach this many of the newest commands
    reads_terminal: bool = True  # a question about a failure attaches it
    saves_commands: bool = True  # the key binding may insert the commands in the answer
    explained_command: CommandRecord | None = None
    explained_output: TextReducer | None = None  # replaces the output of `explained_command`

    model: str = ""
    system_instructions: str = ""
    role: str = ""
    stream: bool | None = None
    think: bool | None = None
    web_search: bool | None = None

    builtin_tools: Sequence[str] = ()
    use_http_tools: bool | None = None
    phrase_tool_result: bool | None = None
    approve_http: bool = False  # --yes
    is_agent: bool = False  # -a
    allowed_permissions: frozenset[str] = frozenset()  # --allow
    can_ask_user: bool = True
    is_interactive: bool = True  # False for a program that reads JSON: it gets only the tools that it allowed

    use_conversation: bool = True
    reset_conversation: bool = False
    retry_last_turn: bool = False  # send the newest stored question again, and replace its turn
    redact: bool = True
    dry_run: bool = False

    @property
    def has_input(self) -> bool:
        """True if stdin or a file is attached."""
        return bool(self.stdin_content or self.text_files or self.media_files)
