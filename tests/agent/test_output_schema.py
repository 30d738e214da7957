"""Parsing a schema, and validating an answer against it."""

import json
import subprocess
import sys

import pytest

from q.agent.structured import patterns
from q.agent.structured.schema import OutputSchema
from q.core.errors import ModelOutputError, UsageError
from tests.support.server import ModelServer

STRINGS = {"type": "array", "items": {"type": "string"}}


@pytest.mark.parametrize(
    ("spec", "properties"),
    [
        ("name, age int, tags list", {"name": {"type": "string"}, "age": {"type": "integer"}, "tags": STRINGS}),
        (" größe  FLOAT ,ok bool,", {"größe": {"type": "number"}, "ok": {"type": "boolean"}}),
        ("due?, n int?", {"due": {"type": ["string", "null"]}, "n": {"type": ["integer", "null"]}}),
        ("ids int[]: the ids", {"ids": {"type": "array", "items": {"type": "integer"}, "description": "the ids"}}),
        ("a: one, or two\nb list\n", {"a": {"type": "string", "description": "one, or two"}, "b": STRINGS}),
        ("name: str, age: int", {"name": {"type": "string"}, "age": {"type": "integer"}}),
        ("tags: list,\r\nn:Float?\r\n", {"tags": STRINGS, "n": {"type": ["number", "null"]}}),
        ("type: string\nname: string", {"type": {"type": "string"}, "name": {"type": "string"}}),
        ("phone str: number", {"phone": {"type": "string", "description": "number"}}),
        ("items: list of parts", {"items": {"type": "string", "description": "list of parts"}}),
    ],
)
def test_field_list_becomes_closed_object(spec, properties):
    expected = {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
    assert OutputSchema(spec).json_schema == expected


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("", "No field"),
        ("name, age itn", "Unknown type 'itn' at line 1, column 11"),
        ("a\nb int extra", "Unexpected 'extra' at line 2, column 7"),
        ("a, b, a int", "Duplicate field 'a' at line 1, column 7"),
        ("age: int in years", "Ambiguous type or description 'int in years' at line 1, column 6"),
        ("tags: list[str]", "Ambiguous"),
        ("age: Optional[int]", "Ambiguous"),
        ("age: number | null", "Ambiguous"),
        ("address: dict", "Ambiguous"),
        ("a: str, b: int\nc", "Ambiguous"),
        ("type: object\nproperties:\n  name: {type: string}\n", "YAML"),
        ("# person\nproperties:\n  age:\n    type: integer\n", "YAML"),
        ("type: array\nitems: {type: string}", "YAML"),
        ("type: string\nmaxLength: 3", "YAML"),
        ("enum: [bug]", "YAML"),
        ("enum:\n- bug\n- feature", "YAML"),
        ("a, =b", "Unexpected '=b' at line 1, column 4"),
        ('{"type": "object",\n "required": [}', "line 2, column 15"),
        ('{"properties": {"a": {"type": "strng"}}}', "At $.properties.a.type, 'strng'"),
        ('{"pattern": "("}', "At $.pattern"),
        (json.dumps({"items": {"pattern": r"\Aa"}}), r"At $.items.pattern, \A is not an anchor"),
        (json.dumps({"patternProperties": {r"\p{L}": {}}, "unevaluatedProperties": False}), "At $.patternProperties"),
        ('{"$schema": []}', 'At $["$schema"]'),
        ('{"name": "string"}', "At $.name, expected a JSON Schema keyword"),
        ('{"$schema": "http://json-schema.org/draft-03/schema#"}', "draft 4 or later"),
        ('{"$schema": "http://json-schema.org/draft-04/schema#", "patternProperties": {"(": {}}}', "patternProperties"),
        ('{"pattern": "a{99999999999}"}', "too large"),
        ('["a"]', "expected a JSON object"),
        ("false", "expected a JSON object"),
        ('{"maximum": NaN}', "NaN is not a finite number"),
        ('{"items": {"$ref": "#/$defs/missing"}}', """At $.items["$ref"], '#/$defs/missing' is not in this schema"""),
        ('{"required": ["a"], "$ref": "#/required"}', "At $.required"),
        ('{"$ref": "#/x/a", "x": {"a": {"type": 1}}}', "At $.x.a.type"),
        ('{"$ref": "#/x/a", "x": {"a": {"$ref": "other.json"}}}', "never fetches"),
        ('{"$ref": "#"}', "infinite loop"),
        ('{"items": {"anyOf": [{"$ref": "#/items"}]}}', "infinite loop"),
        pytest.param('{"items":' * 100 + "{}" + "}" * 100, "exceeds 64 levels", id="deep"),
        pytest.param("[" * 100_000, "exceeds 64 levels", id="very deep"),
        pytest.param("a" * 1_000_001, "exceeds the limit", id="large"),
    ],
)
def test_invalid_schema_is_usage_error_with_position(spec, expected):
    with pytest.raises(UsageError) as error:
        OutputSchema(spec)
    assert expected in error.value.message


def test_deepest_allowed_schema_is_usable():
    assert OutputSchema('{"items":' * 63 + "{}" + "}" * 63).parse_answer("[" * 64 + "]" * 64)


