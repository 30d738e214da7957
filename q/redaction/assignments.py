"""Values that are assigned to a sensitive name on one line, as distinct from code and prose that use such names."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from q.redaction.decoded_views import Span
from q.redaction.names import Sensitivity, classify_label, classify_name, follows_digest_prefix
from q.redaction.triggers import TriggerIndex
from q.redaction.values import (
    QUOTED,
    count_transitions,
    is_distinctive,
    is_random_string,
    is_secret_value,
    measure_scheme,
)

_NAME_AND_OPERATOR = (
    r"(?<![\w.-])(?P<name>(?:(?i:api|access|secret|private|public|host|client|license|seed|recovery|key) )?[\w.-]++)"
    r"""\\?["']?\]?(?::\ ?&?\w{1,40}(?=\ =\ ["']))?"""  # a closing quote or bracket, and a type annotation
    r"(?P<operator>[ \t]{0,80}+(?:=>|:[=-]|[?]?=(?!=)|::(?= )|:(?!:))[ \t]{0,80}+)"
    r"(?:(?:!!\w++|&[\w-]++) (?=\S))?"  # a YAML tag or anchor
    r"(?:\\\r?\n[ \t]*+)?"
)
# An unquoted value ends where the next field of a query or a connection string begins.
_PASSWORD_VALUE = r"""(?>(?:(?!(?:[;,]|&(?:amp;)?)[\w.]{1,40}+(?: \w{1,40}+)?=|,\w{3,40}+:)[^\s"'`])+)"""
_TOKEN_VALUE = r"""[^\s"'`,;&=()\[\]{}<>\\]++=*+"""
_SHELL_DEFAULT = r"""["']?\$\{(?P<name>\w++):?[-=]["']?(?P<value>[^\s"'{}]++)["']?\}"""
# The package and the program called passwd, a name service, part of an ARN, a test result, a shell's error message,
# the ID of a GPG key, and a key of a Secret.
_NON_SECRET_ASSIGNMENT = (
    r"[\w-]*passwd:(?:a[mr][md]64|i386|\s++(?:files|compat|password \w))|(?<=\d:)secret:|PASS: "
    r"|(?<=\$\{)\w++:[?+]|(?:user\.)?signingkey ?= ?[0-9A-Fa-f]{8,40}\b"
    r"|secretKey: (?:[a-z]+[-_])*(?:password|token|key|secret|username|url)\s"
)
_SECRET_WORD = r"(?i)pass|pwd?\b|secret|token|key|cred|auth|^(?:val(?:ue)?|args?|data|text|input|result)$"
_ATTRIBUTE_ACCESS = (
    r"(?:self|this|cls|os|process|settings|config|conf|cfg|args|opts|options|req|request|params|var|env)\."
)
_CALL_OR_SUBSCRIPT = r"[a-z_]\w*+(?>(?:(?:\??\.|::|->)\w++)+)[(\[]|\w*_\w*+[(\[]|[A-Za-z_.]++[(\[{<]"
_PROSE = r" (?:\w+ ){0,8}?(?:the|an?|to|for|of|is|if|used|that|with|in)\b"
# What comes before a setting's name: an indent, the marker of a list or a diff, the file name that grep adds,
# or the owner of a password.
_SETTING_START = (
    r"(?:[\w./-]++:(?:\d++:)?)?[\s+#>*-]*+"
    r"(?i:(?:admin|root|user|database|db|default|generated|temporary|initial|master) ){0,2}"
)
_INI_LINE = r"\s*(?:$|[#;]|[\w.-]+\s*(?:=|$))"
_MAX_SECTION_LENGTH = 2000
_MAX_CONTEXT_LENGTH = 200


class _Assignment(NamedTuple):
    line_prefix: str
    name: str
    operator: str
    value: str
    line_suffix: str

    @property
    def is_variable(self) -> bool:
        return self.name.isupper() and self.operator in ("=", ": ", ":-", ":=")


