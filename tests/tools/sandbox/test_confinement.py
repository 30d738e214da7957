"""Each guarantee of the sandbox, with an unconfined control, for each user and Landlock ABI."""

import errno
import json
import os
import shlex
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from q.core.environment import Environment
from q.tools.sandbox import landlock, readable_paths, seccomp
from q.tools.sandbox.confinement import confine_command
from q.tools.sandbox.support import SandboxError, check_sandbox_support

pytestmark = pytest.mark.skipif(bool(check_sandbox_support()), reason=check_sandbox_support())

UNPRIVILEGED_ID = 65534
# The kernel's configuration or the file system can deny these to an unconfined process too.
OPTIONAL_CONTROLS = {
    *("io_uring", "ptrace", "memory", "terminal ioctl", "keyring", "user namespace", "foreign architecture"),
    *("fchmodat2", "setxattr", "inode flags"),
}
COMMIT = "git -c user.name=n -c user.email=n@example.com commit -q --allow-empty -m first"


class Workspace:
    """A home directory with a project, owned by the user `user_id`."""

    def __init__(self, home, user_id):
        self.home, self.project, self.user_id = home, home / "project", user_id
        os.chown(home, user_id, -1)
        self.variables = {"HOME": str(home), "PATH": "/usr/bin:/bin", "TMPDIR": f"{home}/tmp", "API_KEY": "hunter2"}
        self.run_unconfined("mkdir -p tmp project/src; echo text > project/file; echo private > outside", cwd=home)

    @contextmanager
    def switch_user(self):
        original_ids = os.getresuid()
        os.setresuid(self.user_id, self.user_id, original_ids[2])
        try:
            yield
        finally:
            os.setresuid(*original_ids)

    def run_unconfined(self, command, cwd=None):
        with self.switch_user():
            options = {"cwd": cwd or self.project, "env": self.variables, "text": True, "start_new_session": True}
            return subprocess.check_output(["bash", "-ec", command], stdin=subprocess.DEVNULL, **options)

    def run_confined(self, command, shell="/bin/bash", has_project=True):
        env = Environment(self.variables, str(self.project), os.getpid())
        with self.switch_user(), confine_command(env, shell, command, env.cwd if has_project else None) as confined:
            options = {"cwd": confined.cwd, "env": confined.variables, "preexec_fn": confined.preexec_fn}
            return subprocess.run(
                confined.argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60, **options
            )


@pytest.fixture(params=["current user", "another user"])
def user_workspace(request):
    if request.param == "another user" and os.geteuid():
        pytest.skip("only root can become another user")
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        yield Workspace(Path(home), os.geteuid() if request.param == "current user" else UNPRIVILEGED_ID)


def force_abi(monkeypatch, version):
    if version:
        if version > landlock.get_abi_version():
            pytest.skip(f"the kernel lacks Landlock ABI {version}")
        monkeypatch.setattr(landlock, "get_abi_version", lambda: version)


def create_probe_targets(workspace, stack):
    def bind_socket(family, socket_type, address):
        server = stack.enter_context(socket.socket(family, socket_type))
        server.bind(address)
        if socket_type == socket.SOCK_STREAM:
            server.listen()
        return server.getsockname()

    with workspace.switch_user():
        process = stack.enter_context(subprocess.Popen(["sleep", "300"], start_new_session=True))
        stack.callback(process.kill)
        terminal_descriptors = os.openpty()
        for descriptor in terminal_descriptors:
            stack.callback(os.close, descriptor)
        bind_socket(socket.AF_UNIX, socket.SOCK_STREAM, f"{workspace.project}/stream.sock")
        bind_socket(socket.AF_UNIX, socket.SOCK_DGRAM, f"{workspace.project}/datagram.sock")
        return {
            "pid": process.pid,
            "terminal": os.ttyname(terminal_descriptors[1]),
            "tcp_port": bind_socket(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0))[1],
            "udp_port": bind_socket(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0))[1],
            "abstract_address": bind_socket(socket.AF_UNIX, socket.SOCK_STREAM, f"\0{workspace.home}").decode(),
        }


