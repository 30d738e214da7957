"""Replacing a starting shell with the pty proxy, which then restarts the same shell on a new pty.

    probe DIRECTORY SHELL_PID PARENT_PID PROGRAM
    relay DIRECTORY LC_CTYPE PROGRAM ARGV0 [ARGUMENT...]
    tmux SOCKET_PATH

A failed `exec` in a start-up file closes the terminal. So `probe` runs first, as the shell's child, and prints "ready"
or the reason why the proxy would not work. `relay` takes the shell's command line from the shell, and inherits its
environment: macOS does not reveal the environment of /bin/zsh to another process.
"""

import os
import sys

from q.shell_integration import runtime_files
from q.shell_integration.capture import capture_server, pty_proxy

PROXY_PROCESS_NAME = "q-relay"


def run_capture_mode(script_path: str, mode: str, path: str, *arguments: str) -> None:
    """Run `mode`. `path` is the runtime directory or, for "tmux", the socket path."""
    if mode == "tmux":
        capture_server.capture_tmux_pane(path)
    elif mode == "relay":
        _start_proxy(path, *arguments)
    else:
        try:
            print(_prepare_launch(script_path, path, *arguments))
        except OSError as error:
            print(f"the pty proxy cannot start ({error})")
        sys.stdout.flush()
    os._exit(0)  # A prompt is waiting, and Python's own clean-up takes a millisecond or two.


def _prepare_launch(script_path: str, directory: str, shell_pid: str, parent_pid: str, program: str) -> str:
    """Create the links that the shell executes. Return "ready", or the reason why the proxy cannot start."""
    from q.shell_integration.capture.self_test import run_self_test

    if capture_server.is_proxy_process(directory, parent_pid):
        return "Q_TAP or Q_TTY was lost on the way to this shell"
    if not _find_program(program):
        return f"the shell's program {program!r} cannot be run a second time"
    run_self_test(capture_server.create_socket_path(directory, int(shell_pid)))
    # A record left by an earlier shell with this PID would make another terminal remove the link to the script.
    runtime_files.remove_files(*(f"{directory}/{shell_pid}.{extension}" for extension in ("rec", "names", "out")))
    # Both real paths hold "python", and `pkill -f python` must not close every terminal.
    _replace_symlink(
        os.path.realpath(getattr(sys, "_base_executable", sys.executable)), f"{directory}/{PROXY_PROCESS_NAME}"
    )
    _replace_symlink(script_path, f"{directory}/{shell_pid}.main")
    return "ready"


def _find_program(program: str) -> str:
    """Return the path of the executable file `program`, which may be a name in PATH, or "" if there is none."""
    directories = [""] if "/" in program else os.environ.get("PATH", os.defpath).split(":")
    paths = (os.path.join(directory, program) for directory in directories)
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), "")


def _start_proxy(directory: str, lc_ctype: str, program: str, *arguments: str) -> None:
    """`lc_ctype` is "=VALUE", or "" if the shell has no LC_CTYPE. In the C locale, Python overwrites that variable."""
    runtime_files.remove_files(f"{directory}/{os.getpid()}.main")
    variables = {name: value for name, value in os.environ.items() if name and name != "LC_CTYPE"}
    if lc_ctype:
        variables["LC_CTYPE"] = lc_ctype[1:]

    def exec_shell(**extra_variables: str) -> None:
        pty_proxy.restore_signals()
        os.execve(_find_program(program), list(arguments), variables | extra_variables)

    try:
        proxy = pty_proxy.PtyProxy(
            capture_server.CaptureServer(capture_server.create_socket_path(directory, os.getpid())), exec_shell
        )
    except Exception:  # On any error, start the shell without capture, or the terminal would close.
        exec_shell(Q_CAPTURE="off")
    proxy.run_until_exit()


def _replace_symlink(target_path: str, path: str) -> None:
    """Point `path` at `target_path` atomically, since other shells may be using the link."""
    temporary_path = f"{os.path.dirname(path)}/{os.getpid()}.link"
    runtime_files.remove_files(temporary_path)
    os.symlink(target_path, temporary_path)
    os.replace(temporary_path, path)
