"""Maps each command to its handler. Only that handler's module is imported."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from q.app.services import Services
    from q.cli.grammar import Command
    from q.cli.parser import ParsedArguments


def load_handler(command: Command) -> Callable[[ParsedArguments, Services], int | None]:
    """Return the function that runs `command`. It returns an exit status, or None for 0."""
    match command.words:
        case ("ask",):
            from q.cli.commands.ask import run_ask

            return run_ask
        case ("explain",):
            from q.cli.commands.explain import run_explain

            return run_explain
        case ("chat",):
            from q.cli.commands.chat import run_chat

            return run_chat
        case ("config", "get"):
            from q.cli.commands.config import print_setting

            return print_setting
        case ("config", "list"):
            from q.cli.commands.config import list_settings

            return list_settings
        case ("config", "path"):
            from q.cli.commands.config import print_config_path

            return print_config_path
        case ("config", "set"):
            from q.cli.commands.config import set_setting

            return set_setting
        case ("config", "clear"):
            from q.cli.commands.config import clear_settings

            return clear_settings
        case ("daemon", "status"):
            from q.cli.commands.daemon import print_daemon_status

            return print_daemon_status
        case ("daemon", "stop"):
            from q.cli.commands.daemon import run_daemon_stop

            return run_daemon_stop
        case ("doctor",):
            from q.cli.commands.doctor import run_doctor

            return run_doctor
        case ("feature", "list"):
            from q.cli.commands.feature import list_features

            return list_features
        case ("feature", _):
            from q.cli.commands.feature import set_feature

            return set_feature
        case ("fixes", "list"):
            from q.cli.commands.fixes import list_fixes

            return list_fixes
        case ("fixes", "forget"):
            from q.cli.commands.fixes import forget_fixes

            return forget_fixes
        case ("flag",):
            from q.cli.commands.flag import flag_answer

            return flag_answer
        case ("help",):
            from q.cli.commands.help import print_help

            return print_help
        case ("history",):
            from q.cli.commands.history import list_history

            return list_history
        case ("history", "search"):
            from q.cli.commands.history import print_search_results

            return print_search_results
        case ("history", "clear"):
            from q.cli.commands.history import clear_history

            return clear_history
        case ("init",):
            from q.cli.commands.init import print_source_line

            return print_source_line
        case ("last",):
            from q.cli.commands.last import print_last_command

            return print_last_command
        case ("mcp",):
            from q.cli.commands.mcp import serve_mcp

            return serve_mcp
        case ("mcp", "add"):
            from q.cli.commands.mcp_servers import add_server

            return add_server
        case ("mcp", "list"):
            from q.cli.commands.mcp_servers import list_servers

            return list_servers
        case ("mcp", "remove"):
            from q.cli.commands.mcp_servers import remove_server

            return remove_server
        case ("mcp", "import"):
            from q.cli.commands.mcp_servers import import_servers

            return import_servers
        case ("model",):
            from q.cli.commands.model import print_model

            return print_model
        case ("model", "list"):
            from q.cli.commands.model import list_models

            return list_models
        case ("model", "local"):
            from q.cli.commands.model import manage_local_model

            return manage_local_model
        case ("model", "set"):
            from q.cli.commands.model import set_default_model

            return set_default_model
        case ("permissions", "list"):
            from q.cli.commands.permissions import list_permissions

            return list_permissions
        case ("permissions", "revoke"):
            from q.cli.commands.permissions import revoke_permissions

            return revoke_permissions
        case ("reset",):
            from q.cli.commands.reset import reset_conversation

            return reset_conversation
        case ("role", "list"):
            from q.cli.commands.role import list_roles

            return list_roles
        case ("role", "show"):
            from q.cli.commands.role import print_role

            return print_role
        case ("role", "add" | "set"):
            from q.cli.commands.role import save_role

            return save_role
        case ("role", "rm"):
            from q.cli.commands.role import remove_role

            return remove_role
        case ("sessions", "list"):
            from q.cli.commands.sessions import list_sessions

            return list_sessions
        case ("sessions", "search"):
            from q.cli.commands.sessions import search_sessions

            return search_sessions
        case ("sessions", "show"):
            from q.cli.commands.sessions import print_session

            return print_session
        case ("sessions", "export"):
            from q.cli.commands.sessions import export_session

            return export_session
        case ("sessions", "rm"):
            from q.cli.commands.sessions import remove_session

            return remove_session
        case ("set",):
            from q.cli.commands.set import set_persona

            return set_persona
        case ("setup",):
            from q.cli.commands.setup import run_setup

            return run_setup
        case ("shell",):
            from q.cli.commands.shell import start_subshell

            return start_subshell
        case ("telemetry",):
            from q.cli.commands.telemetry import manage_telemetry

            return manage_telemetry
        case ("tools", "add"):
            from q.cli.commands.tools import add_tool

            return add_tool
        case ("tools", "list"):
            from q.cli.commands.tools import list_tools

            return list_tools
        case ("tools", "test"):
            from q.cli.commands.tools import call_tool

            return call_tool
        case ("tools", "enable" | "disable"):
            from q.cli.commands.tools import set_tool_enabled

            return set_tool_enabled
        case ("tools", "remove"):
            from q.cli.commands.tools import remove_tool

            return remove_tool
        case ("tools", "export"):
            from q.cli.commands.tools import export_tools

            return export_tools
        case ("tools", "import"):
            from q.cli.commands.tools import import_tools

            return import_tools
        case ("tools", "init"):
            from q.cli.commands.tools import add_starter_tools

            return add_starter_tools
        case ("usage",):
            from q.cli.commands.usage import print_usage

            return print_usage
    raise LookupError(f"No handler for the command {command.words}")
