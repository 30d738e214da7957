"""Distinguish a secret from the other values that appear under a sensitive name: placeholders, labels and sizes."""

from __future__ import annotations

import re
from functools import lru_cache

from q.core.text import MASK
from q.redaction.names import Sensitivity, classify_name, clear_name_cache

QUOTED = r"""(?P<quote>\\?["'])(?!(?P=quote))(?P<quoted>(?:\\.|[^\\\n]){1,8000}?)(?P=quote)"""
UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
MIN_RANDOM_LENGTH = 16

# Only this many characters of a value are examined, which bounds the time for each value.
_MAX_EXAMINED_LENGTH = 300
_MAX_CACHED_VALUES = 8192
_REFERENCE = (
    r"\$[({]|\$(?:[A-Z_][A-Z_\d]*|[a-z_][A-Za-z_]*|\d)(?:[,;)]*$|->|::|\[|[:/])|\{\{|[#@]?\{[\w.\[\]!:]*\}|<.*>\W*$"
    r"|<[%?<]|<[a-zA-Z_ -]+$|&lt;|&#x3C;|%[s(]|%[\w(:)]+%$|![A-Za-z]+(?: |$)|arn:|(?:op|vault|env|file|ref\+\w+):"
    r"|@Microsoft\.|projects/[\w-]+/|__\w+__$"
    r"|ENC[\[(]|\$ANSIBLE_VAULT|\{cipher\}|Ag[A-D][A-Za-z0-9+/]{60}"  # ciphertext: sops, Ansible, Spring, kubeseal
)
_PLACEHOLDER = (
    r"(?i)\W*$|\[REDACTED|.{0,24}(?:\*{3}|x{6}|•)|x{3,}$|[\w-]{0,16}(?:\.{3}|…)\w{0,4}$|[(\[][a-z ]+(?:[)\]]\W*)?$"
    r"|(?:[a-z]+[-_]){0,2}(?:your|insert|paste)[-_ ][a-z_ -]+$|[a-z_ -]+[-_ ]here$|your[a-z]+$"
    r"|(?:change|replace)[-_ ]?(?:me|this|with)[a-z_ -]*$"
    r"|\W*(?:redacted|masked|hidden|filtered|placeholder|todo|data\+omitted)\W*$"
)
_KEYWORD = (
    r"(?i)(?:true|false|null(?:ptr)?|nil|none|undefined|yes|no|on|off|any|&?str|string|text|bytes|int|bool(?:ean)?"
    r"|object|number|secret(?:str|string|bytes)|optional|required|while|new|await|async|function|lambda"
    r"|[bfru]{1,2}|\d{1,3}|0x[\da-f]{1,8}|![01]|not|ok|passed|failed|skipped|error"
    r"|(?:en|dis)abled|(?:un|not )?set|n/a|empty|missing|(?:in)?valid|expired|locked"
    r"|never|always|auto|default|read|write|inherit|unknown|present|sensitive|configured|(?:un)?changed)\W*$"
)
# A version, a size, a duration, a date, or a URL without credentials.
_MEASUREMENT = (
    r"(?:[~^<>=]+ ?v?\d+(?:\.[\dx*]+)*|v?\d+(?::\d+)?\.\d+\.[\dx]+|v?\d{1,2}\.\d{1,2})(?:[-+~ .][\w.+~|^<>= -]*)?\W?$"
    r"|\d[\d.,]* ?(?:bytes?|bits?|[kKMG]i?B|ms|[smhd]|days|characters|chars)\b\W*$|\d{4}-\d\d-\d\d(?:$|[T ])"
    r"|(?:https?|unix|workspace|npm):(?://|[*^])"
)
# Words with a digit that are no secret: an algorithm, a type, an address, a file, a duration, another variable.
_TECHNICAL_TERM = (
    r"(?i)(?:(?:[a-z_.:-]{0,20}[_.:-]|(?=.{0,15}$)[a-z]*)?"
    r"(?:sha-?\d|md5|base\d\d(?!:)|utf-?\d|argon2|pbkdf|aes-?\d|pkcs|ed25519|oauth|amd64|arm64|x86"
    r"|int\d\d|[hre]s256|x509))(?:$|[\w.:=/+-]*$)|v?\d{1,4}[-.:/]\d[\w.:/+~-]*$|(?-i:(?:\d+(?:[a-z]{1,5}|[A-Z][A-Za-z]{0,2})){1,2})$"
    r"|0x(?:[\da-f]{1,16}|[\da-f]{40})$"
    r"|--?[a-z-]+(?:=|$)|[~.]*/[a-z._-]+(?:/|$)|\w+://|[\w./@:-]*\.(?:[a-z]{1,5}|v\d|p12)(?::\d+)*$|[a-z_]+\([\d,]*\)?$"
    r"|[a-z_]*(?:pass|pwd)[a-z_]*\d$|[a-z]+_[a-z_]+\d?$|#[\da-f]{6}$|##|[a-z][a-z./-]+:v?[\d.]+[a-z-]*$"
    r"|(?:self|this|os|process|settings|config|req|var|env)\.[a-z_]|[\w.]*(?:Private|Public)Key\W*$"
    r"|\^[(\[]|.*(?:\(\?[:!=P<]|\\[sdw(|]|\[(?:a-z|0-9))"  # a regular expression
)
_PASSWORD_TRANSLATION = (
    r"(?i)passwor[dt]|kennwort|passord|senha|wachtwoord|salasana|adgangskode|kodeord|heslo|parol[aeo]?\b|lozinka"
    r"|geslo|sandi|contrasen|clave|\bpasse\b|secret[oe]?\b|\btoken\b|\bkey\b|jeton|geheim"
)
_FUNCTION_WORD = (
    r"\b(?:the|an?|to|for|of|is|was|be|if|not|must|used|that|with|in|your|too|cannot|required|invalid|de)\b"
)
_RESOURCE_NAME = r"(?!.*(?:super|very|top)-?secret)[a-z\d]++(?>(?:[-./=,][\w]++)+)"
_AUTHORIZATION_SCHEME = r"(?i)(?:basic|bearer|token|apikey|bot) +"


