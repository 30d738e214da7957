"""Secret-like values near a name that suggests a secret, in code, prose and transcripts. Neither suffices alone."""

from __future__ import annotations

import re
from collections.abc import Iterator

from q.redaction.decoded_views import Span, find_lines_containing
from q.redaction.names import Sensitivity, classify_label, follows_digest_prefix, is_public_name, split_words
from q.redaction.triggers import TriggerIndex
from q.redaction.values import (
    MIN_RANDOM_LENGTH,
    UUID,
    count_transitions,
    is_complex,
    is_distinctive,
    is_random_string,
    is_secret_value,
    looks_like_password,
    looks_random,
)

_NAME = r"(?<![\w.-])(?:(?i:api|access|secret|private|public|host|client|unseal|recovery|license) )?[\w.-]++"
_BEFORE_QUOTED = (
    r"""["']?\[?\]?(?::?\ &?[\w\[\]]{1,30}+(?=\ =\ ))?[ \t]{0,40}+(?P<operator>[,(:]|[!=]=?=?>?|\|\||\?\?)?"""
    r"[ \t]{0,40}+(?:[bN]|<<|Secret\w{0,10}\()?"
)
# "for user admin is", "has been reset to", "(shown once):"
_CLAUSE = (
    r"(?: (?:for|of)(?: \S{1,80}){1,5}?| \([^()\n]{1,60}\))?"
    r"(?::| is(?: now)?:?| (?:is |was |has been )?(?:set|reset|changed) to:?| (?:created|generated):)[ \t]{1,40}+"
)
_VALUE_AFTER_NAME = (
    rf"""(?:{_BEFORE_QUOTED}|{_CLAUSE})["'`]{{1,3}}+(?P<quoted>[^\s"'`]{{6,500}}+)["'`]"""
    rf"""|(?:(?: \d)?(?:{_CLAUSE})|(?: \d| ++REG_SZ)?(?P<space>[ \t]{{1,80}}+))"""
    r"""(?P<bare>[^\s"'`,;()\[\]{}<>]{6,500}(?<![.?:]))(?=[.?]?(?:[\s"'`,;)]|$))"""
)
_COMMON_NOUN = r"(?i)pass(?:word|phrase|code)?|secrets?|tokens?|keys?|auth\w*|credentials?|salt|session|cookie"
# The third positional argument, after a host and a user name.
_CONNECTION_CALL = (
    r"""(?:[cC]onnect(?:ion)?|PDO)\([^,\n]{1,200}+, ?["'][\w.@-]{1,60}+["'], ?["']([^\s"']{6,200}+)["']"""
)
_MIN_TOKEN_LENGTH = 24
# A vendor's prefix and a long random body, or a prefix that itself says "secret".
_PREFIXED_TOKEN = (
    r"(?:[a-z]{2,12}[_-])?(?:key|secret|token|api|pat|sk|live|prod)[_-](?:[a-z]{2,8}[_-])?(?P<labelled>[A-Za-z0-9]{24,})"
    # A hexadecimal body may be a digest, so its prefix must be an abbreviation.
    r"|(?P<abbreviation>[a-z]{2,6})_(?:v\d_)?[0-9a-f]{32,}"
    r"|[A-Za-z][A-Za-z0-9]{1,9}[_-](?:[a-z0-9]{1,10}_){0,2}(?P<unlabelled>[A-Za-z0-9]{30,})"
)
_PUBLIC_PREFIXES = ("pk_", "pk-", "cs_", "pub", "phc_", "cache", "msg_", "req_", "sha", "chatcmpl-", "index-", "chunk-")
_IDENTIFIER_PREFIXES = frozenset(
    [
        "id",
        "uid",
        "job",
        "run",
        "task",
        "tx",
        "txn",
        "tmp",
        "temp",
        "test",
        "build",
        "blob",
        "file",
        "data",
        "img",
        "image",
        "layer",
        "obj",
        "object",
        "node",
        "pod",
        "vol",
        "user",
        "org",
        "resp",
        "rs",
        "fc",
        "fp",
        "ws",
        "call",
        "item",
        "evt",
        "event",
        "trace",
        "span",
        "commit",
        "rev",
        "ref",
        "git",
        "hash",
        "md5",
        "etag",
        "lib",
        "app",
        "main",
        "bundle",
        "chunk",
        "asset",
        "table",
        "db",
        "idx",
        "index",
        "fk",
        "uk",
        "pk",
        "ix",
        "order",
        "batch",
        "log",
        "dump",
        "backup",
        "snap",
        "model",
        "doc",
        "func",
        "fn",
        "var",
        "class",
        "module",
        "worker",
        "lock",
    ]
)
_SECRET_NOUNS = ("password", "passphrase", "secret", "token", "credential", "api key", "access key")
# A label that does not say what its value is, so that a line before it does.
_GENERIC_FIELD = (
    r"(?im)^[ \t>*-]*+(?:(?:new|current|generated|temporary|initial|plain ?text|decrypted|decoded|raw|your|the) )?"
    r"""(?:value|result|output|text|plain ?text|string|new|generated)(?: is)? ?[:=][ \t]*+["']?"""
    r"""([^\s"']{8,500}+)["']?[ \t\r]*+$"""
)
_LIST_HEADING = (
    r"(?:passwords|secrets|tokens|(?:private|api|access|secret|unseal) keys|(?:scratch|backup) codes)(?: are)?\W*$"
)
_LIST_ITEM = r"(?>(?:[ \t=-]*+\r?\n){0,2})[ \t]*+(?:\(?\d++[.)]|\[\d++\])[ \t]++(\S++)[ \t\r]*+(?:\n|$)"
# A sentence that names a secret and ends with its value.
_TRAILING_VALUE = (
    r"(?i:(?P<password>password|passphrase)|token|secret|api key|access key)"
    r"(?P<clause>(?:,? [\w\[\]()'/-]{1,40}+){0,8}?)(?::| =| ->|,? is) ++(?P<value>[^\s\"'`]{8,500}+)\s*+$"
)
_FAILURE_WORD = (
    r"\b(?:not|fail\w*|error|invalid|expired|name|file|path|at|in|from|by|with|of user|for user)$|\b(?:fail|err)"
)
_MAX_NEARBY_LINES, _MAX_NEARBY_LENGTH = 6, 600
_SECRET_NOUN = r"(?i)pass(?:word|phrase)|secret|token|credential|(?:api|access|private|auth|master|account)[ _-]?key"
_SECRET_COMMAND = rf"{_SECRET_NOUN}|\b(?:pass show|op read|genkey|genpsk|keyring get|rand -(?:hex|base64))"
_NON_SECRET_COMMAND = (
    r"(?i)sha\d|md5|hash|pubkey|public|\b(?:ls|list|git|wc|find|which|version)(?![\w-])|[ .](?:name|u?id)\b"
)
_PUBLIC_NOUN = r"(?i)public|fingerprint|hash|checksum|digest|\bid\b"
_PROMPT = r"(?:\(\S{1,40}\) |PS )?(?:\[[^\]]{1,80}\]|\S{0,80}) ?[$%#>❯] "
_LONE_WORD = r"""(?>(?:[ \t*=-]*+\r?\n){0,3})[ \t]*+(?:\d+\) )?["']?([^\s"']{6,}+)["']?[ \t\r]*+(?:\n|$)"""
_CODE_LINE = r"[\w.-]++[=:(][^=]|[<\[{]|.*[,;:{]$"
_TRAILING_NAME = r"""(?<![\w.-])([\w.-]++)["']? *+[=:] *+["']?$"""
_LOG_LEVELS = ("DEBUG", "INFO", "WARN", "WARNING", "ERROR")
_MAX_LABEL_LENGTH = 160


