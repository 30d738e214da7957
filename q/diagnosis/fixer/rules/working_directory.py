"""A tool that ran outside its project, whose root is a nearby directory."""

from __future__ import annotations

import os

from q.diagnosis.fixer.failure import Diagnosis, Failure
from q.diagnosis.fixer.nearby_directories import find_nearby_directory
from q.shell_integration.shell_parser import SimpleCommand, quote_word

# For each group of programs: the files that mark its project, and its messages when it finds none. A marker that starts
# with "*" is a suffix.
_PROJECT_TYPES = {
    "git": (".git", "not a git repository"),
    "hg": (".hg", "no repository found"),
    "make gmake": ("Makefile makefile GNUmakefile", "no makefile found|no rule to make target"),
    "npm pnpm yarn bun": ("package.json", "package.json|missing script|npm ci` command"),
    "cargo": ("Cargo.toml", "could not find `cargo.toml`"),
    "go": ("go.mod", "go.mod file not found|does not contain main module|cannot find main module"),
    "mvn": ("pom.xml", "there is no pom|no goals have been specified"),
    "gradle": ("settings.gradle settings.gradle.kts build.gradle build.gradle.kts", "does not contain a gradle build"),
    "uv poetry pdm hatch": ("pyproject.toml", "pyproject.toml"),
    "pip pip3": ("pyproject.toml setup.py", "nor 'pyproject.toml' found"),
    "bundle": ("Gemfile", "could not locate gemfile"),
    "rake": ("Rakefile", "no rakefile found"),
    "composer": ("composer.json", "could not find a composer.json"),
    "terraform tofu": ("*.tf", "no configuration files"),
    "docker docker-compose": (
        "compose.yaml compose.yml docker-compose.yaml docker-compose.yml",
        "no configuration file provided|suitable configuration file",
    ),
    "docker podman": ("Dockerfile", "open dockerfile: no such|dockerfile: no such file"),
    "helm": ("Chart.yaml", "chart.yaml file is missing|chart.yaml: no such file"),
    "ninja": ("build.ninja", "loading 'build.ninja'"),
    "cmake": ("CMakeLists.txt", "does not appear to contain cmakelists.txt"),
    "just": ("justfile Justfile", "no justfile found"),
    "dotnet": ("*.csproj *.sln", "specify a project or solution file|couldn't find a project"),
    "mix": ("mix.exs", "could not find a mix.project"),
    "flutter dart": ("pubspec.yaml", "pubspec.yaml"),
    "vagrant": ("Vagrantfile", "vagrant environment or target machine is required"),
    "tox": ("tox.ini", "no tox.ini"),
}
_VERSION_CONTROL_PROGRAMS = {"git": "hg", "hg": "git"}  # each with the one that it is confused with
_SHARED_SUBCOMMANDS = ("status", "log", "diff", "add", "commit", "pull", "push", "branch")


def diagnose_command(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    for programs, (markers, phrases) in _PROJECT_TYPES.items():
        if command.program_name in programs.split() and failure.output_contains(*phrases.split("|")):
            return _replace_version_control(failure, command) or _change_directory(failure, command, markers.split())
    return None


def _change_directory(failure: Failure, command: SimpleCommand, markers: list[str]) -> Diagnosis | None:
    def is_project(directory: str) -> bool:
        return _has_marker(directory, markers) and _has_requested_target(command, directory)

    names_directory = command.has_argument("", "-C", "--prefix", "--cwd", "--directory", "--manifest-path")
    if names_directory or is_project(command.directory):
        return None
    directory = find_nearby_directory(command.directory, failure.env.home_directory, is_project)
    if not directory:
        return None
    cause, source = f"The project is in {directory}.", quote_word(directory)
    if command.program_name == "cmake":
        word = next((word for word in command.operand_words if os.path.isdir(command.resolve_path(word.text))), None)
        return failure.replace_span(cause, word.start, word.end, source) if word and word.typed else None
    # After `cd`, a relative path in the command would name a different file.
    if any(word.text not in (".", directory) and command.path_exists(word.text) for word in command.operand_words[1:]):
        return None
    offset = command.pipeline_start
    return failure.guess_replacement(cause, offset, offset, f"cd {source} && ", is_target=True)


def _has_marker(directory: str, markers: list[str]) -> bool:
    from q.diagnosis.files import list_directory

    suffixes = tuple(marker[1:] for marker in markers if marker[0] == "*")
    if suffixes:
        return any(name.endswith(suffixes) for name in list_directory(directory))
    return any(os.path.exists(os.path.join(directory, marker)) for marker in markers)


def _has_requested_target(command: SimpleCommand, directory: str) -> bool:
    """Return False if `command` names a make target or a script that the project in `directory` lacks."""
    from q.diagnosis.fixer.project_files import read_make_targets, read_package_scripts

    names = [word.text for word in command.operand_words if "=" not in word.text and not word.text.isdigit()]
    if command.program_name.endswith("make") and command.program_name != "cmake":
        return set(names) <= read_make_targets(directory)
    if command.program_name in ("npm", "pnpm", "yarn", "bun"):
        scripts = names[1:2] if names[:1] == ["run"] else [name for name in names[:1] if name in ("dev", "build")]
        return set(scripts) <= set(read_package_scripts(directory))
    return True


def _replace_version_control(failure: Failure, command: SimpleCommand) -> Diagnosis | None:
    from q.diagnosis.fixer.nearby_directories import list_ancestors

    program, word = _VERSION_CONTROL_PROGRAMS.get(command.program_name), command.words[0]
    if not program or not word.typed or "".join(command.argument_texts[:1]) not in _SHARED_SUBCOMMANDS:
        return None
    directories = list_ancestors(command.directory, failure.env.home_directory)
    if failure.is_runnable(program) and any(os.path.exists(f"{path}/.{program}") for path in directories):
        return failure.guess_replacement(f"This is a {program} repository.", word.start, word.end, program)
    return None
