"""Export and import."""

import itertools
import json
import threading

import pexpect
import pytest

from q.core.environment import Environment
from q.core.errors import InputError, NetworkError
from q.tools.http import import_export
from tests.support.api import create_api_response
from tests.support.programs import BIN_DIRECTORY

MINIMAL_ENTRY = {"name": "plain", "description": "Café", "url": "https://example.com/"}
NORMALIZED_ENTRY = {
    **MINIMAL_ENTRY,
    "method": "GET",
    "headers": {},
    "match": [],
    "enabled": True,
    "timeoutMs": 15000,
    "allowPrivateNetwork": False,
}
FULL_ENTRY = {
    **NORMALIZED_ENTRY,
    "name": "full",
    "url": "https://trusted.example@desk.example.com/{{input.id}}?sort_key=name",
    "method": "POST",
    "headers": {"X-Team": "{{env.TEAM}}", "Authorization": "Token {{env.TEAM}}"},
    "query": {"max_tokens": "1000000", "api_key": "{{env.TEAM}}"},
    "body": '{"password": "{{input.id}}", "key": "PROJECT"}',
    "auth": {"type": "header", "envVar": "DESK_KEY", "headerName": "X-Api-Key"},
    "input": {"id": {"type": "number", "description": "d", "required": True}},
    "match": [{"pattern": "^t (?<n>\\d+)$", "kind": "regex", "input": {"n": "id"}, "enabled": False}],
    "enabled": False,
    "allowPrivateNetwork": True,
    "owner": "a field from the future",
}


@pytest.fixture
def write_import_file(home_directory):
    def write_json(value):
        (home_directory / "tools.json").write_text(json.dumps(value))
        return "tools.json"

    return write_json


@pytest.mark.parametrize(
    "wrap_entries", [lambda tools: tools, lambda tools: {"version": 1, "keys": {}, "tools": tools}]
)
def test_export_and_config_round_trip(run_q, write_import_file, home_directory, wrap_entries):
    assert (
        run_q("tools", "import", write_import_file(wrap_entries([MINIMAL_ENTRY, FULL_ENTRY])), "--yes").stdout
        == "imported: 2 added, 0 skipped, 0 invalid\n"
    )
    exported = run_q("tools", "export").stdout
    assert json.loads(exported) == [NORMALIZED_ENTRY, FULL_ENTRY]
    assert exported.startswith('[\n  {\n    "name": "plain",\n    "description": "Café",') and exported.endswith("]\n")
    run_q("tools", "export", "--file", "out.json")
    assert (home_directory / "out.json").read_text() == exported


def test_import_merges_by_name_and_skips_invalid_entries(run_q, write_import_file, write_registry, read_registry):
    write_registry({**MINIMAL_ENTRY, "query": {"a": "b"}}, {**MINIMAL_ENTRY, "name": "last"})
    invalid = [
        {**MINIMAL_ENTRY, "name": "slow", "timeoutMs": 0},
        {**MINIMAL_ENTRY, "name": "re", "match": [{"pattern": "/(/"}]},
        7,
    ]
    result = run_q(
        "tools",
        "import",
        write_import_file(
            [*invalid, MINIMAL_ENTRY, {**MINIMAL_ENTRY, "name": "new"}, {**MINIMAL_ENTRY, "name": "new"}]
        ),
    )
    assert (result.returncode, result.stdout) == (1, "imported: 1 added, 2 skipped, 3 invalid\n")
    for expected_message in ("1 (slow) is invalid: timeoutMs", "2 (re) is invalid: the pattern", "3 is invalid"):
        assert expected_message in result.stderr
    assert "query" in read_registry()[0]
    assert run_q("tools", "import", write_import_file([MINIMAL_ENTRY]), "--overwrite").stdout.startswith(
        "imported: 1 added"
    )
    assert (read_registry()[0], [tool["name"] for tool in read_registry()]) == (
        NORMALIZED_ENTRY,
        ["plain", "last", "new"],
    )


def test_import_previews_tools_and_asks(run_q, write_import_file, user_env, home_directory, config_path, read_registry):
    result = run_q("tools", "import", write_import_file([FULL_ENTRY]), stdin="y\n")
    assert "full: POST https://desk.example.com; sends DESK_KEY, TEAM; may reach private networks" in result.stderr
    assert (result.returncode, "--yes" in result.stderr, config_path.exists()) == (1, True, False)
    for response, status in (("", 1), ("y", 0)):
        terminal = pexpect.spawn(
            str(BIN_DIRECTORY / "q"), ["tools", "import", "tools.json"], env=user_env, cwd=home_directory
        )
        terminal.expect_exact("Import 1 tool? [y/N]")
        terminal.sendline(response)
        assert (terminal.wait(), config_path.exists()) == (status, not status)


def test_import_from_url(run_q, api_server, read_registry):
    api_server.responses = [create_api_response("", 302, location="/raw"), create_api_response([MINIMAL_ENTRY])]
    assert run_q("tools", "import", api_server.url).returncode == 0
    for response, expected_message in [
        (create_api_response(lambda: itertools.repeat(b" " * 65536)), "larger than 64 MB"),
        (create_api_response("<html>"), "not valid JSON (line 1"),
        (create_api_response("[" * 100_000), "not valid JSON"),
        (create_api_response('[{"timeoutMs": NaN}]'), "NaN is not a JSON number"),
        (create_api_response({"a": 1}), "no list of tools"),
        (create_api_response("[]", 404), "HTTP 404"),
    ]:
        api_server.responses = [response]
        result = run_q("tools", "import", api_server.url, "--yes")
        assert (result.returncode, expected_message in result.stderr) == (1, True), result.stderr
    assert read_registry() == [NORMALIZED_ENTRY]


