"""The rows of the interface matrix: each feature's input, its invocations, and the output that proves it worked."""

import json
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from benchmarks import interface_inputs as inputs
from benchmarks.interface_drivers import ChatMessage, Invocation, KeyBinding, McpCall, Script, ShellLine, Workspace
from benchmarks.interface_inputs import SIGNAL
from benchmarks.sessions import write_legacy_sessions
from benchmarks.tools import create_description, create_entries
from tests.support.api import ApiServer, create_api_response
from tests.tools.mcp_client.support import SCRIPTED_SERVER

ANSWER = "The answer."
INTERFACES = ("zsh", "bash", "key", "pipe", "--json", "chat", "MCP", "aichat")

ToolCalls = list[tuple[str, dict[str, object]]]


@dataclass
class Scenario:
    """The model responds with `tool_calls`, if any, and then `answer`. `expected_request` is in its last request."""

    invocations: dict[str, Invocation]
    expected_output: str = ANSWER
    expected_request: Sequence[str] = ()
    tool_calls: ToolCalls | None = None
    answer: str = ANSWER


class Feature(NamedTuple):
    """`create_scenario` receives `usual_size`, or ten times that."""

    name: str
    usual_size: int
    unit: str
    create_scenario: Callable[[Workspace, int], Scenario]


def invoke_in_shells(line: str, setup_line: str = "") -> dict[str, Invocation]:
    return {shell_name: ShellLine(line, setup_line, shell_name) for shell_name in ("zsh", "bash")}


def invoke_subcommand(arguments: str) -> dict[str, Invocation]:
    line = f"q {arguments}"
    return {"zsh": ShellLine(line), "pipe": Script(line), "--json": Script(f"{line} --json")}


def invoke_question(
    question: str, options: str = "", producer: str = "", extra_interfaces: Sequence[str] = ("chat", "MCP")
) -> dict[str, Invocation]:
    """`producer` is the start of a pipeline. "zsh", "pipe" and "--json" are always included."""
    quoted_question = shlex.quote(question)
    extra_invocations = {
        "chat": ChatMessage(question, options),
        "MCP": McpCall({"question": question}, options),
        "aichat": Script(f"{producer}aichat {options} {quoted_question}"),
    }
    return {
        "zsh": ShellLine(f"{producer}q -r {options} {question}"),
        "pipe": Script(f"{producer}q -r {options} {quoted_question}"),
        "--json": Script(f"{producer}q --json {options} {quoted_question}"),
        **{interface: extra_invocations[interface] for interface in extra_interfaces},
    }


def create_long_question(workspace: Workspace, character_count: int) -> Scenario:
    question = inputs.generate_question(character_count)
    invocations = invoke_question(question, extra_interfaces=("chat", "MCP", "aichat"))
    invocations |= invoke_in_shells(f"q -r {question}") | {"key": KeyBinding(question)}
    return Scenario(invocations, "uptime", [question], answer="uptime")


def create_failure_question(workspace: Workspace, kilobytes: int) -> Scenario:
    workspace.write_file("build.log", inputs.generate_build_log(kilobytes * 1000))
    workspace.write_file("build.sh", "cat build.log; exit 2")
    question, setup_line = "why did that fail?", "sh build.sh"
    invocations = invoke_in_shells(f"q {question}", setup_line) | {
        "key": KeyBinding("", setup_line),
        "--json": ShellLine("q explain --json", setup_line),
        "chat": ChatMessage(question, "", setup_line),
    }
    return Scenario(invocations, expected_request=[SIGNAL])


def create_output_reading(workspace: Workspace, kilobytes: int) -> Scenario:
    workspace.write_file("build.log", inputs.generate_build_log(kilobytes * 1000))
    setup_line = "cat build.log"
    invocations = invoke_in_shells("q last | tail -n 100000", setup_line) | {
        "--json": ShellLine("q last --json | cat", setup_line),
        "MCP": McpCall({"index": 1}, "--allow history", "read_command_output", setup_line),
    }
    return Scenario(invocations, "Building")


def write_mistyped_command(workspace: Workspace, file_count: int) -> str:
    """Return a command that prints `file_count` lines, and fails on a mistyped name among `file_count` files."""
    for _ in range(file_count):
        workspace.write_file(f"{inputs.generate_words(2, '_')}.txt", "")
    workspace.write_file("header", inputs.generate_build_log(70 * file_count).replace("error", "note"))
    workspace.write_file("release_notes.txt", "")
    return "cat header relaese_notes.txt"


