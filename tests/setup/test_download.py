import hashlib
import json

import pytest

from tests.support.programs import BIN_DIRECTORY
from tests.support.server import MockResponse, ModelServer, create_error_response
from tests.support.setup_dialog import complete_dialog, create_json_response
from tests.support.terminal import Pty

CONTENT = b"GGUF" + bytes(range(256)) * 8000
HALF_SIZE = len(CONTENT) // 2


def create_tree_response(*paths, **headers):
    entries = [
        {"type": "file", "path": path, "size": len(CONTENT), "lfs": {"oid": hashlib.sha256(CONTENT).hexdigest()}}
        for path in paths
    ]
    return MockResponse(
        [json.dumps([{"type": "directory", "path": "big"}, *entries]).encode()], 200, "text/json", headers
    )


def create_file_response(content=CONTENT, status=200, content_length=None):
    return MockResponse(
        [content], status, "application/octet-stream", {"content-length": str(content_length or len(content))}
    )


@pytest.fixture
def hub_server(list_llama_starts, user_env):
    with ModelServer() as server:
        user_env["HF_ENDPOINT"] = server.url
        server.default_response = create_file_response()
        yield server


def list_model_files(home_directory):
    return sorted(path.name for path in home_directory.glob(".local/state/q/models/*/*"))


@pytest.mark.parametrize(
    ("source", "remote_paths", "expected_names"),
    [
        ("a/b", ["m-Q8_0.gguf", "mmproj-Q4_K_M.gguf", "m.q4_k_m.gguf", "README.md"], ["m.q4_k_m.gguf"]),
        ("https://huggingface.co/a/b:q8_0", ["m-Q4_K_M.gguf", "m-Q8_0.gguf"], ["m-Q8_0.gguf"]),
        ("a/b", ["../../m-f16.gguf"], ["m-f16.gguf"]),
        ("a/b", [f"big/m-0000{n}-of-00002.gguf" for n in (2, 1)], [f"m-0000{n}-of-00002.gguf" for n in (1, 2)]),
    ],
)
def test_expected_files_are_downloaded(
    source, remote_paths, expected_names, hub_server, run_q, home_directory, list_llama_starts
):
    hub_server.responses = [create_tree_response(*remote_paths)]
    assert run_q("model", "local", source).returncode == 0
    assert list_model_files(home_directory) == expected_names
    assert list_llama_starts()[0]["argv"][2].endswith(expected_names[0])


def test_size_is_shown_before_confirmation(hub_server, user_env, home_directory, config_path):
    hub_server.default_response = create_tree_response("m-Q4_K_M.gguf")
    with Pty([BIN_DIRECTORY / "q", "model", "local"], user_env) as terminal:
        assert complete_dialog(terminal, ("Download it?", "n")) == 1
        assert "2.0 MB" in terminal.screen_text
    assert [request.path for request in hub_server.requests] == [
        "/api/models/ggml-org/Qwen3.5-4B-GGUF/tree/main?recursive=true"
    ]
    assert (list_model_files(home_directory), config_path.exists()) == ([], False)


def test_first_run_can_download_model_and_answer(hub_server, user_env):
    hub_server.responses = [create_tree_response("m-Q4_K_M.gguf")]
    with Pty([BIN_DIRECTORY / "q", "hello"], user_env) as terminal:
        assert complete_dialog(terminal, ("Number", "private"), ("Download it?", ""), ("telemetry", "")) == 0
        assert "100%" in terminal.screen_text
        assert "I am m-Q4_K_M." in terminal.screen_text


@pytest.mark.parametrize(
    "second_response",
    [create_file_response(CONTENT[HALF_SIZE:], 206), create_file_response()],
    ids=["resumed", "range ignored"],
)
def test_interrupted_download_is_resumed(second_response, hub_server, run_q, home_directory, config_path):
    hub_server.responses = [
        create_tree_response("m.gguf"),
        create_file_response(CONTENT[:HALF_SIZE], content_length=len(CONTENT)),
        create_tree_response("m.gguf"),
        second_response,
        create_tree_response("m.gguf"),
    ]
    process = run_q("model", "local", "a/b")
    assert (process.returncode, config_path.exists(), "m.gguf" in list_model_files(home_directory)) == (1, False, False)
    assert "stopped at 1.0 MB of 2.0 MB" in process.stderr
    assert [run_q("model", "local", "a/b").returncode for _ in range(2)] == [0, 0]
    assert [request.headers.get("range") for request in hub_server.requests] == [
        None,
        None,
        None,
        f"bytes={HALF_SIZE}-",
        None,
    ]
    (model,) = home_directory.glob(".local/state/q/models/*/*")
    assert (model.read_bytes(), model.stat().st_mode & 0o777) == (CONTENT, 0o600)


@pytest.mark.parametrize("content", [CONTENT[:-1] + b"?", CONTENT + b"more"], ids=["changed", "longer"])
def test_damaged_download_is_deleted(content, hub_server, run_q, home_directory):
    hub_server.responses = [create_tree_response("m.gguf"), create_file_response(content)]
    assert "damaged" in run_q("model", "local", "a/b").stderr
    assert list_model_files(home_directory) == []


def test_token_is_sent_only_to_hub(hub_server, run_q):
    with ModelServer() as storage:
        storage.default_response = create_file_response()
        redirect_response = MockResponse([], 302, headers={"location": f"{storage.url}/blob"})
        hub_server.responses = [
            create_tree_response("README.md", link='</more>; rel="next"'),
            create_tree_response("m.gguf"),
            redirect_response,
        ]
        assert run_q("model", "local", "a/b", HF_TOKEN="the-token").returncode == 0
        assert [request.headers["authorization"] for request in hub_server.requests] == ["Bearer the-token"] * 3
        assert "authorization" not in storage.requests[0].headers


@pytest.mark.parametrize(
    ("source", "response", "expected_fragment"),
    [
        ("a/b", create_error_response(401, "no"), "HF_TOKEN"),
        ("a/b", create_tree_response("model.safetensors"), "no .gguf file"),
        ("a/b:Q2_K", create_tree_response("m-Q8_0.gguf"), "It has: m-Q8_0"),
        ("a/b", create_json_response({"unknown": 1}), "no list"),
        ("a/b", MockResponse([], 302, headers={"location": "/again"}), "more than 10 redirects"),
        ("a/b", create_json_response([{"type": "file", "path": "m.gguf", "size": 10**18}]), "Free some disk space"),
        ("a/../b?c", None, "OWNER/NAME"),
    ],
)
def test_failure_has_clear_message(source, response, expected_fragment, hub_server, run_q):
    hub_server.default_response = response
    process = run_q("model", "local", source)
    assert process.returncode == 1
    assert expected_fragment in process.stderr
