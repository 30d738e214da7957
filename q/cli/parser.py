"""Parses a command line as a command or a question, or rejects it as a mistyped command.

argparse cannot do this: it takes `-l` in `q what does ls -l do` for an option, and `q reset a branch` for an error.
"""

from __future__ import annotations

from q.cli import options
from q.cli.grammar import ASK, COMMANDS, EXPLAIN, EXPLAIN_PHRASES, FLAG, Command
from q.cli.option_parser import consume_options, is_option
from q.cli.options import Argument, ListOption, Option, SwitchOption, TextOption
from q.core.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from q.cli.option_parser import OptionValues
    from q.core.environment import Environment


_QUOTING_HINT = "To ask about it, quote the whole question."
_QUESTION_SWITCHES = {
    flag: option
    for option in (*ASK.options, options.EXPLAIN_OFFLINE)
    if isinstance(option, SwitchOption) and option.may_follow_question
    for flag in option.flags
}
_RESTRICTING_FLAGS = {flag for flag, option in _QUESTION_SWITCHES.items() if option.restricts_request}


class ParsedArguments:
    """A command, its positional `values` (for a question, its words), and the given `options` by name.

    An accessor takes a constant from q.cli.options.
    """

    def __init__(
        self, command: Command, values: list[str], option_values: OptionValues, command_words: list[str] | None = None
    ) -> None:
        self.command = command
        self.values = values
        self.options = option_values
        self.command_words = command_words or []  # the words that named the command, as typed
        self.has_separator = False  # True if `--` came before some of a command's values
        self.notice = ""  # for an ambiguous line: which reading was taken, and how to get the other

    @property
    def requests_json(self) -> bool:
        return self.is_enabled(options.JSON) or self.get_text(options.FORMAT) == "json"

    def has_option(self, *candidates: Option) -> bool:
        """Return True if any option in `candidates` was given."""
        return any(option.name in self.options for option in candidates)

    def has_only_options(self, *allowed_options: Option) -> bool:
        return self.options.keys() <= {option.name for option in allowed_options}

    def is_enabled(self, option: SwitchOption) -> bool:
        return self.get_switch(option) is True

    def is_disabled(self, option: SwitchOption) -> bool:
        return self.get_switch(option) is False

    def get_switch(self, option: SwitchOption) -> bool | None:
        """Return True for `--name`, False for `--no-name`, or None if neither was given."""
        value = self.options.get(option.name)
        return value if isinstance(value, bool) else None

    def get_text(self, option: TextOption) -> str:
        value = self.options.get(option.name)
        return value if isinstance(value, str) else ""

    def get_values(self, option: ListOption) -> list[str]:
        values = self.options.get(option.name)
        return values if isinstance(values, list) else []


def parse_arguments(argv: list[str], env: Environment) -> ParsedArguments:
    option_values: OptionValues = {}
    words = consume_options(argv, ASK, option_values, env)
    if tuple(words[:1]) == ASK.words:
        words = consume_options(words[1:], ASK, option_values, env)
    elif words and words[0] != "--" and (arguments := _parse_command(words, option_values, env)):
        return arguments
    if words[:1] == ["--"]:
        return _parse_question(words[1:], option_values, env)
    if arguments := _parse_quoted_question(words, option_values, env):
        return arguments
    if words and len(words[0].split()) > 1:
        return _parse_question_with_inner_options(words[:1], words[1:], ASK, option_values, env)
    return _parse_question(words, option_values, env)


def find_intended_command(argv: list[str], env: Environment) -> Command:
    """Return the command that `argv` runs, or that it names if it has a usage error. A question gives ASK."""
    try:
        return parse_arguments(argv, env).command
    except UsageError:
        words = argv
    while words and is_option(words[0]):
        option = ASK.options_by_flag.get(words[0])
        words = words[2 if option and option.value else 1 :]
    command, command_words = _find_command(words)
    next_words = words[len(command_words) :][:1]
    return command if command and (command.values or all(map(is_option, next_words))) else ASK


def _parse_quoted_question(words: list[str], option_values: OptionValues, env: Environment) -> ParsedArguments | None:
    """Parse `"QUESTION" OPTIONS...`, or return None if `words` have another form."""
    if not (len(words) > 1 and is_option(words[1]) and _is_complete_question(words[0], env)):
        return None
    option_values = dict(option_values)
    try:
        remaining_words = consume_options(words[1:], ASK, option_values, env)
    except UsageError:
        if words[1].partition("=")[0] in ASK.options_by_flag:
            raise
        return None
    return None if remaining_words else ParsedArguments(ASK, words[:1], option_values)


