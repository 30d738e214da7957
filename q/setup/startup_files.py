"""The start-up files that contain the line that sources q's shell script."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from contextlib import suppress

from q.config.schema import SHELLS
from q.core import files
from q.core.environment import Environment
from q.shell_integration.capture_status import find_unsupported_shell

_QUOTED_WORD = r"""(?:[\w@%+=:,./-]|'[^']*'|"'")+"""  # as shlex.quote writes one
# These precede q's line in a file that non-interactive shells or other shells read too.
_GUARDS = {"zsh": "[[ ! -o interactive ]] || ", "bash": '[ -z "${BASH_VERSION-}" ] || '}
_BASH_PROFILE_NAMES = (".bash_profile", ".bash_login", ".profile")  # bash reads only the first that exists
_SOURCE_LINE = re.compile(
    rf"\s*(?:{'|'.join(map(re.escape, _GUARDS.values()))})?"
    rf"(?:\[ ! -r {_QUOTED_WORD} \] \|\| (?:Q_CAPTURE=off )?source (?=.*/shell/q\.(?:zsh|bash))"
    rf"{_QUOTED_WORD} {_QUOTED_WORD}"
    r"(?: (?P<name>[\w-]+))?"
    r"""|eval "\$\(i?q init \w+(?: --name[ =](?P<option>[\w-]+))?\)")\s*(?:#.*\s*)?"""
)
_SETTING_LINE = re.compile(r"(export )?Q_\w+=\S*\s*$")
_CAPTURE_OFF_LINE = re.compile(r"""(export )?Q_(CAPTURE|RECORD)=['"]?off\b""")
_ZDOTDIR_CHANGE = re.compile(r"ZDOTDIR|\b(source|eval)\b|(^|[\s;&|])\.\s")
_CONTINUED_LINE = re.compile(r"(\b(then|do|else)|[{()|&\\])\s*(#.*)?$")
_CREATED_FILE_MARKER = " # q setup made this file"
_ZSH_TIMEOUT_SECONDS = 5


def detect_user_shell(env: Environment) -> str | None:
    """Return the interactive shell or else the login shell, if it is zsh or bash."""
    if find_unsupported_shell(env, sys.stdin.isatty()):
        return None
    programs = [env.get_variable("Q_SHELL"), os.path.basename(env.get_variable("SHELL"))]
    if sys.stdin.isatty():
        from q.platform.process_identity import find_current_shell

        if current_shell := find_current_shell(env):
            programs.insert(1, current_shell[1])
    return next((shell for program in programs for shell in SHELLS if program.startswith(shell)), None)


class StartupFile:
    """One of a shell's start-up files. Edits preserve every byte outside q's line."""

    def __init__(self, path: str, guard: str = "") -> None:
        self.path = path
        self.guard = guard  # the text that precedes q's line
        self.exists = os.path.exists(self.path)
        self.lines: list[str] = []
        with suppress(FileNotFoundError), open(self.path, "rb") as file:
            self.lines = [os.fsdecode(line) for line in file]
        self.source_lines = [line for line in self.lines if _SOURCE_LINE.fullmatch(line)]

    @property
    def configured_name(self) -> str | None:
        """The command name that q's line sets, or None for the default."""
        match = _SOURCE_LINE.fullmatch(self.source_lines[0]) if self.source_lines else None
        return (match["name"] or match["option"]) if match else None

    @property
    def is_capture_off(self) -> bool:
        return any(_CAPTURE_OFF_LINE.match(line) for line in self.lines)

    @property
    def preceding_command_count(self) -> int:
        return sum(
            not _is_blank_or_comment(line) and not _SETTING_LINE.match(line) for line in self._get_preceding_lines()
        )

    def insert_source_line(self, line: str) -> list[str]:
        """Return the file's lines with `line` as q's line. Only q's settings stay above it, as they must precede it."""
        is_created_by_setup = not self.exists or any(
            _CREATED_FILE_MARKER in source_line for source_line in self.source_lines
        )
        new_line = f"{self.guard}{line}{_CREATED_FILE_MARKER if is_created_by_setup else ''}\n"
        preceding_lines, other_lines = self._get_preceding_lines(), self._get_other_lines()
        if self.source_lines and not self.preceding_command_count:
            return [*preceding_lines, new_line, *other_lines[len(preceding_lines) :]]
        setting_indexes = [
            index
            for index, text in enumerate(preceding_lines)
            if _SETTING_LINE.match(text) and self._is_standalone_command(index)
        ]
        following_lines = [text for index, text in enumerate(other_lines) if index not in setting_indexes]
        return [*(other_lines[index] for index in setting_indexes), new_line, *following_lines]

    def remove_source_line(self) -> None:
        if not self._get_other_lines() and _CREATED_FILE_MARKER in self.source_lines[0]:
            os.unlink(os.path.realpath(self.path))
        else:
            self.write_lines(self._get_other_lines())

    def _get_preceding_lines(self) -> list[str]:
        return self.lines[: self.lines.index(self.source_lines[0])] if self.source_lines else []

    def _get_other_lines(self) -> list[str]:
        """Return the lines without q's. It becomes `:` where removal would empty a block or leave a dangling `&&`."""
        return [
            f"{line[: len(line) - len(line.lstrip())]}:\n" if line in self.source_lines else line
            for index, line in enumerate(self.lines)
            if line not in self.source_lines or not self._is_standalone_command(index)
        ]

    def _is_standalone_command(self, index: int) -> bool:
        previous_line = next((line for line in reversed(self.lines[:index]) if not _is_blank_or_comment(line)), "")
        return not _CONTINUED_LINE.search(previous_line)

    def write_lines(self, lines: list[str]) -> None:
        mode = os.stat(self.path).st_mode & 0o7777 if self.exists else 0o644
        files.write_atomically(self.path, os.fsencode("".join(lines)), mode)


