import json

import pytest

from tests.support import keyrings


@pytest.fixture(autouse=True)
def no_gateway(model_server, user_env):
    del user_env["Q_BASE_URL"], user_env["Q_MODEL"]


@pytest.fixture
def secret_tool(home_directory, user_env):
    (home_directory / "secret-tool").write_text(
        '#!/bin/sh\n[ "$*" = "lookup gemini api-key" ] && printf from-secret-tool\n'
    )
    (home_directory / "secret-tool").chmod(0o755)
    user_env["PATH"] = f"{home_directory}:{user_env['PATH']}"


def test_api_key_sources_have_documented_precedence(
    run_q, model_server, user_env, home_directory, config_path, secret_tool
):
    user_env.update(keyrings.get_keyring_variables("FileKeyring"))
    run_q("hi", Q_DAEMON="off")  # the daemon would cache the key, and cannot see this keyring change
    (home_directory / "keyring.json").write_text('{"google": "from-keyring"}')
    run_q("hi")
    config_path.write_text(json.dumps({"keyCommands": {"google": "printf 'from-command\\nlogin: me\\n'"}}))
    run_q("hi")
    run_q("config", "set", "keys.google", "from-config")
    run_q("hi")
    run_q("hi", GOOGLE_API_KEY="from-environment\n")
    sources = ["secret-tool", "keyring", "command", "config", "environment"]
    assert [request.headers["x-goog-api-key"] for request in model_server.requests] == [
        f"from-{source}" for source in sources
    ]


@pytest.mark.parametrize(
    ("backend", "expected_text"), [("LockedKeyring", "is locked"), ("HangingKeyring", "did not answer")]
)
def test_locked_or_hung_keyring_is_reported(backend, expected_text, run_q):
    result = run_q("hi", **keyrings.get_keyring_variables(backend))
    assert result.returncode == 1
    assert expected_text in result.stderr
    assert "No API key is set up" not in result.stderr


def test_hung_keyring_is_skipped(run_q, user_env, home_directory, secret_tool):
    user_env.update(keyrings.get_keyring_variables("HangingKeyring"))
    assert run_q("hi", ANTHROPIC_API_KEY="key").stdout == "The answer.\n"
    assert run_q("--help").returncode == 0
    assert not (home_directory / "keyring-was-asked").exists()
    assert run_q("hi").stdout == "The answer.\n"
    assert (home_directory / "keyring-was-asked").exists()


def test_missing_keyring_error_lists_other_sources(run_q):
    assert all(
        expected_text in run_q("hi").stderr
        for expected_text in ("no keyring", "OPENAI_API_KEY", "key command", "config file")
    )


def test_failing_key_command_is_reported(run_q, config_path):
    config_path.write_text(json.dumps({"keyCommands": {"openai": "echo store is empty >&2; exit 3"}}))
    assert "key command for openai ended with status 3 (store is empty)" in run_q("hi").stderr
