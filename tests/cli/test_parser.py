import shlex

import pytest

from q.cli.grammar import TOPICS
from q.cli.parser import parse_arguments
from q.core.environment import Environment
from q.core.errors import UsageError
from scripts import generate


def parse_line(line):
    return parse_arguments(shlex.split(line), Environment({"PATH": "/usr/bin:/bin"}, "/", 0))


@pytest.mark.parametrize(
    "line",
    [
        "what does ls -l do",
        "ls -l",
        "reset a git branch",
        "explain this stack trace",
        "explain tar -xzvf",
        "explain -la in ls",
        "explain -n in echo",
        "explain -r in rm",
        "explain -a flag of ls",
        "explain --json in curl",
        "is git push --dry-run safe",
        "why is the sky blue",
        "what went wrong with Rome",
        "help me write a regex",
        "init a git repo",
        "shell script to rename files",
        "setup nginx",
        "last day of February",
        "model a bank account in Python",
        "config nginx for websockets",
        "config set up nginx for me",
        "feature flags in Django",
        "tools for profiling Python",
        "what does --json do here",
        "-1 squared",
    ],
)
def test_question_keeps_all_words(line):
    arguments = parse_line(line)
    assert (arguments.command.words, arguments.values, arguments.options) == (("ask",), line.split(), {})


@pytest.mark.parametrize(
    ("line", "command", "values", "options"),
    [
        (
            "-rl -mgpt -s 'be brief' hi",
            "ask",
            ["hi"],
            {"reset": True, "log": True, "model": "gpt", "system": "be brief"},
        ),
        ("'roll 2d6' -m x -n", "ask", ["roll 2d6"], {"model": "x", "stdin": False}),
        ("hello-there --format=json", "ask", ["hello-there"], {"format": "json"}),
        ("a b --no-web --json --think", "ask", ["a", "b"], {"web": False, "json": True, "think": True}),
        ("a b --no-tools --no-phrase", "ask", ["a", "b"], {"tools": False, "phrase": False}),
        ("ask -c reset", "ask", ["reset"], {"code": True}),
        ("-- -l is what", "ask", ["-l", "is", "what"], {}),
        ("-r --role terse why", "explain", [], {"reset": True, "role": "terse"}),
        ("-f a.py explain", "ask", ["explain"], {"file": ["a.py"]}),
        ("-f a.py explain -m x", "ask", ["explain"], {"file": ["a.py"], "model": "x"}),
        ("-e why", "ask", ["why"], {"last": True}),
        ("-c set -e in bash", "ask", ["set", "-e", "in", "bash"], {"code": True}),
        ("-c flag for recursive grep", "ask", ["flag", "for", "recursive", "grep"], {"code": True}),
        ("role set terse", "role set", ["terse"], {}),
        ("-n reset", "reset", [], {"stdin": False}),
        ("explain --format json", "explain", [], {"format": "json"}),
        ("why?", "explain", [], {}),
        ("what went wrong --json", "explain", [], {"json": True}),
        (
            "--json explain --command 'ls -x' --status 2",
            "explain",
            [],
            {"json": True, "command": "ls -x", "status": "2"},
        ),
        ("flag it said ls -la --right", "flag", ["it", "said", "ls", "-la"], {"right": True}),
        ("sessions search rm -rf", "sessions search", ["rm", "-rf"], {}),
        ("explain --key=", "explain", [], {"key": ""}),
        ("model", "model", [], {}),
        ("config set features.web OFF", "config set", ["features.web", "OFF"], {}),
        ("role set x -- -be-brief", "role set", ["x", "-be-brief"], {}),
        ("setup --name iq -y", "setup", [], {"name": "iq", "yes": True}),
    ],
)
def test_commands_and_options_are_parsed(line, command, values, options):
    arguments = parse_line(line)
    assert (" ".join(arguments.command.words), arguments.values, arguments.options) == (command, values, options)


@pytest.mark.parametrize(
    ("line", "expected_text"),
    [
        ("tools lst", "q tools list"),
        ("models list", "q model list"),
        ("config get", "q config get KEY"),
        ("config", "get, set"),
        ("config set keys.openai a secret", "q config set KEY VALUE"),
        ("config set openai key secret", "q config set KEY VALUE"),
        ("role set strict You are strict", "q role set NAME [TEXT]"),
        ("feature stream off now", "on|off"),
        ("setup bash --yes", "--shell"),
        ("--json doctor", "has no --json"),
        ("-y why", "`q why` has no -y"),
        ("-c what went wrong", "`q what went wrong` has no -c"),
        ("-r chat", "`q chat` has no -r"),
        ("-c reset", "`q reset` has no -c"),
        ("-r history", "`q history` has no -r"),
        ("-m x history search ssh", "`q history search` has no -m"),
        ("history ssh", "takes no word, or one of: search, clear"),
        ("explain --offline tar -xzvf", "a question has no --offline"),
        ("why --offline please", "a question has no --offline"),
        ("why did that fail --offline", "a question has no --offline"),
        ("'why did that fail' --offline", "a question has no --offline"),
        ("explain -m ollama/x this thing", "-m could be an option"),
        ("explain -a this thing", "-a could be an option"),
        ("explain --dry-run -la in ls", "no option -l"),
        ("summarize this --dry-run -m x", "--dry-run could be an option"),
        ("summarize this --no-context -c --json", "--no-context could be an option"),
        ("config keys.openai secret", "get, set"),
        ("confg set keys.openai secret", "q config set"),
        ("feature web maybe", "on|off"),
        ("feature colour on", "stream"),
        ("init", "zsh, bash"),
        ("init fish", "zsh, bash"),
        ("help nonsense", "models"),
        ("setup --shell fish", "zsh, bash"),
        ("explain --jsno", "--json"),
        ("explain --command ls extra --status 1", "explain"),
        ("--modle x hi", "--model"),
        ("-m", "needs a value"),
        ("'a question' --format xml", "markdown, text, json"),
    ],
)
def test_mistyped_command_is_usage_error_with_suggestion(line, expected_text):
    with pytest.raises(UsageError) as error:
        parse_line(line)
    assert expected_text in str(error.value)


