"""Classify the name of a variable, field, column or option by the kind of value that it holds."""

from __future__ import annotations

import re
from enum import IntEnum
from functools import lru_cache


class Sensitivity(IntEnum):
    """How strongly a name implies a secret. A higher level needs less evidence from the value."""

    NONE = 0
    HINT = 1  # `key`, `session`: only a random string is a secret
    TOKEN = 2  # `token`, `auth`: a value that is not a word or an identifier is a secret
    SECRET = 3  # `secret`: an assigned literal is a secret, unless it is the name of one
    PASSWORD = 4  # `password`, `api_key`: any literal is a secret


def _split_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_MAX_CACHED_NAMES = 4096
# Every sensitive name contains one of these substrings, in lowercase.
NAME_TRIGGERS = _split_set(
    "pass pw secret token auth key cred psk salt pepper _pat appid session sessid cookie phrase bearer jwt otp hmac"
    " _code codes licen encrypt"
)
# A name that ends with one of these describes a secret, or holds something else.
METADATA_WORDS = _split_set(
    "id ids uid uuid guid name names file files filename path paths dir directory sock socket url uri arn user username"
    " host hostname type kind ref hash sha digest checksum fingerprint thumbprint etag commit revision version"
    " length size count ttl expiry expires expiration at date time timeout age lifetime policy algorithm alg method"
    " format mode header field label prefix suffix pattern regex env var variable command cmd provider endpoint"
    " issuer audience scope email account accessor hint public pub cert certificate crt ca nonce integrity cursor"
    " description error message address namespace region bucket image tag domain sid serial stdin class encryption"
)
# A name may end with these after the word that classifies it, as in DB_PASSWORD_PROD and SecretString.
_QUALIFIERS = _split_set(
    "prod production dev development staging stage test live local old new current previous b base hex v value plain"
    " plaintext text string binary raw data material primary secondary confirmation ro rw wo in"
)
_PASSWORD_SUFFIXES = ("password", "passwd", "passphrase", "passcode", "passwort", "psk")
_PASSWORD_COMPOUND = r"[a-z]{2,}(?:pass|pwd?)|passin|passout|(?:master|rediscli)auth"
# Words and product names that end like the abbreviation of "password".
_NON_PASSWORD_COMPOUND = (
    r"[a-z]*(?:by|com|sur|over|under|tres|multi|last|kee|go|ask|render|low|high|band|sub|one|two|single|first|second"
    r"|pre|post|must|all|proxy|function|module|loop)pass|(?:old|get|print)pwd|getp(?:ass|w)"
)
_PASSWORD_ABBREVIATIONS = ("pass", "pwd", "pw")  # also a verb, a command and a test result
_SECRET_KEY_KINDS = _split_set(
    "api access secret private account signing encryption license licence master preshared shared auth"
)
_SECRET_KINDS = _split_set("client jwt app api session webhook shared signing cookie consumer auth oauth token key")
_PUBLIC_KEY_KINDS = _split_set(
    "public pub publishable site gpg pgp host cache sort partition idempotency foreign object row hash range dedup"
    " kms lock translation project issue hot shortcut socket recv receive message build assembly action"
)
_PUBLIC_TOKEN_KINDS = _split_set(
    "next page continuation pagination sync idempotency request cancellation unexpected eos bos pad unk sep resume"
    " change lock marker"
)
# A name with one of these is usually a flag, a message or a reference, as in `forgotPassword` and `existingSecret`.
_WEAKENING_WORDS = _split_set(
    "forgot set reset change show hide invalid wrong incorrect missing enter has is use allow permit no ask need needs"
    " require requires existing pull skip enable disable with without to first second render proxy fastcgi"
)
_PUBLIC_WORDS = _split_set("public pub pubkey publishable site next trace verification challenge checksum signature")
_DIGEST_WORDS = _split_set("checksum checksums fingerprint thumbprint etag sha shasum crc")
_DIGEST_PREFIX = r"(?i)(?<![\w/])(?:checksums?|hash|digest|sha\d*|md5)[\w.-]*/$"
_TOKEN_WORDS = _split_set(
    "auth authentication authorization credential credentials creds pat appid salt pepper bearer jwt hmac totp otp"
    " cookie passwords secrets tokens cookies sessionid phpsessid jsessionid"
)
_SECRET_PAIRS = {
    **dict.fromkeys(
        ("seed phrase", "recovery phrase", "secret phrase", "pass phrase", "key content"), Sensitivity.PASSWORD
    ),
    **dict.fromkeys(
        ("secret id", "password hash", "password digest", "recovery code"),
        Sensitivity.TOKEN,
    ),
}


def split_words(name: str) -> list[str]:
    """Return the lowercase words of a snake_case, kebab-case, dotted or camelCase `name`, without digits."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def clear_name_cache() -> None:
    classify_name.cache_clear()
    classify_label.cache_clear()


def follows_digest_prefix(text: str, offset: int) -> bool:
    """Return True if the name at `offset` is the second part of an annotation such as Helm's `checksum/secret`."""
    prefix = text[max(offset - 60, 0) : offset]
    return prefix.endswith("/") and re.search(_DIGEST_PREFIX, prefix) is not None


