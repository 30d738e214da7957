"""A stdio server that starts quickly and misbehaves on request. Each start appends its PID to ~/server-pids.

The first argument names a behaviour to run at start-up. ~/server-tools.json replaces the tool list.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

HOME = Path(os.environ["HOME"])


def record_pid(pid):
    with open(HOME / "server-pids", "a") as file:
        print(pid, file=file)


def send_message(**fields):
    print(json.dumps({"jsonrpc": "2.0", **fields}), flush=True)


def run_behaviour(name):
    match name:
        case "hang":
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            record_pid(subprocess.Popen(["sleep", "120"]).pid)
            (HOME / "server-is-hung").touch()
            time.sleep(120)
        case "die":
            sys.exit(f"database is locked, with {os.environ.get('NAMED_VALUE')}")
        case "junk":
            print("Listening on stdio!", flush=True)
            time.sleep(120)
        case "flood_line":
            while True:
                sys.stdout.write("x" * 65536)
        case "flood_messages":
            while True:
                send_message(method="notifications/message", params={"level": "info", "data": "x"})
        case "flood_stderr":
            sys.stderr.write("log line\n" * 200_000)
        case "log":
            lines = [f"INFO request {number} served" for number in range(60_000)]
            return "\n".join([*lines[:30_000], "FATAL disk quota exceeded", *lines[30_000:]])
    return json.dumps({"pid": os.getpid(), "cwd": os.getcwd(), "names": sorted(os.environ)})


def list_tools():
    if (path := HOME / "server-tools.json").exists():
        return json.loads(path.read_text())
    return [{"name": "run", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}]


record_pid(os.getpid())
run_behaviour("".join(sys.argv[1:2]))
for request in map(json.loads, sys.stdin):
    match request["method"]:
        case "initialize":
            server_info = {"name": "scripted", "version": "1"}
            result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": server_info}
            send_message(id=request["id"], result=result)
        case "tools/list":  # in pages
            tools, offset = list_tools(), int(request.get("params", {}).get("cursor") or 0)
            cursor = {"nextCursor": str(offset + 100)} if tools[offset + 100 :] else {}
            send_message(id=request["id"], result={"tools": tools[offset : offset + 100], **cursor})
        case "tools/call":
            behaviour = request["params"]["arguments"].get("behaviour")
            content = [{"type": "text", "text": run_behaviour(behaviour)}]
            send_message(id=request["id"], result={"content": content, "isError": behaviour == "fail"})
        case _ if "id" in request:
            send_message(id=request["id"], error={"code": -32601, "message": "Method not found"})
