"""Every option, as a constant. The grammar lists these, and handlers pass them to the accessors of ParsedArguments.

An option's class selects its accessors, so mypy reports both a misspelled option and a mismatched accessor.
"""

from __future__ import annotations

from q.config import schema
from q.core.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


class Argument:
    """A positional argument, or an option's value. `choices` are enforced; `completion_source` only offers values."""

    def __init__(
        self,
        name: str,
        choices: tuple[str, ...] = (),
        *,
        completion_source: str = "",
        is_optional: bool = False,
        is_variadic: bool = False,
        validator: Callable[[str], None] | None = None,
    ) -> None:
        self.name = name
        self.choices = choices
        self.completion_source = completion_source
        self.is_optional = is_optional
        self.is_variadic = is_variadic
        self.validator = validator  # raises UsageError for an option's invalid value

    def accepts_text(self, text: str) -> bool:
        return not self.choices or text.lower() in self.choices


class Option:
    """`usage` lists the flags, with the long one last. `name` is the option's key in `ParsedArguments.options`."""

    value: Argument | None = None
    is_hidden = False  # omitted from help and suggestions

    def __init__(self, usage: str, summary: str) -> None:
        self.usage = usage
        self.summary = summary
        if "[no-]" in usage:
            self.flags = [usage.replace("[no-]", ""), usage.replace("[no-]", "no-")]
        else:
            self.flags = usage.split(", ")
        self.name = self.flags[-1].removeprefix("--").removeprefix("no-").replace("-", "_")


class SwitchOption(Option):
    """An option with no value. `--x` is True, `--no-x` is False, and the usage `--[no-]x` declares both.

    With `restricts_request`, it keeps content from being sent, so it counts even after another program's name.
    """

    def __init__(
        self, usage: str, summary: str, *, may_follow_question: bool = False, restricts_request: bool = False
    ) -> None:
        super().__init__(usage, summary)
        self.may_follow_question = may_follow_question or restricts_request
        self.restricts_request = restricts_request

    def get_flag_value(self, flag: str) -> bool:
        long_flag = flag if flag.startswith("--") else self.flags[-1]
        return not long_flag.startswith("--no-")


class TextOption(Option):
    """An option with one value. If it is repeated, the last value wins."""

    value: Argument

    def __init__(self, usage: str, summary: str, value: Argument, *, is_hidden: bool = False) -> None:
        super().__init__(usage, summary)
        self.value = value
        self.is_hidden = is_hidden


class ListOption(Option):
    """A repeatable option. If `value` is variadic, it takes every word up to the next option.

    With `takes_expanded_glob`, it also takes the following words that look like the rest of a shell's glob expansion.
    """

    value: Argument

    def __init__(
        self, usage: str, summary: str, value: Argument, *, name: str = "", takes_expanded_glob: bool = False
    ) -> None:
        super().__init__(usage, summary)
        self.value = value
        self.name = name or self.name
        self.takes_expanded_glob = takes_expanded_glob


def _validate_encoding(name: str) -> None:
    from q.cli.input_decoder import find_encoding

    find_encoding(name)


def _validate_count(text: str) -> None:
    if not (text.isascii() and text.isdecimal() and len(text) < 10 and int(text)):
        raise UsageError(f"Invalid number {text!r}: expected a whole number from 1.")


def _validate_permission_names(text: str) -> None:
    if unknown_names := [name for name in text.split(",") if name not in PERMISSION_NAMES]:
        raise UsageError(f"Invalid --allow {unknown_names[0]!r}: expected {', '.join(PERMISSION_NAMES)}.")


def _validate_size(text: str) -> None:
    try:
        schema.MAX_INPUT_BYTES.parse_text(text)
    except schema.InvalidValueError as error:
        raise UsageError(f"Invalid --max-input {text!r}: expected {error.expected}.") from error


def _create_persona_option(setting: schema.PersonaSetting) -> TextOption:
    choices = (choice if choice in label else f"{choice} ({label})" for choice, label in setting.labels.items())
    value = Argument(setting.name.upper(), completion_source=setting.name)
    return TextOption(f"--{setting.name}", f"{', '.join(choices)} or default", value)


PERMISSION_NAMES = ("history", "read", "sandbox")
REVOCABLE_NAMES = (*PERMISSION_NAMES, "console")  # `-t console` stays on for follow-ups
MODEL_ARGUMENT = Argument("ID", completion_source="models")
ROLE_ARGUMENT = Argument("NAME", completion_source="roles")
SESSION_ARGUMENT = Argument("ID", completion_source="sessions")
FORMAT_ARGUMENT = Argument("FORMAT", schema.OUTPUT_FORMAT.choices)
_PATH_ARGUMENT = Argument("PATH", completion_source="files")
_COUNT_ARGUMENT = Argument("N", validator=_validate_count)

