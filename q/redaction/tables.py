"""Secrets in tables: aligned, boxed and tab-separated output, CSV, and the rows of SQL dumps."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from q.redaction.decoded_views import Span
from q.redaction.records import Field, contains_value_word, find_record_secrets, is_value_name
from q.redaction.triggers import TriggerIndex

_CSV_CELL = r"""(?:^|{0}) *+(?:"((?>(?:[^"]|"")*))"|([^{0}]*+))"""
# The pattern of a cell, by the delimiter that a line contains. The first delimiter that is found applies.
_CELL_PATTERNS = {
    "│": r"(?:^|│++)([^│]++)",
    "|": r"(?:^|\|++)((?>(?:[^|]|(?<=\S)\|(?=[^\s|])(?=.{0,80} \|))+))",
    "\t": r"(?:^|\t)([^\t]*+)",
    "  ": r"(\S++(?>(?: \S++)*))",
    " ": r"(\S++)",
    ",": _CSV_CELL.format(","),
    ";": _CSV_CELL.format(";"),
}
_DETECTED_DELIMITERS = tuple(delimiter for delimiter in _CELL_PATTERNS if delimiter != " ")
_RULE_CHARACTERS = "-=+|: \t\r─━═│┃┌┐└┘├┤┬┴┼╭╮╰╯╞╡╪┡┩╇"
_COLUMN_NAME = r"\ufeff?[A-Za-z_#/][\w.()/-]{0,80}(?: [\w.()/-]{1,20}){0,3}"
_SQL_COLUMNS = r"(?i)\b(?:insert into|copy) [\w.\"`]++ ?\(([\w\"`,\s]{1,2000}+)\)\s*+(?:values|from stdin;\r?\n)"
_SQL_ROW = r"""\s*+,?\s*+\(((?>(?:'(?>(?:[^'\\\n]|\\.)*)'|[^'()\n]|\([^()\n]*+\))*))\)"""
_SQL_CELL = r"(?:^|,)\s*+(?:[A-Za-z]?'((?>(?:[^'\\]|\\.|'')*))'|([^,]*+))"


class _Cell(NamedTuple):
    text: str
    start: int
    column: int


class _Line(NamedTuple):
    text: str
    start: int
    follows_rule: bool


class _Row(NamedTuple):
    delimiter: str
    cells: list[_Cell]
    follows_rule: bool


def find_table_secrets(index: TriggerIndex) -> Iterator[Span]:
    text, folded_text = index.text, index.folded_text
    trigger_lines = sorted(index.name_lines + index.marker_lines)
    for delimiter, lines in _split_tables(text):
        # A table with neither a trigger nor name/value rows holds no secret.
        position = bisect_left(trigger_lines, lines[0].start, key=lambda line: line[1])
        if position == len(trigger_lines):
            break
        pattern = _CELL_PATTERNS[delimiter]
        if trigger_lines[position][0] > lines[-1].start and not _has_value_column(lines[0].text, pattern):
            continue
        rows = [_Row(delimiter, _split_cells(line.text, line.start, pattern), line.follows_rule) for line in lines]
        for record in _build_records(rows):
            yield from find_record_secrets(record)
    if "insert into" in folded_text or "from stdin" in folded_text:
        for record in _parse_sql_rows(text):
            yield from find_record_secrets(record)


def _has_value_column(header: str, pattern: str) -> bool:
    return contains_value_word(header) and any(is_value_name(cell.text) for cell in _split_cells(header, 0, pattern))


def _split_cells(line: str, line_start: int, pattern: str) -> list[_Cell]:
    cells = []
    for match in re.finditer(pattern, line):
        group = match.lastindex or 0
        column = match.end(group) - len(match[group].lstrip())
        cells.append(_Cell(match[group].strip(), line_start + column, column))
    return cells


def _split_tables(text: str) -> Iterator[tuple[str, list[_Line]]]:
    """Yield each run of lines that have the same delimiter, after that delimiter. Horizontal rules do not end a run."""
    lines: list[_Line] = []
    next_start, follows_rule, table_delimiter, table_cell_count = 0, False, "", 0
    for raw_line, next_line in pairwise([*text.split("\n"), ""]):
        line = raw_line.strip(" \r") if raw_line.lstrip(" ").startswith(("|", "│")) else raw_line.rstrip(" \r")
        line_start, next_start = next_start, next_start + len(raw_line) + 1
        if line and not line.strip(_RULE_CHARACTERS):
            follows_rule = True
            continue
        delimiter = _choose_delimiter(line, next_line, table_delimiter) if line else ""
        cell_count = _count_cells(line, delimiter) if delimiter else 0
        if lines and (delimiter != table_delimiter or (delimiter != "  " and cell_count != table_cell_count)):
            yield table_delimiter, lines
            lines, table_delimiter = [], ""
        if cell_count > 1:
            lines.append(_Line(line, line_start + raw_line.find(line), follows_rule))
            table_delimiter, table_cell_count = delimiter, cell_count
        follows_rule = False
    if lines:
        yield table_delimiter, lines


