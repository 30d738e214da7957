"""A whole command that the failed program suggests in its output. It is taken exactly as printed, or not at all.

Output is untrusted, so few suggestions qualify.
"""

from __future__ import annotations

import os
import re

from q.diagnosis.destructive_commands import classify_command
from q.diagnosis.fixer.failure import Diagnosis, Failure
from q.diagnosis.fixer.known_programs import INTERPRETERS
from q.diagnosis.program_queries import is_executable
from q.shell_integration.shell_parser import SimpleCommand, is_plain

_INTRODUCTION_PATTERN = r"\b(?:run|running|use|try|mean|start by|call|execute|forget to|with|to (?:add|update) it)\b"
_REPLACEMENT_PATTERN = r"\b(?:instead|mean|meant|deprecated|replaced|renamed|removed|no longer)\b"
_PREREQUISITE_PATTERN = r"\b(?:first|before|then|start by|again)\b"
# A command in such a sentence is not a remedy for this failure.
_UNRELATED_PATTERN = (
    r"to see|for more|more info|for (?:usage|details|help|a list)|to (?:list|view|show|debug|skip|ignore|undo|abort)"
    r"|usage:|examples?:|(?:not|n't|never) (?:run|use|call)"
    r"|(?:fail\w*|error|unable|while|when) (?:to )?(?:run|execut|call)"
    r"|if you (?:want|wish|would|really|are sure)"
)
_UNRELATED_LINE_PREFIXES = (
    "(use",
    "or:",
    "usage",
    "remote:",
    "warning",
    "npm notice",
    "npm warn",
    "[notice]",
    "> ",
    "$ ",
)
_PROSE_WORDS = {
    *("a", "an", "the", "with", "without", "again", "on", "in", "as", "for", "if", "or", "from", "is", "was", "has"),
    *("when", "by", "of", "at", "using", "it", "this", "that", "your", "here", "failed", "command", "version"),
}
# Commands that prepare a project, and that are accepted from any program.
_SETUP_COMMAND_PATTERN = (
    r"\./(?:(?:scripts?|bin)/)?(?:configure|autogen|bootstrap|setup)(?:\.sh)?"
    r"|(?:npm|pnpm|yarn|bundle|composer|poetry) install"
    r"|npm ci|uv sync|pip3? install -r requirements[\w-]*\.txt|git submodule (?:init|update(?: --init| --recursive)+)"
    r"|git lfs (?:install|pull)|go mod (?:tidy|download|vendor)|terraform init|(?:make|npm run) [\w:-]+"
)
# These programs print third-party text, or take code as arguments.
_UNTRUSTED_PROGRAMS = {
    *("cat", "grep", "echo", "printf", "curl", "wget", "ssh", "head", "tail", "less", "sed", "awk", "find", "npx"),
}
_CLOSING_QUOTES = {"'": "'", '"': '"', "`": "`'", "‘": "’"}
_MAX_SUGGESTION_LENGTH = 300
_HELP_ARGUMENTS = {
    "help",
    "--help",
    "-h",
    "-help",
    "--usage",
    "--list",
    "--manual",
    "--explain",
    "list",
    "--version",
    "search",
}
# Options that force an operation, abandon work in progress, or make the program run another.
_UNSAFE_LONG_OPTIONS = (
    *("--force", "--yes", "--hard", "--no-verify", "--insecure", "--break-system", "--allow", "--abort", "--skip"),
    *("--quit", "--eval", "--exec", "--upload-pack", "--receive-pack", "--config", "--script-shell"),
)
_UNSAFE_SHORT_OPTIONS = set("fFDycex")
_UNSAFE_SUBCOMMANDS = {
    *("exec", "x", "dlx", "eval", "config", "foreach", "rm", "remove", "delete", "uninstall", "publish", "clean"),
}


