"""`q flag WORDS` may be a question that starts with the word "flag"."""

import json

import pytest

from q.core.environment import Environment
from q.storage import feedback
from tests.support.programs import BIN_DIRECTORY
from tests.support.setup_dialog import complete_dialog
from tests.support.terminal import Pty

QUESTION = "flag for grep to ignore case"


@pytest.fixture
def feedback_path(home_directory):
    return home_directory / ".local/state/q/feedback.jsonl"


def save_answer(user_env, tool=""):
    feedback.save_last_answer(Environment(user_env, "/", 1), "what is a fifo", "test-model", "A pipe.", tool)


@pytest.mark.parametrize(("reply", "expected_status"), [("", 1), ("n", 1), ("y", 0)])
def test_note_on_model_answer_needs_confirmation(reply, expected_status, user_env, feedback_path):
    save_answer(user_env)
    with Pty([BIN_DIRECTORY / "q", *QUESTION.split()], user_env) as terminal:
        assert complete_dialog(terminal, ("what is a fifo", reply)) == expected_status
        assert "q ask flag" in terminal.screen_text
    assert feedback_path.exists() == (reply == "y")


@pytest.mark.parametrize(("tool", "line"), [("ci", QUESTION), ("", "flag"), ("", "flag good one --right")])
def test_tool_answer_or_unambiguous_command_needs_no_confirmation(tool, line, user_env, feedback_path):
    save_answer(user_env, tool)
    with Pty([BIN_DIRECTORY / "q", *line.split()], user_env) as terminal:
        assert complete_dialog(terminal) == 0
        assert ("q ask flag" in terminal.screen_text) == (line == QUESTION)
    assert feedback_path.exists()


def test_note_without_terminal_is_saved_with_question_hint(run_q, user_env, feedback_path):
    save_answer(user_env)
    result = run_q(*QUESTION.split())
    assert ("Flagged as wrong" in result.stdout, f"q ask {QUESTION}\n" in result.stderr) == (True, True)
    assert json.loads(feedback_path.read_text())["note"] == "for grep to ignore case"


def test_error_without_answer_has_working_question_hint(run_q, model_server):
    assert f"q ask {QUESTION}\n" in run_q(*QUESTION.split()).stderr
    run_q("ask", *QUESTION.split())
    assert [request.last_message_content for request in model_server.requests] == [QUESTION]
