"""A line's template is the line without its numbers and hexadecimal identifiers."""

_VARIABLE_BYTES = b"0123456789abcdef"
_CR_TO_LF = bytes.maketrans(b"\r", b"\n")


def split_templates(data: bytes) -> list[bytes]:
    """Return the template of each line of `data`."""
    return data.translate(_CR_TO_LF, _VARIABLE_BYTES).split(b"\n")


def get_template(line: str) -> bytes:
    return line.encode().translate(None, _VARIABLE_BYTES)
