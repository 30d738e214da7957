"""Every feature through every interface that offers it, at its usual size and at ten times that.

Each cell is the median time in milliseconds to the end of the output, with the daemon running. A request to the model
includes the harness's round trip. With BASELINE set, a cell is `q/baseline`. FEATURE selects rows by a regex.
"""

import contextlib
import json
import os
import re
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.comparison import measure_medians
from benchmarks.harness import Harness, start_harness
from benchmarks.interface_drivers import Workspace
from benchmarks.interface_features import FEATURES, INTERFACES, Feature, Scenario
from benchmarks.interface_inputs import SECRET_PREFIX
from tests.support.server import ToolCallResponse

RUN_COUNT = 3
SCALES = (1, 10)
LABEL_WIDTH, CELL_WIDTH = 54, 11


def create_model_response(scenario: Scenario, request_body: dict) -> str | list[bytes]:
    if scenario.tool_calls and request_body["messages"][-1]["role"] != "tool":
        return ToolCallResponse(scenario.tool_calls).create_response("/chat/completions").chunks
    return scenario.answer


def measure_invocation(label: str, scenario: Scenario, interface: str, workspace: Workspace) -> float:
    """Return the milliseconds of one run. Exit if its output or its request to the model is wrong."""
    server = workspace.program.server
    server.default_response = partial(create_model_response, scenario)
    server.requests.clear()
    run = scenario.invocations[interface].measure_run(workspace, scenario.expected_output)
    request_text = json.dumps(server.requests[-1]["body"]) if server.requests else ""
    errors = [
        f"the request lacks {text!r}"
        for text in scenario.expected_request
        if json.dumps(text)[1:-1] not in request_text
    ]
    if scenario.expected_output not in run.output:
        errors.append(f"the output lacks {scenario.expected_output!r}")
    if interface != "aichat" and SECRET_PREFIX in request_text:
        errors.append("the request contains a secret")
    if errors:
        sys.exit(f"{label}, {interface}: {errors[0]}. The output ends with {run.output[-1000:]!r}.")
    return run.milliseconds


def benchmark_feature(harness: Harness, feature: Feature, size: int) -> None:
    label = f"{feature.name}, {size:,} {feature.unit}"
    unavailable_interfaces = {name for name in ("bash", "aichat") if not shutil.which(name)}
    measurements = {}
    with tempfile.TemporaryDirectory() as directory, contextlib.ExitStack() as stack:
        for name, program in harness.programs.items():
            workspace = Workspace(program, Path(directory, name), stack)
            scenario = feature.create_scenario(workspace, size)
            for interface in sorted(scenario.invocations.keys() - unavailable_interfaces):
                measurements[interface, name] = partial(measure_invocation, label, scenario, interface, workspace)
        measurements.pop(("aichat", "baseline"), None)
        medians = measure_medians(measurements, RUN_COUNT)
    cells = [
        "/".join(f"{medians[interface, name]:.0f}" for name in harness.programs if (interface, name) in medians)
        for interface in INTERFACES
    ]
    print_row(label, cells)


def print_row(label: str, cells: list[str]) -> None:
    print(label.ljust(LABEL_WIDTH) + "".join((cell or "-").rjust(CELL_WIDTH) for cell in cells), flush=True)


def main() -> None:
    if not shutil.which("zsh"):
        sys.exit("zsh is not on PATH. The key binding and chat are measured in it.")
    with start_harness(peers=()) as harness:
        print_row("milliseconds", list(INTERFACES))
        for feature in FEATURES:
            if re.search(os.environ.get("FEATURE", ""), feature.name):
                for scale in SCALES:
                    benchmark_feature(harness, feature, feature.usual_size * scale)
