"""A program's options and subcommands, from its manual page, its help text and its completion files.

The functions that yield one set per source read each source only when the caller asks for it.
"""

from __future__ import annotations

import os
import re
import sys

from q.diagnosis.files import read_file_prefix, read_text_file
from q.diagnosis.fixer.known_programs import INTERPRETERS
from q.diagnosis.fixer.printed_choices import NAME_PATTERN, extract_choices
from q.diagnosis.fixer.subcommand_table import get_known_names
from q.diagnosis.manual_sources import read_manual_source
from q.diagnosis.program_queries import find_executable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from q.diagnosis.fixer.failure import Failure
    from q.shell_integration.shell_parser import SimpleCommand, Word

# Programs whose long options start with one dash.
SINGLE_DASH_PROGRAMS = {
    *("find", "java", "javac", "go", "openssl", "ffmpeg", "ffprobe", "sqlite3", "terraform", "ip", "convert"),
}
# Only the programs in the next two constants are ever run for their help. These are also run with subcommands.
_NESTED_HELP_PROGRAMS = {
    *("docker", "podman", "cargo", "rustup", "npm", "pip", "pip3", "uv", "ruff", "kubectl", "helm", "go", "openssl"),
    *("conda", "mamba", "micromamba", "poetry", "terraform"),
}
_TOP_LEVEL_HELP_PROGRAMS = """
    apt apt-cache apt-get apt-mark base64 bash black cat chmod chown clang cmake cp ctest curl cut date df diff dnf dpkg
    du fd find g++ gcc gdb gpg grep gzip head java javac journalctl jq ln ls make mkdir mv mypy ninja node psql pytest
    python python3 rg rsync rustc sed sort stat systemctl tail tar touch tr uname uniq unzip wc wget xargs xz zip zstd
""".split()  # noqa: SIM905
PROGRAMS_WITH_SUBCOMMANDS = {
    *_NESTED_HELP_PROGRAMS,
    *("git", "apt", "apt-get", "apt-cache", "apt-mark", "systemctl", "dnf", "ip", "tmux", "pnpm", "yarn"),
}
_ZSH_COMPLETION_DIRECTORIES = (
    *("site-functions", "vendor-completions"),
    *(f"functions/Completion/{group}" for group in ("Unix", "Linux", "Debian", "Redhat", "X")),
)


def get_command_path(command: SimpleCommand) -> list[str]:
    """Return the program of `command`, followed by the operands that could be subcommands."""
    names = [command.program_name, *(word.text for word in command.operand_words[:2])]
    if command.program_name == "tmux" and command.argument_texts[:1] in (["-S"], ["-L"]):
        del names[1:2]
    if command.program_name.startswith("python") and command.argument_texts[:1] == ["-m"]:
        names = [word.text for word in command.operand_words[:3]] or names
    for index, name in enumerate(names[1:], 1):
        if not name.replace("-", "").isalpha():
            return names[:index]
    return names


def extract_options(text: str) -> set[str]:
    options = set(re.findall(r"(?<![\w-])--?[a-zA-Z0-9][\w+-]*", text.replace("--[no-]", "--")))
    if "[no-]" in text:
        options.update(f"--no-{name}" for name in re.findall(r"--\[no-\]([\w-]+)", text))
    return options


def read_option_sets(failure: Failure, command_path: list[str]) -> Iterator[set[str]]:
    """Yield the options in the manual page, then in the help text, then in the completion files."""
    pages = (_read_manual_page(failure, command_path[:length]) for length in range(len(command_path), 0, -1))
    yield extract_options(next(filter(None, pages), ""))
    yield extract_options(_query_help(failure, command_path))
    yield extract_options(_read_completion_files(failure, command_path[0]))
    yield {name for name in get_known_names(command_path[:1]) if name.startswith("-")}


def is_documented_option(failure: Failure, command_path: list[str], argument: str) -> bool:
    """Return True if `argument` is a documented option, or a cluster of documented short options."""
    name = argument.partition("=")[0]
    letters = name[1:].rstrip("0123456789")
    short_options = {f"-{letter}" for letter in letters}
    options = next(filter(None, read_option_sets(failure, command_path)), set())
    return name in options or (0 < len(short_options) == len(letters) < 5 and short_options <= options)


def read_subcommand_sets(failure: Failure, command_path: list[str]) -> Iterator[set[str]]:
    """Yield the subcommands in q's table, then in the manual page, then in the help text."""
    if known_names := get_known_names(command_path):
        yield known_names
    if command_path == ["git"]:
        yield set(failure.query_program("git", "--list-cmds=main,others,alias").split())
        return
    if command_path[0] not in _NESTED_HELP_PROGRAMS:
        page = _read_manual_page(failure, command_path)
        heading_pattern = r'(?m)^\.(?:TP.*\n(?:\.B[IR]? )?|IP "?|It (?:Xo )?(?:Ic|Cm) |PP\n(?=.*\n\.RS))'
        synopsis_pattern = rf"(?m)^(?:\.B |\.SS .)?{re.escape(' '.join(command_path))} "
        yield {
            *re.findall(f"{heading_pattern}({NAME_PATTERN})", page),
            *re.findall(f"{synopsis_pattern}({NAME_PATTERN})", page),
        }
    is_verified = _verify_command_path(failure, command_path) == command_path
    yield _query_subcommands(failure, command_path) if is_verified else set()


