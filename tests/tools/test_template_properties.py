"""Properties of templates and patterns. Each question is generated together with a pattern that must match it."""

import json
import re
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from q.core.errors import ToolError
from q.tools.http.entry import InvalidEntryError
from q.tools.http.patterns import Pattern, could_match
from q.tools.http.templates import fill_body, fill_url
from tests.support.strategies import ESCAPES

TIMEOUT_SECONDS = 5


def join_pieces(pieces, min_size=0, max_size=10):
    return st.lists(st.sampled_from(pieces), min_size=min_size, max_size=max_size).map("".join)


INPUT_VALUES = join_pieces([*ESCAPES, *"\"'\\/?#&=@%.:,{} \néa", "{{env.KEY}}", "%2F", ".."])
REGEX_SYNTAX = [*"ab.*+?|()[]^$\\-{}, ", *r"(?<x> (?: (?= (?<! {2} {1, \d \w \b \1 \k<x> \u00".split()]  # noqa: SIM905
# Each is a regex and a text that it matches.
REGEX_ATOMS = [
    *[("ab", "AB"), ("B", "b"), ("ß", "ß"), (" ", " "), (r"\.", "."), (r"\x61", "a"), (r"\u00e9", "É")],
    *[(".", "?"), (r"\d", "1"), (r"\w+", "a_1"), ("[^a]", "b"), ("[a-c]{2}", "cA"), ("az?", "a"), ("z*", "")],
]


def create_value_getter(value):
    def get_value(source, name):
        assert source == "input", "a value was interpreted as a template"
        return value

    return get_value


@given(INPUT_VALUES)
def test_value_cannot_change_url_structure(value):
    assume(value not in (".", ".."))
    template = "https://example.com/a/{{input.x}}/b?c={{input.x}}&d=1"
    url, input_chooses_host = fill_url(template, create_value_getter(value))
    parts = urlsplit(url)
    assert (parts.netloc, parts.fragment, input_chooses_host) == ("example.com", "", False)
    assert [*map(unquote, parts.path.split("/"))] == ["", "a", value, "b"]
    assert parse_qs(parts.query, keep_blank_values=True) == {"c": [value], "d": ["1"]}


@given(join_pieces([*"ab1-."], min_size=1), st.sampled_from("/?#@\\ %"))
def test_value_in_host_cannot_leave_domain(label, delimiter):
    template = "https://{{input.x}}.example.com/a"
    assert fill_url(template, create_value_getter(label)) == (f"https://{label}.example.com/a", True)
    with pytest.raises(ToolError, match="not part of a host name"):
        fill_url(template, create_value_getter(label + delimiter + label))


@given(INPUT_VALUES)
def test_value_cannot_change_body_structure(value):
    body = fill_body('{"a": "\\"{{input.x}}", "b": {{input.x}}}', create_value_getter(value), "application/json")
    assert json.loads(body) == {"a": f'"{value}', "b": value}
    body = fill_body("a={{input.x}}&b=1", create_value_getter(value), "application/x-www-form-urlencoded")
    assert parse_qs(body, keep_blank_values=True) == {"a": [value], "b": ["1"]}


@st.composite
def compose_regexes(draw, operands):
    (source, text), (other_source, other_text) = draw(operands), draw(operands)
    compositions = [
        (source + other_source, text + other_text),
        (f"(?:{source}|{other_source})", text),
        (f"({source}|{other_source})", other_text),
        (f"(?:{source}){{2}}", text * 2),
        (f"(?:{source})?{other_source}", other_text),
        (f"(?={source}){source}", text),
        (f"(?<!zzz){source}(?!zzz)", text),
    ]
    return draw(st.sampled_from(compositions))


@given(st.recursive(st.sampled_from(REGEX_ATOMS), compose_regexes, max_leaves=8), st.sampled_from(["", "zzz|"]))
def test_regex_matches_generated_text_and_passes_prefilter(source_and_text, other_branch):
    source, text = source_and_text
    match = {"pattern": f"{other_branch}^go (?<x>{source})$", "kind": "regex"}
    assert Pattern(match).match_question(f"Go {text}", TIMEOUT_SECONDS) == {"x": text.strip()}
    assert could_match(match, f"Go {text}".casefold())
    assert Pattern(match).match_question(f"No {text}", TIMEOUT_SECONDS) is None


@given(join_pieces(REGEX_SYNTAX, max_size=8))
def test_arbitrary_regex_is_rejected_or_usable(source):
    match = {"pattern": f"^(?<word>go)$|{source}", "kind": "regex"}
    try:
        captures = Pattern(match).match_question("go", TIMEOUT_SECONDS)
    except InvalidEntryError as error:
        assert re.match(r"the pattern `.*` does not compile: \S", error.message)
    else:
        assert captures == {"word": "go"}
        assert could_match(match, "go")


@given(
    st.lists(join_pieces([*"ab*(+[$ß/"], min_size=1, max_size=3), min_size=2, max_size=4),
    join_pieces([*"xy{}\\é"], min_size=1),
    st.sampled_from(["", "?", " !", "."]),
)
def test_phrase_matches_generated_question_and_passes_prefilter(literals, value, punctuation):
    names = [f"c{index}" for index in range(len(literals) - 1)]
    phrase = (
        "go " + literals[0] + "".join(f" {{{name}}} {text}" for name, text in zip(names, literals[1:], strict=True))
    )
    question = "GO " + f"  {value} ".join(literals) + punctuation
    match = {"pattern": phrase, "kind": "phrase"}
    assert Pattern(match).match_question(question) == dict.fromkeys(names, value)
    assert could_match(match, question.casefold())
    assert Pattern(match).match_question(f"so {question}") is None


@given(join_pieces([*"ab$(*\\[ "]).filter(str.strip))
def test_phrase_captures_text_verbatim(value):
    pattern = Pattern({"pattern": "status of {name} now", "kind": "phrase"})
    assert pattern.match_question(f"Status of {value} now?") == {"name": value.strip()}
