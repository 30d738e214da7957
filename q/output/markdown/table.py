"""Renders a Markdown table as columns or, if the terminal is too narrow, as one record per row."""

from __future__ import annotations

import re
from itertools import zip_longest

from q.output.display_width import get_display_width
from q.output.markdown import paragraph
from q.output.style import BOLD, DIM, StyledSpan, apply_style

_MAX_CELL_LENGTH = 2000  # the markup of a longer cell is not parsed

_Cell = list[StyledSpan]


def render_table(lines: list[str], terminal_width: int) -> str:
    if len(lines) < 2 or not all(re.fullmatch(r":?-+:?", cell) for cell in _split_cells(lines[1])):
        return "".join(f"{line}\n" for line in lines)
    header, *body = ([*map(_parse_cell, _split_cells(line))] for line in (lines[0], *lines[2:]))
    column_widths: list[int] = []
    for row in (header, *body):
        column_widths[: len(row)] = map(
            max, zip_longest(column_widths[: len(row)], map(_measure_cell, row), fillvalue=0)
        )
    if body and sum(column_widths) + 2 * (len(column_widths) - 1) > terminal_width:
        column_names = [paragraph.render_spans(name, BOLD) for name in header]
        return "\n".join(_render_record(column_names, row) for row in body)
    separator = apply_style("  ".join("─" * width for width in column_widths), DIM)
    return "\n".join(
        [_render_row(header, column_widths, BOLD), separator, *(_render_row(row, column_widths) for row in body), ""]
    )


def _split_cells(line: str) -> list[str]:
    content = re.sub(r"^\||(?<!\\)\|$", "", line.strip())
    # Models often leave a pipe unescaped inside code, where it is not a cell delimiter.
    cells = re.findall(r"((?:`[^`]*`|\\.|[^|])*)\|", f"{content}|")
    return [cell.strip().replace("\\|", "|") for cell in cells]


def _parse_cell(cell: str) -> _Cell:
    cell = re.sub(r"(`[^`]*`)|<br ?/?>", lambda match: match[1] or " ", cell)
    return list(paragraph.parse_spans(cell)) if len(cell) <= _MAX_CELL_LENGTH else [(cell, ())]


def _measure_cell(cell: _Cell) -> int:
    return get_display_width("".join(span_text for span_text, _ in cell))


def _render_row(cells: list[_Cell], column_widths: list[int], *codes: str) -> str:
    pairs = zip(cells, column_widths, strict=False)
    return "  ".join(
        paragraph.render_spans(cell, *codes) + " " * (width - _measure_cell(cell)) for cell, width in pairs
    ).rstrip()


def _render_record(column_names: list[str], row: list[_Cell]) -> str:
    fields = zip_longest(column_names[: len(row)], map(paragraph.render_spans, row), fillvalue="")
    return "".join(f"{name}: {cell}\n" for name, cell in fields)
