"""Decides whether a fix may stage untracked paths. Git prints an untracked directory without its contents."""

from __future__ import annotations

import os
import re

from q.core.secret_names import is_secret_name

_MAX_INSPECTED_PATHS = 2000
_MAX_LISTING_LENGTH = 16_000  # the middle of a longer output may have been omitted
_EXCLUDED_NAME_PATTERN = r"(?i)\.env\b|\bid_|secret|credential|token|^node_modules$|venv$|^\.git$"


def parse_untracked_paths(output: str) -> list[str]:
    """Return the paths that git lists in `output`, unquoted, or none if the list may be incomplete."""
    if len(output) > _MAX_LISTING_LENGTH:
        return []
    return list(map(_unquote_path, re.findall(r"(?m)^(?:\t| {8})(\S.*)$", output.partition("Untracked files:")[2])))


def _unquote_path(text: str) -> str:
    """Decode the octal escapes with which git prints a non-ASCII name."""
    if not text.startswith('"'):
        return text
    return os.fsdecode(re.sub(rb"\\([0-3][0-7]{2})", lambda match: bytes([int(match[1], 8)]), os.fsencode(text[1:-1])))


def is_safe_to_stage(directory: str, paths: list[str]) -> bool:
    """Return True if all of `paths`, relative to `directory`, was inspected and holds no secret or dependency."""
    pending_paths = [os.path.normpath(os.path.join(directory, path)) for path in paths]
    for path in pending_paths:  # the list grows as directories are read
        name = os.path.basename(path)
        if len(pending_paths) > _MAX_INSPECTED_PATHS or not os.path.lexists(path):
            return False
        if is_secret_name(name) or re.search(_EXCLUDED_NAME_PATTERN, name):
            return False
        if os.path.isdir(path) and not os.path.islink(path):
            try:
                pending_paths += [os.path.join(path, child_name) for child_name in os.listdir(path)]
            except OSError:
                return False
    # A file can be listed by itself below a tracked directory such as secrets/.
    return not any(re.search(_EXCLUDED_NAME_PATTERN, name) for path in paths for name in path.split("/"))