def create_offline_fix(workspace: Workspace, file_count: int) -> Scenario:
    command = write_mistyped_command(workspace, file_count)
    invocations = invoke_in_shells("q explain --offline", command) | {
        "key": KeyBinding("", command),
        "pipe": Script(f"{command} 2>&1 | q explain --offline --status 1 --command '{command}'"),
        "--json": ShellLine("q explain --offline --json", command),
    }
    return Scenario(invocations, "release_notes.txt")


def create_hint(workspace: Workspace, file_count: int) -> Scenario:
    return Scenario(invoke_in_shells(write_mistyped_command(workspace, file_count)), "release_notes.txt")


def create_disabled_hint(workspace: Workspace, file_count: int) -> Scenario:
    workspace.program.env["Q_SUGGEST"] = "off"
    return Scenario(invoke_in_shells(write_mistyped_command(workspace, file_count)), "No such file")


def create_history_search(workspace: Workspace, line_count: int) -> Scenario:
    workspace.write_file("../history", inputs.generate_history_file(line_count))
    workspace.program.env |= {"HISTFILE": str(workspace.home_directory / "history"), "HISTFILESIZE": "-1"}
    arguments = "history search commit checksum"
    return Scenario(invoke_subcommand(arguments) | invoke_in_shells(f"q {arguments}"), SIGNAL)


def create_piped_text(generate_text: Callable[[int], str], workspace: Workspace, kilobytes: int) -> Scenario:
    workspace.write_file("input", generate_text(kilobytes * 1000))
    invocations = invoke_question("sum this up", producer="cat input | ", extra_interfaces=["aichat"])
    return Scenario(invocations | {"chat": ChatMessage("sum up @input")}, expected_request=[SIGNAL])


def write_sources(workspace: Workspace, file_count: int, file_bytes: int) -> list[str]:
    paths = [f"src/package{index // 50}/module{index}.py" for index in range(file_count)]
    for path in paths:
        workspace.write_file(path, inputs.generate_source(file_bytes))
    return paths


def create_attached_directory(workspace: Workspace, file_count: int) -> Scenario:
    paths = write_sources(workspace, file_count, 8000)
    return Scenario(invoke_question("review this", "-f src", extra_interfaces=["aichat"]), expected_request=paths)


def create_path_references(workspace: Workspace, file_count: int) -> Scenario:
    paths = write_sources(workspace, file_count, 8000)
    question = "compare " + " ".join(f"@{path}" for path in paths)
    return Scenario(invoke_question(question, extra_interfaces=["chat"]), expected_request=paths)


def create_agent_run(workspace: Workspace, file_count: int) -> Scenario:
    write_sources(workspace, file_count, 3000)
    workspace.write_file("src/ledger.py", f"raise LedgerError('{SIGNAL}')\n")
    workspace.write_file("notes.py", "# reconcile first\n" + inputs.generate_source(20 * file_count))
    workspace.run_script("git init -q && git add .")
    tool_calls: ToolCalls = [
        ("search_files", {"pattern": r"raise \w+Error"}),
        ("search_files", {"pattern": r"^def a"}),
        ("read_file", {"path": "notes.py"}),
        ("list_directory", {"path": "src"}),
        ("console", {"command": "echo $(git ls-files | wc -l) tracked"}),
    ]
    expected_request = [SIGNAL, "reconcile first", "package1", f"{file_count + 2} tracked"]
    invocations = invoke_question("find the bug", "-a", extra_interfaces=["chat"])
    invocations["MCP"] = McpCall({"question": "find the bug"}, "--allow read,sandbox")
    return Scenario(invocations, expected_request=expected_request, tool_calls=tool_calls)


def create_structured_output(workspace: Workspace, row_count: int) -> Scenario:
    fields = {"sku": {"type": "string", "pattern": "^[a-z-]+$"}, "amount": {"type": "number"}}
    row_schema = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    schema = {"type": "object", "properties": {"rows": {"type": "array", "items": row_schema}}, "required": ["rows"]}
    rows = [{"sku": inputs.generate_words(2, "-"), "amount": index} for index in range(row_count)]
    workspace.write_file("schema.json", json.dumps(schema))
    invocations = invoke_question("list the rows", "--schema schema.json", extra_interfaces=())
    invocations["MCP"] = McpCall({"question": "list the rows", "schema": schema})
    return Scenario(invocations, rows[-1]["sku"], ["amount"], answer=json.dumps({"rows": rows}))


