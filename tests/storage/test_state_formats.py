"""Samples of the JSON and record formats, as released code wrote them. Never change one; add one for a new version.

The samples of conversations.db, fixes.json, permissions.json and usage.jsonl are tested with those features.
"""

import base64
import json
import os
import shutil
from pathlib import Path

import pytest

from q.models.catalog import PROVIDERS
from q.models.endpoint import ModelEndpoint
from q.models.negotiation import ProfileNegotiator
from tests.support.api import ApiServer

SAMPLES = Path(__file__).with_name("samples")
PROFILE_SAMPLE_TIME = 1_799_409_600


@pytest.fixture
def install_sample(home_directory):
    """A function that copies a sample to a path under the home directory, and returns that path."""

    def copy_sample(sample_name, relative_path):
        path = home_directory / relative_path
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        return Path(shutil.copyfile(SAMPLES / sample_name, path))

    return copy_sample


def test_version_1_model_profiles_load_completely(install_sample, storage_env, monkeypatch):
    path = install_sample("model-profiles-1.json", ".local/state/q/model-profiles.json")
    (stored_fields,) = json.loads(path.read_text())["profiles"].values()
    expected_fields = {name: value for name, (value, _) in stored_fields.items()}
    endpoint = ModelEndpoint(PROVIDERS["local"], "test-model", "http://127.0.0.1:9/v1", "not-a-real-key")

    def load_profile_fields(elapsed_seconds):
        monkeypatch.setattr("time.time", lambda: PROFILE_SAMPLE_TIME + elapsed_seconds)
        fields = ProfileNegotiator(endpoint, storage_env).current_profile._asdict()
        return json.loads(json.dumps({name: fields[name] for name in expected_fields}, default=list))

    assert load_profile_fields(60) == expected_fields
    assert load_profile_fields(7200) == expected_fields | {"context_tokens": None, "supports_tools": True}


def test_version_1_mcp_tool_list_is_offered_without_its_server(install_sample, run_q, model_server):
    install_sample("config-1-openapi-mcp.json", ".config/q/config.json")
    install_sample("mcp-tools-1.json", ".local/state/q/mcp-tools/tracker.json")
    assert run_q("hello").returncode == 0
    tools = {tool["function"]["name"]: tool["function"] for tool in model_server.requests[0].body["tools"]}
    assert tools.keys() == {"create_order", "restart", "tracker_search", "tracker_close"}
    assert tools["tracker_search"]["parameters"]["required"] == ["text"]
    listing = run_q("mcp", "list").stdout
    assert "tracker_search (read-only): Search issues\n  tracker_close (asks): Close an issue\n" in listing
    assert "wiki: https://wiki.example.com/mcp; reads WIKI_TOKEN\n" in listing


def test_version_1_config_with_openapi_tools_and_mcp_servers_loads_completely(install_sample, run_q):
    path = install_sample("config-1-openapi-mcp.json", ".config/q/config.json")
    original_content = json.loads(path.read_text())
    assert "maxInputBytes = 16000\nlocalIdleSeconds = 600\nmcpIdleSeconds = 60\n" in run_q("config", "list").stdout
    with ApiServer() as api:
        variables = {"SHOP_URL": api.url, "SHOP_LOGIN": "clerk:not-a-password"}
        inputs = ["shop=north", "tag=[1, 2]", "X_Request=7", "sku=A1"]
        assert run_q("tools", "test", "create_order", "--input", *inputs, **variables).returncode == 0
        assert run_q("--no-phrase", "restart checkout", **variables).returncode == 0
    order, restart = api.requests
    assert (order.method, order.path, json.loads(order.body), order.headers["X-Request"]) == (
        "POST",
        "/shops/north/orders?tag%5B%5D=1,2",
        {"sku": "A1"},
        "7",
    )
    assert base64.b64decode(order.headers["Authorization"].removeprefix("Basic ")) == b"clerk:not-a-password"
    assert (restart.method, restart.path) == ("POST", "/restart/checkout")
    assert run_q("config", "set", "contextMessages", "8").returncode == 0
    assert json.loads(path.read_text()) == original_content | {"contextMessages": 8}


def test_version_2_command_history_loads_completely(install_sample, run_q):
    install_sample("history-2.bin", f"run/q/{os.getpid()}.history0")
    records = json.loads(run_q("history", "--json", Q_SHELL_PID=str(os.getpid())).stdout)
    assert [[record[key] for key in ("command", "status", "cwd", "startedAt", "durationMs")] for record in records] == [
        ["false", 1, "/usr", 1799410238240, 2],  # from `false || q last`
        ["false | true", 0, "/usr", 1799410238212, 1],
        ["cat café", 1, "/usr", 1799410238183, 9],
    ]


def test_version_1_telemetry_counts_are_kept(install_sample, run_q):
    path = install_sample("telemetry-1.json", ".local/state/q/telemetry.json")
    original_content = json.loads(path.read_text())
    assert run_q("telemetry", "on").returncode == 0
    assert run_q("config", "list").returncode == 0
    content = json.loads(path.read_text())
    content["counts"].pop("command telemetry", None)
    assert content == original_content | {"counts": {"command ask": 2, "model": 2, "command config": 2}}


def test_feedback_is_appended_with_the_fields_of_version_1(install_sample, run_q, model_server):
    path = install_sample("feedback-1.jsonl", ".local/state/q/feedback.jsonl")
    original_lines = path.read_text().splitlines()
    run_q("hello")
    assert run_q("flag", "--right").returncode == 0
    *earlier_lines, new_line = path.read_text().splitlines()
    assert earlier_lines == original_lines
    assert json.loads(new_line) | {"ts": 0} == json.loads(original_lines[-1]) | {"ts": 0, "model": "test-model"}
