"""The command line: the only layer that touches the process's globals."""

from __future__ import annotations

import gc
import os
import sys


def main() -> None:
    # Imports allocate many objects and leave no garbage, and a one-shot process needs no interpreter teardown.
    gc.set_threshold(200_000)
    # A thread that connects needs the GIL several times while this one imports. The default wait is 5 ms.
    sys.setswitchinterval(0.0005)
    sys.unraisablehook = _reraise_discarded_interrupt
    try:
        from q.cli.process import run_process

        status = run_process(sys.argv)
    except KeyboardInterrupt:
        status = 130
    os._exit(status)


def _reraise_discarded_interrupt(unraisable: sys.UnraisableHookArgs) -> None:
    """Raise again a KeyboardInterrupt that Python discarded in a finalizer. Every import runs finalizers."""
    if not isinstance(unraisable.exc_value, KeyboardInterrupt):
        sys.__unraisablehook__(unraisable)
        return
    import signal

    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.005)