# Every command
DEBUG = SwitchOption("-d, --debug", "show each step, and tracebacks")
HELP = SwitchOption("-h, --help", "show this help")

# Questions
MODEL = TextOption("-m, --model", "the model; its provider is inferred, or named as in ollama/ID", MODEL_ARGUMENT)
SYSTEM = TextOption("-s, --system", "extra instructions", Argument("TEXT"))
ROLE = TextOption("--role", "saved instructions", ROLE_ARGUMENT)
FILE = ListOption("-f, --file", "attach text, an image, a PDF or a directory", _PATH_ARGUMENT, takes_expanded_glob=True)
BUILTIN_TOOLS = ListOption(
    "-t, --tools", "offer a built-in tool", Argument("NAME", ("dice", "console")), name="builtin_tools"
)
AGENT = SwitchOption("-a, --agent", "let the model read history and files, and run confined commands")
ALLOW = ListOption(
    "--allow",
    "grant history, read or sandbox without a prompt",
    Argument("NAME[,NAME]", completion_source="permissions", validator=_validate_permission_names),
)
APPROVE_HTTP = SwitchOption("-y, --yes", "approve HTTP and MCP tool calls; never console commands")
CODE = SwitchOption("-c, --code", "print only the command or code")
LAST = SwitchOption("-e, --last", "attach the last command, its status and its output")
HISTORY = TextOption("--history", "attach the newest N commands with their output", _COUNT_ARGUMENT)
MAX_INPUT = TextOption(
    "--max-input", "the budget for attached text, as in 16KB or 2MB", Argument("SIZE", validator=_validate_size)
)
LOG = SwitchOption("-l, --log", "print this shell's conversation as JSON, after any answer")
PARSE = SwitchOption("-p, --parse", "with -l: print it as the provider's request body")
RESET = SwitchOption("-r, --reset", "clear the conversation first")
CONTEXT = SwitchOption("--no-context", "neither read nor extend this shell's conversation", restricts_request=True)
STDIN = SwitchOption("-n, --no-stdin", "do not read stdin")
ENCODING = TextOption(
    "--encoding", "the encoding of pipes and files (default UTF-8)", Argument("NAME", validator=_validate_encoding)
)
STREAM = SwitchOption("--no-stream", "print the answer when it is complete", may_follow_question=True)
WEB = SwitchOption("--[no-]web", "search the web, or do not", may_follow_question=True)
THINK = SwitchOption("--[no-]think", "let the model think first, and show it", may_follow_question=True)
FORMAT = TextOption("--format", "markdown is rendered only on a terminal", FORMAT_ARGUMENT)
JSON = SwitchOption("--json", "print one JSON object", may_follow_question=True)
SCHEMA = TextOption(
    "--schema",
    "print JSON valid for a JSON Schema, a file of it, or 'name, age int'",
    Argument("SPEC", completion_source="files"),
)
DRY_RUN = SwitchOption("--dry-run", "print the request and its URL; send nothing", restricts_request=True)
REDACT = SwitchOption("--no-redact", "do not redact secrets")
HTTP_TOOLS = SwitchOption("--no-tools", "neither match nor offer tools", may_follow_question=True)
PHRASE = SwitchOption(
    "--[no-]phrase", "let the model phrase a matched tool's result, or do not", may_follow_question=True
)
VERSION = SwitchOption("-V, --version", "show the version")

# explain
INDEX = TextOption("--index", "an earlier command, by its number in the history; 1 is the newest", _COUNT_ARGUMENT)
EXPLAIN_OFFLINE = SwitchOption("--offline", "ask no model", restricts_request=True)
EXPLAIN_COMMAND = TextOption("--command", "explain this command instead; stdin is its output", Argument("CMD"))
EXPLAIN_STATUS = TextOption("--status", "the exit status of --command (default 1)", Argument("N"))
KEY_BINDING_BUFFER = TextOption("--key", "", Argument("BUFFER"), is_hidden=True)

# history
HISTORY_JSON = SwitchOption("--json", "print a JSON array")

# usage
USAGE_SINCE = TextOption("--since", "from this day on: YYYY-MM-DD, today, yesterday or 7d", Argument("DATE"))

# chat and sessions
CHAT_CONTINUE = SwitchOption("--continue", "resume the newest saved session")
CHAT_RESUME = TextOption("--resume", "resume this saved session", SESSION_ARGUMENT)
EXPORT_FORMAT = TextOption("--format", "markdown (the default) or json", Argument("FORMAT", ("markdown", "md", "json")))

