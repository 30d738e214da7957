"""Run every detector on a text and on its decoded views, and replace the spans that they return with `MASK`.

Every request is redacted, so a parser is imported, and a pattern compiled, only if the text contains its trigger.
"""

from __future__ import annotations

import re

from q.core.text import MASK
from q.redaction.command_syntax import find_commands
from q.redaction.context_patterns import find_context_secrets
from q.redaction.decoded_views import UnescapedView, UnwrappedView
from q.redaction.known_values import build_encoded_forms, find_known_values
from q.redaction.token_patterns import find_tokens
from q.redaction.triggers import TriggerIndex
from q.redaction.values import clear_caches, looks_random

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping

    from q.redaction.decoded_views import Span

_MAX_CACHED_LENGTH, _MAX_CACHED_TEXTS = 200, 4096
_MAX_ENCODING_DEPTH = 3  # a URL in JSON in JSON
_MAX_BASE64_DEPTH = 2  # a Docker configuration in a Kubernetes Secret
_HINT_TRIGGERS = ("op read", "rand -", "connect(", "connection(", "pdo(")  # the hints that need no sensitive name
_HEX_DIGITS = "0123456789abcdef"
_DIGEST_LENGTHS = (32, 40, 64)
_NEXT_LINE_WORD = r"""\\?\r?\n[ \t]*+([\w+/.-]{4,}+=*+)(?![^\s\\"',;)])"""


class Redactor:
    """A callable that masks secrets in text. `redaction_count` is the number of masks that it has inserted."""

    def __init__(self, variables: Mapping[str, str], known: Iterable[str] = ()) -> None:
        self._known_forms = build_encoded_forms(variables, known)
        self._clean_texts = {""}  # the keys and short values of JSON repeat, and each search has a fixed cost
        self.redaction_count = 0

    def __call__(self, text: str) -> str:
        if text in self._clean_texts:
            return text
        original_text, initial_mask_count = text, text.count(MASK)
        views, indexes = _index_views(text)
        for find_spans in self._list_stages(_MAX_BASE64_DEPTH):
            spans = list(find_spans(indexes[-1]))
            for view, index in reversed(list(zip(views, indexes, strict=False))):
                spans = [*map(view.get_source_span, spans), *find_spans(index)]
            if spans:
                text = MASK.join(_split_at_spans(text, sorted(spans)))
                views, indexes = _index_views(text)
        clear_caches()
        if text == original_text and len(text) <= _MAX_CACHED_LENGTH and len(self._clean_texts) < _MAX_CACHED_TEXTS:
            self._clean_texts.add(text)
        self.redaction_count += max(text.count(MASK) - initial_mask_count, 0)
        return text

    def _list_stages(self, base64_depth: int) -> tuple[Callable[[TriggerIndex], Iterable[Span]], ...]:
        """Return the detectors, most precise first: those know where a secret ends, and the later ones skip masks."""
        return (
            lambda index: self._find_delimited_secrets(index, base64_depth),
            find_context_secrets,
            _find_argument_secrets,
            _find_assigned_secrets,
            _find_hinted_secrets,
        )

    def _find_delimited_secrets(self, index: TriggerIndex, base64_depth: int) -> Iterator[Span]:
        """Yield the spans that a value, a format or a structure delimits. A mask would misalign a table's columns."""
        text, view = index.text, UnwrappedView(index.text)
        yield from find_known_values(self._known_forms, view)
        yield from find_tokens(view)
        if "-----" in text or "Private-Lines: " in text:
            from q.redaction.private_keys import find_private_keys

            yield from find_private_keys(text)
        if index.has_name_outside_prose or index.marker_lines:
            from q.redaction.documents import find_document_secrets
            from q.redaction.tables import find_table_secrets

            yield from find_document_secrets(index)
            yield from find_table_secrets(index)
        if base64_depth and (index.long_runs or "get secret" in text):
            from q.redaction.base64_text import find_encoded_secrets

            yield from find_encoded_secrets(index, lambda decoded: self._find_all_spans(decoded, base64_depth - 1))

    def _find_all_spans(self, text: str, base64_depth: int) -> list[Span]:
        index = TriggerIndex(text)
        return [span for find_spans in self._list_stages(base64_depth) for span in find_spans(index)]


def _find_argument_secrets(index: TriggerIndex) -> Iterator[Span]:
    if (commands := find_commands(index.text)) or index.name_lines:
        from q.redaction.arguments import find_argument_secrets

        yield from find_argument_secrets(index, commands)


def _find_assigned_secrets(index: TriggerIndex) -> Iterator[Span]:
    if index.has_name_outside_prose:
        from q.redaction.assignments import find_assigned_secrets

        yield from find_assigned_secrets(index)


def _find_hinted_secrets(index: TriggerIndex) -> Iterator[Span]:
    if '" "' in index.text or (index.name_lines and "\n" in index.text):
        from q.redaction.credential_files import find_credential_file_secrets

        yield from find_credential_file_secrets(index)
    if index.name_lines or index.long_runs or any(map(index.folded_text.__contains__, _HINT_TRIGGERS)):
        from q.redaction.name_hints import find_hinted_secrets

        yield from find_hinted_secrets(index)


def _index_views(text: str) -> tuple[list[UnescapedView], list[TriggerIndex]]:
    """Return the views of `text`, and the trigger indexes of `text` and of each view."""
    views = _build_unescaped_views(text)
    return views, [TriggerIndex(text), *(TriggerIndex(view.text) for view in views)]


def _build_unescaped_views(text: str) -> list[UnescapedView]:
    """Return one view for each layer of escaping in `text`, outermost first."""
    views: list[UnescapedView] = []
    while len(views) < _MAX_ENCODING_DEPTH and (view := UnescapedView(text)).has_escapes:
        views.append(view)
        text = view.text
    return views


def _split_at_spans(text: str, spans: list[Span]) -> Iterator[str]:
    """Yield the parts of `text` outside the sorted `spans`. Overlapping spans are merged."""
    offset = 0
    for index, (start, end) in enumerate(spans):
        if start >= offset:
            yield text[offset:start]
        next_start = spans[index + 1][0] if index + 1 < len(spans) else len(text)
        offset = _find_wrapped_end(text, start, max(offset, end), next_start)
    yield text[offset:]


def _find_wrapped_end(text: str, start: int, end: int, max_end: int) -> int:
    """Return `end`, extended over the following lines onto which the secret `text[start:end]` was wrapped."""
    while text[end : end + 1] in ("\\", "\r", "\n") and (word := re.compile(_NEXT_LINE_WORD).match(text, end)):
        if word.end() > max_end or not _is_continuation(
            text[max(start, end - 200) : end], word[1], text[end : end + 99]
        ):
            break
        end = word.end()
    return end


def _is_continuation(secret: str, word: str, following_text: str) -> bool:
    """Return True if `word`, the first word of `following_text`, is the remainder of `secret`."""
    secret, following_text = UnwrappedView(secret).text, UnwrappedView(following_text).text
    digit_count = len(secret) - len(secret.rstrip(_HEX_DIGITS))
    following_digit_count = len(following_text) - len(following_text.lstrip(_HEX_DIGITS))
    if digit_count >= 8 and not word.strip(_HEX_DIGITS):
        is_short_hash = digit_count in _DIGEST_LENGTHS and following_digit_count <= 8
        total_lengths = (digit_count + following_digit_count, digit_count + len(word))
        return not is_short_hash and any(length in _DIGEST_LENGTHS for length in total_lengths)
    return len(secret) >= 12 and looks_random(word)
