"""Checks a JSON Schema and creates its validator. A `$ref` is resolved within the schema, and never fetched."""

from __future__ import annotations

import re
from collections.abc import Iterator
from copy import deepcopy
from datetime import date
from fractions import Fraction
from graphlib import CycleError, TopologicalSorter
from typing import Any

from jsonschema import Draft3Validator, Draft202012Validator, FormatChecker, SchemaError, ValidationError, validators
from jsonschema.protocols import Validator
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from q.agent.structured.patterns import PATTERN_KEYWORDS, compile_pattern
from q.agent.structured.strict_json import JsonPath, format_path, iterate_containers
from q.models.profiles import Json

_ANNOTATION_KEYWORDS = frozenset({"title", "description", "examples", "default", "definitions"})
_HOUR_AND_MINUTE = r"(?:[01]\d|2[0-3]):[0-5]\d"
_DATE_TIME_PATTERN = rf"(?ai)\d{{4}}-\d\d-\d\dT{_HOUR_AND_MINUTE}:(?:[0-5]\d|60)(?:\.\d+)?(?:Z|[+-]{_HOUR_AND_MINUTE})"


def create_validator(schema: Json) -> Validator:
    """Raise ValueError, with the position, if `schema` is invalid."""
    has_dialect = isinstance(schema.get("$schema"), str)
    dialect = validators.validator_for(schema if has_dialect else {}, Draft202012Validator)
    if dialect is Draft3Validator:  # Its metaschema accepts schemas that cannot be evaluated.
        raise ValueError(f"At {format_path(['$schema'])}, expected draft 4 or later")
    schema = deepcopy(schema)
    _check_subschema(dialect, schema, ())
    _reject_example_value(dialect, schema)
    _prepare_subschemas(dialect, schema)
    keywords = {"multipleOf": _validate_multiple, **PATTERN_KEYWORDS}
    validator_type = validators.extend(dialect, keywords)  # type: ignore[no-untyped-call]
    # The default registry downloads remote references. An empty one does not.
    validator: Validator = validator_type(schema, registry=Registry(), format_checker=_create_format_checker(dialect))
    return validator


def _create_format_checker(dialect: type[Validator]) -> FormatChecker:
    """Without an optional package, jsonschema accepts any string as a `date-time`."""
    checker = deepcopy(dialect.FORMAT_CHECKER)
    checker.checks("date-time", ValueError)(_is_date_time)
    return checker


def _is_date_time(value: object) -> bool:
    """Check the syntax of RFC 3339. Raise ValueError for a day that does not exist."""
    if not isinstance(value, str):
        return True
    return bool(re.fullmatch(_DATE_TIME_PATTERN, value) and date.fromisoformat(value[:10]))


def _check_subschema(dialect: type[Validator], schema: Any, path: JsonPath) -> None:
    try:
        dialect.check_schema(schema, format_checker=None)  # type: ignore[call-arg]  # it would compile patterns with `re`
    except SchemaError as error:
        raise ValueError(f"At {format_path((*path, *error.absolute_path))}, {error.message}") from None


def _check_patterns(schema: Json, path: JsonPath, has_unevaluated_properties: bool) -> None:
    sources: dict[JsonPath, str] = {
        ("patternProperties", source): source for source in schema.get("patternProperties", ())
    }
    if "pattern" in schema:
        sources["pattern",] = schema["pattern"]
    for location, source in sources.items():
        try:
            compile_pattern(source)
            if has_unevaluated_properties and location != ("pattern",):
                re.compile(source)  # jsonschema evaluates `unevaluatedProperties` with `re`
        except (ValueError, re.error, OverflowError) as error:
            raise ValueError(f"At {format_path((*path, *location))}, {error}") from None


def _reject_example_value(dialect: type[Validator], schema: Json) -> None:
    """`{"name": "string"}` is a valid schema, but accepts every value."""
    names = [name for name in schema if name not in _ANNOTATION_KEYWORDS and not name.startswith("$")]
    if names and not schema.keys() & dialect.VALIDATORS.keys():
        raise ValueError(f"At {format_path(names[:1])}, expected a JSON Schema keyword such as type or properties")


def _prepare_subschemas(dialect: type[Validator], schema: Json) -> None:
    """Remove `$schema` from every subschema, since it would replace the extended validator.

    Raise ValueError for a reference that leaves `schema`, or that leads back to itself for the same value.
    """
    specification = specification_with(dialect.META_SCHEMA["$schema"])
    paths = {id(container): path for path, container in iterate_containers(schema)}
    has_unevaluated_properties = any(
        isinstance(container, dict) and "unevaluatedProperties" in container
        for _, container in iterate_containers(schema)
    )
    pending: list[tuple[Any, Any]] = [(schema, Registry().resolver_with_root(specification.create_resource(schema)))]
    same_value_edges: dict[int, list[int]] = {}
    referenced_ids: set[int] = set()
    while pending:
        subschema, resolver = pending.pop()
        if not isinstance(subschema, dict) or id(subschema) in same_value_edges:
            continue
        path = paths[id(subschema)]
        subschema.pop("$schema", None)
        _check_patterns(subschema, path, has_unevaluated_properties)
        same_value_edges[id(subschema)] = edges = [id(child) for child in _list_same_value_schemas(subschema)]
        for keyword in subschema.keys() & {"$ref", "$dynamicRef"} & dialect.VALIDATORS.keys():
            target = _resolve_reference(resolver, subschema[keyword], (*path, keyword))
            if id(target.contents) not in referenced_ids:  # It may be under a keyword that the metaschema ignores.
                referenced_ids.add(id(target.contents))
                _check_subschema(dialect, target.contents, paths.get(id(target.contents), (*path, keyword)))
            edges.append(id(target.contents))
            pending.append((target.contents, target.resolver))
        for child in specification.subresources_of(subschema):
            if isinstance(child, dict):
                pending.append((child, resolver.in_subresource(specification.create_resource(child))))
    try:
        TopologicalSorter(same_value_edges).prepare()
    except CycleError as error:
        raise ValueError(f"At {format_path(paths[error.args[1][0]])}, $ref forms an infinite loop") from None


def _resolve_reference(resolver: Any, reference: object, path: JsonPath) -> Any:
    try:
        return resolver.lookup(reference)
    except (Unresolvable, ValueError, TypeError, AttributeError):
        reason = f"{reference!r} is not in this schema, and q never fetches a reference"
        raise ValueError(f"At {format_path(path)}, {reason}") from None


def _list_same_value_schemas(schema: Json) -> Iterator[object]:
    for keyword in schema.keys() & {"allOf", "anyOf", "oneOf", "not", "if", "then", "else"}:
        yield from schema[keyword] if isinstance(schema[keyword], list) else [schema[keyword]]
    if isinstance(dependent_schemas := schema.get("dependentSchemas"), dict):
        yield from dependent_schemas.values()


def _validate_multiple(validator: Validator, divisor: float, value: Any, _: Json) -> Iterator[ValidationError]:
    """jsonschema divides binary floats, by which 19.99 is not a multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(divisor)):
        yield ValidationError(f"{value!r} is not a multiple of {divisor}")
