"""Apply the rewrites in `rewrite_table`: BSD options given to a GNU tool, the reverse, and other syntax errors."""

from __future__ import annotations

import re

from q.diagnosis.fixer.failure import Diagnosis, Failure
from q.diagnosis.fixer.rewrite_table import REWRITES_BY_PROGRAM
from q.shell_integration.shell_parser import SimpleCommand

# The fields of stat's format string in BSD and in GNU.
_STAT_FIELDS = (
    *(("%z", "%s"), ("%N", "%n"), ("%m", "%Y"), ("%a", "%X"), ("%c", "%Z"), ("%B", "%W"), ("%Sm", "%y")),
    *(("%Sa", "%x"), ("%Sc", "%z"), ("%SB", "%w"), ("%Su", "%U"), ("%Sg", "%G"), ("%Sp", "%A"), ("%Lp", "%a")),
    *(("%A", "%a"), ("%OLp", "%a"), ("%Op", "%a"), ("%u", "%u"), ("%g", "%g"), ("%i", "%i"), ("%l", "%h")),
    *(("%b", "%b"), ("%HT", "%F"), ("%d", "%d")),
)
_DATE_UNITS = {"y": "year", "m": "month", "w": "week", "d": "day", "H": "hour", "M": "minute", "S": "second"}


def diagnose_command(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    receivers = (receiver for receiver in (command.wrapper_command, command) if receiver.words)
    return next(filter(None, (_apply_rewrites(failure, receiver) for receiver in receivers)), None)


def _apply_rewrites(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    start, end = command.words[0].start, command.words[-1].end
    source = failure.line[start:end]
    for phrases, pattern, template, cause in REWRITES_BY_PROGRAM.get(command.program_name, ()):
        if not failure.output_contains(*phrases.split("|")) or not (match := re.search(pattern, source)):
            continue
        replacement = _expand_template(match, template)
        if replacement is not None and _has_expected_paths(command, match):
            return failure.replace_span(cause, start + match.start(), start + match.end(), replacement)
    return None


def _has_expected_paths(command: SimpleCommand, match: re.Match[str]) -> bool:
    """Return True unless the group `existing` names no file, or the group `missing` names one."""
    existing_path, missing_path = match.groupdict().get("existing"), match.groupdict().get("missing")
    words = {word.raw: word.text for word in command.words}
    if existing_path and not command.path_exists(words.get(existing_path, existing_path)):
        return False
    return not (missing_path and command.path_exists(words.get(missing_path, missing_path)))


def _expand_template(match: re.Match[str], template: str) -> str | None:
    """Expand `template`, and put the translation of a format or an offset in place of `{}`."""
    replacement, groups = match.expand(template), match.groupdict()
    if "bsd_format" in groups:
        translation = _translate_format(groups["bsd_format"], dict(_STAT_FIELDS))
    elif "gnu_format" in groups:
        translation = _translate_format(groups["gnu_format"], {gnu: bsd for bsd, gnu in reversed(_STAT_FIELDS)})
    elif "offsets" in groups:
        offsets = re.findall(r"([+-])(\d+)(\w)", groups["offsets"])
        translation = " ".join(_format_offset(*offset) for offset in offsets)
    else:
        return replacement
    return translation and replacement.replace("{}", translation)


def _translate_format(format_string: str, fields: dict[str, str]) -> str | None:
    parts = re.split(r"(%(?:OL|[SLOH])?\w)", format_string)
    return "".join(fields.get(part, part) for part in parts) if set(parts[1::2]) <= set(fields) else None


def _format_offset(sign: str, count: str, unit: str) -> str:
    duration = f"{count} {_DATE_UNITS[unit]}{'' if count == '1' else 's'}"
    return f"{duration} ago" if sign == "-" else f"+{duration}"
