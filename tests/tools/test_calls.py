"""The request that an entry produces, and the handling of its response."""

import gzip
import itertools
import json
import threading
from urllib.parse import parse_qsl, quote

import pytest

from q.core.errors import ToolError
from tests.support.api import create_api_response

SPECIAL_CHARACTERS = 'a/b?c=d&e#f "é\\ {{env.TOKEN}}\r\nX: 1'
TOKEN = "tok/3n+value=42"
BEARER_AUTH = {"type": "bearer", "envVar": "TOKEN"}


def test_values_are_encoded_for_their_context(api_server, create_tool):
    entry = api_server.create_entry(
        url="{{env.BASE}}/v1/{{ input.x }}/{y}?a={{input.x}}",
        method="POST",
        query={"b c": "is:{{input.x}}"},
        headers={"X-Note": "{{input.x}}", "authorization": "loses"},
        body='{"in": "\\"{{input.x}}", "out": {{input.x}}, "n": {{input.n}}}',
        auth=BEARER_AUTH,
    )
    assert (
        not create_tool(entry, BASE=api_server.url, TOKEN=TOKEN)
        .prepare_call({"x": SPECIAL_CHARACTERS, "n": "12"})
        .execute_call()
        .error
    )
    (request,) = api_server.requests
    path, _, query = request.path.partition("?")
    assert path == f"/v1/{quote(SPECIAL_CHARACTERS, safe='')}/%7By%7D"
    assert parse_qsl(query) == [("a", SPECIAL_CHARACTERS), ("b c", f"is:{SPECIAL_CHARACTERS}")]
    assert request.headers["x-note"].encode("latin-1").decode() == SPECIAL_CHARACTERS.replace("\r\n", "")
    assert request.headers.get_all("authorization") == [f"Bearer {TOKEN}"]
    assert request.headers["content-type"] == "application/json"
    assert json.loads(request.body) == {"in": f'"{SPECIAL_CHARACTERS}', "out": SPECIAL_CHARACTERS, "n": 12}


@pytest.mark.parametrize(
    ("method", "content_type", "body"),
    [
        ("PUT", "application/x-www-form-urlencoded", "v=%3Ca%26b+c%3E"),
        ("PATCH", "text/xml", "v=&lt;a&amp;b c&gt;"),
        ("POST", "text/plain", "v=<a&b c>"),
        ("DELETE", "text/plain", ""),
        ("GET", "text/plain", ""),
    ],
)
def test_body_is_encoded_by_content_type(api_server, create_tool, method, content_type, body):
    entry = api_server.create_entry(method=method, headers={"content-type": content_type}, body="v={{input.v}}")
    call = create_tool(entry).prepare_call({"v": "<a&b c>"})
    call.execute_call()
    assert (api_server.requests[0].method, api_server.requests[0].body, bool(call.required_permissions)) == (
        method,
        body,
        method != "GET",
    )


def test_declared_inputs_are_converted_or_rejected(api_server, create_tool):
    inputs = {"n": {"type": "number", "required": True}, "b": {"type": "boolean"}, "s": {}, "o": {}}
    body = '[{{input.n}}, {{input.b}}, {{input.s}}, "{{input.o}}"]'
    tool = create_tool(api_server.create_entry(method="POST", input=inputs, body=body))
    tool.prepare_call({"n": "12.0", "b": "true", "s": 7, "o": None, "extra": 1}).execute_call()
    assert api_server.requests[0].body == '[12, true, "7", ""]'
    for arguments, expected_message in [
        ({"n": ""}, "n is missing"),
        ({"n": "1e999"}, "a number"),
        ({"n": 1, "b": 1}, "true or"),
    ]:
        with pytest.raises(ToolError, match=f"ci .*{expected_message}"):
            tool.prepare_call(arguments)


