"""`q usage`."""

import json

import pytest

from q.cli.commands.usage import parse_start_date
from tests.support.terminal import open_shell


def test_questions_appear_in_totals(run_q, model_server):
    assert run_q("usage").stdout == "No request is recorded.\n"
    run_q("hello", Q_MODEL="gpt-4o-mini")
    run_q("--json", "hello")
    report = json.loads(run_q("usage", "--since", "yesterday", "--json").stdout)
    assert (report["requests"], report["inputTokens"], report["outputTokens"]) == (2, 22, 14)
    costs = {row["model"]: row["costUsd"] for row in report["byModel"]}
    assert costs == {"gpt-4o-mini": pytest.approx((11 * 0.15 + 7 * 0.6) / 1e6), "test-model": None}
    text = run_q("usage").stdout
    assert (text.splitlines()[-1].endswith("<$0.0001 + unknown"), "█" in text) == (True, False)
    assert json.loads(run_q("usage", "--since", "2999-01-01", "--json").stdout)["requests"] == 0


def test_terminal_shows_chart_and_longer_line_is_question(user_env, model_server):
    with open_shell("bash", user_env) as terminal:
        assert "The answer." in terminal.run_command("q usage of tar")
        assert "█" in terminal.run_command("q usage")


@pytest.mark.parametrize(
    ("text", "expected"),
    [("2027-01-02", "2027-01-02"), ("today", "2027-03-01"), ("yesterday", "2027-02-28"), ("7d", "2027-02-23")],
)
def test_start_date_is_parsed(text, expected):
    assert parse_start_date(text, "2027-03-01") == expected


@pytest.mark.parametrize("text", ["", "2027-02-30", "0d", "99999999999d"])
def test_invalid_start_date_is_usage_error(text, run_q):
    result = run_q("usage", "--json", "--since", text)
    assert (result.returncode, json.loads(result.stdout)["errorCode"]) == (2, "usage")
    assert f"Invalid --since {text!r}" in result.stderr


def test_corrupt_line_and_unreadable_log_are_reported(run_q, home_directory):
    (log_path := home_directory / ".local/state/q/usage.jsonl").parent.mkdir(parents=True)
    log_path.write_text("junk\n")
    assert "Skipped 1 line" in run_q("usage").stderr
    log_path.unlink()
    log_path.mkdir()
    result = run_q("usage")
    assert (result.returncode, "expected a regular file" in result.stderr) == (1, True)
