"""The worker's side of the pipes to its parent. connection.py describes the messages."""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, NoReturn

from q.core.background_task import BackgroundTask

MAX_RESPONSE_BYTES = 32 << 20
OVERSIZED_RESPONSE_REASON = f"sent more than the limit of {MAX_RESPONSE_BYTES >> 20} MB for one request."
_MAX_ERROR_LENGTH = 16_000  # the parent redacts an error, and then truncates it to far less
_EXIT_TIMEOUT_SECONDS = 1  # to send the cancellations and end an HTTP session

_write_lock = threading.Lock()


def start_reader() -> SimpleQueue[Any]:
    """Return a queue of the parent's messages, which ends with None. This process then exits, even if it is busy."""
    messages: SimpleQueue[Any] = SimpleQueue()

    def read_messages() -> None:
        with suppress(OSError, ValueError):
            for line in sys.stdin.buffer:
                messages.put(json.loads(line))
        messages.put(None)
        time.sleep(_EXIT_TIMEOUT_SECONDS)
        os._exit(0)

    BackgroundTask(read_messages)
    return messages


def send_result(request_id: int, result: object) -> None:
    _send_message({"id": request_id, "result": result})


def send_error(request_id: int, reason: str, is_expired: bool = False) -> None:
    _send_message({"id": request_id, "error": reason[:_MAX_ERROR_LENGTH], "isExpired": is_expired})


def exit_with_error(reason: str) -> NoReturn:
    """Fail every pending request. `reason` continues "The MCP server NAME "."""
    _send_message({"error": reason[:_MAX_ERROR_LENGTH]})
    os._exit(1)


def _send_message(message: dict[str, Any]) -> None:
    with _write_lock, suppress(OSError):
        sys.stdout.buffer.write(f"{json.dumps(message)}\n".encode())
        sys.stdout.buffer.flush()
