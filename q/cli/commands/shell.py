"""`q shell`."""

import os
import shutil
import signal
import sys

from q.app.services import Services
from q.cli.parser import ParsedArguments
from q.core.assets import get_asset_path
from q.core.errors import NotFoundError
from q.setup.source_line import format_source_line
from q.setup.startup_files import detect_user_shell

_WELCOME_MESSAGE = """\
Mistype a command, such as `gti status`, then press Ctrl-X q. That needs no API key.
Ask in plain words: {q} what does tar -xzvf do
For any other question, add an API key with `{q} setup`. `exit` leaves this shell."""


def start_subshell(arguments: ParsedArguments, services: Services) -> None:
    env = services.env
    shell = arguments.values[0].lower() if arguments.values else detect_user_shell(env) or "bash"
    shell_path = shutil.which(shell, path=env.get_variable("PATH"))
    if not shell_path:
        raise NotFoundError(f"{shell} is not installed.")
    # These variables describe the outer shell, and would be wrong in the new one.
    variables = {name: value for name, value in env.variables.items() if not name.startswith(("Q_SHELL", "Q_NAME"))}
    variables["Q_SUBSHELL_LINE"] = format_source_line(shell, env.program_name)
    if shell == "zsh":
        variables.update(Q_SUBSHELL_ZDOTDIR=env.get_variable("ZDOTDIR"), ZDOTDIR=get_asset_path("shell", "subshell"))
    shell_options = ["--rcfile", get_asset_path("shell", "subshell/bashrc")] if shell == "bash" else []
    print(_WELCOME_MESSAGE.format(q=env.program_name), file=sys.stderr, flush=True)
    for signal_number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and exec would inherit that
        signal.signal(signal_number, signal.SIG_DFL)
    os.execve(shell_path, [shell, *shell_options, "-i"], variables)