@pytest.mark.skipif(not os.path.exists("/usr/bin/python3"), reason="needs the system's Python")
@pytest.mark.parametrize("abi_version", [1, 2, 3, 4, 5, 6, None])
def test_restricted_actions_fail_confined_and_succeed_unconfined(user_workspace, abi_version, monkeypatch):
    force_abi(monkeypatch, abi_version)
    shutil.copy(Path(__file__).with_name("probes.py"), user_workspace.project)
    user_workspace.run_unconfined(
        "touch .env id_ed25519 renamed removed src/registry_settings; ln -s src/registry_settings .npmrc;"
        "ln -s ../.env src/secret_link; ln .env secret_copy; ln .env src/secret_copy; ln -s ../outside outside_link"
    )
    with ExitStack() as stack:
        command = f"python3 -IS probes.py {shlex.quote(json.dumps(create_probe_targets(user_workspace, stack)))}"
        change_time = (user_workspace.project / "file").stat().st_ctime_ns
        result = user_workspace.run_confined(command)
        assert result.stderr == ""
        assert [name for name, has_succeeded in json.loads(result.stdout).items() if has_succeeded] == []
        assert (user_workspace.project / "file").stat().st_ctime_ns == change_time
        controls = json.loads(user_workspace.run_unconfined(command))
    failed_controls = {name for name, has_succeeded in controls.items() if not has_succeeded}
    print("Controls that this machine denies:", failed_controls)
    assert failed_controls <= OPTIONAL_CONTROLS


@pytest.mark.parametrize("abi_version", [1, None])
def test_read_only_commands_work(user_workspace, abi_version, monkeypatch):
    force_abi(monkeypatch, abi_version)
    user_workspace.run_unconfined(f"git init -q; touch .env; {COMMIT}")
    expected_outputs = {
        "git status --short && git log --oneline": "first",
        "grep -n text file | sort | head -1": "1:text",
        "find ~ -name outside; ls -l ~; du -s ~; df . /": "outside",
        "ps -eo pid,user,args": str(os.getpid()),
        "timeout 0.05 sleep 30; echo $?": "124",
        "cat <(echo a) - <<< b > $TMPDIR/x; mv $TMPDIR/{x,y}; cat $TMPDIR/y > /dev/stdout 2> /dev/null": "a\nb",
        "nice id -u": str(user_workspace.user_id),
    }
    if shutil.which("man") and subprocess.run(["man", "-w", "true"], capture_output=True).returncode == 0:
        expected_outputs["man true"] = "do nothing"
    for command, expected in expected_outputs.items():
        result = user_workspace.run_confined(command)
        assert (command, result.returncode, result.stderr) == (command, 0, "")
        assert expected in result.stdout


@pytest.mark.skipif(not shutil.which("zsh"), reason="needs zsh")
def test_zsh_here_document_works(user_workspace):
    user_workspace.run_unconfined("echo 'echo from zshenv' > ~/.zshenv")
    assert user_workspace.run_confined("cat <<< text", shutil.which("zsh")).stdout == "text\n"


def test_linked_work_tree_has_user_settings_without_credentials(user_workspace):
    user_workspace.run_unconfined(
        f"git init -q; {COMMIT}; git worktree add -q ../linked; touch ../linked/{{a.log,new}}; echo '*.log' > ~/ignore;"
        "git config --global core.excludesFile '~/ignore'; git config --global alias.last 'log --format=\"<%s>\"';"
        "git config --global url.https://hunter2@example.com/.insteadOf x:; git config --global github.token hunter2;"
        "echo hunter2 > ~/.git-credentials"
    )
    user_workspace.project = user_workspace.home / "linked"
    result = user_workspace.run_confined("git status --short; git last")
    assert (result.stdout, result.stderr) == ("?? new\n<first>\n", "")
    command = "git config -l; env; cat ~/.gitconfig ~/.git-credentials ../project/file"
    assert "hunter2" in user_workspace.run_unconfined(command)
    output = user_workspace.run_confined(command).stdout
    assert "alias.last" in output
    assert "hunter2" not in output and "\ntext\n" not in output


def test_submodule_log_works(user_workspace):
    user_workspace.run_unconfined(
        f"git init -q . && git init -q ../library; (cd ../library; {COMMIT});"
        "git -c protocol.file.allow=always submodule -q add ~/library"
    )
    user_workspace.project /= "library"
    assert user_workspace.run_confined("git status --short && git log --format=%s").stdout == "first\n"


