"""Files in the runtime directory. Each is named `PID.extension`, and is removed after that process exits."""

import _socket
import os
import stat

from q.platform import process_info


def read_text(path: str) -> str:
    """Return the content of `path`, or "" if it cannot be read. Invalid bytes are preserved as surrogates."""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def read_fields(path: str) -> list[str]:
    """Return the fields that a shell wrote to `path` with `printf '%s\\0'`, or [] if it cannot be read."""
    return read_text(path).split("\0")[:-1]


def write_fields(path: str, fields: list[str]) -> None:
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(os.fsencode("".join(f"{field}\0" for field in fields)))


def decode_field(field: str) -> str:
    """Replace the surrogates that stand for invalid bytes in `field`."""
    return os.fsencode(field).decode(errors="replace")


def remove_files(*paths: str) -> None:
    for path in paths:
        try:  # noqa: SIM105
            os.unlink(path)
        except OSError:
            pass


def is_private_directory(path: str) -> bool:
    """Return True if `path` is not a link, belongs to this user, and gives no other user access."""
    try:
        status = os.lstat(path)
    except OSError:
        return False
    return stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid() and not status.st_mode & 0o077


def has_loaded_hooks(directory: str, pid: int, shell_id: str) -> bool:
    """Return True if the files of `pid` are those of the shell that exported `shell_id` as Q_SHELL_ID.

    Otherwise an earlier shell with that PID may have left them. The hooks of q 0.2 write a start time instead.
    """
    if read_fields(f"{directory}/{pid}.id") == [shell_id]:
        return True
    start_ticks = process_info.get_start_ticks(pid)
    return bool(start_ticks) and read_fields(f"{directory}/{pid}.rec")[:1] == [start_ticks]


def remove_stale_files(directory: str, exited_pid: int = 0) -> None:
    """Remove the files of shells that no longer run, and those of `exited_pid`."""
    try:
        names = os.listdir(directory)
    except OSError:
        return
    is_stale_by_pid = {str(exited_pid): True}
    for name in names:
        pid = name.partition(".")[0]
        if not (pid.isascii() and pid.isdigit()):
            continue
        if pid not in is_stale_by_pid:
            is_stale_by_pid[pid] = _has_owner_exited(directory, int(pid))
        if is_stale_by_pid[pid] and not (name.endswith(".sock") and is_listening(f"{directory}/{name}")):
            remove_files(f"{directory}/{name}")


def is_listening(address: str) -> bool:
    client = _socket.socket(_socket.AF_UNIX)
    try:
        client.settimeout(1)
        client.connect(address)
    except OSError:
        return False
    finally:
        client.close()
    return True


def _has_owner_exited(directory: str, pid: int) -> bool:
    """Return True if `pid` is not running, or is a later process than the one whose q 0.2 hooks wrote PID.rec."""
    recorded_start = read_fields(f"{directory}/{pid}.rec")[:1]
    return not process_info.is_running(pid) or recorded_start not in ([], [process_info.get_start_ticks(pid)])
