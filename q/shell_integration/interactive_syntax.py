"""Rewrites a command so that it means at an interactive prompt what it means in a script.

A prompt differs from a script in three ways: `#` may not start a comment, `!` starts a history expansion, and zsh
treats more characters as glob syntax. The scanner also detects a command that is incomplete.
"""

from __future__ import annotations

import re
from enum import Enum, auto

from q.shell_integration.dialect import ShellDialect

_HERE_DOCUMENT = re.compile(r"""<<(-?)[ \t]*((?:'[^'\n]*'|"[^"\n]*"|\\.|[^\s;&|<>()'"\\])+)""")
_SINGLE_QUOTED = re.compile(r"'[^']*'")
_ANSI_C_QUOTED = re.compile(r"\$'(?:\\.|[^'\\])*'", re.S)
_PLAIN_WORD = re.compile(r"""[^\s;&|<>()'"`$\\!{}]+(?=[\s;&|<>)]|\Z)""")
_NO_MATCH_WORD = re.compile(r"\w+://[^*]*[?\[][^*]*|[\w.-]+\[[a-z]{2,}[\w,-]*\][=~\d.]*")  # a URL, or pkg[extra]
_BLOCK_KEYWORDS = {"if": "fi", "do": "done", "case": "esac"}
_COMMAND_PREFIXES = {"if", "do", "then", "else", "elif", "while", "until", "time"}
_WORD_SEPARATORS = " \t\n;&|("


class AmbiguousCommandError(ValueError):
    """The command is incomplete, or cannot be rewritten safely. The argument gives the reason."""


class _Context(Enum):
    SUBSHELL = auto()  # also `$(` and `<(`
    BACKQUOTES = auto()
    DOUBLE_QUOTES = auto()
    PARAMETER = auto()
    ARITHMETIC = auto()


_DELIMITERS = {
    _Context.SUBSHELL: ("(", ")"),
    _Context.BACKQUOTES: ("`", "`"),
    _Context.DOUBLE_QUOTES: ('"', '"'),
    _Context.PARAMETER: ("${", "}"),
    _Context.ARITHMETIC: ("(", ")"),
}


def rewrite_for_prompt(command: str, dialect: ShellDialect) -> str:
    """Return `command` without comments, and with prompt-only syntax escaped. Raise AmbiguousCommandError."""
    return _Scanner(command, dialect).rewrite_command()


def check_complete(script: str) -> None:
    """Raise AmbiguousCommandError if `script` ends inside a quote, a here-document or a compound command."""
    _Scanner(script, ShellDialect("bash", frozenset())).rewrite_command()


