"""The daemon's accept loop. It serves each client on a thread, and exits when it is idle or outdated."""

from __future__ import annotations

import faulthandler
import gc
import os
import select
import signal
import socket
import sysconfig
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

import q
from q.core.background_task import BackgroundTask
from q.core.environment import Environment
from q.core.errors import CancelledError
from q.core.host import ClientHost
from q.daemon.log import logger
from q.daemon.protocol import Channel, get_installation_id
from q.daemon.remote_host import RemoteHost
from q.platform.process_state import get_confinement, get_rss_bytes

# Returns the exit status of a command line, or None if the client must run it.
CommandHandler = Callable[[list[str], Environment, ClientHost], int | None]
# Receives the API keys that a client found. Returns True if the key for that client's provider is available.
WakeHandler = Callable[[Environment, Any], bool]

_POLL_INTERVAL_SECONDS = 30
_WATCHDOG_TIMEOUT_SECONDS = 4 * _POLL_INTERVAL_SECONDS
_ACCEPT_RETRY_SECONDS = 0.01
_IN_USE_SECONDS = 60  # for this long after a question, a client with another confinement does not replace the daemon
_MAX_IDLE_RSS_BYTES = 65 << 20


class DaemonServer:
    def __init__(
        self,
        listener: socket.socket,
        handle_command: CommandHandler,
        handle_wake: WakeHandler,
        run_maintenance: Callable[[], None],
    ) -> None:
        self._listener = listener
        self._handle_command = handle_command
        self._handle_wake = handle_wake
        self._run_maintenance = run_maintenance
        self._socket_path = listener.getsockname()
        self._socket_stat = os.stat(self._socket_path)
        self._confinement = get_confinement()
        self._source_paths = _list_source_paths()
        self._source_ctimes = _get_ctimes(self._source_paths)
        self._open_channels: set[Channel] = set()
        self._last_request_time = time.monotonic()
        self._question_count = 0
        self._shutdown_reason = ""
        self._wakeup_reader, self._wakeup_writer = os.pipe()

    def serve_requests(self, idle_timeout_seconds: float) -> None:
        """Accept clients until shutdown has begun and every one has disconnected."""
        # Without a wakeup descriptor, a signal delivered just before select, or to another thread, would be delayed.
        os.set_blocking(self._wakeup_writer, False)
        signal.set_wakeup_fd(self._wakeup_writer)
        signal.signal(signal.SIGTERM, lambda *_: self._begin_shutdown("received SIGTERM"))
        logger.info("Started: version=%s idle_timeout=%ss", q.__version__, idle_timeout_seconds)
        while not self._shutdown_reason or self._open_channels:
            # faulthandler's C thread ends the process if this loop hangs.
            faulthandler.dump_traceback_later(_WATCHDOG_TIMEOUT_SECONDS, exit=True)
            self._handle_next_event(idle_timeout_seconds)
        logger.info("Stopped: %s", self._shutdown_reason)

    def _handle_next_event(self, idle_timeout_seconds: float) -> None:
        timeout_seconds = min(idle_timeout_seconds, _POLL_INTERVAL_SECONDS)
        readable = select.select([self._listener.fileno(), self._wakeup_reader], [], [], timeout_seconds)[0]
        if self._listener.fileno() in readable:
            self._accept_client()
        elif readable:
            os.read(self._wakeup_reader, 4096)
        elif not self._owns_socket():
            self._begin_shutdown("the socket was removed or replaced")
        elif not self._open_channels and self._idle_seconds >= idle_timeout_seconds:
            self._begin_shutdown("idle timeout")
        else:
            self._run_maintenance()

    @property
    def _idle_seconds(self) -> float:
        return time.monotonic() - self._last_request_time

    def _accept_client(self) -> None:
        try:
            channel = Channel(self._listener.accept()[0])
        except OSError:
            time.sleep(_ACCEPT_RETRY_SECONDS)  # after EMFILE, the listener stays readable
            return
        self._open_channels.add(channel)
        threading.Thread(target=self._serve_client, args=(channel,), daemon=True).start()

    def _serve_client(self, channel: Channel) -> None:
        try:
            with closing(channel), suppress(OSError):
                self._route_request(channel, *channel.receive_message())
        finally:
            self._open_channels.remove(channel)
            if not self._open_channels and _exceeds_memory_limit():
                self._begin_shutdown(f"memory use exceeds {_MAX_IDLE_RSS_BYTES >> 20} MB")
            if self._shutdown_reason:
                self._wake_accept_loop()

    def _route_request(self, channel: Channel, kind: str, request: Any) -> None:
        if kind == "status":
            channel.send_message("exit", self._question_count)
            return
        start_time = time.monotonic()
        outcome = self._reject_incompatible_client(channel, request)
        if not outcome:
            outcome = self._serve_wake(channel, request) if kind == "wake" else self._serve_command(channel, request)
        duration_ms = (time.monotonic() - start_time) * 1000
        logger.info("Request: kind=%s %s duration=%.0fms", "wake" if kind == "wake" else "run", outcome, duration_ms)

    def _reject_incompatible_client(self, channel: Channel, request: dict[str, Any]) -> str:
        """Reject `request` if this daemon cannot serve it, and return the outcome for the log. Otherwise return ""."""
        if self._shutdown_reason:
            reason = self._shutdown_reason
        elif request["installation"] != get_installation_id():
            reason = "a client belongs to another installation"
        elif _get_ctimes(self._source_paths) != self._source_ctimes:
            reason = "q's source files changed"
        elif request["confinement"] == self._confinement:
            return ""
        elif self._question_count and self._idle_seconds < _IN_USE_SECONDS:
            channel.send_message("decline")
            return "outcome=confinement_mismatch"
        else:
            reason = "a client has other limits or namespaces"
        self._begin_shutdown(reason)
        channel.send_message("outdated")
        return "outcome=outdated"

    def _serve_wake(self, channel: Channel, request: dict[str, Any]) -> str:
        self._last_request_time = time.monotonic()
        has_api_key = self._handle_wake(Environment(*request["environment"]), request["api_keys"])
        with suppress(OSError):  # a client that sends API keys does not wait for the reply
            channel.send_message("exit", has_api_key)
        return "outcome=ready" if has_api_key else "outcome=api_key_needed"

    def _serve_command(self, channel: Channel, request: dict[str, Any]) -> str:
        """Run the command on a second thread, while this one receives messages. Return the outcome for the log."""
        host = RemoteHost(channel, request)
        command_task = BackgroundTask(lambda: self._run_command(channel, host, request["arguments"]))
        host.receive_until_disconnected()
        return command_task.wait_for_result()

    def _run_command(self, channel: Channel, host: RemoteHost, arguments: list[str]) -> str:
        try:
            exit_status = self._handle_command(arguments, host.env, host)
        except KeyboardInterrupt:
            exit_status = CancelledError.exit_status
        except BaseException as error:
            with suppress(OSError):
                channel.shutdown_connection()  # only the client knows whether it may replay the command
            host.record_error(error)
            return f"outcome=aborted error={host.error_code}"
        if exit_status is not None:
            self._question_count += 1
            self._last_request_time = time.monotonic()
        with suppress(OSError):
            host.sender.send_message("decline" if exit_status is None else "exit", exit_status)
        return _format_outcome(exit_status, host.error_code)

    def _begin_shutdown(self, reason: str) -> None:
        """Unlink the socket, so that a new daemon can start. Running requests continue."""
        if not self._shutdown_reason:
            self._shutdown_reason = reason
            if self._owns_socket():
                with suppress(OSError):
                    os.unlink(self._socket_path)
            self._wake_accept_loop()

    def _wake_accept_loop(self) -> None:
        os.write(self._wakeup_writer, b".")

    def _owns_socket(self) -> bool:
        try:
            return os.path.samestat(os.stat(self._socket_path), self._socket_stat)
        except OSError:
            return False


