"""Remove control sequences from blocks of UTF-8 output.

`q.core.text.normalize_output` does this for decoded text, at a cost that is too high for 100 MB. Here every pattern
starts with a literal byte, which `re` finds quickly. A lone CR stays: it ends a row but does not advance the line
number. Imports are deferred, because a client that forwards a small pipe to the daemon needs none of them.
"""

_ESCAPE_SEQUENCE = (
    rb"\x1b(?:\[[0-?]{0,64}+[ -/]{0,8}+[@-~]|[\]PX^_][^\x07\x1b\n]{0,4096}+(?:\x07|\x1b\\)|[ -/]{0,8}+[0-~])"
)
_MAX_REPLACED_SEQUENCES = 3
_MAX_ESCAPE_SEQUENCE_BYTES = 4100
_C1_CONTROL = rb"\xc2(?:\x9b[0-?]{0,64}+[ -/]{0,8}+[@-~]|[\x80-\x9f])"
_NUL_SEPARATOR = rb"\x00(?<=[^\s\x00]\x00)\x00*+(?=[^\s\x00])"  # as `find -print0` writes
_MAX_NUL_SEPARATORS = 4096  # per block; more are padding or UTF-16
_CONTROL_BYTES = bytes([*range(9), 11, 12, *range(14, 32), 127])
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


def find_block_end(data: bytearray, max_length: int) -> int:
    """Return an offset up to `max_length` that splits no character, escape sequence or line ending of `data`."""
    if line_end := data.rfind(b"\n", 0, max_length) + 1:
        return line_end
    end = max_length - 1
    escape_offset = data.rfind(b"\x1b", end - _MAX_ESCAPE_SEQUENCE_BYTES, end)
    if escape_offset > 0:
        return escape_offset + 2 if data[escape_offset + 1] == ord("\\") else escape_offset  # ESC \ ends a sequence
    while end > max_length - 8 and (data[end] & 0xC0 == 0x80 or data[end - 1] in b"\r\0" or not data[end]):
        end -= 1
    return end


def normalize_block(block: bytes, replace_invalid_bytes: bool) -> bytes:
    """Return `block` without control sequences, and with LF for CRLF and for NUL separators."""
    import re

    if b"\x1b" in block:
        block = _remove_escape_sequences(block)
    if b"\0" in block:
        is_text = block.count(b"\0") <= _MAX_NUL_SEPARATORS
        block = re.sub(_NUL_SEPARATOR, b"\n", block) if is_text else block
    if any(control_byte in block for control_byte in _CONTROL_BYTES):
        block = block.translate(None, _CONTROL_BYTES)
    if b"\r" in block and b"\n" in block:
        block = re.sub(rb"\r\r?\n", b"\n", block)  # a pty turns CRLF into CR CR LF
    if replace_invalid_bytes and not block.isascii():
        block = decode_normalized(block.removeprefix(_BYTE_ORDER_MARK)).encode()
    return block


def _remove_escape_sequences(block: bytes) -> bytes:
    import re

    pattern = re.compile(_ESCAPE_SEQUENCE)
    # Colored output repeats a few sequences, which `replace` removes in half the time.
    for _ in range(_MAX_REPLACED_SEQUENCES):
        match = pattern.search(block)
        if not match or not match[0].startswith(b"\x1b["):
            break
        block = block.replace(match[0], b"")
    return pattern.sub(b"", block)


def decode_normalized(data: bytes) -> str:
    """Decode any slice of normalized output, and remove the control characters that are not ASCII."""
    if data.isascii():
        return data.decode("ascii")
    import re

    from q.core.text import decode_text

    # Replace invalid bytes first, so that a removal cannot join two of them into a control character.
    valid_data = decode_text(_BYTE_ORDER_MARK + data).encode()
    return re.sub(_C1_CONTROL, b"", valid_data).decode()
