"""The mechanically checkable coding conventions: function names, typed errors and static imports."""

import ast
import re

import pytest

from tests.support.programs import ROOT

SOURCE_DIRECTORIES = ("q", "tests", "benchmarks", "scripts")
# One-word names that a library or protocol dictates.
DICTATED_FUNCTION_NAMES = {"main"}  # Entry points.
DICTATED_METHOD_NAMES = {
    "aclose",  # httpx's asynchronous streams
    "close",  # contextlib.closing and file objects
    *("read", "readinto", "readline", "write", "flush", "fileno", "isatty"),  # File objects
}
# Methods that a library calls, by the name of the class or of its base.
LIBRARY_OVERRIDES = {
    "BaseHTTPRequestHandler": {"setup", "handle"},
    "BaseRequestHandler": {"handle"},
    "RotatingFileHandler": {"_open"},
    "Screen": {"index"},
    "_TextCollector": {"start", "end", "data"},  # An lxml parser target, which has no base class.
}
DYNAMIC_IMPORT_FUNCTIONS = {"__import__", "import_module", "resolve_name", "run_module"}


def parse_sources(*directories):
    paths = sorted(path for directory in directories for path in (ROOT / directory).rglob("*.py"))
    assert paths
    return {path.relative_to(ROOT): ast.parse(path.read_bytes()) for path in paths}


def get_unqualified_name(node):
    """Return "b" for each of the expressions `b`, `a.b` and `a.b()`, and None for other kinds."""
    if isinstance(node, ast.Call):
        return get_unqualified_name(node.func)
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else None


def get_dictated_names(parent):
    """Return the one-word names that a function may have if it is defined directly in the node `parent`."""
    if not isinstance(parent, ast.ClassDef):
        return DICTATED_FUNCTION_NAMES
    class_names = [parent.name, *map(get_unqualified_name, parent.bases)]
    return DICTATED_METHOD_NAMES.union(*(LIBRARY_OVERRIDES.get(name, ()) for name in class_names))


def is_one_word(name):
    is_dunder = name.startswith("__") and name.endswith("__")
    return not is_dunder and "_" not in name.strip("_") and name.islower()


def find_one_word_functions(tree):
    for parent in ast.walk(tree):
        for node in ast.iter_child_nodes(parent):
            is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
            if is_function and is_one_word(node.name) and node.name not in get_dictated_names(parent):
                yield node.lineno, node.name


def find_untyped_errors(tree):
    """Yield each raise or construction of QError, since an error may be built in one place and raised in another."""
    for node in ast.walk(tree):
        is_raised_class = isinstance(node, ast.Raise) and not isinstance(node.exc, ast.Call)
        expression = node.exc if is_raised_class else node if isinstance(node, ast.Call) else None
        if get_unqualified_name(expression) == "QError":
            yield node.lineno, "QError"


def find_dynamic_imports(tree):
    for node in ast.walk(tree):
        if (
            name := node.name if isinstance(node, ast.alias) else get_unqualified_name(node)
        ) in DYNAMIC_IMPORT_FUNCTIONS:
            yield node.lineno, name


def list_violations(find_violations, *directories):
    trees = parse_sources(*directories)
    return sorted({f"{path}:{line}: {name}" for path, tree in trees.items() for line, name in find_violations(tree)})


def test_function_names_have_several_words():
    violations = list_violations(find_one_word_functions, *SOURCE_DIRECTORIES)
    assert not violations, "Name each function with a verb and a noun:\n" + "\n".join(violations)


def test_errors_are_subclasses_of_q_error():
    assert list_violations(find_untyped_errors, "q") == []


def test_modules_are_not_imported_by_string():
    assert list_violations(find_dynamic_imports, "q") == []


@pytest.mark.parametrize(
    ("find_violations", "source", "is_violation"),
    [
        (find_one_word_functions, "def get_status():\n async def _status(): ...", True),
        (find_one_word_functions, "def close(): ...", True),
        (find_one_word_functions, "class A:\n def handle(self): ...", True),
        (find_one_word_functions, "class A(server.BaseHTTPRequestHandler):\n def handle(self): ...", False),
        (find_one_word_functions, "class A:\n def __init__(self): ...\n def close(self): ...", False),
        (find_untyped_errors, "raise errors.QError('text')", True),
        (find_untyped_errors, "raise QError", True),
        (find_untyped_errors, "try: ...\nexcept QError: raise", False),
        (find_dynamic_imports, "importlib.import_module(name)", True),
        (find_dynamic_imports, "from importlib import import_module as load", True),
        (find_dynamic_imports, "import importlib.metadata", False),
    ],
)
def test_checks_detect_violations(find_violations, source, is_violation):
    assert bool(list(find_violations(ast.parse(source)))) == is_violation


def test_no_pattern_has_possessive_group():
    """Python before 3.11.5, such as Debian 12's, matches `(...)*+` wrongly. `(?>(...)*)` means the same."""
    possessive_group = re.compile(r"(?<![\\(])\)(?:[*+?]|\{[\d,]+\})\+")
    violations = [
        f"{path}:{node.lineno}"
        for path, tree in parse_sources("q").items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and possessive_group.search(str(node.value))
    ]
    assert not violations