def _is_blank_or_comment(line: str) -> bool:
    return line.lstrip()[:1] in ("", "#")


class StartupFiles:
    """The start-up files of `shell` that concern q.

    The pty proxy starts the shell again, so q's line must precede everything that the user's files run. It is first
    in `rc_file`, and also in each of `early_files`, which the shell can read before that.
    """

    def __init__(self, shell: str, env: Environment) -> None:
        if shell == "zsh":
            first_directory, directory = _find_zsh_directories(env)
            rc_path, second_path = f"{directory}/.zshrc", f"{directory}/.zshenv"
            # If ~/.zshenv exports ZDOTDIR, a terminal that inherits it starts with the .zshenv in there.
            early_paths = [f"{first_directory}/.zshenv", *filter(os.path.exists, [second_path])]
            other_paths = [f"{env.home_directory}/.zshenv", f"{directory}/.zprofile", f"{directory}/.zlogin"]
        else:
            rc_path = f"{env.home_directory}/.bashrc"
            other_paths = [f"{env.home_directory}/{name}" for name in _BASH_PROFILE_NAMES]
            # A new file has the last name, so that it hides no other, now or later.
            early_paths = [next(filter(os.path.exists, other_paths), other_paths[-1])]
        paths_by_target: dict[str, str] = {}
        for path in (rc_path, *early_paths, *other_paths):
            paths_by_target.setdefault(os.path.realpath(path), path)
        self.paths = list(paths_by_target.values())  # of all the files that may have q's line or hide q's name
        self.rc_file = StartupFile(rc_path)
        self.early_files = [StartupFile(path, _GUARDS[shell]) for path in self.paths if path in early_paths]


def _find_zsh_directories(env: Environment) -> tuple[str, str]:
    """Return the directories in which a new terminal's zsh looks for .zshenv, and for the later files."""
    inherited_directory = env.get_variable("ZDOTDIR")
    variables = {name: value for name, value in env.variables.items() if name != "ZDOTDIR"}
    first_directory, directory = _follow_zshenv(variables, env.home_directory)
    if not inherited_directory or os.path.realpath(inherited_directory) == os.path.realpath(directory):
        return first_directory, directory
    # The variable came from the session, and not from ~/.zshenv.
    return _follow_zshenv(variables | {"ZDOTDIR": inherited_directory}, inherited_directory)


def _follow_zshenv(variables: dict[str, str], default_directory: str) -> tuple[str, str]:
    """Return ZDOTDIR before and after the user's .zshenv, which is run only if it could change that variable."""
    first_directory = _query_zdotdir(variables, "-f") or default_directory
    zshenv = StartupFile(f"{first_directory}/.zshenv")
    if not any(_ZDOTDIR_CHANGE.search(line) for line in zshenv.lines if line not in zshenv.source_lines):
        return first_directory, first_directory
    return first_directory, _query_zdotdir(variables) or first_directory


def _query_zdotdir(variables: dict[str, str], *zsh_options: str) -> str | None:
    """Ask zsh for ZDOTDIR, since the system's or the user's zshenv can set it without exporting it."""
    with suppress(OSError, subprocess.SubprocessError):
        command = ["zsh", *zsh_options, "-c", r'printf "\0%s\0" "${ZDOTDIR:-$HOME}"']
        output = subprocess.run(
            command, env=variables, stdin=subprocess.DEVNULL, capture_output=True, timeout=_ZSH_TIMEOUT_SECONDS
        ).stdout
        if output.count(b"\0") == 2:
            return os.fsdecode(output.split(b"\0")[1]).rstrip("/")
    return None


def check_login_loads_q(env: Environment) -> str | None:
    """Return a message if a login bash reads neither q's line nor ~/.bashrc."""
    for name in _BASH_PROFILE_NAMES:
        with suppress(OSError), open(path := os.path.join(env.home_directory, name), "rb") as profile:
            if re.search(rb"(?m)^[^#\n]*(bashrc|\.profile|q\.bash)", profile.read()):
                return None
            return f"A login bash reads {path}, which has neither q's line nor `. ~/.bashrc`."
    # The terminals of macOS start login shells.
    return "A login bash does not read ~/.bashrc." if sys.platform == "darwin" else None
