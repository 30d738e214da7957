"""Finds the files and directories that a question names with `@PATH`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from q.core.environment import Environment

# The question is literal, so a path with spaces arrives with the quotes or backslashes that were typed or completed.
_REFERENCE = re.compile(r"""(?<![^\s(\[,"'`])@(?:"([^"\n]{1,4096})"|'([^'\n]{1,4096})'|((?:\\.|\S){1,4096}))""")
_SENTENCE_SUFFIX = re.compile(r"""(?:['’]s|:\d+|[?!.,:;)\]"'`])\Z""")
_MAX_SUFFIX_COUNT = 6


def find_referenced_paths(question: str, env: Environment) -> list[str]:
    """Return each existing file or directory that follows an `@` in `question`. Any other `@word` is text."""
    paths = []
    for match in _REFERENCE.finditer(question):
        candidates = [match[1] or match[2]] if match[3] is None else _list_candidates(match[3])
        paths.append(next((path for path in candidates if _is_attachable(path, env)), ""))
    return list(filter(None, dict.fromkeys(paths)))


def _list_candidates(word: str) -> Iterator[str]:
    """Yield `word`, then `word` without each further piece of sentence punctuation or line number."""
    for _ in range(_MAX_SUFFIX_COUNT):
        yield word
        yield re.sub(r"\\(.)", r"\1", word)
        word = _SENTENCE_SUFFIX.sub("", word)


def _is_attachable(path: str, env: Environment) -> bool:
    """`@/`, `@~` and `@.` are text: they are import aliases or end a sentence. The working directory is `@./`."""
    if "\0" in path or not (path.strip("/.~") or path == "./"):
        return False
    expanded_path = env.home_directory + path[1:] if path.startswith("~/") else path
    full_paths = (os.path.join(env.cwd, form) for form in (path, expanded_path))
    return any(os.path.isfile(full_path) or os.path.isdir(full_path) for full_path in full_paths)
