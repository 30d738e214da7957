import ast
import re

from tests.support.programs import ROOT


def test_manual_lists_every_error_code():
    classes = [
        node
        for path in (ROOT / "q").rglob("*.py")
        for node in ast.parse(path.read_text(encoding="utf-8")).body
        if isinstance(node, ast.ClassDef)
    ]
    codes = {
        statement.value.value
        for node in classes
        for statement in node.body
        if isinstance(statement, ast.Assign)
        and ast.unparse(statement.targets[0]) == "code"
        and isinstance(statement.value, ast.Constant)
    }
    section = (ROOT / "docs/agents.md").read_text(encoding="utf-8").partition("## Error codes")[2]
    assert codes == set(re.findall(r"`(\w+)`", "".join(re.findall(r"(?m)^\|.*?\|", section))))
