"""Running a blocking function on a daemon thread, which never delays exit."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class BackgroundTask(Generic[T]):
    """Start `function` immediately. Ctrl-C interrupts the wait even if it cannot interrupt the function, as with DNS.

    concurrent.futures joins its threads at exit, so with it an unresponsive keyring would hang q.
    """

    def __init__(self, function: Callable[[], T]) -> None:
        self._error: BaseException | None = None
        self._thread = threading.Thread(target=self._run_function, args=(function,), daemon=True)
        self._thread.start()

    def _run_function(self, function: Callable[[], T]) -> None:
        try:
            self._result = function()
        except BaseException as error:
            self._error = error

    @property
    def is_done(self) -> bool:
        return not self._thread.is_alive()

    def wait_for_result(self, timeout_seconds: float | None = None) -> T:
        """Return the function's result or raise its exception. Raise TimeoutError after `timeout_seconds`."""
        self._thread.join(timeout_seconds)
        if self._thread.is_alive():
            raise TimeoutError
        if self._error:
            raise self._error
        return self._result