def find_hinted_secrets(index: TriggerIndex) -> Iterator[Span]:
    text, folded_text = index.text, index.folded_text
    for start, end in index.name_lines + find_lines_containing(("op read", "rand -"), folded_text):
        if not all(map(_is_plain_word, text[start:end].split())):
            yield from _find_adjacent_values(text, start, end)
        following_lines = text[end : end + _MAX_LABEL_LENGTH].split("\n", 4)[:4]
        if any(len(words := line.split()) == 1 or (words and words[0].endswith(")")) for line in following_lines):
            yield from _find_announced_value(text, start, end)
        if any(map(folded_text[start:end].__contains__, _SECRET_NOUNS)):
            yield from _find_trailing_value(text, start, end)
            yield from _find_nearby_values(text, start, end)
        if end - start < _MAX_LABEL_LENGTH and re.search(_LIST_HEADING, folded_text[start:end]):
            yield from _find_listed_values(text, end)
    for start, end in find_lines_containing(("connect", "pdo("), folded_text) if "(" in text else ():
        for call in re.compile(_CONNECTION_CALL).finditer(text, start, end):
            if _is_complex_token(call[1]):
                yield call.span(1)
    for start, end in index.long_runs:
        if end - start >= _MIN_TOKEN_LENGTH and text.count("/", start, end) * 8 < end - start:  # not a path
            yield from _find_secret_word(text, start, end)


