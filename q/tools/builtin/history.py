"""The tools of the `history` permission."""

from __future__ import annotations

import io
from collections.abc import Callable
from functools import partial
from typing import Any

from q.core.errors import NotFoundError
from q.core.messages import ToolDefinition
from q.core.permissions import Permission, PermissionRequest
from q.core.text import format_byte_count, format_count, format_single_line
from q.shell_integration.command_history import CommandHistory
from q.shell_integration.command_record import CommandRecord
from q.shell_integration.open_shells import OpenShellsHistory
from q.tools.builtin.arguments import ToolArguments
from q.tools.builtin.definitions import HISTORY_TOOLS
from q.tools.builtin.read_call import ReadCall
from q.tools.project.reading import MAX_RESULT_LENGTH, read_page
from q.tools.toolset import Toolset

_MAX_FIELD_LENGTH = 300

History = CommandHistory | OpenShellsHistory


class HistoryToolset(Toolset):
    """`load_history` returns a new snapshot of the commands."""

    reports_failures = False

    def __init__(self, load_history: Callable[[], History], redact: Callable[[str], str]) -> None:
        self._load_history = load_history
        self._redact = redact

    def list_tools(self, relevance_text: str) -> list[ToolDefinition]:
        return list(HISTORY_TOOLS)

    def prepare_call(self, name: str, arguments: dict[str, Any]) -> ReadCall:
        history, values = self._load_history(), ToolArguments(name, arguments)
        records = history.list_commands()
        if name == "list_commands":
            target = f"this shell's {format_count(len(records), 'recent command')}"
            read_text = partial(self._format_commands, history, records)
        else:
            index = values.get_integer("index", 1, min_value=1)
            if index > len(records):
                raise NotFoundError(f"There is no command with index {index}.", "Use list_commands.")
            offset, limit = values.get_integer("offset", 1), values.get_integer("limit", 0)
            target = f"the output of {records[index - 1].format_label(self._redact)}"
            read_text = partial(self._read_output, history, records[index - 1], offset, limit)
        return ReadCall(PermissionRequest(Permission.READ_HISTORY, target), read_text)

    def _format_commands(self, history: History, records: list[CommandRecord]) -> str:
        if not records:
            return "[No command has been recorded.]"
        sizes = history.get_output_sizes(records)
        lines = ["[A newer command was not recorded.]"] if history.is_newest_unrecorded else []
        result_length = 0
        for index, record in enumerate(records, 1):
            size = format_byte_count(sizes[record.command_id]) if record.command_id in sizes else "not captured"
            line = f"{index}. {self._describe_record(record)}, output {size}"
            if (result_length := result_length + len(line)) > MAX_RESULT_LENGTH:
                lines.append(f"[Showing the newest {index - 1} of {len(records)} commands.]")
                break
            lines.append(line)
        return "\n".join(lines)

    def _read_output(self, history: History, record: CommandRecord, offset: int, limit: int) -> str:
        if (output := history.load_details(record).output) is None:
            return f"{self._describe_record(record)}\n[Its output was not captured.]"
        read_bytes = io.BytesIO(output.encode(errors="replace")).read
        page = read_page(read_bytes, "the output", offset, limit, self._redact) or "[It printed nothing.]"
        return f"{self._describe_record(record)}, {format_count(len(output.splitlines()), 'line')}\n{page}"

    def _describe_record(self, record: CommandRecord) -> str:
        # Redact before truncating: part of a secret cannot be recognized.
        command, cwd = (
            format_single_line(self._redact(text), _MAX_FIELD_LENGTH) for text in (record.command, record.cwd)
        )
        statuses = " ".join(map(str, record.pipestatus)) if len(record.pipestatus) > 1 else record.status
        return f"`{command}` in {cwd}, status {statuses}, {record.duration_seconds:.1f} s"
