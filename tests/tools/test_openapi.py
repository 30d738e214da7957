"""The conversion of OpenAPI descriptions, and the requests of the resulting tools."""

import base64
import json
from urllib.parse import parse_qsl, quote

import pytest

from q.core.environment import Environment
from q.core.errors import ToolError
from q.core.host import ClientHost
from q.tools.http.openapi.document import ApiDocument
from q.tools.http.openapi.operations import ApiConverter, ImportOptions
from q.tools.http.registry import MAX_IMPORTED_DEFINITION_BYTES, HttpToolset
from q.tools.ranking import rank_documents
from tests.support.api import create_api_response

SPECIAL_CHARACTERS = 'a/b?c=d&e#f;g,h "é\\ %41+{{env.TOKEN}}'
STRING, INTEGER, OBJECT = {"type": "string"}, {"type": "integer"}, {"type": "object"}
STRINGS = {"type": "array", "items": STRING}


def create_description(paths, **fields):
    servers = [{"url": "https://api.example.com"}]
    return {"openapi": "3.1.0", "info": {"title": "Shop"}, "servers": servers, "paths": paths, **fields}


def create_parameter(name, location="query", schema=STRING, **fields):
    return {"name": name, "in": location, "schema": schema, **fields}


def create_body(schema, media_type="application/json", required=True, **fields):
    return {"required": required, "content": {media_type: {"schema": schema, **fields}}}


def create_reference(name):
    return {"$ref": f"#/components/schemas/{name}"}


def convert_description(description, source="/api.json", **options):
    converter = ApiConverter(ApiDocument(description, "api.json"), ImportOptions(source, ["*"], **options))
    return converter.convert_operations(), converter.errors


@pytest.fixture
def import_operation(api_server, create_tool):
    """A function that converts one operation to a tool which calls `api_server`."""

    def convert_operation(path="/a", method="post", components=None, **fields):
        description = create_description({path: {method: {"operationId": "run", **fields}}}, components=components)
        options = {"base_url": api_server.url, "allow_private_network": True}
        entries, errors = convert_description(
            description, auth_variable="SHOP" if "security" in fields else "", **options
        )
        assert errors == []
        return create_tool(json.loads(json.dumps(entries[0])), SHOP="ann:p/w+1", TOKEN="not-to-be-sent")

    return convert_operation


@pytest.fixture
def send_request(api_server):
    def call_tool(tool, /, **arguments):
        assert not tool.prepare_call(arguments).execute_call().error
        return api_server.requests[-1]

    return call_tool


@pytest.fixture
def run_import(run_q, home_directory):
    def import_description(description, *options, name="api.json"):
        (home_directory / name).write_text(json.dumps(description))
        return run_q("tools", "import", name, *options)

    return import_description


def test_text_stays_text_in_every_location(import_operation, send_request):
    locations = {"a.id": "path", "filter[name]": "query", "X-Note": "header", "pref": "cookie"}
    tool = import_operation(
        "/a/{a.id}",
        parameters=[create_parameter(*item) for item in locations.items()],
        requestBody=create_body({"properties": {"pref": STRING, "on-call": STRING}}),
    )
    names = ["a_id", "filter_name", "X_Note", "pref", "body_pref", "on_call"]
    assert list(tool.input_schema["properties"]) == names
    request = send_request(tool, **dict.fromkeys(names, SPECIAL_CHARACTERS))
    encoded_text = quote(SPECIAL_CHARACTERS, safe="")
    assert request.path == f"/a/{encoded_text}?filter%5Bname%5D={encoded_text}"
    assert request.headers["x-note"].encode("latin-1").decode() == SPECIAL_CHARACTERS
    assert request.headers["cookie"] == f"pref={encoded_text}"
    assert json.loads(request.body) == {"pref": SPECIAL_CHARACTERS, "on-call": SPECIAL_CHARACTERS}
    assert send_request(tool, **{"a.id": "1", "X-Note": "a\r\nb: c"}).headers["x-note"] == "ab: c"


