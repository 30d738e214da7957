"""Information about a process. A PID and a start time together identify one, since PIDs are reused.

The capture processes import this module under `python -I -S`, so at import it uses nothing but `os`.
Linux's /proc is only a shortcut: every function also works without it.
"""

import os

_BOOT_ID_PATH = "/proc/sys/kernel/random/boot_id"
# Indexes into the fields of /proc/PID/stat.
_STATE_INDEX, _START_TICKS_INDEX = 2, 21


def get_start_ticks(pid: int) -> str:
    """Return the start time in clock ticks since boot, as the hooks of q 0.2 write it, or "" if /proc has none."""
    return _read_stat_field(pid, _START_TICKS_INDEX)


def get_start_id(pid: int) -> str:
    """Return the start time in a form that stays unique across reboots, or "" if `pid` does not exist.

    conversations.db stores this string, so its format must not change. Raise PermissionError if access is denied.
    """
    if not os.path.exists(_BOOT_ID_PATH):
        import psutil

        try:
            # On macOS, `create_time()` shifts by every change of the clock since psutil was imported. psutil's own
            # identity of the process holds the kernel's value, which never changes.
            start_time = psutil.Process(pid)._ident[1]  # type: ignore[attr-defined]
        except psutil.NoSuchProcess:
            return ""
        if start_time is None:
            raise PermissionError(f"Cannot read the start time of process {pid}.")
        return f"{start_time:.2f}"
    # On Linux, the wall-clock start time changes when the clock is set; the time since boot does not.
    if not (start_ticks := get_start_ticks(pid)):
        return ""
    with open(_BOOT_ID_PATH, "rb") as file:
        return f"{file.read().decode().strip()}+{_convert_ticks_to_seconds(start_ticks):.2f}"


def is_running(pid: int) -> bool:
    """Return True if `pid` exists and accepts signals from this user. Without /proc, a zombie counts as running."""
    try:
        os.kill(pid, 0)
    except (OSError, OverflowError):  # Another user's process cannot be one of this user's shells.
        return False
    return _read_stat_field(pid, _STATE_INDEX) != "Z"


def get_session_pid(pid: int, shell_pid_variable: str) -> int:
    """Return the shell PID that the hooks gave in `shell_pid_variable`, or else the session leader of `pid`."""
    return int(shell_pid_variable) if shell_pid_variable.isdecimal() else os.getsid(pid)


def _convert_ticks_to_seconds(ticks: str) -> float:
    return int(ticks) / os.sysconf("SC_CLK_TCK")


def _read_stat_field(pid: int, index: int) -> str:
    """Return field `index` of /proc/PID/stat, or "" if that file cannot be read."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            stat_line = os.fsdecode(file.read())
    except OSError:
        return ""
    pid_and_name, _, remainder = stat_line.rpartition(") ")  # The name may contain spaces and parentheses.
    return [*pid_and_name.split(" (", 1), *remainder.split()][index] if remainder else ""
