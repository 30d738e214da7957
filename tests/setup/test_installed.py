"""q's main workflow after installation outside the checkout, and after an upgrade."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from q import __version__
from tests.conftest import run_detached
from tests.support.linux import IS_LINUX
from tests.support.programs import BIN_DIRECTORY, ROOT, require_program
from tests.support.terminal import CTRL_U, KEY_BINDING, open_shell

INSTALLERS = {
    "pipx": [BIN_DIRECTORY / "pipx", "install", "--backend=pip"],
    "uv": [BIN_DIRECTORY / "uv", "tool", "install"],
}


def run_checked(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    if "cannot trust the Python interpreter" in result.stderr:
        pytest.skip("pipx will not upgrade on a Python that others may write to, as conda's group may")
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def build_distributions(checkout_path, *options):
    shutil.rmtree(checkout_path / "dist", ignore_errors=True)
    run_checked(sys.executable, "-m", "build", "--installer=uv", *options, checkout_path)
    return sorted((checkout_path / "dist").iterdir())


def create_package_url(source, checkout_path):
    if source == "wheel":
        return build_distributions(checkout_path, "--wheel")[0].as_uri()
    git = [
        require_program("git"),
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.com",
        "-c",
        "commit.gpgsign=false",
    ]
    for step in (["init"], ["add", "."], ["commit", "-m", "All"]):
        run_checked(*git, *step, cwd=checkout_path)
    return f"git+{checkout_path.as_uri()}"


@pytest.fixture
def checkout_path(tmp_path):
    ignore_patterns = shutil.ignore_patterns(
        ".git", ".venv", ".tools", ".hypothesis", ".*_cache", "__pycache__", "dist"
    )
    return shutil.copytree(ROOT, tmp_path / "checkout", ignore=ignore_patterns)


@pytest.fixture
def install_package(user_env, tmp_path):
    """A function that installs a requirement. Its q is the only one on PATH."""
    tools_directory, bin_directory = str(tmp_path / "an environment"), str(tmp_path / "bin")
    installer_variables = {
        "PIPX_HOME": tools_directory,
        "PIPX_BIN_DIR": bin_directory,
        "PIPX_MAN_DIR": str(tmp_path / "man"),
    }
    installer_variables |= {"UV_TOOL_DIR": tools_directory, "UV_TOOL_BIN_DIR": bin_directory}
    user_env["PATH"] = os.pathsep.join(
        [
            bin_directory,
            *(directory for directory in user_env["PATH"].split(os.pathsep) if directory != str(BIN_DIRECTORY)),
        ]
    )

    def run_installer(installer, requirement):
        run_checked(
            *INSTALLERS[installer],
            "--force",
            "--python",
            sys.executable,
            requirement,
            env=os.environ | installer_variables,
        )

    return run_installer


@pytest.fixture
def run_q(user_env, home_directory, tmp_path):
    """The installed q, with its own daemon."""
    user_env.pop("Q_DAEMON", None)
    user_env["Q_DAEMON_IDLE"] = "120"
    yield lambda *arguments: run_detached([tmp_path / "bin/q", *arguments], user_env, home_directory)
    run_detached([BIN_DIRECTORY / "q", "daemon", "stop"], user_env, home_directory)


def test_distributions_contain_only_project_files(checkout_path):
    def list_files(*directories):
        return {
            str(path.relative_to(checkout_path))
            for name in directories
            for path in (checkout_path / name).rglob("*")
            if path.is_file()
        }

    expected = list_files("q") | {f"q/{name}" for name in list_files("shell", "completions")}
    (checkout_path / ".env").write_text("A=b\n")
    wheel, sdist = build_distributions(checkout_path)
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected
    with tarfile.open(sdist) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    assert names >= list_files("tests", "scripts", "examples") | {"Makefile", "LICENSE", "README.md"}
    assert ".env" not in names


@pytest.mark.parametrize(("installer", "source"), [("pipx", "wheel"), ("uv", "git")])
def test_installed_q_works_before_and_after_upgrade(
    installer, source, checkout_path, install_package, run_q, user_env, home_directory, model_server
):
    install_package(installer, f"q-shell @ {create_package_url(source, checkout_path)}")
    moved_path = checkout_path.rename(checkout_path.with_name("away"))
    for shell, tmux in (("zsh", False), ("bash", False), ("zsh", True), ("bash", True)):
        with open_shell(shell, user_env, line=run_q("init", shell).stdout, tmux=tmux) as terminal:
            run_main_workflow(terminal, model_server, home_directory)
    assert (home_directory / "runs").read_text() == "run\n" * 4
    assert "tools add" in run_q("help", "tools").stdout
    mcp_result = run_q("mcp")
    assert mcp_result.returncode == 1 and "[mcp]" in mcp_result.stderr
    old_pid = get_daemon_pid(run_q)

    Path(moved_path.rename(checkout_path), "q/__init__.py").write_text(f'__version__ = "{__version__}.1"\n')
    install_package(installer, f"q-shell[mcp] @ {create_package_url(source, checkout_path)}")
    assert f"{__version__}.1" in run_q("-V").stdout
    model_server.responses = ["The answer."] * 3
    assert [run_q("hi").stdout, run_q("hi").stdout] == ["The answer.\n"] * 2
    assert get_daemon_pid(run_q) != old_pid
    assert asyncio.run(ask_over_mcp(user_env)) == "The answer."


def run_main_workflow(terminal, server, home):
    (home / "Makefile").write_text("all:\n\t@echo run >> runs; echo libfoo is $$((40 + 2)) days old >&2; false\n")
    server.requests.clear()
    server.responses = ["Use `lsof`.", "Kill it.", "Four.", "It is stale.\n```sh\ntouch fixed\n```"]
    assert terminal.run_command("q what's using port 8080?") == "Use lsof."
    assert terminal.run_command("q and how do I stop it") == "Kill it."
    assert terminal.run_command("echo 4 cores | q how many") == "Four."
    for failing_command, fix in (("make", "touch fixed"), ("gti status", "git status")):
        terminal.run_command(f"{CTRL_U}{failing_command}")
        terminal.send_keys(KEY_BINDING)
        terminal.wait_for_line(fix)
    terminal.send_keys(f"{CTRL_U}q doc\t")
    terminal.wait_for_line("q doctor")
    assert [len(request.body["messages"]) for request in server.requests] == [2, 4, 6, 8]
    assert server.requests[0].last_message_content == "what's using port 8080?"
    assert (
        "libfoo is 42 days old" in server.requests[3].last_message_content
    ) == IS_LINUX  # which alone captures output
    assert not (home / "fixed").exists()


def get_daemon_pid(run_q):
    """Return the PID of the daemon, which must have answered a question."""
    status = run_q("daemon", "status").stdout
    match = re.search(r"is running: pid (\d+).* [1-9]\d* question", status)
    assert match, status
    return match[1]


async def ask_over_mcp(env):
    async with Client(StdioServerParameters(command="q", args=["mcp"], env=env)) as client:
        result = await asyncio.wait_for(client.call_tool("q_ask", {"question": "hi"}), 60)
    return result.content[0].text
