"""Real failures, each with its expected fix. The fix is then run, and must succeed."""

import pytest

from tests.support.linux import needs_gnu_tools

pytestmark = needs_gnu_tools

MAKEFILE_SETUP = r"printf 'check docs:\n\t@true\ninclude more.mk\n' > Makefile && printf 'bundle:\n\t@true\n' > more.mk"
ARGPARSE_SETUP = """cat > tool.py <<END
import argparse
parser = argparse.ArgumentParser()
parser.add_argument("--level", choices=["debug", "warning"])
parser.add_subparsers().add_parser("migrate").add_argument("--preview", action="store_true")
parser.parse_args()
END"""

PROGRAM_CASES = [
    ("", "whaomi", "whoami"),
    ("touch a", "hed -n 1 a", "head -n 1 a"),
    ("touch a", "sorrt a", "sort a"),
    ("init_repo", "gut log", "git log"),
    ("", "ehco  'a  b'  # note", "echo  'a  b'  # note"),
    ("write_script ../stubs/frobnicate", "frobnciate", "frobnicate"),
    ("", "python -V", "python3 -V"),
    ("", "Whoami", "whoami"),
    ("touch NOTES", "WC -L NOTES", "wc -l NOTES"),
    ("", "A='x y' env sotr /dev/null", "A='x y' env sort /dev/null"),
    ("", "seq 3 | gerp 2 | tial -1", "seq 3 | grep 2 | tail -1"),
    ("", "name=$(whomai)", "name=$(whoami)"),
    ("", "sqe 3 > numbers", "seq 3 > numbers"),
]
SYNTAX_CASES = [
    ("", "ls-lh", "ls -lh"),
    ("", "cd/", "cd /"),
    ("init_repo", "gitlog -1", "git log -1"),
    ("init_repo", "gits tatus", "git status"),
    ("init_repo", "g it status", "git status"),
    ("init_repo", "git sta tus", "git status"),
    ("init_repo", "git add.", "git add ."),
    ("init_repo", "git switch-c topic", "git switch -c topic"),
    ("init_repo", "git git log", "git log"),
    (MAKEFILE_SETUP, "makedocs", "make docs"),
    ("", "ech ohello", "echo hello"),
    ("", "ls - l", "ls -l"),
    ("", "count = 5", "count=5"),
    ("", "% whoami", "whoami"),
    ("", "me@box:~/src$ whoami", "whoami"),
    ("echo a b > f", "grep ‘a b’ f", "grep 'a b' f"),
    ("init_repo", "git commit --allow-empty –m “it’s done”", 'git commit --allow-empty -m "it’s done"'),
    ("", "mkdir –p a/b", "mkdir -p a/b"),
    ("touch 'R&D.txt'", "cat R&D.txt && true", "cat 'R&D.txt' && true"),
    ("", "git –version", "git --version"),
    ("", "find . —name “*.c”", 'find . -name "*.c"'),
    ("", "ls\xa0-l", "ls -l"),
    ("mkdir 'Old Stuff'", "cd Old Stuff", "cd 'Old Stuff'"),
    ("mkdir 'Old Stuff'", "cd old stuff", "cd 'Old Stuff'"),
    ("touch 'scan (2).txt'", "wc -l scan (2).txt", "wc -l 'scan (2).txt'"),
    ('touch "Ann\'s list"', "cat Ann's list", "cat 'Ann'\\''s list'"),
    ("touch 'a b' && mkdir d", "cp a b d", "cp 'a b' d"),
    ("touch a.c b.c", "find . -name *.c", "find . -name '*.c'"),
    ("init_repo && touch a && git add a", "git commit -m fix the build", "git commit -m 'fix the build'"),
    ("touch f", "chmod f 600", "chmod 600 f"),
]
OPTION_AND_SUBCOMMAND_CASES = [
    ("init_repo", "git brnach", "git branch"),
    ("init_repo", "git -C . worktree lsit", "git -C . worktree list"),
    ("init_repo", "git stash lsit", "git stash list"),
    ("init_repo", "git submodule stauts", "git submodule status"),
    ("init_repo", "git log --grpah", "git log --graph"),
    ("init_repo", "git log -author=me", "git log --author=me"),
    ("init_repo", "git status -short", "git status --short"),
    ("touch a", "sort --revrese a", "sort --reverse a"),
    ("touch a", "sort -reverse a", "sort --reverse a"),
    ("", "find . --name x", "find . -name x"),
    ("", "find . -maxdpeth 1", "find . -maxdepth 1"),
    ("", "echo a | xargs --verbsoe echo", "echo a | xargs --verbose echo"),
    ("echo 1 > a", "python3 -m json.tool --sort-kyes a", "python3 -m json.tool --sort-keys a"),
    ("", "curl --verison", "curl --version"),
    ("", "ls --color=alwys", "ls --color=always"),
    (ARGPARSE_SETUP, "python3 tool.py migarte", "python3 tool.py migrate"),
    (ARGPARSE_SETUP, "python3 tool.py --level wraning", "python3 tool.py --level warning"),
    (ARGPARSE_SETUP, "python3 tool.py migrate --preveiw", "python3 tool.py migrate --preview"),
    (
        "write_script svc '[ $1 = start ] || { echo \"Usage: svc {start|stop}\"; exit 2; }'",
        "./svc strat",
        "./svc start",
    ),
]
NAME_CASES = [
    ("touch CHANGES.md", "wc CHNAGES.md", "wc CHANGES.md"),
    ("touch app.yaml", "cat app.yml", "cat app.yaml"),
    ("touch notes", "wc < ntoes", "wc < notes"),
    ("touch manage.py", "python3 manage", "python3 manage.py"),
    ("mkdir -p lib/Views", "cd lbi/views", "cd lib/Views"),
    ("mkdir ../Music", "ls ~/Muisc", "ls ~/Music"),
    ("mkdir ../Music", 'ls "$HOME/Muisc"', 'ls "$HOME/Music"'),
    ("mkdir src && touch src/a.c", "ls scr/*.c", "ls src/*.c"),
    ("mkdir src && touch src/main.c", "cd src && gcc -c mian.c", "cd src && gcc -c main.c"),
    ("touch 'price$list'", "cat pricelist", "cat 'price$list'"),
    ("mkdir backup && touch a", "cp a bakcup/", "cp a backup/"),
    ("init_repo && git branch staging", "git merge stagign", "git merge staging"),
    ("init_repo && git branch staging", "git log stagin..main", "git log staging..main"),
    ("init_repo", "git switch master", "git switch main"),
    ("init_remote", "git fetch orgin", "git fetch origin"),
    ("init_remote", "git push origin/main", "git push origin main"),
    (MAKEFILE_SETUP, "make dcos", "make docs"),
    (MAKEFILE_SETUP, "make -j2 bundel", "make -j2 bundle"),
    ("", "python3 -m platfrom", "python3 -m platform"),
    ("mkdir kit && touch kit/report.py", "python3 -m kti.reprot", "python3 -m kit.report"),
    ("", "python3 -c 'import jsno'", "python3 -c 'import json'"),
]
PRECONDITION_CASES = [
    ("mkdir d", "cp -v d e", "cp -r -v d e"),
    ("mkdir d && echo x > d/a", "grep x d", "grep -r x d"),
    ("mkdir d", "rm d", "rm -r d"),
    ("mkdir d", "cat d", "ls d"),
    ("mkdir d", "d/", "cd d/"),
    ("", "mkdir 'a b/c'", "mkdir -p 'a b/c'"),
    ("", "seq 3 | sort > out/n", "mkdir -p out && seq 3 | sort > out/n"),
    ("touch a", "mv a old/2024/", "mkdir -p old/2024 && mv a old/2024/"),
    ("write_script go && chmod -x go", "A=1 ./go now", "chmod +x ./go && A=1 ./go now"),
    ("write_script tidy.sh", "tidy.sh -v", "./tidy.sh -v"),
    ("write_script tidy.sh", "./tdiy.sh", "./tidy.sh"),
    ("write_script .venv/bin/linter", "linter", ".venv/bin/linter"),
    ("echo pass > job.py", "job.py", "python3 job.py"),
    ("touch a && tar czf a.tar.xz a", "tar -xJvf a.tar.xz", "tar -xzvf a.tar.xz"),
    ("touch a && tar cf a.tar a", "tar xzf a.tar", "tar xf a.tar"),
    ("touch a && tar cf a.tar a", "tar -tfv a.tar", "tar -tvf a.tar"),
    ("echo a > a && xz a", "gunzip a.xz", "unxz a.xz"),
    ("init_repo", "git switch themes", "git switch -c themes"),
    ("init_repo && git branch dev", "git checkout -b dev", "git checkout dev"),
    ("init_remote && git switch -qc topic", "git push --dry-run", "git push --set-upstream origin topic --dry-run"),
    ("init_remote && git push -q origin main", "git pull", "git branch --set-upstream-to=origin/main main && git pull"),
    (
        "write_script db '[ $1 = init ] && touch ok; [ -f ok ] || { echo \"Run ./db init first.\"; exit 1; }'",
        "./db query",
        "./db init && ./db query",
    ),
]


