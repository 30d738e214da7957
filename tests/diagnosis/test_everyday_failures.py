"""Real failures that are not typos. Each fix is run, and must succeed."""

import pytest

from tests.support.linux import needs_gnu_tools
from tests.support.programs import require_program

pytestmark = needs_gnu_tools

TRACKED_FILE = "init_remote && seq 20 > a && git add a && git commit -qm a && git push -qu origin main"
REMOTE_COMMIT = (
    f"{TRACKED_FILE} && git clone -q ../hub.git ../peer && "
    "(cd ../peer && sed -i 1d a && git commit -qam peer && git push -q)"
)
DIVERGED = f"{REMOTE_COMMIT} && git commit -qm local --allow-empty"
VIRTUAL_ENVIRONMENT = (
    'python3 -m venv --without-pip env && touch "$(echo env/lib/python3*/site-packages)/zebra.py" && '
    "echo 'import zebra' > app.py"
)
MATH_SOURCE = r"printf '#include <math.h>\nint main(int n, char **v) { return cos(n) > 1; }' > a.c"
ARGPARSE_SETUP = """cat > tool.py <<END
import argparse
parser = argparse.ArgumentParser()
parser.add_argument("--stage", choices=["test", "production"])
parser.add_subparsers().add_parser("list")
parser.parse_args()
END"""

