"""The token formats of common services, which are recognised without context."""

from __future__ import annotations

import re
from collections.abc import Iterator

from q.redaction.decoded_views import Span, UnwrappedView, find_offsets
from q.redaction.values import looks_random

_MAX_TOKEN_LENGTH = 16_000
_TOKEN_BODY = r"[\w-]{20,}"
# A substring search finds the prefix, and the pattern matches the rest of the token.
_PATTERNS_BY_PREFIX = {
    "sk-": r"(?!ssh-|ecdsa-)(?=[\w-]{0,200}[A-Z0-9])[\w-]{20,}|(?:proj|ant)-[\w-]{20,}|[a-z]{32,}",
    "sk_": r"(?:live|test)_\w{16,}|[0-9a-f]{40,}",
    "rk_": r"(?:live|test)_\w{16,}",
    "gh": r"[pousr]_[A-Za-z0-9]{20,}",
    "gl": r"(?:pat|rt|dt|ptt)-[\w-]{20,}(?:\.[\w.-]*\w)?|(?:sa_|c_)[\w=]{32,}",
    "xox": r"[abceprs]-[\w-]{10,}",
    "xapp-": r"\d[\w-]{10,}",
    "AKIA": r"[A-Z0-9]{16}",
    "ASIA": r"[A-Z0-9]{16}",
    "AIza": r"[\w-]{30,}",
    "ya29.": r"[\w.-]{20,}",
    "SG.": r"[\w-]{16,100}+\.[\w-]{16,}",
    "eyJ": r"[\w-]{8,1000}+\.[\w-]{8,}+\.[\w-]*(?:\.[\w-]{16,}+){0,2}",  # a JWS, or a JWE
    "shp": r"(?:at|ss|ca|pa)_[A-Za-z0-9]{24,}",
    "sq0": r"(?:atp|csp)-[\w-]{22,}",
    "dapi": r"[0-9a-f]{32,}",
    "SK": r"[0-9a-f]{32}",
    "dp.": r"(?:pt|st|sa)\.[\w.-]{40,}",
    **dict.fromkeys(("IQoJb3JpZ2lu", "FwoGZXIvYXdz", "FQoGZXIvYXdz"), r"[A-Za-z0-9+/]{40,}=*"),  # AWS session tokens
    "1//0": r"[\w-]{30,}",  # a Google refresh token
    "md5": r"[0-9a-f]{32}",  # PostgreSQL password hashes
    "SCRAM-SHA-256$": r"[\w+/=:$]{40,}",
    "K10": r"[0-9a-f]{64}::\w+:\w+",  # a k3s node token
    "SWMTKN-": r"\d-[\w-]{20,}",
    "A3-": r"[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}",  # a 1Password secret key
    "pul-": r"[0-9a-f]{40}",
    "NRAK-": r"[A-Z0-9]{27}",
    "hvb.": _TOKEN_BODY,
    "xkeysib-": _TOKEN_BODY,
    "pypi-Ag": _TOKEN_BODY,
    "sntry": rf"[su]_{_TOKEN_BODY}",
    # A PEM file in base64, as Kubernetes holds it: "-----BEGIN", then "PRIVATE KEY" at any of three alignments.
    "LS0tLS1CRUdJTi": r"(?=.{0,16}(?:UFJJVkFURSBLRV|BSSVZBVEUgS0VZ|QUklWQVRFIEtFW))[A-Za-z0-9+/]{40,}=*",
    **dict.fromkeys(
        ("github_pat_", "GOCSPX-", "nvapi-", "dckr_pat_", "hvs.", "AGE-SECRET-KEY-", "tskey-", "PMAK-", "ATATT3"),
        _TOKEN_BODY,
    ),
    **dict.fromkeys(
        ("whsec_", "gsk_", "hf_", "npm_", "xai-", "pplx-", "dop_v1_", "lin_api_", "r8_", "sbp_", "ntn_", "rubygems_"),
        r"[A-Za-z0-9]{24,}",
    ),
}
_STANDARD_LENGTHS = {
    "gh": (40,),
    "github_pat_": (93,),
    "sk-": (51, 108, 164),
    "AIza": (39,),
    "npm_": (40,),
    "hf_": (37,),
}


_AWS_SECRET_KEY = r"(?<![\w+/])[A-Za-z0-9+/]{40}(?![\w+/=])"
_MAX_AWS_KEY_DISTANCE = 300


def find_tokens(view: UnwrappedView) -> Iterator[Span]:
    text = view.text
    for prefix in filter(text.__contains__, _PATTERNS_BY_PREFIX):
        consumed_end = 0
        for start in find_offsets(prefix, text):
            if start < consumed_end or " " in text[start : start + 12] or _is_inside_word(view, start):
                continue
            if end := _find_token_end(prefix, view, start):
                span = view.get_source_span((start, end))
                next_character = view.source[span[1] : span[1] + 1]
                if not (next_character.isascii() and next_character.isalnum()) or end == start + _MAX_TOKEN_LENGTH:
                    consumed_end = end
                    if not _is_example(text[start:end]):
                        yield span
                    if prefix in ("AKIA", "ASIA"):
                        yield from _find_aws_secret_keys(view.source, span)


def _is_example(token: str) -> bool:
    """Return True for documentation's stand-ins, such as `ghp_xxxxxxxxxxxxxxxxxxxx` and `xoxb-your-bot-token`."""
    return token.lower().endswith("x" * 12) or ("your" in token.lower() and not any(map(str.isdigit, token[12:])))


def _find_aws_secret_keys(text: str, key_id_span: Span) -> Iterator[Span]:
    """Yield the secret keys near an access key ID. They have no prefix, and `--output text` prints no names."""
    start = max(key_id_span[0] - _MAX_AWS_KEY_DISTANCE, 0)
    end = key_id_span[1] + _MAX_AWS_KEY_DISTANCE
    for key in re.compile(_AWS_SECRET_KEY).finditer(text, start, end + 1):
        if key.end() <= end and looks_random(key[0]):
            yield key.span()


def _find_token_end(prefix: str, view: UnwrappedView, start: int) -> int | None:
    """Return the end of the token at `start`. It crosses a line break only to match or reach a standard length."""
    pattern, text, body_start = re.compile(_PATTERNS_BY_PREFIX[prefix], re.A), view.text, start + len(prefix)
    if not (longest_match := pattern.match(text, body_start, start + _MAX_TOKEN_LENGTH)):
        return None
    candidate_ends = [*view.get_line_breaks((body_start, longest_match.end())), longest_match.end()]
    lengths = _STANDARD_LENGTHS.get(prefix, ())
    standard_ends = [end for end in candidate_ends if end - start in lengths and not text.startswith(("=", ":"), end)]
    return next(
        (match.end() for end in standard_ends or candidate_ends if (match := pattern.match(text, body_start, end))),
        None,
    )


def _is_inside_word(view: UnwrappedView, offset: int) -> bool:
    previous_character = view.text[offset - 1 : offset]
    return (
        previous_character.isascii()
        and previous_character.isalnum()
        and not view.get_line_breaks((offset - 1, offset + 1))
    )
