import contextlib

from hypothesis import given
from hypothesis import strategies as st

from q.cli.grammar import ASK, COMMANDS
from q.cli.parser import parse_arguments
from q.core.environment import Environment
from q.core.errors import UsageError

ENV = Environment({"PATH": ""}, "/nowhere", 0)
COMMAND_WORDS = sorted({word for command in COMMANDS for word in command.words})
FLAGS = sorted({flag for command in (ASK, *COMMANDS) for option in command.options for flag in option.flags})
UNUSUAL_WORDS = [
    "",
    " ",
    "-",
    "--",
    "-1",
    "--x=",
    "-m=",
    "a b",
    "\n",
    "\x1b[2J",
    "\udcff",
    "$(x)",
    "*.py",
    "why?",
    "é",
    "on",
]
WORD = st.sampled_from(COMMAND_WORDS) | st.sampled_from(FLAGS) | st.sampled_from(UNUSUAL_WORDS) | st.text(max_size=4)
WORDS = st.lists(WORD, max_size=6)


@given(WORDS)
def test_any_command_line_parses_or_raises_usage_error(words):
    with contextlib.suppress(UsageError):
        arguments = parse_arguments(words, ENV)
        assert arguments.options.keys() <= {option.name for option in arguments.command.options} | {"stdin"}
        remaining_words = iter(words)
        assert all(value in remaining_words for value in arguments.values)


@given(WORDS)
def test_words_after_double_dash_are_question(words):
    arguments = parse_arguments(["--", *words, "end"], ENV)
    assert (arguments.command, arguments.values, arguments.options) == (ASK, [*words, "end"], {})


@given(WORDS)
def test_word_inside_sentence_is_never_option(words):
    sentence = ["please", "describe", *words, "the", "end"]
    arguments = parse_arguments(sentence, ENV)
    assert (arguments.command, arguments.values, arguments.options) == (ASK, sentence, {})


@given(WORD)
def test_option_value_is_taken_verbatim(value):
    arguments = parse_arguments(["-s", value, "please", "describe"], ENV)
    assert (arguments.options, arguments.values) == ({"system": value}, ["please", "describe"])
