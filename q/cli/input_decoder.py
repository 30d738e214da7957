"""Decodes a pipe or a file as a stream, by the same rules as `decode_text`, and counts its invalid bytes."""

from __future__ import annotations

import codecs

import webencodings

from q.core.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

MAX_COUNTED_BYTES = 1_000_000  # counting decodes the input twice, so it stops once this is exceeded

_ERROR_HANDLER_NAME = "q-count-and-replace"


def find_encoding(name: str) -> webencodings.Encoding:
    """Return the encoding for a WHATWG label or a Python codec name. Raise UsageError if `name` is neither."""
    try:
        encoding = webencodings.lookup(name)
        if encoding and encoding.name != "replacement":  # that one decodes any input to U+FFFD
            return encoding
        b"text".decode(name, "replace")  # rejects codecs that are not text encodings, such as base64
        return webencodings.Encoding(name, codecs.lookup(name))
    except (LookupError, ValueError) as error:
        hint = "Use a name such as utf-8, utf-16le, latin1, windows-1251 or shift_jis."
        raise UsageError(f"Invalid --encoding {name!r}: unknown encoding.", hint) from error


class InputDecoder:
    """Decodes one input at a time, because the codec error handler that counts is global to the process."""

    def __init__(self, encoding_name: str) -> None:
        self.invalid_byte_count = 0
        self._encoding = find_encoding(encoding_name)

    @property
    def encoding_name(self) -> str:
        return str(self._encoding.name).upper()

    def convert_to_utf8(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        """Yield `blocks` in UTF-8. A byte-order mark overrides the encoding, and invalid bytes become U+FFFD.

        UTF-8 input is passed on unchanged once counting has stopped. TextReducer decodes the little that it keeps.
        """
        codecs.register_error(_ERROR_HANDLER_NAME, self._replace_invalid_bytes)
        counted_blocks = self._take_counted_blocks(blocks)
        chunks, self._encoding = webencodings.iter_decode(counted_blocks, self._encoding, _ERROR_HANDLER_NAME)
        yield from map(str.encode, chunks)
        yield from blocks

    def _take_counted_blocks(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        for block in blocks:
            yield block
            # After an ASCII byte, the decoder holds no part of a character.
            if self.invalid_byte_count > MAX_COUNTED_BYTES and self.encoding_name == "UTF-8" and block[-1:] < b"\x80":
                return

    def _replace_invalid_bytes(self, error: UnicodeError) -> tuple[str, int]:
        if not isinstance(error, UnicodeDecodeError):
            raise error
        if error.encoding == "utf-8":
            # Decode the rest of the block here, because one call per invalid byte takes seconds for a large file.
            remaining_bytes = error.object[error.start :]
            text, consumed_count = codecs.utf_8_decode(remaining_bytes, "replace", False)
            if consumed_count:  # 0 for an incomplete sequence at the end of the input
                if self.invalid_byte_count <= MAX_COUNTED_BYTES:
                    valid_text = codecs.utf_8_decode(remaining_bytes, "ignore", False)[0]
                    self.invalid_byte_count += consumed_count - len(valid_text.encode())
                return text, error.start + consumed_count
        self.invalid_byte_count += error.end - error.start
        return "\ufffd", error.end
