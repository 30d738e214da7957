"""Every file, directory and socket that q creates is private to the user, with any umask."""

import stat

import pytest

from tests.support.linux import needs_capture
from tests.support.terminal import ENTER, KEY_BINDING, open_shell

COMMANDS = [
    "q hello there",
    "q flag --right concise",
    "echo be brief | q role add brief",
    "q telemetry on",
    "q config set keys.openai made-up",
    "q tools export --file exported.json",
    "q hello again",
    "gti status",
]


def find_shared_paths(paths):
    modes = {path: path.lstat().st_mode for path in paths}
    return {str(path): oct(mode) for path, mode in modes.items() if mode & 0o077 and not stat.S_ISLNK(mode)}


@pytest.mark.parametrize("shell", ["zsh", "bash"])
@pytest.mark.parametrize("tmux", [False, True])
@needs_capture
def test_created_files_are_private_under_umask_000(user_env, home_directory, model_server, shell, tmux):
    with open_shell(shell, user_env, before="umask 000", tmux=tmux) as terminal:
        assert terminal.run_command("umask").strip("0") == ""
        for command in COMMANDS:
            terminal.run_command(command)
        terminal.send_keys(f"gti status{ENTER}{KEY_BINDING}")
        terminal.wait_for_line("git status")
        created_paths = [
            *(home_directory / "run").rglob("*"),
            *(home_directory / ".config").glob("q/**/*"),
            *(home_directory / ".local/state").glob("q/**/*"),
        ]
        created_paths += [
            home_directory / ".config/q",
            home_directory / ".local/state/q",
            home_directory / "exported.json",
        ]
        assert {".id", ".history0", ".sock", ".key", ".db", ".json", ".md"} <= {path.suffix for path in created_paths}
        assert find_shared_paths(created_paths) == {}
