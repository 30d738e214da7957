import subprocess

from tests.support.programs import BIN_DIRECTORY


def start_client(env, *arguments):
    """Start q with a pipe for each standard stream."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([BIN_DIRECTORY / "q", *arguments], env=env, cwd=env["HOME"], text=True, **pipes)
