"""Parses, validates and matches one item of a tool's `match` list."""

from __future__ import annotations

import re

from q.core.text import format_single_line
from q.tools.http import phrases
from q.tools.http.entry import InvalidEntryError, ToolEntry, matches_choice

PATTERN_TIMEOUT_SECONDS = 0.25


def parse_pattern(text: str) -> ToolEntry:
    """Return the match item for `text`: a regex if it has the form /source/flags, and otherwise a phrase."""
    regex_literal = text.startswith("/") and re.fullmatch(r"(?s)/(.+)/([A-Za-z]*)", text)
    if not regex_literal:
        return {"pattern": text, "kind": "phrase"}
    flags = "".join(sorted(set(regex_literal[2]) - set("igu")))
    return {"pattern": regex_literal[1], "kind": "regex", **({"flags": flags} if flags else {})}


def could_match(raw_match: ToolEntry, folded_question: str) -> bool:
    """Return False if `raw_match` cannot match. This prefilter runs on every pattern for every question."""
    pattern = raw_match["pattern"]
    if not matches_choice(raw_match.get("kind"), "regex"):
        if not pattern.startswith("/") or (parsed_match := parse_pattern(pattern))["kind"] == "phrase":
            return phrases.could_match(pattern, folded_question)
        pattern = parsed_match["pattern"]
    from q.tools.http import javascript_regex

    return javascript_regex.could_match(pattern, folded_question)


class Pattern:
    """A phrase or a regex. The constructor raises InvalidEntryError if `match` is malformed."""

    def __init__(self, match: ToolEntry) -> None:
        self._text, self._renames = match["pattern"], match.get("input", {})
        match = parse_pattern(self._text) if match["kind"] == "phrase" else match
        self._phrase = None
        try:
            if match["kind"] == "phrase":
                self._phrase = phrases.Phrase(self._text)
                self._capture_names = self._phrase.capture_names
                return
            from q.tools.http.javascript_regex import TranslatedRegex

            if unknown_flags := set(match.get("flags", "")) - set("igums"):
                raise InvalidEntryError(f"the flag {min(unknown_flags)} is not one of i, g, u, m and s")
            self._regex = TranslatedRegex(match["pattern"], match.get("flags", ""))
            self._capture_names = [name for name, _ in self._regex.named_groups]
        except InvalidEntryError as error:
            raise self._create_error(f"does not compile: {error}") from error

    @property
    def input_names(self) -> set[str]:
        """The inputs that a match can fill."""
        renamed = (input_name for name, input_name in self._renames.items() if name in self._capture_names)
        return {*self._capture_names, *renamed}

    def match_question(self, question: str, timeout_seconds: float = PATTERN_TIMEOUT_SECONDS) -> dict[str, str] | None:
        """Return the captured inputs, or None if `question` does not match."""
        if self._phrase:
            captures = self._phrase.match_question(question)
        else:
            captures = self._search_regex(question, timeout_seconds)
        if captures is None:
            return None
        captures = {name: value.strip() for name, value in captures.items()}
        return captures | {input_name: captures[name] for name, input_name in self._renames.items() if name in captures}

    def check_compilation(self) -> None:
        """Raise InvalidEntryError for an error that only the engine detects, such as an unknown \\p{...} property."""
        if not self._phrase:
            self._search_regex("", PATTERN_TIMEOUT_SECONDS)

    def _search_regex(self, question: str, timeout_seconds: float) -> dict[str, str] | None:
        import regex

        try:
            match = regex.search(self._regex.source, question, regex.I | regex.V0, timeout=timeout_seconds)
        except regex.error as error:
            raise self._create_error(f"does not compile: {error}") from error
        except (TimeoutError, MemoryError) as error:
            raise self._create_error("backtracks too much, and timed out") from error
        if not match:
            return None
        return {name: match[number] for name, number in self._regex.named_groups if match[number] is not None}

    def _create_error(self, reason: str) -> InvalidEntryError:
        return InvalidEntryError(f"the pattern `{format_single_line(self._text, 80)}` {reason}")