GIT_CASES = [
    (DIVERGED, "git push", "git pull --rebase && git push"),
    (f"{DIVERGED} && git fetch -q", "git push origin main", "git pull --rebase origin main && git push origin main"),
    (f"{REMOTE_COMMIT} && touch b", "git add b && git commit -m b && git push", "git pull --rebase && git push"),
    (DIVERGED, "git pull", "git pull --rebase"),
    (f"{REMOTE_COMMIT} && echo 21 >> a", "git pull", "git stash && git pull && git stash pop"),
    (f"{TRACKED_FILE} && echo 21 >> a", "git commit -m more", "git commit -am more"),
    (f"{TRACKED_FILE} && touch b", "git commit -m new", "git add b && git commit -m new"),
    (f"{TRACKED_FILE} && mkdir café && touch café/c b", "git commit -m new", "git add -A && git commit -m new"),
    (f"{TRACKED_FILE} && touch b", "git mv b c", "git add b && git mv b c"),
    (TRACKED_FILE, "git log -n 1 a --oneline", "git log -n 1 --oneline a"),
    (TRACKED_FILE, "git grep 1 a -n", "git grep -n 1 a"),
    (TRACKED_FILE, "git rebase origin/master", "git rebase origin/main"),
    (TRACKED_FILE, "git push main origin", "git push origin main"),
    (f"{TRACKED_FILE} && git push -q origin main:topic", "git merge topic", "git merge origin/topic"),
    (f"{TRACKED_FILE} && git push -q origin main:topic", "git switch origin/topic", "git switch topic"),
    (TRACKED_FILE, "git rename a b", "git mv a b"),
    ("init_remote", "git remote delete origin", "git remote remove origin"),
    ("init_repo", "git remote set-url origin ../x", "git remote add origin ../x"),
    ("init_repo", "git list stash", "git stash list"),
    ("git init -q --bare ../x.git", "git clone git clone ../x.git", "git clone ../x.git"),
]
ARGUMENT_CASES = [
    ("echo full > a.log", "grep -i a.log FULL", "grep -i FULL a.log"),
    ("echo a > f", "sed f s/a/b/", "sed s/a/b/ f"),
    ("mkdir src", "tar -czf src out.tgz", "tar -czf out.tgz src"),
    ("mkdir src", "find -name '*.c' src", "find src -name '*.c'"),
    ("touch target", "ln -s link target", "ln -s target link"),
    ("touch .env.example", "cp .env .env.example", "cp .env.example .env"),
    ("echo a > f", "sed 's|a|b' f", "sed 's|a|b|' f"),
    ("echo a > f", "head f 5", "head -n 5 f"),
    ("mkdir out && touch a && tar cf a.tar a", "tar -xf a.tar out", "tar -xf a.tar -C out"),
    ("mkdir d && touch d/f", "cd d/f", "cd d"),
    ("", "NAME =bob", "NAME=bob"),
    ("", "NAME= bob", "NAME=bob"),
    ("touch a", "cp -t out/x a", "mkdir -p out/x && cp -t out/x a"),
    ("touch a", "sort --output=out/a a", "mkdir -p out && sort --output=out/a a"),
    (ARGPARSE_SETUP, "python3 tool.py --stage prod", "python3 tool.py --stage production"),
    (ARGPARSE_SETUP, "python3 tool.py ls", "python3 tool.py list"),
]
BSD_OPTION_CASES = [
    ("echo a > f", "sed -i '' -e s/a/b/ f", "sed -i -e s/a/b/ f"),
    ("touch f", "stat -f '%N %z' f", "stat -c '%n %s' f"),
    ("", "date -v-2d +%F", "date -d '2 days ago' +%F"),
    ("", "date -u -r 86400", "date -u -d @86400"),
    ("", "echo aGk= | base64 -D", "echo aGk= | base64 -d"),
    ("", "echo a | xargs -J % echo %", "echo a | xargs -I % echo %"),
    ("", "find -E . -regex 'a|b'", "find . -regextype posix-extended -regex 'a|b'"),
]
ENVIRONMENT_CASES = [
    (r"printf 'check:\n\t@true\n' > ../Makefile", "make check", "cd .. && make check"),
    ("mkdir site && cd site && init_repo", "git log", "cd site && git log"),
    ("mkdir api && touch api/manage.py", "python3 manage.py", "cd api && python3 manage.py"),
    ("touch ../notes.txt", "cat notes.txt", "cat ../notes.txt"),
    (VIRTUAL_ENVIRONMENT, "python3 app.py", "source env/bin/activate && python3 app.py"),
    (VIRTUAL_ENVIRONMENT, "env/bin/activate", "source env/bin/activate"),
    (f"{VIRTUAL_ENVIRONMENT} && write_script env/bin/zebra", "zebra", "env/bin/zebra"),
    ("write_script ~/.cargo/bin/zebra", "zebra -v", "~/.cargo/bin/zebra -v"),
    ("write_script gradlew", "gradle build", "./gradlew build"),
    (MATH_SOURCE, "gcc a.c -o a", "gcc a.c -o a -lm"),
    (
        "ssh-keygen -qt ed25519 -N '' -f key && chmod 644 key",
        "ssh-keygen -yf key",
        "chmod 600 key && ssh-keygen -yf key",
    ),
    (r"printf '#!/bin/sh\r\n' > s && chmod +x s", "./s", r"sed -i 's/\r$//' ./s && ./s"),
    (r"printf 'cd /\r\n' > s.sh", "bash s.sh", r"sed -i 's/\r$//' s.sh && bash s.sh"),
    ("echo 'print(1)' > a.py", "bash a.py", "python3 a.py"),
    (
        """echo 'import os, sys; os.makedirs("db") if "init" in sys.argv else os.path.exists("db") or sys.exit(
        "No database. Run `python3 shop.py init` to create it.")' > shop.py""",
        "python3 shop.py list orders",
        "python3 shop.py init && python3 shop.py list orders",
    ),
]


@pytest.fixture(autouse=True)
def _link_extra_programs(fixer_workspace, home_directory):
    (home_directory / "stubs").mkdir()
    for name in ("base64", "date", "stat", "ssh-keygen"):
        (home_directory / "stubs" / name).symlink_to(require_program(name))