def test_inputs_are_derived_from_placeholders(api_server, create_tool):
    assert create_tool(api_server.create_entry("/{{input.a}}", query={"q": "{{input.b}}{{env.C}}"})).input_schema == {
        "type": "object",
        "properties": {"a": {"type": "string"}, "b": {"type": "string"}},
        "required": ["a", "b"],
    }


@pytest.mark.parametrize(
    ("fields", "value", "expected_message"),
    [
        ({"url": "https://example.com/{{input.x}}/a"}, "..", "leave the URL's path"),
        ({"url": "https://example.com/.{{input.x}}"}, ".", "leave the URL's path"),
        ({"url": "https://example.com/{{input.other}}"}, "a", "input other is missing"),
        ({"url": "https://example.com/{{env.UNSET}}"}, "a", "UNSET is not set"),
        ({"auth": {"type": "bearer", "envVar": "UNSET"}}, "a", "UNSET is not set"),
        ({"url": "{{input.x}}"}, "file:///etc/passwd", "not an http"),
        ({"url": "https://{{input.x}}.example.com/"}, "other.test/", "not part of a host name"),
        ({"url": "{{input.x}}", "auth": BEARER_AUTH}, "https://other.test", "chose the host, so TOKEN"),
        ({"url": "https://{{input.x}}/?k={{env.TOKEN}}"}, "other.test", "chose the host, so TOKEN"),
        ({"url": "{{env.BASE}}{{input.x}}", "auth": BEARER_AUTH}, ".other.test", "chose the host"),
        ({"url": "{{input.x}}", "headers": {"X-Api-Key": "typed-1234"}}, "https://other.test", "chose the host"),
    ],
)
def test_invalid_call_is_rejected_before_sending(api_server, create_tool, fields, value, expected_message):
    with pytest.raises(ToolError, match=f"ci .*{expected_message}"):
        create_tool(api_server.create_entry(**fields), TOKEN=TOKEN, BASE="https://example.com").prepare_call(
            {"x": value}
        )


@pytest.mark.parametrize("secret", [TOKEN, "hunter"])
def test_echoed_secret_is_masked(api_server, create_tool, secret):
    echo = " ".join([secret, quote(secret, safe=""), secret.replace("/", "\\/")])
    api_server.responses = [create_api_response(echo, 401)]
    call = create_tool(api_server.create_entry("/?k={{env.TOKEN}}", auth=BEARER_AUTH), TOKEN=secret).prepare_call({})
    output = call.execute_call()
    assert output.error == "The tool ci failed. HTTP 401: [REDACTED] [REDACTED] [REDACTED]"
    assert output.content == {"error": output.error, "status": 401, "body": "[REDACTED] [REDACTED] [REDACTED]"}
    assert call.summary == f"GET {api_server.url}/?k=[REDACTED]"


@pytest.mark.parametrize("secret", [TOKEN, "ghp_" + "A1b2" * 9])
def test_truncation_leaves_no_partial_secret(api_server, create_tool, secret):
    api_server.responses = [create_api_response(("." * 4091 + secret) * 4)]
    body = create_tool(api_server.create_entry(), OTHER_TOKEN=TOKEN).prepare_call({}).execute_call().content["body"]
    assert len(body.encode()) < 8300
    assert not any(secret[start : start + 5] in body for start in range(len(secret) - 4))


def test_unbounded_and_compressed_responses_are_truncated(api_server, create_tool):
    compressed_body = gzip.compress(b"x" * 30_000_000, 1)
    api_server.responses = [
        create_api_response(lambda: itertools.repeat(b"x" * 65536)),
        create_api_response(compressed_body, content_encoding="gzip"),
    ]
    for _ in range(2):
        body = create_tool(api_server.create_entry()).prepare_call({}).execute_call().content["body"]
        assert body.startswith("xxxx") and body.endswith("…[truncated]")
        assert len(body.encode()) < 8300


