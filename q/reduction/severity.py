"""Rate how strongly a line of output reports a failure."""

from __future__ import annotations

import re
from functools import cache

FAILURE, SUSPICIOUS, WARNING = 1.0, 0.45, 0.15

# Substrings that find candidates in lowercase text. Each costs a pass over the input, so the most useful come first.
KEYWORDS = (
    *(b"error", b"fail", b"fatal", b"panic", b"exception", b"denied", b"critical", b"killed", b"segmentation"),
    *(b"traceback", b"assert", b"abort", b"refused", b"timed out", b"not found", b"no such", b"no space", b"cannot"),
    *(b"out of memory", b"unable to", b"could not", b"undefined", b"not ok", b"err!", b"deadlock", b"data race"),
    *(b"expected", b"crash", b"exit code", b"exit status", b"dumped"),
)
_SYMBOLS = "✕✖✗✘×●❌⨯"
_NONZERO_COUNT = r"\b[1-9]\d*+ (?:\w++ )?"
_WORD_END = r"(?![\w/=-])"
_FATAL_LEVEL = r'(?i:(?:level|severity)"?[=:] ?"?(?:fatal|panic|critical))'
_DIAGNOSTIC_END = r"(?: ?\[[\w-]+\]| [A-Z]+\d+)?(?::(?!:)|[\]!])"
# Each pattern is tried only if the lowercase line contains its key, because one alternation is ten times slower.
_FAILURE_PATTERNS = {
    "err": (
        rf"\bERR(?:OR{_WORD_END}|!)|(?<![\w/.-])[Ee]rror{_DIAGNOSTIC_END}|Error(?: \[\w+\])?(?::(?!:)|$)|\d:? +error "
        rf"|{_NONZERO_COUNT}errors?\b|\b[Ee]rrors[:=] ?[1-9]|^::error"
    ),
    "fail": (
        rf"\bFAIL(?:ED|URES?)?{_WORD_END}|\bFailure{_DIAGNOSTIC_END}|^\W*Failed\b|\.\. ?Failed|: Failure$"
        rf"|{_NONZERO_COUNT}fail(?:ed|ing|ures?)\b|\b[Ff]ail(?:ed|ures)[:=] ?[1-9]|\b[Aa]ssertion\b.{{0,200}}\bfailed"
        r"|\b(?i:build|compilation|command|tests?|job|task|step) failed\b"
    ),
    "fatal": rf"\bFATAL{_WORD_END}|(?<![\w/.-])[Ff]atal{_DIAGNOSTIC_END}|\bFatal |{_FATAL_LEVEL}",
    "panic": rf"\bPANIC{_WORD_END}|(?<![\w/.-])[Pp]anic(?::(?!:)|ked at\b)|{_FATAL_LEVEL}",
    "critical": rf"\bCRITICAL{_WORD_END}|{_FATAL_LEVEL}",
    "exception": r"Exception(?::(?!:)|$| in\b)",
    "exit": r"\b(?:exit(?:ed|ing)?)(?: with)? (?:code|status):? -?[1-9]",
    "traceback": r"^Traceback \(",
    "caused by:": r"Caused by:",
    "conflict": r"^CONFLICT\b",
    "sig": r"\bSIG(?:SEGV|ABRT|KILL|BUS|ILL|FPE)\b",
    "not ok": r"^\W*not ok\b",
    "killed": r"^\W*Killed\b|OOMKilled",
    "aborted": r"^\W*Aborted\b",
    "***": r"make(?:\[\d+\])?: \*\*\* ",
    "data race": r"DATA RACE",
    **dict.fromkeys(("segmentation fault", "core dumped", "out of memory", "no space left", "command not found"), ""),
    "undefined reference": "",
}
_FAILURE_MARK = re.compile(rf"\W{{0,12}}[{_SYMBOLS}] |E {{3}}")  # `E` is pytest's
_DIAGNOSTIC = re.compile(r" *+[\w./\\-]+\.[a-z]{1,5}:\d+(?::\d+)?: (?!note:|\w*Warning)")  # as linters and tests print
_SUSPICIOUS_STEMS = (
    *(keyword.decode() for keyword in KEYWORDS),
    *("can't", "invalid", "missing", "received", "actual"),
)
_SUSPICIOUS = re.compile(
    r"""
    (?<![\w/.-])(?:errors?|fail(?:s|ed|ures?|ing)?|fatal|panic|exception|denied|critical|killed|abort(?:ed|ing)
    |refused|timed\ out|not\ found|no\ such|cannot|can't|unable\ to|could\ not|undefined|deadlock|crash(?:ed)?
    |unexpected|invalid|missing|assert\w*|(?:expected|received|actual)(?=[\w\ ]{0,12}:))(?![\w/-]|\.\w)
    """,
    re.VERBOSE,
)
_MAX_PREFIX_LENGTH = 40  # of the part of a match that precedes its trigger, such as "12 integration " in a count
_MAX_SUFFIX_LENGTH = 80  # such as "error [rule-name]:"
_TRIGGERS = tuple({*_FAILURE_PATTERNS, *_SUSPICIOUS_STEMS, "warn"})
_SUCCESS = re.compile(r"^\W*(?:ok|PASS|[✓✔√])\s|\b(?:PASSED|SKIPPED|XFAIL|PASS:)|\.\.\. ?(?:ok|ignored|skipped)\b")
_SUCCESS_TRIGGERS = ("ok", "pass", "skipped", "xfail", "ignored", *"✓✔√")
_MIXED_RESULT = re.compile(r"^FAILED |\b[1-9]\d* (?i:failed)\b")
_ZERO_COUNT = re.compile(r"\b(?:0|no) (?:failed|failures?|errors?)\b|\b(?:fail(?:ed|ures)?|errors?)[:=] ?0\b")
_LOW_LEVEL = re.compile(r"\b(?:level\W{1,4}(?:debug|info|trace)|warn(?:ing)?)\b|^\W*(?:debug|info|trace)\b")


