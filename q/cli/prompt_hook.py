"""What shell/suggest.sh runs before a prompt. It prints no error, and never starts or waits for the daemon."""

from __future__ import annotations

import faulthandler
import os

from q.shell_integration.command_history import CommandHistory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from q.core.environment import Environment

_HINT_TIMEOUT_SECONDS = 0.5  # a rule may wait for git, or for a program's help text


def run_prompt_hook(arguments: list[str], env: Environment) -> None:
    if not env.get_variable("Q_SHELL_PID").isdecimal():
        return
    shell_pid = int(env.get_variable("Q_SHELL_PID"))
    match arguments:
        case ["hint", key_sequence]:
            faulthandler.dump_traceback_later(_HINT_TIMEOUT_SECONDS, exit=True)  # stderr is /dev/null
            _print_hint(key_sequence, CommandHistory(env, shell_pid), env)
        case ["learn"]:
            from q.app.fix_learning import learn_proposal

            learn_proposal(CommandHistory(env, shell_pid), env)


def _print_hint(key_sequence: str, history: CommandHistory, env: Environment) -> None:
    # A silent failure, such as that of grep or test, has no hint. The imports below are most of the hook's time.
    records = history.list_commands()[:1]
    if not records or history.get_output_sizes(records).get(records[0].command_id) == 0:
        return
    from q.app.offline_diagnosis import find_hint
    from q.core.text import format_single_line
    from q.output import style

    if not (diagnosis := find_hint(history, env)) or not diagnosis.fix:
        return
    prefix = f"{env.program_name}: {'learned: ' if diagnosis.source == 'learned' else ''}"
    suffix = f"  ({_format_key_name(key_sequence)})" if key_sequence else ""
    max_length = max((os.get_terminal_size().columns or 80) - len(prefix + suffix) - 1, 20)
    line = prefix + format_single_line(diagnosis.fix, max_length) + suffix
    print(
        line
        if env.get_variable("NO_COLOR") or env.get_variable("TERM") == "dumb"
        else style.apply_style(line, style.DIM)
    )


def _format_key_name(key_sequence: str) -> str:
    r"""Convert readline's `\C-Xq` to `Ctrl-X q`."""
    first_keys, *control_keys = key_sequence.split("\\C-")
    names = [first_keys, *(f"Ctrl-{keys[:1].upper()} {keys[1:]}".strip() for keys in control_keys)]
    return " ".join(filter(None, names)).replace("\\e", "Alt-")
