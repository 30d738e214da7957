"""Answer questions such as "what does tar -xzvf do", option by option, from the local manual pages."""

from __future__ import annotations

import re

from q.diagnosis.program_queries import query_program
from q.shell_integration.shell_parser import SimpleCommand, parse_command_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from q.core.environment import Environment

_QUESTION_PATTERN = (
    r"(?is)(?:what\s+(?:does|do|will|would)\s+(?P<command>.+?)\s+(?:do|mean)"
    r"|(?:explain|what\s+is|what's|whats)\s+(?P<topic>.+?))\s*\??"
)
_PAGE_NAME_PATTERN = r"\w[\w.+-]*"
_OPTION_PATTERN = r"(?<![\w-])--?[\w?@#][\w.-]*"
_MAX_QUESTION_LENGTH = 1000
_MAX_COMMANDS = 6
_MAX_DESCRIPTION_LENGTH = 300
_MAX_HEADING_LENGTH = 100
_DESCRIPTION_INDENT = 7  # columns by which man indents a description


class _OptionEntry:
    def __init__(self, heading: str, description: str) -> None:
        self.heading = heading
        self.description = description

    @property
    def takes_value(self) -> bool:
        return re.search(r"-\w[\w-]*(=| [^-\s\[|])", self.heading) is not None


def answer_from_manual(question: str, env: Environment) -> str | None:
    """Return Markdown if `question` asks what a command does and that command has a manual page, or else None."""
    commands = _extract_commands(question)
    sections = [_explain_command(command, env, is_in_pipeline=len(commands) > 1) for command in commands]
    return "\n\n".join(filter(None, sections)) if sections and sections[0] else None


def _extract_commands(question: str) -> list[SimpleCommand]:
    """Return the commands that `question` asks about, which are none for any other question."""
    match = re.fullmatch(_QUESTION_PATTERN, question.strip()) if len(question) < _MAX_QUESTION_LENGTH else None
    if not match:
        return []
    line = re.sub(r"^(?:the\s+)?(?:command\s+)?|\s+command$", "", match["command"] or match["topic"])
    line = re.sub(r"^([`'\"])(.*)\1$", r"\2", line)
    line = re.sub(r"^(-\S+) (?:flag |option )?(?:in|of|for) (.+)$", r"\2 \1", line)
    commands = [part for command in parse_command_line(line) if command.words for part in _split_wrapper(command)]
    del commands[_MAX_COMMANDS:]
    # "what is time" and "explain make or cmake" are general questions, although pages with those names exist.
    is_command_line = (
        match["command"]
        or any(map(_has_options, commands))
        or (question.lstrip().lower().startswith("explain") and len(line.split()) == 1)
        or re.match(r"tar [ctx][a-zA-Z]*f|ps [auxefw]+$", line)
    )
    return commands if is_command_line else []


def _has_options(command: SimpleCommand) -> bool:
    return any(argument.startswith("-") for argument in command.argument_texts)


def _split_wrapper(command: SimpleCommand) -> list[SimpleCommand]:
    """Return `command`, preceded by its wrapper if that has options to explain too, as in `xargs -0 rm -f`."""
    return [command.wrapper_command, command] if _has_options(command.wrapper_command) else [command]


def _explain_command(command: SimpleCommand, env: Environment, *, is_in_pipeline: bool) -> str | None:
    page_names, arguments = [command.program_name], command.argument_texts
    if arguments and re.fullmatch(r"[a-z][a-z-]*", arguments[0]):
        page_names.insert(0, f"{command.program_name}-{arguments[0]}")
    page_name, page = next(((name, page) for name in page_names if (page := _render_page(name, env))), ("", ""))
    if not page:
        return None
    if page_name != command.program_name:
        arguments = arguments[1:]
    elif page_name == "tar" and arguments and arguments[0].isalpha():
        arguments[0] = f"-{arguments[0]}"
    items = list(_describe_arguments(arguments, _parse_options(page), has_dashless_options=page_name == "ps"))
    if arguments and not items and not is_in_pipeline:
        return None
    summary = re.search(r"^NAME\n.*? [-–—]+ (.+)", page, re.MULTILINE)
    title = f"**{page_name}**: {_escape_markdown(summary[1])}" if summary else f"**{page_name}**"
    return "\n\n".join(filter(None, [title, "\n".join(items), f"Source: the local manual page, `man {page_name}`."]))


