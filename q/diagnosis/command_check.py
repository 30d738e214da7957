"""Check a model's command against this machine, without running anything. A doubtful case gets no warning."""

from __future__ import annotations

import os
import re

from q.diagnosis.files import read_file_prefix
from q.diagnosis.manual_sources import read_manual_source
from q.diagnosis.program_queries import SHELL_BUILTINS, find_executable
from q.shell_integration.shell_parser import SimpleCommand, Word, is_plain, parse_command_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator

    from q.core.environment import Environment

_MAX_LINE_LENGTH = 20_000
_MAX_COMMANDS = 50
_MAX_NESTING_DEPTH = 4
_MAX_EXECUTABLE_BYTES = 16_000_000
_MIN_DOCUMENTED_OPTIONS = 3  # a page with fewer is a stub, or refers to another page
_OTHER_SHELL_WORDS = """
    always bye caller chdir compadd compinit compopt coproc disable do elif else emulate end float foreach functions
    getln if in integer limit logout print pushln r repeat sched suspend then ttyctl unfunction unhash unlimit until
    vared where while zcompile zformat zle zmodload zmv zparseopts zstat zstyle
""".split()  # noqa: SIM905
_ROOT_DIRECTORIES = ("/usr/local/sbin", "/usr/sbin", "/sbin")  # on the PATH that sudo sets
# After one of these programs or arguments, a later command may find a program that is missing now.
_PROVIDING_PROGRAMS = {
    *("source", ".", "eval", "alias", "autoload", "make", "ninja", "ln", "install", "cp", "mv", "chmod", "tar"),
    *("unzip", "sh", "bash", "zsh", "nvm", "module", "corepack", "rustup", "dpkg", "rpm", "pacman", "yay", "paru"),
    *("emerge", "nix-env", "xbps-install", "workon", "command", "which", "type", "hash", "whence"),
}
_PROVIDING_ARGUMENTS = {"install", "reinstall", "add", "i", "in", "activate", "use", "enable", "link", "build", "sync"}
_PROGRAMS_CREATING_NO_FILES = {"cd", "pushd", "echo", "ls", "cat", "grep", "export", "pwd", "test", "["}
# Every argument of these programs that starts with a dash is their own option. Other programs may pass what follows
# their first operand to a subcommand or a script.
_PROGRAMS_WITH_TRAILING_OPTIONS = """
    base64 cat chown cmp comm cp curl cut date df diff du file find free grep gzip head join jq ln ls mkdir mv nl paste
    readlink realpath rm rsync sed sha256sum shuf sort split stat tac tail tar tee touch tr tree uniq wc wget xz
""".split()  # noqa: SIM905
# The arguments of these are modes, signals, expressions, or options that their page does not list.
_PROGRAMS_WITH_OPEN_OPTIONS = """
    c++ cc chattr chmod clang clang++ cpp expr g++ gcc gfortran java javac killall ld llc mkfs mvn node opt pkill ps seq
    stty zsh
""".split()  # noqa: SIM905
_GIT_SHARED_PAGES = ("git-log", "git-diff", "git-fetch", "git-merge")  # other subcommands accept their options too
_OPTION_LIST_ENDS = ("--", "-exec", "-execdir", "-ok", "-okdir", "--args")


def check_against_system(command: str, env: Environment, known_names: Collection[str] = ()) -> list[str]:
    """Return a warning for each program in `command` that is not installed and each option that its manual lacks.

    `known_names` are the aliases and functions of the user's shell.
    """
    if len(command) > _MAX_LINE_LENGTH or "\0" in command:
        return []
    defined_functions = re.findall(r"(?<![\w:.-])([\w:.-]+) ?\(\)", command) + re.findall(r"function +(\S+)", command)
    shell_names = {*SHELL_BUILTINS, *_OTHER_SHELL_WORDS, *known_names, *defined_functions}
    commands = list(_list_commands(command, env.cwd, env, 0))[:_MAX_COMMANDS]
    warnings: list[str] = []
    for index, simple_command in enumerate(commands):
        if any(word.text.startswith(("PATH=", "path=", "path+=")) for word in _list_words(simple_command)):
            break
        for invocation in (simple_command.wrapper_command, simple_command):
            if invocation.words and invocation.words[0].text not in shell_names:
                warnings += _check_invocation(invocation, simple_command, commands[:index], env)
    return list(dict.fromkeys(warnings))