def find_assigned_secrets(index: TriggerIndex) -> Iterator[Span]:
    text, offset = index.text, 0
    for start, end in index.name_lines:
        if text.find("=", start, end) < 0 and text.find(":", start, end) < 0:
            continue
        offset = max(offset, index.find_name_start(start))
        if text.endswith(("\\\n", "\\\r\n"), start, end):
            end += 80  # the operator pattern includes the indentation of a continuation line
        while head := re.compile(_NAME_AND_OPERATOR).search(text, offset, end):
            offset = head.end()
            classify = classify_label if head["name"].startswith("--") else classify_name
            if (sensitivity := classify(head["name"])) and not _is_excluded(head):
                span, offset = _read_value(head, sensitivity)
                if span:
                    yield span


def _is_excluded(head: re.Match[str]) -> bool:
    if follows_digest_prefix(head.string, head.start()):
        return True
    return re.compile(_NON_SECRET_ASSIGNMENT).match(head.string, head.start()) is not None


def _read_value(head: re.Match[str], sensitivity: Sensitivity) -> tuple[Span | None, int]:
    """Return the span of the value after `head` if it is a secret, and the offset at which the search resumes."""
    text, start = head.string, head.end()
    if text.find("${", start, start + 3) >= 0 and (default := re.compile(_SHELL_DEFAULT).match(text, start)):
        is_secret = is_secret_value(default["value"], max(sensitivity, classify_name(default["name"])))
        return default.span("value") if is_secret else None, default.end()
    if quoted := re.compile(QUOTED).match(text, start):
        start, end = quoted.span("quoted")
        start += measure_scheme(quoted["quoted"])
        is_secret = is_secret_value(text[start:end], sensitivity) and not _is_between_strings(head, quoted)
        is_constant = head["name"].isupper() and head["name"] == quoted["quoted"].upper()  # PASSWORD = "password"
        return ((start, end), end) if is_secret and not is_constant else (None, start)
    # A quote without its pair opens a value that was truncated.
    start += bool(re.compile(r"""["'][\w+/]{6}""").match(text, start))
    is_free_form = sensitivity >= Sensitivity.SECRET or (sensitivity is Sensitivity.TOKEN and " " in head["operator"])
    if not (unquoted := re.compile(_PASSWORD_VALUE if is_free_form else _TOKEN_VALUE).match(text, start)):
        return None, start
    assignment = _Assignment(
        _get_line_prefix(head),
        head["name"],
        head["operator"],
        unquoted[0][:_MAX_CONTEXT_LENGTH],
        text[unquoted.end() : unquoted.end() + _MAX_CONTEXT_LENGTH].partition("\n")[0],
    )
    end = unquoted.end() + _measure_adjustment(assignment, unquoted[0])
    values = {text[start:end], text[start : min(end, unquoted.end())]}
    is_whole = is_free_form or not re.match(r"[\w(\[]", assignment.line_suffix)
    if (
        is_whole
        and all(is_secret_value(value, sensitivity) for value in values)
        and (_is_literal(assignment) or _is_ini_setting(head, assignment))
    ):
        return (start, end), end
    # A short value may be the next name, as in `auth:password=x`. Rescanning a long one would take quadratic time.
    return None, start if len(unquoted[0]) < 40 else unquoted.end()


def _is_ini_setting(head: re.Match[str], assignment: _Assignment) -> bool:
    """Return True for a whole-line setting under a `[section]` header, where `a.b` and `a_b` are not code."""
    if assignment.line_prefix.strip() or assignment.line_suffix.strip() or "=" not in assignment.operator:
        return False
    earlier_lines = head.string[max(head.start() - _MAX_SECTION_LENGTH, 0) : head.start()].split("\n")[:-1]
    header = next((line for line in reversed(earlier_lines) if not re.match(_INI_LINE, line)), "")
    return bool(re.fullmatch(r"\s*\[[\w .:\"/-]+\]\s*", header) and re.fullmatch(r"[\w.]+", assignment.value))


def _get_line_prefix(head: re.Match[str]) -> str:
    return head.string[max(head.start() - _MAX_CONTEXT_LENGTH, 0) : head.start()].rpartition("\n")[2]


