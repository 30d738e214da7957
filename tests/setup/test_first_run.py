import json

import pytest

from tests.support import keyrings
from tests.support.linux import require_linux
from tests.support.programs import require_program
from tests.support.server import MockResponse, create_error_response
from tests.support.setup_dialog import answer_prompts, complete_dialog, create_json_response, create_model_list_response
from tests.support.terminal import CTRL_C, CTRL_D, Pty

NO_TELEMETRY = ("telemetry", "")
GEMINI_KEY_ERROR = {"message": "API key not valid.", "details": [{"reason": "API_KEY_INVALID"}]}


@pytest.fixture
def keyring_path(user_env, home_directory):
    user_env.update(keyrings.get_keyring_variables("FileKeyring"))
    return home_directory / "keyring.json"


def run_on_terminal(line, env):
    return Pty([require_program("bash"), "-c", line], env)


def test_first_run_verifies_and_stores_api_key_then_answers_piped_question(
    hosted_server, keyring_path, user_env, home_directory, config_path
):
    hosted_server.responses = [
        create_error_response(401, {"type": "authentication_error"}),
        create_model_list_response("claude-haiku-5-5"),
    ]
    with run_on_terminal("echo some notes | q sum up > out", user_env) as terminal:
        key_exchanges = [
            ("Key for Anthropic", key) for key in ("bad-key", "café", " export ANTHROPIC_API_KEY='good-key' ")
        ]
        assert complete_dialog(terminal, ("Number", "99"), ("Number", "anthropic"), *key_exchanges, NO_TELEMETRY) == 0
        assert "refused that key" in terminal.screen_text
        assert b"-key" not in terminal.raw
    assert (home_directory / "out").read_text() == "The answer.\n"
    assert [request.headers["x-api-key"] for request in hosted_server.requests] == ["bad-key", "good-key", "good-key"]
    assert "some notes" in json.dumps(hosted_server.requests[-1].body)
    assert json.loads(keyring_path.read_text()) == {"anthropic": "good-key"}
    assert "good-key" not in config_path.read_text()


@pytest.mark.parametrize(
    ("provider", "error_response", "path"),
    [
        (
            "OpenAI",
            create_error_response(401, {"code": "invalid_api_key", "message": "Incorrect: bad-key"}),
            "/v1/models",
        ),
        ("Gemini", create_error_response(400, GEMINI_KEY_ERROR), "/v1beta/models"),
        ("Perplexity", create_error_response(401, {"type": "invalid_api_key"}), "/v1/responses"),
    ],
)
def test_rejected_api_key_is_not_stored(
    provider, error_response, path, hosted_server, keyring_path, user_env, config_path
):
    hosted_server.default_response = error_response
    with run_on_terminal("q hello", user_env) as terminal:
        assert complete_dialog(terminal, ("Number", provider), ("Key for", "bad-key"), ("Key for", "")) == 1
        assert b"bad-key" not in terminal.raw
    assert [request.path for request in hosted_server.requests] == [path]
    assert not keyring_path.exists()
    assert not config_path.exists()


@pytest.mark.parametrize(
    "response", [None, create_error_response(403, "Missing scopes: api.model.read"), create_error_response(500, "down")]
)
def test_unverifiable_api_key_is_stored(response, hosted_server, keyring_path, user_env):
    hosted_server.default_response = response
    if not response:
        user_env["OPENAI_BASE_URL"] = "http://127.0.0.1:9/v1"
    with run_on_terminal("q setup --shell bash", user_env) as terminal:
        assert complete_dialog(terminal, ("Add it?", ""), ("Number", "1"), ("Key for", "a-key"), NO_TELEMETRY) == 0
        assert "could not be checked" in terminal.screen_text
    assert json.loads(keyring_path.read_text()) == {"openai": "a-key"}


