"""Reads stdin and attached files. This runs in the client, which must start fast, so it imports little."""

from __future__ import annotations

import os
import select
import sys
import time
from itertools import chain

from q.cli.input_decoder import MAX_COUNTED_BYTES, InputDecoder
from q.cli.path_expansion import escape_path, expand_patterns
from q.core import limits
from q.core.errors import InputError, InputTooLargeError
from q.reduction.reducer import TextReducer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from q.core.environment import Environment

    Content = TextReducer | tuple[str, bytes]  # text, or the media type and bytes of an image or a PDF

MAX_MEDIA_BYTES = 20 << 20  # of all images and PDFs

_STDIN_NAME = "The input"
_READ_BYTES = 1 << 18
_SAMPLE_BYTES = 8192  # read before the type of the content is detected
_SLOW_INPUT_BYTES = 1 << 20  # an input that has delivered less by the time of the notice is slow
_MAX_CONTROL_RATIO = 0.05
_CONTROL_BYTES = bytes(code for code in range(32) if code not in b"\a\b\t\n\v\f\r\x1b")
_MEDIA_TYPES_BY_SIGNATURE = {
    b"\x89PNG\r\n\x1a\n": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF87a": "image/gif",
    b"GIF89a": "image/gif",
    b"RIFFWEBP": "image/webp",
    b"%PDF-1.": "application/pdf",
    b"%PDF-2.": "application/pdf",
}


def read_stdin_text(env: Environment, encoding_name: str, max_budget_bytes: int) -> TextReducer:
    """Return all of stdin as text, even if it is binary."""
    return _ContentReader(env, encoding_name, max_budget_bytes).read_text(
        _read_stdin_blocks(env), _STDIN_NAME, reject_binary=False
    )


def read_attachments(
    env: Environment, patterns: list[str], with_stdin: bool, encoding_name: str, max_budget_bytes: int
) -> list[tuple[str | None, Content]]:
    """Return each file with its name, then stdin with None. All `patterns` are expanded before any read can block."""
    paths = expand_patterns(env, patterns)
    reader = _ContentReader(env, encoding_name, max_budget_bytes)
    attachments: list[tuple[str | None, Content]] = []
    for path in paths:
        name = escape_path(path)
        attachments.append((name, reader.read_content(_read_file_blocks(env, path), name)))
    if with_stdin:
        attachments.append((None, reader.read_content(_read_stdin_blocks(env), _STDIN_NAME)))
    return attachments


def _read_file_blocks(env: Environment, path: str) -> Iterator[bytes]:
    name = escape_path(path)
    try:
        # Without O_NONBLOCK, opening a named pipe blocks with no notice.
        descriptor = os.open(os.path.join(env.cwd, path), os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        try:
            yield from _read_blocks(descriptor, name, f"{env.program_name}: Waiting for the end of {name}.")
        finally:
            os.close(descriptor)
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}.") from error


def _read_stdin_blocks(env: Environment) -> Iterator[bytes]:
    hint = "To skip stdin, use -n."
    notice = f"{env.program_name}: Waiting for the end of stdin. {hint}"
    try:
        yield from _read_blocks(sys.stdin.fileno(), _STDIN_NAME, notice)
    except OSError as error:
        raise InputError(f"Cannot read stdin: {error.strerror}.", hint) from error


def _read_blocks(descriptor: int, name: str, waiting_notice: str) -> Iterator[bytes]:
    """Yield at least one block, up to end of file. Every block but the last has at least _SAMPLE_BYTES."""
    if os.fstat(descriptor).st_size > limits.MAX_INPUT_BYTES:
        raise _create_size_error(name)
    pending_bytes = bytearray()
    for chunk in _read_chunks(descriptor, waiting_notice):
        pending_bytes += chunk
        if len(pending_bytes) >= _SAMPLE_BYTES:
            yield bytes(pending_bytes)
            pending_bytes.clear()
    yield bytes(pending_bytes)


def _read_chunks(descriptor: int, waiting_notice: str) -> Iterator[bytes]:
    """Yield the result of each read, with no timeout. Print `waiting_notice` once if the input is silent or slow."""
    notice_timeout: float | None = limits.STDIN_NOTICE_SECONDS
    notice_time = time.monotonic() + limits.STDIN_NOTICE_SECONDS
    byte_count = 0
    while True:
        is_readable = bool(select.select([descriptor], [], [], notice_timeout)[0])
        is_slow = time.monotonic() > notice_time and byte_count < _SLOW_INPUT_BYTES  # as from `tail -f`
        if notice_timeout and (is_slow or not is_readable):
            print(waiting_notice, file=sys.stderr, flush=True)
            notice_timeout = None
            continue
        try:
            chunk = os.read(descriptor, _READ_BYTES)
        except BlockingIOError:  # another reader of the same pipe took the data
            continue
        if not chunk:
            return
        byte_count += len(chunk)
        yield chunk


