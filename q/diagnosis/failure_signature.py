"""Identifies a failure by its error lines, so that a later run can be recognised as the same failure."""

from __future__ import annotations

import re
from hashlib import sha256

_MAX_OUTPUT_LENGTH = 64_000
_ERROR_WORDS = (
    *("error", "fail", "fatal", "panic", "exception", "cannot", "can't", "could not", "couldn't", "not found"),
    *("no such", "denied", "undefined", "missing", "invalid", "unknown", "refused", "unable"),
)
_NUMBER = re.compile(r"\b[0-9a-f]{7,}\b|\d+")


def compute_signature(output: str, status: int, fix: str) -> str:
    """Hash the error lines and the last line of `output`, or its last three lines if none reports an error.

    Times, process ids and line numbers vary between runs, so a number counts only if `fix` contains it, as a port does.
    """
    lines = [line.strip() for line in output[-_MAX_OUTPUT_LENGTH:].splitlines() if line.strip()]
    error_lines = [line for line in lines if any(word in line.lower() for word in _ERROR_WORDS)]
    fix_numbers = {number for number in _NUMBER.findall(fix) if len(number) > 2}
    templates = {
        _NUMBER.sub(lambda match: match[0] if match[0] in fix_numbers else "#", line)
        for line in (error_lines + lines[-1:] if error_lines else lines[-3:])
    }
    return sha256("\n".join([str(status), *sorted(templates)]).encode(errors="replace")).hexdigest()[:16]