def _is_plain_word(word: str) -> bool:
    """Return True if `word` cannot hold a distinctive value. Lines of such words need no pattern."""
    return len(word) < 6 or (len(word) < MIN_RANDOM_LENGTH and word.replace("'", "").rstrip(".,:;?").isalpha())


def _find_adjacent_values(text: str, start: int, end: int) -> Iterator[Span]:
    """Yield values such as those in `requirepass X`, `setPassword("X")` and "the password for admin is X"."""
    for name in re.compile(_NAME).finditer(text, start, end):
        if not (sensitivity := classify_label(name[0])) or follows_digest_prefix(text, name.start()):
            continue
        pair = re.compile(_VALUE_AFTER_NAME).match(text, name.end(), end)
        if pair and _is_secret_pair(name, pair, sensitivity):
            yield pair.span("quoted" if pair["quoted"] else "bare")


def _is_secret_pair(name: re.Match[str], pair: re.Match[str], sensitivity: Sensitivity) -> bool:
    value = pair["quoted"] or pair["bare"]
    if not is_distinctive(value) or not is_secret_value(value, sensitivity) or re.match(r"[\w.-]+=[^=]", value):
        return False
    if pair["operator"] == "(":  # `get_password("x")` and `set_password("x", y)` are given a name
        is_setter = bool({"set", "with"}.intersection(split_words(name[0])))
        return is_setter and pair.string.startswith(")", pair.end())
    if pair["space"] and pair.string.startswith(" = ", pair.end()):  # TOKEN name = value
        return False
    is_line_start = not name.string[max(name.start() - 40, name.pos) : name.start()].strip()
    is_unpunctuated = pair["space"] or (pair["quoted"] and not pair["operator"] and pair[0][1] in "\"'`")
    if is_unpunctuated and not is_line_start and re.fullmatch(_COMMON_NOUN, name[0]):  # secret "db2-login" not found
        if sensitivity is Sensitivity.PASSWORD:
            return is_complex(value)
        return is_random_string(value) or (name[0].lower() == "token" and _is_long_token(value))
    return sensitivity is Sensitivity.PASSWORD or _is_long_token(value) or bool(pair["operator"] and is_complex(value))


def _is_complex_token(value: str) -> bool:
    return is_complex(value) and is_secret_value(value, Sensitivity.TOKEN)


def _is_long_token(value: str) -> bool:
    return len(value) >= MIN_RANDOM_LENGTH and (count_transitions(value) > 4 or is_random_string(value))


def _find_announced_value(text: str, start: int, end: int) -> Iterator[Span]:
    """Yield a word that is alone on the line after `text[start:end]`, if that line announces a secret."""
    word = re.compile(_LONE_WORD).match(text, end)
    if not word or not is_distinctive(word[1]) or re.match(_CODE_LINE, word[1]):
        return
    if is_secret_value(word[1], _classify_announcement(text[start:end].strip()[:1000], word[1])):
        yield word.span(1)


def _classify_announcement(line: str, next_word: str) -> Sensitivity:
    """Return the sensitivity of the output of the command in `line`, or of the value that its text introduces."""
    if re.match(_PROMPT, line):
        if not re.search(_SECRET_COMMAND, line) or re.search(_NON_SECRET_COMMAND, line):
            return Sensitivity.NONE
        return Sensitivity.PASSWORD if "pass" in line.lower() else Sensitivity.TOKEN
    if not is_complex(next_word) or re.search(_PUBLIC_NOUN, line):
        return Sensitivity.NONE
    if line.count(" ") < 3 and not line.endswith(":"):  # a label, or a name in a Redis reply
        is_label = re.fullmatch(r"""(?:\d+\) )?"?[\w -]++"?""", line) and classify_label(line) >= Sensitivity.TOKEN
        return Sensitivity.TOKEN if is_label else Sensitivity.NONE
    is_sentence = line.endswith((":", ".", "!")) and re.search(_SECRET_NOUN, line)
    return Sensitivity.TOKEN if is_sentence else Sensitivity.NONE