def test_slow_response_times_out(api_server, create_tool):
    finished = threading.Event()

    def generate_slow_body():
        while not finished.wait(0.01):
            yield "x"

    api_server.responses = [create_api_response(generate_slow_body)]
    output = create_tool(api_server.create_entry(timeoutMs=300)).prepare_call({}).execute_call()
    finished.set()
    assert output.error == "The tool ci failed. 127.0.0.1 timed out: no complete response within 0.3 s."


@pytest.mark.parametrize(
    ("content", "content_type", "body"),
    [
        (f"<!doctype html><title>T</title><style>{'p{}' * 9000}</style><p>a &amp; <b>b</b>", "text/html", "T\na & b"),
        ('{"a": "<b>"}', "text/html", '{"a": "<b>"}'),
        (b"\x89PNG\r\n\x1a\n\0\0", "image/png", "[binary response: image/png, 10 bytes]"),
        (b"caf\xe9", "text/plain; charset=latin-1", "café"),
        (b"caf\xe9", "text/plain; charset=hex", "caf\ufffd"),
        ("café".encode("utf-16"), "text/plain", "café"),
        ("日本".encode("shift_jis"), "text/plain; charset=Shift_JIS", "日本"),
    ],
    ids=["page", "mislabelled", "image", "latin-1", "bad charset", "byte-order mark", "shift-jis"],
)
def test_response_is_converted_to_text(api_server, create_tool, content, content_type, body):
    api_server.responses = [create_api_response(content, content_type=content_type)]
    assert create_tool(api_server.create_entry()).prepare_call({}).execute_call().content["body"] == body


def render_answer(api_server, create_tool, template, body):
    api_server.responses = [create_api_response(body)]
    tool = create_tool(api_server.create_entry("/{{input.x}}", answer=template))
    return tool.format_answer(tool.prepare_call({"x": "web"}).execute_call())


def test_answer_template_uses_untruncated_response(api_server, create_tool):
    body = {"pad": "x" * 20_000, "items": [{"name": "a\x1b[2J", "up": True}], "tags": ["x", 2]}
    template = "{{input.x}}: {{reply.items.0.name}} {{ reply.items.0.up }} {{reply.tags}}{{reply.note?}}"
    assert render_answer(api_server, create_tool, template, body) == "web: a true x, 2"


def test_answer_template_reports_mismatched_response(api_server, create_tool):
    assert render_answer(api_server, create_tool, "{{reply.a.b}}", {"a": 1}).endswith(
        'no reply.a.b. The response was:\n{"a": 1}'
    )
    assert render_answer(api_server, create_tool, "{{reply.a}}", "Down for maintenance").endswith(
        "no reply.a. The response was:\nDown for maintenance"
    )
    assert render_answer(api_server, create_tool, "Filed {{reply.id?}}", "Created") == "Filed"
    with pytest.raises(ToolError, match=r"ci .*larger than 8 MB"):
        render_answer(api_server, create_tool, "{{reply.a}}", lambda: itertools.repeat(b"[" * 65536))


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_lost_response_warns_of_side_effects_unless_get(api_server, create_tool, method):
    released = threading.Event()
    api_server.responses = [
        create_api_response("ab", content_length="50"),
        create_api_response(lambda: [str(released.wait(30))]),
    ]
    errors = [
        create_tool(api_server.create_entry(method=method, timeoutMs=timeout_ms)).prepare_call({}).execute_call().error
        for timeout_ms in (15000, 100)
    ]
    released.set()
    assert ["may have taken effect" in error for error in errors] == [method == "POST"] * 2


@pytest.mark.parametrize(
    ("value", "expected_message"),
    [("x" * 70_000, "longer than 65,536"), ("caf\udce9", "not valid UTF-8")],
    ids=range(2),
)
def test_unsendable_value_is_rejected(api_server, create_tool, value, expected_message):
    with pytest.raises(ToolError, match=f"ci was not called.*{expected_message}"):
        create_tool(api_server.create_entry("/{{input.a}}")).prepare_call({"a": value})


