import json

import pytest

from tests.support.api import ApiServer


@pytest.fixture(autouse=True)
def api_server(config_path):
    """An HTTP API, registered as a GET tool with a pattern and as a POST tool."""
    with ApiServer() as server:
        status_tool = server.create_entry("/{{input.service}}", match=[{"pattern": "deploy status for {service}"}])
        config_path.write_text(
            json.dumps({"tools": [status_tool, server.create_entry("/restart", "restart", method="POST")]})
        )
        yield server