def _render_page(name: str, env: Environment) -> str:
    if not re.fullmatch(_PAGE_NAME_PATTERN, name):
        return ""
    # At this width each paragraph is one line, and no word is hyphenated.
    page = query_program(["man", "-S", "1:8:6", name], env, env.cwd, MANWIDTH="2000", MANPAGER="cat", MANOPT="")
    page = re.sub(r".\x08|\x1b\[[\d;]*m", "", page).expandtabs()
    return page if "\nNAME\n" in page else ""


def _parse_options(page: str) -> dict[str, _OptionEntry]:
    """Map each option that the rendered `page` documents to its first entry."""
    lines = [(len(line) - len(line.lstrip()), line.strip()) for line in page.splitlines()]
    entries: dict[str, _OptionEntry] = {}
    for index in range(len(lines)):
        if entry := _parse_entry(lines, index):
            spellings = f"{entry.heading.replace('[no-]', '')} {entry.heading.replace('[no-]', 'no-')}"
            for option in re.findall(_OPTION_PATTERN, spellings) or [entry.heading]:
                entries.setdefault(option, entry)
    return entries


def _parse_entry(lines: list[tuple[int, str]], index: int) -> _OptionEntry | None:
    """Parse a heading at `index` of the (indent, text) `lines`, with its description beside it or indented below."""
    indent, line = lines[index]
    line = re.sub(r"^[oO•·] +(-.*):$", r"\1", line)  # an item in a bulleted list of options
    if not re.match(r"-|[a-zA-Z]  ", line):
        return None
    heading, _, description = line.partition("  ")
    indented_text = _find_indented_text(lines[index + 1 : index + 6], indent)
    # A heading that exactly fills the indent is separated from its description by a single space.
    fills_indent = line[_DESCRIPTION_INDENT - 1 : _DESCRIPTION_INDENT] == " "
    if not description and fills_indent and (not indented_text or len(line) > _MAX_HEADING_LENGTH):
        heading, description = line[: _DESCRIPTION_INDENT - 1], line[_DESCRIPTION_INDENT:]
    description = description.strip() or indented_text
    return _OptionEntry(heading, description) if description and len(heading) <= _MAX_HEADING_LENGTH else None


def _find_indented_text(following_lines: list[tuple[int, str]], heading_indent: int) -> str:
    for indent, text in following_lines:
        # Several consecutive headings can share one description.
        if text and (indent != heading_indent or text[0] != "-"):
            return text if heading_indent < indent <= heading_indent + 2 * _DESCRIPTION_INDENT else ""
    return ""


def _describe_arguments(
    arguments: list[str], entries: dict[str, _OptionEntry], *, has_dashless_options: bool
) -> Iterator[str]:
    """Yield a Markdown list item for each option in `arguments`."""
    for argument in arguments:
        option = argument.partition("=")[0]
        if argument == "--":
            return
        if has_dashless_options and argument.isalpha():
            yield from (_format_item(letter, entries.get(letter)) for letter in argument)
        elif not argument.startswith("-") or argument == "-" or (argument[1:].isdigit() and argument not in entries):
            continue
        elif option in entries or option.startswith("--") or option[:2] not in entries:
            yield _format_item(argument, entries.get(option))
        else:
            yield from _describe_cluster(argument, entries)


def _describe_cluster(cluster: str, entries: dict[str, _OptionEntry]) -> Iterator[str]:
    for index, letter in enumerate(cluster[1:], 1):
        entry = entries.get(f"-{letter}")
        if entry and (entry.takes_value or cluster[index + 1 :].isdigit()):
            yield _format_item(f"-{cluster[index:]}", entry)
            return
        yield _format_item(f"-{letter}", entry)


def _format_item(option: str, entry: _OptionEntry | None) -> str:
    if not entry:
        return f"- `{option}`: not in this manual page."
    description = " ".join(entry.description.split())
    if len(description) > _MAX_DESCRIPTION_LENGTH:
        prefix = description[:_MAX_DESCRIPTION_LENGTH]
        sentences, separator, _ = prefix.rpartition(". ")
        description = f"{sentences}." if separator else prefix.rpartition(" ")[0] + " …"
    heading = "" if entry.heading == option else f" (`{entry.heading}`)"
    return f"- `{option}`{heading}: {_escape_markdown(description)}"


def _escape_markdown(text: str) -> str:
    """Replace the backticks that open quotations, and put globs in code spans, since the renderer shows backslashes."""
    return re.sub(r"\S*\*\S*", r"`\g<0>`", text.replace("`", "'"))
