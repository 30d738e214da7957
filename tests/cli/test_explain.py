import json

import pytest

from tests.conftest import run_detached
from tests.support.programs import require_program
from tests.support.server import create_error_response

TYPO_OPTIONS = ("--command", "gti status", "--status", "127")
BUILD_OPTIONS = ("--command", "make all", "--status", "2")


def run_explain(run_q, *options, **run_options):
    result = run_q("explain", "--json", *options, **run_options)
    return result.returncode, json.loads(result.stdout)


def test_rule_fix_sends_no_request(run_q, model_server):
    status, result = run_explain(run_q, *TYPO_OPTIONS, stdin="bash: gti: Kommando nicht gefunden.\n")
    assert "gti" in result.pop("cause")
    assert result == {"command": "gti status", "status": 127, "fix": "git status", "source": "rule", "error": None}
    assert (status, model_server.requests) == (0, [])
    assert run_q("explain", *TYPO_OPTIONS).stdout.endswith("\ngit status\n")


def test_model_gets_command_status_directory_and_output(run_q, model_server, home_directory):
    model_server.default_response = "A header is missing.\n\n```sh\nsudo apt install libfoo-dev\x1b[2K\n```"
    _, result = run_explain(run_q, *BUILD_OPTIONS, stdin="foo.h: not there\nDB_PASSWORD=hunter22\n")
    assert (result["cause"], result["fix"]) == ("A header is missing.", "sudo apt install libfoo-dev")
    assert result["source"] == "model"
    assert model_server.requests[0].last_message_content == (
        f"Command: make all\nExit status: 2\nDirectory: {home_directory}\n\n"
        "<output>\nfoo.h: not there\nDB_PASSWORD=[REDACTED]\n</output>"
    )


def test_offline_option_sends_no_request_even_without_diagnosis(run_q, model_server):
    status, result = run_explain(run_q, "--offline", *BUILD_OPTIONS, stdin="tests failed\n")
    assert (status, result["cause"], result["fix"], result["source"], model_server.requests) == (
        0,
        None,
        None,
        None,
        [],
    )


def test_rule_cause_is_reported_without_api_key_or_after_model_error(run_q, user_env, model_server):
    killed_options = ("--command", "./train", "--status", "137")
    model_server.default_response = create_error_response(400, "no")
    status, result = run_explain(run_q, *killed_options)
    assert (status, result["source"], bool(result["error"])) == (1, "rule", True)
    del user_env["Q_BASE_URL"], user_env["Q_MODEL"]
    status, result = run_explain(run_q, *killed_options)
    assert (status, result["fix"]) == (0, None)
    assert "KILL" in result["cause"]
    status, result = run_explain(run_q, *BUILD_OPTIONS, stdin="tests failed\n")
    assert status == 1
    assert "q setup" in result["error"]


def test_model_option_skips_rules(run_q, model_server):
    assert run_explain(run_q, "-m", "local/x", *TYPO_OPTIONS)[1]["source"] == "model"


def test_shell_without_hooks_gets_setup_hint(run_script):
    assert "q setup" in run_script("false; q why").stderr


@pytest.mark.parametrize("options", [[], ["-eo", "pipefail"]])
def test_script_gets_pipe_hint(options, user_env, home_directory, shell_name):
    (home_directory / "script.sh").write_text("false || q why || :\n:\n")
    command = [require_program(shell_name), *options, "script.sh"]
    error_text = run_detached(command, {**user_env, "Q_SHELL_ID": "1"}, home_directory).stderr
    assert ("2>&1 | q why" in error_text, "setup" in error_text) == (True, False)


def test_interactive_shell_without_hooks_gets_only_setup_hint(user_env, home_directory):
    command = [require_program("bash"), "--rcfile", "/dev/null", "-ic", "q why; :"]
    error_text = run_detached(command, user_env, home_directory).stderr
    assert ("2>&1" in error_text, "Run `q setup`" in error_text) == (False, True)


def test_reset_and_role_options_apply(run_script, model_server):
    explain = "explain --command ./build --status 2"
    run_script(f"q role set terse <<< 'Be terse.'; q first; q -r --dry-run {explain}; q second")
    assert "first" in json.dumps(model_server.requests[-1].body)
    run_script(f"q first; q -r --role terse {explain}")
    system_message, user_message = model_server.requests[-1].body["messages"]
    assert ("Be terse." in system_message["content"], "./build" in user_message["content"]) == (True, True)
    run_script("q first; q -r explain --offline --command ./build; q second")
    assert len(model_server.requests[-1].body["messages"]) == 2
