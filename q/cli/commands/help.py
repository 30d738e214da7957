"""`q help`."""

from q.app.services import Services
from q.cli import usage
from q.cli.parser import ParsedArguments
from q.core.environment import Environment

# Each topic has examples with their descriptions, then paragraphs. {q} stands for the program's name.
TOPICS: dict[str, tuple[list[tuple[str, str]], list[str]]] = {
    "tools": (
        [
            (
                "{q} tools add --name deploys --desc 'Latest deploy of a service' \\\n"
                "--url 'https://api.example.com/deploys/{{input.service}}' \\\n"
                "--auth-env DEPLOY_TOKEN --match 'deploy status for {service}'",
                "register an HTTP API",
            ),
            ("{q} deploy status for checkout", "a pattern picks the tool; see: {q} help regex"),
            ("{q} is checkout deployed yet", "no pattern fits, so the model picks"),
            ("{q} tools test deploys --input service=checkout", "call it with no model"),
            ("{q} tools init", "add the starters: npm, web_fetch, GitHub ..."),
            ("{q} tools import openapi.yaml", "one tool for each operation of an API"),
            ("{q} tools export > team.json", "share them; `{q} tools import` reads it"),
            ("{q} -t dice roll 2d6", "offer a built-in tool: dice or console"),
        ],
        [
            "A URL, header or body may hold {{input.NAME}} and {{env.NAME}}. Only a variable's name is stored. "
            "Private addresses need --allow-private-network. A request asks first unless it is "
            "a GET. Every flag: {q} tools --help"
        ],
    ),
    "permissions": (
        [
            ("{q} what does src/cart.py do", "asks before it reads the file"),
            ("{q} -a why is the disk full", "grants all three, also for follow-ups"),
            ("{q} --allow read,history WORDS", "grants those, for one question"),
            ("{q} permissions list", "what is granted; `revoke` removes it"),
        ],
        [
            "history covers this shell's commands and output, read the project's files, and sandbox commands that "
            "cannot write or use the network.",
            "At a prompt, y allows one call, s this shell, and a always. n refuses, and may be followed by a reason. "
            "Secret files, paths outside the project and unconfined commands ask every time. --no-tools offers none.",
        ],
    ),
    "regex": (
        [
            ("--match 'is {branch} green'", "a phrase, for `{q} tools add`"),
            (r"--match '/^ci (?<branch>\S+)$/'", "a regex"),
            ("{q} is main green --no-phrase", "the raw response, with no model"),
            ("{q} --dry-run is main green", "show the route, and send nothing"),
            ("{q} flag --disable-pattern", "that pattern should not have matched"),
        ],
        [
            "A phrase covers the whole question, in any case. {name} takes the shortest text that fits, and fills the "
            "input of that name.",
            "A regex is JavaScript's, and ignores case. It is searched for, so anchor it with ^ and $. Each "
            "(?<name>...) fills an input.",
            "The first match wins, in the order of `{q} tools list`. Only typed words are matched, never a pipe. "
            "--no-tools turns matching off.",
        ],
    ),
    "mcp": (
        [
            ("{q} mcp add git -- uvx mcp-server-git", "use a server's tools, as git_TOOL"),
            ("{q} mcp add tracker --env TRACKER_TOKEN -- tracker-mcp", "pass it a variable"),
            ("{q} mcp add wiki https://wiki.example.com/mcp", "a server on streamable HTTP"),
            ("{q} mcp import .mcp.json", "add the servers in an mcpServers file"),
            ("{q} mcp list", "servers and their tools"),
            ("{q} mcp", "be a server, for an agent"),
        ],
        [
            "A server starts when the model calls one of its tools, in the current directory, with a minimal "
            "environment. Only a variable's name is stored. A call asks first, unless the server marks the tool "
            "read-only or --yes is given."
        ],
    ),
    "schema": (
        [
            ("cat mail.txt | {q} --schema 'name, amount float' extract it", "a list of fields"),
            ("{q} --schema 'tags list, due?' -f task.md", "a list of strings; a string or null"),
            ("{q} --schema invoice.json -f scan.pdf", "JSON Schema, from a file or inline"),
            ("{q} --json --schema 'city' where is CERN", "the value is under `data`"),
        ],
        [
            "A field is NAME [TYPE][?][: DESCRIPTION]. The types are str, int, float, bool, list, and list types such "
            "as int[].",
            "stdout is one line of valid JSON, or else it is empty and the status is 1. After an invalid answer, {q} "
            "asks again at most twice. The question neither reads nor extends the conversation.",
        ],
    ),
    "usage": (
        [
            ("{q} usage", "requests, tokens and cost, by day and by model"),
            ("{q} usage --since 7d", "also today, yesterday or YYYY-MM-DD"),
            ("{q} usage --json | jq .costUsd", "for a script"),
        ],
        [
            "Every request counts, including tool rounds, retries and failures. A cost is an estimate from the list "
            "prices in the installed genai-prices package; it is unknown for a model that is not listed there. Only "
            "counts are stored, and they stay on this machine."
        ],
    ),
    "pipes": (
        [
            ("lscpu | {q} how many cores", "words, a pipe, or both"),
            ("make 2>&1 | {q}", "errors go to stderr, so send that too"),
            ("{q} -f shot.png what is this", "attach text, an image or a PDF"),
            ("{q} compare @a.toml with @b.toml", "name a file or a directory in the question"),
            ("{q} --encoding latin1 -f old.log sum up", "for text that is not UTF-8"),
            ("{q} list five fruits > out.txt", "only the answer goes to the file"),
            ('seq 3 | while read x; do {q} -n "say something about $x"; done', "-n does not read the loop's input"),
        ],
        [
            "{q} reads stdin to its end. Secrets are redacted first. Past 100 KB, the most relevant lines are sent; "
            "--max-input changes that budget."
        ],
    ),
    "key": (
        [
            ("Ctrl-X q on an empty line", "explains the recent failure, and puts a fix on the line"),
            ("Ctrl-X q after an answer", "puts the answer's command on the line; press again for the next"),
            ("Ctrl-X q again", "asks the model, if an offline rule gave the fix"),
            ("Ctrl-X q after some words", "turns them into a command; undo brings the words back"),
            ("Q_KEY='^G'", "in your rc file, chooses another key binding"),
        ],
        ["Nothing runs until you press Enter. For API keys, see: {q} help keys"],
    ),
    "shell": (
        [
            ("{q} setup", "add q's line to your zsh or bash start-up files"),
            ("{q} shell", "try it in a subshell, and change no file"),
            ("{q} what's in *.txt?", "a question needs no quotes"),
            ("Ctrl-X q", "fix the last command; see: {q} help key"),
            ("{q} history", "list the recorded commands; `{q} last` shows one"),
            ("{q} history search docker", "search them, their output and the shell's history file"),
            ("{q} doctor", "check the installation"),
            ("{q} setup --remove", "remove the line"),
        ],
        [
            "The last 100 commands, with their status and output, are recorded, and stay on this machine until you ask "
            "about them. A command that starts with a space is not recorded.",
            "Q_CAPTURE=off captures no output, Q_RECORD=off records nothing, Q_PROSE=off disables automatic quoting, "
            "Q_SUGGEST=off stops the hint after a failure, and Q_KEY=off disables the key binding.",
        ],
    ),
    "models": (
        [
            ("{q} model", "show the model in use"),
            ("{q} model list [PROVIDER]", "ask the provider for its models"),
            ("{q} model set claude-haiku-5-5", "change the default"),
            ("{q} -m gpt-6-luna hello", "for one question; the id shows the provider"),
            ("{q} -m ollama/qwen3 hello", "or name it: groq/, openrouter/, lmstudio/ ..."),
            ("{q} model local", "download a private model, and run it here"),
        ],
        [
            "The model is the first of: -m, Q_MODEL, `{q} model set`, and the default of the first provider that has "
            "an API key.",
            "For any Chat Completions server, set Q_BASE_URL (ending in /v1), Q_MODEL and, if it needs one, Q_API_KEY.",
        ],
    ),
    "keys": (
        [
            ("{q} setup", "paste an API key; it is checked, and goes in the keyring"),
            ("export OPENAI_API_KEY=...", "`{q} model list --offline` shows each provider's variable"),
            ("{q} config set keyCommands.openai 'pass show openai'", "run this to get the API key"),
            ("{q} config set keys.openai KEY", "plain text, in a file that only you can read"),
            ("{q} doctor", "show where the API key in use comes from"),
        ],
        [
            "The first API key found is used: the environment, the config file or its key command, the keyring, then "
            "`secret-tool lookup gemini api-key` (or nvidia-nim). One from the environment is never written anywhere."
        ],
    ),
    "telemetry": (
        [
            ("{q} telemetry status", "show whether it is on, and the counts"),
            ("{q} telemetry on", "start counting"),
            ("{q} telemetry off", "stop, and erase the counts"),
            ("{q} config set telemetry.endpoint URL", "also send them to your own server, once a day"),
        ],
        [
            "It is off by default. It counts how often each of {q}'s commands runs, and how many questions a pattern "
            "or a model answers. It never holds questions, answers, model names, URLs or API keys. The counts stay on "
            "this machine unless you set an endpoint; the project has none.",
            "Q_NO_TELEMETRY=1 or DO_NOT_TRACK=1 keeps it off, whatever the setting.",
        ],
    ),
}


def print_help(arguments: ParsedArguments, services: Services) -> None:
    env = services.env
    print(format_topic(arguments.values[0].lower(), env) if arguments.values else usage.format_overview(env), end="")


def format_topic(name: str, env: Environment) -> str:
    if name == "options":
        return usage.format_full_help(env)
    examples, paragraphs = TOPICS[name]

    def insert_name(text: str) -> str:
        return text.replace("{q}", env.program_name)

    rows = [(insert_name(example), insert_name(description)) for example, description in examples]
    return "\n".join([usage.format_columns(rows), *map(usage.wrap_text, map(insert_name, paragraphs))])
