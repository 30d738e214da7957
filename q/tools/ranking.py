"""Ranks tools by relevance to a question, with BM25 over their names, descriptions and patterns."""

from __future__ import annotations

import math
import re
from functools import cache, lru_cache

_MAX_QUERY_TERMS = 64
_MAX_QUERY_CHARACTERS = 20_000
_MAX_CACHED_TERMS = 256
_BM25_K1, _BM25_B = 1.2, 0.75
_SYNONYM_WEIGHT = 0.7
_FIRST_CJK_CHARACTER = "\u2e80"
_ASCII_WORD = r"[^\W_]+"
_WORD = rf"[\u2e80-\ud7ff]|{_ASCII_WORD}"  # CJK text has no spaces, so each character is a word
_SUFFIX = re.compile(
    r"(?<=\w{3})(?:(?<=([bgmnprt]))\1(?:ed|ing)|ments?|ations?|ings?|ie[sd]|e[sd]|(?<!s)s|e|y)$"
    r"|(?<=\w{5})(?:[ai]ble|[ai]bilit(?:y|ies))$"
)
_PUNCTUATION_TO_SPACE = str.maketrans(dict.fromkeys("\t\n!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~", " "))
_STOP_WORDS = frozenset(
    "a about am an and any anyone are as at be been by can did do does for from had has have how i in into is it its"  # noqa: SIM905
    " me my of on or our please s still tell that the their there this to up was we were what when where which who why"
    " with you".split()
)
# Words that people use, and the words that APIs use for the same thing. A term's best match counts, once.
_SYNONYMS = {
    "add file give invite make new open post register save start submit upload write": "create add",
    "change close edit mark modify move rename reopen set": "update",
    "cancel clear destroy drop erase remove revoke rid": "delete remove",
    "abort halt kill shut terminate": "stop cancel",
    "find look lookup": "search",
    "newest recent": "latest",
    "retry restart": "rerun",
    "diff difference ahead behind": "compare",
    "bug ticket": "issue",
    "pr prs": "pull",
    "mr mrs": "merge",
    "ci pipeline": "workflow build",
    "repository": "repo",
    "organization organisation company": "org",
    "account anybody people person profile somebody someone staff": "user member",
    "belong": "member",
    "access permission": "collaborator role",
    "logged login signed": "authenticated",
    "reply": "comment",
    "buyer client": "customer",
    "purchase": "order",
    "bill": "invoice",
    "cost": "price",
    "stock": "inventory",
    "picture photo": "image",
    "config configuration preference": "setting",
}


class SearchIndex:
    def __init__(self, documents: list[str]) -> None:
        # Tokenizing every document would cost more than the rest of a question; counting substrings does not.
        self._texts = [f" {document.casefold().translate(_PUNCTUATION_TO_SPACE)} " for document in documents]
        mean_length = sum(map(len, self._texts)) / max(len(self._texts), 1)
        self._saturations = [_BM25_K1 * (1 - _BM25_B + _BM25_B * len(text) / mean_length) for text in self._texts]
        self._score_term = lru_cache(_MAX_CACHED_TERMS)(self._compute_term_scores)

    def score_documents(self, query: str) -> dict[int, float]:
        """Return the score of each document that shares a term with `query`, by its index."""
        scores: dict[int, float] = {}
        for stem in _extract_stems(query):
            for index, score in self._score_term(stem).items():
                scores[index] = scores.get(index, 0) + score
        return scores

    def _compute_term_scores(self, stem: str) -> dict[int, float]:
        scores = self._compute_bm25_scores(stem)
        for synonym in _get_synonym_stems().get(stem, ()):
            for index, score in self._compute_bm25_scores(synonym).items():
                scores[index] = max(scores.get(index, 0), _SYNONYM_WEIGHT * score)
        return scores

    def _compute_bm25_scores(self, stem: str) -> dict[int, float]:
        term = _build_search_term(stem)
        counts = {index: text.count(term) for index, text in enumerate(self._texts) if term in text}
        inverse_frequency = math.log(1 + (len(self._texts) - len(counts) + 0.5) / (len(counts) + 0.5))
        return {
            index: inverse_frequency * count / (count + self._saturations[index]) for index, count in counts.items()
        }


def rank_documents(documents: list[str], query: str) -> list[int]:
    """Return the indexes of `documents`, most relevant to `query` first. Ties keep their order."""
    scores = SearchIndex(documents).score_documents(query)
    return sorted(range(len(documents)), key=lambda index: -scores.get(index, 0))


@cache
def _get_synonym_stems() -> dict[str, list[str]]:
    return {stem: _extract_stems(terms) for words, terms in _SYNONYMS.items() for stem in _extract_stems(words)}


def _extract_stems(query: str) -> list[str]:
    pattern = _ASCII_WORD if query.isascii() else _WORD  # the CJK range takes 2 ms to compile
    words = (word for word in re.findall(pattern, query[:_MAX_QUERY_CHARACTERS].casefold()) if word not in _STOP_WORDS)
    return list(dict.fromkeys(_SUFFIX.sub("", word) for word in words))[:_MAX_QUERY_TERMS]


def _build_search_term(stem: str) -> str:
    """Return the substring to count. A short or numeric stem matches a whole word, and any other a word's prefix."""
    if stem >= _FIRST_CJK_CHARACTER:
        return stem
    return f" {stem} " if len(stem) < 3 or stem[-1].isdigit() else f" {stem}"
