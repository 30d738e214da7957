"""The forms of a schema that providers accept."""

import pytest

from q.models.adapters.schemas import describe_json_schema, restrict_schema

STRING = {"type": "string"}
CLOSED_OBJECT = {"type": "object", "properties": {"a": STRING}, "required": ["a"], "additionalProperties": False}


def test_restriction_closes_objects_and_omits_constraints():
    item = {"type": "object", "properties": {"a": {**STRING, "maxLength": 3}}, "required": ["a"]}
    assert restrict_schema({"type": "array", "items": item, "maxItems": 2}) == {"type": "array", "items": CLOSED_OBJECT}


@pytest.mark.parametrize(
    "schema",
    [
        {},
        {"type": "object"},
        {"type": "array"},
        {**CLOSED_OBJECT, "additionalProperties": STRING},
        {**CLOSED_OBJECT, "required": ["b"]},
        {**CLOSED_OBJECT, "properties": {"a": True}},
        {**CLOSED_OBJECT, "allOf": [{}]},
    ],
)
def test_schema_that_restriction_would_change_is_unsupported(schema):
    assert restrict_schema(schema) is None
    assert describe_json_schema(schema) == {"name": "answer", "schema": schema, "strict": False}


def test_strict_mode_needs_every_property_required():
    assert describe_json_schema(CLOSED_OBJECT)["strict"]
    nested_schema = {**CLOSED_OBJECT, "properties": {"a": {**CLOSED_OBJECT, "required": []}}}
    assert not describe_json_schema(nested_schema)["strict"]