class _Scanner:
    def __init__(self, command: str, dialect: ShellDialect) -> None:
        self._source = command
        self._offset = 0
        self._is_zsh = dialect.name == "zsh"
        self._options = dialect.options
        self._output: list[str] = []
        self._contexts: list[_Context] = []
        self._open_keywords: list[str] = []
        self._here_documents: list[tuple[str, bool]] = []  # each delimiter, and whether leading tabs are ignored
        self._is_command_start = True

    def rewrite_command(self) -> str:
        while self._offset < len(self._source):
            self._scan_token()
        command = "".join(self._output).strip()
        if self._contexts:
            raise AmbiguousCommandError(f"a {_DELIMITERS[self._contexts[-1]][0]} is not closed")
        if self._here_documents:
            raise AmbiguousCommandError(f"the here-document {self._here_documents[0][0]} is not closed")
        if self._open_keywords:
            raise AmbiguousCommandError(f"it lacks the closing `{self._open_keywords[-1]}`")
        if operator := re.search(r"(?<!\\)(?:\\\\)*(\\|&&|\||[<>])\Z", command[-100:]):
            raise AmbiguousCommandError(f"it ends with `{operator[1]}`")
        return command

    def _consume_text(self, length: int, replacement: str | None = None) -> None:
        end = self._offset + length
        self._output.append(self._source[self._offset : end] if replacement is None else replacement)
        self._offset = end

    def _scan_token(self) -> None:
        context = self._contexts[-1] if self._contexts else _Context.SUBSHELL
        character, start = self._source[self._offset], self._source[self._offset : self._offset + 3]
        if character == "\\":
            self._consume_text(2)
        elif character == "!" and "histexpand" in self._options:
            self._escape_history_expansion(context)
        elif self._contexts and character == _DELIMITERS[context][1]:
            self._contexts.pop()
            self._is_command_start = False
            self._consume_text(1)
        elif start == "$((":
            self._enter_context(3, _Context.ARITHMETIC, _Context.ARITHMETIC)
        elif start.startswith(("$(", "${")):
            self._enter_context(2, _Context.SUBSHELL if start[1] == "(" else _Context.PARAMETER)
        elif character == "`":
            self._enter_context(1, _Context.BACKQUOTES)
        elif context is _Context.DOUBLE_QUOTES:
            self._consume_text(1)
        elif character == '"':
            self._enter_context(1, _Context.DOUBLE_QUOTES)
        elif context is _Context.ARITHMETIC and character == "(":
            self._enter_context(1, _Context.ARITHMETIC)
        elif start.startswith(("'", "$'")) and self._contexts[-2:] != [_Context.DOUBLE_QUOTES, _Context.PARAMETER]:
            self._scan_single_quotes()
        elif context in (_Context.PARAMETER, _Context.ARITHMETIC):
            self._consume_text(1)
        else:
            self._scan_command_token(character, start)

    def _enter_context(self, length: int, *contexts: _Context) -> None:
        self._contexts += contexts
        self._is_command_start = contexts[0] in (_Context.SUBSHELL, _Context.BACKQUOTES)
        self._consume_text(length)

    def _scan_single_quotes(self) -> None:
        quoted = _SINGLE_QUOTED.match(self._source, self._offset) or _ANSI_C_QUOTED.match(self._source, self._offset)
        if not quoted:
            raise AmbiguousCommandError("a ' is not closed")
        # With rcquotes, zsh reads 'a''b' as a'b. An empty string between the two keeps them apart.
        needs_separator = "rcquotes" in self._options and self._source.startswith("'", quoted.end())
        self._is_command_start = False
        self._consume_text(len(quoted[0]), quoted[0] + '""' * needs_separator)

    def _scan_command_token(self, character: str, start: str) -> None:
        is_word_start = not self._output or self._output[-1] in ("$(", *_WORD_SEPARATORS)
        if character == "#" and is_word_start:
            self._remove_comment()
        elif start.startswith("((") and is_word_start:
            self._enter_context(2, _Context.ARITHMETIC, _Context.ARITHMETIC)
        elif character == "(":
            self._enter_context(1, _Context.SUBSHELL)
        elif start == "<<<":
            self._consume_text(3)
        elif here_document := _HERE_DOCUMENT.match(self._source, self._offset):
            self._here_documents.append((re.sub(r"""['"\\]""", "", here_document[2]), bool(here_document[1])))
            self._consume_text(len(here_document[0]))
        elif is_word_start and (word := _PLAIN_WORD.match(self._source, self._offset)):
            self._track_keyword(word[0])
            self._consume_text(len(word[0]), self._quote_zsh_globs(word[0]))
        elif character in "#^" and "extendedglob" in self._options and self._output[-1:] not in (["$"], ["["]):
            self._consume_text(1, f"\\{character}")
        else:
            self._is_command_start = character in ";&|\n){" or (self._is_command_start and character in " \t!")
            self._consume_text(1)
            while character == "\n" and self._here_documents:
                self._copy_here_document()

    def _remove_comment(self) -> None:
        line_end = self._source.find("\n", self._offset)
        self._offset = len(self._source) if line_end < 0 else line_end
        while self._output[-1:] in ([" "], ["\t"]):
            self._output.pop()
        if self._output[-1:] == ["\n"]:  # the comment had its own line
            self._offset += 1

    def _copy_here_document(self) -> None:
        delimiter, ignores_tabs = self._here_documents[0]
        indent = r"\t*" if ignores_tabs else ""
        if not (end := re.compile(rf"^{indent}{re.escape(delimiter)}$", re.M).search(self._source, self._offset)):
            raise AmbiguousCommandError(f"the here-document {delimiter} is not closed")
        del self._here_documents[0]
        self._consume_text(end.end() - self._offset)

    def _track_keyword(self, word: str) -> None:
        if self._is_command_start and word in _BLOCK_KEYWORDS:
            self._open_keywords.append(_BLOCK_KEYWORDS[word])
        elif self._open_keywords[-1:] == [word]:
            self._open_keywords.pop()
        self._is_command_start = self._is_command_start and word in _COMMAND_PREFIXES

    def _quote_zsh_globs(self, word: str) -> str:
        """Quote a word that other shells read as literal text, and zsh as a glob or as the path of a command."""
        if not self._is_zsh or "*" in word or word.startswith("~"):
            return word
        has_extended_glob = "extendedglob" in self._options and re.search(r"(?<!\[)\^|#|~.", word)
        is_assignment = self._is_command_start and "=" in word
        is_special = has_extended_glob or _NO_MATCH_WORD.fullmatch(word) or re.match(r"=[\w=]", word)
        return f"'{word}'" if is_special and not is_assignment and word != "==" else word

    def _escape_history_expansion(self, context: _Context) -> None:
        previous, following = (
            self._source[self._offset - 1 : self._offset],
            self._source[self._offset + 1 : self._offset + 2],
        )
        is_quoted = context is _Context.DOUBLE_QUOTES
        closes_quotes = is_quoted and following == '"'
        is_safe_in_bash = previous == "$" or closes_quotes or (previous in ("{", "[") and not is_quoted)
        is_always_safe = following in ("", " ", "\t", "\n", "=") or (following == "(" and not is_quoted)
        if is_always_safe or (is_safe_in_bash and not self._is_zsh):
            self._consume_text(1)
        elif previous == "$":
            self._consume_text(1, "{!}")
        elif context is _Context.ARITHMETIC:
            self._consume_text(1, "! ")
        elif context is _Context.PARAMETER:
            if following != "}":
                raise AmbiguousCommandError("the shell would read the ! inside ${...} as a history expansion")
            self._consume_text(1)
        elif closes_quotes:
            self._contexts.pop()
            self._consume_text(2, '"\\!')
        else:
            self._consume_text(1, '"\\!"' if is_quoted else "^" if previous == "[" else "\\!")
