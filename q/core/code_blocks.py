"""Extracting code from a Markdown answer."""

from __future__ import annotations

import re

_OPENING_FENCE_PATTERN = (
    r"(?P<indent>[ \t>]*(?:(?:[-*+]|\d+[.)]) +)?)(?P<delimiter>`{3,}+(?!.*`)|~{3,})[ \t]*(?P<language>[\w+#.-]*)"
)
SHELL_LANGUAGES = ("sh", "bash", "zsh", "shell", "console")


class Fence:
    """The opening fence of a code block."""

    def __init__(self, opening: re.Match[str]) -> None:
        self.language = opening["language"].lower()
        self._indent_width = len(opening["indent"])
        self._indent_characters = " \t>" if ">" in opening["indent"] else " \t"
        self._delimiter = opening["delimiter"]

    @classmethod
    def parse_opening(cls, line: str) -> Fence | None:
        opening = re.match(_OPENING_FENCE_PATTERN, line) if "```" in line or "~~~" in line else None
        return cls(opening) if opening else None

    def is_closed_by(self, line: str) -> bool:
        code = self.strip_indent(line)
        delimiter = code.strip()
        return (
            delimiter.startswith(self._delimiter)
            and not delimiter.strip(self._delimiter[0])
            and code.index(delimiter) < 4
        )

    def strip_indent(self, line: str) -> str:
        """Return `line` without the indentation that comes from an enclosing list or block quote."""
        return line[: self._indent_width].lstrip(self._indent_characters) + line[self._indent_width :]


class CodeBlock:
    def __init__(self, language: str, code: str, source: str, start: int, is_closed: bool) -> None:
        self.language = language
        self.code = code
        self.source = source  # the original Markdown, including the fences
        self.start = start  # the offset of `source` in the Markdown
        self.end = start + len(source)
        self.is_closed = is_closed


def find_code_blocks(markdown: str) -> list[CodeBlock]:
    blocks, offset = [], 0
    lines = iter(markdown.split("\n"))
    for opening_line in lines:
        source = opening_line
        if fence := Fence.parse_opening(opening_line):
            source_lines, code_lines, is_closed = [opening_line], [], False
            for line in lines:
                source_lines.append(line)
                if is_closed := fence.is_closed_by(line):
                    break
                code_lines.append(fence.strip_indent(line))
            source = "\n".join(source_lines)
            blocks.append(CodeBlock(fence.language, "\n".join(code_lines).strip("\n"), source, offset, is_closed))
        offset += len(source) + 1
    return blocks


def extract_code(markdown: str) -> str:
    """Return the first code block, since later ones are usually alternatives, or else `markdown` itself."""
    if blocks := find_code_blocks(markdown):
        return strip_shell_prompts(blocks[0].code) if blocks[0].language in (*SHELL_LANGUAGES, "") else blocks[0].code
    text = markdown.strip()
    inline_code = re.fullmatch(r"(`+)([^`]+)\1", text)
    return strip_shell_prompts(inline_code[2].strip() if inline_code else text)


def strip_shell_prompts(code: str) -> str:
    """If `code` is a transcript, return only the lines after `$ ` and their continuation lines."""
    if not code.startswith("$ "):
        return code
    if "<<" in code:  # a here-document's lines look like output
        return re.sub(r"(?m)^[$>] ", "", code)
    return "\n".join(re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)", code))
