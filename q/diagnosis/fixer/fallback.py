"""The cause of a failure that no rule can fix: a signal, an exit status or a well-known error message."""

from __future__ import annotations

import re

from q.diagnosis.fixer.failure import Diagnosis, Failure

_CAUSE_BY_SIGNAL = {
    1: "Its terminal was closed (SIGHUP).",
    2: "It was interrupted, as by Ctrl-C (SIGINT).",
    3: "It was told to quit, as by Ctrl-\\ (SIGQUIT).",
    4: "It crashed on an illegal instruction (SIGILL).",
    6: "It aborted itself, often on a failed assertion (SIGABRT).",
    7: "It crashed on an invalid memory access (SIGBUS).",
    8: "It crashed on an arithmetic error, such as a division by zero (SIGFPE).",
    9: "It was killed (SIGKILL), often because memory ran out.",
    11: "It crashed with a segmentation fault (SIGSEGV).",
    13: "The program reading its output exited early (SIGPIPE), which is usually harmless.",
    15: "It was terminated (SIGTERM).",
    20: "It was suspended, as by Ctrl-Z (SIGTSTP); fg resumes it.",
    24: "It exceeded the CPU time limit (SIGXCPU).",
    25: "It exceeded the file size limit (SIGXFSZ).",
}
_CAUSE_BY_PHRASES = {
    ("no space left on device", "enospc"): "The disk is full; df -h shows which.",
    ("disk quota exceeded",): "Your disk quota is exceeded.",
    ("read-only file system",): "The file system is mounted read-only.",
    ("too many open files",): "It reached the limit on open files; ulimit -n shows it.",
    ("cannot allocate memory", "out of memory"): "Memory ran out.",
    ("cannot connect to the docker daemon",): "The Docker daemon is not running, or cannot be reached.",
    ("fatal: not a git repository",): "This directory is not inside a git repository.",
    ("(non-fast-forward)", "(fetch first)"): "The remote has commits that this branch lacks; pull them first.",
    ("permission denied (publickey",): "The server accepted none of your SSH keys.",
    ("could not resolve host", "name or service not known"): "The host name could not be resolved.",
    ("connection refused", "econnrefused"): "The connection was refused: nothing listens at that address.",
}
_CAUSE_BY_STATUS = {
    126: "A program was found but could not be run (status 126): it is not executable, or not for this machine.",
    127: "A program was not found (status 127).",
}
_STATUS_ONE_CAUSE_BY_PROGRAM = {
    **dict.fromkeys(("grep", "egrep", "fgrep", "rg", "pgrep"), "Nothing matched; that is all status 1 means here."),
    **dict.fromkeys(("diff", "cmp"), "The files differ; that is all status 1 means here."),
}


def diagnose_without_fix(failure: Failure) -> Diagnosis | None:
    cause = _find_cause(failure) if failure.statuses else None
    return Diagnosis(cause) if cause else None


def _find_cause(failure: Failure) -> str | None:
    status = failure.record.status or next(filter(None, failure.record.pipestatus))
    last_command = failure.commands[-1] if failure.commands else None
    program = last_command.program_name if last_command else ""
    # Git exits with 129 after a usage error.
    if status - 128 in _CAUSE_BY_SIGNAL and (program, status) != ("git", 129):
        return _CAUSE_BY_SIGNAL[status - 128]
    if status == 1 and program in _STATUS_ONE_CAUSE_BY_PROGRAM and (program in ("diff", "cmp") or not failure.output):
        has_run = last_command and last_command.preceding_operator != "&&"
        return _STATUS_ONE_CAUSE_BY_PROGRAM[program] if has_run else None
    if status == 124 and last_command and any(word.text == "timeout" for word in last_command.prefix):
        return "It exceeded the duration given to timeout."
    return (
        _describe_port_in_use(failure)
        or _describe_missing_dependency(failure)
        or next((cause for phrases, cause in _CAUSE_BY_PHRASES.items() if failure.output_contains(*phrases)), None)
        or _CAUSE_BY_STATUS.get(status)
    )


def _describe_port_in_use(failure: Failure) -> str | None:
    is_in_use = failure.output_contains("address already in use", "eaddrinuse", "port is already", "is already in use")
    is_bind_error = failure.output_contains("already in use", "eaddrinuse", "already allocated")
    if not (is_in_use and is_bind_error and failure.output_contains("address", "port")):
        return None
    error_lines = [line for line in failure.output.splitlines() if re.search("(?i)already|eaddrinuse", line)]
    match = re.search(r"(?i)(?:port |[\d\]:t]:|', )(\d{2,5})\b", " ".join(error_lines))
    match = match or re.search(r"(?<![\w.])(\d{4,5})\b", failure.line)
    if match:
        return f"Port {match[1]} is already in use; ss -ltnp 'sport = :{match[1]}' shows by what."
    return "The port is already in use; ss -ltnp shows by what."


def _describe_missing_dependency(failure: Failure) -> str | None:
    if not failure.output_contains("not found", "no module named"):
        return None
    match = re.search(r"command not found: (\S+)|(?<!\S)([\w.+-]+): (?:command )?not found", failure.output)
    if match and ("command not found" in match[0] or 127 in failure.statuses):
        return f"{match[1] or match[2]} is not installed, or not on PATH."
    if match := re.search(r"No module named '?([\w.]+)", failure.output):
        return f"The module {match[1]} is not installed for this Python."
    return None