def test_base_url_may_end_in_slash(api_server, create_tool):
    assert (
        create_tool(api_server.create_entry(url="{{env.BASE}}/v1"), BASE=f"{api_server.url}/a/")
        .prepare_call({})
        .summary
        == f"GET {api_server.url}/a/v1"
    )


def test_failed_call_preview_is_response_body(run_q, api_server, write_registry):
    write_registry(api_server.create_entry(match=[{"pattern": "go"}]))
    api_server.responses = [create_api_response("out of order", 500)]
    assert json.loads(run_q("--json", "go").stdout)["toolCalls"][0]["resultPreview"] == "out of order"


def test_answer_template_preserves_number_spelling(api_server, create_tool):
    api_server.responses = [create_api_response('{"version": 3.10, "prices": [1.50, 1e400]}')]
    tool = create_tool(api_server.create_entry(answer="{{reply.version}}: {{reply.prices}}"))
    assert tool.format_answer(tool.prepare_call({}).execute_call()) == "3.10: 1.50, 1e400"


def test_truncated_gzip_response_fails_the_call(api_server, create_tool):
    api_server.responses = [create_api_response(gzip.compress(b"balance: 1000")[:-10], content_encoding="gzip")]
    output = create_tool(api_server.create_entry()).prepare_call({}).execute_call()
    assert "incomplete gzip data" in output.error
    assert "body" not in output.content


@pytest.mark.parametrize(("variables", "expected_path"), [({}, "/?a=&c="), ({"TEAM": "t 1"}, "/?a=t%201&b=t+1&c=")])
def test_optional_variable_may_be_unset(api_server, create_tool, variables, expected_path):
    entry = api_server.create_entry("/?a={{env.TEAM?}}", query={"b": "{{env.TEAM?}}", "c": ""})
    create_tool(entry, **variables).prepare_call({}).execute_call()
    assert api_server.requests[0].path == expected_path


def test_optional_variable_is_not_sent_to_host_from_input(api_server, create_tool):
    tool = create_tool(api_server.create_entry(url="{{input.url}}", query={"k": "{{env.TOKEN?}}"}), TOKEN=TOKEN)
    with pytest.raises(ToolError, match="chose the host, so TOKEN"):
        tool.prepare_call({"url": api_server.url})


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, False),
        ({"method": "post"}, True),
        ({"method": "DELETE"}, True),
        ({"method": "POST", "confirm": False}, False),
    ],
)
def test_only_unconfirmed_writes_require_confirmation(api_server, create_tool, fields, expected):
    assert create_tool(api_server.create_entry(**fields)).requires_confirmation is expected


@pytest.mark.parametrize(
    ("body", "status", "expected_text"),
    [
        ("Created ticket 41", 201, "The response was:\nCreated ticket 41"),
        ("", 204, "The response was empty (HTTP 204)."),
        (lambda: itertools.repeat(b"ticket 41\n" * 6000), 200, "ticket 41"),
    ],
    ids=["text", "empty", "oversized"],
)
def test_successful_post_shows_response_that_does_not_fit_template(
    run_q, api_server, write_registry, body, status, expected_text
):
    write_registry(api_server.create_entry(method="POST", answer="Filed {{reply.id}}", match=[{"pattern": "file"}]))
    api_server.responses = [create_api_response(body, status)]
    result = run_q("-y", "--no-phrase", "file")
    assert (result.returncode, len(api_server.requests)) == (0, 1)
    assert result.stderr == f"q: ci: POST {api_server.url}/\n"
    assert expected_text in result.stdout


@pytest.mark.parametrize(("method", "status"), [("POST", 302), ("POST", 303), ("POST", 308), ("GET", 303)])
def test_redirect_after_post_warns_of_side_effects(api_server, create_tool, method, status):
    api_server.responses = [create_api_response("", status, location="/tickets/41")]
    error = create_tool(api_server.create_entry(method=method)).prepare_call({}).execute_call().error
    assert ("may have taken effect" in error) == (method == "POST" and status != 308)
