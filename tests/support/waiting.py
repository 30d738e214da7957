"""Polling for a condition, with a timeout."""

import time

TIMEOUT_SECONDS = 40  # Only a failing test waits this long.
POLL_INTERVAL_SECONDS = 0.01


def wait_until(
    condition, timeout_seconds=TIMEOUT_SECONDS, *, describe_failure=lambda: "the condition", sleep=time.sleep
):
    """Return the first true value of `condition()`. After `timeout_seconds`, fail with `describe_failure()`."""
    deadline = time.monotonic() + timeout_seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Timed out after {timeout_seconds} s waiting for {describe_failure()}")
        sleep(POLL_INTERVAL_SECONDS)
    return value
