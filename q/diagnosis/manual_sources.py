"""Read the roff source of manual pages. `man` takes 50 ms or more to typeset one."""

from __future__ import annotations

import os

from q.core.text import decode_text
from q.diagnosis.files import read_file_prefix

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_MARKUP_SEQUENCES = ("\\fB", "\\fI", "\\fR", "\\fP", "\\&", "\\%", "\\^", "\\/", "\\,")


def read_manual_source(manual_directories: Iterable[str], page_name: str) -> str:
    """Return the source of the first page called `page_name` without its most common markup, or "" if there is none."""
    paths = (
        f"{directory}/man{section[0]}/{page_name}.{section}{extension}"
        for directory in filter(os.path.isdir, manual_directories)
        for section in ("1", "8", "1ssl")
        for extension in (".gz", "")
    )
    path = next(filter(os.path.isfile, paths), "")
    data = read_file_prefix(path)
    if path.endswith(".gz"):
        import zlib

        try:
            data = zlib.decompress(data, wbits=31)
        except zlib.error:
            return ""
    text = decode_text(data).replace("\\-", "-").replace(" Fl ", " -").replace("\n.Fl ", "\n-")
    for sequence in _MARKUP_SEQUENCES:
        text = text.replace(sequence, "")
    return text
