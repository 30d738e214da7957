"""Extract the names that a program offers in an error message, in the layouts of the common argument parsers."""

from __future__ import annotations

import re

NAME_PATTERN = r"[a-zA-Z](?:[\w:-]*\w)?"
SUGGESTION_PHRASES = ("did you mean", "you meant", "similar", "perhaps you", "could be:", "could match", "is ambiguous")
_CHOICE_LIST_PHRASES = (
    *("choose from", "one of", "possible values", "valid values", "valid choices", "valid arguments", "valid options"),
    *("allowed values", "allowed choices", "allowed formats", "available", "expected", "must be", "not in {"),
)
_QUOTES = "'\"`‘’"
_LINE_PREFIXES = ("npm error", "npm ERR!", "hint:", "│", "* ", "- ", "• ")


def extract_choices(usage_text: str, command_path: list[str]) -> set[str]:
    """Return the names that `usage_text` presents as choices: in a column, in a list, or after `command_path`."""
    column_pattern = rf"(?m)^[ \t│]+(?:[-*] )?({NAME_PATTERN})(?:\*|, {NAME_PATTERN})?(?::?$|:? {{2,}}|: |\t| - )"
    unquoted_text = usage_text.translate(dict.fromkeys(map(ord, _QUOTES)))
    choices = set(re.findall(column_pattern, unquoted_text))
    for choice_list in re.findall(r"(?<![\w-])[\w-]+(?:(?:,(?: or| and)?| *\|)[\s│]*[\w-]+)+", unquoted_text):
        choices.update(re.findall(NAME_PATTERN, choice_list))
    choices.update(re.findall(rf"\{{({NAME_PATTERN})\}}", usage_text))
    command_pattern = " ".join(map(re.escape, command_path))
    choices.update(re.findall(rf"\b{command_pattern} (?:\[-[^\]\n]*\] )*[\[(]?({NAME_PATTERN})", usage_text))
    return choices - {"or", "and"}


def extract_listed_values(output: str) -> set[str]:
    """Return the names in the paragraph that follows a phrase such as "choose from"."""
    text = _get_text_after(output, _CHOICE_LIST_PHRASES)
    first_line, _, following_text = text.partition("\n")
    is_multiline = first_line.rstrip(" │").endswith((":", ",")) or "│" in first_line
    paragraph = first_line + "\n" + following_text.lstrip("\n").partition("\n\n")[0] if is_multiline else first_line
    paragraph = re.split(r"(?im)^(?:try|usage|run|see)\b", paragraph)[0]
    return set(re.findall(NAME_PATTERN, paragraph)) - {"or", "and", "are", "is", "of", "one"}


def extract_suggested_names(output: str, command_path: list[str]) -> set[str]:
    """Return the names after "did you mean", on that line or listed below it. A name can have several words."""
    first_line, _, following_text = _get_text_after(output, SUGGESTION_PHRASES).partition("\n")
    has_quotes = not set(_QUOTES).isdisjoint(first_line)
    candidates = re.findall(r"""(?<!\w)['"`‘]([\w: -]+)['"`’]""", first_line) if has_quotes else []
    if not candidates:
        tokens = first_line.replace(",", " ").split()
        is_list = "," in first_line or first_line.startswith("?")
        candidates = [token.strip("?.():") for token in tokens if is_list or token.endswith(("?", "?)"))]
    for line in following_text.lstrip("\n").partition("\n\n")[0].splitlines():
        line = line.partition("#")[0].partition(": ")[0].strip()
        for prefix in _LINE_PREFIXES:
            line = line.removeprefix(prefix).strip(" │")
        if " " not in line or line.startswith(f"{command_path[0]} "):
            candidates.append(line.strip(_QUOTES))
    names = (name.removeprefix(" ".join([*command_path, ""])) for name in candidates)
    pattern = rf"{NAME_PATTERN}(?: {NAME_PATTERN})?"
    return {name for name in names if len(name) > 1 and re.fullmatch(pattern, name)} - {"this", "these", "perhaps"}


def _get_text_after(output: str, phrases: tuple[str, ...]) -> str:
    lowercase_output = output.lower()
    offsets = [lowercase_output.find(phrase) + len(phrase) for phrase in phrases if phrase in lowercase_output]
    return output[min(offsets) :] if offsets else ""