@pytest.mark.parametrize("is_confirmed", [True, False])
def test_plaintext_storage_requires_confirmation(is_confirmed, hosted_server, user_env, config_path):
    with run_on_terminal("q hello", user_env) as terminal:
        answer_prompts(terminal, ("Number", "1"), ("Key for OpenAI", "typed-key"))
        terminal.wait_for_text("plain text")
        assert all(
            expected_text in terminal.screen_text
            for expected_text in ("no keyring", "OPENAI_API_KEY", "keyCommands", str(config_path))
        )
        steps = [("plain text", "y"), NO_TELEMETRY] if is_confirmed else [("plain text", "")]
        assert complete_dialog(terminal, *steps) == (0 if is_confirmed else 1)
    assert config_path.exists() == is_confirmed
    if is_confirmed:
        assert json.loads(config_path.read_text())["keys"] == {"openai": "typed-key"}
        assert config_path.stat().st_mode & 0o777 == 0o600


def test_model_option_skips_menu_and_does_not_set_default(hosted_server, keyring_path, user_env, config_path):
    with run_on_terminal("q -m claude-opus-5-6 hello", user_env) as terminal:
        assert complete_dialog(terminal, ("Key for Anthropic", "a-key"), NO_TELEMETRY) == 0
    assert hosted_server.requests[-1].body["model"] == "claude-opus-5-6"
    assert "defaultModel" not in config_path.read_text()


def test_new_api_key_replaces_old_and_keeps_default_model(hosted_server, keyring_path, user_env, config_path, run_q):
    config_path.write_text(
        '{"defaultModel": "gpt-6.2-sol", "keys": {"openai": "old"}, "telemetry": {"dismissed": true}}'
    )
    with run_on_terminal("q setup --shell bash", user_env) as terminal:
        assert complete_dialog(terminal, ("Add it?", ""), ("Number", "2"), ("Number", "1"), ("Key for", "new")) == 0
    run_q("hi")
    assert (hosted_server.requests[-1].headers["authorization"], hosted_server.requests[-1].body["model"]) == (
        "Bearer new",
        "gpt-6.2-sol",
    )


@pytest.mark.parametrize("key", [CTRL_C, CTRL_D])
def test_cancelling_hidden_prompt_restores_echo(key, hosted_server, keyring_path, user_env):
    with run_on_terminal("trap : INT; q hello; echo status $?; stty -a", user_env) as terminal:
        answer_prompts(terminal, ("Number", "1"))
        terminal.wait_for_text("Key for")
        terminal.send_keys(key)
        terminal.wait_for_text(" echo ")
        assert "status 130" in terminal.screen_text
        assert "Traceback" not in terminal.screen_text


@pytest.mark.parametrize(
    ("line", "backend", "expected_text"),
    [("q hello", "LockedKeyring", "is locked"), ("set -m; q hello & wait $!", "FileKeyring", "q setup")],
)
def test_locked_keyring_or_background_job_gets_no_prompt(line, backend, expected_text, hosted_server, user_env):
    with run_on_terminal(line, user_env | keyrings.get_keyring_variables(backend)) as terminal:
        assert terminal.wait_for_exit() == 1
        assert expected_text in terminal.screen_text
        assert "Which provider" not in terminal.screen_text


def test_without_terminal_error_names_setup_and_probes_no_server(hosted_server, run_q):
    result = run_q("hello", OLLAMA_HOST=hosted_server.url)
    assert (result.returncode, result.stdout, hosted_server.requests) == (1, "", [])
    assert "q setup" in result.stderr


@pytest.mark.parametrize(
    ("label", "variable", "path"),
    [
        ("Ollama", "OLLAMA_HOST", ""),
        ("LM Studio", "LMSTUDIO_BASE_URL", "/v1"),
        ("llama.cpp", "LLAMACPP_BASE_URL", "/v1"),
    ],
)
def test_running_server_is_offered(label, variable, path, hosted_server, user_env):
    hosted_server.responses = [create_model_list_response("nomic-embed-text", "small", "large\x1b[2J")]
    with run_on_terminal(
        "q hello", user_env | {variable: hosted_server.url + path, "Q_API_KEY": "the-gateways"}
    ) as terminal:
        assert complete_dialog(terminal, ("Number", label), ("Number", "2"), NO_TELEMETRY) == 0
        assert "The answer." in terminal.screen_text
    assert hosted_server.requests[1].body["model"] == "large"
    assert not any("authorization" in request.headers for request in hosted_server.requests)


