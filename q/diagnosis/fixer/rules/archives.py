"""A wrong option or program for an archive, whose format is detected from its signature rather than its name."""

from __future__ import annotations

from q.diagnosis.files import read_file_prefix
from q.diagnosis.fixer.failure import Diagnosis, Failure
from q.shell_integration.shell_parser import SimpleCommand, Word

_SIGNATURES = {"gzip": b"\x1f\x8b", "bzip2": b"BZh", "xz": b"\xfd7zXZ\0", "zstd": b"\x28\xb5\x2f\xfd", "zip": b"PK\3\4"}
# The programs that read each format. The first one extracts it.
_PROGRAMS_BY_FORMAT = {
    "gzip": ("gunzip", "gzip", "zcat"),
    "bzip2": ("bunzip2", "bzip2"),
    "xz": ("unxz", "xz"),
    "zstd": ("unzstd", "zstd"),
    "zip": ("unzip",),
}
_TAR_LETTER_BY_FORMAT = {"gzip": "z", "bzip2": "j", "xz": "J"}
_TAR_LETTER_BY_LONG_OPTION = {"--gzip": "z", "--gunzip": "z", "--bzip2": "j", "--xz": "J"}
_TAR_LETTERS = set("cxtvzjJafpkhmO")


class _Archive:
    """An operand that names an existing archive."""

    def __init__(self, word: Word, format_name: str) -> None:
        self.word = word
        self.format_name = format_name


