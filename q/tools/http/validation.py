"""The checks before an entry is stored: errors that reject it, and warnings that do not."""

from __future__ import annotations

from collections.abc import Iterator

from q.config.secrets import create_redactor
from q.core.environment import Environment
from q.core.errors import ToolError
from q.net.routes import is_http_url
from q.tools.http import inputs, secrets, templates
from q.tools.http.answer_templates import validate_answer_template
from q.tools.http.entry import InvalidEntryError, ToolEntry, normalize_entry
from q.tools.http.patterns import Pattern
from q.tools.http.template_checks import list_template_problems
from q.tools.unset_variables import describe_unset_variables

_MIN_PLAUSIBLE_TIMEOUT_MS = 100


def validate_entry(raw_entry: object) -> ToolEntry:
    """Return the normalized entry, or raise InvalidEntryError."""
    entry = normalize_entry(raw_entry)
    if "{{" not in entry["url"] and not is_http_url(entry["url"].strip()):
        raise InvalidEntryError("url must be an http:// or https:// URL")
    for match in entry["match"]:
        Pattern(match).check_compilation()
    validate_answer_template(entry.get("answer", ""))
    return entry


def list_entry_warnings(entry: ToolEntry, env: Environment) -> Iterator[str]:
    """Yield a warning for each valid but probably unintended part of `entry`."""
    specs = inputs.get_input_specs(entry)
    required_inputs = {name for name, spec in specs.items() if spec["required"]} - {"query"}
    for match in entry["match"]:
        captured_inputs = Pattern(match).input_names
        if missing_inputs := ", ".join(sorted(required_inputs - captured_inputs)):
            yield f"The pattern `{match['pattern']}` does not capture {missing_inputs}, so its calls will fail."
        if unused_inputs := ", ".join(sorted(captured_inputs - specs.keys())):
            yield f"The pattern `{match['pattern']}` captures {unused_inputs}, which the request does not use."
    yield from (f"{problem.message}." for problem in list_template_problems(entry))
    if "body" in entry and not templates.has_body(entry):
        yield f"A body is never sent with {entry['method']}; choose another --method."
    if entry["timeoutMs"] < _MIN_PLAUSIBLE_TIMEOUT_MS:
        yield f"It times out after {entry['timeoutMs']} ms. For seconds, write: --timeout {entry['timeoutMs']}s"
    if secrets.find_entry_credentials(entry, create_redactor(env)):
        yield "It contains a credential, which exports omit. Name a variable instead: --auth-env or {{env.NAME}}."
    if (variables := secrets.list_sent_variables(entry)) and _has_input_in_host(entry):
        yield f"An input chooses its host, so {', '.join(variables)} cannot be sent, and its calls will fail."
    if unset_variables := [name for name in secrets.list_required_variables(entry) if not env.get_variable(name)]:
        yield f"It needs {describe_unset_variables(unset_variables)}."


def _has_input_in_host(entry: ToolEntry) -> bool:
    try:
        return templates.fill_url(entry["url"], lambda source, _: "x" if source == "input" else "http://x/")[1]
    except ToolError:
        return False