def test_optional_inputs_are_left_out(import_operation, send_request):
    properties = {"note": STRING, "count": INTEGER, "owner": {"type": ["string", "null"]}}
    tool = import_operation(
        parameters=[create_parameter("q"), create_parameter("n", schema=INTEGER), create_parameter("X-A", "header")],
        requestBody=create_body({"properties": properties}, required=False),
    )
    request = send_request(tool, q="", n=None, note=None, count="")
    assert (request.path, request.body, request.headers["x-a"], request.headers["content-type"]) == (
        "/a",
        "",
        None,
        None,
    )
    request = send_request(tool, n=0, note="", count=0, owner=None)
    assert (request.path, json.loads(request.body)) == ("/a?n=0", {"note": "", "count": 0, "owner": None})


@pytest.mark.parametrize(
    ("location", "fields", "value", "expected_path"),
    [
        ("query", {}, ["a", "b,c"], "/a?v=a&v=b%2Cc"),
        ("query", {"explode": False}, ["a", "b,c"], "/a?v=a,b%2Cc"),
        ("query", {"style": "pipeDelimited"}, ["a", "b"], "/a?v=a%7Cb"),
        ("query", {"style": "spaceDelimited", "explode": False}, ["a", "b"], "/a?v=a%20b"),
        ("query", {"explode": False}, [], "/a"),
        ("query", {}, {"x": 1, "y": True}, "/a?x=1&y=true"),
        ("query", {"style": "deepObject"}, {"x": {"gt": 1}, "y": [2]}, "/a?v%5Bx%5D%5Bgt%5D=1&v%5By%5D%5B0%5D=2"),
        ("query", {"content": {"application/json": {"schema": OBJECT}}}, {"x": 1}, "/a?v=%7B%22x%22%3A%201%7D"),
        ("path", {}, ["a", "b/c"], "/a/a,b%2Fc"),
        ("path", {"style": "label", "explode": True}, ["a", "b"], "/a/.a.b"),
        ("path", {"style": "matrix"}, ["a", "b"], "/a/;v=a,b"),
    ],
)
def test_parameter_styles(import_operation, send_request, location, fields, value, expected_path):
    parameter = create_parameter("v", location, STRINGS if isinstance(value, list) else OBJECT, **fields)
    tool = import_operation("/a/{v}" if location == "path" else "/a", parameters=[parameter])
    assert send_request(tool, v=value).path == expected_path


def test_values_are_converted_to_their_types(import_operation, send_request):
    properties = {
        "id": INTEGER,
        "zip": STRING,
        "tags": STRINGS,
        "level": {"enum": [1, 2]},
        "size": {"oneOf": [{"type": "boolean"}, INTEGER]},
        "key": {"oneOf": [INTEGER, STRING, {"properties": {"id": INTEGER}}]},
        "box": {"properties": {"sides": {"items": {"type": "number"}}}, "required": ["sides"]},
    }
    tool = import_operation(method="delete", requestBody=create_body({"properties": properties}))
    request = send_request(tool, id=7.0, zip=123, tags="a,b", level="2", size="3", key="007", box='{"sides": ["1.5"]}')
    assert request.body == (
        '{"id": 7, "zip": "123", "tags": ["a,b"], "level": 2, "size": 3, "key": "007", "box": {"sides": [1.5]}}'
    )
    assert send_request(tool).body == "{}"
    for arguments, expected_message in [
        ({"id": 1.5}, "id must be an integer"),
        ({"id": True}, "id must be an integer"),
        ({"level": 3}, "level must be one of 1, 2"),
        ({"box": {"sides": ["x"]}}, r"box.sides\[0\] must be a number"),
        ({"key": {"id": "x"}}, "key.id must be an integer"),
        ({"box": f'{{"sides": [], "a": {"[" * 600}{"]" * 600}}}'}, "nested too deeply"),
        ({"box": {}}, "box.sides is missing"),
        ({"tags": ["\ud800"]}, "tags is not valid UTF-8"),
        ({"colour": "red"}, "no input colour. Its inputs are: id, zip"),
    ]:
        with pytest.raises(ToolError, match=expected_message):
            tool.prepare_call(arguments)