def _list_words(command: SimpleCommand) -> list[Word]:
    return [*command.prefix, *command.words, *(target for _, target in command.redirects)]


def _list_commands(line: str, directory: str, env: Environment, depth: int) -> Iterator[SimpleCommand]:
    """Yield the commands of `line` in execution order, including those inside `$(...)`."""
    # The parser takes array elements, glob qualifiers and case patterns for commands.
    pattern = r"(?<=[^\s$<>(;&|])\([^()]*\)|\bfor(?:each)? \w+ \([^()]*\)|(?:\bin\s|;;|;&)[^();]*\(?[^();]*\)"
    excluded_spans = [range(*match.span()) for match in re.finditer(pattern, line)] if ")" in line else []
    for command in parse_command_line(line, directory, env.variables):
        if command.preceding_operator == ")" or any(command.start in span for span in excluded_spans):
            continue
        for word in _list_words(command) if depth < _MAX_NESTING_DEPTH else ():
            for nested_line in word.nested:
                yield from _list_commands(nested_line, command.directory, env, depth + 1)
        yield command


def _check_invocation(
    invocation: SimpleCommand, command: SimpleCommand, earlier_commands: list[SimpleCommand], env: Environment
) -> list[str]:
    """Check `invocation`, which is either `command` or its wrapper."""
    word = invocation.words[0]
    name, wrappers = word.text, {prefix_word.text for prefix_word in command.prefix if prefix_word is not word}
    is_name = is_plain(name) and not word.dynamic and "$" not in word.raw and "=" not in name and name[0] not in "-%"
    # After a wrapper's long option, the parser may take that option's value for the program.
    is_uncertain = invocation is command and any(
        argument in ("busybox", "parallel", "ionice") or re.fullmatch(r"--[\w-]+", argument) for argument in wrappers
    )
    if not is_name or name.isdigit() or is_uncertain:
        return []
    if "/" in name:
        may_be_created = any(
            earlier.redirects or earlier.program_name not in _PROGRAMS_CREATING_NO_FILES for earlier in earlier_commands
        )
        return [] if may_be_created or command.path_exists(name) else [f"{name} does not exist."]
    directories = [*env.search_path.split(":"), *(_ROOT_DIRECTORIES if wrappers & {"sudo", "doas"} else ())]
    if executable := find_executable(name, directories):
        return _check_options(invocation, executable) if invocation is command else []
    return [] if any(map(_may_provide_programs, earlier_commands)) else [f"{name} is not installed, or not on PATH."]


def _may_provide_programs(command: SimpleCommand) -> bool:
    """Return True if `command` may install or define a program, or tests whether one is installed."""
    is_script = bool(command.words) and "/" in command.words[0].text
    return (
        is_script
        or command.program_name in _PROVIDING_PROGRAMS
        or not _PROVIDING_ARGUMENTS.isdisjoint(command.argument_texts)
    )


