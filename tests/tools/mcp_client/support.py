import json
import sys
from pathlib import Path

import psutil

from tests.support.waiting import wait_until

SDK_SERVER = [sys.executable, str(Path(__file__).with_name("sdk_server.py"))]
SCRIPTED_SERVER = [sys.executable, "-S", str(Path(__file__).with_name("scripted_server.py"))]


def list_server_pids(home_directory):
    path = home_directory / "server-pids"
    return list(map(int, path.read_text().split())) if path.exists() else []


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_for_servers_to_exit(home_directory):
    pids = list_server_pids(home_directory)
    assert pids
    wait_until(lambda: not any(map(is_running, pids)))


def write_server_tools(home_directory, *names, **fields):
    tools = [{"name": name, "inputSchema": {"type": "object"}, **fields} for name in names]
    (home_directory / "server-tools.json").write_text(json.dumps(tools))
