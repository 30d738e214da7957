"""Loads the schema that `--schema` or an MCP call supplies."""

from __future__ import annotations

import json
import os
import re

from q.agent.structured.schema import MAX_SCHEMA_BYTES, OutputSchema, is_json_text
from q.core.environment import Environment
from q.core.errors import UsageError
from q.core.host import ClientHost
from q.core.text import decode_text


def load_schema_option(spec: str, env: Environment, host: ClientHost) -> OutputSchema:
    """`spec` is JSON Schema, a field list, or the path of a file that holds either."""
    # Only the client can open a path such as /dev/fd/63.
    text = None if is_json_text(spec) else host.run_in_client(read_schema_file, spec, env.cwd)
    return OutputSchema(spec) if text is None else OutputSchema(text, f"--schema file {spec!r}")


def parse_schema_argument(argument: object) -> OutputSchema:
    """`argument` is JSON Schema or a field list from an MCP client. It never names a file."""
    if not isinstance(argument, str | dict):
        raise UsageError("Invalid `schema`: expected a JSON Schema object or a string.")
    return OutputSchema(argument if isinstance(argument, str) else json.dumps(argument), "`schema`")


def read_schema_file(spec: str, cwd: str) -> str | None:
    """Return the text of the file `spec`, or None if `spec` is a field list."""
    path = os.path.join(cwd, spec)
    is_path_like = re.fullmatch(r"[^,:\n]*[./][^,:\n]*", spec)
    if not (is_path_like or os.path.isfile(path)):
        return None
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_SCHEMA_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read the --schema file {spec!r}: {error.strerror}.") from error
    if len(data) > MAX_SCHEMA_BYTES:
        raise UsageError(f"The --schema file {spec!r} exceeds the limit of {MAX_SCHEMA_BYTES:,} bytes.")
    return decode_text(data)
