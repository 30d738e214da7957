"""Rule out the keywords that a block does not contain. `bytes.find` takes a third of the time for a long stream."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache


def filter_keywords(keywords: tuple[bytes, ...], text: bytes) -> tuple[bytes, ...]:
    """Return `keywords`, without those that are known not to occur in `text`."""
    find_substring = _load_strstr()
    if not find_substring or b"\0" in text:
        return keywords
    return tuple(keyword for keyword in keywords if find_substring(text, keyword))


@cache
def _load_strstr() -> Callable[[bytes, bytes], object] | None:
    """Return glibc's vectorized `strstr`, which is 2 to 3 times as fast as `bytes.find`. Other C libraries' is not."""
    try:
        import ctypes

        strstr = ctypes.CDLL("libc.so.6").strstr
    except (ImportError, OSError):
        return None
    strstr.restype = ctypes.c_void_p
    return strstr
