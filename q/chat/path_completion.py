"""Tab completion of `@PATH` in a chat message."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from glob import escape, glob

_LAST_REFERENCE = re.compile(r"(?<!\S)@((?:\\.|[^\s\\])*)\Z")


def list_path_completions(line: str) -> Iterator[tuple[str, str, str]]:
    """Yield each completion of an `@PATH` that ends `line`, with the prefix that it replaces and no description."""
    if not (match := _LAST_REFERENCE.search(line)):
        return
    typed_path = re.sub(r"\\(.)", r"\1", match[1])
    directory = typed_path[: typed_path.rfind("/") + 1]
    for path in sorted(glob(escape(os.path.expanduser(directory) + typed_path[len(directory) :]) + "*")):
        if path.isprintable():
            completed_path = directory + os.path.basename(path) + ("/" if os.path.isdir(path) else "")
            yield re.sub(r"([\s\\])", r"\\\1", completed_path), match[1], ""
