"""Project roots, path classification, listing, reading and searching, on real files and with real git."""

import base64
import os
import random
import subprocess

import pytest

from q.core.environment import Environment
from q.redaction import Redactor
from q.tools.project import git, search
from q.tools.project.errors import FileAccessError
from q.tools.project.file_tree import filter_glob_matches, list_text_files
from q.tools.project.paths import PathClass, classify_path, find_project_root
from q.tools.project.reading import list_directory, read_file
from q.tools.project.search import search_files
from q.tools.project.secret_files import is_secret_file
from q.tools.project.text_blocks import BLOCK_BYTES

REDACT = Redactor({})


@pytest.fixture
def project_root(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path.resolve() / "project"


@pytest.fixture
def project_env(project_root):
    return Environment({"HOME": str(project_root.parent), "PATH": os.environ["PATH"]}, str(project_root), 1)


def run_shell(project_env, command):
    subprocess.run(["bash", "-ec", command], cwd=project_env.cwd, env=project_env.variables, check=True)


def change_directory(project_env, path):
    return Environment(project_env.variables, os.path.normpath(os.path.join(project_env.cwd, path)), 1)


def test_project_root_is_work_tree_or_cwd_but_never_home(project_env):
    run_shell(project_env, "mkdir src; git init -q ..")
    assert find_project_root(change_directory(project_env, "src")) == f"{project_env.cwd}/src"
    assert find_project_root(change_directory(project_env, "..")) is None
    assert find_project_root(change_directory(project_env, "/")) is None
    run_shell(project_env, "git init -q")
    assert find_project_root(change_directory(project_env, "src")) == project_env.cwd


def test_secret_names():
    secret_names = ".env .env.local prod.env .ENV .env~ id_rsa tls.key .netrc .npmrc credentials.json .ssh/config"
    public_names = ".env.example id_rsa.pub secrets.py credentials.py environment.yml keys.ts service.yaml"
    assert [name for name in secret_names.split() if not is_secret_file(f"/project/{name}")] == []
    assert [name for name in public_names.split() if is_secret_file(f"/project/{name}")] == []


def test_path_classification(project_env):
    run_shell(project_env, "touch a .env data; ln -s .. up; ln -s .env soft; ln .env hard; ln -s data .npmrc")
    expected_classes = {
        PathClass.INSIDE: ["a", ".", "missing/file", "up/project/a"],
        PathClass.OUTSIDE: ["..", "~/x", "../project2/a", "/usr"],
        PathClass.LINK_TO_OUTSIDE: ["up/x", "up/../x"],
        PathClass.SECRET: [".env", "soft", "hard", "data", "~/.ssh/config"],
    }
    for expected, paths in expected_classes.items():
        assert {path: classify_path(project_env, path) for path in paths} == dict.fromkeys(paths, expected)


@pytest.mark.parametrize("setup", ["true", "git init -q"])
def test_listing_and_search_skip_ignored_binary_secret_and_linked_files(project_env, setup):
    run_shell(
        project_env,
        f"{setup}; mkdir src build; git init -q nested; printf '*.log\\nbuild/\\n' > .gitignore; mkfifo src/fifo;"
        "echo needle | tee src/{a.py,b.log,.env} build/c nested/d ../outside .env > /dev/null; ln .env src/hard;"
        "printf 'needle\\0' > src/binary; ln -s ../../outside src/link; ln -s ../.. src/up",
    )
    assert list_text_files(project_env, ".", 10) == (["./.gitignore", "./src/a.py", "./nested/d"], False)
    assert list_text_files(project_env, ".", 1) == (["./.gitignore"], True)
    assert list_text_files(project_env, "src", 10).paths == ["src/a.py"]
    assert list_text_files(project_env, "build", 10).paths == ["build/c"]
    assert search_files(project_env, "ne+dle", redact=REDACT) == "src/a.py:1:needle\nnested/d:1:needle"
    matches = [f"src/{name}" for name in sorted(os.listdir(f"{project_env.cwd}/src"))]
    assert filter_glob_matches(project_env, matches, "src") == ["src/a.py", "src/binary"]


def test_search_does_not_follow_link_that_replaced_tracked_directory(project_env):
    run_shell(project_env, "git init -q; mkdir -p a/b; echo needle > a/b/c; git add .; mv a ../moved; ln -s ../moved a")
    assert search_files(project_env, "needle", redact=REDACT).startswith("[No matches")


def test_listing_does_not_run_fsmonitor(project_env, project_root):
    run_shell(project_env, "git init -q; touch a; git add a; git config core.fsmonitor 'touch ../marker; false'")
    assert list_text_files(project_env, ".", 10).paths == ["./a"]
    assert not (project_root.parent / "marker").exists()
    run_shell(project_env, "git ls-files -co --exclude-standard; test -e ../marker")


def test_listing_without_git_refuses_to_disregard_gitignore(project_env, project_root, monkeypatch):
    monkeypatch.setattr(git, "find_git_program", lambda project_env: None)
    (project_root / "a").write_text("a")
    assert list_text_files(project_env, ".", 10).paths == ["./a"]
    (project_root / ".gitignore").write_text("a")
    with pytest.raises(FileAccessError, match="git is missing"):
        list_text_files(project_env, ".", 10)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_paging_and_search_report_file_line_numbers(project_env, project_root, encoding, newline):
    (project_root / "a").write_bytes("".join(f"é {number}{newline}" for number in range(1, 40_001)).encode(encoding))
    assert (
        read_file(project_env, "a", 1, 2, redact=REDACT)
        == "1\té 1\n2\té 2\n[More lines follow. Continue with offset=3.]"
    )
    assert read_file(project_env, "a", 39_999, redact=REDACT) == "39999\té 39999\n40000\té 40000"
    assert search_files(project_env, "^é 30000$", redact=REDACT) == "a:30000:é 30000"
    assert search_files(project_env, r"\Aé 7\Z", redact=REDACT) == "a:7:é 7"
    assert "first 100 matches" in search_files(project_env, "é", "a", redact=REDACT)


def test_long_lines_and_pages_are_truncated(project_env, project_root):
    (project_root / "a").write_text("x " * 200_000 + "needle\nsecond\n" + ("y " * 500 + "\n") * 100)
    lines = read_file(project_env, "a", redact=REDACT).split("\n")
    assert lines[0].endswith("[line truncated]") and lines[1] == "2\tsecond"
    assert lines[-1] == f"[More lines follow. Continue with offset={len(lines)}.]"
    assert search_files(project_env, "needle", redact=REDACT) == f"a:1:…{'x ' * 40}needle"


@pytest.mark.parametrize("filler_count", [0, (BLOCK_BYTES - 700) // 10])
def test_private_key_body_leaks_through_no_page_or_match(project_env, project_root, filler_count):
    generator = random.Random(1)
    body = [base64.b64encode(generator.randbytes(48)).decode() for _ in range(20)]
    lines = [*["some text"] * filler_count, "-----BEGIN PRIVATE KEY-----", *body, "-----END PRIVATE KEY-----", "last"]
    (project_root / "notes").write_text("\n".join(lines))
    for index in (0, 9, 10, 11, 19):
        assert body[index][:12] not in read_file(project_env, "notes", filler_count + index + 2, 1, redact=REDACT)
        assert search_files(project_env, body[index][:12].replace("+", r"\+"), redact=REDACT).startswith("[No matches")
    assert search_files(project_env, "^last", redact=REDACT) == f"notes:{len(lines)}:last"


def test_invalid_bytes_and_control_characters_are_not_returned(project_env, project_root):
    (project_root / "a").write_bytes(b"caf\xe9 \x1b[31mred\n\nend")
    assert read_file(project_env, "a", redact=REDACT) == "1\tcaf\ufffd red\n2\t\n3\tend"


def test_directory_listing(project_env):
    run_shell(project_env, "mkdir z; echo a > a; ln -s a b; mkfifo c; touch $'d\\ne'")
    assert list_directory(project_env, redact=REDACT) == "z/\na (2 bytes)\nb -> a\nc (special file)\n'd\\ne' (0 bytes)"


@pytest.mark.parametrize(
    ("operation", "arguments", "expected"),
    [
        (read_file, ["crat.py"], "No such file or directory: crat.py. Did you mean cart.py?"),
        (read_file, ["."], "is a directory"),
        (read_file, ["fifo"], "not a regular file"),
        (read_file, ["/dev/zero"], "not a regular file"),
        (read_file, ["binary"], "binary file"),
        (read_file, ["a\0"], "Invalid path"),
        (read_file, ["cart.py", 5], "has 1 line"),
        (read_file, ["cart.py", "1"], "Invalid offset '1'"),
        (list_directory, ["cart.py"], "Not a directory"),
        (search_files, ["("], "Invalid pattern"),
        (search_files, ["(a{9999}){9999}"], "repeats more than"),
        (search_files, ["a", "fifo"], "not a regular file"),
        (search_files, ["a", "missing"], "No such file"),
    ],
)
def test_expected_failure_names_its_cause(project_env, operation, arguments, expected):
    run_shell(project_env, "echo a > cart.py; mkfifo fifo; printf '\\0' > binary")
    with pytest.raises(FileAccessError) as error:
        operation(project_env, *arguments, redact=REDACT)
    assert expected in str(error.value)


@pytest.mark.parametrize("path", [".", "a"])
def test_backtracking_pattern_times_out(project_env, project_root, monkeypatch, path):
    monkeypatch.setattr(search, "SEARCH_TIMEOUT_SECONDS", 0.2)
    (project_root / "a").write_text("a" * 200 + "!")
    with pytest.raises(FileAccessError, match="exceeded the timeout"):
        search_files(project_env, "(a|aa)+$", path, redact=REDACT)