def is_public_name(name: str) -> bool:
    """Return True if `name` says that even a random value is not a secret, as `request_id` and `publicKey` do."""
    words = split_words(name)
    if _PUBLIC_WORDS.intersection(words) or METADATA_WORDS.intersection(words[-1:]):
        return True
    return words[-1:] in (["key"], ["token"]) and not classify_name(name)


@lru_cache(_MAX_CACHED_NAMES)
def classify_label(name: str) -> Sensitivity:
    """Classify a column, an option or a word in prose. There, `secret` usually precedes the name of a secret."""
    sensitivity = classify_name(name if "_" in name or not name.isupper() else name.lower())  # a header in capitals
    return Sensitivity.TOKEN if sensitivity is Sensitivity.SECRET else sensitivity


@lru_cache(_MAX_CACHED_NAMES)
def classify_name(name: str) -> Sensitivity:
    """Return the sensitivity of `name`, which depends mostly on its last word."""
    if len(name) > 200 or not any(map(name.lower().__contains__, NAME_TRIGGERS)) or not (words := split_words(name)):
        return Sensitivity.NONE
    while len(words) > 1 and words[-1] in _QUALIFIERS:
        words.pop()
    if sensitivity := _SECRET_PAIRS.get(" ".join(words[-2:])):
        return sensitivity
    if _is_derived_value(words):
        return Sensitivity.NONE
    if words[-1] in METADATA_WORDS or (words[0] == "test" and len(words) > 2 and not name.isupper()):
        return Sensitivity.NONE
    sensitivity = _classify_words(words, name)
    if sensitivity is None:
        # An unknown word follows the sensitive one, as in API_KEY_STRIPE.
        prefix_levels = (_classify_words(words[:count], name) for count in range(1, len(words)))
        max_level = Sensitivity.TOKEN if name.isupper() else Sensitivity.HINT
        return min(max(filter(None, prefix_levels), default=Sensitivity.NONE), max_level)
    return min(sensitivity, Sensitivity.TOKEN) if _WEAKENING_WORDS.intersection(words[-3:-1]) else sensitivity


def _is_derived_value(words: list[str]) -> bool:
    """Return True for a name such as `checksum/secret` or `PublicKeyToken`, whose value reveals no secret."""
    if words[0] in _DIGEST_WORDS and words[-1] not in ("key", "salt"):
        return True
    return words[-1] == "token" and ("publickey" in "".join(words) or "pubkey" in "".join(words))


def _classify_words(words: list[str], name: str) -> Sensitivity | None:
    """Return the sensitivity that the last of `words` implies, or None if that word is unknown."""
    noun, modifier = words[-1], words[-2] if len(words) > 1 else ""
    is_variable = name.isupper()
    if noun.endswith(_PASSWORD_SUFFIXES):
        return Sensitivity.NONE if noun == "nopasswd" else Sensitivity.PASSWORD
    if noun in _PASSWORD_ABBREVIATIONS:
        return Sensitivity.PASSWORD if modifier else Sensitivity.TOKEN
    if ("pass" in noun or noun.endswith(("pw", "pwd", "auth"))) and re.fullmatch(_PASSWORD_COMPOUND, noun):
        return Sensitivity.NONE if re.fullmatch(_NON_PASSWORD_COMPOUND, noun) else Sensitivity.PASSWORD
    if noun.endswith("secret"):
        is_certain = (
            is_variable or (noun[:-6] or modifier) in _SECRET_KINDS or name.lower().endswith(("string", "text"))
        )
        return Sensitivity.PASSWORD if is_certain else Sensitivity.SECRET
    if noun.endswith("token"):
        if (noun[:-5] or modifier) in _PUBLIC_TOKEN_KINDS or "next" in words:
            return Sensitivity.NONE
        return Sensitivity.PASSWORD if is_variable else Sensitivity.TOKEN
    if noun.endswith(("key", "keys")):
        return _classify_key(noun.rpartition("key")[0] or modifier, words, name)
    if noun in _TOKEN_WORDS or noun == "setcookie":
        return Sensitivity.TOKEN
    return Sensitivity.HINT if noun in ("session", "license", "licence", "encrypt") else None


def _classify_key(kind: str, words: list[str], name: str) -> Sensitivity:
    """Return the sensitivity of a name that ends with "key" or "keys". `kind` is the word before that."""
    if kind in _PUBLIC_KEY_KINDS or "public" in words:
        return Sensitivity.NONE
    if kind in _SECRET_KEY_KINDS:
        return Sensitivity.PASSWORD if words[-1].endswith("key") else Sensitivity.TOKEN
    return Sensitivity.TOKEN if kind or name[-1].isdigit() else Sensitivity.HINT
