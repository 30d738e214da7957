"""Secrets whose value is known: q's API keys and the values of secret environment variables."""

from __future__ import annotations

from binascii import b2a_base64
from collections.abc import Iterable, Iterator, Mapping

from q.redaction.decoded_views import Span, UnwrappedView
from q.redaction.names import METADATA_WORDS
from q.redaction.values import is_path

_SECRET_WORDS = {"KEY", "PASS", "PAT", "AUTH", "CREDENTIAL", "COOKIE"}
_SECRET_SUFFIXES = ("TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY")


def build_encoded_forms(variables: Mapping[str, str], known: Iterable[str]) -> set[str]:
    """Return each secret in `variables` and `known` in literal, URL-encoded, form-encoded and base64 form."""
    forms = set()
    for value in filter(_is_maskable, {candidate.strip() for candidate in (*_get_secret_values(variables), *known)}):
        data = value.encode(errors="replace")
        url_encoded = "".join(chr(byte) if byte < 128 else f"%{byte:02X}" for byte in data)
        forms |= {value, url_encoded, url_encoded.replace(" ", "+")}
        for shift in range(3):
            # The characters at each end also depend on the bytes beside the value.
            encoded = b2a_base64(bytes(shift) + data).decode()
            forms.add(encoded[(0, 2, 3)[shift] : (shift + len(data)) * 4 // 3])
    return {UnwrappedView(candidate).text for candidate in forms} - {""}


def find_known_values(forms: Iterable[str], view: UnwrappedView) -> Iterator[Span]:
    for form in forms:
        end = 0
        while (start := view.text.find(form, end)) >= 0:
            end = start + len(form)
            yield view.get_source_span((start, end))


def _get_secret_values(variables: Mapping[str, str]) -> Iterator[str]:
    for name, value in variables.items():
        if len(value) < 8:
            continue
        words = name.upper().replace("-", "_").split("_")
        secret_flags = [
            word.removesuffix("S") in _SECRET_WORDS or word.rstrip("S").endswith(_SECRET_SUFFIXES) for word in words
        ]
        has_qualifier = (
            any(secret_flags) and words[-1].lower() not in METADATA_WORDS and _is_alphanumeric_word(value)
        )  # API_KEY_2
        if (
            secret_flags[-1]
            or has_qualifier
            or name.endswith(("_PWD", "SSHPASS"))
            or name.startswith(("BW_SESSION", "OP_SESSION"))
        ):
            yield value
        elif "://" in value:
            yield value.partition("://")[2].partition("/")[0].rpartition("@")[0].partition(":")[2]


def _is_alphanumeric_word(value: str) -> bool:
    return any(map(str.isdigit, value)) and any(map(str.isalpha, value)) and " " not in value and "://" not in value


def _is_maskable(value: str) -> bool:
    """Return False for a `value` such as "postgres": masking every occurrence would corrupt ordinary text."""
    is_word = len(value) < 10 and value.isalpha() and value.islower()
    return len(value) >= 8 and not is_word and not is_path(value)
