"""A shell's recent commands, and their output."""

from __future__ import annotations

import os

from q.core.environment import Environment, ensure_private_directory
from q.core.errors import ShellIntegrationError
from q.shell_integration import history_log, runtime_files
from q.shell_integration.capture import capture_client

TYPE_CHECKING = False
if TYPE_CHECKING:
    from q.shell_integration.command_record import CommandRecord

DEFAULT_HISTORY_SIZE = 100
_OUTPUT_SAMPLE_BYTES = 4096


class CommandHistory:
    """A snapshot of the history of the shell `shell_pid`."""

    def __init__(self, env: Environment, shell_pid: int) -> None:
        self._env = env
        self._shell_pid = shell_pid
        self._directory = get_shell_runtime_directory(env)
        if os.path.lexists(self._directory):
            ensure_private_directory(self._directory)
        runtime_files.remove_stale_files(self._directory)
        is_called_by_hooks = env.get_variable("Q_SHELL_PID") == str(shell_pid)
        shell_id = env.get_variable("Q_SHELL_ID")
        if not (is_called_by_hooks or runtime_files.has_loaded_hooks(self._directory, shell_pid, shell_id)):
            from q.shell_integration.capture_status import format_missing_hooks_hint

            raise ShellIntegrationError("q's hooks are not loaded in this shell.", format_missing_hooks_hint(env))
        self._entries = history_log.read_entries(self._directory, shell_pid)
        if any(entry.is_partial for entry in self._entries):
            from q.shell_integration.partial_records import resolve_partial_entries

            self._entries = resolve_partial_entries(self._entries, env.program_name, self._has_visible_output)

    @property
    def is_newest_unrecorded(self) -> bool:
        """True if a command that has no record ran after all those that `list_commands` returns."""
        return bool(self._entries) and not self._entries[-1].record

    @property
    def newest_id(self) -> int:
        """The id of the newest command, recorded or not, or 0."""
        return self._entries[-1].command_id if self._entries else 0

    def get_file_path(self, suffix: str) -> str:
        """Return the path of a runtime file that is deleted when the shell exits."""
        return f"{self._directory}/{self._shell_pid}.{suffix}"

    def list_commands(self) -> list[CommandRecord]:
        """Return the records, newest first, without their output."""
        size = self._env.get_variable("Q_HISTORY_SIZE")
        max_count = int(size) if size.isascii() and size.isdecimal() and len(size) < 10 else DEFAULT_HISTORY_SIZE
        return [entry.record for entry in reversed(self._entries) if entry.record][:max_count]

    def get_raw_output(self, record: CommandRecord) -> bytes | None:
        if not record.socket_path:
            return None
        return capture_client.fetch_output(record.socket_path, self._shell_pid, record.command_id)

    def get_output_sizes(self, records: list[CommandRecord]) -> dict[int, int]:
        """Return the bytes that each command printed, by command id. An output that is not stored has no entry."""
        sizes: dict[int, int] = {}
        for socket_path, newest_id in _get_newest_ids_by_socket(records).items():
            sizes |= capture_client.fetch_output_sizes(socket_path, self._shell_pid, newest_id)
        return sizes

    def load_details(self, record: CommandRecord) -> CommandRecord:
        """Fill in the output of `record`, and the shell's aliases and functions. Return `record`."""
        if (raw_output := self.get_raw_output(record)) is None:
            record.capture = "none"
        else:
            from q.shell_integration.terminal_text import render_plain_text

            record.output = render_plain_text(raw_output)
            record.output_byte_count = self.get_output_sizes([record]).get(record.command_id, len(raw_output))
        names = runtime_files.read_fields(self.get_file_path("names"))
        record.aliases = {
            name: runtime_files.decode_field(value) for name, value in zip(names[1::2], names[2::2], strict=False)
        }
        record.functions = tuple("".join(names[:1]).split())
        return record

    def _has_visible_output(self, record: CommandRecord) -> bool:
        from q.shell_integration.terminal_text import render_plain_text

        return bool(render_plain_text((self.get_raw_output(record) or b"")[:_OUTPUT_SAMPLE_BYTES]).strip())

    def clear_records(self) -> None:
        """Erase the commands, their output, and the commands that q last proposed."""
        records = [entry.record for entry in self._entries if entry.record]
        for socket_path, newest_id in _get_newest_ids_by_socket(records).items():
            capture_client.clear_outputs(socket_path, self._shell_pid, newest_id)
        # The logs are emptied and not removed, because the shell would recreate them with its own umask.
        for path in history_log.list_log_paths(self._directory, self._shell_pid):
            if os.path.exists(path):
                os.truncate(path, 0)
        if start_time := runtime_files.read_fields(self.get_file_path("rec"))[:1]:
            runtime_files.write_fields(self.get_file_path("rec"), start_time)
        runtime_files.remove_files(self.get_file_path("key"), self.get_file_path("commands"))


def get_shell_runtime_directory(env: Environment) -> str:
    """Return the runtime directory as of shell start-up: an rc file or direnv may have changed TMPDIR since."""
    return env.get_variable("Q_SHELL_DIR") or env.runtime_directory


def _get_newest_ids_by_socket(records: list[CommandRecord]) -> dict[str, int]:
    ordered_records = sorted(records, key=lambda record: record.command_id)
    return {record.socket_path: record.command_id for record in ordered_records if record.socket_path}
