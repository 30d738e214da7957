"""The effect of one program's own arguments: from its signatures if it has any, and else from the words they use."""

from __future__ import annotations

import re

from q.diagnosis.destructive_commands.catalog import INTERPRETERS, SHELLS, Effect, split_names
from q.diagnosis.destructive_commands.signatures import match_signatures
from q.shell_integration.shell_parser import SimpleCommand

_DRY_RUN_OPTIONS = split_names("--help -help --version --dry-run --dryrun --dry --what-if --noop --pretend --simulate")
_HTTP_CLIENTS = split_names("curl wget http https xh curlie")
# The operands of these programs are file names or patterns, so a verb among them is not a subcommand.
_FILE_PROGRAMS = split_names("""
    awk chgrp chmod chown cp dd fd ffmpeg find gawk install ln mv openssl rmdir scp sed sort source sponge tee unzip yq
    zip kill killall pkill tar dc3dd dcfldd ddrescue
""")
_SYSTEM_DIRECTORIES = ("//", "/etc/", "/usr/", "/bin/", "/sbin/", "/lib/", "/boot/")
_FILESYSTEM_BUILDERS = ("mkfs.", "newfs_")


def classify_program(command: SimpleCommand) -> str | None:
    if _is_dry_run(command):
        return None
    program = "mkfs" if command.program_name.startswith(_FILESYSTEM_BUILDERS) else command.program_name
    if program == "git":
        from q.diagnosis.destructive_commands.git import classify_git

        return classify_git(command)
    if effects := match_signatures(program, command):
        return effects[0]
    if command.program_family in INTERPRETERS or program in SHELLS:
        return _classify_interpreter(command)
    if program in _HTTP_CLIENTS or "api" in command.argument_texts[:1] or "rest" in command.argument_texts[:1]:
        from q.diagnosis.destructive_commands.embedded_code import classify_http_request
        from q.diagnosis.destructive_commands.file_writes import classify_file_writes

        return classify_http_request(command.argument_texts) or classify_file_writes(command)
    return _classify_file_program(command) if program in _FILE_PROGRAMS else _classify_by_keywords(program, command)


def _is_dry_run(command: SimpleCommand) -> bool:
    for argument in command.argument_texts:
        if argument == "--":
            break
        option, _, value = argument.partition("=")
        # After a subcommand, --version takes a value, as in `helm uninstall --version 2`.
        is_enabled = value not in ("false", "none") and (option != "--version" or len(command.argument_texts) == 1)
        if option in _DRY_RUN_OPTIONS and is_enabled:
            return True
    return False


def _classify_file_program(command: SimpleCommand) -> str | None:
    from q.diagnosis.destructive_commands.file_writes import classify_file_writes

    program, arguments = command.program_name, command.argument_texts
    if program == "sed" and any(argument.startswith("-i") for argument in arguments):  # -i.bak
        return Effect.EDITS_IN_PLACE
    if program == "kill" and len(arguments) > 1 and arguments[-1] in ("-1", "1") and arguments[0] not in ("-0", "-l"):
        return Effect.STOPS_SYSTEM
    is_extreme_mode = program == "chmod" and not {"000", "0000", "777", "0777"}.isdisjoint(arguments)
    if is_extreme_mode and any(f"{argument}/".startswith(_SYSTEM_DIRECTORIES) for argument in arguments):
        return Effect.EXPOSES_SYSTEM_FILE
    if program == "find" and {"chmod", "chown", "chgrp"} & set(arguments) and not {"-name", "-iname"} & set(arguments):
        return Effect.CHANGES_PERMISSIONS
    return classify_file_writes(command)


def _classify_interpreter(command: SimpleCommand) -> str | None:
    from q.diagnosis.destructive_commands.embedded_code import classify_source_code

    options = [argument for argument in command.argument_texts if argument.startswith("-")]
    if command.program_family in ("perl", "ruby") and any(re.match(r"-[0-9lanpw]*i", option) for option in options):
        return Effect.EDITS_IN_PLACE
    return next(filter(None, map(classify_source_code, filter(_may_be_code, command.argument_texts))), None)


def _may_be_code(argument: str) -> bool:
    return " " in argument or "(" in argument or argument.endswith("_all")  # Ruby: User.delete_all


def _classify_by_keywords(program: str, command: SimpleCommand) -> str | None:
    from q.diagnosis.destructive_commands.keywords import NONDESTRUCTIVE_VERBS, infer_effect

    # In a line that is itself SQL, the program is the first keyword.
    if program.upper() in ("DROP", "DELETE", "TRUNCATE", "ALTER", "UPDATE"):
        texts = [" ".join([program, *command.argument_texts])]
    elif NONDESTRUCTIVE_VERBS.isdisjoint(set(command.argument_texts[:2]) - {"query", "test"}):
        arguments = filter(_may_be_code, command.argument_texts)
        texts = [re.sub(r"^(?:--[\w-]+=|-\w)", "", argument) for argument in arguments]
    else:
        texts = []
    if texts:
        from q.diagnosis.destructive_commands.embedded_code import classify_statements

        if effect := next(filter(None, map(classify_statements, texts)), None):
            return effect
    return infer_effect(program, command)