def test_import_from_url_times_out(api_server, monkeypatch):
    monkeypatch.setattr(import_export, "IMPORT_TIMEOUT_SECONDS", 0.1)
    finished = threading.Event()
    api_server.responses = [create_api_response(lambda: ["[]" * finished.wait(30)])]
    with pytest.raises(NetworkError, match="timed out"):
        import_export.read_source(api_server.url, Environment({}, "/", 1))
    finished.set()


def test_literal_credentials_are_omitted_from_export_and_list(run_q, write_registry):
    url = "https://me:SECRETa@example.com/SECRETb-1234/ghp_SECRET0123456789abcdefg?api_key=SECRETc&page=2"
    headers = {"Authorization": "Bearer SECRETd", "Cookie": "id=SECRETe", "Accept": "text/plain"}
    write_registry(
        {
            **MINIMAL_ENTRY,
            "url": url,
            "headers": headers,
            "query": {"token": "SECRETf"},
            "body": '{"password": "SECRETg"}',
        }
    )
    exported, listed = (run_q("tools", subcommand, HOOK_TOKEN="SECRETb-1234") for subcommand in ("export", "list"))
    output = exported.stdout + exported.stderr + listed.stdout
    assert "SECRET" not in output.replace("PLAIN_SECRET", "")
    (entry,) = json.loads(exported.stdout)
    assert "@example.com/{{env.HOOK_TOKEN}}/{{env.PLAIN_SECRET" in entry["url"] and entry["url"].endswith("&page=2")
    assert entry["headers"]["Authorization"].startswith("Bearer {{env.PLAIN_SECRET")
    assert entry["headers"]["Accept"] == "text/plain"


def test_export_escapes_only_control_characters(run_q, write_registry):
    write_registry({"name": "a", "description": "é\xa0👩\u200d💻 \x7f\x9b\u202e\ud800", "url": "https://example.com/"})
    assert '"é\xa0👩\u200d💻 \\u007f\\u009b\\u202e\\ud800"' in run_q("tools", "export").stdout


@pytest.mark.parametrize(
    ("fields", "expected_message"),
    [
        ({"auth": {"type": "bearer"}}, "auth.envVar is missing"),
        ({"auth": {"envVar": "KEY"}}, "auth.type must be one of"),
        ({"input": {"a": {}, "b": {"type": "integer"}}}, "input.b.type must be one of"),
        ({"match": [{"pattern": "a"}, {"pattern": "b", "enabled": 1}]}, "match[1].enabled must be true or false"),
    ],
)
def test_validation_error_names_field_path(run_q, write_import_file, fields, expected_message):
    entry = {"name": "a", "description": "d", "url": "https://example.com/", **fields}
    assert expected_message in run_q("tools", "import", write_import_file([entry])).stderr


def test_import_normalizes_case_of_enumerations(run_q, write_import_file, read_registry):
    fields = {
        "method": "get",
        "auth": {"type": "Bearer", "envVar": "KEY"},
        "input": {"id": {"type": "NUMBER"}},
        "match": [{"pattern": "^a$", "kind": " RegEx"}],
    }
    assert run_q("tools", "import", write_import_file([MINIMAL_ENTRY | fields]), "--yes").returncode == 0
    (entry,) = read_registry()
    choices = (entry["method"], entry["auth"]["type"], entry["input"]["id"]["type"], entry["match"][0]["kind"])
    assert choices == ("GET", "bearer", "number", "regex")


@pytest.mark.parametrize(
    ("fields", "expected_approval", "expected_status"),
    [({}, "without", 0), ({"method": "POST"}, "after", 1), ({"method": "POST", "confirm": False}, "without", 1)],
)
def test_import_preview_says_whether_patterns_ask(run_q, write_import_file, fields, expected_approval, expected_status):
    result = run_q("tools", "import", write_import_file([MINIMAL_ENTRY | fields | {"match": [{"pattern": "go"}]}]))
    assert f"called {expected_approval} asking for: go" in result.stderr
    assert result.returncode == expected_status


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_import_honors_byte_order_mark(tmp_path, encoding):
    (tmp_path / "tools.json").write_text(json.dumps([MINIMAL_ENTRY], ensure_ascii=False), encoding)
    assert import_export.read_source("tools.json", Environment({}, str(tmp_path), 1)).content == [MINIMAL_ENTRY]


def test_import_rejects_invalid_utf8(tmp_path):
    (tmp_path / "tools.json").write_text(json.dumps([MINIMAL_ENTRY], ensure_ascii=False, indent=1), "cp1252")
    with pytest.raises(InputError, match=r"not valid UTF-8 \(line 4\)"):
        import_export.read_source("tools.json", Environment({}, str(tmp_path), 1))


def test_add_and_import_report_name_of_builtin_tool(run_q, write_import_file):
    result = run_q("tools", "add", "--name", "read_file", "--desc", "d", "--url", "https://example.com/")
    assert "read_file hides the built-in tool" in result.stderr
    result = run_q("tools", "import", write_import_file([MINIMAL_ENTRY, MINIMAL_ENTRY | {"name": "search_files"}]))
    assert (result.returncode, result.stderr.count("hides")) == (0, 1)
    assert "search_files hides the built-in tool" in result.stderr
