"""Programs and files that tests need from the machine."""

import os
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN_DIRECTORY = Path(sys.executable).parent
TOOLS = ROOT / ".tools"  # Programs that scripts/install-test-programs could not install as system packages.
SEARCH_PATH = os.pathsep.join([str(BIN_DIRECTORY), os.environ["PATH"], str(TOOLS / "bin")])


def report_missing(dependency):
    """Skip the test on a developer's machine; fail it in CI."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{dependency} is not installed")


def require_program(program):
    return shutil.which(program, path=SEARCH_PATH) or report_missing(program)
