"""The conversation as `q -l` prints it."""

from __future__ import annotations

from q.agent.output_specs import TextOutput
from q.app.agent_setup import apply_default, build_system_prompt
from q.app.options import QueryOptions
from q.app.services import Services
from q.app.tool_selection import create_builtin_toolsets
from q.core.messages import Message, ToolCall, ToolResult, Turn
from q.core.permissions import Permission


def export_conversation(options: QueryOptions, services: Services, as_request_body: bool) -> object:
    """Return the system prompt and the window, as q's messages or as the provider's request body."""
    history: list[Turn] = []
    if conversation := services.shell_conversation:
        conversation.remove_orphans()
        history = conversation.load_window(services.user_config.window_messages)
    tools = (tool for toolset in create_builtin_toolsets(options, services) for tool in toolset.list_tools(""))
    can_run_commands = any(Permission.RUN_COMMAND in tool.permissions for tool in tools)
    system_prompt = build_system_prompt(TextOutput(), options, services)
    system_text = services.create_redactor()(system_prompt.render_text(can_run_commands))
    if as_request_body:
        return _build_request_body(system_text, history, options, services)
    messages = (Message("system", [system_text]), *(message for turn in history for message in turn))
    return [_export_message(message) for message in messages]


def _build_request_body(system_text: str, history: list[Turn], options: QueryOptions, services: Services) -> object:
    from q.models.model import Model
    from q.models.request import ModelRequest

    config, resolver = services.user_config, services.model_resolver
    model = Model(resolver.resolve_model(options.model, need_key=False), resolver, services.env, services.host)
    request = ModelRequest(
        system_text,
        [],
        apply_default(options.stream, config.stream_enabled),
        apply_default(options.think, config.thinking_enabled),
        apply_default(options.web_search, config.web_search_enabled),
    )
    return model.preview_request(model.prepend_history(request, history))["body"]


def _export_message(message: Message) -> object:
    """This format leaves every call id empty. Results follow in the order of their calls."""
    parts = [part._replace(id="") if isinstance(part, ToolCall | ToolResult) else part for part in message.parts]
    return message._replace(parts=parts).abridge_media().to_json()