@pytest.mark.parametrize(
    ("setup", "line", "expected_fix"),
    PROGRAM_CASES + SYNTAX_CASES + OPTION_AND_SUBCOMMAND_CASES + NAME_CASES + PRECONDITION_CASES,
)
def test_failure_gets_fix_that_succeeds(fixer_workspace, setup, line, expected_fix):
    diagnosis = fixer_workspace.diagnose_command(line, setup)
    assert diagnosis and diagnosis.fix == expected_fix
    assert diagnosis.cause.strip() and "\n" not in diagnosis.cause
    result = fixer_workspace.run_command(expected_fix)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("shell", ["zsh", "sh"])
@pytest.mark.parametrize(
    ("setup", "line", "expected_fix"),
    [
        ("", "whaomi", "whoami"),
        ("mkdir photos", "cd phtoos", "cd photos"),
        ("mkdir 'a b'", "cd a b", "cd 'a b'"),
        ("write_script go && chmod -x go", "./go", "chmod +x ./go && ./go"),
        ("", "echo a > out/a", "mkdir -p out && echo a > out/a"),
    ],
)
def test_zsh_and_sh_failures_are_fixed(fixer_workspace, shell, setup, line, expected_fix):
    assert fixer_workspace.get_fix(line, setup, shell) == expected_fix


