"""With --json, a failure prints one object, with the keys of the command that failed."""

import json

import pytest

LAST_KEYS = {"command", "status", "cwd", "output", "capture"}
EXPLAIN_KEYS = {"command", "status", "cause", "fix", "source"}
ANSWER_KEYS = {"answer", "model", "provider", "routedVia", "toolCalls", "citations", "usage"}


@pytest.mark.parametrize(
    ("line", "expected_keys", "expected_code"),
    [
        ("history --json", set(), "shell_integration_error"),
        ("history search --json", set(), "usage"),
        ("sessions export zz --json", set(), "not_found"),
        ("sessions export zz --format json", set(), "not_found"),
        ("usage --json --since never", set(), "usage"),
        ("usage --json --since", set(), "usage"),
        ("last --json", LAST_KEYS, "shell_integration_error"),
        ("last --json --index x", LAST_KEYS, "usage"),
        ("--json -m x last", LAST_KEYS, "usage"),
        ("why --json --index x", EXPLAIN_KEYS, "usage"),
        ("-m x --json explain --index x", EXPLAIN_KEYS, "usage"),
        ("--json why did that fail --offline", ANSWER_KEYS, "usage"),
    ],
)
def test_failure_prints_object_of_its_command(line, expected_keys, expected_code, run_q):
    result = run_q(*line.split())
    fields = json.loads(result.stdout)
    assert (fields.pop("errorCode"), result.returncode) == (expected_code, 2 if expected_code == "usage" else 1)
    assert fields.pop("error") and fields.keys() == expected_keys
