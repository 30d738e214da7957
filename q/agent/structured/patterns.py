"""The JSON Schema keywords that evaluate a regex, in the ECMA-262 syntax that the standard names, with a timeout.

jsonschema uses `re`, which has no timeout, and whose `$` and `\\d` accept values that other validators reject.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from jsonschema import Draft202012Validator, ValidationError

from q.core.errors import ModelOutputError
from q.core.text import format_single_line
from q.models.profiles import Json

if TYPE_CHECKING:
    import regex

PATTERN_TIMEOUT_SECONDS = 1.0


@lru_cache(maxsize=256)
def compile_pattern(source: str) -> regex.Pattern[str]:
    """Raise ValueError if `source` is invalid."""
    import regex

    from q.tools.http.entry import InvalidEntryError
    from q.tools.http.javascript_regex import TranslatedRegex

    # JavaScript would read another dialect's anchor as a letter.
    if anchors := {r"\A", r"\Z", r"\z"}.intersection(re.findall(r"\\.", source)):
        raise ValueError(f"{min(anchors)} is not an anchor in JSON Schema: expected ^ or $")
    try:
        return regex.compile(TranslatedRegex(source, "").source, regex.V0)
    except (InvalidEntryError, regex.error, OverflowError) as error:
        raise ValueError(f"the pattern does not compile: {error}") from None


def _matches_pattern(source: str, text: str) -> bool:
    try:
        return compile_pattern(source).search(text, timeout=PATTERN_TIMEOUT_SECONDS) is not None
    except (TimeoutError, MemoryError):
        # Not a ValidationError, which `not` would turn into a success.
        raise ModelOutputError(
            f"The pattern {format_single_line(source, 80)!r} exceeded the timeout of {PATTERN_TIMEOUT_SECONDS:g} s "
            f"on {format_single_line(text, 80)!r}."
        ) from None


def _validate_pattern(validator: Any, source: str, value: Any, _: Json) -> Iterator[ValidationError]:
    if validator.is_type(value, "string") and not _matches_pattern(source, value):
        yield ValidationError(f"{value!r} does not match {source!r}")


def _validate_pattern_properties(validator: Any, subschemas: Json, value: Any, _: Json) -> Iterator[ValidationError]:
    if validator.is_type(value, "object"):
        for source, subschema in subschemas.items():
            for name in value:
                if _matches_pattern(source, name):
                    yield from validator.descend(value[name], subschema, path=name, schema_path=source)


def _validate_additional_properties(
    validator: Any, subschema: Any, value: Any, schema: Json
) -> Iterator[ValidationError]:
    """Delegate to jsonschema, with the names that a pattern matches declared as properties."""
    if validator.is_type(value, "object"):
        sources = schema.get("patternProperties", ())
        matched_names = [name for name in value if any(_matches_pattern(source, name) for source in sources)]
        declared_schema = {"properties": dict.fromkeys([*schema.get("properties", ()), *matched_names], True)}
        yield from Draft202012Validator.VALIDATORS["additionalProperties"](validator, subschema, value, declared_schema)


PATTERN_KEYWORDS = {
    "pattern": _validate_pattern,
    "patternProperties": _validate_pattern_properties,
    "additionalProperties": _validate_additional_properties,
}