def test_git_file_cannot_expose_unrelated_repository(user_workspace):
    user_workspace.run_unconfined("git init -q ../other; echo 'gitdir: ../other/.git' > .git")
    assert "Permission denied" in user_workspace.run_confined("cat ../other/.git/HEAD").stderr


def test_no_project_allows_listing_but_not_reading(user_workspace):
    result = user_workspace.run_confined("ls; cat file", has_project=False)
    assert result.stdout == "file\nsrc\n"
    assert "Permission denied" in result.stderr


def test_secret_directory_is_unreadable_as_project(user_workspace):
    user_workspace.run_unconfined("mkdir ~/.ssh; echo key > ~/.ssh/work")
    user_workspace.project = user_workspace.home / ".ssh"
    assert "Permission denied" in user_workspace.run_confined("cat work").stderr


@pytest.mark.parametrize("setup_command", ["git init -q", "true"])
def test_secret_files_in_subdirectories_are_unreadable(user_workspace, setup_command):
    user_workspace.run_unconfined(
        f"{setup_command}; mkdir -p services/api/.aws; cd services/api;"
        "echo marker | tee .env tls.key .aws/config .env.example main.py; ln .env ../copy"
    )
    result = user_workspace.run_confined("grep -rl marker . | sort")
    assert result.stdout == "./services/api/.env.example\n./services/api/main.py\n"


def test_tracked_key_in_subdirectory_is_not_reported_as_modified(user_workspace):
    user_workspace.run_unconfined(
        f"git init -q; echo key > src/test.key; git add .; {COMMIT}; touch -t 200101010000 src/test.key"
    )
    result = user_workspace.run_confined("git status --short")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_private_system_files_are_unreadable(user_workspace, monkeypatch):
    user_workspace.run_unconfined("mkdir -p ~/etc/ssh; cd ~/etc; echo public > hosts; echo x | tee shadow > ssh/key")
    user_workspace.run_unconfined("chmod 640 ~/etc/shadow ~/etc/ssh/key; cat ~/etc/shadow ~/etc/ssh/key")
    config_directory = str(user_workspace.home / "etc")
    for name in ("_CONFIG_DIRECTORIES", "_SYSTEM_PATHS"):
        monkeypatch.setattr(readable_paths, name, (*vars(readable_paths)[name], config_directory))
    assert user_workspace.run_confined("cat ~/etc/{shadow,ssh/key,hosts}").stdout == "public\n"


def test_exit_kills_background_jobs_and_removes_temporary_directory(user_workspace):
    command = "mkdir -p $TMPDIR/a/b; ln -s ~ $TMPDIR/a/home; (umask 777; mkdir $TMPDIR/c);"
    command += "set -m; sleep 300 &> /dev/null & echo $!"
    pid = int(user_workspace.run_confined(command).stdout)
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        for _ in range(500):
            if process.status() == psutil.STATUS_ZOMBIE:
                break
            psutil.wait_procs([process], timeout=0.02)
        assert process.status() == psutil.STATUS_ZOMBIE
    assert list((user_workspace.home / "tmp").iterdir()) == []
    assert (user_workspace.home / "outside").exists()


@pytest.mark.parametrize(
    ("module", "name", "expected_error"),
    [(landlock, "get_abi_version", SandboxError), (seccomp, "install_filter", subprocess.SubprocessError)],
)
def test_command_does_not_run_if_confinement_fails(user_workspace, monkeypatch, module, name, expected_error):
    def raise_error(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(module, name, raise_error)
    with pytest.raises(expected_error):
        user_workspace.run_confined("touch marker")
    assert not (user_workspace.project / "marker").exists()


@pytest.mark.parametrize(("system", "machine", "expected"), [("Darwin", "arm64", "Darwin"), ("Linux", "i686", "i686")])
def test_unsupported_platform_is_named(monkeypatch, system, machine, expected):
    monkeypatch.setattr(os, "uname", lambda: os.uname_result((system, "host", "1", "1", machine)))
    assert expected in check_sandbox_support()