def _count_cells(line: str, delimiter: str) -> int:
    """Count without creating cells, since most lines with a delimiter are code or prose that no rule reads."""
    return len(re.findall(_CELL_PATTERNS[delimiter], line))


def _choose_delimiter(line: str, next_line: str, current_delimiter: str) -> str:
    """Return the delimiter of the cells in `line`, or "" if it has none."""
    content = line.strip(" ").replace(" || ", " ")
    if current_delimiter and current_delimiter in content:
        return current_delimiter
    # PowerShell may separate columns by one space, and underlines each column's name.
    if "- -" in next_line and list(map(len, content.split())) == list(map(len, next_line.split())):
        return " "
    return next(filter(content.__contains__, _DETECTED_DELIMITERS), "")


def _build_records(rows: list[_Row]) -> Iterator[list[Field]]:
    """Yield the fields of a table as read by its header, if it has one, and as read by the labels in its rows."""
    header, delimiter = rows[0].cells, rows[0].delimiter
    names = [cell.text for cell in header if cell.text]
    has_header = len(rows) > 1 and len(names) > 1 and all(re.fullmatch(_COLUMN_NAME, name) for name in names)
    if has_header:
        # Without a rule, capitals or CSV's tight commas, the "header" may be a line of code or a row of data.
        is_tight = delimiter in ",;" and header[1].column - header[0].column <= len(header[0].text) + 1
        is_certain = rows[1].follows_rule or is_tight or all(name.isupper() for name in names)
        for row in rows[1:]:
            yield [
                _create_field(name, cell, is_literal=is_certain and name.lower() != "default")
                for name, cell in _match_columns(header, row.cells)
            ]
    if delimiter not in ",;" and (not has_header or len(header) == 2):
        yield [field for row in rows for field in _pair_adjacent_cells(row.cells)]


def _match_columns(header: list[_Cell], cells: list[_Cell]) -> Iterator[tuple[str, _Cell]]:
    """Yield each cell with its column's name: by index, or by alignment if the row has empty cells."""
    if len(header) == len(cells):
        yield from zip((cell.text for cell in header), cells, strict=True)
    elif len(header) <= 4 * len(cells):
        names = {cell.column: cell.text for cell in header}
        yield from ((names[cell.column], cell) for cell in cells if cell.column in names)


def _pair_adjacent_cells(cells: list[_Cell]) -> Iterator[Field]:
    """Yield a field for each cell that the cell before it may label."""
    for label, cell in pairwise(cells):
        if label.text == "SecureString" and len(cells) > 2:  # `aws ssm ... --output text` prints Type, then Value
            yield _create_field("password", cell, is_literal=True)
        elif re.fullmatch(_COLUMN_NAME, label.text):
            yield _create_field(label.text, cell, is_literal=False)


def _create_field(name: str, cell: _Cell, *, is_literal: bool) -> Field:
    if len(cell.text) > 1 and cell.text[0] == cell.text[-1] and cell.text[0] in "\"'`":
        cell = cell._replace(text=cell.text[1:-1], start=cell.start + 1)
    return Field(name, cell.text, cell.start, is_literal=is_literal, is_detached=True)


def _parse_sql_rows(text: str) -> Iterator[list[Field]]:
    """Yield the rows of each `INSERT INTO t (columns) VALUES` and `COPY t (columns) FROM stdin`."""
    offset = 0
    while statement := re.compile(_SQL_COLUMNS).search(text, offset):
        names, offset = [name.strip('"` \t\r\n') for name in statement[1].split(",")], statement.end()
        is_copy = statement[0].endswith("\n")
        while row := re.compile(r"([^\n\t]*+\t.*+)\n?" if is_copy else _SQL_ROW).match(text, offset):
            offset = row.end()
            cells = _split_cells(row[1], row.start(1), _CELL_PATTERNS["\t"] if is_copy else _SQL_CELL)
            yield [
                _create_field(name, cell, is_literal=is_copy or text[cell.start - 1] == "'")
                for name, cell in zip(names, cells, strict=False)
            ]
