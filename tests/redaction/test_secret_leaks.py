"""Planted secrets reach no provider, no file of q's, and nothing that q prints."""

import json
import textwrap
from urllib.parse import quote

import pytest

from q.core.text import MASK
from tests.support.secrets import ORDINARY, PLANTED, TOKENS, VARIABLES, find_leaks
from tests.support.server import MockResponse, ModelServer, ToolCallResponse, create_error_response
from tests.support.terminal import open_shell

TEXT = "\n".join([*PLANTED, *ORDINARY, ""])
BARE_SECRETS = [*map("".join, TOKENS), VARIABLES["DEPLOY_TOKEN"]]
FORMS = {
    "plain": TEXT.encode(),
    "Windows": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "coloured": "\x1b[1m".join(TEXT[offset : offset + 7] for offset in range(0, len(TEXT), 7)).encode(),
    "JSON": json.dumps({"log": TEXT}).encode(),
    "URL": f"GET /?log={quote(TEXT, safe='')}".encode(),
    "wrapped": textwrap.fill(
        " ".join(f"saw {secret} there" for secret in BARE_SECRETS), 60, break_on_hyphens=False
    ).encode(),
    "trimmed": "".join(f"error {'x' * (count % 397)} {TEXT}" for count in range(500)).encode(),
    "trimmed, one line": "".join(
        f"error {'x' * (count % 397)} {' '.join(BARE_SECRETS)} " for count in range(500)
    ).encode(),
}


@pytest.fixture
def assert_no_leaks(user_env, home_directory, model_server):
    """Return a function that asserts that no request, printed text or stored file contains a secret."""
    user_env.update(VARIABLES)

    def check_outputs(*printed, directories=(".local", ".config/q/roles", "run")):
        sent = json.dumps([request.body for request in model_server.requests])
        files = [
            path for directory in directories for path in (home_directory / directory).rglob("*") if path.is_file()
        ]
        stored = "".join(path.read_bytes().decode("latin-1") for path in files if not path.is_symlink())
        assert MASK in sent
        assert MASK in stored
        assert {"sent": find_leaks(sent), "stored": find_leaks(stored), "printed": find_leaks("".join(printed))} == {
            "sent": [],
            "stored": [],
            "printed": [],
        }

    return check_outputs


@pytest.mark.parametrize("form", FORMS)
def test_pipes_and_files_are_redacted(run_script, home_directory, model_server, assert_no_leaks, form):
    (home_directory / "input").write_bytes(FORMS[form])
    result = run_script("cat input | q -d sum up; q -d --json -l -f input sum up; q --dry-run -f input hi; q -lp")
    assert len(model_server.requests) == 2
    assert "Redacted" in result.stderr
    assert_no_leaks(result.stdout, result.stderr)


def test_notice_counts_secrets_and_ordinary_text_is_sent(run_q, model_server):
    result = run_q("sum up", stdin=TEXT, **VARIABLES)
    assert f"Redacted {len(PLANTED)} secrets" in result.stderr
    assert "\n".join(ORDINARY) in model_server.requests[0].last_message_content


def test_question_system_prompt_and_file_names_are_redacted(run_script, home_directory, user_env, assert_no_leaks):
    user_env.update(TEXT=TEXT, NAME=BARE_SECRETS[4])
    result = run_script('mkdir $NAME; cd $NAME; echo x > $NAME; q -d -f $NAME -s "$TEXT" "check $TEXT"; q -l')
    assert_no_leaks(result.stdout, result.stderr)


def test_explain_command_and_output_are_redacted(run_script, home_directory, user_env, assert_no_leaks):
    user_env.update(TEXT=TEXT)
    explain = 'echo "$TEXT" | q explain -d --command "deploy $TEXT" --status 1'
    result = run_script(f"{explain}; {explain} --json")
    assert_no_leaks(result.stdout, result.stderr)


def test_provider_error_is_redacted(run_script, model_server, assert_no_leaks):
    model_server.responses = ["Fine.", *[create_error_response(400, {"message": f"bad input {BARE_SECRETS[4]}"})] * 2]
    result = run_script('q "is $DEPLOY_TOKEN valid"; q -d again; q -d --json again')
    assert "bad input" in result.stdout
    assert_no_leaks(result.stdout, result.stderr)


def test_stored_turn_is_redacted_despite_no_redact(run_script, home_directory, model_server, user_env):
    (home_directory / "input").write_text(TEXT)
    user_env.update(VARIABLES)
    model_server.default_response = TEXT
    result = run_script("q --no-redact sum up < input > /dev/null; q -l")
    assert TEXT.strip() in model_server.requests[0].last_message_content
    assert MASK in result.stdout
    assert not find_leaks(
        result.stdout + "".join(path.read_text("latin-1") for path in (home_directory / ".local").rglob("*.db*"))
    )


@pytest.mark.parametrize("form", ["plain", "coloured", "JSON", "URL", "wrapped", "trimmed"])
def test_tool_results_are_redacted(run_script, config_path, model_server, assert_no_leaks, form):
    with ModelServer() as api:
        api.default_response = MockResponse([FORMS[form]], content_type="text/plain")
        tool = {"name": "logs", "description": "The logs", "url": api.url, "allowPrivateNetwork": True}
        config_path.write_text(json.dumps({"tools": [{**tool, "match": [{"pattern": "show logs"}]}]}))
        model_server.responses = [ToolCallResponse([("logs", {})]), "Fine."] * 2
        result = run_script("q -d what is new; q -d --json what is new; q -d --json show logs; q -d show logs; q -l")
        assert len(api.requests) == 4
    assert_no_leaks(result.stdout, result.stderr)


@pytest.mark.parametrize("shell", ["zsh", "bash"])
@pytest.mark.parametrize("form", ["coloured", "trimmed, one line"])
def test_captured_command_and_output_are_redacted(user_env, home_directory, model_server, assert_no_leaks, shell, form):
    (home_directory / "input").write_bytes(FORMS[form][:70_000].rpartition(b" ")[0])
    with open_shell(shell, user_env) as terminal:
        terminal.run_command(f"cat input; false {BARE_SECRETS[4]}")
        terminal.run_command("q -d why > printed 2>&1")
        terminal.run_command("q last --json >> printed 2>&1")
        terminal.run_command("q -d -e and now >> printed 2>&1")
        assert len(model_server.requests) == 2
        # The fixer needs the line as it was typed. No file holds the output.
        record = "".join(path.read_text() for path in (home_directory / "run/q").glob("*.history?"))
        assert find_leaks(record) == [TOKENS[4][1]]
        assert_no_leaks((home_directory / "printed").read_text(), directories=[".local"])