@pytest.mark.parametrize(
    ("setup", "line", "expected_fix"), GIT_CASES + ARGUMENT_CASES + BSD_OPTION_CASES + ENVIRONMENT_CASES
)
def test_everyday_failure_gets_fix_that_succeeds(fixer_workspace, setup, line, expected_fix):
    assert fixer_workspace.get_fix(line, setup) == expected_fix
    result = fixer_workspace.run_command(expected_fix)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize(
    ("setup", "line"),
    [
        (f"{TRACKED_FILE} && git commit -q --amend -m b", "git push"),
        (f"{DIVERGED} && git switch -qc topic", "git push origin main"),
        (f"{TRACKED_FILE} && touch .env", "git commit -m secrets"),
        (f"{TRACKED_FILE} && touch .npmrc b", "git commit -m x"),
        (f"{TRACKED_FILE} && mkdir app && touch app/.env b", "git commit -m x"),
        (f"{TRACKED_FILE} && mkdir app && touch app/.env", "git commit -m x app"),
        (f"{TRACKED_FILE} && mkdir -p café/a && touch café/a/site.p12", "git commit -m x"),
        (f"{TRACKED_FILE} && mkdir -p app/node_modules && touch app/node_modules/a", "git commit -m x"),
        (f"{TRACKED_FILE} && mkdir app sub && touch app/.env", "git -C sub commit -m x"),
        (f"{TRACKED_FILE} && mkdir app && seq -f app/%g 2500 | xargs touch", "git commit -m x"),
        ("mkdir a b && (cd a && init_repo) && (cd b && init_repo)", "git status"),
        ("mkdir a && cd a && init_repo", "git reset --hard"),
        ("mkdir old && touch old/a.log", "rm a.log"),
        (r"printf 'check:\n' > ../Makefile", "make deploy"),
        ("mkdir test", "grep test missing.txt"),
        ("echo a > notes", "tar cf notes out.tar"),
        ("touch a b", "ln -s a b"),
        ("touch f", "stat -f %Sf f"),
        ("echo 'import company_utils' > a.py", "python3 a.py"),
        ("echo 'int tax(void); int main(void) { return tax(); }' > a.c", "gcc a.c"),
        (rf"{MATH_SOURCE} && printf 'a:\n\tgcc a.c\n' > Makefile", "make"),
        (r"printf 'raise SystemExit(1)\r\n' > a.py", "python3 a.py"),
        (ARGPARSE_SETUP, "python3 tool.py --stage canary"),
    ],
)
def test_uncertain_everyday_failure_gets_no_fix(fixer_workspace, setup, line):
    assert fixer_workspace.get_fix(line, setup) is None


@pytest.mark.parametrize(
    ("line", "expected_cause"),
    [
        ("python3 tool.py --stage prod", "There is no --stage value prod; the closest is production."),
        ("python3 tool.py lsit", "There is no tool.py argument lsit; the closest is list."),
        ("git --no-pager stauts", "There is no git command stauts; the closest is status."),
    ],
)
def test_cause_names_the_role_of_the_rejected_word(fixer_workspace, line, expected_cause):
    assert fixer_workspace.diagnose_command(line, ARGPARSE_SETUP).cause == expected_cause


@pytest.mark.parametrize("program", ["pandoc", "ack"])
def test_well_known_program_gets_install_command(fixer_workspace, program):
    fix = fixer_workspace.get_fix(f"{program} a", "write_script ../stubs/apt")
    assert fix == f"apt install {program} && {program} a"


def test_git_queries_run_no_program_that_repository_configures(fixer_workspace, home_directory):
    fixer_workspace.run_setup(DIVERGED)
    result = fixer_workspace.run_command("git fetch -q && git push")
    fixer_workspace.run_setup("""write_script ../hook 'touch ~/ran' && git config log.showSignature true &&
        for key in core.fsmonitor core.pager gpg.program core.sshCommand; do git config $key ~/hook; done""")
    assert fixer_workspace.diagnose_record("git push", 1, result.stdout).fix == "git pull --rebase && git push"
    assert not (home_directory / "ran").exists()