@pytest.mark.parametrize("value", ["..", ".", "", [], [".."]])
def test_path_input_cannot_select_another_resource(import_operation, value):
    tool = import_operation("/a/{v}", parameters=[create_parameter("v", "path", {})])
    with pytest.raises(ToolError, match="was not called"):
        tool.prepare_call({"v": value})


def test_bodies_other_than_json_objects(import_operation, send_request):
    schema = {"properties": {"name": STRING, "meta": OBJECT}}
    body = create_body(schema, "application/x-www-form-urlencoded", encoding={"meta": {"style": "deepObject"}})
    request = send_request(import_operation(requestBody=body), name=SPECIAL_CHARACTERS, meta={"a": 1})
    assert parse_qsl(request.body) == [("name", SPECIAL_CHARACTERS), ("meta[a]", "1")]
    assert send_request(import_operation(requestBody=create_body(STRINGS)), body=["a"]).body == '["a"]'
    request = send_request(import_operation(requestBody=create_body(STRING, "text/markdown")), body='"a"')
    assert (request.body, request.headers["content-type"]) == ('"a"', "text/markdown")


def test_references_and_compositions_become_self_contained_schemas(import_operation, send_request):
    schemas = {
        "Base": {"required": ["id", "name"], "properties": {"id": INTEGER | {"readOnly": True}, "name": STRING}},
        "Node": {
            "allOf": [create_reference("Base"), {"properties": {"children": {"items": create_reference("Node")}}}]
        },
        "Pet": {"oneOf": [create_reference("Cat"), create_reference("a~1b")]},
        "Cat": {"allOf": [create_reference("Pet"), {"properties": {"lives": INTEGER}}]},
        "a/b": {"type": "object", "properties": {"kind": {"const": "dog"}}},
    }
    tool = import_operation(requestBody=create_body(create_reference("Node")), components={"schemas": schemas})
    assert (list(tool.input_schema["properties"]), tool.input_schema["required"]) == (["children", "name"], ["name"])
    tree = {"name": "leaf"}
    for _ in range(10):
        tree = {"name": "branch", "children": [tree]}
    assert json.loads(send_request(tool, **tree).body) == tree
    tool = import_operation(requestBody=create_body(create_reference("Pet")), components={"schemas": schemas})
    assert "$ref" not in json.dumps(tool.input_schema)
    assert tool.input_schema["properties"]["body"]["anyOf"][1]["properties"] == {"kind": {"enum": ["dog"]}}
    assert send_request(tool, body={"lives": 9}).body == '{"lives": 9}'


def test_exponential_references_give_a_small_schema(import_operation):
    schemas = {
        f"S{level}": {"properties": {f"p{index}": create_reference(f"S{(level + 1) % 30}") for index in range(40)}}
        for level in range(30)
    }
    tool = import_operation(requestBody=create_body(create_reference("S0")), components={"schemas": schemas})
    assert len(json.dumps(tool.input_schema)) < 10_000