def _create_size_error(name: str) -> InputTooLargeError:
    message = f"{name} is larger than {limits.MAX_INPUT_BYTES >> 20} MB."
    return InputTooLargeError(message, "Reduce it with tail or grep first.")


class _ContentReader:
    """Reads every input of one question, and enforces the limits on their total size."""

    def __init__(self, env: Environment, encoding_name: str, max_budget_bytes: int) -> None:
        self._env = env
        self._encoding_name = encoding_name
        self._max_budget_bytes = max_budget_bytes
        self._text_byte_count = 0
        self._media_byte_count = 0

    def read_content(self, blocks: Iterator[bytes], name: str) -> Content:
        first_block = next(blocks)
        blocks = chain([first_block], blocks)
        if media_type := _detect_media_type(first_block):
            return media_type, self._read_media(blocks, name)
        return self.read_text(blocks, name, reject_binary=True)

    def read_text(self, blocks: Iterator[bytes], name: str, *, reject_binary: bool) -> TextReducer:
        content, decoder = TextReducer(self._max_budget_bytes, name), InputDecoder(self._encoding_name)
        try:
            for data in decoder.convert_to_utf8(self._limit_text_size(blocks, name)):
                if reject_binary and not content.input_byte_count and _is_binary(data[:_SAMPLE_BYTES]):
                    hint = "Convert it with zcat, strings or xxd, or if it is text, name its --encoding."
                    raise InputError(f"{name} is binary, not text.", hint)
                content.append_bytes(data)
        except UnicodeError as error:  # from a codec that bypasses the error handler, as utf-32 does with no BOM
            raise InputError(f"{name} cannot be read with --encoding {self._encoding_name}: {error}.") from error
        if decoder.invalid_byte_count:
            self._report_invalid_bytes(name, decoder)
        return content

    def _report_invalid_bytes(self, name: str, decoder: InputDecoder) -> None:
        from q.cli.notices import print_notice
        from q.core.text import format_count

        qualifier = "more than " if decoder.invalid_byte_count > MAX_COUNTED_BYTES else ""
        count_text = qualifier + format_count(min(decoder.invalid_byte_count, MAX_COUNTED_BYTES), "invalid byte")
        message = f"{name} has {count_text} for {decoder.encoding_name}, replaced with U+FFFD."
        print_notice(self._env, f"{message} If it has another encoding, use --encoding NAME.")

    def _read_media(self, blocks: Iterator[bytes], name: str) -> bytes:
        media_blocks = []
        for block in blocks:
            media_blocks.append(block)
            self._media_byte_count += len(block)
            if self._media_byte_count > MAX_MEDIA_BYTES:
                raise InputTooLargeError(
                    f"{name} is too large: a question's images and PDFs may total {MAX_MEDIA_BYTES >> 20} MB.",
                    "Shrink it, or attach fewer.",
                )
        return b"".join(media_blocks)

    def _limit_text_size(self, blocks: Iterator[bytes], name: str) -> Iterator[bytes]:
        has_earlier_text = self._text_byte_count > 0
        for block in blocks:
            self._text_byte_count += len(block)
            if self._text_byte_count > limits.MAX_INPUT_BYTES:
                raise _create_size_error(f"{_STDIN_NAME}, with its files," if has_earlier_text else name)
            yield block


def _detect_media_type(header: bytes) -> str | None:
    if header.startswith(b"RIFF"):
        header = header[:4] + header[8:12]  # skip the length field
    for signature, media_type in _MEDIA_TYPES_BY_SIGNATURE.items():
        if header.startswith(signature):
            return media_type
    return None


def _is_binary(sample: bytes) -> bool:
    """Return True if the decoded `sample` has a NUL or an invalid byte, and many control bytes.

    A log can have a stray NUL. About 10% of compressed data is control bytes, and other binaries have more.
    """
    sample = sample.replace("\ufffd".encode(), b"\xff")
    control_count = len(sample) - len(sample.translate(None, _CONTROL_BYTES))
    return (b"\0" in sample or b"\xff" in sample) and control_count > _MAX_CONTROL_RATIO * len(sample)
