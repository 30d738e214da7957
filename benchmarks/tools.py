"""Measures the registry's overhead for a question, and the duration of its commands.  python -m benchmarks.tools

A pattern match is compared with a plain question with no tools: both start q and make one request to loopback. Half of
the tools have a phrase and half a regex, and the matching one is last. The fastest run is reported.

With the path of GitHub's OpenAPI description as an argument, it reports instead how often the right tool is offered
for the questions in tool_questions.txt. A second argument names another file of questions.
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml
from mcp import Client, StdioServerParameters

from q.core.environment import Environment
from q.core.host import ClientHost
from q.tools.http.import_export import read_source
from q.tools.http.openapi.document import ApiDocument
from q.tools.http.openapi.operations import ApiConverter, ImportOptions
from q.tools.http.registry import HttpToolset
from tests.support.api import ApiServer
from tests.support.server import ModelServer

RUN_COUNT = 21
TARGET_OVERHEAD_MS = {10: 10, 1000: 25}  # the maximum that a match may add, by tool count
TARGET_IMPORT_MS = 3000
TARGET_UNUSED_TOOLS_MS = 10
TARGET_RECALL = 0.95
OPERATION_COUNT = 1000
QUESTIONS_PATH = Path(__file__).with_name("tool_questions.txt")


def create_entries(api: ApiServer, tool_count: int) -> list[dict[str, object]]:
    def create_match(number: int) -> dict[str, str]:
        if number % 2:
            return {"pattern": rf"^(?:state|health) of svc{number} in (?<zone>\S+)$", "kind": "regex"}
        return {"pattern": f"status of svc{number} in {{zone}}", "kind": "phrase"}

    common_fields = {"auth": {"type": "bearer", "envVar": "API_TOKEN"}, "input": {"zone": {"required": True}}}
    return [
        api.create_entry(
            f"/{number}/{{{{input.zone}}}}",
            f"svc{number}",
            description=f"State of service {number}",
            match=[create_match(number)],
            **common_fields,
        )
        for number in range(tool_count)
    ]


def create_description(operation_count: int = OPERATION_COUNT) -> dict[str, object]:
    """Return `operation_count` operations, whose entries are about as large as those of GitHub's API."""
    details = "Results are limited to the records that the token can read, and are sorted by their creation time."
    schemas, paths = {}, {}
    for number in range(operation_count // 2):
        properties = {f"field{index}": {"type": "string", "description": details} for index in range(6)}
        parent = {"$ref": f"#/components/schemas/Record{number}"}
        schemas[f"Record{number}"] = {"type": "object", "properties": properties | {"parent": parent}}
        filters = [
            {"name": f"filter[{index}]", "in": "query", "description": details, "schema": {"type": "integer"}}
            for index in range(5)
        ]
        body = {"required": True, "content": {"application/json": {"schema": dict(parent)}}}
        paths[f"/teams/{{team}}/topic{number}"] = {
            "get": {"summary": f"List topic{number} records", "description": details, "parameters": filters},
            "post": {"summary": f"Create a topic{number} record", "description": details, "requestBody": body},
        }
    servers = [{"url": "http://127.0.0.1"}]
    return {"openapi": "3.1.0", "servers": servers, "paths": paths, "components": {"schemas": schemas}}


def create_home(tools: list[dict[str, object]], parent_directory: str, server: ModelServer) -> dict[str, str]:
    home = Path(tempfile.mkdtemp(dir=parent_directory))
    (home / ".config/q").mkdir(parents=True)
    (home / ".config/q/config.json").write_text(json.dumps({"version": 1, "tools": tools}, indent=2))
    return {
        "HOME": str(home),
        "XDG_RUNTIME_DIR": str(home),
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "Q_BASE_URL": f"{server.url}/v1",
        "Q_MODEL": "m",
        "API_TOKEN": "token-for-the-benchmark",
    }


def measure_command_ms(env: dict[str, str], arguments: list[str], expected: str) -> float:
    start = time.perf_counter()
    result = subprocess.run(["q", *arguments], env=env, cwd=env["HOME"], stdin=subprocess.DEVNULL, capture_output=True)
    elapsed = time.perf_counter() - start
    if result.returncode or expected not in result.stdout.decode():
        sys.exit(f"`q {' '.join(arguments)}` failed, so its time would mean nothing: {result.stderr.decode()}")
    return elapsed * 1000


def measure_fastest_runs(
    cases: dict[str, tuple[dict[str, str], list[str], str]], run_count: int = RUN_COUNT
) -> dict[str, float]:
    """Return each case's minimum in milliseconds. The cases are interleaved, so that system load affects all."""
    rounds = [[measure_command_ms(*case) for case in cases.values()] for _ in range(run_count)]
    return dict(zip(cases, map(min, zip(*rounds, strict=True)), strict=True))


def measure_questions(baseline_env: dict[str, str], env: dict[str, str], tool_count: int, daemon: str) -> None:
    baseline_env, env = {**baseline_env, "Q_DAEMON": daemon}, {**env, "Q_DAEMON": daemon}
    options = ["--no-context", "--no-phrase", "--no-web"]
    durations = measure_fastest_runs(
        {
            "plain": (baseline_env, [*options, "what is a pipe"], "The answer."),
            "phrase match": (env, [*options, f"status of svc{tool_count - 2} in eu"], "(source:"),
            "regex match": (env, [*options, f"state of svc{tool_count - 1} in eu"], "(source:"),
            "no match, with tools offered": (env, [*options, "which service is down"], "The answer."),
        }
    )
    plain = durations.pop("plain")
    print(f"{tool_count:,} tools, daemon {daemon}; a plain question with none takes {plain:.0f} ms")
    for case, duration in durations.items():
        target_ms = TARGET_OVERHEAD_MS[tool_count]
        target_status = f", {format_target(duration - plain, target_ms)}"
        print(f"  {case}: {duration - plain:+.1f} ms{target_status if case.endswith(' match') else ''}", flush=True)
    for daemon_env in (baseline_env, env):
        measure_command_ms(daemon_env, ["daemon", "stop"], "")


def measure_commands(env: dict[str, str], tool_count: int) -> None:
    measure_command_ms(env, ["tools", "export", "--file", "all.json"], "")
    cases = {
        "list": (env, ["tools", "list"], "svc1"),
        "add": (env, ["tools", "add", "--name", "new", "--desc", "New", "--url", "https://example.com/"], ""),
        "export": (env, ["tools", "export"], "svc1"),
        "import": (env, ["tools", "import", "all.json", "--overwrite", "--yes"], f"{tool_count} added"),
    }
    durations = measure_fastest_runs(cases, 5)
    print(f"{tool_count:,} tools: {'; '.join(f'{case} {duration:.0f} ms' for case, duration in durations.items())}")


def format_target(value: float, target: float) -> str:
    return f"target {target}: {'met' if value <= target else 'MISSED'}"


def measure_openapi_import(env: dict[str, str]) -> None:
    """Import into an empty registry and into a full one. The tools stay registered."""
    description = create_description()
    Path(env["HOME"], "api.json").write_text(json.dumps(description))
    Path(env["HOME"], "api.yaml").write_text(yaml.safe_dump(description))
    for name in ("api.json", "api.yaml"):
        Path(env["HOME"], ".config/q/config.json").unlink()
        arguments = ["tools", "import", name, "--include", "*", "--auth-env", "API_TOKEN", "--yes"]
        for outcome in ("added", "updated"):
            duration = measure_command_ms(env, arguments, f"{OPERATION_COUNT} {outcome}")
            print(
                f"{name}, {OPERATION_COUNT:,} {outcome}: {duration:.0f} ms, {format_target(duration, TARGET_IMPORT_MS)}"
            )


def measure_unused_tools(baseline_env: dict[str, str], env: dict[str, str]) -> None:
    """Through the daemon, compare questions that call no tool. The second shares words with every tool."""
    for question in ("what is a pipe", "how do I list files sorted by creation time"):
        arguments = ["--no-context", "--no-web", question]
        durations = measure_fastest_runs(
            {"none": (baseline_env, arguments, "The answer."), "imported": (env, arguments, "The answer.")}
        )
        overhead = durations["imported"] - durations["none"]
        target_status = format_target(overhead, TARGET_UNUSED_TOOLS_MS)
        print(f"{OPERATION_COUNT:,} imported tools, {question!r}: {overhead:+.1f} ms, {target_status}", flush=True)
    for daemon_env in (baseline_env, env):
        measure_command_ms(daemon_env, ["daemon", "stop"], "")


def measure_recall(description_path: str, questions_path: str | Path = QUESTIONS_PATH) -> None:
    env = Environment({}, os.getcwd(), os.getpid())
    source = read_source(description_path, env)
    converter = ApiConverter(ApiDocument(source.content, source.label), ImportOptions(source.location, ["*"]))
    entries = converter.convert_operations()
    toolset = HttpToolset(entries, env, ClientHost())
    tool_names = {operation.operation_id: operation.tool_name for operation in converter.operations}
    cases = [line.split(" ", 1) for line in Path(questions_path).read_text().splitlines() if not line.startswith("#")]
    hit_count = tool_count = byte_count = 0
    for operation_id, question in cases:
        tools = toolset.list_tools(question)
        tool_count += len(tools)
        byte_count += sum(len(json.dumps(tool[:3])) for tool in tools)
        if any(tool.name == tool_names[operation_id] for tool in tools):
            hit_count += 1
        else:
            print(f"  {operation_id} is not offered for: {question}")
    print(
        f"{len(entries):,} tools: the right one is offered for {hit_count} of {len(cases)} questions, "
        f"target {TARGET_RECALL:.0%}: {'met' if hit_count >= TARGET_RECALL * len(cases) else 'MISSED'}; "
        f"on average {tool_count / len(cases):.0f} tools in {byte_count / len(cases):,.0f} bytes"
    )


async def measure_mcp_calls(env: dict[str, str]) -> None:
    start, durations = time.perf_counter(), []
    server_parameters = StdioServerParameters(command="sh", args=["-c", "exec q mcp 2>/dev/null"], env=env)
    async with Client(server_parameters, mode="legacy") as client:
        startup_seconds = time.perf_counter() - start
        for _ in range(RUN_COUNT):
            start = time.perf_counter()
            if (await client.call_tool("q_ask", {"question": "status of svc0 in eu"})).is_error:
                sys.exit("The MCP call failed, so its time would mean nothing.")
            durations.append(time.perf_counter() - start)
    print(f"MCP: ready in {startup_seconds * 1000:.0f} ms; a phrased match takes {min(durations) * 1000:.1f} ms")


def main() -> None:
    with ApiServer() as api, ModelServer() as server, tempfile.TemporaryDirectory() as parent_directory:
        baseline_env = create_home([], parent_directory, server)
        homes = {
            tool_count: create_home(create_entries(api, tool_count), parent_directory, server)
            for tool_count in TARGET_OVERHEAD_MS
        }
        for daemon in ("on", "off"):
            for tool_count, env in homes.items():
                measure_questions(baseline_env, env, tool_count, daemon)
        for tool_count, env in homes.items():
            measure_commands(env, tool_count)
        openapi_env = create_home([], parent_directory, server)
        measure_openapi_import(openapi_env)
        measure_unused_tools(baseline_env, openapi_env)
        asyncio.run(measure_mcp_calls(homes[10]))


if __name__ == "__main__":
    if sys.argv[1:]:
        measure_recall(*sys.argv[1:3])
    else:
        main()