def diagnose_command(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    if command.program_name in _UNTRUSTED_PROGRAMS or not failure.statuses:
        return None
    invocation_length = _get_invocation_length(command)
    suggestions = _extract_suggestions(failure.output, command, invocation_length) if invocation_length else {}
    # Only the user can choose between several suggestions.
    if len(suggestions) != 1:
        return None
    [(suggestion, context)] = suggestions.items()
    suggested_words, typed_words = suggestion.split(), [word.text for word in command.words]
    is_own_command = suggested_words[:invocation_length] == typed_words[:invocation_length]
    is_repeated = any(
        suggested_words == [word.text for word in other.words[: len(suggested_words)]] for other in failure.commands
    )
    if is_repeated or not _is_safe(failure, command, suggestion, is_own_command):
        return None
    cause, arguments = f"{command.program_name} suggests: {suggestion}", typed_words[invocation_length:]
    has_same_subcommand = bool(arguments) and suggested_words[invocation_length:][:1] == arguments[:1]
    is_extension = has_same_subcommand and set(arguments) <= set(suggested_words)
    is_rewording = _is_rewording(arguments, suggested_words[invocation_length:], context)
    is_replacement = is_own_command and (is_extension or is_rewording or re.search(_REPLACEMENT_PATTERN, context))
    is_explicit_prerequisite = re.search(_PREREQUISITE_PATTERN, context) and not is_extension
    if command.program_name == "git" and not (has_same_subcommand or is_explicit_prerequisite):
        return None
    if is_explicit_prerequisite or not is_replacement:
        return failure.prepend_command(cause, command, suggestion)
    # A replacement that drops one of the user's operands, or an option such as --dry-run, means something else.
    dropped_arguments = {argument.replace("--save-", "--") for argument in arguments[1:]} - set(suggested_words)
    if dropped_arguments - {"--save"}:
        return None
    return failure.guess_replacement(cause, command.words[0].start, command.words[-1].end, suggestion)


def _is_rewording(arguments: list[str], suggested_arguments: list[str], context: str) -> bool:
    """Return True if the suggestion applies another verb to the same operands: `upgrade jq` for `update jq`."""
    if len(arguments) < 2 or arguments[1:] != suggested_arguments[1:]:
        return False
    return arguments[0] in suggested_arguments[0] or re.search(r"\b(?:use|try)\b", context) is not None


def _get_invocation_length(command: SimpleCommand) -> int:
    """Return how many words name the program: two for an interpreter and its script, or 0 for inline code."""
    if command.program_family not in INTERPRETERS:
        return 1
    if command.argument_texts[:1] == ["-m"]:
        return 3 if command.operand_words else 0
    return 2 if command.argument_texts and command.path_exists(command.argument_texts[0]) else 0


def _extract_suggestions(output: str, command: SimpleCommand, invocation_length: int) -> dict[str, str]:
    """Map each command that `output` suggests, except help commands, to the text around it in lowercase."""
    invocation = " ".join(word.text for word in command.words[:invocation_length])
    # A script usually prints its name without the directory or the interpreter that the user typed.
    script_name = re.escape(os.path.basename(command.words[invocation_length - 1].text))
    own_pattern = rf"(?:{re.escape(invocation)}|(?:python3? (?:-m )?|node |\./)?{script_name})(?= )"
    pattern = re.compile(rf"(?<![\w./-])(?:({own_pattern})|{_SETUP_COMMAND_PATTERN})")
    suggestions: dict[str, str] = {}
    previous_line = ""
    for raw_line in output.splitlines():
        line = raw_line.lstrip("│╷╵").removeprefix("hint:").removeprefix("npm error").rstrip(" │")
        for match in pattern.finditer(line) if not line.lstrip().lower().startswith(_UNRELATED_LINE_PREFIXES) else ():
            text = _delimit_suggestion(line, match.start(), previous_line)
            help_arguments = _HELP_ARGUMENTS - {"list"} if " instead" in line else _HELP_ARGUMENTS
            if text and help_arguments.isdisjoint(text.split()[: invocation_length + 2]):
                suggestion = invocation + text[len(match[1]) :] if match[1] else text
                suggestions[suggestion] = f"{previous_line} {line}".lower()
                if len(suggestions) > 1:
                    return suggestions
        previous_line = line if line.strip() else previous_line
    return suggestions


def _delimit_suggestion(line: str, offset: int, previous_line: str) -> str | None:
    """Return the command at `offset` of `line`, if the text before it introduces it as advice and it is not prose."""
    lead, text = line[max(offset - _MAX_SUGGESTION_LENGTH, 0) : offset], line[offset : offset + _MAX_SUGGESTION_LENGTH]
    is_on_own_line = not lead.strip(" \t'\"`")
    introduction = (previous_line[-_MAX_SUGGESTION_LENGTH:] if is_on_own_line else lead).rpartition(". ")[2].lower()
    if not re.search(_INTRODUCTION_PATTERN, introduction):
        return None
    if re.search(_UNRELATED_PATTERN, f"{introduction} {text.partition('. ')[0].lower()}"):
        return None
    if closing_quotes := _CLOSING_QUOTES.get(lead[-1:]):
        end = next((index for index, char in enumerate(text) if char in closing_quotes), None)
        return text[:end] if end else None
    if not (lead if is_on_own_line else re.search(r"(?i)\b(?:run|use|try|running):? +$", lead)):
        return None
    text = re.split(r" +#| (?:first|before|instead|to|and)\b|[.,] |\.?\s*$", text)[0]
    return text if _PROSE_WORDS.isdisjoint(text.split()) and " " in text.replace("./", " ") else None


def _is_safe(failure: Failure, command: SimpleCommand, suggestion: str, is_own_command: bool) -> bool:
    words = suggestion.split()
    if not all(map(is_plain, words)) or "..." in suggestion.replace("./...", ""):
        return False
    if any(word.isupper() and len(word) > 2 and word not in command.argument_texts for word in words):  # a placeholder
        return False
    if _has_unsafe_argument(words):
        return False
    if words[0].startswith("./") and not is_executable(command.resolve_path(words[0])):
        return False
    if is_own_command and _may_run_foreign_code(command, suggestion):
        return False
    if not is_own_command and not re.fullmatch(_SETUP_COMMAND_PATTERN, suggestion):
        return False
    return not any(map(classify_command, failure.parse_line(suggestion)))


def _has_unsafe_argument(words: list[str]) -> bool:
    short_options = "".join(word for word in words if word[0] == "-" and word[:2] != "--")
    return (
        any(word.startswith(_UNSAFE_LONG_OPTIONS) for word in words)
        or not _UNSAFE_SHORT_OPTIONS.isdisjoint(short_options)
        or not _UNSAFE_SUBCOMMANDS.isdisjoint(words[1:3])
    )


def _may_run_foreign_code(command: SimpleCommand, suggestion: str) -> bool:
    words = suggestion.split()
    # Except in these package managers, `run` starts an arbitrary image or program.
    if "run" in words[1:3] and command.program_name not in ("npm", "pnpm", "yarn"):
        return True
    # A URL or host.name:path fetches from an arbitrary server, and VAR=x changes what make runs.
    if re.search(r"://|@|\.\w+:", suggestion) or any("=" in word and word[0] != "-" for word in words):
        return True
    # A package that the user did not name is untrusted.
    return words[1:2] in (["install"], ["add"], ["i"]) and not set(words[2:]) <= {*command.argument_texts, "--dev"}
