"""Find the commands that another command runs: `sh -c`, `ssh`, `npx`, `find -exec`, `docker exec` and the like.

The shell parser has already moved plain wrappers such as sudo and xargs into the command's prefix.
"""

from __future__ import annotations

import os

from q.diagnosis.destructive_commands.catalog import INERT_PROGRAMS, INTERPRETERS, SHELLS, split_names
from q.diagnosis.destructive_commands.signatures import has_signatures
from q.shell_integration.shell_parser import SimpleCommand, quote_word

InnerLine = tuple[str, str]  # a command line and its working directory, which is "" if unknown or remote

# The first operand of these programs is the program to run.
_PACKAGE_RUNNERS = split_names("npx pnpx bunx uvx shx")
# These programs run a command that follows their own options and operands.
_COMMAND_RUNNERS = split_names("""
    ansible bwrap caffeinate chronic chroot chrt cross-env dotenv entr fakeroot firejail flock gosu hyperfine nsenter
    pdsh pkexec proxychains pssh run0 runuser screen sshpass strace su systemd-run taskset tmux unshare watchexec
""")
_RUN_SUBCOMMANDS = split_names("exec run dlx x ssh shell foreach")
_TEXT_SUBCOMMANDS = split_names("create add install search help get describe logs")
_OTHER_KNOWN_PROGRAMS = split_names("""
    aws az cp curl dd gcloud git mariadb mongo mongosh mv mysql npm psql sqlite3 ssh sudo env tee wget xargs
""")
# A container or image is often named after the program in it.
_IMAGE_NAMES = split_names("mysql mariadb mongo node python ruby php rails flask")
_FIND_EXEC_OPTIONS = ("-exec", "-execdir", "-ok", "-okdir", "-x", "-X", "--exec", "--exec-batch")
_SSH_VALUE_OPTIONS = "BbcDEeFIiJLlmOopQRSWw"


def split_runner(command: SimpleCommand) -> tuple[SimpleCommand | None, list[InnerLine]]:
    """Return the part of `command` that has effects of its own, if any, and the command lines that it runs."""
    program, arguments, cwd = command.program_name, command.argument_texts, command.directory
    if command.prefix and " " in command.words[0].text:  # watch 'rm x'
        return None, [(command.words[0].text, cwd)]
    if program == "eval":
        return None, [(" ".join(arguments), cwd)]
    if program == "ssh":
        return None, [(" ".join(_skip_ssh_destination(arguments)), "")]
    if program in SHELLS and command.has_argument("c"):
        scripts = [word.text for word in command.operand_words if word.text != "pipefail"]
        return None, [(script, cwd) for script in scripts[:1]]
    if program in ("find", "fd", "fdfind"):
        return command, [(line, cwd) for line in _list_exec_actions(arguments)]
    if (start := _find_script_start(command)) is not None:
        name, *script_arguments = arguments[start:]
        return None, [(_join_arguments([name[0] + name[1:].partition("@")[0], *script_arguments]), cwd)]
    return _split_at_known_program(command)


def _join_arguments(arguments: list[str]) -> str:
    return " ".join(map(quote_word, arguments))


def _skip_ssh_destination(arguments: list[str]) -> list[str]:
    index, has_destination = 0, False
    while index < len(arguments) and (arguments[index].startswith("-") or not has_destination):
        argument = arguments[index]
        has_destination = has_destination or not argument.startswith("-")
        takes_value = argument[:1] == "-" and argument[1:].isalpha() and argument[-1] in _SSH_VALUE_OPTIONS
        index += 2 if takes_value else 1
    return arguments[index:]


def _list_exec_actions(arguments: list[str]) -> list[str]:
    actions: list[list[str]] = []
    is_in_action = False
    for argument in arguments:
        if not is_in_action and argument in _FIND_EXEC_OPTIONS:
            actions.append([])
            is_in_action = True
        elif argument in (";", "+"):
            is_in_action = False
        elif is_in_action:
            actions[-1].append(argument)
    return list(map(_join_arguments, actions))


def _find_script_start(command: SimpleCommand) -> int | None:
    """Return the index of the argument that names the package, module or script that `command` runs."""
    arguments = command.argument_texts
    is_interpreter = command.program_family in INTERPRETERS - {"bun", "deno"} or command.program_name in SHELLS
    if command.program_name not in _PACKAGE_RUNNERS and not is_interpreter:
        return None
    for index, argument in enumerate(arguments):
        if argument.startswith("-"):
            if is_interpreter and argument not in ("-m", "-u", "-x"):  # the option may be followed by code
                return None
        elif argument and arguments[index - 1 : index] not in (["-p"], ["--package"], ["--from"], ["--with"]):
            return index
    return None


def _is_known_program(name: str) -> bool:
    name = os.path.basename(name)
    kinds = (INERT_PROGRAMS, SHELLS, _PACKAGE_RUNNERS, _OTHER_KNOWN_PROGRAMS)
    return has_signatures(name) or name.rstrip("0123456789.") in INTERPRETERS or any(name in kind for kind in kinds)


def _find_runner_end(command: SimpleCommand) -> int | None:
    """Return the index of the first argument that could start an inner command, or None if `command` runs none."""
    if command.program_name in _COMMAND_RUNNERS:
        return 0
    arguments = command.argument_texts
    for index, argument in enumerate(arguments):
        if argument in _TEXT_SUBCOMMANDS:
            break
        if argument == "--" and not _is_known_program(command.program_name):
            return index + 1
        if argument in _RUN_SUBCOMMANDS:
            has_separator = command.program_name in ("kubectl", "oc") and "--" in arguments
            return (arguments.index("--") if has_separator else index) + 1
    return None


def _split_at_known_program(command: SimpleCommand) -> tuple[SimpleCommand, list[InnerLine]]:
    """Runners differ in their options, so the inner command is taken to start at the first well-known program."""
    arguments = command.argument_texts
    runner_end = _find_runner_end(command)
    for index in range(len(arguments) if runner_end is None else runner_end, len(arguments)):
        text = arguments[index].partition("=")[2] if arguments[index].startswith("--") else arguments[index]
        next_argument = "".join(arguments[index + 1 : index + 2])
        is_container_name = text in _IMAGE_NAMES and _is_known_program(next_argument) and "." not in next_argument
        is_option_value = index > 0 and arguments[index - 1] in ("-n", "-u", "-w", "-m", "-s", "--name", "--user")
        if is_container_name or is_option_value or not _is_known_program(text.partition(" ")[0]):
            continue
        runner = SimpleCommand(command.preceding_operator)
        runner.words, runner.directory = command.words[: index + 1], command.directory
        return runner, [(text if " " in text else _join_arguments([text, *arguments[index + 1 :]]), "")]
    return command, []