def read_documented_words(failure: Failure, command_path: list[str]) -> set[str]:
    """Return every word of the manual page and completion files. The set suits only the lowest-cost typos."""
    text = _read_manual_page(failure, command_path) + _read_completion_files(failure, command_path[0])
    return set(re.findall(NAME_PATTERN, text))


def accepts_subcommand(failure: Failure, command: SimpleCommand, program: str, name: str) -> bool:
    """Return True if `name` is a subcommand of a well-known `program`, or a make target where `command` runs."""
    if program == "make":
        from q.diagnosis.fixer.project_files import read_make_targets

        return name in read_make_targets(command.directory)
    return (
        program in PROGRAMS_WITH_SUBCOMMANDS
        and name[:1].isalpha()
        and any(name in subcommands for subcommands in read_subcommand_sets(failure, [program]))
    )


def has_completion_file(failure: Failure, program: str) -> bool:
    return any(map(os.path.isfile, _list_completion_paths(failure, program)))


def find_script_path(failure: Failure, command: SimpleCommand, word: Word) -> str | None:
    """Return the path of the script that receives `word`. Its source lists its options, so it need not be run."""
    first_operand = next(iter(command.operand_words), word)
    if command.argument_texts[:1] == ["-m"] and first_operand.text.partition(".")[0] in sys.stdlib_module_names:
        module = os.path.join(os.path.dirname(os.__file__), *first_operand.text.split("."))
        return next(filter(os.path.isfile, (f"{module}.py", f"{module}/main.py", f"{module}/__init__.py")), None)
    if command.program_family in INTERPRETERS and first_operand.start < word.start:
        return first_operand.text if command.path_exists(first_operand.text) else None
    program = command.words[0].text
    path = command.resolve_path(program) if "/" in program else find_executable(program, failure.search_path)
    return path if path and read_file_prefix(path, 2) == b"#!" else None


def _query_help(failure: Failure, command_path: list[str]) -> str:
    program, *subcommands = _verify_command_path(failure, command_path)
    if program in ("go", "openssl"):
        return failure.query_program(program, "help", *subcommands)
    is_allowed = program in _NESTED_HELP_PROGRAMS or program in _TOP_LEVEL_HELP_PROGRAMS
    return failure.query_program(program, *subcommands, "--help") if is_allowed else ""


def _verify_command_path(failure: Failure, command_path: list[str]) -> list[str]:
    """Return the prefix of `command_path` that the program's help lists, so that no user input is passed to it."""
    verified_path = command_path[:1]
    for name in command_path[1:] if command_path[0] in _NESTED_HELP_PROGRAMS else ():
        if name not in _query_subcommands(failure, verified_path):
            break
        verified_path.append(name)
        if name in ("run", "exec", "run-script", "test", "start"):
            break
    return verified_path


def _query_subcommands(failure: Failure, command_path: list[str]) -> set[str]:
    help_text = _query_help(failure, command_path)
    if command_path[0] == "openssl":
        return set(help_text.split()) if len(command_path) == 1 else set()
    names = extract_choices(help_text, command_path)
    # Docker's help omits the alias `list`.
    return names | {"list"} if command_path[0] in ("docker", "podman") and "ls" in names else names


def _list_share_directories(failure: Failure) -> list[str]:
    beside_path_entries = (os.path.join(os.path.dirname(directory), "share") for directory in failure.search_path)
    return list(dict.fromkeys([*beside_path_entries, "/usr/local/share", "/usr/share"]))


def _read_manual_page(failure: Failure, command_path: list[str]) -> str:
    manual_directories = [
        *filter(None, failure.env.get_variable("MANPATH").split(":")),
        *(f"{directory}/man" for directory in _list_share_directories(failure)),
    ]
    return read_manual_source(manual_directories, "-".join(command_path))


def _list_completion_paths(failure: Failure, program: str) -> Iterator[str]:
    for share_directory in filter(os.path.isdir, _list_share_directories(failure)):
        yield from (f"{share_directory}/bash-completion/completions/{name}" for name in (program, f"_{program}"))
        yield from (f"{share_directory}/zsh/{directory}/_{program}" for directory in _ZSH_COMPLETION_DIRECTORIES)


def _read_completion_files(failure: Failure, program: str) -> str:
    return "\n".join(map(read_text_file, _list_completion_paths(failure, program)))
