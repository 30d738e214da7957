"""Translates a JavaScript regular expression to the syntax of the `regex` package.

The two syntaxes look alike but differ in many details, so no token is copied: each one is rewritten.
"""

from __future__ import annotations

import re

from q.tools.http.entry import InvalidEntryError

_MAX_UNROLLED_SIZE = 10_000  # `regex` unrolls counted quantifiers at compile time
_MAX_GROUP_DEPTH = 40

_ESCAPE = (
    r"\\(?:u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|u\{[0-9a-fA-F]{1,6}\}"
    r"|x[0-9a-fA-F]{2}|c[A-Za-z]|[pP]\{[\w=]+\}|[0-3][0-7]{0,2}|[4-7][0-7]?|[^c])"
)
_ATOM = f"(?s){_ESCAPE}|."
_TOKEN = re.compile(
    r"(?P<literal>(?:[^\\\[(){|*+?.^$](?![*+?{]))+)"
    r"|(?P<group_start>\((?:\?(?:[:=!]|<[=!]|<(?P<name>[\w$]+)>))?)"
    r"|(?P<quantifier>(?:[*+?]|\{(?P<min_count>[0-9]+)(?:,(?P<max_count>[0-9]*))?\})\??)"
    r"|(?P<character_class>\[(?>(?:\\.|[^\]\\])*)\])"
    r"|(?P<other>\\(?:k<[\w$]+>|[0-9]+|[pPu]\{[\w=]+\}|u\w{4}(?:\\u[dD][c-fC-F]\w\w)?|x\w\w|c[A-Za-z]|.)|.)",
    re.S,
)

_ANY_CHARACTER = r"[\x00-\U0010ffff]"
_NON_NEWLINE = r"[^\n\r\u2028\u2029]"
_SHORTHAND_RANGES = {
    "d": "0-9",
    "w": "A-Za-z0-9_",
    "s": r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff",
}
_CONTROL_ESCAPES = {"b": "\b", "t": "\t", "n": "\n", "v": "\v", "f": "\f", "r": "\r"}


def could_match(source: str, folded_question: str) -> bool:
    """Return False only if `folded_question` lacks a literal that every match needs. Much faster than compiling."""
    outer_groups: list[tuple[bool, bool, bool]] = []
    earlier_branch_viable, branch_viable = False, True  # within the current group
    for token in _TOKEN.finditer(source):
        if token.lastgroup == "literal":
            branch_viable = branch_viable and token[0].casefold() in folded_question
        elif token.lastgroup == "group_start":
            outer_groups.append((earlier_branch_viable, branch_viable, token[0].endswith("!")))
            earlier_branch_viable, branch_viable = False, True
        elif token[0] == "|":
            earlier_branch_viable, branch_viable = earlier_branch_viable or branch_viable, True
        elif token[0] == ")" and outer_groups:
            group_viable = earlier_branch_viable or branch_viable or source.startswith(("?", "*", "{"), token.end())
            earlier_branch_viable, branch_viable, is_negated = outer_groups.pop()
            branch_viable = branch_viable and (group_viable or is_negated)
        if not (branch_viable or earlier_branch_viable or outer_groups) and "|" not in source[token.end() :]:
            return False
    return earlier_branch_viable or branch_viable or bool(outer_groups)


class TranslatedRegex:
    """`source` has only numbered groups. `named_groups` has the name and number of each originally named group."""

    def __init__(self, javascript_source: str, flags: str) -> None:
        tokens = list(_TOKEN.finditer(javascript_source))
        group_names = [token["name"] for token in tokens if token[0] == "(" or token["name"]]
        self.named_groups = [(name, number) for number, name in enumerate(group_names, 1) if name]
        self._group_count, self._flags = len(group_names), flags
        self.source = "".join(map(self._translate_token, tokens))
        _validate_structure(tokens)

    def _translate_token(self, token: re.Match[str]) -> str:
        text = token[0]
        if token.lastgroup == "group_start":
            return "(" if token["name"] else text
        if token.lastgroup == "quantifier" or text in (")", "|"):
            return text
        if token.lastgroup == "character_class":
            return _translate_class(text[1:-1])
        if text in ("[", "\\"):
            raise InvalidEntryError("a [ is not closed" if text == "[" else "it ends in a backslash")
        if text == ".":
            return _ANY_CHARACTER if "s" in self._flags else _NON_NEWLINE
        if text in ("^", "$"):
            lookaround = "?<!" if text == "^" else "?!"
            return f"({lookaround}{_NON_NEWLINE if 'm' in self._flags else _ANY_CHARACTER})"
        return self._translate_escape(text) if text[0] == "\\" else _escape_literal(text)

    def _translate_escape(self, text: str) -> str:
        if text in (r"\b", r"\B"):
            word = f"(?-i:[{_SHORTHAND_RANGES['w']}])"
            after_word, after_other = ("!", "=") if text == r"\b" else ("=", "!")
            return f"(?:(?<={word})(?{after_word}{word})|(?<!{word})(?{after_other}{word}))"
        group_numbers = [number for name, number in self.named_groups if text == rf"\k<{name}>"]
        if re.fullmatch(r"\\[1-9][0-9]{0,3}", text) and int(text[1:]) <= self._group_count:
            group_numbers = [int(text[1:])]
        if group_numbers:  # in JavaScript, a backreference to an unmatched group matches the empty string
            return "(?:" + "".join(rf"(?({number})\g<{number}>)" for number in group_numbers) + ")"
        if text.startswith(r"\k") and self.named_groups:
            raise InvalidEntryError(f"{text} names no group")
        return "".join(map(_translate_class, re.findall(_ATOM, text)))


