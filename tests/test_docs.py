"""The manual agrees with the program: its examples parse as they are meant, and its links and options exist."""

import re
import shlex
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from q.cli.commands.help import TOPICS
from q.cli.grammar import ASK, COMMANDS, EXPLAIN_PHRASES
from q.cli.parser import parse_arguments
from q.core.environment import Environment
from q.core.errors import UsageError
from q.core.suggestions import find_closest_name
from tests.support.programs import ROOT

PAGES = sorted(path for pattern in ("*.md", "docs/*.md", "examples/**/*.md") for path in ROOT.glob(pattern))
FLAGS = {flag for command in COMMANDS for option in command.options for flag in option.flags}
FIRST_WORDS = {command.words[0] for command in COMMANDS}

# Examples that start like a command, and are shown because they are not one.
NOT_COMMANDS = {
    "q reset a git branch": "question",
    "q reset a branch": "question",
    "q explain ls -la": "question",
    "q tools lst": "usage error",
    "q -c reset": "usage error",
    "q explain --json ls -la": "question",
}
# Files that name other programs' options: q's code, the cases for redaction, and the Makefile.
SOURCE_PATTERNS = ("q/**/*.py", "tests/redaction/*.py", "tests/support/*.py", "Makefile")
SOURCE_PATHS = [path for pattern in SOURCE_PATTERNS for path in ROOT.glob(pattern)]
LONG_OPTIONS_IN_SOURCE = {
    option for path in SOURCE_PATHS for option in re.findall(r"--[a-z][a-z-]*", path.read_text(encoding="utf-8"))
}
# Values for the placeholders that accept only certain words.
PLACEHOLDER_VALUES = {"SHELL": "zsh", "FORMAT": "json", "TOPIC": "tools", "COMMAND": "setup", "ACTION": "on"}


def iterate_tokens(text):
    for block in MarkdownIt().enable("table").parse(text):
        yield from (block, *(block.children or ()))


def iterate_code_lines(text):
    """Yield (code, is_inline) for each line of a code block and each inline code span."""
    for token in iterate_tokens(text):
        if token.type == "code_inline":
            yield token.content, True
        elif token.type in ("fence", "code_block"):
            for line in token.content.replace("\\\n", "").splitlines():
                if token.info == "text":  # Help text, with a description beside each example.
                    yield re.split(r"  +", line.strip())[0], False
                elif token.info != "console" or line.startswith("$ "):
                    yield re.split(r"\s# ", line.removeprefix("$ "))[0], False


def convert_help_to_markdown(examples, paragraphs):
    block = "\n".join(example for example, _ in examples)
    paragraph_text = "\n\n".join([*(description for _, description in examples), *paragraphs])
    paragraph_text = re.sub(r"(?<=see: ).*|(?<!\S)--?[a-z][a-z-]*(?=,? )", r"`\g<0>`", paragraph_text)
    return f"```sh\n{block}\n```\n{paragraph_text}".replace("{q}", "q")


TEXTS = {str(path.relative_to(ROOT)): path.read_text(encoding="utf-8") for path in PAGES}
TEXTS |= {f"q help {name}": convert_help_to_markdown(*topic) for name, topic in TOPICS.items()}


def extract_invocations(line):
    """Return the arguments of each q in `line`. A usage line yields all optional parts and each first choice."""
    line = re.sub(r"\[OPTIONS\]|(?<=\w)\|[\w.|]+", "", line.replace("[no-]", ""))
    line = re.sub(r"\[([^\]\s]+)\]", r"\1", line).replace("...", "").replace("feature NAME", "feature web")
    line = re.sub(r"(?<=\w)'(?=\w)", "’", line)  # Automatic quoting treats this as an apostrophe.
    line = re.sub(r"<\([^)]*\)", "/dev/fd/63", line)
    lexer = shlex.shlex(line, posix=True, punctuation_chars="|&;<>")
    lexer.whitespace_split, lexer.commenters = True, ""
    commands = [[]]
    for word in lexer:
        if re.fullmatch(r"[|&;<>]+", word):
            commands.append([])
        elif commands[-1] or not re.fullmatch(r"do|then|time|\w+=.*", word):
            commands[-1].append(PLACEHOLDER_VALUES.get(word, word))
    return [words[1:] for words in commands if words[:1] in (["q"], ["iq"])]


def get_expected_outcome(arguments):
    """Return "command", "question" or "usage error", or None if both a command and a question are acceptable."""
    first_word = arguments[0] if arguments else "ask"
    is_command_name = first_word in FIRST_WORDS - {"ask"} or tuple(arguments) in EXPLAIN_PHRASES
    is_misspelt = (
        len(arguments) == 1
        and len(first_word) > 4
        and first_word not in FLAGS
        and find_closest_name(first_word, FIRST_WORDS)
    )
    return NOT_COMMANDS.get(" ".join(["q", *arguments]), "command" if is_command_name or is_misspelt else None)


