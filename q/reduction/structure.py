"""Detect what kind of text the input is, from its file name and its first lines."""

from __future__ import annotations

import re
from collections import Counter
from enum import Enum

from q.reduction.normalization import decode_normalized

_SAMPLE_BYTES = 16_384
_SOURCE_EXTENSIONS = (
    "bash c cc cjs clj cpp cs css cxx dart el erl ex exs go h hpp hs html java jl js jsx kt lua m mjs ml php pl proto "
    "py pyi r rb rs scala scss sh sql svelte swift tf ts tsx vue zig zsh"
)
DEFINITION_PATTERN = (
    r"[ \t]{0,12}(?:(?:export|default|pub(?:\(\w+\))?|async|static|abstract|final|unsafe|local|data|open) )*"
    r"(?:def|defp|defmodule|class|fn|func|fun|function|struct|enum|trait|impl|interface|module|namespace|package|sub"
    r"|type|resource|public|private|protected|CREATE)[ <]"
    r"|(?:export )?const \w+ = (?:async )?\("
    r"|[A-Za-z_][\w:<>*&, ]{0,120}\([^;\n]{0,200}(?:\{|\))$"
    r"|[ \t]{1,4}(?!if|for|while|switch|catch)(?:[\w:<>*&]+ ){0,4}\w+\([^;\n]{0,200}\)[^;\n]{0,80}\{$"
)
HEADING_PATTERN = r"#{1,6} \S"
FILE_HEADER_PATTERN = r"diff -|--- [^\n]*\n\+\+\+ |commit [0-9a-f]{7}|Only in "


class Structure(Enum):
    LOG = "log"  # also any text of unknown kind
    DIFF = "diff"
    SOURCE = "source"
    DOCUMENT = "document"
    TABLE = "table"
    TREE = "tree"  # JSON, YAML or XML


OUTLINE_PATTERNS = {
    Structure.DIFF: FILE_HEADER_PATTERN,
    Structure.SOURCE: DEFINITION_PATTERN,
    Structure.DOCUMENT: HEADING_PATTERN,
}
_STRUCTURE_BY_EXTENSION = {
    **dict.fromkeys(_SOURCE_EXTENSIONS.split(), Structure.SOURCE),
    **dict.fromkeys(("diff", "patch"), Structure.DIFF),
    **dict.fromkeys(("md", "markdown", "mdx"), Structure.DOCUMENT),
    **dict.fromkeys(("csv", "tsv"), Structure.TABLE),
    **dict.fromkeys(("json", "yaml", "yml", "xml", "toml"), Structure.TREE),
    **dict.fromkeys(("log", "jsonl", "ndjson"), Structure.LOG),
}


def detect_structure(name: str, head: bytes) -> Structure:
    """Return the structure of the input that is called `name` and starts with `head`."""
    if "." in name and (structure := _STRUCTURE_BY_EXTENSION.get(name.rpartition(".")[2].lower())):
        return structure
    text = decode_normalized(head[:_SAMPLE_BYTES]).replace("\r", "\n").lstrip("\n")
    lines = text.split("\n")[:-1] or [text]
    if re.match(rf"{FILE_HEADER_PATTERN}|From [0-9a-f]{{40}} |Index: ", text) and re.search(r"(?m)^(?:@@|diff) ", text):
        return Structure.DIFF
    is_json_lines = len(lines) > 1 and lines[1].startswith("{") and re.fullmatch(r"\{.*[^\s\[]\s*", lines[0])
    if re.match(r'\s*(?:\[\s*)*(?:\{\s*"|\[\s*["\n])|<\?xml|(?:---\n)?apiVersion: ', text) and not is_json_lines:
        return Structure.TREE
    if not is_json_lines and _is_table(lines[:100]):
        return Structure.TABLE
    definition_count = sum(bool(re.match(DEFINITION_PATTERN, line)) for line in lines)
    has_source_start = re.match(r'#!|"""|/[/*]|#include|<\?php|(?:import|from|package|use|using|def|class) |# ', text)
    if definition_count >= 3 and (has_source_start or definition_count * 12 > len(lines)) and "\n```" not in text:
        return Structure.SOURCE
    if re.match(HEADING_PATTERN, text) and len(re.findall(r"\n\n#{2,6} \S", text)) >= 2:
        return Structure.DOCUMENT
    return Structure.LOG


def _is_table(lines: list[str]) -> bool:
    """Return True if `lines` are delimited or aligned rows under a header."""
    if len(lines) < 5 or re.search(r"\d\d:\d\d", lines[0]):
        return False
    for delimiter in ",\t|;":
        field_count, row_count = Counter(line.count(delimiter) for line in lines).most_common(1)[0]
        has_header = any(line.count(delimiter) == field_count and not re.search(r"\b\d", line) for line in lines[:2])
        if field_count and row_count >= 0.7 * len(lines) and has_header:
            return True
    return bool(re.fullmatch(r"\s*(?:[A-Z%][A-Z%/()_-]*\s+){2,}[A-Z%/()_-]+\s*", lines[0])) and "  " in lines[0]