@pytest.mark.parametrize(
    "line",
    [
        "how do I use curl --json",
        "curl --json",
        "gh --json",
        "explain curl --json",
        "what does gh pr list --json",
        "how to parse npm ls --json",
        "what does gh repo view --web",
        "what is docker stats --no-stream",
        "how do I use curl -s -X POST https://example.com/a --json",
        "how do I use curl --json --no-web",
        "what does go test ./... --json",
        "how do I use make --json",
        "what does ls -l --json",
    ],
)
def test_trailing_option_after_command_line_is_text(line):
    arguments = parse_line(line)
    assert (arguments.values, arguments.options) == (line.split(), {})


@pytest.mark.parametrize(
    "line",
    [
        "what is a fifo --json",
        "what is curl for --json",
        "what is curl? --json",
        "how does git work --json",
        "what is the current date --json",
        "what is wrong with this file --json",
        "how do I make pasta --json",
        "explain python decorators --json",
        "list five curl alternatives --json",
        "what does ls -l do --json",
        "test --json",
        "'how do I use curl' --json",
        "--json how do I use curl",
    ],
)
def test_trailing_option_after_sentence_is_option(line):
    arguments = parse_line(line)
    assert (arguments.options, "--json" in arguments.values) == ({"json": True}, False)


@pytest.mark.parametrize("command_line", ["deployer", "deployer sync", "deployer -v", "./deployer sync"])
def test_trailing_option_is_text_only_if_unknown_program_is_installed(command_line, tmp_path):
    words, env = f"how do I use {command_line} --json".split(), Environment({"PATH": str(tmp_path)}, str(tmp_path), 0)
    assert parse_arguments(words, env).options == {"json": True}
    (tmp_path / "deployer").touch(0o755)
    assert parse_arguments(words, env).values == words


@pytest.mark.parametrize(
    ("line", "expected_text", "expected_options", "reported_flag"),
    [
        ("summarize this --dry-run", "summarize this", {"dry_run": True}, "--dry-run"),
        ("what does rsync do with --dry-run", "what does rsync do with", {"dry_run": True}, "--dry-run"),
        ("how do I use curl --json --dry-run", "how do I use curl --json", {"dry_run": True}, "--dry-run"),
        ("explain rsync --dry-run --json", "explain rsync", {"dry_run": True, "json": True}, "--dry-run"),
        ("what is a fifo --no-context", "what is a fifo", {"context": False}, "--no-context"),
        ("explain --dry-run this thing", "explain this thing", {"dry_run": True}, "--dry-run"),
        ("explain --dry-run in rsync", "explain in rsync", {"dry_run": True}, "--dry-run"),
        ("explain --json ls -la", "explain ls -la", {"json": True}, "--json"),
        ("'summarize this' --dry-run please", "summarize this please", {"dry_run": True}, "--dry-run"),
    ],
)
def test_ambiguous_switch_is_option_with_notice(line, expected_text, expected_options, reported_flag):
    arguments = parse_line(line)
    assert (" ".join(arguments.values), arguments.options) == (expected_text, expected_options)
    assert f"Read {reported_flag} as an option" in arguments.notice and "quote" in arguments.notice


@pytest.mark.parametrize("line", ["--dry-run summarize this", "'summarize this' --dry-run", "'what is --dry-run'"])
def test_unambiguous_line_has_no_notice(line):
    assert parse_line(line).notice == ""


def test_trailing_dry_run_sends_no_request_unless_quoted(run_q, model_server):
    result = run_q("summarize", "this", "--dry-run", stdin="a private diff")
    assert ("a private diff" in result.stdout, "quote" in result.stderr, model_server.requests) == (True, True, [])
    run_q("what does rsync do with --dry-run")
    assert [request.last_message_content for request in model_server.requests] == ["what does rsync do with --dry-run"]


def test_mistyped_command_sends_no_request(run_q, model_server):
    result = run_q("tools", "lst")
    assert (result.returncode, result.stdout, model_server.requests) == (2, "", [])


@pytest.mark.parametrize("arguments", [["-h"], ["help"], ["config", "--help"], *(["help", topic] for topic in TOPICS)])
def test_help_uses_program_name_and_needs_no_config(arguments, run_q, config_path):
    config_path.write_text("{")
    result = run_q(*arguments, Q_NAME="iq")
    assert (result.returncode, result.stderr) == (0, "")
    assert "iq " in result.stdout or arguments[-1] == "key"


@pytest.mark.parametrize("path", generate.render_generated_files(), ids=lambda path: path.name)
def test_generated_files_are_current(path):
    assert path.read_text() == generate.render_generated_files()[path], "run `make generate`"