def _find_trailing_value(text: str, start: int, end: int) -> Iterator[Span]:
    """Yield the value in a line such as "The password is provided for this session: X"."""
    match = re.compile(_TRAILING_VALUE).search(text, max(start, end - _MAX_NEARBY_LENGTH), end)
    if not match or re.search(f"{_PUBLIC_NOUN}|{_FAILURE_WORD}", match["clause"]):
        return
    value, is_inside_name = match["value"], text[match.start() - 1 : match.start()] not in ("", " ", "\n")
    if match["password"]:
        is_secret = looks_like_password(value) or (value.isalpha() and looks_random(value))
    else:
        is_secret = _is_long_token(value) and is_secret_value(value, Sensitivity.TOKEN) and not re.match(UUID, value)
    if is_secret and (match["clause"] or (value.isalpha() and not is_inside_name)):
        yield match.span("value")


def _find_nearby_values(text: str, start: int, end: int) -> Iterator[Span]:
    """Yield the random values with a generic label, such as `New value:`, just after the line `text[start:end]`."""
    lines = text[end : end + _MAX_NEARBY_LENGTH].split("\n", _MAX_NEARBY_LINES)[:_MAX_NEARBY_LINES]
    nearby_end = end + sum(map(len, lines)) + len(lines) - 1
    for field in re.compile(_GENERIC_FIELD).finditer(text, end, nearby_end):
        line = text[start:end][:1000]
        is_announcement = " " in line.strip() and not re.match(r"""[\s-]*+["\w.-]++ ?[:=] ?\S*+\s*$""", line)
        is_whole = text[field.end() : field.end() + 1] in ("", "\n")
        is_public = re.search(_PUBLIC_NOUN, text[start : field.start(1)][-1000:])
        if is_announcement and is_whole and not is_public and _is_complex_token(field[1]):
            yield field.span(1)


def _find_listed_values(text: str, offset: int) -> Iterator[Span]:
    """Yield the random items of the numbered list at `offset`, whose heading says that it lists secrets."""
    while (item := re.compile(_LIST_ITEM).match(text, offset)) and _is_complex_token(item[1]):
        offset = item.end()
        yield item.span(1)
        if re.search(_LIST_HEADING, item[1].lower()):
            return  # the caller continues from this heading; doing so here too would take quadratic time


def _find_secret_word(text: str, start: int, end: int) -> Iterator[Span]:
    """Yield the long word `text[start:end]`, with its padding, if it is a secret."""
    word = text[start:end].rstrip(".")
    end = start + len(word)
    has_prefix = _has_token_prefix(word)
    if (has_prefix or is_random_string(word)) and not word.startswith(_PUBLIC_PREFIXES):
        label = text[max(start - _MAX_LABEL_LENGTH, 0) : start].rpartition("\n")[2]
        if _is_secret_word(word, label, has_prefix):
            padding = text[end : end + 3]
            yield start, end + len(padding) - len(padding.lstrip("="))


def _is_secret_word(word: str, label: str, has_prefix: bool) -> bool:
    """Return True if the prefix of the random `word`, or the variable or sentence in `label`, suggests a secret."""
    name = re.search(_TRAILING_NAME, label)
    if is_public_name(name[1] if name else label):
        return False
    if has_prefix:
        return not label.endswith(("/", ":")) and (looks_random(word) or not label.lower().endswith(("key: ", "key=")))
    if name and (any(map(name[0].__contains__, '="_')) or label.lstrip().startswith(name[1])):
        return name[1].isupper() and name[1] not in _LOG_LEVELS  # an environment variable
    return label.endswith((" ", "\t", '"', "'")) and re.search(_SECRET_NOUN, label[-80:]) is not None


def _has_token_prefix(word: str) -> bool:
    token = re.fullmatch(_PREFIXED_TOKEN, word) if len(word) < 300 and ("_" in word or "-" in word) else None
    if not token:
        return False
    if token["abbreviation"]:
        return token["abbreviation"] not in _IDENTIFIER_PREFIXES and count_transitions(word) > 4
    return count_transitions(token["labelled"]) > 4 if token["labelled"] else is_random_string(word)