@pytest.mark.parametrize(
    ("scheme", "expected_path", "expected_headers"),
    [
        ({"type": "http", "scheme": "Bearer"}, "/a", {"authorization": "Bearer ann:p/w+1"}),
        ({"type": "oauth2"}, "/a", {"authorization": "Bearer ann:p/w+1"}),
        (
            {"type": "http", "scheme": "basic"},
            "/a",
            {"authorization": f"Basic {base64.b64encode(b'ann:p/w+1').decode()}"},
        ),
        ({"type": "apiKey", "in": "header", "name": "X-Key"}, "/a", {"x-key": "ann:p/w+1", "authorization": None}),
        ({"type": "apiKey", "in": "query", "name": "k"}, "/a?k=ann%3Ap%2Fw%2B1", {"authorization": None}),
        ({"type": "apiKey", "in": "cookie", "name": "k"}, "/a", {"cookie": "k=ann:p/w+1"}),
    ],
)
def test_security_scheme_sends_and_masks_variable(
    import_operation, api_server, scheme, expected_path, expected_headers
):
    parameters = [create_parameter(scheme["name"], scheme["in"], required=True)] if "in" in scheme else []
    tool = import_operation(security=[{"s": []}], parameters=parameters, components={"securitySchemes": {"s": scheme}})
    api_server.responses = [create_api_response(f"{expected_path} {expected_headers}")]
    call = tool.prepare_call({})
    output = call.execute_call()
    (request,) = api_server.requests
    assert (request.path, {name: request.headers[name] for name in expected_headers}) == (
        expected_path,
        expected_headers,
    )
    assert not any(text in f"{call.summary} {output.content}" for text in ("ann", "YW5u"))


def test_variable_is_derived_from_title_and_not_sent_to_public_operations():
    paths = {"/a": {"get": {}}, "/b": {"get": {"security": []}}, "/c": {"get": {"security": [{}, {"s": []}]}}}
    components = {"securitySchemes": {"s": {"type": "http", "scheme": "bearer"}}}
    description = create_description(paths, security=[{"s": []}], components=components)
    for variable, expected_variables in [("", ["Q_TOOL_SHOP_TOKEN", None, None]), ("KEY", ["KEY", None, "KEY"])]:
        entries, _ = convert_description(description, auth_variable=variable)
        assert [entry.get("auth", {}).get("envVar") for entry in entries] == expected_variables
    entries, _ = convert_description(create_description({"/a": {"get": {}}}), auth_variable="KEY")
    assert entries[0]["auth"] == {"type": "bearer", "envVar": "KEY"}


@pytest.mark.parametrize(
    ("server", "options", "expected_url"),
    [
        ({"url": "https://{r}.example/v/", "variables": {"r": {"default": "eu"}}}, {}, "https://eu.example/v/a"),
        ({"url": "/v2"}, {"source": "https://me:pw@h.example/docs/api.json?key=1"}, "https://h.example/v2/a"),
        ({"url": "v2"}, {"source": "https://h.example/docs/api.json"}, "https://h.example/docs/v2/a"),
        ({"url": "/v2"}, {"base_url": "https://b.example"}, "https://b.example/v2/a"),
        ({"url": "/v2"}, {"base_url": "https://b.example/v3/"}, "https://b.example/v3/a"),
        ({"url": "https://{r}.example/v1"}, {"base_url": "{{env.BASE}}"}, "{{env.BASE}}/a"),
    ],
)
def test_server_url_resolution(server, options, expected_url):
    entries, _ = convert_description(create_description({"/a": {"get": {"servers": [server]}}}), **options)
    assert entries[0]["url"] == expected_url


def test_description_cannot_name_a_variable(create_tool):
    server = {"url": "https://h.example/{v}", "variables": {"v": {"default": "{{env.TOKEN}}"}}}
    operation = {"parameters": [create_parameter("{{env.TOKEN}}")]}
    entries, _ = convert_description(create_description({"/{{env.TOKEN}}": {"get": operation}}, servers=[server]))
    tool = create_tool(entries[0], TOKEN="not-to-be-sent")
    summary = tool.prepare_call(dict.fromkeys(tool.input_schema["properties"], "x")).summary
    assert summary == "GET https://h.example/%7B%7Benv.TOKEN%7D%7D/%7Bx%7D?%7B%7Benv.TOKEN%7D%7D=x"


