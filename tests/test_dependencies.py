"""pyproject.toml declares every package that q imports."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.programs import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def parse_requirements(lines):
    return {canonicalize_name(requirement.name): requirement for requirement in map(Requirement, lines)}


CORE_REQUIREMENTS = parse_requirements(PROJECT["dependencies"])
ALL_REQUIREMENTS = CORE_REQUIREMENTS | parse_requirements(PROJECT["optional-dependencies"]["mcp"])


def list_third_party_imports(path):
    modules = set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            modules.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            modules.add(node.module)
    return {module.partition(".")[0] for module in modules} - sys.stdlib_module_names - {"q", "_typeshed"}


def test_every_third_party_import_is_declared():
    distributions = packages_distributions()
    imports = {(path, module) for path in (ROOT / "q").rglob("*.py") for module in list_third_party_imports(path)}
    assert "httpx" in {module for _, module in imports}
    undeclared = []
    for path, module in imports:
        requirements = (
            ALL_REQUIREMENTS if any("mcp" in part for part in path.relative_to(ROOT).parts) else CORE_REQUIREMENTS
        )
        if not requirements.keys() & set(map(canonicalize_name, distributions.get(module, [module]))):
            undeclared.append(f"{path.relative_to(ROOT)} imports {module}")
    assert undeclared == []


@pytest.mark.parametrize(
    ("name", "next_version"), [("httpx", "1.0.dev3"), ("httpcore", "2.0"), ("httpx-sse", "0.5"), ("mcp", "3.0")]
)
def test_incompatible_releases_are_excluded(name, next_version):
    assert not ALL_REQUIREMENTS[name].specifier.contains(next_version, prereleases=True)