def _measure_adjustment(assignment: _Assignment, word: str) -> int:
    """Return the number of characters by which the unquoted value is longer or shorter than its first `word`."""
    if assignment.line_prefix.endswith("${") and "}" in word:  # ${NAME:-default}
        return word.index("}") - len(word)
    opener = {")": "(", "}": "{", "]": "["}.get(word[-1])
    if opener and opener not in word and assignment.line_prefix.count(opener) > assignment.line_prefix.count(word[-1]):
        return -1
    if word.endswith(".") and assignment.line_prefix.strip() and " " in assignment.operator:  # the end of a sentence
        return -1
    if word.endswith(";") or (word.endswith(",") and count_transitions(word)):
        return -1
    # In `name=value command`, as opposed to YAML and INI, the value ends at the first space.
    is_phrase = assignment.operator.strip() == ":" or (word.isalpha() and assignment.name.islower())
    is_setting = is_phrase and not assignment.line_prefix.strip(" \t-")
    remainder = re.match(r" \w[\w ]*+(?=\r?$)", assignment.line_suffix) if is_setting else None
    return remainder.end() if remainder else 0


def _is_between_strings(head: re.Match[str], quoted: re.Match[str]) -> bool:
    """Return True if the quotes close one string and open the next, as in `input("Password: ") or "x"`."""
    return quoted["quoted"][0] in " ),;" and (_get_line_prefix(head) + head[0]).count(quoted["quote"]) % 2 == 1


def _is_literal(assignment: _Assignment) -> bool:
    """Return False for code and messages such as `password = read()` and `/etc/passwd: Permission denied`."""
    line_prefix, name, operator, value, line_suffix = assignment
    is_file_name = line_prefix.endswith("/") and "=" not in operator and not is_random_string(value)
    if value.endswith(":") or (name, operator) == (value, "=") or is_file_name or _is_expression(assignment):
        return False
    if count_transitions(value) or "=" in operator or is_distinctive(value):
        return True
    if assignment.is_variable:
        return not re.match(_PROSE, line_suffix)
    is_sentence = (value.istitle() and re.match(r" [a-z](?![\w ]*\r?$)", line_suffix)) or re.match(
        _PROSE, f" {value}{line_suffix}"
    )
    return (re.fullmatch(_SETTING_START, line_prefix) is not None or line_prefix.endswith("${")) and not is_sentence


def _is_expression(assignment: _Assignment) -> bool:
    _, _, operator, value, line_suffix = assignment
    transition_count = count_transitions(value)
    if (operator == ": " and re.match(r" [=|] ", line_suffix)) or (operator == "= " and re.match(_PROSE, line_suffix)):
        return True  # a type annotation, or a sentence about a parameter
    is_call = " = " in operator and re.match(r"[A-Za-z_][\w.]*+\((?:$|[a-z_]{2})", value)
    if is_call or re.match(r"[\w.]{0,60}(?:PrivateKey|PublicKey|PasswordType)", value):
        return True
    if "_" in assignment.name and value == assignment.name.title().replace("_", ""):  # client_secret: ClientSecret
        return True
    if transition_count > 3 and not re.match(r"[\w.]+\.[a-z]\w*+\(", value):
        return False
    if re.match(rf"[A-Za-z_.]++[(\[](?:$|.*[)\]])|{_ATTRIBUTE_ACCESS}", value):
        return True
    if assignment.is_variable:
        return re.fullmatch(r"[A-Za-z_.]++[,)]+", value) is not None
    if re.match(_CALL_OR_SUBSCRIPT, value) or (not transition_count and value[0] in "[({}\\:&*<-"):
        return True
    return _is_variable_reference(assignment, transition_count)


def _is_variable_reference(assignment: _Assignment, transition_count: int) -> bool:
    _, _, operator, value, line_suffix = assignment
    is_spaced = " =" in operator or ":=" in operator
    if not (reference := re.fullmatch(r"([A-Za-z_][\w.]*+)!?([,;)\]}]*)", value)):
        return is_spaced and not transition_count and value.endswith(";")
    identifier, punctuation = reference.groups()
    has_secret_word = re.search(_SECRET_WORD, identifier) is not None
    if "." in identifier.rstrip(".") and (is_spaced or punctuation or has_secret_word) and transition_count < 2:
        return True
    if transition_count:
        return is_spaced and has_secret_word and "_" in identifier
    if punctuation:
        return (punctuation, operator) != (";", "=")  # except for the last field of a connection string
    has_operator = re.match(r" +(?:[-+=|&?%]|or |if |and )", line_suffix)
    return is_spaced and bool(has_secret_word or "_" in identifier or has_operator)