def register_http_tools(workspace: Workspace, tool_count: int) -> None:
    api = workspace.stack.enter_context(ApiServer())
    api.responses = [create_api_response(SIGNAL)] * 10_000
    workspace.program.env["API_TOKEN"] = "token-for-the-benchmark"
    workspace.write_file(
        "../.config/q/config.json", json.dumps({"version": 1, "tools": create_entries(api, tool_count)})
    )


def create_pattern_match(workspace: Workspace, tool_count: int) -> Scenario:
    register_http_tools(workspace, tool_count)
    return Scenario(invoke_question(f"state of svc{tool_count - 1} in eu"), expected_request=[SIGNAL])


def create_http_tool_call(workspace: Workspace, tool_count: int) -> Scenario:
    register_http_tools(workspace, tool_count)
    name = f"svc{tool_count // 2}"
    invocations = invoke_question(f"is the {name} service down")
    return Scenario(invocations, expected_request=[SIGNAL], tool_calls=[(name, {"zone": "eu"})])


def create_openapi_import(workspace: Workspace, operation_count: int) -> Scenario:
    workspace.write_file("api.json", json.dumps(create_description(operation_count)))
    line = "rm -f ~/.config/q/config.json; q tools import api.json --include '*' --yes"
    return Scenario({"zsh": ShellLine(line), "pipe": Script(line)}, f"{operation_count} added")


def create_mcp_tool_call(workspace: Workspace, tool_count: int) -> Scenario:
    fields = {"inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
    tools = [
        {"name": f"find{index}", "description": inputs.generate_words(30), **fields} for index in range(tool_count)
    ]
    workspace.write_file("../server-tools.json", json.dumps(tools))
    workspace.run_script(f"q mcp add tracker -- {shlex.join(SCRIPTED_SERVER)}")
    invocations = invoke_question("use tracker find7")
    return Scenario(invocations, expected_request=["cwd"], tool_calls=[("tracker_find7", {})])


def create_usage_report(workspace: Workspace, request_count: int) -> Scenario:
    workspace.write_file("../.local/state/q/usage.jsonl", inputs.generate_usage_log(request_count))
    return Scenario(invoke_subcommand("usage"), "gpt-4o-mini")


def create_session_search(workspace: Workspace, session_count: int) -> Scenario:
    write_legacy_sessions(workspace.home_directory, session_count)
    workspace.run_script("q sessions list")  # imports them
    line = "q sessions search ticket00077"
    return Scenario({"zsh": ShellLine(line), "pipe": Script(line)}, "000000-004d")


FEATURES = (
    Feature("unquoted question", 400, "characters", create_long_question),
    Feature("failure question", 100, "KB of output", create_failure_question),
    Feature("reading captured output", 50, "KB", create_output_reading),
    Feature("offline fix", 100, "files and lines", create_offline_fix),
    Feature("failed command, with its hint", 100, "files and lines", create_hint),
    Feature("failed command, hint off", 100, "files and lines", create_disabled_hint),
    Feature("history search", 10_000, "lines", create_history_search),
    Feature("piped short log", 5, "KB", partial(create_piped_text, inputs.generate_build_log)),
    Feature("piped log", 500, "KB", partial(create_piped_text, inputs.generate_build_log)),
    Feature("piped JSON", 200, "KB", partial(create_piped_text, inputs.generate_json)),
    Feature("piped diff", 200, "KB", partial(create_piped_text, inputs.generate_diff)),
    Feature("piped secrets", 20, "KB", partial(create_piped_text, inputs.generate_secrets)),
    Feature("-f directory", 10, "files", create_attached_directory),
    Feature("@path", 3, "files", create_path_references),
    Feature("-a with five calls", 500, "files", create_agent_run),
    Feature("--schema", 50, "rows", create_structured_output),
    Feature("HTTP tool by pattern", 100, "tools", create_pattern_match),
    Feature("HTTP tool by model", 100, "tools", create_http_tool_call),
    Feature("OpenAPI import", 100, "operations", create_openapi_import),
    Feature("MCP server call", 30, "tools", create_mcp_tool_call),
    Feature("q usage", 2000, "requests", create_usage_report),
    Feature("session search", 300, "sessions", create_session_search),
)
