"""Files that list a user and a password on each line, with no field names."""

from __future__ import annotations

import re
from collections.abc import Iterator

from q.core.text import MASK
from q.redaction.decoded_views import Span, find_lines_containing
from q.redaction.names import Sensitivity
from q.redaction.triggers import TriggerIndex
from q.redaction.values import is_complex, is_placeholder, is_secret_value

_QUOTED_PAIR = r"""[ \t;]*+"[\w.@-]{1,64}+" "([^"\n]{1,500}+)"(?: "")?[ \t\r]*+$"""  # PgBouncer's userlist.txt
# A command that prints a file, or the heading that `head` prints, with a name that implies credentials.
_FILE_HEADING = (
    r"(?i)(?:\b(?:cat|head|tail|less|more|type|bat) |^==> )[^\n|>]{0,200}?"
    r"(?:userlist|passw(?:or)?ds?|secrets|credentials|creds|[._-]pass\b|auth\b)"
    r"(?:\.txt|\.list|\.conf|[\w-]*+)(?: <==)?\s*$"
)
_ENTRY = (
    r"""(?:#.*+|[ \t]*+|"?[\w.@\\-]{1,64}+"?(?::|[ \t]++)(?:[\w*.-]{1,64}+[ \t]++)?"""
    r"""(?:\{\w++\})?"?(?P<secret>[^\s":]{6,200}+)"?(?:[ \t]++\*|:.*+)?|[\w.@-]{1,64}+)\r?(?:\n|\Z)"""
)


def find_credential_file_secrets(index: TriggerIndex) -> Iterator[Span]:
    text, offset = index.text, 0
    yield from _find_quoted_passwords(index)
    for start, end in index.name_lines:
        if start >= offset and end - start < 300 and re.search(_FILE_HEADING, text[start:end]):
            offset = end
            while offset < len(text) and (entry := re.compile(_ENTRY).match(text, offset)):
                offset = entry.end()
                if entry["secret"] and _is_password(entry["secret"]):
                    yield entry.span("secret")


def _is_password(value: str) -> bool:
    return is_secret_value(value, Sensitivity.TOKEN) or (
        is_complex(value) and is_secret_value(value, Sensitivity.SECRET)
    )


def _find_quoted_passwords(index: TriggerIndex) -> Iterator[Span]:
    """Yield the second string of every `"user" "password"` line, if one is a password or the file is a user list."""
    lines = find_lines_containing(('" "',), index.text)
    pairs = [pair for line in lines if (pair := re.compile(_QUOTED_PAIR).match(index.text, *line))]
    if "userlist" in index.folded_text or any(
        MASK in pair[1] or (is_complex(pair[1]) and _is_password(pair[1]) and " " not in pair[1]) for pair in pairs
    ):
        yield from (pair.span(1) for pair in pairs if not is_placeholder(pair[1]))
