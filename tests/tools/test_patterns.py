import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from q.config.tool_credentials import list_tool_secrets
from q.core.environment import Environment
from q.core.errors import ToolError
from q.core.host import ClientHost
from q.tools.http import patterns
from q.tools.http.entry import InvalidEntryError
from q.tools.http.phrases import Phrase
from q.tools.http.registry import HttpToolset
from q.tools.http.validation import validate_entry


def create_entry(name, *matches, **fields):
    matches = [{"pattern": match} if isinstance(match, str) else match for match in matches]
    return {"name": name, "description": "d", "url": "https://example.com/", "match": matches, **fields}


def create_toolset(*entries):
    return HttpToolset(list(entries), Environment({}, "/", 1), ClientHost())


@pytest.mark.parametrize(
    ("pattern", "question", "inputs"),
    [
        ("is {branch} green", "  IS Main  green?! ", {"branch": "Main"}),
        ("is {branch} green?", "is my branch\ngreen", {"branch": "my branch"}),
        ("is {branch} green", "so is main green", None),
        ("is {branch} green", "is a\nb green", None),
        ("{a} to {b}", "x to y to z.", {"a": "x", "b": "y to z"}),
        ("repo {owner}/{repo}", "repo a/b.js", {"owner": "a", "repo": "b.js"}),
        ("c++ (a|b) {1x}", "C++ (a|b) {1x}", {}),
        ("a.c", "abc", None),
        ("état de {x}", "ÉTAT de Noël", {"x": "Noël"}),
        (r"/ci (?<b>\S+)/i", "the CI Main now", {"b": "Main"}),
        (r"/^(a)(?<x>b)?c$/", "ac", {}),
        (r"/(?<w>\w+) \k<w>/", "go Go", {"w": "go"}),
        (r"/(?<=#)(?<n>\d+)(?<!0)/", "#120", {"n": "12"}),
        (r"/^\d$/", "٣", None),
        (r"/^\w+$/", "café", None),
        (r"/caf\b/", "café", {}),
        (r"/^a\sb$/", "a\xa0b", {}),
        (r"/^b$/", "a\nb", None),
        (r"/^b$/m", "a\nb\nc", {}),
        (r"/a.b/", "a\rb", None),
        (r"/a.b/s", "a\nb", {}),
        (r"/a[^]b/", "a\nb", {}),
        (r"/a[]/", "a]", None),
        (r"/^[\w-.]+$/", "a-b.c", {}),
        (r"/^[^\W\d]+$/", "ask", {}),
        (r"/^[[:a]+$/", "[:a", {}),
        (r"/^a{,2}\A\Z$/", "a{,2}AZ", {}),
        (r"/^(?:a){e<=1}$/", "b", None),
        (r"/^(x)?a\1$/", "a", {}),
        (r"/^\u00e9\x41\cI\ud83d\ude00$/", "éa\t😀", {}),
        (r"/^(?<$n>\p{L}+)$/u", "Noël", {"$n": "Noël"}),
        (r"/^(?:get (?<x>\d)|(?<x>\d) please)$/", "7 please", {"x": "7"}),
        (r"/colou?r(?! blind)( chart)?/", "color", {}),
    ],
)
def test_pattern_captures_inputs(pattern, question, inputs):
    toolset = create_toolset(create_entry("t", pattern))
    pattern_match = toolset.match_pattern(question)
    assert (pattern_match and pattern_match.arguments, toolset.warnings) == (inputs, [])


@pytest.mark.parametrize(
    "pattern",
    r"/(a/ /a)/ /[a/ /*a/ /a**/ /a++/ /(?P<x>a)/ /(?i)a/ /(?>a)/ /[z-a]/ /a{3,1}/ /(?<x>a)\k<y>/ /a/x /a/y {x}-{x}"  # noqa: SIM905
    r" /\p{Nope}/ /((a{999}){999}){999}/".split(),
)
def test_malformed_pattern_is_rejected(pattern):
    with pytest.raises(InvalidEntryError, match="does not compile"):
        validate_entry(create_entry("t", pattern))


@given(st.lists(st.sampled_from(["a", "b", " ", "/", "{}"]), min_size=1, max_size=7), st.text("aB /.\n", max_size=10))
@settings(max_examples=500, deadline=None)
def test_phrase_matches_like_equivalent_regex(parts, question):
    phrase = "".join(f"{{c{index}}}" if part == "{}" else part for index, part in enumerate(parts)).strip() or "a"
    source = re.sub(r"\{(\w+)\}", r"(?P<\1>.+?)", re.sub(" +", r"(?<!\\s)\\s++", phrase))
    expected = re.fullmatch(source + r"[\s.!?]*", question := question.strip(), re.I)
    assert Phrase(phrase).match_question(question) == (expected and expected.groupdict())


