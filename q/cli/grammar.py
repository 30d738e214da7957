"""Every command, as data. The parser, help, completions and automatic quoting all derive from it."""

from __future__ import annotations

from q.cli import options
from q.cli.options import Argument, Option
from q.config import schema

__all__ = [
    "ASK",
    "CHAT",
    "COMMANDS",
    "EXPLAIN",
    "EXPLAIN_PHRASES",
    "FLAG",
    "SETUP",
    "TOPICS",
    "Argument",
    "Command",
    "Option",
]

TOPICS = (
    "tools",
    "permissions",
    "regex",
    "mcp",
    "schema",
    "usage",
    "models",
    "keys",
    "shell",
    "telemetry",
    "pipes",
    "key",
    "options",
)


class Command:
    """q.cli.handlers maps `words` to the function that runs the command. `values` are its positional arguments.

    Commands with equal `shared_help_row`, a usage and a summary, are listed in help as that one row.
    """

    def __init__(
        self, words: str, summary: str, *parameters: Argument | Option, shared_help_row: tuple[str, str] | None = None
    ) -> None:
        self.words = tuple(words.split())
        self.summary = summary
        self.values = [parameter for parameter in parameters if isinstance(parameter, Argument)]
        self.own_options = [parameter for parameter in parameters if isinstance(parameter, Option)]
        self.options = [*self.own_options, options.DEBUG, options.HELP]
        self.shared_help_row = shared_help_row

    @property
    def is_variadic(self) -> bool:
        return any(argument.is_variadic for argument in self.values)

    @property
    def options_by_flag(self) -> dict[str, Option]:
        return {flag: option for option in self.options for flag in option.flags}


def _create_feature_commands() -> list[Command]:
    """Return `feature NAME VALUE` for each feature in the schema."""
    features = schema.FEATURE_SETTINGS
    switch_names = [name for name, setting in features.items() if isinstance(setting, schema.BooleanSetting)]
    help_row = ("feature NAME on|off", f"switch one of: {', '.join(switch_names)}")
    switch = Argument("on|off", tuple(schema.BOOLEANS), completion_source="switch")
    return [
        Command(f"feature {name}", f"choose the default {name}", Argument(name.upper(), setting.choices))
        if isinstance(setting, schema.ChoiceSetting)
        else Command(f"feature {name}", "turn it on or off", switch, shared_help_row=help_row)
        for name, setting in features.items()
    ]


_SETTING_ARGUMENT = Argument("KEY", completion_source="settings")
_TOOL_ARGUMENT = Argument("NAME", completion_source="tools")

ASK = Command(
    "ask",
    "ask, even if the words look like a command",
    Argument("WORDS", is_optional=True, is_variadic=True),
    *(options.MODEL, options.SYSTEM, options.ROLE, options.FILE, options.BUILTIN_TOOLS, options.APPROVE_HTTP),
    *(options.CODE, options.LAST, options.LOG, options.PARSE, options.RESET, options.CONTEXT, options.STDIN),
    *(options.ENCODING, options.STREAM, options.WEB, options.THINK, options.FORMAT, options.JSON, options.DRY_RUN),
    *(options.REDACT, options.HTTP_TOOLS, options.PHRASE, options.HISTORY, options.MAX_INPUT, options.AGENT),
    *(options.ALLOW, options.SCHEMA, options.VERSION),
)

EXPLAIN = Command(
    "explain",
    "the cause of the last failure, and a fix; also `why` and `what went wrong`",
    *(options.EXPLAIN_OFFLINE, options.EXPLAIN_COMMAND, options.EXPLAIN_STATUS, options.KEY_BINDING_BUFFER),
    *(options.MODEL, options.SYSTEM, options.FORMAT, options.JSON, options.CONTEXT, options.STDIN, options.STREAM),
    *(options.THINK, options.WEB, options.DRY_RUN, options.REDACT, options.ENCODING, options.INDEX, options.MAX_INPUT),
    *(options.AGENT, options.ALLOW, options.HTTP_TOOLS, options.ROLE, options.RESET),
)
EXPLAIN_PHRASES = (("why",), ("what", "went", "wrong"))

