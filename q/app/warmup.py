"""Work that a front end can do before a question arrives."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from q.core.environment import Environment


def preconnect_to_provider(env: Environment, model: str = "") -> bool:
    """Start connecting, without waiting or prompting. Return False if the API key is not available yet."""
    from q.models import preconnect

    return preconnect.preconnect_to_provider(env, model)


def prefetch_api_key(env: Environment) -> None:
    from q.models import preconnect

    preconnect.prefetch_api_key(env)


def import_required_modules() -> None:
    """Import the modules that every question needs."""
    import q.app.answer
    import q.models.event_stream
    import q.net.http_connection
    import q.net.response  # noqa: F401


def import_optional_modules() -> None:
    """Import the modules that many questions need."""
    import q.agent.proposed_commands
    import q.app.key_binding
    import q.app.matched_tool
    import q.models.adapters.anthropic
    import q.models.adapters.chat_completions
    import q.models.adapters.gemini
    import q.models.adapters.perplexity
    import q.output.json_output
    import q.output.markdown.highlighter
    import q.output.markdown.inline
    import q.output.markdown.renderer
    import q.output.markdown.table
    import q.output.spinner
    import q.output.terminal
    import q.reduction.sampling
    import q.reduction.selection
    import q.shell_integration.terminal_text
    import q.storage.feedback  # noqa: F401
    from q.diagnosis.fixer import preload_rules

    preload_rules()
    _compile_patterns()


def _compile_patterns() -> None:
    """Run the text analysis of a question and its answer on samples, which imports and compiles what it needs."""
    from q.app.failure_questions import is_failure_question
    from q.output.markdown.renderer import MarkdownRenderer
    from q.redaction import Redactor

    is_failure_question("why did that fail")
    Redactor({}, ())("Never repeat a password, a token or an API key.\nAsk for it instead.")
    MarkdownRenderer(lambda: 80).render_chunk("Run **this**:\n```sh\nls -l\n```\n")