def clear_caches() -> None:
    """Forget the examined names and values, which recur in each view of a text. The daemon must retain no secret."""
    clear_name_cache()
    for function in (is_placeholder, is_random_string, is_secret_value):
        function.cache_clear()


@lru_cache(_MAX_CACHED_VALUES)
def is_placeholder(value: str) -> bool:
    """Return True if `value` refers to a secret or stands for one, as `$TOKEN` and `your-key-here` do."""
    value = value[:_MAX_EXAMINED_LENGTH]
    return bool(value.startswith(MASK) or re.match(_REFERENCE, value) or re.match(_PLACEHOLDER, value))


def is_path(value: str) -> bool:
    """Return True if `value` is a file path, as opposed to a base64 key that starts with a slash."""
    root, _, remainder = value.partition("/")
    directory, _, remainder = remainder.partition("/")
    if value[1:3] == ":\\":
        return True
    if root not in ("", "~", ".", "..") or not (directory.islower() or directory == "Users"):
        return False
    has_only_path_characters = value.translate(dict.fromkeys(b"~./_-")).isalnum()
    return has_only_path_characters and bool(remainder or root or directory.replace("-", "").isalpha())


def count_transitions(value: str) -> int:
    """Return the number of changes between letters and digits in `value`."""
    return len(re.findall(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])", value[:_MAX_EXAMINED_LENGTH]))


def looks_random(word: str) -> bool:
    """Return True if `word` often alternates between uppercase, lowercase and digits, unlike a name or a hash."""
    word = word[:_MAX_EXAMINED_LENGTH]
    if not word.lower() != word != word.upper():
        return False
    transition_count = len(re.findall(r"[a-z](?=[A-Z\d])|\d(?=[A-Za-z])|[A-Z](?=\d|[A-Z][a-z])", word))
    word_character_count = sum(map(len, re.findall(r"[A-Z]?[a-z]{3,}", word)))
    return transition_count * 7 >= len(word) and word_character_count <= 0.75 * len(word)


@lru_cache(_MAX_CACHED_VALUES)
def is_random_string(value: str) -> bool:
    """Return True if `value` is long and random, and is not a digest, a path or a name with a random suffix."""
    value = value[:_MAX_EXAMINED_LENGTH]
    if len(value) < MIN_RANDOM_LENGTH or not re.fullmatch(r"[\w+/.~%-]+=*", value) or not looks_random(value):
        return False
    if value.isalpha() and re.search("[a-z]{7}", value):  # a camelCase identifier
        return False
    word_character_count = sum(map(len, re.findall(r"[A-Z]?(?=[a-z]{0,2}[aeiou])[a-z]{3,}|[\d:.-]{6,}", value)))
    has_digest = re.search(f"[0-9a-f]{{16}}|{UUID}", value)
    return word_character_count < 0.55 * len(value) and not (has_digest or is_path(value) or _is_term(value))


