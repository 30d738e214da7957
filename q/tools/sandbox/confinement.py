"""Prepares one confined shell command for `subprocess.Popen`, and cleans up after it."""

from __future__ import annotations

import os
import resource
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import NamedTuple

from q.core.background_task import BackgroundTask
from q.core.environment import Environment
from q.tools.project.secret_files import get_file_identities
from q.tools.sandbox import readable_paths
from q.tools.sandbox.git_access import get_git_access
from q.tools.sandbox.support import SandboxError, check_sandbox_support

MAX_FILE_BYTES = 1 << 30
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
_INHERITED_VARIABLES = (
    *("HOME", "USER", "LOGNAME", "TZ", "MANPATH", "LANG", "LANGUAGE", "LC_ALL", "LC_COLLATE", "LC_CTYPE"),
    *("LC_MESSAGES", "LC_NUMERIC", "LC_TIME"),
)
_FIXED_VARIABLES = {"TERM": "dumb", "PAGER": "cat", "GIT_OPTIONAL_LOCKS": "0", "GIT_CONFIG_NOSYSTEM": "1"}


class ConfinedCommand(NamedTuple):
    """The arguments of one `subprocess.Popen` call. Its standard streams must be pipes or /dev/null."""

    argv: list[str]
    cwd: str
    variables: dict[str, str]
    preexec_fn: Callable[[], None]


@contextmanager
def confine_command(env: Environment, shell: str, command: str, project_root: str | None) -> Iterator[ConfinedCommand]:
    """Yield the Popen arguments that run `command` confined, in `env.cwd`. Raise SandboxError if that is impossible.

    On exit, kill every process that the command left, and remove its temporary directory. If confinement fails in the
    child, Popen raises SubprocessError and the command does not run.
    """
    if reason := check_sandbox_support():
        raise SandboxError(reason)
    with ExitStack() as cleanup_stack:
        try:
            confined_command = _prepare_command(env, shell, command, project_root, cleanup_stack)
        except OSError as error:
            raise SandboxError(f"Cannot set up the sandbox: {error}.") from error
        yield confined_command


def _prepare_command(
    env: Environment, shell: str, command: str, project_root: str | None, cleanup_stack: ExitStack
) -> ConfinedCommand:
    from q.tools.sandbox import kernel, landlock, seccomp

    project_root = readable_paths.resolve_readable_root(project_root)
    temporary_directory = cleanup_stack.enter_context(_create_temporary_directory(env))
    git_task = BackgroundTask(partial(get_git_access, env, project_root))  # git runs during the directory scans
    denied_paths = readable_paths.list_denied_paths(env, project_root)
    git_access = git_task.wait_for_result()
    with open(os.path.join(temporary_directory, ".gitconfig"), "wb") as config_file:
        config_file.write(os.fsencode(git_access.config_text))
    roots = readable_paths.list_system_paths(env) | ({project_root} if project_root else set())

    abi_version = landlock.get_abi_version()
    ruleset = landlock.Ruleset(abi_version)
    cleanup_stack.callback(os.close, ruleset.descriptor)
    ruleset.allow_path("/", landlock.LIST_ACCESS)
    ruleset.allow_path(temporary_directory, landlock.WRITE_ACCESS)
    for path in _DEVICES:
        ruleset.allow_path(path, landlock.DEVICE_ACCESS)
    denied_identities = get_file_identities(denied_paths)
    shell_paths = [os.path.realpath(shell)] if os.path.isabs(shell) else []
    for path in readable_paths.subtract_paths([*roots, *git_access.readable_paths, *shell_paths], denied_paths):
        ruleset.allow_path(path, landlock.READ_ACCESS, denied_identities)
    filter_program = seccomp.build_filter(os.uname().machine, abi_version >= landlock.SIGNAL_SCOPE_ABI)
    report_session = cleanup_stack.enter_context(_kill_session_on_exit())

    def confine_process() -> None:
        # The new session has no controlling terminal. The filter denies setsid, so no descendant can leave it.
        if os.getsid(0) != os.getpid():
            os.setsid()
        report_session()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if not 0 <= resource.getrlimit(resource.RLIMIT_FSIZE)[0] < MAX_FILE_BYTES:
            resource.setrlimit(resource.RLIMIT_FSIZE, (MAX_FILE_BYTES, MAX_FILE_BYTES))
        kernel.drop_privileges()
        ruleset.restrict_process()
        seccomp.install_filter(filter_program)

    variables = _build_variables(env, temporary_directory) | {"PATH": readable_paths.filter_search_path(env, roots)}
    return ConfinedCommand([shell, "-c", "--", command], env.cwd, variables, confine_process)


def _build_variables(env: Environment, temporary_directory: str) -> dict[str, str]:
    return {
        **{name: env.variables[name] for name in _INHERITED_VARIABLES if name in env.variables},
        **_FIXED_VARIABLES,
        **dict.fromkeys(("TMPDIR", "ZDOTDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"), temporary_directory),
        "TMPPREFIX": os.path.join(temporary_directory, "zsh"),  # for zsh's here-documents
        "GIT_CONFIG_GLOBAL": os.path.join(temporary_directory, ".gitconfig"),
    }


@contextmanager
def _create_temporary_directory(env: Environment) -> Iterator[str]:
    """Yield a new private directory. Importing tempfile and shutil would cost a third of the sandbox's overhead."""
    parent = env.get_variable("TMPDIR")
    parent = parent if os.path.isabs(parent) and os.path.isdir(parent) else "/tmp"
    path = os.path.join(os.path.realpath(parent), f"q-sandbox-{os.urandom(8).hex()}")
    os.mkdir(path, 0o700)
    try:
        yield path
    finally:
        _remove_tree(path)


def _remove_tree(root: str) -> None:
    """Remove `root` without following links, including directories that the command created with mode 0."""
    directories = [root]
    for directory in directories:
        with suppress(OSError):
            os.chmod(directory, 0o700)
            with os.scandir(directory) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        directories.append(entry.path)
                    else:
                        os.unlink(entry.path)
    for directory in reversed(directories):
        with suppress(OSError):
            os.rmdir(directory)


@contextmanager
def _kill_session_on_exit() -> Iterator[Callable[[], object]]:
    """Yield a function with which the child reports its session ID. On exit, kill that session's processes."""
    read_descriptor, write_descriptor = os.pipe()
    os.set_blocking(read_descriptor, False)
    try:
        yield lambda: os.write(write_descriptor, b"%d " % os.getpid())
    finally:
        try:
            with suppress(BlockingIOError):  # the command was never started
                for session_id in os.read(read_descriptor, 4096).split():
                    _kill_session(int(session_id))
        finally:
            os.close(read_descriptor)
            os.close(write_descriptor)


def _kill_session(session_id: int) -> None:
    """Kill the processes of `session_id`, and repeat for any that they started meanwhile."""
    killed_pids: set[int] = set()
    previous_count = -1
    while len(killed_pids) > previous_count:
        previous_count = len(killed_pids)
        for pid in set(map(int, filter(str.isdigit, os.listdir("/proc")))) - killed_pids:
            with suppress(OSError):
                if os.getsid(pid) == session_id:
                    killed_pids.add(pid)
                    os.killpg(os.getpgid(pid), signal.SIGKILL)  # atomic, unlike killing each member
