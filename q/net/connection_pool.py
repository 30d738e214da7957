"""Connections that can be opened early, reused between questions, and aborted from another thread.

httpcore's own pool supports none of these. This module does not import httpcore, so that connecting can start first.
"""

from __future__ import annotations

import socket
import threading
import time
from collections.abc import Callable

from q.core import limits
from q.core.background_task import BackgroundTask
from q.core.environment import Environment
from q.net.routes import Route, resolve_route

_MAX_IDLE_CONNECTIONS = 8
_DRAIN_TIMEOUT_SECONDS = 0.05

_idle_connections: list[PooledConnection] = []
_pool_lock = threading.Lock()


def open_connection_early(env: Environment, url: str, bypass_proxy: bool) -> None:
    """Start connecting to the server of `url`, unless the pool has a connection to it. No request is sent."""
    release_connection(acquire_connection(resolve_route(env, url, bypass_proxy=bypass_proxy)))


def acquire_connection(route: Route) -> PooledConnection:
    """Return a connected or connecting connection. The caller owns it until it releases or aborts it."""
    close_expired_connections()
    while True:
        with _pool_lock:
            connection = next((idle for idle in reversed(_idle_connections) if idle.route == route), None)
            if connection:
                _idle_connections.remove(connection)
        if connection is None:
            return PooledConnection(route)
        if connection.is_usable():
            connection.is_reused = True
            return connection
        connection.http_connection.abort_connection()


def release_connection(connection: PooledConnection) -> None:
    with _pool_lock:
        _idle_connections.append(connection)
    close_expired_connections()


def close_expired_connections() -> None:
    """Close idle connections that a router may have dropped. This uses the wall clock, which counts a suspend."""
    with _pool_lock:
        retained = [
            connection
            for connection in _idle_connections
            if abs(time.time() - connection.last_used_time) < limits.KEEP_ALIVE_SECONDS
        ][-_MAX_IDLE_CONNECTIONS:]
        expired = [connection for connection in _idle_connections if connection not in retained]
        _idle_connections[:] = retained
    for connection in expired:
        connection.http_connection.abort_connection()


class PooledConnection:
    def __init__(self, route: Route) -> None:
        socket_task = BackgroundTask(lambda: _open_socket(route))
        context_task = BackgroundTask(route.get_ssl_context) if route.uses_tls or route.proxy_uses_tls else None
        from q.net.http_connection import HttpConnection

        self.http_connection = HttpConnection(route, socket_task, context_task)
        self.route = route
        self.is_reused = False
        self.last_used_time = time.time()
        self._drain_task: BackgroundTask[None] | None = None

    def start_draining(self, drain_body: Callable[[], None]) -> None:
        """A stream's last event precedes the end of its body, which must be read before the next request."""
        self.last_used_time, self._drain_task = time.time(), BackgroundTask(drain_body)

    def is_usable(self) -> bool:
        try:
            if self._drain_task:
                self._drain_task.wait_for_result(_DRAIN_TIMEOUT_SECONDS)
        except Exception:
            return False
        return self.http_connection.is_usable()


def _open_socket(route: Route) -> socket.socket:
    connected_socket = socket.create_connection(route.first_hop, limits.CONNECT_TIMEOUT_SECONDS)
    connected_socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # After a network change, only unacknowledged data reveals that an idle connection is dead.
    if user_timeout_option := getattr(socket, "TCP_USER_TIMEOUT", None):
        connected_socket.setsockopt(socket.IPPROTO_TCP, user_timeout_option, 2000 * limits.CONNECT_TIMEOUT_SECONDS)
    return connected_socket
