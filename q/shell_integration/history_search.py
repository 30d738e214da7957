"""Offline search of a shell's recent commands, their output and its history file. Stores nothing."""

from __future__ import annotations

import os
import re
from itertools import islice

from q.core.text import normalize_output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from q.core.environment import Environment
    from q.shell_integration.command_history import CommandHistory
    from q.shell_integration.command_record import CommandRecord

MAX_HISTORY_FILE_BYTES = 32 << 20  # only the end of a larger file is searched
_MAX_RANKED_COUNT = 500  # of the newest matches in the history file
_MAX_OUTPUT_CONTEXT_BYTES = 2000
_SAMPLE_LENGTH, _SAMPLE_STRIDE = 4096, 65_536
_ZSH_META = b"\x83"  # zsh writes some bytes as this, followed by the byte XOR 32


class SearchMatch:
    """`record` and `index` are set for a recent command. `output_line` is set if a word is only in its output."""

    def __init__(
        self, command: str, record: CommandRecord | None = None, index: int = 0, output_line: str = ""
    ) -> None:
        self.command = command
        self.record = record
        self.index = index
        self.output_line = output_line


def search_history(query: str, history: CommandHistory | None, env: Environment) -> list[SearchMatch]:
    """Return the commands that contain every word of `query`, best first. If none does, one word may be missing."""
    words = list(dict.fromkeys(query.lower().split()))
    records = history.list_commands() if history else []
    outputs = [(history and history.get_raw_output(record)) or b"" for record in records]
    history_file = _HistoryFile(_read_history_file(env))
    matches = _find_matches(words, records, outputs, history_file)
    if not matches and 2 < len(words) <= 8:
        subsets = (words[:index] + words[index + 1 :] for index in range(len(words)))
        matches = [match for subset in subsets for match in _find_matches(subset, records, outputs, history_file)]
    unique_matches: dict[str, SearchMatch] = {}
    for match in matches:
        unique_matches.setdefault(match.command, match)
    word_patterns = [re.compile(rf"(?<!\w){re.escape(word)}(?!\w)") for word in words]

    def compute_rank(match: SearchMatch) -> tuple[int, ...]:
        """Whole words in the command come first. The sort is stable, so newer commands win ties."""
        command = match.command.lower()
        return -sum(word in command for word in words), -sum(bool(pattern.search(command)) for pattern in word_patterns)

    return sorted(unique_matches.values(), key=compute_rank)


def _find_matches(
    words: list[str], records: list[CommandRecord], outputs: list[bytes], history_file: _HistoryFile
) -> list[SearchMatch]:
    return [*_search_records(words, records, outputs), *islice(_search_file(words, history_file), _MAX_RANKED_COUNT)]


def _search_records(words: list[str], records: list[CommandRecord], outputs: list[bytes]) -> Iterator[SearchMatch]:
    for index, (record, output) in enumerate(zip(records, outputs, strict=True), 1):
        output_words = [word for word in words if word not in record.command.lower()]
        searched_output = _fold_case(output, output_words) if output_words else b""
        offsets = [searched_output.find(os.fsencode(word)) for word in output_words]
        if all(offset >= 0 for offset in offsets):
            line = _get_line_at(output, offsets[0]) if offsets else ""
            yield SearchMatch(record.command, record, index, line)


def _fold_case(output: bytes, words: list[str]) -> bytes:
    """Lowercase `output`. Decoding is slow, so it is done only for words that need it."""
    if all(word.isascii() for word in words):
        return output.lower()
    return os.fsencode(os.fsdecode(output).lower())


def _get_line_at(output: bytes, offset: int) -> str:
    """Return the line at `offset`, or "" if it is so long that cutting it could split a secret."""
    start, end = output.rfind(b"\n", 0, offset) + 1, output.find(b"\n", offset) + 1 or len(output)
    return normalize_output(output[start:end]).strip() if end - start <= _MAX_OUTPUT_CONTEXT_BYTES else ""


class _HistoryFile:
    """The text of a history file, one entry in each line. NUL stands for a line break inside an entry."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._lowercase_text = text.replace("İ", "i").lower()  # Offsets must agree, and only İ would change its length.

    def find_lines(self, words: list[str]) -> Iterator[str]:
        """Yield the lines that contain all of `words`, newest first. Only those with the rarest word are visited."""
        words, text = [word.replace("İ".lower(), "i") for word in words], self._lowercase_text
        rarest_word, start = min(words, key=self._estimate_frequency), len(text)
        while (offset := text.rfind(rarest_word, 0, start)) >= 0:
            start, end = text.rfind("\n", 0, offset) + 1, text.find("\n", offset) % (len(text) + 1)
            if all(map(text[start:end].__contains__, words)):
                yield self._text[start:end]

    def _estimate_frequency(self, word: str) -> tuple[int, int]:
        """Return the count of `word` in evenly spaced samples. Of two absent words, the longer is found faster."""
        text = self._lowercase_text
        starts = range(0, len(text), _SAMPLE_STRIDE)
        return sum(text.count(word, start, start + _SAMPLE_LENGTH) for start in starts), -len(word)


def _search_file(words: list[str], history_file: _HistoryFile) -> Iterator[SearchMatch]:
    for line in history_file.find_lines(words):
        command = re.sub(r"^: \d+:\d+;", "", line).replace("\0", "\n")
        is_excluded = command.startswith(" ") or re.fullmatch(r"(?s)#\d+|i?q history search .*", command)
        if not is_excluded and all(word in command.lower() for word in words):
            yield SearchMatch(command)


def _read_history_file(env: Environment) -> str:
    """Return the text for a `_HistoryFile`, with zsh's timestamps."""
    is_zsh = (env.get_variable("Q_SHELL") or os.path.basename(env.get_variable("SHELL"))) == "zsh"
    default_path = os.path.join(env.home_directory, ".zsh_history" if is_zsh else ".bash_history")
    path = os.path.join(env.cwd, env.get_variable("Q_SHELL_HISTFILE") or env.get_variable("HISTFILE") or default_path)
    if not os.path.isfile(path):
        return ""
    with open(path, "rb") as file:
        if (excess_bytes := os.fstat(file.fileno()).st_size - MAX_HISTORY_FILE_BYTES) > 0:
            file.seek(excess_bytes)
            file.readline()
        content = file.read()
    if is_zsh:
        first_chunk, *chunks = content.replace(b"\\\n", b"\0").split(_ZSH_META)
        content = b"".join([first_chunk, *(bytes([chunk[0] ^ 32]) + chunk[1:] for chunk in chunks if chunk)])
    return content.decode(errors="replace")
