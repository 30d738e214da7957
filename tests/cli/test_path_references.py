"""`@PATH`, and directories and globs with -f."""

import re

import pytest

from tests.support.terminal import open_shell


@pytest.fixture
def project_directory(home_directory):
    files = {
        "old.toml": "old",
        "new.toml": "new",
        "my file.txt": "spaced",
        "src/cart.py": "cart",
        "src/deep/item.py": "item",
        "src/generated.py": "generated",
        "src/.env": "NAME=value",
        "src/image.bin": "\0\1\2",
        ".gitignore": "generated.py\n",
    }
    for name, text in files.items():
        (home_directory / name).parent.mkdir(parents=True, exist_ok=True)
        (home_directory / name).write_text(text)
    return home_directory


def list_sent_files(model_server):
    return re.findall(r'<file name="(.*?)">', model_server.requests[-1].last_message_content)


@pytest.mark.parametrize(
    ("question", "expected_files"),
    [
        ("compare @old.toml with @new.toml", ["old.toml", "new.toml"]),
        ("is it @old.toml, or (@new.toml)?", ["old.toml", "new.toml"]),
        ("what is @src/cart.py's job, see @src/cart.py:12.", ["src/cart.py"]),
        (r"read @my\ file.txt", ["my file.txt"]),
        ('read @"my file.txt"', ["my file.txt"]),
        ("read @~/old.toml", ["~/old.toml"]),
        ("mail me@old.toml about @types/node and @property", []),
        ("what does @/ mean, or @~, or @.", []),
        ("read @/dev/zero and @*.toml", []),
    ],
)
def test_existing_path_after_at_sign_is_attached(run_q, model_server, project_directory, question, expected_files):
    result = run_q(question)
    assert model_server.requests[-1].last_message_content.startswith(question)
    assert [name.replace(str(project_directory), "~") for name in list_sent_files(model_server)] == expected_files
    assert result.stderr == (f"q: Attached: {', '.join(expected_files)}\n" if expected_files else "")


@pytest.mark.parametrize("arguments", [("sum up @src",), ("-f", "src", "sum up"), ("-f", "src/**/*.py", "sum up")])
def test_directory_and_glob_omit_ignored_secret_and_binary_files(
    run_q, run_script, model_server, project_directory, arguments
):
    run_script("git init -q")
    run_q(*arguments)
    assert sorted(list_sent_files(model_server)) == ["src/cart.py", "src/deep/item.py"]


def test_file_named_twice_is_attached_once(run_q, model_server, project_directory):
    run_q("-f", "old.toml", "compare @old.toml with @new.toml", stdin="piped")
    assert list_sent_files(model_server) == ["old.toml", "new.toml"]
    assert "piped" in model_server.requests[-1].last_message_content


def test_unquoted_question_attaches_completed_path(shell_name, user_env, model_server, project_directory):
    with open_shell(shell_name, user_env) as terminal:
        assert "Attached: my file.txt" in terminal.run_command(r"q what's in @my\ file.txt?")
    assert list_sent_files(model_server) == ["my file.txt"]
