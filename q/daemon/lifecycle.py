"""Starting, finding and stopping the daemon."""

from __future__ import annotations

import fcntl
import os
import signal
import socket
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from q.core.environment import Environment, ensure_private_directory
from q.core.errors import QError
from q.core.host import ClientHost
from q.daemon.protocol import Channel, build_request, get_socket_path, open_channel
from q.platform.detached_process import spawn_detached_module

if TYPE_CHECKING:
    import psutil

DAEMON_ARGUMENTS = ["daemon", "--serve"]  # followed by the listening socket's descriptor
LOG_FILE_NAME = "daemon.log"  # in the socket's directory
_LISTEN_BACKLOG = 512
# The daemon inherits only what Python needs to start, so that no client's settings or secrets affect another client.
_INHERITED_VARIABLES = (
    *("HOME", "LANG", "LC_ALL", "LC_CTYPE", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "Q_DAEMON_IDLE"),
    *("PYTHONDONTWRITEBYTECODE", "PYTHONHOME", "PYTHONNOUSERSITE", "PYTHONPATH"),
    *("PYTHONPYCACHEPREFIX", "PYTHONUSERBASE", "PYTHONUTF8"),
)


def get_log_path(env: Environment) -> str:
    return f"{env.runtime_directory}/{LOG_FILE_NAME}"


def start_daemon_after_question(env: Environment, host: ClientHost) -> None:
    """Start the daemon, and send it the API keys that this process cached. Errors are ignored."""
    with suppress(OSError, QError):
        _ensure_daemon_started(env)
        if host.has_contacted_provider:
            _send_wake_request(env, include_api_keys=True).close()


def wake_daemon(env: Environment) -> None:
    """Start the daemon unless it is running, and make it connect to the provider of `env`. Errors are ignored."""
    with suppress(OSError, QError):
        _ensure_daemon_started(env)
        with closing(_send_wake_request(env, include_api_keys=False)) as channel:
            kind, has_api_key = channel.receive_message()
        if kind == "outdated":
            _ensure_daemon_started(env)
        if kind == "outdated" or (kind == "exit" and not has_api_key):
            from q.app.warmup import prefetch_api_key

            prefetch_api_key(env)
            _send_wake_request(env, include_api_keys=True).close()


def get_question_count(env: Environment) -> int | None:
    """Return the number of questions that the daemon has run, or None if it does not reply."""
    with suppress(OSError), closing(open_channel(get_socket_path(env))) as channel:
        channel.send_message("status")
        return int(channel.receive_message()[1])
    return None


def find_daemon_process(env: Environment) -> psutil.Process | None:
    """Return the daemon that the PID file names, or else one whose runtime directory was removed."""
    import psutil

    with suppress(OSError, ValueError, psutil.Error), open(_get_pid_path(env)) as pid_file:
        if _is_daemon(process := psutil.Process(int(pid_file.read()))):
            return process
    return next(iter(_list_bound_daemons(env)), None)


def stop_daemon(env: Environment) -> None:
    """Unlink the socket and send SIGTERM, so that a daemon which is only slow still finishes its questions.

    A stopped process cannot handle SIGTERM, so it gets SIGKILL.
    """
    import psutil

    processes = {find_daemon_process(env), *_list_bound_daemons(env)}
    with suppress(OSError):
        os.unlink(get_socket_path(env))
    for process in filter(None, processes):
        with suppress(psutil.Error):
            process.send_signal(signal.SIGKILL if process.status() == psutil.STATUS_STOPPED else signal.SIGTERM)


def _is_daemon(process: psutil.Process) -> bool:
    """Return True if `process` is a daemon of this user and not a zombie."""
    return process.uids().effective == os.geteuid() and process.cmdline()[2:6] == ["-m", "q", *DAEMON_ARGUMENTS]


def _list_bound_daemons(env: Environment) -> list[psutil.Process]:
    """Return the daemons whose socket was bound to the path for `env`, even if that path no longer exists."""
    import psutil

    # A logout removes XDG_RUNTIME_DIR itself, and `env.runtime_directory` is then another directory.
    socket_paths = {get_socket_path(env)}
    if (base_directory := env.get_variable("XDG_RUNTIME_DIR")) and not os.path.lexists(base_directory):
        socket_paths.add(os.path.join(base_directory, "q", os.path.basename(get_socket_path(env))))
    daemons = []
    for process in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if _is_daemon(process) and socket_paths & {str(entry.laddr) for entry in process.net_connections("unix")}:
                daemons.append(process)
    return daemons


def _send_wake_request(env: Environment, include_api_keys: bool) -> Channel:
    api_keys = []
    if include_api_keys:
        from q.config.credentials import export_cached_keys

        api_keys = export_cached_keys()
    channel = open_channel(get_socket_path(env))
    channel.send_message("wake", {**build_request(env, ClientHost(), []), "api_keys": api_keys})
    return channel


def _ensure_daemon_started(env: Environment) -> None:
    """Bind the socket before spawning, so that an immediate question waits on it and starts no second daemon."""
    directory_descriptor = os.open(ensure_private_directory(env.runtime_directory), os.O_RDONLY)
    socket_path = get_socket_path(env)
    try:
        fcntl.flock(directory_descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        with suppress(FileNotFoundError, ConnectionRefusedError):
            open_channel(socket_path).close()
            return
        with suppress(FileNotFoundError):
            os.unlink(socket_path)
        with socket.socket(socket.AF_UNIX) as listener:
            os.umask(0o177)
            listener.bind(socket_path)
            listener.listen(_LISTEN_BACKLOG)
            os.umask(0o077)
            pid = _spawn_daemon(env, listener.fileno())
        with open(_get_pid_path(env), "w") as pid_file:
            pid_file.write(str(pid))
    finally:
        os.close(directory_descriptor)


def _spawn_daemon(env: Environment, listener_descriptor: int) -> int:
    variables = {name: env.variables[name] for name in _INHERITED_VARIABLES if name in env.variables}
    return spawn_detached_module("q", [*DAEMON_ARGUMENTS, str(listener_descriptor)], variables, (listener_descriptor,))


def _get_pid_path(env: Environment) -> str:
    return f"{env.runtime_directory}/daemon.pid"
