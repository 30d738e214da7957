"""Builds the agent loop's inputs from the options and config.json."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from q.agent import output_specs
from q.agent.permissions import PermissionPolicy
from q.agent.prompt_builder import PromptBuilder
from q.agent.prompts import MAX_INVESTIGATION_ROUNDS, SystemPrompt
from q.agent.request import AgentRequest, ToolSelection, WebSearch
from q.agent.tool_executor import ToolExecutor
from q.app.grant_store import GrantStore
from q.app.options import QueryMode, QueryOptions
from q.app.services import Services
from q.config.roles import read_role
from q.models.catalog import is_search_model
from q.shell_integration.dialect import get_shell_dialect

T = TypeVar("T")


def apply_default(option: T | None, default: T) -> T:
    return default if option is None else option


def create_outgoing_filter(options: QueryOptions, services: Services) -> Callable[[str], str]:
    """Return the redaction function for text that is sent or displayed. Stored text is always redacted."""
    return services.create_redactor() if options.redact else str


def redact_tool_output(options: QueryOptions, services: Services, text: str) -> str:
    """The filter is created for each use, because the API key is resolved after the tools are selected."""
    return create_outgoing_filter(options, services)(text)


def create_output_spec(options: QueryOptions, services: Services) -> output_specs.OutputSpec:
    dialect = get_shell_dialect(services.shell_name, services.env)
    match options.mode:
        case QueryMode.ANSWER if options.output_schema:
            return output_specs.JsonOutput(options.output_schema)
        case QueryMode.ANSWER:
            return output_specs.TextOutput()
        case QueryMode.CODE:
            return output_specs.CodeOutput(dialect)
        case QueryMode.COMMAND:
            return output_specs.ShellCommandOutput(dialect)
        case QueryMode.EXPLAIN:
            assert options.explained_command
            return output_specs.ExplanationOutput(options.explained_command, dialect)
        case QueryMode.PHRASE:
            return output_specs.ToolSummaryOutput()


def create_tool_executor(prompt: PromptBuilder, options: QueryOptions, services: Services) -> ToolExecutor:
    typed_texts = [options.system_instructions, *prompt.typed_texts]
    policy = PermissionPolicy(options.can_ask_user, options.approve_http, typed_texts, GrantStore(options, services))
    return ToolExecutor(policy, create_outgoing_filter(options, services), services.env, services.host)


def build_system_prompt(
    output_spec: output_specs.OutputSpec, options: QueryOptions, services: Services
) -> SystemPrompt:
    role = read_role(services.env, options.role) if options.role else ""
    persona = services.user_config.persona_choices if output_spec.uses_persona else {}
    instructions = (role, options.system_instructions, output_spec.get_instructions())
    return SystemPrompt(services.env, services.shell_name, persona, instructions)


def choose_web_search(prompt: PromptBuilder, options: QueryOptions, services: Services) -> WebSearch:
    """Unless --web forces it, search is offered only for a plain answer with no local content to leak."""
    if options.web_search is not None:
        return WebSearch.FORCED if options.web_search else WebSearch.OFF
    model_id = options.model or services.model_resolver.get_configured_model_id()
    is_enabled = services.user_config.web_search_enabled or is_search_model(model_id)
    is_safe = options.mode is QueryMode.ANSWER and not prompt.has_local_content
    return WebSearch.OPTIONAL if is_enabled and is_safe else WebSearch.OFF


def build_agent_request(
    prompt: PromptBuilder,
    tools: ToolSelection,
    output_spec: output_specs.OutputSpec,
    options: QueryOptions,
    services: Services,
) -> AgentRequest:
    request = AgentRequest(
        build_system_prompt(output_spec, options, services),
        prompt,
        services.create_redactor() if options.redact else None,
        tools,
        choose_web_search(prompt, options, services),
        output_schema=options.output_schema,
        stream=apply_default(options.stream, services.user_config.stream_enabled),
        think=apply_default(options.think, services.user_config.thinking_enabled),
    )
    return request._replace(max_tool_rounds=MAX_INVESTIGATION_ROUNDS) if tools.can_investigate else request
