"""Why a shell has no output capture or no hooks, and what the user can do about it."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from q.core.environment import Environment

_SETUP_HINT = "Run `{name} setup`, then open a new terminal."
_OVERRIDE_HINT = "Export Q_CAPTURE=on to change that."
_OTHER_SHELLS = ("fish", "nu", "elvish", "pwsh", "tcsh", "csh", "ksh", "mksh", "xonsh")
# Keyed by the shell scripts' `_q_no_capture`. Any other value is itself an explanation, from the proxy's self-test.
_REASONS = {
    "off": ("it is switched off (Q_CAPTURE=off or Q_RECORD=off)", ""),
    "embedded": ("another program controls this shell", _OVERRIDE_HINT),
    "editor": ("this is an editor's terminal", _OVERRIDE_HINT),
    "system": ("it needs zsh, or bash 5.1 or later", "Use one of those."),
    "folder": ("there was no runtime directory when this shell started", "Open a new terminal."),
    "terminal": ("this shell's input or output was redirected when q was loaded", _SETUP_HINT),
    "late": ("q was loaded after this shell had started", _SETUP_HINT),
    "profile": ("your login profile ran before q's line, and would run twice", _SETUP_HINT),
    "console": ("your login profile may test for this virtual console", "Use tmux here, or start a second shell."),
    "restart": ("this shell's command line cannot be repeated", "Start a second shell."),
    "disabled": ("a read-only variable has switched the hooks off", "Rename it, and open a new terminal."),
    "pipe": ("this tmux pane is piped to something else", "Use a pane with no `pipe-pane`."),
    "python": ("the Python in q's line would not run", _SETUP_HINT),
}


def describe_missing_capture(reason: str, env: Environment) -> tuple[str, str]:
    """Return a clause that explains `reason`, and a hint."""
    explanation, hint = _REASONS.get(reason, (reason, "Fix that, or set Q_CAPTURE=off."))
    return explanation, hint.format(name=env.program_name)


def describe_missing_output(has_capture_socket: bool, env: Environment) -> str:
    """Return the notice for a command that has a record and no output."""
    if has_capture_socket:
        return "Saw no output from that command: the capture server has dropped it, or has stopped."
    if reason := env.get_variable("Q_SHELL_NO_CAPTURE"):
        explanation, hint = describe_missing_capture(reason, env)
        return f"Saw no output from that command. Output is not captured: {explanation}. {hint}".rstrip()
    return "Saw no output from that command: output was not being captured when it ran."


def find_unsupported_shell(env: Environment, is_interactive: bool) -> str | None:
    """Return the name of the user's shell if q has no hooks for it. The parent shell counts if `is_interactive`."""
    if env.get_variable("Q_SHELL"):
        return None
    from q.platform.process_identity import find_current_shell

    current_shell = find_current_shell(env) if is_interactive else None
    for program in (current_shell[1] if current_shell else "", os.path.basename(env.get_variable("SHELL"))):
        if program.startswith(("zsh", "bash")):
            return None
        if program in _OTHER_SHELLS:
            return program
    return None


def format_missing_hooks_hint(env: Environment) -> str:
    if shell := find_unsupported_shell(env, is_interactive=True):
        return f"{shell} has none. Pipe the output to {env.program_name}, or start `{env.program_name} shell`."
    if not _is_called_by_script(env):
        return _SETUP_HINT.format(name=env.program_name)
    hint = f"A script never has them, so pipe the output: `COMMAND 2>&1 | {env.program_name} why`."
    is_set_up = bool(env.get_variable("Q_SHELL_ID"))  # inherited from a shell that has the hooks
    return hint if is_set_up else f"{hint} `{env.program_name} setup` enables them in interactive shells."


def _is_called_by_script(env: Environment) -> bool:
    """Return True if the calling shell runs a file or a -c string, and has no -i."""
    import psutil

    from q.platform.process_identity import find_current_shell

    try:
        shell = find_current_shell(env)
        words = iter(psutil.Process(shell[0].pid).cmdline()[1:] if shell else ())
    except psutil.Error:
        return False
    for word in words:
        if not word.startswith(("-", "+")):
            return True
        is_long_option = word.startswith("--")
        if word == "--interactive" or (not is_long_option and "i" in word):
            return False
        if word in ("--rcfile", "--init-file") or (not is_long_option and word.endswith(("o", "O"))):
            next(words, None)  # the option's value
    return False
