"""The daemon's log: private, bounded in size, and free of questions, answers and secrets.

A record holds only constants, numbers and stack frames. An exception's text is never written, because it can quote
a question or an answer, which no redactor recognizes.
"""

from __future__ import annotations

import errno
import io
import logging
import os
import threading
import traceback
from logging.handlers import RotatingFileHandler

from q.core.environment import Environment

MAX_LOG_BYTES = 128 << 10  # of the log, and of its one backup
_MAX_FRAME_COUNT = 40  # for each exception
_MAX_CHAIN_LENGTH = 5

# The handler is not on the root logger, because libraries log URLs and headers.
logger = logging.getLogger("q.daemon")


class _PrivateFileHandler(RotatingFileHandler):
    def _open(self) -> io.TextIOWrapper:
        descriptor = os.open(self.baseFilename, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        os.fchmod(descriptor, 0o600)
        return open(descriptor, "a", encoding="utf-8", errors="backslashreplace")


def configure_logging(log_path: str) -> None:
    """Write the records of `logger`, and the uncaught exceptions of threads, to `log_path`."""
    # With `delay`, the file is opened in `emit`, which handles errors: an unwritable log never fails a request.
    handler = _PrivateFileHandler(log_path, maxBytes=MAX_LOG_BYTES, backupCount=1, delay=True)
    handler.setFormatter(logging.Formatter("%(asctime)s [%(process)d] %(levelname)s %(message)s"))
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    threading.excepthook = _log_thread_exception


def log_exception(exception: BaseException, env: Environment | None = None) -> None:
    """Log the redacted tracebacks of `exception` and its causes. `env` belongs to the client, if there is one."""
    from q.config.secrets import create_redactor

    redact = create_redactor(env or Environment({}, "/", os.getpid()))
    tracebacks = "\nCaused by ".join(map(_format_traceback, _list_exception_chain(exception)))
    logger.error("Unexpected %s", redact(tracebacks))


def _log_thread_exception(arguments: threading.ExceptHookArgs) -> None:
    if arguments.exc_value:
        log_exception(arguments.exc_value)


def _list_exception_chain(exception: BaseException) -> list[BaseException]:
    chain = [exception]
    while len(chain) < _MAX_CHAIN_LENGTH and (cause := chain[-1].__cause__ or chain[-1].__context__):
        chain.append(cause)
    return chain


def _format_traceback(exception: BaseException) -> str:
    """Return the class, errno name and innermost frames of `exception`, without its text."""
    heading = type(exception).__qualname__
    if isinstance(exception, OSError) and isinstance(exception.errno, int):
        heading += f" ({errno.errorcode.get(exception.errno, exception.errno)})"
    return "".join([f"{heading}\n", *traceback.format_tb(exception.__traceback__, -_MAX_FRAME_COUNT)]).rstrip()
