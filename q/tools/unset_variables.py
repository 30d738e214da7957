"""Names unset environment variables in a message."""

from __future__ import annotations

from collections.abc import Iterable


def describe_unset_variables(names: Iterable[str]) -> str:
    """Return "A, which is not set", or "A, B and C, which are not set". `names` must not be empty."""
    *first_names, last_name = dict.fromkeys(names)
    if not first_names:
        return f"{last_name}, which is not set"
    return f"{', '.join(first_names)} and {last_name}, which are not set"
