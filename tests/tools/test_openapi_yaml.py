"""Descriptions in YAML."""

import pytest

from q.tools.http.yaml_parser import parse_yaml

DESCRIPTION = """\
openapi: 3.0.3
info: {title: Shop, version: 2024-01-01}
servers: [{url: "https://api.example.com"}]
x-common: &common {in: query, required: true}
paths:
  /stores:
    get:
      operationId: listStores
      parameters:
        - {name: on, <<: *common, schema: {type: string, enum: [NO, SE, 2024-01-01, 1:30]}}
"""
ALIAS_BOMB = "openapi: 3.0.0\na0: &a0 [x]\n" + "".join(
    f"a{level + 1}: &a{level + 1} [{f'*a{level}, ' * 9}]\n" for level in range(30)
)


def test_yaml_description_is_imported(run_q, home_directory, read_registry):
    (home_directory / "api.yaml").write_text(DESCRIPTION)
    assert run_q("tools", "import", "api.yaml").stdout == "imported: 1 added, 0 skipped, 0 invalid\n"
    schema = {"type": "string", "enum": ["NO", "SE", "2024-01-01", "1:30"]}
    assert read_registry()[0]["openapi"]["inputs"] == {"on": {"in": "query", "required": True, "schema": schema}}


def test_scalars_follow_yaml_1_2_and_keys_are_strings():
    assert parse_yaml("200: [1, '1', 1e3, True, ~, yes, !!str 2]\nnull:") == {
        "200": [1, "1", 1000.0, True, None, "yes", "2"],
        "null": None,
    }


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        pytest.param(ALIAS_BOMB, "aliases expand to more than 50 MB", id="alias bomb"),
        pytest.param("a: " + "[" * 200_000, "nesting", id="very deep nesting"),
        pytest.param("a: " + "[" * 150, "nesting is deeper than 100 levels", id="deep nesting"),
        ("a: &a [*a]", "contains itself"),
        ("a: 1\n b: 2", "not valid YAML (line 2"),
        ("a: \0", "not valid YAML"),
        ("Some prose.", "has no `openapi` field"),
        ("swagger: 2.0", "Swagger 2"),
    ],
)
def test_invalid_yaml_is_reported(run_q, home_directory, config_path, text, expected_message):
    (home_directory / "api.yaml").write_text(text)
    result = run_q("tools", "import", "api.yaml")
    assert (result.returncode, config_path.exists()) == (1, False)
    assert result.stderr.startswith("q: api.yaml ") and expected_message in result.stderr
