"""The entry point of the process that holds one connection. It must lead its own process group."""

from __future__ import annotations

import gc
import importlib.util
import os
from queue import SimpleQueue
from typing import Any

from q.tools.mcp_client.launch import LaunchSpec
from q.tools.mcp_client.server_process import ServerProcess
from q.tools.mcp_client.worker_channel import exit_with_error, start_reader

_MISSING_SDK_REASON = (
    "needs version 2 of the package mcp. "
    "Add it with `pipx inject q-shell 'mcp>=2.4'`, or install q with pip or uv as '.[mcp]'."
)


def run_worker() -> None:
    requests = start_reader()
    spec = LaunchSpec(*requests.get())
    if not importlib.util.find_spec("mcp"):
        exit_with_error(_MISSING_SDK_REASON)
    try:
        # Start the server first, so that its start-up overlaps the import of the SDK.
        server = None if spec.url else ServerProcess(spec)
    except OSError as error:
        exit_with_error(f"could not be started: {error.filename or spec.command_line[0]}: {error.strerror}.")
    try:
        _run_session(spec, server, requests)
    except ImportError:
        exit_with_error(_MISSING_SDK_REASON)
    os._exit(0)


def _run_session(spec: LaunchSpec, server: ServerProcess | None, requests: SimpleQueue[Any]) -> None:
    gc.disable()  # imports leave no garbage
    import anyio

    from q.tools.mcp_client.session import WorkerSession

    if server:
        from q.tools.mcp_client.stdio_transport import StdioTransport

        streams, describe_transport = StdioTransport(server).open_streams(), server.describe_stderr
    else:
        from q.tools.mcp_client.http_transport import HttpTransport

        transport = HttpTransport(spec)
        streams, describe_transport = transport.open_streams(), transport.describe_status
    gc.freeze()
    gc.enable()
    anyio.run(WorkerSession(streams, describe_transport, spec.start_timeout_seconds).serve_requests, requests)


if __name__ == "__main__":
    run_worker()
