import json
import subprocess

import pytest

from tests.support.server import MockResponse, ModelServer
from tests.support.waiting import wait_until

MODELS = ["gpt-6-luna", "claude-haiku-5-5", "gemini-3.5-flash-lite", "perplexity/sonar", "local/any"]


@pytest.fixture(params=MODELS)
def model_id(request):
    """One model of each protocol."""
    return request.param


@pytest.fixture(autouse=True)
def api_key_variables(user_env):
    names = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "PPLX_API_KEY")
    user_env.update(dict.fromkeys(names, "the-key"))
    return names


@pytest.fixture
def api_server():
    """The server that registered tools call."""
    with ModelServer() as server:
        server.default_response = MockResponse([b"passed"], content_type="text/plain")
        yield server


@pytest.fixture
def register_tool(api_server, config_path):
    """Add a tool that calls `api`. The first is `state`, unless it is named."""
    tools = []

    def add_tool(name="state", *patterns, path="/state", settings=(), **fields):
        entry = {
            "name": name,
            "description": f"The {name} tool",
            "url": api_server.url + path,
            "allowPrivateNetwork": True,
        }
        tools.append({**entry, "match": [{"pattern": item} for item in patterns], **fields})
        config_path.write_text(json.dumps({"tools": tools, **dict(settings)}))

    return add_tool


@pytest.fixture
def ask_json(run_q, model_server):
    def run_question(*arguments, **options):
        process = run_q("--json", *arguments, **options)
        result = json.loads(process.stdout)
        assert process.returncode == (1 if result["error"] else 0), process.stderr
        return result

    return run_question


@pytest.fixture
def project_directory(home_directory):
    """A git work tree with a source file and a secret file, next to a file that is outside it."""
    directory = home_directory / "shop"
    (directory / "src").mkdir(parents=True)
    subprocess.run(["git", "init", "-q", directory], check=True)
    (directory / "src/cart.py").write_text("def total(items):\n    return sum(items) / 0\n")
    (directory / ".env").write_text("GREETING=from-the-env-file\n")
    (home_directory / "diary").write_text("from-outside-the-project\n")
    return directory


@pytest.fixture(params=["in_process", "daemon"])
def daemon_mode(request, user_env, model_server, run_q, home_directory):
    """Run the test without a daemon, and with one of its own, whose log must show that it answered."""
    socket_path = home_directory / "run/q/daemon.sock"
    socket_path.unlink(missing_ok=True)  # the link to the shared daemon
    user_env.pop("Q_DAEMON_IDLE", None)
    user_env["Q_DAEMON"] = "off"
    if request.param == "in_process":
        yield
        return
    del user_env["Q_DAEMON"]
    run_q("daemon", "--wake")
    wait_until(lambda: "is running" in run_q("daemon", "status").stdout)
    try:
        yield
        wait_until(lambda: any("kind=run" in path.read_text() for path in home_directory.rglob("daemon.log")))
    finally:
        run_q("daemon", "stop")