def test_unconvertible_operations_are_named_and_the_rest_imported(run_import, read_registry, api_server):
    upload = {"properties": {"file": STRING | {"format": "binary"}}, "required": ["file"]}
    operations = {
        "is in another file or on another host": {"parameters": [{"$ref": f"{api_server.url}/p.json#/p"}]},
        "'other.json' is in another file": {"requestBody": create_body({"$ref": "other.json"})},
        "does not exist": {"requestBody": create_body(create_reference("Absent"))},
        "refers to itself": {"parameters": [{"$ref": "#/x-loop"}]},
        "'file' is a file": {"requestBody": create_body(upload, "multipart/form-data")},
        "'application/xml'": {"requestBody": create_body(OBJECT, "application/xml")},
        "parameters must be a list": {"parameters": 7},
        "'absent' is not defined": {"security": [{"absent": []}]},
        "POST /ok has the same tool name, list_pets": {"operationId": "list-pets"},
    }
    paths = {"/ok": {"post": {"operationId": "listPets", "responses": {"200": {"$ref": "other.json"}}}}}
    paths |= {f"/{index}": {"post": operation} for index, operation in enumerate(operations.values())}
    result = run_import(create_description(paths) | {"x-loop": {"$ref": "#/x-loop"}}, "--include", "*", "--yes")
    assert (result.returncode, result.stdout) == (1, "imported: 1 added, 0 skipped, 9 invalid\n")
    for index, (line, reason) in enumerate(zip(result.stderr.splitlines(), operations, strict=False)):
        assert line.startswith("q: api.json: ") and f"POST /{index}" in line and reason in line
    assert ([entry["name"] for entry in read_registry()], api_server.requests) == (["list_pets"], [])


def test_include_adds_operations_and_needs_consent(run_import, read_registry):
    operations = {"get": {"operationId": "getPet"}, "put": {"operationId": "updatePet"}, "delete": {}}
    description = create_description({"/pets/{id}": operations})
    assert "Left out 2 operations other than GET" in run_import(description).stderr
    result = run_import(description, "--include", "updateP*", "--include", "absent")
    assert (result.returncode, len(read_registry())) == (1, 1)
    assert "update_pet: PUT https://api.example.com" in result.stderr and "'absent' matches no" in result.stderr
    run_import(description, "--include", "DELETE /pets/*", "--yes")
    assert [entry["name"] for entry in read_registry()] == ["get_pet", "delete_pets_by_id"]


def test_second_import_updates_only_its_own_tools(run_import, run_q, write_registry, read_registry):
    own_entry = {"name": "get_c", "description": "Mine", "url": "https://api.example.com/mine"}
    write_registry(own_entry)
    result = run_import(create_description({path: {"get": {}} for path in ("/a", "/b", "/c")}))
    assert result.stdout == "imported: 2 added, 1 skipped, 0 invalid\n"
    assert "get_c is skipped: an unrelated tool has that name" in result.stderr
    run_q("tools", "disable", "get_a")
    description = create_description({"/a": {"get": {"summary": "New"}}, "/c": {"get": {}}})
    assert run_import(description).stdout == "imported: 0 added, 1 skipped, 0 invalid, 1 updated, 1 removed\n"
    first_entry, second_entry = entries = read_registry()
    assert (first_entry, second_entry["description"], second_entry["enabled"]) == (own_entry, "New.", False)
    options = ("--base-url", "https://other.example")
    assert "2 skipped" in run_import(description, *options, name="other.json").stdout
    assert read_registry() == entries
    assert "2 updated" in run_import(description, *options, "--overwrite", name="other.json").stdout


def test_imported_tools_survive_export(run_import, run_q, write_registry, read_registry):
    run_import(create_description({"/a": {"get": {"parameters": [create_parameter("a[b]", schema=STRINGS)]}}}))
    entries, exported_entries = read_registry(), json.loads(run_q("tools", "export").stdout)
    write_registry()
    assert run_import(exported_entries).returncode == 0
    assert read_registry() == entries
    assert "--base-url applies only to" in run_import(exported_entries, "--base-url", "https://a.example").stderr