def _check_options(command: SimpleCommand, executable: str) -> list[str]:
    program, words = command.program_name, command.words[1:]
    if program in _PROGRAMS_WITH_OPEN_OPTIONS or not any(word.raw[0] == "-" for word in words):
        return []
    # A shell script such as zgrep passes its options to another program.
    if command.argument_texts in (["-h"], ["-V"]) or read_file_prefix(executable, 80).partition(b"\n")[0].endswith(
        b"sh"
    ):
        return []
    # A page under another prefix may describe another version: GNU sed from Homebrew has macOS's page too.
    prefixes = (os.path.dirname(os.path.dirname(path)) for path in (os.path.realpath(executable), executable))
    manual_directories = ["/usr/share/man" if prefix == "/" else f"{prefix}/share/man" for prefix in prefixes]
    page_name = program
    shared_pages: tuple[str, ...] = ()
    if program == "git" and words[0].text.replace("-", "").isalpha() and words[0].text[0] != "-":
        page_name, shared_pages = f"git-{words[0].text}", _GIT_SHARED_PAGES
        words = [word for word in words if word.raw.startswith("--")] if _has_own_git_options(words[0].text) else []
    page = read_manual_source(manual_directories, page_name)
    if len(set(re.findall(r"(?m)^(?:\.\w+ \"?)?(--?\w+)", page))) < _MIN_DOCUMENTED_OPTIONS:
        return []
    has_trailing_options = program in _PROGRAMS_WITH_TRAILING_OPTIONS
    return [
        f"The manual page for {page_name} on this machine has no option {option}."
        for option in _list_undocumented_options(words, page, has_trailing_options or bool(shared_pages))
        if not any(option in read_manual_source(manual_directories, name) for name in shared_pages)
        and not _is_in_executable(option, executable)
    ]


def _has_own_git_options(subcommand: str) -> bool:
    return subcommand not in ("bisect", "submodule", "for-each-repo", "rev-parse", "send-email", "svn", "lfs")


def _list_undocumented_options(words: list[Word], page: str, has_trailing_options: bool) -> Iterator[str]:
    previous_argument = ""
    for word in words:
        argument, option = word.text, word.text.partition("=")[0]
        if argument in _OPTION_LIST_ENDS or not (argument.startswith("-") or has_trailing_options):
            return
        is_option = word.raw.startswith(option) and re.fullmatch(r"--?[a-zA-Z][\w-]*", option)
        if is_option and option.startswith("--"):
            name = option[2:].removeprefix("no-")
            is_documented = name in ("help", "version") or any(f"{lead}{name}" in page for lead in ("--", "]", "no-"))
            if not is_documented and previous_argument not in ("-e", "--regexp"):
                yield option
        elif is_option and not _may_take_value(previous_argument, page):
            yield from _list_undocumented_letters(option, page)
        previous_argument = argument


def _list_undocumented_letters(cluster: str, page: str) -> Iterator[str]:
    """Yield the first short option of `cluster` that `page` lacks, unless `cluster` is one option, such as -name."""
    if len(cluster) > 2 and cluster in page:
        return
    for letter in cluster[1:]:
        option = f"-{letter}"
        if not letter.isalpha():
            return
        # BSD pages list letters only in a cluster in the synopsis.
        if not re.search(rf"(?<![\w-])-{letter}(?![a-z]{{2}})|(?:\[|Op )-\w*{letter}", page):
            yield cluster if len(cluster) > 4 else option
            return
        if _may_take_value(option, page):
            return


def _may_take_value(argument: str, page: str) -> bool:
    """Return True unless `argument` is no option, or `page` has a heading for it that shows no value."""
    if not argument.startswith("-") or "=" in argument:
        return False
    option = argument if argument in page or argument.startswith("--") else f"-{argument[-1]}"
    heading_pattern = rf'(?m)^(?:\.\w+ "?)?(?:-\w, )?{re.escape(option)}(?:,? "?(?:, )?"? ?--?[\w-]+)*"?$'
    return re.search(heading_pattern, page) is None


def _is_in_executable(option: str, executable: str) -> bool:
    """Return True if the program contains the long `option`'s name, and so may accept it without documenting it."""
    if not option.startswith("--"):
        return False
    content, name = read_file_prefix(executable, _MAX_EXECUTABLE_BYTES), option[2:].removeprefix("no-").encode()
    return b"--" + name in content or b"\0" + name + b"\0" in content
