"""Find a program that is installed, but not on PATH."""

from __future__ import annotations

import os

from q.diagnosis.files import list_directory
from q.diagnosis.fixer.nearby_directories import list_ancestors
from q.diagnosis.fixer.python_environments import get_prefix, list_site_directories, list_virtual_environments
from q.diagnosis.program_queries import find_executable
from q.shell_integration.shell_parser import quote_word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from q.diagnosis.fixer.failure import Failure
    from q.shell_integration.shell_parser import SimpleCommand

_PROJECT_DIRECTORIES = "node_modules/.bin .venv/bin venv/bin vendor/bin bin scripts build target/release target/debug"
_PROJECT_WRAPPERS = {"gradle": "gradlew", "mvn": "mvnw"}
# Where installers put programs. In a directory with "*", the last version in sorted order is preferred.
_INSTALL_DIRECTORIES = """
    ~/.local/bin ~/bin ~/.cargo/bin ~/go/bin ~/.npm-global/bin ~/.yarn/bin ~/.local/share/pnpm ~/.bun/bin ~/.deno/bin
    ~/.volta/bin ~/.dotnet ~/.dotnet/tools ~/.ghcup/bin ~/.cabal/bin ~/.poetry/bin ~/.pyenv/bin ~/.rbenv/bin
    ~/.pixi/bin ~/.krew/bin ~/.fly/bin ~/.pulumi/bin ~/.nix-profile/bin ~/.config/composer/vendor/bin
    ~/.composer/vendor/bin ~/google-cloud-sdk/bin ~/miniconda3/bin ~/miniforge3/bin ~/anaconda3/bin
    ~/.nvm/versions/node/*/bin ~/.gem/ruby/*/bin ~/.local/share/gem/ruby/*/bin ~/Library/Python/*/bin
    /usr/local/bin /usr/local/sbin /usr/sbin /sbin /usr/local/go/bin /usr/local/cuda/bin /snap/bin /opt/homebrew/bin
    /home/linuxbrew/.linuxbrew/bin /usr/lib/postgresql/*/bin
"""


def find_in_project(failure: Failure, command: SimpleCommand) -> str | None:
    """Return the quoted path of the project's own copy of the program of `command`."""
    name, home_directory = command.words[0].text, failure.env.home_directory
    ancestors = list_ancestors(command.directory, home_directory)
    project_directories = [
        *(f"{path}/{suffix}" for path in ancestors for suffix in _PROJECT_DIRECTORIES.split()),
        *(f"{path}/bin" for path in list_virtual_environments(command.directory, home_directory)),
    ]
    project_directories = [path for path in project_directories if path != f"{home_directory}/bin"]
    wrapper = name in _PROJECT_WRAPPERS and find_executable(_PROJECT_WRAPPERS[name], ancestors)
    if path := wrapper or find_executable(name, project_directories):
        relative_path = os.path.relpath(path, command.directory)
        return quote_word(relative_path if "/" in relative_path else f"./{relative_path}")
    return None


def find_outside_path(failure: Failure, name: str) -> str | None:
    """Return shell source that runs the program `name` from an installer's directory, or as a Python module."""
    home_directory = failure.env.home_directory
    if path := find_executable(name, _list_install_directories(home_directory)):
        is_in_home = path.startswith(f"{home_directory}/")
        return f"~/{quote_word(path[len(home_directory) + 1 :])}" if is_in_home else quote_word(path)
    return f"python3 -m {name}" if _is_runnable_module(failure, name) else None


def _list_install_directories(home_directory: str) -> Iterator[str]:
    for pattern in _INSTALL_DIRECTORIES.split():
        parent_directory, wildcard, suffix = pattern.partition("*")
        parent_directory = parent_directory.replace("~", home_directory)
        versions = sorted(list_directory(parent_directory), reverse=True) if wildcard else [""]
        yield from (parent_directory + version + suffix for version in versions)


def _is_runnable_module(failure: Failure, name: str) -> bool:
    interpreter = find_executable("python3", failure.search_path)
    if not interpreter or not name.isidentifier():
        return False
    directories = list_site_directories(get_prefix(interpreter), f"{failure.env.home_directory}/.local")
    return any(os.path.isfile(f"{directory}/{name}/__main__.py") for directory in directories)
