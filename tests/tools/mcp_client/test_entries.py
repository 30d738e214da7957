import json

import pytest

from q.core.environment import Environment
from q.core.errors import ConfigError, InputError
from q.tools.mcp_client.entry import parse_entry
from q.tools.mcp_client.launch import build_launch_spec
from q.tools.mcp_client.registration import (
    expand_home_paths,
    parse_imported_entry,
    read_server_file,
    resolve_relative_paths,
)
from q.tools.mcp_client.results import format_result
from q.tools.mcp_client.secrets import replace_literal_secrets
from q.tools.mcp_client.tool_list import build_tool_list

EMPTY_ENV = Environment({}, "/", 0)
RANDOM_TOKEN = "Zk3vQ9xT" + "b7LmW2pRc8YdH4sN"
URL = "https://mcp.example.com"


@pytest.mark.parametrize(
    ("secret", "fields"),
    [
        ("hunter2", {"command": "x", "env": {"DB_PASSWORD": "hunter2"}}),
        ("hunter2", {"command": "x", "env": {"DATABASE": "postgres://app:hunter2@db/app"}}),
        ("hunter2", {"command": "x", "env": {"DATABASE": "postgres://app:hunter2@${DB_HOST}/app"}}),
        ("hunter2", {"command": "x", "args": ["--password", "hunter2"]}),
        ("hunter2", {"command": "x", "args": ["--api-key=hunter2"]}),
        ("hunter2", {"command": "x", "args": ["postgres://app:hunter2@db/app"]}),
        ("hunter2", {"command": "docker", "args": ["run", "-e", "API_TOKEN=hunter2", "image"]}),
        ("hunter2", {"command": "x", "args": ["--header", "Authorization: Bearer hunter2"]}),
        ("hunter2", {"command": "sh", "args": ["-c", "API_TOKEN=hunter2 exec x"]}),
        ("hunter2", {"url": URL, "headers": {"Authorization": "Bearer hunter2"}}),
        ("hunter2", {"url": URL, "headers": {"X-Api-Key": "hunter2"}}),
        ("hunter2", {"url": f"{URL}/mcp?token=hunter2"}),
        ("hunter2", {"url": "https://app:hunter2@mcp.example.com/"}),
        (RANDOM_TOKEN, {"url": f"{URL}/s/{RANDOM_TOKEN}/mcp"}),
        (RANDOM_TOKEN, {"command": "x", "args": [RANDOM_TOKEN]}),
        (RANDOM_TOKEN, {"command": "x", "env": {"WORKSPACE": RANDOM_TOKEN}}),
    ],
)
def test_literal_secret_becomes_a_reference_with_the_same_value(secret, fields):
    original_entry = parse_entry("db", fields)
    entry, secrets = replace_literal_secrets(original_entry, EMPTY_ENV)
    assert secret not in json.dumps(entry.to_json())
    env = EMPTY_ENV.with_variables({"DB_HOST": "db", **secrets})
    assert build_launch_spec(entry, env) == build_launch_spec(original_entry, env)