@pytest.mark.parametrize(
    "response", [MockResponse([b"<html>"], content_type="text/html"), create_json_response([]), MockResponse([30])]
)
def test_non_model_server_is_not_offered(response, hosted_server, user_env):
    hosted_server.default_response = response
    with run_on_terminal("q hello", user_env | {"LLAMACPP_BASE_URL": hosted_server.url}) as terminal:
        assert complete_dialog(terminal, ("Number", "")) == 1
        assert "running now" not in terminal.screen_text
    assert len(hosted_server.requests) == 1


def test_custom_server_setup_recovers_from_invalid_address(hosted_server, user_env, run_q):
    hosted_server.responses = [create_model_list_response("small", "large")]
    with run_on_terminal("q setup --shell bash", user_env) as terminal:
        answer_prompts(terminal, ("Add it?", ""), ("Number", "11"), ("address", "nowhere"), ("Number", "11"))
        assert complete_dialog(terminal, ("address", f"{hosted_server.url}/v1"), ("Number", "2"), NO_TELEMETRY) == 0
    assert run_q("hi").stdout == "The answer.\n"
    assert hosted_server.requests[1].body["model"] == "large"


@pytest.fixture
def secret_service(user_env):
    """A function that runs a line on a terminal, with its own session bus and unlocked gnome-keyring."""
    require_linux("gnome-keyring")
    require_program("secret-tool")
    del user_env["PYTHON_KEYRING_BACKEND"]
    keyring_daemon = require_program("gnome-keyring-daemon")
    setup_script = f"""
        printf password | {keyring_daemon} --foreground --unlock --components=secrets >/dev/null 2>&1 &
        trap "kill $!" EXIT
        until dbus-send --session --print-reply --dest=org.freedesktop.DBus / org.freedesktop.DBus.GetNameOwner \\
            string:org.freedesktop.secrets >/dev/null 2>&1; do sleep 0.05; done
    """
    return lambda line: Pty(
        [require_program("dbus-run-session"), "--", require_program("bash"), "-c", setup_script + line], user_env
    )


def test_first_run_stores_api_key_in_secret_service(secret_service, hosted_server, home_directory, config_path):
    line = "q hello && q again && secret-tool lookup service q username google > stored"
    with secret_service(line) as terminal:
        assert complete_dialog(terminal, ("Number", "Gemini"), ("Key for Gemini", "typed-key"), NO_TELEMETRY) == 0
        assert terminal.screen_text.count("The answer.") == 2
    assert (home_directory / "stored").read_text() == "typed-key"
    assert [
        path.name for path in home_directory.rglob("*") if path.is_file() and b"typed-key" in path.read_bytes()
    ] == ["stored"]


def test_wake_reads_api_key_only_from_unlocked_keyring(secret_service, hosted_server, user_env, home_directory):
    lines = """exec 2>/dev/null
        printf kept-key | secret-tool store --label x service q username google
        q daemon --wake && q hello >answer 2>imports; q daemon stop
        python -c 'import secretstorage; secretstorage.Collection(secretstorage.dbus_init()).lock()'
        python -c 'from q.config.credentials import is_keyring_unlocked; print(is_keyring_unlocked())' >open
    """
    user_env.update(Q_DAEMON="on", PYTHONPROFILEIMPORTTIME="1", XDG_RUNTIME_DIR=str(home_directory))
    with secret_service(lines) as terminal:
        assert terminal.wait_for_exit() == 0
    assert (home_directory / "answer").read_text() == "The answer.\n"
    assert " keyring.core" not in (home_directory / "imports").read_text()
    assert (home_directory / "open").read_text() == "False\n"


def test_secret_tool_entry_is_used(secret_service, hosted_server):
    with secret_service("printf older-key | secret-tool store --label x gemini api-key && q hello") as terminal:
        assert terminal.wait_for_exit() == 0
    assert hosted_server.requests[0].headers["x-goog-api-key"] == "older-key"
