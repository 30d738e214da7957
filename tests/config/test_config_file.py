import json
import shutil
from pathlib import Path

import pytest

SAMPLE = Path(__file__).parents[1] / "storage/samples/config-1-every-setting.json"
VALID_CONFIG = '{\n  "contextMessages": 7,\n  "mine": ["café", 1.5, "\\ud800"]\n}\n'


def test_version_1_sample_loads_completely(run_q, config_path):
    shutil.copy(SAMPLE, config_path)
    listing = run_q("config", "list").stdout
    for line in ("contextMessages = 8", "persona.style = genz", "features.web = false", "keys.groq = [REDACTED]"):
        assert f"{line}\n" in listing
    assert "build_state" in run_q("tools", "list").stdout
    assert "gguf/tiny" in run_q("model", "list", "gguf").stdout
    assert run_q("feature", "web", "off").returncode == 0
    assert json.loads(config_path.read_text()) == json.loads(SAMPLE.read_text())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_any_encoding_and_newline_round_trips(encoding, newline, run_q, config_path):
    config_path.write_text(VALID_CONFIG, encoding, newline=newline)
    assert run_q("config", "get", "contextMessages").stdout == "7\n"
    run_q("config", "set", "contextMessages", "0")
    assert json.loads(config_path.read_text()) == {**json.loads(VALID_CONFIG), "version": 1, "contextMessages": 0}


@pytest.mark.parametrize("link", [".config/q/config.json", ".config/q", ".config"])
def test_dangling_symlink_is_followed(link, run_q, home_directory):
    (home_directory / link).parent.mkdir(parents=True, exist_ok=True)
    (home_directory / link).symlink_to(home_directory / "dotfiles/not yet/made")
    assert run_q("config", "get", "contextMessages").stdout == "20\n"
    assert run_q("config", "set", "contextMessages", "4").returncode == 0
    assert (run_q("config", "get", "contextMessages").stdout, (home_directory / link).is_symlink()) == ("4\n", True)


INVALID_CONFIGS = {
    "line 2 has bytes that are not UTF-8": b'{\n"mine": "caf\xe9"}',
    "line 2 is nested more than 64 deep": b'{\n"mine":' + b"[" * 100_000,
    "line 2 has a number that is out of range": b'{\n"mine": ' + b"9" * 5000 + b"}",
    "line 2: contextMessages must be a whole number": b'{"mine": {"contextMessages": 1},\n"contextMessages": true}',
    "line 3: persona.style must be one of": b'{"style": 1,\n"persona": {\n"style": ["rude"]}}',
    "line 1: persona must be an object": b'{"persona": "short"}',
    "line 1: telemetry.endpoint must be an http": b'{"telemetry": {"endpoint": "file:///etc/passwd"}}',
    "line 1: telemetry.enabled must be true or false": b'{"telemetry": {"enabled": "no"}}',
    "entry 2 is not one": b'{"tools": [{"name": "a"}, 3]}',
    "has version 2": b'{"version": 2, "features": "of another shape"}',
    "larger than 16 MB": b" " * (17 << 20),
}
UNSAVEABLE_CONFIGS = {
    'line 3 repeats the key "name"': b'{"tools": [{"name": "a"},\n{"name": "b",\n"n\\u0061me": "c"}]}',
    "line 1 is nested more than 64 deep": b'{"mine":' + b"[" * 100 + b"]" * 100 + b"}",
    "line 1 has a number that is out of range": b'{"mine": [1e999, NaN]}',
}


@pytest.mark.parametrize("expected_message", [*INVALID_CONFIGS, *UNSAVEABLE_CONFIGS])
def test_invalid_config_is_reported_and_never_overwritten(expected_message, run_q, config_path):
    config_path.write_bytes(content := (INVALID_CONFIGS | UNSAVEABLE_CONFIGS)[expected_message])
    assert run_q("config", "list").returncode == (1 if expected_message in INVALID_CONFIGS else 0)
    for result in (run_q("feature", "web", "off"), run_q("config", "clear", "--yes"), run_q("doctor")):
        assert result.returncode == 1
        assert str(config_path) in result.stdout + result.stderr
        assert expected_message in result.stdout + result.stderr
    assert config_path.read_bytes() == content


@pytest.mark.parametrize(
    "setting", ["contextMessages 1001", "contextMessages 1.5", "localIdleSeconds 0", "telemetry.endpoint nowhere"]
)
def test_invalid_value_is_not_written(setting, run_q, config_path):
    assert (run_q("config", "set", *setting.split()).returncode, config_path.exists()) == (2, False)


def test_read_only_config_allows_questions_and_keeps_mode(run_q, model_server, config_path):
    config_path.write_text("{}")
    config_path.chmod(0o444)
    config_path.parent.chmod(0o555)
    assert run_q("hi").stdout == "The answer.\n"
    assert f"{config_path}: Permission denied" in run_q("feature", "web", "off").stderr
    assert (config_path.read_text(), config_path.stat().st_mode & 0o777) == ("{}", 0o444)
    config_path.parent.chmod(0o700)


def test_failed_write_keeps_old_file(run_script, config_path):
    config_path.write_text(before := json.dumps({"mine": "x" * 5000}))
    assert f"{config_path}: File too large" in run_script("ulimit -f 1; q feature web off").stderr
    assert (config_path.read_text(), list(config_path.parent.iterdir())) == (before, [config_path])


def test_api_key_of_any_format_is_masked(run_q):
    for provider in ("xai", "groq", "mistral", "perplexity"):
        output = (
            run_q("config", "set", f"keys.{provider}", "shapeless").stderr
            + run_q("config", "get", f"keys.{provider}").stdout
        )
        assert "shapeless" not in output
    assert run_q("config", "list").stdout.count("[REDACTED]") == 4
