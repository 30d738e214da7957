"""A key or credentials file that a program rejects because other users can access it."""

from __future__ import annotations

import os
import re

from q.diagnosis.fixer.failure import Diagnosis, Failure
from q.shell_integration.shell_parser import SimpleCommand, quote_word

_REPORTED_PATH_PATTERN = (
    r"Permissions \d+ for '(.+)' are too open|Bad owner or permissions on (\S+)|file \"(.+)\" has group or world access"
)


def diagnose_command(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    match = re.search(_REPORTED_PATH_PATTERN, failure.output)
    name = "".join(match.groups("")) if match else ""
    path, home_directory = command.resolve_path(name), failure.env.home_directory
    # The message can come from a remote host, so the local file has to confirm it.
    if not os.path.isfile(path) or not os.stat(path).st_mode & 0o077 or os.stat(path).st_uid != os.geteuid():
        return None
    source = next((word.raw for word in command.words if word.typed and word.text == name), None)
    if not source and name.startswith(f"{home_directory}/."):
        source = f"~/{quote_word(name[len(home_directory) + 1 :])}"
    if not source and name in failure.line:
        source = quote_word(name)
    if not source or source[0] == "-":
        return None
    return failure.prepend_command(f"Other users can access {name}.", command, f"chmod 600 {source}")