def is_distinctive(value: str) -> bool:
    """Return True if `value` is unlike prose and code: one word with a digit or a symbol, or a random string."""
    value = value[:_MAX_EXAMINED_LENGTH]
    if len(value) < 6 or " " in value or not re.search("[A-Za-z]", value) or _is_term(value) or is_path(value):
        return False
    return bool(re.search(r"\d|\w[!@#$%^&*+]", value)) or is_random_string(value)


def is_complex(value: str) -> bool:
    """Return True if `value` is more irregular than a word with a number, such as `windows11`."""
    if re.fullmatch(r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d).{10,}", value[:100]):
        return True
    return count_transitions(value) > 2 or looks_random(value) or re.search(r"\w[!@#$%^&*]", value) is not None


@lru_cache(_MAX_CACHED_VALUES)
def is_secret_value(value: str, sensitivity: Sensitivity) -> bool:
    """Return True if the literal `value` is a secret when its name has the given `sensitivity`."""
    if not sensitivity or len(value) < (2 if sensitivity >= Sensitivity.SECRET else 6):
        return False
    value = value[:_MAX_EXAMINED_LENGTH]
    if sensitivity is Sensitivity.HINT:
        is_secret = is_random_string(value)
    elif sensitivity is Sensitivity.TOKEN:
        is_secret = (is_distinctive(value) and not _is_identifier(value)) or bool(re.fullmatch("[a-z]{20,}", value))
    elif sensitivity is Sensitivity.SECRET and re.fullmatch(_RESOURCE_NAME, value) and _is_identifier(value):
        is_secret = False
    else:
        is_secret = not (re.match(_KEYWORD, value) or is_path(value) or _is_label(value) or _is_variable_name(value))
    return is_secret and not is_placeholder(value) and not re.match(_MEASUREMENT, value)


def looks_like_password(value: str) -> bool:
    """Return True if `value` is irregular enough to be a password where the syntax only allows for one."""
    if not is_complex(value) or not is_distinctive(value) or re.fullmatch(f"[0-9a-f]{{7,12}}|{UUID}", value):
        return False
    is_mixed_case = value.lower() != value != value.upper() and "/" not in value
    return is_secret_value(value, Sensitivity.SECRET if is_mixed_case else Sensitivity.TOKEN)


def measure_scheme(value: str) -> int:
    """Return the length of the HTTP authorization scheme that `value` starts with, or 0."""
    scheme = re.match(_AUTHORIZATION_SCHEME, value) if " " in value else None
    return scheme.end() if scheme else 0


def _is_term(value: str) -> bool:
    return re.match(_TECHNICAL_TERM, value) is not None


def _is_identifier(value: str) -> bool:
    """Return True if `value` is made of words, as `db-creds-5f7d8` and `Ed25519PrivateKey` are."""
    if re.search(r"[!@#$%^&*+]", value):
        return False
    parts = re.split(r"[-_./:=,]+", value)
    if len(parts) == 1:
        is_camel_case = re.fullmatch(r"[a-z]*(?>(?:[A-Z][a-z]{2,}+\d*+){2,})", value) and count_transitions(value) <= 2
        return len(value) < 8 or bool(is_camel_case)
    if re.fullmatch(UUID, value) or is_random_string(value):
        return False
    if any(len(part) >= 12 and (count_transitions(part) > 2 or looks_random(part)) for part in parts):
        return False
    if any(re.fullmatch(r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)\w{8,}", part) for part in parts):
        return False
    word_count = sum(
        re.fullmatch(r"(?=.*[AEIOUaeiouy])(?:[A-Za-z][a-z]+|[A-Z]{5,})", part) is not None for part in parts
    )
    if word_count == 0:
        return len(value) < MIN_RANDOM_LENGTH and value in (value.lower(), value.upper())
    return word_count > 1 or (len(parts) > 2 and value.islower()) or count_transitions(value) <= 5


def _is_label(value: str) -> bool:
    """Return True if `value` is a message or a user-interface label, in any language."""
    words = value.split()
    if any(count_transitions(word) for word in words):
        return False
    if not value.isascii():
        return not re.search(r"[@#$%^&*+=_]|\d$", value)
    if len(words) > 1:
        is_capitalized = words[0].istitle() and (len(words) < 4 or value[-1] in ".?:")
        return is_capitalized or bool(re.search(_FUNCTION_WORD, value) or re.search(_PASSWORD_TRANSLATION, value))
    return value.istitle() and value.rstrip(":?*").isalpha() and re.search(_PASSWORD_TRANSLATION, value) is not None


def _is_variable_name(value: str) -> bool:
    return bool(re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+", value) and classify_name(value))
