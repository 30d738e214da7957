import json
import subprocess
import sys
import threading

import pytest

from q.config.loader import Config
from q.core.environment import Environment
from q.telemetry import recorder
from tests.support.programs import BIN_DIRECTORY
from tests.support.server import MockResponse, ModelServer
from tests.support.setup_dialog import complete_dialog
from tests.support.terminal import Pty
from tests.support.waiting import wait_until


@pytest.fixture
def counters_path(home_directory):
    return home_directory / ".local/state/q/telemetry.json"


@pytest.fixture
def record_event(user_env):
    def record_with_variables(name, **variables):
        env = Environment({**user_env, **variables}, "/", 0)
        recorder.record_event(env, Config(env), name)

    return record_with_variables


def test_telemetry_is_off_by_default_and_disabling_erases_counts(run_q, record_event, counters_path):
    record_event("early")
    assert (run_q("telemetry").stdout, counters_path.exists()) == ("Telemetry is off.\n", False)
    run_q("telemetry", "on")
    record_event("model")
    record_event("model")
    assert "       2  model\n" in run_q("telemetry", "status").stdout
    assert counters_path.stat().st_mode & 0o777 == 0o600
    run_q("telemetry", "off")
    record_event("late")
    assert not counters_path.exists()


@pytest.mark.parametrize("variable", recorder.OPT_OUT_VARIABLES)
def test_opt_out_variable_overrides_setting(variable, run_q, record_event, counters_path):
    assert f"off, because {variable}" in run_q("telemetry", "on", **{variable: "1"}).stdout
    record_event("anything", **{variable: "1"})
    assert json.loads(counters_path.read_text())["counts"] == {}


def test_counts_hold_only_event_names(run_q, model_server, counters_path, config_path):
    run_q("telemetry", "on")
    before = config_path.read_bytes()
    run_q("my", "question")
    assert json.loads(counters_path.read_text())["counts"] == {"command ask": 1, "model": 1}
    assert config_path.read_bytes() == before


def test_disabled_recorder_imports_neither_config_nor_counters(user_env):
    code = """if 1:
        import os, sys
        from q.core.environment import Environment
        before = set(sys.modules)
        from q.telemetry.recorder import record_event
        record_event(Environment(os.environ, "/", 0), None, "command explain")
        print(*sorted(set(sys.modules) - before))"""
    assert (
        subprocess.check_output([sys.executable, "-c", code], env=user_env)
        == b"q.telemetry q.telemetry.paths q.telemetry.recorder\n"
    )


def test_inherited_consent_enables_local_counts_only(run_q, record_event, config_path):
    config_path.write_text('{"telemetry": {"enabled": true, "anonId": "someone", "runCount": 3}}')
    record_event("command ask")
    assert all(words in run_q("telemetry").stdout for words in ("is on", "nothing is sent", "command ask"))


def test_counts_are_uploaded_daily_in_background(run_q, record_event, counters_path, config_path):
    with ModelServer() as endpoint:
        endpoint.default_response = MockResponse([is_released := threading.Event()])
        config_path.write_text(
            json.dumps({"telemetry": {"enabled": True, "anonId": "someone", "endpoint": endpoint.url}})
        )
        record_event("first")
        wait_until(lambda: json.loads(counters_path.read_text())["sent"])
        record_event("second")
        counters_path.write_text(json.dumps(json.loads(counters_path.read_text()) | {"tried": 0}))
        record_event("second")
        wait_until(lambda: len(json.loads(counters_path.read_text())["sent"]) == 2)
        is_released.set()
    assert [request.body["counts"] for request in endpoint.requests] == [{"first": 1}, {"second": 2}]
    assert endpoint.requests[0].body.keys() == {"version", "counts"}


def test_damaged_counters_file_does_not_block_question(run_q, model_server, counters_path, record_event):
    run_q("telemetry", "on")
    counters_path.write_text('{"version": 2}')
    record_event("anything")
    assert (run_q("hi").stdout, counters_path.read_text()) == ("The answer.\n", '{"version": 2}')
    assert "telemetry off" in run_q("telemetry").stderr


@pytest.mark.parametrize(("reply", "state"), [("", "off"), ("y", "on")])
def test_setup_asks_once_and_only_on_terminal(reply, state, run_q, user_env):
    setup = [BIN_DIRECTORY / "q", "setup", "--shell", "bash"]
    run_q(*setup[1:], "--yes")
    with Pty(setup, user_env | {"DO_NOT_TRACK": "1"}) as terminal:
        assert complete_dialog(terminal, ("Number", "")) == 0
    for exchanges in ([("telemetry", reply)], []):
        with Pty(setup, user_env) as terminal:
            assert complete_dialog(terminal, ("Number", ""), *exchanges) == 0
    assert run_q("telemetry").stdout.startswith(f"Telemetry is {state}.")