def test_phrase_with_many_captures_terminates():
    phrase = " ".join(f"{{c{index}}}" for index in range(20)) + " end {last}!x"
    assert create_toolset(create_entry("t", phrase)).match_pattern("end !x " + "a " * 20_000) is None


def test_first_enabled_pattern_wins():
    off = {"pattern": "go {x}", "enabled": False}
    pattern_match = create_toolset(
        create_entry("a", "go {x}", enabled=False), create_entry("b", off, "{y} now"), create_entry("c", "go {x}")
    ).match_pattern("go now")
    assert (pattern_match.tool.name, pattern_match.pattern) == ("b", "{y} now")


def test_captures_are_renamed_and_query_gets_whole_question():
    match = {"pattern": r"^ci (?<b>\S+)$", "kind": "regex", "input": {"b": "branch"}}
    pattern_match = create_toolset(create_entry("t", match, input={"query": {}, "branch": {}})).match_pattern("ci main")
    assert pattern_match.arguments == {"b": "main", "branch": "main", "query": "ci main"}


def test_slow_or_invalid_pattern_is_reported_and_skipped():
    toolset = create_toolset(
        create_entry("slow", "/^(a|aa|aaa)+$/"),
        create_entry("bad", "/(a/"),
        create_entry("odd", 7),
        create_entry("good", "a{x}"),
    )
    assert toolset.match_pattern("a" * 200 + "-").tool.name == "good"
    slow, bad, odd = toolset.warnings
    assert "slow" in slow and "timed out" in slow
    assert "bad" in bad and "not closed" in bad
    assert "odd" in odd


def test_invalid_entry_fails_only_matching_question():
    toolset = create_toolset(create_entry("bad", "go", method="fetch"), create_entry("good", "stop"))
    assert toolset.match_pattern("stop").tool.name == "good"
    with pytest.raises(ToolError, match=r"bad.*method must be"):
        toolset.match_pattern("go")
    assert [tool.name for tool in toolset.list_tools("", 10)] == ["good"]
    assert "bad" in toolset.warnings[0]


def test_most_relevant_tools_are_offered():
    other_entries = [
        create_entry(f"metric_{n}", description=f"The value of metric {n} for a service") for n in range(1000)
    ]
    relevant_entries = [
        create_entry("health", description="Lists each unhealthy service"),
        create_entry("ship", "deployment of {x}"),
    ]
    toolset = create_toolset(
        *other_entries, *relevant_entries, create_entry("off", description="unhealthy services", enabled=False)
    )
    offered = toolset.list_tools("which services are unhealthy", 8)
    assert (len(offered), offered[0].name) == (8, "health")
    assert toolset.list_tools("what was deployed", 8)[0].name == "ship"
    assert toolset.list_tools("metric 77?", 8)[0].name == "metric_77"


def test_schema_omits_what_providers_reject():
    toolset = create_toolset(create_entry("odd", description="a\ud800", input={"a b": {}, "c": {}}))
    (offered,) = toolset.list_tools("", 10)
    assert (offered.description, list(offered.parameters["properties"])) == ("a\ufffd", ["c"])


def test_tool_secrets_include_variables_but_not_base_urls():
    variables = {
        "BASE": "https://ci.example.com/v1",
        "HOOK": "https://example.com/t0p",
        "CI": "a1.bc",
        "PIN": "1234567 8",
    }
    entries = [
        create_entry("a", url="{{env.BASE}}/{{ env.PIN }}"),
        create_entry("b", url="{{env.HOOK}}", auth={"envVar": "CI"}),
    ]
    secrets = set(list_tool_secrets(entries, Environment(variables, "/", 1)))
    assert secrets & set(variables.values()) == set(variables.values()) - {variables["BASE"]}
    assert {"1234567%208", "1234567+8"} <= secrets


@pytest.mark.parametrize(
    ("source", "question"),
    [
        (r"^(?<x>(?:[a-z0-9-]+\.)+[a-z]+)$", "a.b.test"),
        (r"^(?<x>(?:a|b)+)$", "abba"),
        (r"^(?<x>(a+)+)$", "aaa"),
        (r"^(?<x>(\w+\s?)*)$", "a b"),
    ],
)
def test_regex_with_nested_quantifiers_is_accepted(source, question):
    (match,) = validate_entry(create_entry("t", {"pattern": source, "kind": "regex"}))["match"]
    assert patterns.Pattern(match).match_question(question) == {"x": question}


def test_enumerations_in_config_ignore_case():
    toolset = create_toolset(create_entry("t", {"pattern": r"^ci (?<b>\w+)$", "kind": "Regex"}, method="get"))
    pattern_match = toolset.match_pattern("ci main")
    assert (pattern_match.arguments, pattern_match.tool.entry["method"], toolset.warnings) == ({"b": "main"}, "GET", [])
