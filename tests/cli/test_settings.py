import json

import pytest


def test_settings_round_trip_and_unknown_keys_survive(run_q, config_path):
    config_path.write_text(
        '{"telemetry": {"enabled": false}, "tools": [{"name": "ci", "url": "https://example.com/"}]}'
    )
    for line in ("config set features.web NO", "feature think on", "feature format text", "model set claude-opus-5-6"):
        assert run_q(*line.split()).returncode == 0
    run_q("config", "set", "keys.xai", "any-shape-of-key")
    run_q("tools", "disable", "ci")
    assert json.loads(config_path.read_text()) == {
        "version": 1,
        "telemetry": {"enabled": False},
        "tools": [{"name": "ci", "url": "https://example.com/", "enabled": False}],
        "features": {"web": False, "think": True, "format": "text"},
        "defaultModel": "claude-opus-5-6",
        "keys": {"xai": "any-shape-of-key"},
    }
    assert config_path.stat().st_mode & 0o777 == 0o600
    assert run_q("model").stdout.startswith("claude-opus-5-6 (anthropic")
    assert run_q("tools", "list").stdout == "off  ci  https://example.com/\n"
    assert run_q("config", "get", "keys.xai").stdout == "[REDACTED]\n"
    assert "keys.xai = [REDACTED]\n" in run_q("config", "list").stdout
    run_q("config", "clear", "features.web")
    assert run_q("config", "get", "features.web").stdout == "true\n"


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("config get nothing", 2),
        ("config set features.web maybe", 2),
        ("config set baseUrls.groq nowhere", 2),
        ("config clear", 2),
        ("model set whose-model", 1),
        ("tools remove none", 1),
        ("role show ../config", 2),
        ("--role none hi", 1),
        ("sessions show none", 1),
    ],
)
def test_invalid_command_changes_nothing(line, status, run_q, config_path, model_server, user_env):
    del user_env["Q_BASE_URL"]
    config_path.write_text('{"keys": {"openai": "kept"}}')
    result = run_q(*line.split(), Q_MODEL="gpt-6-luna")
    assert (result.returncode, config_path.read_text(), model_server.requests) == (
        status,
        '{"keys": {"openai": "kept"}}',
        [],
    )
    assert "bug" not in result.stderr


@pytest.mark.parametrize("text", ["", " \n", '\ufeff{\r\n"features": {"think": null}\r\n}\r\n'])
def test_blank_or_bom_config_is_read_and_question_does_not_write_it(text, run_q, model_server, config_path):
    config_path.write_bytes(text.encode())
    assert run_q("hi").stdout == "The answer.\n"
    assert config_path.read_bytes() == text.encode()


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [("{", "line 1"), ('{\n"a": 1,\nb}', "line 3"), ("[]", "object"), ('{"features": {"web": "no"}}', "features.web")],
)
def test_invalid_config_is_reported_and_unchanged(text, expected_message, run_q, model_server, config_path):
    config_path.write_text(text)
    for result in (run_q("hi"), run_q("feature", "web", "on"), run_q("doctor")):
        assert result.returncode == 1
        assert f"{config_path}: " in result.stdout + result.stderr
        assert expected_message in result.stdout + result.stderr
    assert config_path.read_text() == text


def test_parallel_changes_are_all_saved_and_symlink_is_preserved(run_script, config_path, home_directory):
    config_path.symlink_to(home_directory / "dotfile.json")
    run_script("for p in openai xai groq mistral google nvidia; do q config set keys.$p x & done; wait")
    assert len(json.loads((home_directory / "dotfile.json").read_text())["keys"]) == 6
    assert config_path.is_symlink()


def test_inherited_default_model_is_ignored_unless_user_sets_it(run_q, config_path):
    config_path.write_text('{"defaultModel": "gpt-4o-mini"}')
    assert run_q("model", ANTHROPIC_API_KEY="key").stdout.startswith("claude-haiku-5-5")
    run_q("model", "set", "gpt-4o-mini")
    assert "(openai;" in run_q("model", ANTHROPIC_API_KEY="key").stdout


def test_role_is_appended_to_system_prompt(run_q, model_server):
    run_q("role", "set", "pirate", "Say arr.")
    run_q("--role", "pirate", "hi")
    assert "\n\nSay arr.\n\nOS: " in model_server.requests[0].body["messages"][0]["content"]
    assert run_q("role", "list").stdout == "pirate\n"
    run_q("role", "rm", "pirate")
    assert run_q("role", "list").stdout == ""


def test_setting_retired_model_names_successor(run_q, user_env):
    assert "will answer" not in run_q("model", "set", "sonar-pro").stderr  # a gateway has its own models
    del user_env["PERPLEXITY_BASE_URL"]  # `model set` sends no request
    assert "is retired, so perplexity/sonar will answer" in run_q("model", "set", "sonar-pro").stderr


def test_doctor_reports_misspelled_settings(run_q, config_path):
    settings = {"contextmessages": 4, "defaultModle": "x", "features": {"Web": False, "stream": True}, "version": 1}
    config_path.write_text(json.dumps({**settings, "keyCommands": {"OpenAI": "true"}, "theme": {"web": "dark"}}))
    result = run_q("doctor")
    assert [line.split()[-1] for line in result.stdout.splitlines() if "Rename it" in line] == [
        *("contextMessages.", "defaultModel.", "features.web.", "keyCommands.openai.")
    ]
    assert "FAIL  The setting contextmessages is unknown" in result.stdout
