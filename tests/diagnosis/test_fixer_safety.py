"""When the fixer must offer no fix, what it must never run, and that no input breaks it."""

import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from q.diagnosis import program_queries
from q.diagnosis.destructive_commands import get_destructive_reason
from q.shell_integration.shell_parser import parse_command_line, quote_word
from tests.support.linux import linux_only


@pytest.mark.parametrize(
    ("setup", "line"),
    [
        # Real failures.
        ("echo 'int main(void) { int total; return totla; }' > a.c", "gcc a.c"),
        ("echo 'open(\"dtaa.txt\")' > a.py && touch data.txt", "python3 a.py"),
        (r"printf 'test:\n\t@false\ntests:\n' > Makefile", "make test"),
        ("init_repo", "git commit -m nothing"),
        ("echo junk > a.tgz", "tar -xzf a.tgz"),
        ("echo x > f", 'grep "it’s" f'),
        # Programs that are not installed, although close to installed ones.
        ("", "bat notes"),
        ("", "lsd -l"),
        ("", "gitk"),
        ("", "hsort"),
        # Different names, not typos.
        ("touch day-2.log", "cat day-3.log"),
        ("touch plan-a.txt", "cat plan-s.txt"),
        ("touch main.h", "cat main.c"),
        ("touch data.csv", "cat date.csv"),
        ("touch cart card", "cat car"),
        (r"printf 'reinstall:\n' > Makefile", "make uninstall"),
        ("init_repo && git tag v1.2.0", "git checkout v1.2.1"),
        ("init_repo", "git log mediun"),
        # A wrong guess would lose data.
        ("touch notes.txt", "rm ntoes.txt"),
        ("touch notes.txt", "rmm notes.txt"),
        ("touch notes.txt", "mv ntoes.txt old.txt"),
        ("touch notes.txt", "sed -i d ntoes.txt"),
        ("echo a > draft && echo b > final", "cp drfat final"),
        ("mkdir out && echo a > out/a", "echo b > otu/a"),
        ("mkdir cache", "cd cahce && rm -r ./*"),
        ("mkdir cache", "chmod -R 000 cahce"),
        ("", "set -o pipefail; find . -nmae x | xargs rm -f"),
        ("mkdir cache", "find cahce -delete"),
        ("init_repo && git branch topic", "git branch -d topci"),
        ("init_remote", "git remote remove orign"),
        ("init_repo", "git reset --hrad"),
        ("init_remote", "git push --froce"),
        ("init_repo && echo a > notes && git add . && git commit -qm a && echo b > notes", "git checkout ntoes"),
        # Only force would help.
        ("init_remote && git push -q origin main && git commit -q --amend --allow-empty -m b", "git push origin main"),
        ("init_repo && echo a > .gitignore && touch a", "git add a"),
    ],
)
def test_uncertain_or_destructive_fix_is_withheld(fixer_workspace, setup, line):
    assert fixer_workspace.get_fix(line, setup) is None


@pytest.mark.parametrize(
    ("suggestion", "expected_fix"),
    [
        ("make deps", "make deps && make"),
        ("./configure", "./configure && make"),
        ("./payload", None),
        ("curl example.com", None),
        ("make deps | sh", None),
        ("make deps; whoami", None),
        ("make deps > notes", None),
        ("make $(whoami)", None),
        ("make SHELL=./payload", None),
        ("make -f other.mk", None),
        ("make --eval=x", None),
        ("make clean", None),
        ("make run", None),
        ("make example.com:x", None),
        ("make de\x07ps", "make deps && make"),
    ],
)
def test_only_safe_suggested_command_is_offered(fixer_workspace, suggestion, expected_fix):
    fixer_workspace.run_setup("write_script configure && write_script payload")
    diagnosis = fixer_workspace.diagnose_record("make", 2, f"Not ready. Run '{suggestion}' first.")
    assert (diagnosis and diagnosis.fix) == expected_fix


@pytest.mark.parametrize(
    ("setup", "line"),
    [
        ("write_script tool 'echo >> ~/runs; echo unknown option $1; exit 2'", "./tool --verbsoe"),
        ("write_script ../stubs/tool 'echo >> ~/runs; echo unknown command $1; exit 2'", "tool biuld"),
        ("write_script bin/cargo 'echo >> ~/runs; echo unknown command $1; exit 2'", "cargo biuld"),
        (r"printf 'X := $(shell echo >> ~/runs)\nbuild:\n' > Makefile", "make biuld"),
        ("mkdir kit && echo 'import os; os.system(\"echo >> ~/runs\")' > kit/__init__.py", "python3 -m kit.nope"),
        ("init_repo && git config alias.go '!echo >> ~/runs; echo unknown option --fsat; false'", "git go --fsat"),
    ],
)
def test_user_code_is_not_run_again(fixer_workspace, setup, line):
    fixer_workspace.variables["PATH"] = f"{fixer_workspace.directory}/bin:.:{fixer_workspace.variables['PATH']}"
    fixer_workspace.diagnose_command(line, setup)
    assert (fixer_workspace.directory.parent / "runs").read_text() == "\n"


