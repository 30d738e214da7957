import json
from pathlib import Path

import pytest

from q.app.failure_questions import find_ambiguous_programs, is_failure_question

PHRASINGS = json.loads(Path(__file__).with_name("failure_phrasings.json").read_text())
COMMAND_WORDS = {"npm", "make", "docker", "terraform", "cargo", "kubectl", "git"}


def test_no_other_question_attaches_the_terminal():
    assert [text for text in PHRASINGS["other"] if is_failure_question(text, COMMAND_WORDS)] == []


def test_most_failure_questions_are_recognized():
    missed = [text for text in PHRASINGS["about_failure"] if not is_failure_question(text, COMMAND_WORDS)]
    assert len(missed) <= 10, missed


@pytest.mark.parametrize(
    "text",
    [
        "why did that fail?",
        "fix it",
        "what happened",
        "explain this error",
        "what's wrong with the build",
        "what caused that linker error",
    ],
)
def test_documented_phrasing_is_recognized(text):
    assert is_failure_question(text)


def test_program_name_counts_only_if_that_program_failed():
    assert is_failure_question("why is terraform failing", {"terraform", "apply"})
    assert not is_failure_question("why is terraform failing", {"make"})


@pytest.mark.parametrize(
    "text",
    [
        "explain this error: KeyError 'id'",
        "why would that fail on Windows",
        "why did the roman empire fail",
        "grep the logs for lines that contain error",
        "find functions that panic",
    ],
)
def test_question_with_its_own_subject_attaches_nothing(text):
    assert not is_failure_question(text)


@pytest.mark.parametrize(
    "text",
    [
        *("and how do I stop it", "how do I abort the rebase", "how do I make the text red", "stop the container"),
        *("how do I log the errors to a file", "how do I exit the shell", "how do I get the last exit code"),
        *("how do I show the stack trace", "what is the command to stop the server", "does it stop the container"),
        *("abort the merge", "log the errors to a file", "how can I see the failed tests"),
    ],
)
def test_question_about_a_task_attaches_nothing(text):
    assert not is_failure_question(text, COMMAND_WORDS)


@pytest.mark.parametrize(
    ("text", "program"),
    [
        *((text, "make") for text in ("why did make fail", "why does make fail?", "what's wrong with make")),
        *((text, "make") for text in ("why won't make work", "make failed, why", "explain the make error")),
        ("why did test fail", "test"),
        ("why did the test command fail", "test"),
        ("why is time failing", "time"),
    ],
)
def test_grammar_shows_that_english_word_is_program(text, program):
    assert (find_ambiguous_programs(text), is_failure_question(text, [program])) == ({program}, True)


@pytest.mark.parametrize(
    "text",
    [
        *("make it work", "how do I make the build pass", "why did it fail this time", "why did the test fail"),
        *("what did make it fail", "this error doesn't make sense", "which command failed", "why did it time out"),
    ],
)
def test_english_word_names_no_program(text):
    assert find_ambiguous_programs(text) == set()
