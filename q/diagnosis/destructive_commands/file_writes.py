"""Commands and redirections that overwrite an existing file or a block device."""

from __future__ import annotations

import os
from itertools import pairwise

from q.diagnosis.destructive_commands.catalog import Effect
from q.shell_integration.shell_parser import SimpleCommand

_DEVICE_PREFIXES = (
    *(f"/dev/{name}" for name in ("sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "md", "mapper", "loop")),
    *("/dev/dm-", "/dev/nbd", "/dev/mtd", "/dev/vg", "/dev/mem", "/dev/kmem", "/proc/sysrq-trigger"),
)
_OUTPUT_OPTIONS_BY_PROGRAM = {
    "curl": ("-o", "--output"),
    "wget": ("-O", "--output-document"),
    "sort": ("-o", "--output"),
    "openssl": ("-out", "-keyout"),
}
_COPYING_PROGRAMS = ("cp", "mv", "install", "ln", "ddrescue")


def classify_redirection(command: SimpleCommand, operator: str, path: str) -> str | None:
    if ">" in operator and path.startswith(_DEVICE_PREFIXES):
        return Effect.WRITES_DEVICE
    is_truncating = operator in (">", ">|", "&>") or (operator == ">&" and not path.isdigit() and path != "-")
    return _classify_writes(command, [path], assume_existing=True) if is_truncating else None


def classify_file_writes(command: SimpleCommand) -> str | None:
    """Return the `Effect` of writing to the output files that the arguments of `command` name."""
    program, arguments, operands = (
        command.program_name,
        command.argument_texts,
        [word.text for word in command.operand_words],
    )
    if program in ("dd", "dcfldd", "dc3dd"):
        paths = [argument[3:] for argument in arguments if argument.startswith("of=")]
        return _classify_writes(command, paths, assume_existing=True)
    if program in ("tee", "sponge") and not command.has_argument("a", "--append"):
        return _classify_writes(command, operands, assume_existing=True)
    if program in _COPYING_PROGRAMS and len(operands) > 1:
        return _classify_copy(command, operands[:-1], operands[-1])
    if program == "ffmpeg" and "-y" in arguments:
        return _classify_writes(command, operands[-1:], assume_existing=False)
    if program == "tar" and arguments and arguments[0].lstrip("-").startswith("c") and arguments[0].endswith("f"):
        return _classify_writes(command, arguments[1:2], assume_existing=False)
    output_options = _OUTPUT_OPTIONS_BY_PROGRAM.get(program, ())
    paths = [value for option, value in pairwise(arguments) if option in output_options]
    return _classify_writes(command, paths, assume_existing=False)


def _classify_copy(command: SimpleCommand, sources: list[str], destination: str) -> str | None:
    is_forced = command.has_argument("f", "--force")
    if command.has_argument("nb", "--no-clobber", "--backup") or (command.program_name == "ln" and not is_forced):
        return None
    if command.program_name in ("cp", "mv") and "/dev/null" in (*sources, destination):
        return Effect.OVERWRITES_FILE
    paths = [destination]
    if os.path.isdir(command.resolve_path(os.path.expanduser(destination))):
        paths = [os.path.join(destination, os.path.basename(source)) for source in sources]
    return _classify_writes(command, paths, assume_existing=is_forced and command.program_name != "ln")


def _classify_writes(command: SimpleCommand, paths: list[str], *, assume_existing: bool) -> str | None:
    """`assume_existing` decides for a path that cannot be checked: one with an expansion, or in an unknown cwd."""
    for path in paths:
        if path.startswith(_DEVICE_PREFIXES):
            return Effect.WRITES_DEVICE
        # A name that contains the date or comes from mktemp is new.
        if path.startswith(("/dev/", ">(")) or any(marker in path for marker in ("$(date", "`date", "$(mktemp")):
            continue
        resolved_path = command.resolve_path(os.path.expanduser(path))
        is_unknown = not os.path.isabs(command.directory) or "$" in resolved_path or "`" in resolved_path
        if is_unknown and assume_existing and not path.startswith("/tmp/"):
            return Effect.OVERWRITES_FILE
        if os.path.isabs(resolved_path) and os.path.isfile(resolved_path) and os.path.getsize(resolved_path) > 0:
            return Effect.OVERWRITES_FILE
    return None
