import gzip

import pytest

from q.core.environment import Environment
from q.diagnosis.command_check import check_against_system

MANUAL_PAGE = r""".TH SORT 1
.TP
\fB\-r\fR, \fB\-\-reverse\fR
.TP
\fB\-u\fR, \fB\-\-unique\fR
.TP
\fB\-k\fR, \fB\-\-key\fR=\fIKEYDEF\fR
.TP
\fB\-\-[no\-]color\fR
"""


@pytest.fixture
def system_env(tmp_path):
    """A system with a few programs, of which sort and runner have a manual page."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "share/man/man1").mkdir(parents=True)
    for name in ("sort", "runner", "apt", "sudo", "gcc", "timeout", "xargs"):
        (tmp_path / "bin" / name).write_bytes(b"\x7fELF\0hidden\0")
        (tmp_path / "bin" / name).chmod(0o755)
    for name in ("sort", "runner"):
        (tmp_path / f"share/man/man1/{name}.1.gz").write_bytes(gzip.compress(MANUAL_PAGE.encode()))
    return Environment({"PATH": str(tmp_path / "bin")}, str(tmp_path), 1)


@pytest.mark.parametrize(
    "command",
    ["zork", "sort a | zork", "sudo zork -x", "A=1 zork", "echo $(zork)", "xargs -n 1 zork", "if zork; then :; fi"],
)
def test_missing_program_is_reported(system_env, command):
    assert check_against_system(command, system_env) == ["zork is not installed, or not on PATH."]


def test_missing_script_is_reported(system_env):
    assert check_against_system("cd bin && ./zork", system_env) == ["./zork does not exist."]


@pytest.mark.parametrize(
    ("command", "option"),
    [("sort --shuffle a", "--shuffle"), ("sort a --top=3", "--top"), ("sort -ruZ a", "-Z"), ("sort -r -Z", "-Z")],
)
def test_undocumented_option_is_reported(system_env, command, option):
    expected_warning = f"The manual page for sort on this machine has no option {option}."
    assert check_against_system(command, system_env) == [expected_warning]


@pytest.mark.parametrize(
    "command",
    [
        "",
        "ll -h",
        "sudo apt install zork && zork",
        "gcc a.c -o zork && ./zork",
        "source env/bin/activate; zork",
        "PATH=/opt/bin:$PATH zork",
        "command -v zork && zork",
        "zork() { echo; }; zork",
        "for name in a b; do echo $name; done",
        "case $1 in start|stop) echo a;; zork) echo b;; esac",
        "names=(zork other); echo *(om)",
        "[[ -f a && -d b ]] || echo $((1 + 2))",
        "$EDITOR a",
        "sort <<END\nzork\nEND",
        "timeout --signal INT 5s sort",
        "sort -ru -k2n -k -Z --rev --no-color --help --hidden -- -Z",
        "runner -r job --anything",
        "apt --anything",
    ],
)
def test_valid_command_has_no_warning(system_env, command):
    assert check_against_system(command, system_env, known_names=("ll",)) == []