def find_parse_error(arguments, is_inline):
    """Return how the parsed `arguments` differ from the example's intent, or None if they do not."""
    if is_inline and any(command.words[: len(arguments)] == tuple(arguments) for command in COMMANDS):
        return None  # A command's name, in a sentence.
    try:
        parsed = parse_arguments(arguments, Environment({"PATH": "/usr/bin:/bin"}, str(ROOT), 0))
    except UsageError as error:
        outcome, detail = "usage error", f": {error}"
    else:
        outcome, detail = "question" if parsed.command is ASK else "command", ""
        if outcome == "question" and "--" not in arguments:
            for word in parsed.values:
                if word.startswith("--"):
                    return f"{word} is parsed as a word of the question"
    expected = get_expected_outcome(arguments)
    if outcome == expected or (expected is None and outcome != "usage error"):
        return None
    return f"it is parsed as a {outcome}{detail}"


def iterate_examples(text):
    """Yield (line, arguments, is_inline) for each invocation of q in the Markdown `text`."""
    for line, is_inline in iterate_code_lines(text):
        if re.search(r"(^|\s)i?q(\s|$)", line):
            yield from ((line, arguments, is_inline) for arguments in extract_invocations(line))


def find_example_errors(text):
    return [
        f"{line}: {error}"
        for line, arguments, is_inline in iterate_examples(text)
        if (error := find_parse_error(arguments, is_inline))
    ]


def extract_options(lines):
    return {flag for line in lines for flag in re.findall(r"(?:^|[ /])(--[a-z][a-z-]*|-[a-zA-Z]\b)", line)}


def find_unknown_options(text):
    """Return the options that stand alone in `text` and belong to no program.

    Another program's option is accepted if SOURCE_PATHS name it, or if `text` also shows it after that program's name.
    """
    lines = [line.replace("[no-]", "no-") for line, _ in iterate_code_lines(text)]
    standalone_options = extract_options(line for line in lines if line.startswith("-"))
    other_commands = [line for line in lines if line[:1].isalpha() and not re.search(r"(^|\s)i?q(\s|$)", line)]
    return standalone_options - FLAGS - LONG_OPTIONS_IN_SOURCE - extract_options(other_commands)


def get_anchors(page):
    """Return the anchors that GitHub derives from the headings of `page`."""
    tokens = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    titles = [tokens[index + 1].content.lower() for index, token in enumerate(tokens) if token.type == "heading_open"]
    slugs = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
    return {
        f"{slug}-{slugs[:index].count(slug)}" if slug in slugs[:index] else slug for index, slug in enumerate(slugs)
    }


def find_broken_links(text, page):
    links = [token.attrGet("href") or token.attrGet("src") for token in iterate_tokens(text)]
    links += re.findall(r'<(?:img|a) [^>]*?(?:src|href)="([^"]+)"', text)
    for link in filter(None, links):
        parts = urlsplit(link)
        target = page.parent / unquote(parts.path) if parts.path else page
        if not parts.scheme and not (target.exists() and (not parts.fragment or parts.fragment in get_anchors(target))):
            yield link


@pytest.mark.parametrize("name", TEXTS)
def test_examples_parse_as_intended(name):
    assert not find_example_errors(TEXTS[name]), "Correct each example, or add it to NOT_COMMANDS if intended."


@pytest.mark.parametrize("name", TEXTS)
def test_options_exist(name):
    assert not find_unknown_options(TEXTS[name]), "Write another program's option after its name, as in `ls --sort`."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    assert not list(find_broken_links(page.read_text(encoding="utf-8"), page))


@pytest.mark.parametrize(
    "text",
    [
        "Run `q sessions delete all of them`.",
        "| `git log \\| q --brief sum up` |\n|---|",
        "```console\n$ q tools add --name a \\\n    --link b\n```",
        "```sh\nq model set   # with no id\n```",
        "```sh\nq what is this --no-redact\n```",
        "`q doctr`",
    ],
)
def test_invalid_example_is_detected(text):
    assert len(find_example_errors(text)) == 1


def test_every_non_command_is_used():
    examples = {" ".join(["q", *arguments]) for text in TEXTS.values() for _, arguments, _ in iterate_examples(text)}
    assert NOT_COMMANDS.keys() - examples == set()


def test_unknown_option_and_broken_link_are_detected():
    assert find_unknown_options("`--json`, `--[no-]colour` and `-z N`") == {"--no-colour", "-z"}
    assert find_unknown_options("`ls --sort=size`, `--sort`, `q --srot` and `--srot`") == {"--srot"}
    text = "[a](docs/tools.md#patterns) [b](docs/tools.md#nothing) ![c](nothing.svg)"
    assert list(find_broken_links(text, ROOT / "README.md")) == ["docs/tools.md#nothing", "nothing.svg"]