def _format_outcome(exit_status: int | None, error_code: str) -> str:
    if exit_status is None:
        return "outcome=declined"
    outcome = {0: "succeeded", CancelledError.exit_status: "cancelled"}.get(exit_status, "failed")
    return f"outcome={outcome} status={exit_status}" + (f" error={error_code}" if error_code else "")


def _exceeds_memory_limit() -> bool:
    """Return True if the RSS is too high even after a collection. A large attachment can cause that permanently."""
    if get_rss_bytes() > _MAX_IDLE_RSS_BYTES:
        gc.collect()
    return get_rss_bytes() > _MAX_IDLE_RSS_BYTES


def _list_source_paths() -> list[str]:
    """Return q's Python files. Unlike the version number, their ctimes change with every upgrade or `git pull`."""
    if q.__file__.startswith(sysconfig.get_path("purelib") + os.sep):
        return [q.__file__]  # An installer replaces every file, and checking all would delay each question by 2 ms.
    tree = os.walk(os.path.dirname(q.__file__))
    return [f"{directory}/{name}" for directory, _, names in tree for name in names if name.endswith(".py")]


def _get_ctimes(paths: list[str]) -> list[int]:
    try:
        return [os.stat(path).st_ctime_ns for path in paths]
    except OSError:
        return []
