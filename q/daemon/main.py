"""The daemon's entry point. It inherits its listening socket."""

from __future__ import annotations

import gc
import os
import resource
import socket
from collections.abc import Callable
from typing import Any

from q.app import warmup
from q.core import limits
from q.core.background_task import BackgroundTask
from q.core.environment import Environment
from q.core.host import ClientHost
from q.daemon.lifecycle import LOG_FILE_NAME
from q.daemon.log import configure_logging, log_exception
from q.daemon.server import CommandHandler as CommandHandler
from q.daemon.server import DaemonServer

_DEFAULT_GC_THRESHOLD = 700  # q's entry point raises it, which suits only short runs
_MACOS_FILE_LIMIT = 256
_TARGET_FILE_LIMIT = 4096


def run_daemon(listener: socket.socket, load_handler: Callable[[], CommandHandler]) -> None:
    """Serve `listener` until idle. `load_handler` imports and returns the function that runs a command line."""

    def load_required_modules() -> CommandHandler:
        warmup.import_required_modules()
        return load_handler()

    def handle_command(arguments: list[str], env: Environment, host: ClientHost) -> int | None:
        return import_task.wait_for_result()(arguments, env, host)

    def handle_wake(env: Environment, api_keys: Any) -> bool:
        import_task.wait_for_result()
        from q.config.credentials import import_cached_keys

        import_cached_keys(api_keys)
        return warmup.preconnect_to_provider(env)

    def load_optional_modules() -> None:
        import_task.wait_for_result()
        warmup.import_optional_modules()
        gc.freeze()
        gc.set_threshold(_DEFAULT_GC_THRESHOLD)

    configure_logging(os.path.join(os.path.dirname(listener.getsockname()), LOG_FILE_NAME))
    # Requests wait for this task, since two threads that import at once can each see a partial module.
    import_task = BackgroundTask(load_required_modules)
    BackgroundTask(load_optional_modules)
    try:
        _raise_file_limit()
        server = DaemonServer(listener, handle_command, handle_wake, _close_expired_connections)
        server.serve_requests(_get_idle_timeout_seconds())
    except Exception as error:
        log_exception(error)
        raise


def _close_expired_connections() -> None:
    from q.net import connection_pool

    connection_pool.close_expired_connections()


def _get_idle_timeout_seconds() -> int:
    value = os.environ.get("Q_DAEMON_IDLE", "")
    return int(value) if value.isdecimal() else limits.DAEMON_IDLE_SECONDS


def _raise_file_limit() -> None:
    """Raise the soft RLIMIT_NOFILE, since each running question uses several descriptors."""
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    if _MACOS_FILE_LIMIT <= soft_limit < _TARGET_FILE_LIMIT:
        new_limit = _TARGET_FILE_LIMIT if hard_limit == resource.RLIM_INFINITY else min(hard_limit, _TARGET_FILE_LIMIT)
        resource.setrlimit(resource.RLIMIT_NOFILE, (new_limit, hard_limit))
