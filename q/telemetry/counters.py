"""The counters file. Run as a program, this module uploads the unsent counts to the user's endpoint."""

from __future__ import annotations

import json
import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from q import __version__
from q.config import schema
from q.config.loader import Config, edit_config
from q.core import files
from q.core.environment import Environment
from q.core.errors import QError, StorageError
from q.telemetry.paths import get_counters_path

UPLOAD_INTERVAL_SECONDS = 24 * 60 * 60
UPLOAD_TIMEOUT_SECONDS = 30

_FILE_VERSION = 1


class TelemetryCounters:
    """`sent_counts` is the part of `counts` that the endpoint accepted. `last_upload_time` includes failed uploads."""

    def __init__(self, env: Environment) -> None:
        self.counts: Counter[str] = Counter()
        self.sent_counts: Counter[str] = Counter()
        self.last_upload_time = 0.0
        with suppress(FileNotFoundError), open(get_counters_path(env), "rb") as file:
            try:
                fields = json.load(file)
                if fields["version"] != _FILE_VERSION:
                    raise ValueError
                self.counts, self.sent_counts = +Counter(dict(fields["counts"])), +Counter(dict(fields["sent"]))
                self.last_upload_time = float(fields["tried"])
            except (ValueError, LookupError, TypeError, RecursionError) as error:
                message = f"{file.name} is damaged, or from a newer q."
                raise StorageError(message, f"`{env.program_name} telemetry off` erases it.") from error

    def encode_json(self) -> bytes:
        fields = {"counts": self.counts, "sent": self.sent_counts, "tried": self.last_upload_time}
        return json.dumps({"version": _FILE_VERSION, **fields}).encode()


def set_telemetry_enabled(env: Environment, enabled: bool) -> None:
    """Store the choice, so that setup does not ask again. Disabling erases the counters."""
    with edit_config(env) as config:
        config.set_value(schema.TELEMETRY_ENABLED, enabled)
        config.set_value(schema.TELEMETRY_DISMISSED, True)
    if enabled:
        with _edit_counters(env):  # creates the file, which a command that loads no config checks for
            pass
    else:
        erase_counters(env)


def erase_counters(env: Environment) -> None:
    with suppress(FileNotFoundError):
        os.unlink(get_counters_path(env))


def increment_counter(env: Environment, config: Config | None, name: str) -> None:
    """Increment the counter `name` if telemetry is on, and start a background upload if one is due."""
    with suppress(OSError, QError):
        config = config or Config(env)
        if not config.telemetry_enabled:
            return
        with _edit_counters(env) as counters:
            counters.counts[name] += 1
            elapsed_seconds = abs(time.time() - counters.last_upload_time)
            is_upload_due = bool(config.telemetry_endpoint) and elapsed_seconds > UPLOAD_INTERVAL_SECONDS
            if is_upload_due:
                counters.last_upload_time = time.time()
        if is_upload_due:
            from q.platform.detached_process import spawn_detached_module

            spawn_detached_module(__name__, [], env.variables)


@contextmanager
def _edit_counters(env: Environment) -> Iterator[TelemetryCounters]:
    with files.lock_directory(env.state_directory):
        counters = TelemetryCounters(env)
        yield counters
        files.write_atomically(get_counters_path(env), counters.encode_json())


def _upload_counts(env: Environment) -> None:
    from q.net.exchange import HttpExchange

    snapshot = TelemetryCounters(env)
    unsent_counts = snapshot.counts - snapshot.sent_counts
    body = {"version": __version__, "counts": unsent_counts}
    with HttpExchange(
        env, Config(env).telemetry_endpoint, {}, body, timeout_seconds=UPLOAD_TIMEOUT_SECONDS
    ) as exchange:
        is_accepted = exchange.http_response.is_success
    if is_accepted and Config(env).telemetry_enabled:
        with _edit_counters(env) as counters:
            counters.sent_counts += unsent_counts


if __name__ == "__main__":
    _upload_counts(Environment(os.environ, "/", os.getpid()))