def test_unmatched_zsh_glob_is_quoted(fixer_workspace):
    assert fixer_workspace.get_fix("echo package[extra]", shell="zsh") == "echo 'package[extra]'"


@pytest.mark.parametrize(
    ("setup", "line", "expected_fix"),
    [
        ("init_repo", "gti status", "git status"),
        ("init_repo", "git stauts", "git status"),
        ("init_repo && git branch staging", "git switch stagign", "git switch staging"),
        ("mkdir photos", "cd phtoos", "cd photos"),
        ("mkdir d", "cp d e", "cp -r d e"),
        ("", "mkdir a/b", "mkdir -p a/b"),
        (MAKEFILE_SETUP, "make dcos", "make docs"),
        ("write_script go && chmod -x go", "./go", "chmod +x ./go && ./go"),
        ("touch a && tar cJf a.txz a", "tar xzf a.txz", "tar xJf a.txz"),
        ("echo a > notes", "grep ntoes notes", None),
    ],
)
def test_failure_is_fixed_without_captured_output(fixer_workspace, setup, line, expected_fix):
    assert fixer_workspace.get_fix(line, setup, capture_output=False) == expected_fix


def test_paths_are_corrected_in_large_directory(fixer_workspace):
    fixer_workspace.run_setup(
        "seq -f a-rather-long-name-%.0f.txt 8000 | xargs touch && touch CHANGES.md cart card invoices.csv"
    )
    fixes = {"CHNAGES.md": "CHANGES.md", "changes.md": "CHANGES.md", "invoces.csv": "invoices.csv", "car": None}
    assert {typed: fixer_workspace.get_fix(f"cat {typed}") for typed in fixes} == {
        typed: correction and f"cat {correction}" for typed, correction in fixes.items()
    }
