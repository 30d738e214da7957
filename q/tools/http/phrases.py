"""Phrases such as `deploy status for {service}`, matched in time linear in the question's length."""

from __future__ import annotations

import re

from q.tools.http.entry import InvalidEntryError

_CAPTURE = re.compile(r"\{([A-Za-z_][A-Za-z0-9_]*)\}")
_MAX_CAPTURES = 50


def could_match(phrase: str, folded_question: str) -> bool:
    """Return False if `folded_question` lacks a literal word of `phrase`. The first loop is the fast path."""
    for word in phrase.casefold().split():
        if word not in folded_question and not ("{" in word or word[-1] in ".!?"):
            return False
    literals = " ".join(_CAPTURE.split(_strip_final_punctuation(phrase))[::2])
    return all(word in folded_question for word in literals.casefold().split())


class Phrase:
    def __init__(self, phrase: str) -> None:
        parts = _CAPTURE.split(_strip_final_punctuation(phrase) or phrase.strip())
        self._literals, self.capture_names = parts[::2], parts[1::2]
        if len(set(self.capture_names)) < len(self.capture_names):
            raise InvalidEntryError("a name is captured twice")
        if len(self.capture_names) > _MAX_CAPTURES:
            raise InvalidEntryError(f"it has more than {_MAX_CAPTURES} captures")

    def match_question(self, question: str) -> dict[str, str] | None:
        """Return the shortest captures with which the phrase covers all of `question`, or None."""
        prefix, *delimiters = map(_compile_literal, self._literals)  # each capture is followed by its delimiter
        question_end = len(_strip_final_punctuation(question))
        # If a capture fails from one offset, it fails from every later offset on the same line.
        failed_offsets = [range(0)] * len(delimiters)

        def match_captures(index: int, start: int) -> list[str] | None:
            if index == len(delimiters):
                return [] if start >= question_end else None
            if start in failed_offsets[index]:
                return None
            line = re.compile(r"[^\n\r\u2028\u2029]*").match(question, start)
            line_end = line.end() if line else start
            ends_phrase = index == len(delimiters) - 1 and not self._literals[-1]
            offset = max(start + 1, question_end if ends_phrase else 0)
            while offset <= line_end:
                delimiter = delimiters[index].search(question, offset)
                if not delimiter or delimiter.start() > line_end:
                    break
                if (later_values := match_captures(index + 1, delimiter.end())) is not None:
                    return [question[start : delimiter.start()], *later_values]
                offset = delimiter.start() + 1
            failed_offsets[index] = range(start, line_end + 1)
            return None

        prefix_match = prefix.match(question)
        values = match_captures(0, prefix_match.end()) if prefix_match else None
        return None if values is None else dict(zip(self.capture_names, values, strict=True))


def _strip_final_punctuation(text: str) -> str:
    return text.strip().rstrip(".!? \t\r\n")


def _compile_literal(literal: str) -> re.Pattern[str]:
    """Return a regex for `literal` that ignores case and the length of whitespace runs."""
    return re.compile(r"(?<!\s)\s++".join(map(re.escape, re.split(r"\s+", literal))), re.I)
