"""Decoding and sanitizing untrusted text."""

import re

MASK = "[REDACTED]"  # what replaces a secret

# The patterns stay uncompiled until first use, because most text contains no control character.
_CONTROL_STRING = r"\x1b[\]PX^_][^\x07\x1b\n]{0,4096}"
_CSI_PREFIX = r"(?:\x1b\[|\x9b)[0-?]{0,64}[ -/]{0,8}"
_CONTROL_SEQUENCE = (
    rf"{_CONTROL_STRING}(?:\x07|\x1b\\)|{_CSI_PREFIX}[@-~]|\x1b[ -/]{{0,8}}[0-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f]"
)
_INCOMPLETE_SEQUENCE = rf"(?:{_CONTROL_STRING}\x1b?|{_CSI_PREFIX}|\x1b[ -/]{{0,8}})\Z"
_INVISIBLE_CHARACTERS = r"[\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff]"


def decode_text(data: bytes, encoding: str = "utf-8") -> str:
    """Decode `data` as its byte-order mark says, or else as `encoding`. Invalid bytes become U+FFFD."""
    import webencodings

    return webencodings.decode(data, encoding)[0]


def strip_control_sequences(text: str) -> str:
    """Remove escape sequences and all control characters except newline and tab."""
    if text.replace("\n", "").replace("\t", "").isprintable():
        return text
    # Lone surrogates come from invalid bytes in argv and from JSON escapes, and cannot be encoded.
    return re.sub(r"[\ud800-\udfff]", "\ufffd", re.sub(_CONTROL_SEQUENCE, "", text))


def normalize_output(output: bytes) -> str:
    """Decode a program's `output`, strip its control sequences, and convert every line ending to LF."""
    text = decode_text(output)
    if "\0" in text:  # `find -print0` separates names with NUL
        text = re.sub(r"(?<=[^\s\0])\0+(?=[^\s\0])", "\n", text)
    return strip_control_sequences(text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n"))


def sanitize_command(command: str) -> str:
    """Remove invisible and bidirectional characters, so that the edit buffer displays what will run."""
    return re.sub(_INVISIBLE_CHARACTERS, "", strip_control_sequences(command)).strip()


def format_single_line(text: str, max_length: int = 300) -> str:
    """Collapse whitespace in `text`, and truncate it to `max_length` characters."""
    line = " ".join(strip_control_sequences(text).split())
    return line if len(line) <= max_length else line[: max_length - 1] + "…"


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_byte_count(count: int) -> str:
    """Return `count` in decimal units, such as "9 KB" or "3.1 MB"."""
    if count < 1000:
        return format_count(count, "byte")
    return f"{count / 1000:.0f} KB" if count < 999_500 else f"{count / 1e6:,.1f} MB"


class ControlSequenceFilter:
    """`strip_control_sequences` for a stream whose chunk boundaries may fall inside a sequence."""

    def __init__(self) -> None:
        self._pending = ""

    def filter_chunk(self, chunk: str) -> str:
        text, self._pending = self._pending + chunk, ""
        if ("\x1b" in text or "\x9b" in text) and (incomplete := re.search(_INCOMPLETE_SEQUENCE, text)):
            text, self._pending = text[: incomplete.start()], incomplete.group()
        return strip_control_sequences(text)

    def flush_pending(self) -> str:
        pending, self._pending = self._pending, ""
        return strip_control_sequences(pending)
