import pytest

from tests.support import llama_server


@pytest.fixture
def hosted_server(model_server, user_env):
    """The mock server, configured as every hosted provider instead of as a gateway."""
    del user_env["Q_BASE_URL"], user_env["Q_MODEL"]
    return model_server


@pytest.fixture
def list_llama_starts(user_env, run_q):
    """A function that lists each start of the fake llama-server."""
    llama_server.install_fake_server(user_env)
    yield lambda: llama_server.list_server_starts(user_env)
    run_q("model", "local", "--stop")
