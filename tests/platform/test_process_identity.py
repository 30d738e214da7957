import os
import subprocess

import psutil
import pytest

from q.core.environment import Environment
from q.platform import process_info
from q.platform.process_identity import ShellIdentity, find_current_shell, has_shell_exited
from tests.support.programs import require_program


def test_find_current_shell_skips_setuid_ancestor(user_env, home_directory, monkeypatch):
    script = """sh -c 'sh -c "echo \\$PPID \\$\\$; read _"; :'; :"""
    pipe_options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [require_program("bash"), "-c", script], env=user_env, start_new_session=True, **pipe_options
    ) as shell:
        setuid_pid, client_pid = map(int, shell.stdout.readline().split())
        original_exe = psutil.Process.exe

        def get_executable(process):  # file modes cannot deny access when the tests run as root
            if process.pid == setuid_pid:
                raise psutil.AccessDenied
            return original_exe(process)

        monkeypatch.setattr(psutil.Process, "exe", get_executable)
        identity, program_name = find_current_shell(Environment(user_env, str(home_directory), client_pid))
    assert (identity.pid, program_name) == (shell.pid, "bash")


@pytest.mark.skipif(not os.path.exists("/proc/self/stat"), reason="needs /proc")
def test_start_id_stored_by_version_0_2_matches_live_process():
    with open("/proc/sys/kernel/random/boot_id") as file:
        stored_id = f"{file.read().strip()}+{psutil.Process().create_time() - psutil.boot_time():.2f}"
    assert not has_shell_exited(ShellIdentity("host", os.getpid(), stored_id))


def test_shell_has_exited_if_pid_is_reused_or_missing():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        identity = ShellIdentity("host", process.pid, process_info.get_start_id(process.pid))
        assert not has_shell_exited(identity)
        assert has_shell_exited(identity._replace(started="another boot+1.00"))
    assert has_shell_exited(identity)