def _is_complete_question(word: str, env: Environment) -> bool:
    """Return True unless `word` is a program, as in `q ls -l`. Quotes around a single word are not detectable."""
    if len(word.split()) > 1:
        return True
    from q.cli.program_mentions import is_program

    return not is_program(word, env)


def _parse_question(
    words: list[str], option_values: OptionValues, env: Environment, inner_flags: Sequence[str] = ()
) -> ParsedArguments:
    """Take q's switches from the end of `words`. `inner_flags` are switches that were removed from inside them."""
    word_count = _count_question_words(words, env)
    flags = [*inner_flags, *words[word_count:]]
    if offline_flags := [flag for flag in flags if flag in options.EXPLAIN_OFFLINE.flags]:
        raise UsageError(
            f"Nothing was sent: a question has no {offline_flags[0]}.",
            f"For the last failure, run `{env.program_name} explain {offline_flags[0]}` with no words. {_QUOTING_HINT}",
        )
    switch_values = {
        _QUESTION_SWITCHES[flag].name: _QUESTION_SWITCHES[flag].get_flag_value(flag) for flag in reversed(flags)
    }
    arguments = ParsedArguments(ASK, words[:word_count], {**option_values, **switch_values})
    if reported_flags := [flag for flag in flags if flag in inner_flags or flag in _RESTRICTING_FLAGS]:
        arguments.notice = f"Read {' '.join(reported_flags)} as an option, not as part of the question. {_QUOTING_HINT}"
    return arguments


def _count_question_words(words: list[str], env: Environment) -> int:
    """Return how many of `words` precede q's final switches. Those of a command line in the question are words."""
    word_count = len(words)
    while word_count > 1 and words[word_count - 1] in _QUESTION_SWITCHES:
        word_count -= 1
    restricting_indexes = [index for index in range(1, len(words)) if words[index] in _RESTRICTING_FLAGS]
    if earlier_indexes := [index for index in restricting_indexes if index < word_count]:
        _reject_trailing_options(words[earlier_indexes[-1] :], env)
    if word_count < len(words):
        from q.cli.program_mentions import ends_with_command_line

        if ends_with_command_line(words[:word_count], env):
            return next((index for index in restricting_indexes if index >= word_count), len(words))
    return word_count


def _reject_trailing_options(words: list[str], env: Environment) -> None:
    """Reject a question that ends in `words` if all are q's options, as in `q sum up --dry-run -m ID`."""
    try:
        if consume_options(words[1:], ASK, {}, env):
            return
    except UsageError:
        return
    raise _create_misplaced_option_error(words[0])


def _parse_question_with_inner_options(
    first_words: list[str], words: list[str], command: Command, option_values: OptionValues, env: Environment
) -> ParsedArguments:
    """Parse a question whose `first_words` could be followed by options of `command`, as in `explain --json ls -la`."""
    flag_count = next((index for index, word in enumerate(words) if not is_option(word)), len(words))
    flags: list[str] = []
    if 0 < flag_count < len(words):
        from q.cli.program_mentions import follows_option_in_sentence

        is_subject = follows_option_in_sentence(words[flag_count])  # `q explain -n in echo`
        flags = [
            word
            for word in words[:flag_count]
            if word in _RESTRICTING_FLAGS or (not is_subject and word.partition("=")[0] in command.options_by_flag)
        ]
    if misplaced_flags := [flag for flag in flags if flag not in _QUESTION_SWITCHES]:
        raise _create_misplaced_option_error(misplaced_flags[0].partition("=")[0])
    question_words = [*first_words, *(word for word in words[:flag_count] if word not in flags), *words[flag_count:]]
    return _parse_question(question_words, option_values, env, flags)


def _create_misplaced_option_error(flag: str) -> UsageError:
    return UsageError(
        f"Nothing was sent: {flag} could be an option or part of the question.",
        f"Put options before the first word. {_QUOTING_HINT}",
    )


