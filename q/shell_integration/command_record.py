"""The record of one command that the user ran."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_NON_FAILURE_STATUSES = (0, 130, 141, 146, 148)  # SIGTSTP is 18 on macOS and 20 on Linux
_MAX_LABEL_LENGTH = 60


class CommandRecord:
    def __init__(
        self,
        command: str,
        status: int,
        cwd: str,
        output: str | None = None,
        *,
        capture: str = "none",
        socket_path: str = "",
        pipestatus: tuple[int, ...] = (),
        command_id: int = 0,
        start_time: float = 0,
        duration_seconds: float = 0,
        shell: str = "bash",
        aliases: dict[str, str] | None = None,
        functions: tuple[str, ...] = (),
    ) -> None:
        self.command = command
        self.status = status
        self.cwd = cwd  # the working directory when the command started
        self.output = output  # plain text; None if it is not loaded, was not captured, or has been evicted
        self.output_byte_count = 0  # as printed, once `output` is loaded
        self.capture = capture  # "relay" (the pty proxy), "tmux" or "none"
        self.socket_path = socket_path  # of the capture server that holds the output
        self.pipestatus = pipestatus
        self.command_id = command_id  # unique within the shell, and increasing
        self.start_time = start_time  # seconds since the epoch
        self.duration_seconds = duration_seconds
        self.shell = shell  # zsh or bash
        self.aliases = aliases or {}
        self.functions = functions
        self.may_hide_failure = False  # `status` is that of the last of several commands before q in one line

    @property
    def has_failed(self) -> bool:
        """True if the command or a stage of its pipeline failed. SIGINT, SIGPIPE and suspension are not failures."""
        return any(status not in _NON_FAILURE_STATUSES for status in (self.status, *self.pipestatus))

    def format_label(self, redact: Callable[[str], str] = str) -> str:
        """Return the command and its status on one short line."""
        from q.core.text import format_single_line

        return f"{format_single_line(redact(self.command), _MAX_LABEL_LENGTH)} (status {self.status})"