@pytest.mark.parametrize(
    ("description", "expected_message"),
    [
        ({"swagger": "2.0", "paths": {}}, "is a Swagger 2 description"),
        ({"openapi": "4.0.0"}, "has the OpenAPI version '4.0.0'"),
        ({"openapi": "3.0.3", "paths": []}, "describes no operations"),
        ({"asyncapi": "3.0.0"}, "has no `openapi` field"),
        (create_description({"/a": {"get": {}}}, servers=[]), "has no absolute server URL"),
    ],
)
def test_invalid_description_leaves_registry_intact(
    run_import, write_registry, config_path, description, expected_message
):
    write_registry({"name": "a", "description": "d", "url": "https://example.com/"})
    content = config_path.read_bytes()
    result = run_import(description, "--yes")
    assert (result.returncode, config_path.read_bytes()) == (1, content)
    assert f"api.json {expected_message}" in result.stderr


def test_value_of_wrong_type_anywhere_is_a_conversion_error():
    schema = {"type": "object", "required": ["a"], "properties": {"a": {"enum": ["x"], "items": STRING}}}
    operation = {
        "operationId": "a",
        "servers": [{"url": "https://{h}/", "variables": {"h": {"default": "h.example"}}}],
        "security": [{"s": []}],
        "parameters": [create_parameter("id", "path", style="label"), {"$ref": "#/paths/~1{id}/post/parameters/0"}],
        "requestBody": create_body({"allOf": [schema], "oneOf": [STRING, OBJECT]}, encoding={"a": {"style": "form"}}),
    }
    components = {"securitySchemes": {"s": {"type": "apiKey", "in": "header", "name": "K"}}}
    description = json.loads(json.dumps(create_description({"/{id}": {"post": operation}}, components=components)))
    containers = [description["paths"], description["components"]]
    for container in containers:
        for key in list(container) if isinstance(container, dict) else range(len(container)):
            original_value = container[key]
            for container[key] in (None, 7, True, "a://[", [], [[]], [7], {}, {"a": []}, {"$ref": 7}):
                entries, errors = convert_description(description, "https://h.example/api.json")
                assert all(" is not imported: " in error for error in errors) and len(entries + errors) <= 1
            container[key] = original_value
            containers += [original_value] if isinstance(original_value, dict | list) else []


def test_large_import_offers_relevant_tools_within_budget():
    parameters = [create_parameter(f"filter{index}", description="Narrows the list. " * 5) for index in range(12)]
    paths = {
        f"/topic{index}": {"get": {"summary": f"List the records of topic{index}", "parameters": parameters}}
        for index in range(1000)
    }
    entries, _ = convert_description(create_description(paths))
    entries.append({"name": "own", "description": "Added by the user", "url": "https://example.com/"})
    toolset = HttpToolset(entries, Environment({}, "/", 1), ClientHost())
    assert [tool.name for tool in toolset.list_tools("what is a pipe")] == ["own"]
    _, *tools = toolset.list_tools("list records for topic777")
    assert (tools[0].name, len(tools) > 30) == ("get_topic777", True)
    assert ["Narrows" in json.dumps(tool.parameters) for tool in (tools[0], tools[-1])] == [True, False]
    assert sum(len(json.dumps(tool[:3])) for tool in tools) <= MAX_IMPORTED_DEFINITION_BYTES
    assert toolset.prepare_call(tools[-1].name, {"filter3": "a"}).summary.endswith("?filter3=a")


@pytest.mark.parametrize(
    ("question", "expected_name"),
    [("any new bugs", "list_issues"), ("what was committed", "list_commits"), ("erase the label", "delete_label")],
)
def test_ranking_uses_stems_and_synonyms(question, expected_name):
    names = ["get_label", "delete_label", "list_commits", "list_issues"]
    assert names[rank_documents(names, question)[0]] == expected_name
