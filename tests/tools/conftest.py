import json
import os

import pytest

from q.core.environment import Environment
from q.core.host import ClientHost
from q.tools.http.registry import HttpToolset
from tests.support.api import ApiServer


@pytest.fixture
def api_server():
    with ApiServer() as server:
        yield server


@pytest.fixture
def write_registry(config_path):
    return lambda *entries: config_path.write_text(json.dumps({"version": 1, "tools": entries}))


@pytest.fixture
def read_registry(config_path):
    return lambda: json.loads(config_path.read_text())["tools"]


@pytest.fixture
def create_tool(user_env):
    """A function that makes an in-process tool from an entry and additional environment variables."""

    def create_with_variables(entry, **variables):
        env = Environment({**user_env, **variables}, user_env["HOME"], os.getpid())
        return HttpToolset([], env, ClientHost()).create_tool(entry)

    return create_with_variables
