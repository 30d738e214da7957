import pkgutil
import subprocess
import sys

from q.diagnosis.fixer import rules

RULE_PREFIX = f"{rules.__name__}."


def list_loaded_rules(code):
    """Run `code` in a new interpreter, and return the names of the rule modules that it imported."""
    script = f"{code}\nimport sys\nprint(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    return {name.removeprefix(RULE_PREFIX) for name in modules if name.startswith(RULE_PREFIX)}


def test_preload_imports_every_rule():
    expected_rules = {module.name for module in pkgutil.iter_modules(rules.__path__)}
    assert list_loaded_rules("from q.diagnosis.fixer import preload_rules; preload_rules()") == expected_rules


def test_program_typo_imports_only_the_rules_it_needs(tmp_path):
    code = f"""
from types import SimpleNamespace
from q.diagnosis.fixer import diagnose_failure
from q.shell_integration.command_record import CommandRecord
env = SimpleNamespace(variables={{}}, cwd="/", get_variable=lambda name: "")
assert diagnose_failure(CommandRecord("ehco a", 127, {str(tmp_path)!r}), env).fix == "echo a"
"""
    assert list_loaded_rules(code) == {"scripts", "unknown_programs"}