# set, setup, init, model, config and flag
PERSONA_OPTIONS = {setting: _create_persona_option(setting) for setting in schema.PERSONA_SETTINGS}
PROGRAM_NAME = TextOption("--name", "the command name that runs q, such as iq", Argument("NAME"))
SETUP_SHELL = TextOption("--shell", "the shell to set up (default: this one)", Argument("SHELL", schema.SHELLS))
SETUP_YES = SwitchOption("-y, --yes", "do not prompt")
SETUP_REMOVE = SwitchOption("--remove", "remove q's line from your start-up files")
MODEL_LIST_OFFLINE = SwitchOption("--offline", "list the ids that q knows; send no request")
MODEL_LOCAL_YES = SwitchOption("-y, --yes", "download without asking")
MODEL_LOCAL_STOP = SwitchOption("--stop", "stop its server now")
CONFIG_CLEAR_YES = SwitchOption("-y, --yes", "do not ask first")
FLAG_RIGHT = SwitchOption("--right", "note that it was right")
FLAG_DISABLE_PATTERN = SwitchOption("--disable-pattern", "disable the pattern that routed it")

# mcp
MCP_VARIABLE = ListOption("--env", "pass this variable to the command; repeatable", Argument("NAME[=VALUE]"))
MCP_HEADER = ListOption("--header", "a header for the URL; may hold ${NAME}; repeatable", Argument("'NAME: VALUE'"))
MCP_TIMEOUT = TextOption("--timeout", "for its start (default 15) and each call (default 30)", Argument("SECONDS"))
MCP_REFRESH = SwitchOption("--refresh", "start each server, and fetch its tools again")
MCP_IMPORT_OVERWRITE = SwitchOption("--overwrite", "replace servers of the same name")

# tools
TOOL_NAME = TextOption("--name", "lower-case letters, digits and _", Argument("NAME"))
TOOL_DESCRIPTION = TextOption("--desc", "tells the model when to call it", Argument("TEXT"))
TOOL_URL = TextOption("--url", "may hold {{input.NAME}} and {{env.NAME}}", Argument("URL"))
TOOL_METHOD = TextOption("--method", "default GET", Argument("METHOD", ("get", "post", "put", "patch", "delete")))
TOOL_HEADER = ListOption("--header", "a header; repeatable", Argument("'NAME: VALUE'"))
TOOL_QUERY = ListOption("--query", "a query parameter; repeatable", Argument("NAME=VALUE"))
TOOL_BODY = TextOption("--body", "the request's body; JSON unless a header says otherwise", Argument("TEMPLATE"))
TOOL_AUTH_TYPE = TextOption("--auth-type", "how the secret is sent", Argument("TYPE", ("bearer", "header")))
TOOL_AUTH_ENV = TextOption("--auth-env", "the variable that holds the secret", Argument("VAR"))
TOOL_HEADER_NAME = TextOption("--header-name", "the header for --auth-type header", Argument("NAME"))
TOOL_MATCH = ListOption(
    "--match", "phrases or /regexes/ that call it with no model", Argument("PATTERN", is_variadic=True)
)
TOOL_ANSWER = TextOption("--answer", "the answer, from fields of the response", Argument("TEMPLATE"))
TOOL_TIMEOUT = TextOption("--timeout", "milliseconds, or seconds as in 5s (default 15s)", Argument("MS"))
TOOL_ALLOW_PRIVATE_NETWORK = SwitchOption("--allow-private-network", "let it reach private and loopback addresses")
TOOL_CONFIRM = SwitchOption("--no-confirm", "let its patterns send a request other than GET without asking")
TOOL_EXAMPLE = TextOption("--example", "start from a starter tool", Argument("STARTER"))
TOOL_INPUT = ListOption("--input", "values for its inputs", Argument("K=V", is_variadic=True))
TOOLS_EXPORT_FILE = TextOption("--file", "write it to this file", _PATH_ARGUMENT)
TOOLS_IMPORT_OVERWRITE = SwitchOption("--overwrite", "replace tools of the same name")
TOOLS_IMPORT_INCLUDE = ListOption(
    "--include", "OpenAPI operations to import besides GET, by name; repeatable", Argument("GLOB")
)
TOOLS_IMPORT_BASE_URL = TextOption("--base-url", "replaces the servers of an OpenAPI description", Argument("URL"))
TOOLS_IMPORT_YES = SwitchOption("-y, --yes", "import without asking")
TOOLS_INIT_ALL = SwitchOption("--all", "also those whose variable is not set")
