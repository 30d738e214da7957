"""Destructive statements in the SQL, the interpreter code or the HTTP request that a command is given."""

from __future__ import annotations

import re

from q.diagnosis.destructive_commands.catalog import Effect

_STATEMENT_PATTERN = (
    r"(?is)drop\s+(?:table|database|schema|keyspace|index|view|materialized|user|role|owned|collection|measurement|series"
    r"|sequence|function|extension|type)\b|truncate\s+[\w\"`]|delete\s+(?:\w+\s+)?from\s|alter\s+table\s.*\s(?:drop|delete)\s"
    r"|match\b.*\sdelete\s|flush(?:all|db|_all)\b|reset\s+master|purge\s+binary"
)
_DATA_METHOD_PATTERN = (
    r"\.(?:drop(?:Database|Collection|Indexes|_all|_database|_collection)?|delete(?:Many|_many)|flush(?:all|db))\("
    r"|\.(?:delete|destroy)_all\b|\bdb\.\w+\.(?:remove|deleteOne)\(|\)\.delete\(\)|::truncate\("
)
_FILE_FUNCTION_PATTERN = (
    r"\b(?:rmtree|remove_tree|os\.(?:remove|removedirs|truncate)|(?<!/)unlink(?:Sync)?|rm(?:dir)?Sync|rm_rf?|File\.delete"
    r"|(?:fs['\")]*|FileUtils)\.rm|Deno\.remove|Remove-Item)\b|['\"]rm[ '\"]"
)


def classify_statements(text: str) -> str | None:
    """Return the `Effect` of the database statements or database method calls in `text`."""
    for statement in map(str.strip, re.split(r";|\n(?=[ \t]*(?i:drop|truncate|delete|flush))", text)):
        if re.match(_STATEMENT_PATTERN, statement):
            return Effect.DELETES_DATA
        if re.match(r"(?i)update\s+\S+\s+set\s", statement) and not re.search(r"(?i)\bwhere\b", statement):
            return Effect.OVERWRITES_DATA
    return Effect.DELETES_DATA if re.search(_DATA_METHOD_PATTERN, text) else None


def classify_source_code(text: str) -> str | None:
    """Return the `Effect` of the Python, JavaScript, Perl, Ruby, PHP or PowerShell code `text`."""
    if re.search(_FILE_FUNCTION_PATTERN, text):
        return Effect.DELETES_FILES
    if re.search(r"\b(?:exec|eval)\(", text) and re.search(r"https?://", text):
        return Effect.RUNS_DOWNLOADED_CODE
    return next(filter(None, map(classify_statements, [text, *re.split("['\"]", text)[1:]])), None)


def classify_http_request(arguments: list[str]) -> str | None:
    """Return the `Effect` of the request that an HTTP client with these `arguments` sends."""
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        is_method = previous in ("", "--request", "--method") or (previous.startswith("-") and previous.endswith("X"))
        if argument == "DELETE" or (is_method and argument == "delete") or "/_delete_by_query" in argument:
            return Effect.DELETES_REMOTE_DATA
        if argument.startswith("-") and argument.upper().endswith(("XDELETE", "=DELETE")):
            return Effect.DELETES_REMOTE_DATA
    return None