def rate_severity(line: str) -> float:
    """Return a value from 0, for an ordinary `line`, to `FAILURE`."""
    lowercase_line = line.lower()
    triggers = list(filter(lowercase_line.__contains__, _TRIGGERS))
    has_failure_mark = _FAILURE_MARK.match(line)
    is_diagnostic = _DIAGNOSTIC.match(line)
    if not (triggers or has_failure_mark or is_diagnostic):
        return 0.0
    if (
        any(map(lowercase_line.__contains__, _SUCCESS_TRIGGERS))
        and _SUCCESS.search(line)
        and not _MIXED_RESULT.search(line)
    ):
        return 0.0
    low_level = _LOW_LEVEL.search(lowercase_line, 0, 80)
    start, end = _find_trigger_range(lowercase_line, triggers) if len(line) == len(lowercase_line) else (0, len(line))
    patterns = (_compile_failure_pattern(trigger) for trigger in triggers if trigger in _FAILURE_PATTERNS)
    if has_failure_mark or any(pattern.search(line, start, end) for pattern in patterns):
        return FAILURE * 0.7 if low_level else FAILURE
    if (
        triggers
        and _SUSPICIOUS.search(lowercase_line, start, end)
        and _SUSPICIOUS.search(_ZERO_COUNT.sub("", lowercase_line))
    ):
        return SUSPICIOUS * 0.6 if low_level else SUSPICIOUS
    if low_level:
        return WARNING if "warn" in low_level[0] else 0.0
    return SUSPICIOUS if is_diagnostic else 0.0


def _find_trigger_range(line: str, triggers: list[str]) -> tuple[int, int]:
    """Return the range of `line` that can hold a match. A search is slow at every offset that it tries."""
    start = min(map(line.find, triggers), default=0) - _MAX_PREFIX_LENGTH
    return max(start, 0), max(map(line.rfind, triggers), default=0) + _MAX_SUFFIX_LENGTH


@cache
def _compile_failure_pattern(trigger: str) -> re.Pattern[str]:
    return re.compile(_FAILURE_PATTERNS[trigger])


def find_keyword_offsets(lowercase_data: bytes, keywords: tuple[bytes, ...], max_count: int) -> list[list[int]]:
    """Return, for each of `keywords` that occurs in `lowercase_data`, its first `max_count` offsets."""
    offset_lists = []
    for keyword in keywords:
        offsets: list[int] = []
        offset = -1
        while len(offsets) < max_count and (offset := lowercase_data.find(keyword, offset + 1)) >= 0:
            offsets.append(offset)
        if offsets:
            offset_lists.append(offsets)
    return offset_lists
