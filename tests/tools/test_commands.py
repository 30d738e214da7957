"""`q tools` and `q flag`, through the installed q."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from q.core.environment import Environment
from q.storage import feedback
from tests.support.api import create_api_response
from tests.support.programs import BIN_DIRECTORY

ADD_COMMAND = ("tools", "add", "--name", "ci", "--desc", "The CI")
URL_OPTION = ("--url", "https://example.com/")


def test_add_stores_every_option_and_reports_replacement(run_q, read_registry):
    run_q(*ADD_COMMAND, *URL_OPTION)
    run_q("tools", "add", "--name", "other", "--desc", "d", *URL_OPTION)
    result = run_q(
        *(*ADD_COMMAND, *URL_OPTION, "--method", "post", "--header", "X-A: b: c", "--query", "k=v=w", "--body", "{}"),
        *("--auth-type", "header", "--auth-env", "KEY", "--header-name", "X-Key", "--answer", "{{reply.a}}"),
        *("--match", "is {x} green", "/^a.b$/gis", "--match", "go", "--timeout", "2.5s", "--allow-private-network"),
    )
    assert (result.returncode, "Replaced" in result.stderr) == (0, True)
    assert read_registry()[0] == {
        "name": "ci",
        "description": "The CI",
        "url": URL_OPTION[1],
        "method": "POST",
        "headers": {"X-A": "b: c"},
        "query": {"k": "v=w"},
        "body": "{}",
        "auth": {"type": "header", "envVar": "KEY", "headerName": "X-Key"},
        "match": [
            {"pattern": "is {x} green", "kind": "phrase", "enabled": True},
            {"pattern": "^a.b$", "kind": "regex", "flags": "s", "enabled": True},
            {"pattern": "go", "kind": "phrase", "enabled": True},
        ],
        "answer": "{{reply.a}}",
        "enabled": True,
        "timeoutMs": 2500,
        "allowPrivateNetwork": True,
    }


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ((), "needs --url"),
        (("--url", "example.com"), "url must be absolute"),
        ((*URL_OPTION, "--name", "My-Tool"), "lower-case"),
        ((*URL_OPTION, "--match", "/(a/"), "ci was not added: the pattern `(a` does not compile"),
        ((*URL_OPTION, "--auth-type", "bearer"), "--auth-env"),
        ((*URL_OPTION, "--auth-env", "ghp_" + "a1" * 18), "name of the variable"),
        ((*URL_OPTION, "--header", "nonsense"), "NAME:VALUE"),
        ((*URL_OPTION, "--timeout", "200s"), "120000"),
        ((*URL_OPTION, "--answer", "{{env.HOME}}"), "neither"),
        ((*URL_OPTION, "--query", "tag=a", "--query", "tag=b"), "repeats a name"),
        (("--example", "nope"), "web_fetch"),
        (("--url", "https://example.com/{x}", "--match", "get {x}"), "{{input.x}}"),
        (("--url", "https://example.com/users/{id}"), "{{input.id}}"),
        (("--url", "https://example.com/?q={x}", "--match", "get {x}"), "{{input.x}}"),
        (("--url", "https://example.com/${TEAM}"), "{{env.TEAM}}"),
        ((*URL_OPTION, "--query", "q={x}", "--match", "/^get (?<x>.+)/"), "{{input.x}}"),
        ((*URL_OPTION, "--query", "q={input.x}"), "{{input.x}}"),
        ((*URL_OPTION, "--header", "X-Key: ${TOKEN}"), "{{env.TOKEN}}"),
        ((*URL_OPTION, "--header", "Authorization: Bearer $TOKEN"), "{{env.TOKEN}}"),
        ((*URL_OPTION, "--method", "post", "--body", '{"a": "{x}"}', "--match", "get {x}"), "{{input.x}}"),
        ((*URL_OPTION, "--method", "post", "--body", "a={{input.a}}&b=1"), "x-www-form-urlencoded"),
        ((*URL_OPTION, "--method", "put", "--body", '{"a": {{input.a}},}'), "not valid JSON"),
    ],
)
def test_invalid_add_reports_error_and_stores_nothing(run_q, config_path, options, expected_message):
    result = run_q(*ADD_COMMAND, *options)
    assert (result.returncode, expected_message in result.stderr, config_path.exists()) == (2, True, False), (
        result.stderr
    )


def test_add_warns_about_probable_mistakes(run_q):
    warnings = run_q(
        *ADD_COMMAND, "--url", "https://{{input.h}}/{{x}}", "--match", "go", "--auth-env", "KEY", "--body", "{}"
    ).stderr
    for expected_warning in (
        "does not capture h",
        "{{x}} is sent literally",
        "never sent with GET",
        "KEY cannot be sent",
    ):
        assert expected_warning in warnings
    assert "--timeout 30s" in run_q(*ADD_COMMAND, *URL_OPTION, "--timeout", "30").stderr


@pytest.mark.parametrize(
    ("options", "expected_warning"),
    [
        (("--body", '{"query": "{viewer{login}}", "n": {{input.n}}, "s": "{{input.s}}"}'), ""),
        (("--body", '{"query": "{user(id: {{input.id}}) {id}}"}', "--match", "user {id}"), ""),
        (("--body", "a={{input.a}}", "--header", "Content-Type: application/x-www-form-urlencoded"), ""),
        (("--query", "$filter=up{job}", "--header", "X-Price: US$5"), ""),
        (("--example", "sentry", "--auth-env", "PATH"), "does not use"),
        (("--body", '{"script": "echo ${HOME}"}'), "${HOME} in the body is sent literally"),
        (("--query", "q=$AAPL"), "$AAPL in the query is sent literally"),
        (("--body", "{}\n{}", "--header", "content-type: application/json"), "not valid JSON"),
        (("--match", "get {x}"), "captures x, which the request does not use"),
    ],
)
def test_add_accepts_text_that_may_be_literal(run_q, options, expected_warning):
    result = run_q(*ADD_COMMAND, *URL_OPTION, "--method", "post", *options)
    warnings = "".join(result.stderr.splitlines()[1:])
    assert (result.returncode, bool(warnings), expected_warning in warnings) == (0, bool(expected_warning), True)


def test_tool_that_add_rejects_is_imported_with_warning_and_runs(run_q, api_server, home_directory):
    entry = api_server.create_entry("/{x}", headers={"X-Key": "${TOKEN}"}, method="POST", body="a=1")
    (home_directory / "team.json").write_text(json.dumps([entry]))
    warnings = run_q("tools", "import", "team.json", "--yes").stderr
    assert all(text in warnings for text in ("{{input.x}}", "{{env.TOKEN}}", "not valid JSON"))
    assert run_q("tools", "test", "ci").returncode == 0
    assert [(request.path, request.body) for request in api_server.requests] == [("/%7Bx%7D", "a=1")]


def test_test_command_rejects_unknown_input(run_q, api_server, write_registry):
    write_registry(api_server.create_entry("/{{input.b}}"))
    result = run_q("tools", "test", "ci", "--input", "b=x", "c=y")
    assert (result.returncode, api_server.requests) == (1, [])
    assert result.stderr == "q: The tool ci was not called. It has no input c. Its inputs are: b.\n"


def test_unset_variables_are_listed_in_plural(run_q):
    result = run_q(*ADD_COMMAND, "--url", "https://example.com/{{env.A}}/{{env.B}}")
    assert "It needs A and B, which are not set." in result.stderr


def test_concurrent_adds_are_all_stored(run_q, read_registry):
    names = [f"t{number}" for number in range(20)]
    with ThreadPoolExecutor(20) as pool:
        assert not any(
            pool.map(lambda name: run_q("tools", "add", "--name", name, "--desc", "d", *URL_OPTION).returncode, names)
        )
    assert sorted(tool["name"] for tool in read_registry()) == sorted(names)


def test_invalid_registry_is_reported_and_unchanged(run_q, config_path, write_registry):
    write_registry(
        {"name": "bad", "description": "d", "url": URL_OPTION[1], "match": [{"pattern": "(", "kind": "regex"}]}
    )
    assert "bad is invalid: the pattern `(`" in run_q("tools", "list").stderr
    config_path.write_text('{"tools": [')
    result = run_q(*ADD_COMMAND, *URL_OPTION)
    assert (result.returncode, str(config_path) in result.stderr, config_path.read_text()) == (1, True, '{"tools": [')


def test_test_command_calls_disabled_tool_and_reports_failure(run_q, api_server, write_registry):
    write_registry(
        api_server.create_entry("/{{input.a}}/{{input.b}}", enabled=False, auth={"type": "bearer", "envVar": "CI"})
    )
    api_server.responses = [create_api_response("you sent s3cret-value"), create_api_response("down", 503)]
    arguments = ("tools", "test", "ci", "--input", "a=1", "b=x=y", "--input", "a=2")
    assert (
        run_q(*arguments, CI="s3cret-value").stdout == f"GET {api_server.url}/2/x%3Dy\nHTTP 200\nyou sent [REDACTED]\n"
    )
    failed = run_q(*arguments, CI="s3cret-value")
    assert (failed.returncode, failed.stderr) == (1, "q: The tool ci failed. HTTP 503: down\n")
    assert "Add: --input b=VALUE" in run_q("tools", "test", "ci", "--input", "a=1").stderr
    assert run_q("tools", "test", "nope").returncode == 1


def test_npm_starter_answers_without_api_key(run_q, api_server, home_directory, read_registry):
    (home_directory / ".npmrc").write_text(
        f"@other:registry=http://127.0.0.1:9/\nregistry = {api_server.url}/npm/ ; ours\n"
    )
    assert "skipped  stripe: needs STRIPE_SECRET_KEY" in run_q("tools", "init", GITHUB_TOKEN="x").stdout
    assert [tool["name"] for tool in read_registry()] == ["web_fetch", "npm", "github"]
    api_server.responses = [
        create_api_response({"readme": "x" * 20_000, "version": "19.1.0"}),
        create_api_response({"version": "2", "description": "Types"}),
    ]
    assert run_q("latest", "version", "of", "react?").stdout == "react 19.1.0\n\n(source: npm)\n"
    assert run_q("npm package @types/lodash.get").stdout == "@types/lodash.get 2\nTypes\n\n(source: npm)\n"
    assert "source" not in run_q("latest version of the linux kernel").stdout
    assert [request.path for request in api_server.requests] == [
        "/npm/react/latest",
        "/npm/%40types%2Flodash.get/latest",
    ]


def test_npm_starter_uses_variable_when_npm_is_absent(run_q, api_server):
    assert "added    npm: needs npm_config_registry" in run_q("tools", "init", PATH=str(BIN_DIRECTORY)).stdout
    api_server.responses = [create_api_response({"version": "1"})]
    assert run_q("npm package a", npm_config_registry=api_server.url + "/").stdout == "a 1\n\n(source: npm)\n"


def test_init_keeps_existing_tools_and_queries_npm(run_q, write_registry, read_registry, home_directory):
    write_registry(existing_entry := {"name": "stripe", "description": "mine", "url": URL_OPTION[1]})
    (home_directory / "npm").write_text("#!/bin/sh\necho http://127.0.0.1:9/\n")
    (home_directory / "npm").chmod(0o700)
    run_q("tools", "init", "--all", PATH=str(home_directory))
    assert read_registry()[0] == existing_entry
    assert " ".join(tool["name"] for tool in read_registry()[1:]) == "web_fetch npm github vercel sentry openweather"
    assert read_registry()[2]["url"] == "http://127.0.0.1:9/{{input.pkg}}/latest"


def test_options_override_starter_fields(run_q, api_server):
    url = api_server.url + "/repos/{{input.owner}}/{{input.repo}}"
    run_q(
        "tools", "add", "--example", "github", "--url", url, "--allow-private-network", "--match", "gh {owner} {repo}"
    )
    api_server.responses = [
        create_api_response({"full_name": "a/b", "stargazers_count": 3, "forks_count": 1, "pushed_at": "today"})
    ]
    assert run_q("gh a b", GITHUB_TOKEN="t0ken").stdout.startswith("a/b: 3 stars")
    assert (api_server.requests[0].path, api_server.requests[0].headers["authorization"]) == (
        "/repos/a/b",
        "Bearer t0ken",
    )


def test_flag_logs_feedback_and_disables_pattern(run_q, api_server, write_registry, read_registry, home_directory):
    write_registry(api_server.create_entry(match=[{"pattern": "ci {x}"}, {"pattern": "is {x} green"}]))
    assert run_q("flag").returncode == 1
    run_q("is main green")
    assert run_q("flag", "--right").returncode == run_q("flag", "not", "ci", "--disable-pattern").returncode == 0
    log = home_directory / ".local/state/q/feedback.jsonl"
    right, wrong = map(json.loads, log.read_text().splitlines())
    assert (right["right"], right["patternDisabled"], log.stat().st_mode & 0o777) == (True, False, 0o600)
    assert wrong == {
        "ts": right["ts"],
        "question": "is main green",
        "routedVia": "regex",
        "model": right["model"],
        "tool": "ci",
        "matchedPattern": "is {x} green",
        "right": False,
        "patternDisabled": True,
        "note": "not ci",
    }
    assert read_registry()[0]["match"] == [{"pattern": "ci {x}"}, {"pattern": "is {x} green", "enabled": False}]


def test_flag_prefers_answer_of_current_shell(run_q, model_server):
    run_q("mine", Q_SHELL_PID=str(os.getpid()))
    run_q("theirs", Q_SHELL_PID=str(os.getppid()))
    assert "mine" in run_q("flag", Q_SHELL_PID=str(os.getpid())).stdout
    assert "theirs" in run_q("flag").stdout


def test_flag_ignores_stale_answer_of_other_session(user_env, monkeypatch):
    monkeypatch.setattr(feedback, "_MAX_SESSION_FILE_COUNT", 1)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as other_shell:
        feedback.save_last_answer(Environment(user_env, "/", other_shell.pid), "old", "m", "")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as current_shell:
        feedback.save_last_answer(
            Environment({**user_env, "Q_SHELL_PID": str(os.getpid())}, "/", os.getpid()), "newest", "m", ""
        )
        assert feedback.load_last_answer(Environment(user_env, "/", current_shell.pid))["question"] == "newest"


def test_commands_apply_to_all_entries_with_same_name(run_q, api_server, write_registry, read_registry):
    write_registry(api_server.create_entry(), api_server.create_entry())
    run_q("tools", "disable", "ci")
    assert [tool["enabled"] for tool in read_registry()] == [False, False]
    run_q("tools", "remove", "ci")
    assert read_registry() == []


def test_no_confirm_option_is_stored(run_q, read_registry):
    run_q(*ADD_COMMAND, *URL_OPTION, "--method", "post", "--no-confirm")
    assert read_registry()[0]["confirm"] is False


@pytest.mark.parametrize(("variables", "expected_query"), [({}, ""), ({"VERCEL_TEAM_ID": "team_1"}, "&teamId=team_1")])
def test_vercel_starter_sends_team_id_if_set(
    run_q, api_server, read_registry, write_registry, variables, expected_query
):
    output = run_q("tools", "init", VERCEL_TOKEN="t0ken", npm_config_registry=api_server.url).stdout
    assert "added    vercel: uses VERCEL_TEAM_ID if set" in output
    write_registry(redirect_to_server(read_registry()[-1], api_server))
    run_q("vercel deployments for web", VERCEL_TOKEN="t0ken", **variables)
    assert api_server.requests[0].path == f"/v6/deployments?limit=5&app=web{expected_query}"


def test_sentry_starter_limits_its_results(run_q, api_server, read_registry, write_registry):
    run_q("tools", "add", "--example", "sentry")
    write_registry(redirect_to_server(read_registry()[0], api_server))
    run_q("sentry issues for acme/web", SENTRY_AUTH_TOKEN="t0ken")
    assert api_server.requests[0].path == (
        "/api/0/organizations/acme/issues/?project=-1&query=is%3Aunresolved+project%3Aweb&limit=5&groupStatsPeriod="
    )


def redirect_to_server(entry, server):
    return entry | {"url": f"{server.url}/{entry['url'].split('/', 3)[3]}", "allowPrivateNetwork": True}
