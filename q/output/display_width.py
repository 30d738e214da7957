"""Measuring, padding and truncating text in terminal columns."""

from __future__ import annotations


def _is_single_width(text: str) -> bool:
    """Return True if `text` is ASCII apart from q's own ellipses. It then needs no wcwidth, which is slow to import."""
    return text.replace("…", "").isascii()


def get_display_width(text: str) -> int:
    if _is_single_width(text):
        return len(text)
    from wcwidth import width

    return width(text)


def pad_to_width(text: str, min_width: int) -> str:
    return text + " " * (min_width - get_display_width(text))


def truncate_to_width(text: str, max_width: int) -> str:
    """Return `text`, shortened with an ellipsis if it is wider than `max_width` terminal columns."""
    if get_display_width(text) <= max_width:
        return text
    kept_width = max(max_width - 1, 0)
    if _is_single_width(text):
        return f"{text[:kept_width]}…"
    from wcwidth import clip

    return f"{clip(text, 0, kept_width)}…"