@pytest.mark.parametrize(
    "fields",
    [
        {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-filesystem@2025.8.21", "/srv/My Files", "."]},
        {"command": "docker", "args": ["run", "-i", "--rm", "-e", "GITHUB_TOKEN", "ghcr.io/github/github-mcp-server"]},
        {"command": "x", "args": ["--token", "${TOKEN}", "--port", "8080", "--max-tokens", "100000"]},
        {"command": "x", "env": {"LOG_LEVEL": "debug", "API_TOKEN": "${TOKEN}", "BASE": URL, "MODE": "${MODE:-fast}"}},
        {"url": f"{URL}/mcp?team=core", "headers": {"Authorization": "Bearer ${TOKEN}", "X-Version": "2025-06-18"}},
    ],
)
def test_references_and_ordinary_values_are_stored_unchanged(fields):
    entry, secrets = replace_literal_secrets(parse_entry("db", fields), Environment({"TOKEN": RANDOM_TOKEN}, "/", 0))
    assert (entry.to_json(), secrets) == (fields, {})


def test_secret_default_is_dropped():
    entry = parse_entry("db", {"command": "x", "env": {"API_TOKEN": "${API_TOKEN:-hunter2}"}})
    assert replace_literal_secrets(entry, EMPTY_ENV)[0].variables == {"API_TOKEN": "${API_TOKEN}"}


def test_value_that_the_shell_expanded_refers_to_its_variable():
    entry = parse_entry("db", {"command": "x", "args": ["--token", RANDOM_TOKEN]})
    env = Environment({"DB_TOKEN": RANDOM_TOKEN}, "/", 0)
    assert replace_literal_secrets(entry, env)[0].command_line == ("x", "--token", "${DB_TOKEN}")


def test_import_normalizes_names_and_references():
    entry = parse_imported_entry("my db", {"command": "x", "env": {"A": "${env:ONE}", "B": "$TWO", "C": 3}})
    assert (entry.name, entry.variables) == ("my_db", {"A": "${ONE}", "B": "${TWO}", "C": "3"})


@pytest.mark.parametrize(
    "fields",
    [
        [],
        {},
        {"command": "x", "url": URL},
        {"command": ["x"]},
        {"command": "x\0"},
        {"command": "x", "args": "y"},
        {"command": "x", "env": {"A=B": "c"}},
        {"command": "x", "timeoutSeconds": "long"},
        {"url": "ftp://example.com"},
        {"url": URL, "type": "sse"},
    ],
)
def test_invalid_entry_error_names_the_server(fields):
    with pytest.raises(ConfigError, match="The MCP server db "):
        parse_imported_entry("db", fields)


def test_relative_paths_are_resolved_when_the_server_is_added(tmp_path):
    for name in ("start", "server.js", "local_module.py"):
        (tmp_path / name).touch()
    entry = parse_entry("db", {"command": "./start", "args": ["server.js", "start", ".", "@scope/package"]})
    expected = (f"{tmp_path}/start", f"{tmp_path}/server.js", "start", ".", "@scope/package")
    assert resolve_relative_paths(entry, str(tmp_path)).command_line == expected
    entry = parse_entry("db", {"command": "python3", "args": ["-m", "local_module"]})
    assert resolve_relative_paths(entry, str(tmp_path)).working_directory == str(tmp_path)


def test_working_directory_cannot_supply_the_program_or_its_module():
    entry = parse_entry("db", {"command": "python3", "args": ["-m", "db_server"]})
    spec = build_launch_spec(entry, Environment({"PATH": ".:/usr/bin::bin", "OTHER": "1"}, "/", 0))
    assert spec.variables == {"PATH": "/usr/bin", "PYTHONSAFEPATH": "1"}


def test_tool_names_and_schemas_are_valid_for_providers():
    schema = {"oneOf": [{"properties": {"tags": {"type": "array"}}}], "$schema": "x"}
    names = ["files.read", "x" * 80 + "1", "x" * 80 + "2", "a.b", "a/b"]
    tools, warnings = build_tool_list("db", [{"name": name, "inputSchema": schema} for name in names], str)
    assert [len(name) for name in {tool.name: tool for tool in tools}] == [len("db_files_read"), 64, 64]
    assert tools[0].parameters == {"type": "object", "properties": {"tags": {"type": "array", "items": {}}}}
    assert warnings == ["The MCP server db has 2 tools named db_a_b, so none of them is offered."]


def test_structured_content_is_included_unless_the_text_repeats_it():
    content = [{"type": "text", "text": '{"note": "a\\nb"}'}]
    assert format_result({"content": content, "structuredContent": {"note": "a\nb"}}) == content[0]["text"]
    assert "4711" in format_result({"content": content, "structuredContent": {"id": 4711}})
    sentence = [{"type": "text", "text": "Finished in 12.5 s, with a token."}]
    for value in (1, 12, 5, "ok"):
        assert "status" in format_result({"content": sentence, "structuredContent": {"status": value}})
    assert "status" not in format_result({"content": sentence, "structuredContent": {"status": [12.5, "token"]}})
    image = {"type": "image", "mimeType": "image/png", "data": "A" * 400}
    assert "AAAA" not in format_result({"content": [image], "structuredContent": {"content": [image]}})


def test_imported_paths_have_home_directory_expanded():
    fields = {
        "command": "~/bin/db",
        "args": ["~", "--root=~/a", "${userHome}/b", "~1.2", "a~/b"],
        "env": {"DATA": "~/c"},
        "cwd": "~/p",
    }
    assert expand_home_paths(parse_entry("db", fields), "/home/u").to_json() == {
        "command": "/home/u/bin/db",
        "args": ["/home/u", "--root=/home/u/a", "/home/u/b", "~1.2", "a~/b"],
        "env": {"DATA": "/home/u/c"},
        "cwd": "/home/u/p",
    }
    remote_entry = parse_entry("db", {"command": "ssh", "args": ["host", "~/bin/db"]})
    assert expand_home_paths(remote_entry, "/home/u") == remote_entry


def test_stored_program_and_directory_have_home_directory_expanded():
    entry = parse_entry("db", {"command": "~/bin/db", "args": ["~/literal"], "cwd": "~/p"})
    spec = build_launch_spec(entry, Environment({"HOME": "/home/u"}, "/", 0))
    assert (spec.command_line, spec.working_directory) == (["/home/u/bin/db", "~/literal"], "/home/u/p")


def test_comment_syntax_inside_strings_is_preserved(tmp_path):
    servers = {"db": {"url": f"{URL}/*a*/", "args": ['"// b', ",]"]}}
    (tmp_path / "mcp.json").write_text(f'\ufeff/* "a\n */ {{"servers": {json.dumps(servers)}, // b\r\n}}')
    assert read_server_file(str(tmp_path / "mcp.json"), EMPTY_ENV) == servers


@pytest.mark.parametrize("line", ['{"servers": {,}}', '{"servers": {"a": "C:\\Users"}}', "{} /* open", "[1/**/2]"])
def test_syntax_error_after_comment_has_line_number(tmp_path, line):
    (tmp_path / "mcp.json").write_text(f"/* a\n b */\n{line}")
    with pytest.raises(InputError, match="line 3"):
        read_server_file(str(tmp_path / "mcp.json"), EMPTY_ENV)
