"""The search index: each saved session's distinct words, in a row that a search scans. No question updates it.

FTS5 is faster, but keeps deleted words until its whole index is rebuilt. Its `secure-delete` option needs SQLite 3.42,
and makes the table unreadable for earlier versions.
"""

from __future__ import annotations

import re
import sqlite3
import unicodedata
from contextlib import closing

from q.core.messages import MediaFile, ToolCall, ToolResult, Turn
from q.core.text import format_single_line, strip_control_sequences
from q.storage import turns

# Thai, Lao, Myanmar, Khmer, Hangul, kana and Han put no space after a word, so each character counts as one.
_UNSPACED_SCRIPTS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
_DIACRITIC_FOLDING = {**dict.fromkeys(range(0x300, 0x370)), **str.maketrans("øłđı‘’", "oldi''")}
_MIN_PREFIX_LENGTH = 3  # a shorter prefix would match most sessions
_MAX_GLOB_LENGTH = 100  # SQLite rejects a very long pattern
_SNIPPET_LEAD_LENGTH = 20  # characters before the match
_MAX_SNIPPET_LENGTH = 100


def update_index(database: sqlite3.Connection, max_count: int = -1) -> int:
    """Index up to `max_count` stale sessions, or all of them, and return their number."""
    rows = database.execute(
        "SELECT id, entry FROM conversations WHERE saved AND stale LIMIT ?", (max_count,)
    ).fetchall()
    for session_id, entry_id in rows:
        database.execute("DELETE FROM search_texts WHERE entry = ?", (entry_id,))
        entry_id, first_question = None, ""
        if history := turns.load_turns(database, session_id):
            distinct_words = dict.fromkeys(_fold_text(_extract_turn_text(history)).split())
            text = f" {_mark_tokens(' '.join(distinct_words))} "
            entry_id = database.execute("INSERT INTO search_texts (text) VALUES (?)", (text,)).lastrowid
            first_question = format_single_line(turns.get_question_text(history[0]) or _extract_turn_text(history[:1]))
        database.execute(
            "UPDATE conversations SET stale = 0, entry = ?, opening = ? WHERE id = ?",
            (entry_id, first_question, session_id),
        )
    return len(rows)


def build_match_query(search_text: str) -> tuple[str, list[str]]:
    """Return the SQL, and its parameters, that selects the index entries containing every word of `search_text`."""
    parameters = []
    for word in dict.fromkeys(_fold_text(search_text).split()):
        tokens = _mark_tokens(word).strip()
        is_prefix = len(word) >= _MIN_PREFIX_LENGTH and word[-_MIN_PREFIX_LENGTH:].isalnum()
        parameters += [
            "*{}*".format(re.sub(r"[*?\[]", r"[\g<0>]", tokens[:_MAX_GLOB_LENGTH])),
            f" {tokens}" if is_prefix else f" {tokens} ",
        ]
    # `instr` decides. GLOB rejects most rows first, several times faster. A chain of ANDs has a maximum depth.
    rejections = "WHEN NOT (text GLOB ? AND instr(text, ?)) THEN 0 " * (len(parameters) // 2)
    condition = f"CASE {rejections}ELSE 1 END" if parameters else "0"
    return f"SELECT entry FROM search_texts WHERE {condition}", parameters


def build_snippet(database: sqlite3.Connection, session_id: str, search_text: str) -> str:
    """Return the original text around the first word of `search_text` in the session, or "" if it is absent."""
    word = _fold_text(search_text).split()[0]
    query = "SELECT messages FROM turns WHERE conversation = ? ORDER BY id"
    with closing(database.execute(query, (session_id,))) as rows:
        for (stored_json,) in rows:
            text = _extract_turn_text([turns.parse_turn(stored_json)])
            if (offset := _find_word_offset(word, text)) is not None:
                start = max(offset - _SNIPPET_LEAD_LENGTH, 0)
                return "…" * (start > 0) + format_single_line(
                    text[start : offset + 2 * _MAX_SNIPPET_LENGTH], _MAX_SNIPPET_LENGTH
                )
    return ""


def _find_word_offset(word: str, text: str) -> int | None:
    """Return the offset in `text` at which the folded `word` starts, or None."""
    folded_text = _fold_text(text)
    word_boundary = r"(?<![a-z0-9])" if word[0].isascii() and word[0].isalnum() else ""
    if not (match := re.search(word_boundary + re.escape(word), folded_text)):
        return None
    if len(folded_text) == len(text):
        return match.start()
    from bisect import bisect_left

    return bisect_left(range(len(text)), match.start(), key=lambda end: len(_fold_text(text[:end])))


def _extract_turn_text(history: list[Turn]) -> str:
    return "\n".join(_extract_text(part) for turn in history for message in turn for part in message.parts)


def _extract_text(value: object) -> str:
    match value:
        case MediaFile():
            return value.name
        case ToolCall() | ToolResult():
            return f"{value.name} {_extract_text(value[2])}"
        case dict():
            return _extract_text(list(value.values()))
        case list():
            return " ".join(map(_extract_text, value))
    return strip_control_sequences(str(value))


def _fold_text(text: str) -> str:
    """Return `text` without case, diacritics or control sequences."""
    text = strip_control_sequences(text)
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", unicodedata.normalize("NFKD", text).casefold().translate(_DIACRITIC_FOLDING))


def _mark_tokens(text: str) -> str:
    """Return the folded `text` with spaces around each punctuation or unspaced character, and in title case.

    GLOB stops at every occurrence of its pattern's first letter. In title case, that is only at the start of a token.
    """
    pattern = r"[^a-z0-9 ]" if text.isascii() else rf"[^\w ]|[_{_UNSPACED_SCRIPTS}]"  # slow to compile
    return " ".join(re.split(f"({pattern})", text)).title()