def _parse_command(words: list[str], leading_values: OptionValues, env: Environment) -> ParsedArguments | None:
    """Parse `words` if they start with a command's name, or return None. Raise UsageError for a mistyped command."""
    command, command_words = _find_command(words)
    remaining_words = words[len(command_words) :]
    if command:
        arguments = ParsedArguments(command, [], dict(leading_values), command_words)
        unsupported_options = _list_unsupported_options(command, leading_values)
        try:
            fits_command = _consume_command_arguments(remaining_words, arguments, env)
        except UsageError:
            if not unsupported_options:
                raise
            fits_command = False  # `q -c set -e in bash`
        if fits_command and not unsupported_options:
            return arguments
        if fits_command and not _is_question_despite_fit(arguments):
            from q.cli.usage_errors import create_unsupported_option_error

            raise create_unsupported_option_error(unsupported_options[0], command_words, env)
    from q.cli.usage_errors import reject_mistyped_command

    reject_mistyped_command(words, env)
    if not command:
        return None
    question = _parse_quoted_question(words, leading_values, env) or _parse_question_with_inner_options(
        command_words, remaining_words, command, leading_values, env
    )
    if fits_command and command is FLAG and not question.notice:
        option_flag = unsupported_options[0].flags[0]
        question.notice = f"Read this as a question. To flag the last answer, leave out {option_flag}."
    return question


def _is_question_despite_fit(arguments: ParsedArguments) -> bool:
    """Return True if an option that only a question has decides the reading: `q -f a.py explain`, `q -c flag for X`."""
    if arguments.command is EXPLAIN:
        return arguments.has_option(options.FILE, options.LAST, options.HISTORY)
    return arguments.command is FLAG and len(arguments.values) > 1


def _find_command(words: list[str]) -> tuple[Command | None, list[str]]:
    """Return the command with the longest name that starts `words`, and the words that name it."""
    for phrase in EXPLAIN_PHRASES:
        if " ".join(words[: len(phrase)]).lower().rstrip("?").split() == list(phrase):
            return EXPLAIN, words[: len(phrase)]
    candidates = [command for command in COMMANDS if command.words == tuple(words[: len(command.words)])]
    if candidates:
        command = max(candidates, key=lambda candidate: len(candidate.words))
        return command, list(command.words)
    if len(words) == 2 and words[1] in options.HELP.flags:  # `q config --help`: any subcommand has the group's help
        return next((command for command in COMMANDS if command.words[0] == words[0]), None), words[:1]
    return None, []


def _list_unsupported_options(command: Command, leading_values: OptionValues) -> list[Option]:
    """Return the options before the command's name that `command` has no equivalent of. -n may precede any command."""
    supported_keys = {(option.name, type(option)) for option in (*command.options, options.STDIN)}
    given_options = (option for option in ASK.options if option.name in leading_values)
    return [option for option in given_options if (option.name, type(option)) not in supported_keys]


def _consume_command_arguments(words: list[str], arguments: ParsedArguments, env: Environment) -> bool:
    """Add the values and options in `words` to `arguments`. Return False if they do not fit its command."""
    command, values = arguments.command, arguments.values
    while words:
        if not _continues_free_text(words[0], values, command):
            try:
                words = consume_options(words, command, arguments.options, env)
            except UsageError:
                if values or (command is EXPLAIN and _is_question_about_option(words)):
                    return False  # `q explain ls -la`, `q explain -la in ls`
                raise
        if words[:1] == ["--"]:
            arguments.has_separator = True
            values += words[1:]
            break
        values += words[:1]
        words = words[1:]
    return arguments.is_enabled(options.HELP) or _accepts_values(command, values)


def _is_question_about_option(words: list[str]) -> bool:
    return words[0] not in EXPLAIN.options_by_flag and not all(map(is_option, words))


def _continues_free_text(word: str, values: list[str], command: Command) -> bool:
    """Return True if `word` is text. In free text, as in `q flag it said ls -la`, only declared flags are options."""
    has_text_begun = command.is_variadic and len(values) >= len(command.values)
    return has_text_begun and word.partition("=")[0] not in command.options_by_flag


def _accepts_values(command: Command, values: list[str]) -> bool:
    min_count = sum(not argument.is_optional for argument in command.values)
    max_count = len(values) if command.is_variadic else len(command.values)
    return min_count <= len(values) <= max_count and all(map(Argument.accepts_text, command.values, values))
