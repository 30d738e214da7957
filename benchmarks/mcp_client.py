"""Measures what MCP servers add to a question.  python -m benchmarks.mcp_client

A warm call is compared with a call to the built-in dice tool, so both questions make two requests to the model. The
fastest run is reported.
"""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.tools import RUN_COUNT, create_entries, create_home, measure_command_ms, measure_fastest_runs
from tests.support.api import ApiServer
from tests.support.server import ModelServer, ToolCallResponse
from tests.tools.mcp_client.support import SCRIPTED_SERVER, SDK_SERVER

SERVER_COUNT = 5
TOOLS_PER_SERVER = 20
HTTP_TOOL_COUNT = 1000
TARGET_UNUSED_MS = 10
TARGET_WARM_CALL_MS = 15
QUESTION = ["--no-context", "--no-web", "what is a pipe"]


def add_servers(env: dict[str, str]) -> None:
    properties = {name: {"type": "string", "description": f"The record's {name}"} for name in ("id", "owner", "state")}
    description = "Return the records of one kind that match the given fields, newest first. " * 4
    tools = [
        {
            "name": f"find_{number}",
            "description": description,
            "inputSchema": {"type": "object", "properties": properties},
        }
        for number in range(TOOLS_PER_SERVER)
    ]
    Path(env["HOME"], "server-tools.json").write_text(json.dumps(tools))
    for number in range(SERVER_COUNT):
        measure_command_ms(env, ["mcp", "add", f"server{number}", "--", *SCRIPTED_SERVER], "added")


def report_overhead(case: str, overhead_ms: float, target_ms: int) -> None:
    status = "met" if overhead_ms <= target_ms else "MISSED"
    print(f"{case}: {overhead_ms:+.1f} ms, target {target_ms}: {status}", flush=True)


def measure_unused_servers(baseline_env: dict[str, str], envs_by_case: dict[str, dict[str, str]]) -> None:
    for daemon in ("on", "off"):
        envs = {"baseline": baseline_env, **envs_by_case}
        durations = measure_fastest_runs(
            {case: ({**env, "Q_DAEMON": daemon}, QUESTION, "The answer.") for case, env in envs.items()}
        )
        for case in envs_by_case:
            report_overhead(
                f"{case}, none used, daemon {daemon}", durations[case] - durations["baseline"], TARGET_UNUSED_MS
            )


def measure_warm_call(env: dict[str, str], server: ModelServer) -> None:
    def measure_call_ms(name: str, arguments: dict[str, object]) -> float:
        server.responses.append(ToolCallResponse([(name, arguments)]))
        return measure_command_ms(env, ["-t", "dice", *QUESTION], "The answer.")

    measure_command_ms(env, ["mcp", "add", "sdk", "--", *SDK_SERVER], "added")
    calls = [("dice", {}), ("sdk_add", {"first": 2, "second": 40})]
    rounds = [[measure_call_ms(*call) for call in calls] for _ in range(RUN_COUNT)]
    if server.requests[-1].last_message_content != "42":
        sys.exit("The MCP call returned a wrong result, so its time would mean nothing.")
    builtin_ms, mcp_ms = map(min, zip(*rounds, strict=True))
    report_overhead("a warm call", mcp_ms - builtin_ms, TARGET_WARM_CALL_MS)
    print(f"the call that starts the SDK's server: {rounds[0][1] - builtin_ms:+,.0f} ms")


def main() -> None:
    with ApiServer() as api, ModelServer() as server, tempfile.TemporaryDirectory() as parent_directory:
        baseline_env, servers_env = (create_home([], parent_directory, server) for _ in range(2))
        full_env = create_home(create_entries(api, HTTP_TOOL_COUNT), parent_directory, server)
        case = f"{SERVER_COUNT} servers with {TOOLS_PER_SERVER} tools each"
        try:
            add_servers(servers_env)
            add_servers(full_env)
            measure_unused_servers(
                baseline_env, {case: servers_env, f"{case} and {HTTP_TOOL_COUNT:,} HTTP tools": full_env}
            )
            measure_warm_call(baseline_env, server)
        finally:
            for env in (baseline_env, servers_env, full_env):
                measure_command_ms(env, ["daemon", "stop"], "")


if __name__ == "__main__":
    main()