def _validate_structure(tokens: list[re.Match[str]]) -> None:
    """Check the parentheses, the quantifiers, and the size after unrolling."""
    group_sizes, operand_size = [0], 0  # of each open group, and of what a quantifier would apply to
    for token in tokens:
        if token.lastgroup == "group_start":
            group_sizes, operand_size = [*group_sizes, 0], 0
        elif token.lastgroup == "quantifier":
            min_count = _validate_quantifier(token, has_operand=operand_size > 0)
            group_sizes[-1] += operand_size * max(min_count - 1, 0)
            operand_size = 0
        elif token[0] == ")":
            if len(group_sizes) == 1:
                raise InvalidEntryError("a ) has no matching (")
            operand_size = group_sizes.pop() + 1
            group_sizes[-1] += operand_size
        else:
            operand_size = int(token[0] not in ("|", "^", "$", r"\b", r"\B"))
            group_sizes[-1] += 1
        if group_sizes[-1] > _MAX_UNROLLED_SIZE or len(group_sizes) > _MAX_GROUP_DEPTH:
            raise InvalidEntryError("it is too large")
    if len(group_sizes) > 1:
        raise InvalidEntryError("a ( is not closed")


def _validate_quantifier(token: re.Match[str], has_operand: bool) -> int:
    """Return the number of times that the quantifier's operand is unrolled."""
    if not has_operand:
        if token[0] == "?" and token.string[: token.start()].endswith("("):
            raise InvalidEntryError("a group must open with (, (?: or (?<name>")
        raise InvalidEntryError("there is nothing to repeat")
    min_count, max_count = int((token["min_count"] or "1")[:12]), token["max_count"]
    if max_count and int(max_count[:12]) < min_count:
        raise InvalidEntryError(f"the numbers in {token[0]} are out of order")
    return min_count


def _translate_class(class_body: str) -> str:
    """Translate the text between the brackets of a character class."""
    atoms = re.findall(_ATOM, class_body.removeprefix("^"))
    ranges, alternatives = "", []
    while atoms:
        atom = atoms.pop(0)
        precedes_dash = len(atoms) > 1 and atoms[0] == "-"
        if shorthand := _translate_shorthand(atom):
            alternatives.append(shorthand)
            if precedes_dash:  # after a shorthand, a dash is a literal, and the next atom starts no range
                alternatives += (_translate_class(f"\\{item}" if item in ("^", "-") else item) for item in atoms[:2])
                del atoms[:2]
        elif precedes_dash and not _translate_shorthand(atoms[1]):
            first, last, atoms = _decode_atom(atom), _decode_atom(atoms[1]), atoms[2:]
            if first > last:
                raise InvalidEntryError(f"the range {first}-{last} is out of order")
            ranges += f"{_escape_literal(first)}-{_escape_literal(last)}"
        else:
            ranges += _escape_literal(_decode_atom(atom))
    alternatives += [f"[{ranges}]"] if ranges else []
    union = alternatives[0] if len(alternatives) == 1 else f"(?>{'|'.join(alternatives) or '(?!)'})"
    return f"(?:(?!{union}){_ANY_CHARACTER})" if class_body.startswith("^") else union


def _translate_shorthand(atom: str) -> str:
    """Translate a class such as \\w, or return "". It is case-sensitive, or the Kelvin sign would match as a k."""
    if atom[1:].lower() in _SHORTHAND_RANGES:
        return f"(?-i:[{'^' * atom.isupper()}{_SHORTHAND_RANGES[atom[1].lower()]}])"
    return atom if atom.startswith((r"\p{", r"\P{")) else ""


def _decode_atom(atom: str) -> str:
    """Return the character that `atom`, a character or an escape, stands for."""
    if len(atom) <= 2 and atom[1:] not in tuple("01234567"):
        return _CONTROL_ESCAPES.get(atom[1:], atom[-1])
    if atom[1] == "c":
        return chr(ord(atom[2]) % 32)
    if atom[1] not in "ux":
        return chr(int(atom[1:], 8))
    if len(atom) == 12:  # a surrogate pair
        return bytes.fromhex(atom.replace("\\u", "")).decode("utf-16-be")
    if (code_point := int(atom[2:].strip("{}"), 16)) > 0x10FFFF:
        raise InvalidEntryError(f"{atom} is not a character")
    return chr(code_point)


def _escape_literal(text: str) -> str:
    return "".join(char if char.isalnum() or not char.isascii() else f"\\x{ord(char):02x}" for char in text)