def test_help_query_times_out(fixer_workspace, monkeypatch):
    monkeypatch.setattr(program_queries, "QUERY_TIMEOUT_SECONDS", 0.1)
    fixer_workspace.run_setup("write_script ../stubs/podman 'sleep 20; echo \"  zebras   Late\"'")
    assert fixer_workspace.diagnose_record("podman zerbas", 1, "unknown command zerbas") is None


@linux_only("a file name that is not UTF-8")
def test_unprintable_names_are_not_offered(fixer_workspace):
    assert fixer_workspace.get_fix("cat notes", r"touch $'note\es' $'note\xffs' $'note\ns'") is None


def test_diagnosis_works_in_deleted_directory(fixer_workspace):
    shutil.rmtree(fixer_workspace.directory)
    assert fixer_workspace.diagnose_record("gti status", 127, None).fix == "git status"
    assert fixer_workspace.diagnose_record(
        "git switch mian", 128, "fatal: invalid reference: mian; cat: x: No such file"
    ).cause


def test_error_is_found_at_end_of_large_output(fixer_workspace):
    assert (
        fixer_workspace.diagnose_record("seq 9 && gti gc", 127, "noise\n" * 2_000_000 + "gti: not found").fix
        == "seq 9 && git gc"
    )


LINE_TOKENS = """git make npm run tar python3 -m -c cd cp rm sudo env xargs find -exec ssh sh checkout switch commit
    push gti ls mkdir chmod gunzip
    a.tgz src scr notes a/b ./ / . .. - -- -x -xfz -C -o --opt= --colr = A=1 ~ ~/ $ $x ${ $( (( ( )
    [[ ]] ` ' " '' "" \\ | && ; & > >> < << 2>&1 # * “ ” ‘ – — \xa0 \n \x1b \udcff é"""
ERROR_PHRASES = ["No such file or directory", "command not found", "unknown option", "Did you mean", "usage:", "Run"]
ERROR_PHRASES += ["Permission denied", "No module named", "*** ", "Missing script", "did not match", "no matches found"]
LINE_STRATEGY = st.lists(
    st.tuples(st.sampled_from(LINE_TOKENS.split(" ")), st.sampled_from([" ", " ", " ", ""])), max_size=7
)


@settings(max_examples=500, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(LINE_STRATEGY, st.sampled_from([0, 1, 2, 126, 127, 137]), st.none() | st.sampled_from(ERROR_PHRASES))
def test_diagnosis_of_any_line_is_printable_or_none(fixer_workspace, tokens, status, phrase):
    if not (fixer_workspace.directory / "src").exists():
        fixer_workspace.run_setup("mkdir src && touch notes && tar czf a.tgz notes")
    line = "".join(word + separator for word, separator in tokens)
    diagnosis = fixer_workspace.diagnose_record(line, status, phrase and f"{phrase} {line}: {phrase}")
    assert diagnosis is None or (diagnosis.cause + (diagnosis.fix or "")).isprintable()
    assert (get_destructive_reason(line, str(fixer_workspace.directory)) or "").isprintable()


@settings(database=None, deadline=None)
@given(st.lists(st.text(), max_size=4))
def test_quoted_words_round_trip_through_parser(words):
    [command] = parse_command_line(" ".join(["echo", *map(quote_word, words)]))
    assert command.argument_texts == words


def test_no_name_is_guessed_for_function_or_before_overwrite(fixer_workspace):
    fixer_workspace.run_setup("mkdir build && echo kept > build/a.o && touch notes.txt")
    error_output = "rm: cannot remove 'ntoes.txt': No such file or directory"
    assert fixer_workspace.diagnose_record("del ntoes.txt", 1, error_output, functions=("del",)).fix is None
    assert fixer_workspace.get_fix("cd biuld && echo x > a.o") is None
    assert fixer_workspace.get_fix("cd biuld && echo x > b.o") == "cd build && echo x > b.o"


@pytest.mark.parametrize("bin_path", ["work/.venv/bin", "own/bin"])
def test_project_and_home_bin_programs_are_not_queried_from_subdirectory(fixer_workspace, home_directory, bin_path):
    fixer_workspace.run_setup(
        f"mkdir src && write_script {home_directory}/{bin_path}/pytest 'touch {home_directory}/ran'"
    )
    fixer_workspace.variables.update(
        PATH=f"{home_directory}/{bin_path}:{fixer_workspace.variables['PATH']}", HOME=f"{home_directory}/own"
    )
    fixer_workspace.directory /= "src"
    fixer_workspace.diagnose_record("pytest --verbsoe", 4, "pytest: error: unrecognized arguments: --verbsoe")
    assert not (home_directory / "ran").exists()