def test_reference_is_never_fetched(tmp_path):
    (path := tmp_path / "other.json").write_text("{}")
    with ModelServer() as server:
        for url in (f"{server.url}/other.json", path.as_uri()):
            for schema in ({"$ref": url}, {"$id": url + "x", "items": {"$ref": "other.json"}}, {"$dynamicRef": url}):
                with pytest.raises(UsageError, match="never fetches"):
                    OutputSchema(json.dumps(schema))
        assert OutputSchema(json.dumps({"$schema": server.url, "type": "integer"})).parse_answer("1") == 1
        assert server.requests == []


@pytest.mark.parametrize(
    "answer",
    ['{"a": 1}', '```json\n{"a": 1}\n```', 'Here {it} is:\n```\n{"a": 1}\n```\nDone.', 'Sure! {"a": 1} Anything else?'],
)
def test_value_is_extracted_from_answer(answer):
    assert OutputSchema("a int").parse_answer(answer) == {"a": 1}


@pytest.mark.parametrize(
    "answer", ["", "No {} here", '{"a": 1} {"a": 2}', '[{"a": 1}', '{"a": {"b": 1}', "NaN", '{"a": 1e999}', "9" * 5000]
)
def test_ambiguous_or_nonstandard_json_is_rejected(answer):
    with pytest.raises(ModelOutputError, match="not one JSON value"):
        OutputSchema("true").parse_answer(answer)


@pytest.mark.parametrize(
    ("schema", "valid_answer", "invalid_answer", "reason"),
    [
        ({"multipleOf": 0.01}, "19.99", "19.999", "not a multiple"),
        ({"items": {"$schema": "http://[", "multipleOf": 0.01}}, "[19.99]", "[0.001]", "not a multiple"),
        ({"format": "date"}, '"2027-01-31"', '"31 January"', "not a 'date'"),
        ({"type": "array", "items": {"$ref": "#"}}, "[[], [[]]]", "[[], [1]]", "At $[1][0], 1 is not of type 'array'"),
        ({"type": "object"}, "{}", json.dumps(["x" * 5000]), "is not of type 'object'"),
        (
            {"$schema": "http://json-schema.org/draft-04/schema#", "maximum": 2, "exclusiveMaximum": True},
            *("1", "2", "maximum"),
        ),
        (
            {"$schema": "http://json-schema.org/draft-07/schema#", "items": [{"type": "null"}]},
            *("[null, 1]", "[1]", "At $[0]"),
        ),
    ],
)
def test_answer_is_validated(schema, valid_answer, invalid_answer, reason):
    output_schema = OutputSchema(json.dumps(schema))
    assert output_schema.find_error(valid_answer, False) == ""
    assert reason in output_schema.find_error(invalid_answer, False)
    assert "token limit" in output_schema.find_error(valid_answer, True)


@pytest.mark.parametrize(
    ("schema", "valid_value", "invalid_values"),
    [
        ({"pattern": r"^\d+$"}, "12", ["12\n", "१२"]),
        ({"pattern": r"^(?<word>\p{Lu}+)$"}, "É", ["é", "1"]),
        (
            {"patternProperties": {r"^\p{L}$": {"type": "integer"}}, "additionalProperties": False},
            {"é": 1},
            [{"é": "a"}, {"é\n": 1}],
        ),
        ({"patternProperties": {"^a": {}}, "unevaluatedProperties": False}, {"ab": 1}, [{"b": 1}]),
        ({"format": "date-time"}, "2027-01-08T09:30:00.5+01:00", ["soon", "2027-01-08", "2027-02-30T09:30:00Z"]),
    ],
)
def test_patterns_and_formats_follow_json_schema_standard(schema, valid_value, invalid_values):
    output_schema = OutputSchema(json.dumps(schema))
    assert output_schema.parse_answer(json.dumps(valid_value)) == valid_value
    assert all(output_schema.find_error(json.dumps(value), False) for value in invalid_values)


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"pattern": "^(a|aa)+$"}, "a" * 80 + "!"),
        ({"not": {"pattern": "^(a|aa)+$"}}, "a" * 80 + "!"),
        ({"patternProperties": {"^(a|aa)+$": {}}}, {"a" * 80 + "!": 1}),
        ({"additionalProperties": False, "patternProperties": {"^(a|aa)+$": {}}}, {"a" * 80 + "!": 1}),
    ],
)
def test_backtracking_pattern_times_out(schema, value, monkeypatch):
    monkeypatch.setattr(patterns, "PATTERN_TIMEOUT_SECONDS", 0.05)
    assert "exceeded the timeout" in OutputSchema(json.dumps(schema)).find_error(json.dumps(value), False)


def test_reading_a_schema_file_imports_neither_redaction_nor_models():
    script = "import sys, q.app.structured_output; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "q.agent.structured.schema" in modules
    assert not {"q.redaction", "q.models.profiles", "jsonschema"}.intersection(modules)


def test_valid_answer_does_not_make_a_later_one_valid():
    schema = OutputSchema("age int")
    assert [schema.parse_answer('{"age": 3}'), schema.parse_answer('{"age": 3}')] == [{"age": 3}] * 2
    assert schema.find_error('{"age": "3"}', is_truncated=False)