def diagnose_command(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    if not all(word.typed for word in command.words):
        return None
    archive = _find_archive(command)
    if command.program_name == "tar":
        return _diagnose_tar(failure, command, archive)
    return _diagnose_decompressor(failure, command, archive) if archive else None


def _find_archive(command: SimpleCommand) -> _Archive | None:
    for word in command.operand_words:
        header = read_file_prefix(command.resolve_path(word.text), 512)
        if header[257:262] == b"ustar":
            return _Archive(word, "tar")
        for format_name, signature in _SIGNATURES.items():
            if header.startswith(signature):
                return _Archive(word, format_name)
    return None


def _diagnose_decompressor(failure: Failure, command: SimpleCommand, archive: _Archive) -> Diagnosis | None:
    is_extracting = command.program_name.startswith(("un", "gun", "bun")) or command.has_argument("d", "--decompress")
    if not is_extracting or len(command.operand_words) > 1 or command.has_argument("lct"):
        return None
    if command.program_name in _PROGRAMS_BY_FORMAT.get(archive.format_name, ()):
        return None
    has_tar_name = ".tar." in archive.word.text or archive.word.text.endswith((".tgz", ".txz"))
    if archive.format_name == "tar" or (archive.format_name != "zip" and has_tar_name):
        return _replace_program(failure, command, archive, "tar -xf")
    return _replace_program(failure, command, archive, _PROGRAMS_BY_FORMAT[archive.format_name][0])


def _replace_program(failure: Failure, command: SimpleCommand, archive: _Archive, invocation: str) -> Diagnosis | None:
    program = invocation.split()[0]
    if not failure.is_runnable(program):
        return None
    cause = f"{archive.word.text} is a {archive.format_name} file, which needs {program}."
    replacement = f"{invocation} {archive.word.raw}"
    return failure.replace_span(cause, command.words[0].start, command.words[-1].end, replacement)


def _diagnose_tar(failure: Failure, command: SimpleCommand, archive: _Archive | None) -> Diagnosis | None:
    clusters = _find_option_clusters(command)
    if diagnosis := _move_file_option(failure, clusters, archive):
        return diagnosis
    if not archive:
        return None
    if not _has_letter(clusters, "xt") and not command.has_argument("", "--extract", "--list"):
        return _add_extract_option(failure, command, clusters, archive)
    is_extracting = _has_letter(clusters, "x")
    if _is_compressed_plain_file(failure, archive):
        decompressor = _PROGRAMS_BY_FORMAT[archive.format_name][0]
        return _replace_program(failure, command, archive, decompressor) if is_extracting else None
    if archive.format_name == "zip":
        if any(word not in clusters and word is not archive.word for word in command.words[1:]):
            return None
        return _replace_program(failure, command, archive, "unzip" if is_extracting else "unzip -l")
    return _add_file_option(failure, command, clusters, archive) or _correct_compression_option(
        failure, command, clusters, archive
    )


def _find_option_clusters(command: SimpleCommand) -> list[Word]:
    """Return tar's clusters of short options. Its first argument is one even without a dash."""
    return [
        word
        for word in command.words[1:]
        if (word.raw[0] == "-" or word is command.words[1]) and set(word.raw.removeprefix("-")) <= _TAR_LETTERS
    ]


def _has_letter(clusters: list[Word], letters: str) -> bool:
    return any(letter in cluster.raw for cluster in clusters for letter in letters)


def _is_compressed_plain_file(failure: Failure, archive: _Archive) -> bool:
    is_compressed = archive.format_name not in ("tar", "zip")
    has_tar_name = ".t" in archive.word.text
    return is_compressed and not has_tar_name and failure.output_contains("does not look like a tar archive")


def _move_file_option(failure: Failure, clusters: list[Word], archive: _Archive | None) -> Diagnosis | None:
    cluster = next((word for word in clusters if word.raw[0] == "-" and "f" in word.raw[:-1]), None)
    if not cluster:
        return None
    cause = "tar takes what follows f as the archive's name, so f has to come last."
    if archive and _has_letter(clusters, "c"):
        return Diagnosis(f"{cause} No fix is guessed for a command that overwrites {archive.word.text}.")
    letters = cluster.raw.replace("f", "")
    if archive:
        letters = _replace_compression_letter(letters, archive)
    return failure.replace_span(cause, cluster.start, cluster.end, f"{letters}f")


def _add_extract_option(
    failure: Failure, command: SimpleCommand, clusters: list[Word], archive: _Archive
) -> Diagnosis | None:
    cause = "tar was given no operation; x extracts."
    if command.words[1:] == [archive.word]:
        return failure.replace_span(cause, archive.word.start, archive.word.start, "-xf ")
    if clusters and failure.output_contains("must specify one of") and archive.word is command.operand_words[-1]:
        offset = clusters[0].start + clusters[0].raw.startswith("-")
        return failure.replace_span(cause, offset, offset, "x")
    return None


def _add_file_option(
    failure: Failure, command: SimpleCommand, clusters: list[Word], archive: _Archive
) -> Diagnosis | None:
    previous_word = command.words[command.words.index(archive.word) - 1]
    if _has_letter(clusters, "f") or command.has_argument("", "--file") or previous_word not in clusters:
        return None
    cause = "tar needs f before the archive's name."
    letters = _replace_compression_letter(previous_word.raw, archive)
    return failure.replace_span(cause, previous_word.start, previous_word.end, f"{letters}f")


def _correct_compression_option(
    failure: Failure, command: SimpleCommand, clusters: list[Word], archive: _Archive
) -> Diagnosis | None:
    compression = "not compressed" if archive.format_name == "tar" else f"compressed with {archive.format_name}"
    cause = f"{archive.word.text} is {compression}."
    for word in command.words[1:]:
        if word in clusters and (corrected := _replace_compression_letter(word.raw, archive)) not in (word.raw, "-"):
            return failure.replace_span(cause, word.start, word.end, corrected)
        is_single_option = word in clusters and len(word.raw) == 2
        letter = word.raw[1] if is_single_option else _TAR_LETTER_BY_LONG_OPTION.get(word.raw, "")
        if _replace_compression_letter(letter, archive) != letter:
            return failure.replace_span(cause, word.start - 1, word.end, "")
    return None


def _replace_compression_letter(letters: str, archive: _Archive) -> str:
    """Return `letters` with the compression option for `archive`. If it has none, tar detects the format."""
    expected_letter = _TAR_LETTER_BY_FORMAT.get(archive.format_name, "")
    return "".join(expected_letter if letter in "zjJ" else letter for letter in letters)