CHAT = Command(
    "chat",
    "chat at a prompt; the conversation becomes a saved session",
    *(options.MODEL, options.SYSTEM, options.ROLE, options.FILE, options.BUILTIN_TOOLS, options.APPROVE_HTTP),
    *(options.THINK, options.WEB, options.HTTP_TOOLS, options.PHRASE, options.STDIN, options.REDACT),
    *(options.ENCODING, options.MAX_INPUT, options.AGENT, options.ALLOW, options.CHAT_CONTINUE, options.CHAT_RESUME),
)

SETUP = Command(
    "setup",
    "enable q in your shell, and store an API key",
    *(options.SETUP_SHELL, options.SETUP_YES, options.PROGRAM_NAME, options.SETUP_REMOVE),
)

FLAG = Command(
    "flag",
    "note that the last answer was wrong",
    Argument("NOTE", is_optional=True, is_variadic=True),
    *(options.FLAG_RIGHT, options.FLAG_DISABLE_PATTERN),
)

COMMANDS = (
    EXPLAIN,
    Command("last", "what was recorded about the last command", options.INDEX, options.JSON, options.REDACT),
    Command("history", "this shell's recent commands, newest first", options.HISTORY_JSON, options.REDACT),
    Command(
        "history search",
        "search them, their output and the shell's history file, offline",
        *(Argument("WORDS", is_variadic=True), options.HISTORY_JSON, options.REDACT),
    ),
    Command("history clear", "forget this shell's commands and their output"),
    Command("fixes list", "list the fixes that q has learned"),
    Command("fixes forget", "forget one by its number, or all", Argument("N", is_optional=True)),
    Command("reset", "clear this shell's conversation"),
    ASK,
    CHAT,
    Command("sessions list", "list saved sessions"),
    Command("sessions show", "print a saved session", options.SESSION_ARGUMENT),
    Command("sessions search", "find saved sessions that contain all these words", Argument("WORDS", is_variadic=True)),
    Command(
        "sessions export",
        "print a saved session as Markdown or JSON",
        *(options.SESSION_ARGUMENT, options.EXPORT_FORMAT, options.JSON),
    ),
    Command("sessions rm", "erase a saved session", options.SESSION_ARGUMENT),
    Command("set", "choose the length and style of answers", *options.PERSONA_OPTIONS.values()),
    SETUP,
    Command("shell", "a subshell with q enabled; changes no file", Argument("SHELL", schema.SHELLS, is_optional=True)),
    Command("init", "print the line for an rc file", Argument("SHELL", schema.SHELLS), options.PROGRAM_NAME),
    Command("doctor", "check the installation, and suggest a fix for each problem"),
    Command("model", "show the model in use"),
    Command(
        "model list",
        "ask the provider for its models",
        Argument("PROVIDER", completion_source="providers", is_optional=True),
        options.MODEL_LIST_OFFLINE,
    ),
    Command(
        "model local",
        "run a private model on this machine",
        Argument("HF_REPO|FILE.gguf", completion_source="files", is_optional=True),
        *(options.MODEL_LOCAL_YES, options.MODEL_LOCAL_STOP),
    ),
    Command("model set", "choose the default model", options.MODEL_ARGUMENT),
    Command("config get", "print a setting", _SETTING_ARGUMENT),
    Command("config set", "change a setting", _SETTING_ARGUMENT, Argument("VALUE")),
    Command("config list", "print every setting, with API keys masked"),
    Command("config path", "print the config file's path"),
    Command(
        "config clear",
        "restore one default, or all",
        Argument("KEY", completion_source="settings", is_optional=True),
        options.CONFIG_CLEAR_YES,
    ),
    Command("feature list", "list features"),
    *_create_feature_commands(),
    Command("role list", "list saved roles"),
    Command("role show", "print a role", options.ROLE_ARGUMENT),
    Command(
        "role add",
        "save instructions, or stdin, under a name",
        options.ROLE_ARGUMENT,
        Argument("TEXT", is_optional=True, is_variadic=True),
    ),
    Command(
        "role set", "like add, but TEXT is one argument", options.ROLE_ARGUMENT, Argument("TEXT", is_optional=True)
    ),
    Command("role rm", "delete a role", options.ROLE_ARGUMENT),
    Command(
        "tools add",
        "register an HTTP API",
        *(options.TOOL_NAME, options.TOOL_DESCRIPTION, options.TOOL_URL, options.TOOL_METHOD, options.TOOL_HEADER),
        *(options.TOOL_QUERY, options.TOOL_BODY, options.TOOL_AUTH_TYPE, options.TOOL_AUTH_ENV),
        *(options.TOOL_HEADER_NAME, options.TOOL_MATCH, options.TOOL_ANSWER, options.TOOL_TIMEOUT),
        *(options.TOOL_ALLOW_PRIVATE_NETWORK, options.TOOL_CONFIRM, options.TOOL_EXAMPLE),
    ),
    Command("tools list", "list registered tools"),
    Command("tools test", "call a tool, with no model", _TOOL_ARGUMENT, options.TOOL_INPUT),
    Command("tools enable", "enable a tool", _TOOL_ARGUMENT),
    Command("tools disable", "disable a tool", _TOOL_ARGUMENT),
    Command("tools remove", "delete a tool", _TOOL_ARGUMENT),
    Command("tools export", "print the registry as JSON", options.TOOLS_EXPORT_FILE),
    Command(
        "tools import",
        "add the tools in an OpenAPI description or an export",
        Argument("FILE|URL", completion_source="files"),
        *(
            options.TOOLS_IMPORT_OVERWRITE,
            options.TOOLS_IMPORT_YES,
            options.TOOLS_IMPORT_INCLUDE,
            options.TOOLS_IMPORT_BASE_URL,
            options.TOOL_AUTH_ENV,
            options.TOOL_ALLOW_PRIVATE_NETWORK,
        ),
    ),
    Command("tools init", "add the starter tools", options.TOOLS_INIT_ALL),
    Command("permissions list", "list what the model may do without asking"),
    Command(
        "permissions revoke",
        "revoke one permission, or all",
        Argument("|".join(options.REVOCABLE_NAMES), options.REVOCABLE_NAMES, is_optional=True),
    ),
    FLAG,
    Command(
        "mcp", "serve the tool q_ask to an agent, over MCP on stdio", options.MODEL, options.APPROVE_HTTP, options.ALLOW
    ),
    Command(
        "mcp add",
        "use an MCP server's tools; -- precedes a command",
        *(Argument("NAME"), Argument("URL|COMMAND", completion_source="files", is_variadic=True)),
        *(options.MCP_VARIABLE, options.MCP_HEADER, options.MCP_TIMEOUT),
    ),
    Command("mcp list", "list MCP servers and their tools", options.MCP_REFRESH),
    Command("mcp remove", "delete an MCP server", Argument("NAME", completion_source="mcp_servers")),
    Command(
        "mcp import",
        "add the servers in an mcpServers file",
        Argument("FILE", completion_source="files"),
        *(options.MCP_IMPORT_OVERWRITE, options.TOOLS_IMPORT_YES),
    ),
    Command(
        "telemetry",
        "count which of q's commands you use; off by default",
        Argument("ACTION", ("status", "on", "off"), is_optional=True),
    ),
    Command("usage", "requests, tokens and estimated cost, by day and model", options.USAGE_SINCE, options.JSON),
    Command("daemon status", "show whether the daemon is running"),
    Command("daemon stop", "stop the daemon"),
    Command("help", "show help, or a topic", Argument("TOPIC", TOPICS, is_optional=True)),
)
