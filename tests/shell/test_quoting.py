"""Unquoted questions. Each table runs in one shell and is checked row by row."""

import random
import string

import pytest

from tests.support.terminal import ENTER, UP

LITERAL_NOTICE, SHELL_NOTICE = "is part of the question", "goes to the shell"

# q must receive each of these unchanged.
LITERAL_QUESTIONS = [
    "what's in *.txt (the big ones)?",
    "why won't it work, it's broken!",
    'what does "set -e" do',
    'is $(uname) in $PATH "$(uname)"',
    'why does mysql -u root "$HOME_NAME" fail',
    'is rm -rf "$BUILD_DIR/" safe?',
    'is {"a": "b"} valid json',
    "why is '5' + 3 not 8",
    "'5' + 3 is not 8",
    "the '90s and the kids' toys",
    "what's `date` or $? or $5 #1 !!",
    r"does \d+\. match ~/.zshrc or \' or '\''",
    "explain awk '{print $1}'",
    "is C# faster than F#",
    "what's new --json --no-stream",
    "model list of the world's best; now",
    "sessions search it's broken, isn't it",
    "'tis the season",
    'is a 27" screen better than 24"',
    'why is "$(oops" wrong',
    "what is \\",
    "what is a || b or (a|b) or a->b.c",
    "=ls or a==b ^a^b",
    "qu'est-ce que c'est « ça » 日本語？ é'a' à",
    "what does 2>&1 mean",
    "why does a > b fail here",
    "> or >> to append",
    "<div> is what",
    "are  two   spaces kept --json",
    "model a b c d e f g h i j k l m n o p it's --json",
]

# The typed line, and the arguments that q receives, separated by ·.
ARGUMENT_CASES = [
    ("q -s 'be brief' what's {a,b}?", "-s·be brief·what's {a,b}?"),
    ('q -cm $HOME_NAME --system="$HOME_NAME x" it\'s', "-cm·mine·--system=mine x·it's"),
    ("q -f *.txt what's this", "-f·*.txt·what's this"),
    ("q -f a.txt b.txt what's this", "-f·a.txt·b.txt·what's this"),
    ("q what's curl --json --no-stream", "what's·curl·--json·--no-stream"),
    ("q " + "-f a.txt " * 40 + "it's", "-f·a.txt·" * 40 + "it's"),
    ("q why? --offline", "why?·--offline"),
    ("q two plain words", "two·plain·words"),
    ("echo x | q why's it so", "why's it so"),
    ("false || q why's it so", "why's it so"),
    ("true && A=1 B='x y' q why's it so", "why's it so"),
    ("(echo a; echo b) 2>&1 | q what's this", "what's this"),
    ("for x in a; do echo $x; done | q what's this", "what's this"),
    ("echo \"a | q b\" $(echo ';') a#b | q what's this", "what's this"),
    ("time q what's this", "what's this"),
    ("q </dev/null what's this", "what's this"),
    ("q ask config set isn't; so", "ask·config set isn't; so"),
    ("q -- -rf; what's that", "--·-rf; what's that"),
    ("q config set name $HOME_NAME", "config·set·name·mine"),
    ("q tools add --name $HOME_NAME --match a 'b c'", "tools·add·--name·mine·--match·a·b c"),
    ("q \"say $HOME_NAME\" 'and $this'", "say mine·and $this"),
    ('q "sum up $(echo "a b" | tr a c)" --json', "sum up c b·--json"),
    ('q "`echo asked`"', "asked"),
]

# Each would read or change a file if the shell interpreted any of it.
UNSAFE_QUESTIONS = [
    *("why rm -rf x; rm victim", "why false || rm victim & rm victim", "why it's; rm victim; isn't it"),
    *('why does "kill $(rm victim)" fail', '"$(rm victim)" does what', 'explain "$(rm victim)"'),
    *("$(rm victim) does what", "`rm victim` does what", "(rm victim) does what", "why !rm and !-1 and !$"),
    *("-$(rm victim) does what", "--x=$(rm victim) does what", "--url $(rm victim) does what"),
    *("why *(e:rm victim:) ${x:=$(rm victim)}", "why diff <(rm victim) >(rm victim)"),
    *("help me; rm victim", "explain last; rm victim", "reset; rm victim is that safe?"),
]

# Each ends in a pipe or redirection that must be read as text, with a notice.
LITERAL_TAIL_QUESTIONS = [
    *("explain ps aux | grep python", "explain cat <<EOF", "explain ls > new.txt", "explain | sh", "explain > victim"),
    *("what does ls | wc -l do?", "is a > b.c?", "config nginx > victim", "sum up < victim", "is it 2>&1"),
    *(f"why {operator} notes.txt" for operator in (">", ">>", ">|", "&>", "2>")),
    *(f"why > {name}" for name in ("100MB", "1.txt", "new", "end.", ".5", "missing/new.txt", "dangling.txt", "*.txt")),
    *(f"why > {name}" for name in ("/dev/null", "/dev/tcp/127.0.0.1/9", "$HOME/new.txt", "$(touch${IFS}ran).txt")),
    *(f"why >> {name}" for name in ("~/.profile", ".zlogin", ".config/new.conf", "linked/new.conf", ".git/new.txt")),
    *(
        f"why | {command}"
        for command in (
            *("sh", "cat | sh", "xargs touch", "git commit -F -", "my_function", "q again", "dd of=victim"),
            *("wc -l && rm victim", "cat; rm victim", "cat > notes.txt", "cat > new.txt; rm victim", "cat \\"),
            *("cat victim", "wc victim", "grep x victim", "grep -f victim", "grep -r x", "grep *", "head -n 1 victim"),
            *("grep $(rm victim)", "grep `rm victim`", 'grep "$HOME_NAME"', "less -O victim", "less '+!rm victim'"),
            *("tee notes.txt", "tee -a notes.txt", "tee dangling.txt", "uniq - victim"),
            *("sort -o victim", "sort -ro victim", "sort --output=victim", "sort --compress-program=sh"),
            *("sed -i d victim", "sed e", "sed 1wvictim", "sed 1rvictim", "sed s/x/y/e", "sed 's/[/]/;s/w victim/x/'"),
            *("awk '{system($0)}'", "awk '{print | \"sh\"}'", "awk '{print > \"victim\"}'", "awk -f victim"),
            *("awk '{getline < \"victim\"}'", "awk 'BEGIN{ARGV[ARGC++]=\"victim\"}1'"),
        )
    ),
]


@pytest.fixture
def spied_terminal(start_shell, shell_name, python_spy, user_env, home_directory):
    user_env["HOME_NAME"] = "mine"
    (home_directory / "victim").write_text("precious")
    (home_directory / "notes.txt").write_text("precious")
    return start_shell(line=python_spy.format_source_line(shell_name), after="my_function() { rm victim; }")


def snapshot_files(home_directory):
    paths = (path for path in home_directory.rglob("*") if path.is_file())
    return {
        path: path.read_bytes() for path in paths if path.relative_to(home_directory).parts[0] not in ("run", "spy")
    }


def pop_questions(python_spy):
    """Return the text of each call, joined as q joins its arguments."""
    return [" ".join(arguments) for arguments in python_spy.pop_calls()]


def test_question_is_literal_when_typed_and_recalled(spied_terminal, python_spy, home_directory):
    python_spy.set_answer("rm victim")
    expected_files = snapshot_files(home_directory)
    for question in LITERAL_QUESTIONS + UNSAFE_QUESTIONS:
        assert spied_terminal.run_command(f"q {question}") == "rm victim", question
        spied_terminal.submit_keys(UP + ENTER)
        assert pop_questions(python_spy) == [question] * 2
        assert snapshot_files(home_directory) == expected_files, question


def test_options_subcommands_and_quoted_questions_keep_shell_meaning(spied_terminal, python_spy, home_directory):
    (home_directory / "a.txt").touch()
    (home_directory / "b.txt").touch()
    for line, expected_arguments in ARGUMENT_CASES:
        spied_terminal.run_command(line)
        spied_terminal.submit_keys(UP + ENTER)
        assert python_spy.pop_calls() == [expected_arguments.split("·")] * 2, line


def test_unsafe_tail_is_text_with_notice(spied_terminal, python_spy, home_directory):
    (home_directory / ".config").mkdir(exist_ok=True)
    (home_directory / ".git").mkdir()
    (home_directory / "linked").symlink_to(".config")
    (home_directory / "dangling.txt").symlink_to("created")
    python_spy.set_answer("rm victim")
    expected_files = snapshot_files(home_directory)
    for question in LITERAL_TAIL_QUESTIONS:
        notice, _, output = spied_terminal.run_command(f"q {question}").partition("\n")
        assert pop_questions(python_spy) == [question]
        assert LITERAL_NOTICE in notice and "quote the question" in notice and output == "rm victim", question
        assert snapshot_files(home_directory) == expected_files, question


def test_safe_tail_keeps_shell_meaning_with_notice(spied_terminal, python_spy, home_directory):
    spied_terminal.run_command("Q_PIPES=xargs")
    for line, expected_output in [
        ("echo x | q it's | tr a-z A-Z", "ANSWER"),
        ("q it's|sed 's/a/b/g' | awk '{print $1}'|head -1", "bnswer"),
        ("q it's | sed -nE 's|a|/|; s/\\//x/g;1p'", "xnswer"),
        ("q it's | sed '/a/!d' | cut -d's' -f 1 | grep -i \"AN\"", "an"),
        ("q it's | tee 'a copy.md' | wc -l", "1"),
        ("q it's | xargs echo got", "got answer"),
        ("q it's > .gitignore", ""),
        ("q it's | sort -u >~/sorted.txt", ""),
        ("false || q it's >> ./log", ""),
    ]:
        notice, _, output = spied_terminal.run_command(line).partition("\n")
        assert SHELL_NOTICE in notice and "end the line with ?" in notice, line
        assert output.strip() == expected_output, line
        assert pop_questions(python_spy) == ["it's"], line
        recalled_output = spied_terminal.submit_keys(UP + ENTER).strip()
        if expected_output and "tee" not in line:
            assert (recalled_output, pop_questions(python_spy)) == (expected_output, ["it's"]), line
        else:
            assert "exists now, so it is unchanged" in recalled_output, line
            python_spy.pop_calls()
    for name in ("a copy.md", ".gitignore", "sorted.txt"):
        assert (home_directory / name).read_text() == "answer\n"
    assert (home_directory / "log").read_text() == "answer\n"


@pytest.mark.parametrize("tail", ["> plan.md", ">> ~/plan.md", "| sort >'plan.md'", "| tee -a other.md plan.md | cat"])
def test_recalled_question_writes_only_to_missing_file(spied_terminal, home_directory, tail):
    plan_path = home_directory / "plan.md"
    spied_terminal.run_command(f"q write a plan {tail}")
    plan_path.write_text("edited\n")
    spied_terminal.submit_keys(UP + ENTER)
    spied_terminal.run_command("!!")
    assert plan_path.read_text() == "edited\n"
    plan_path.unlink()
    spied_terminal.submit_keys(UP + ENTER)
    assert plan_path.read_text() == "answer\n"
    plan_path.write_text("edited\n")
    spied_terminal.run_command("q 'write a plan' > plan.md")
    assert plan_path.read_text() == "answer\n"


def test_file_created_by_earlier_question_is_not_overwritten(spied_terminal, home_directory):
    spied_terminal.run_command("q write a plan > plan.md")
    assert (home_directory / "plan.md").read_text() == "answer\n"
    (home_directory / "plan.md").write_text("edited")
    assert LITERAL_NOTICE in spied_terminal.run_command("q what does sort x > plan.md")
    assert (home_directory / "plan.md").read_text() == "edited"


@pytest.mark.parametrize("prefix", ["cd sub &&", "enter_sub;", "cp sub/plan.md . &&"])
def test_file_that_exists_only_after_earlier_command_is_not_overwritten(spied_terminal, home_directory, prefix):
    (home_directory / "sub").mkdir()
    (home_directory / "sub/plan.md").write_text("edited")
    spied_terminal.run_command("enter_sub() { cd sub; }")
    assert LITERAL_NOTICE in spied_terminal.run_command(f"{prefix} q write a plan > plan.md")
    assert {path.read_text() for path in home_directory.rglob("plan.md")} == {"edited"}


def test_line_without_unquoted_question_is_ordinary_shell(spied_terminal, python_spy, home_directory):
    for line, expected_arguments, expected_output in [
        ("q explain | wc -l", "explain", "1"),
        ("q explain; echo $?", "explain", "answer\n0"),
        ("q reset && echo done", "reset", "answer\ndone"),
        ("q -l; echo $?", "-l", "answer\n0"),
        ("q tools remov x; echo $?", "tools remov x", "answer\n0"),
        ("q tols list | xargs echo got", "tols list", "got answer"),
        ("q 'quoted' > notes.txt; echo $HOME_NAME", "quoted", "mine"),
        ('q "quoted" | xargs echo got', "quoted", "got answer"),
        (f"q tools \\{ENTER}list | wc -l", "tools list", "1"),
    ]:
        assert spied_terminal.run_command(line).split("> list | wc -l\n")[-1].strip() == expected_output, line
        assert pop_questions(python_spy) == [expected_arguments], line
    assert (home_directory / "notes.txt").read_text() == "answer\n"


def test_mistyped_subcommand_is_usage_error(start_shell, model_server):
    assert start_shell().run_command("q tools lst; echo $?").endswith("\n2")
    assert not model_server.requests


def test_quoted_question_can_be_piped_to_unquoted_one(spied_terminal, python_spy):
    spied_terminal.run_command("q \"what's this\" | q and what's that; really?")
    assert sorted(pop_questions(python_spy)) == ["and what's that; really?", "what's this"]


def test_other_commands_and_scripts_are_unchanged(spied_terminal, python_spy):
    run_command = spied_terminal.run_command
    assert run_command("echo q *.txt") == "q notes.txt"
    assert run_command("echo 'a; q b' \"| q $HOME_NAME\" \\; q *.txt") == "a; q b | q mine ; q notes.txt"
    assert run_command("[[ -n x && q != *y ]] && echo yes") == "yes"
    assert run_command("q=1; echo $(( q + 1 ))") == "2"
    run_command("printf '1\\n2\\n' | while read x; do q -n about $x; true; q again $x; done")
    assert pop_questions(python_spy) == ["-n about 1", "again 1", "-n about 2", "again 2"]
    run_command("ask() { true; q about $1; }; ask me")
    assert pop_questions(python_spy) == ["about me"]


@pytest.mark.parametrize("is_pasted", [True, False])
@pytest.mark.parametrize(
    ("first_line", "expected_questions"), [("cat > note <<'END'", []), ("sort -o note <<'END' | q it's", ["it's"])]
)
def test_here_document_is_unchanged(
    spied_terminal, python_spy, home_directory, is_pasted, first_line, expected_questions
):
    text = f"{first_line}\nq what's this; really\nEND"
    if is_pasted:
        spied_terminal.paste_text(text)
    spied_terminal.submit_keys(ENTER if is_pasted else text.replace("\n", ENTER) + ENTER)
    assert (home_directory / "note").read_text() == "q what's this; really\n"
    assert pop_questions(python_spy) == expected_questions


@pytest.mark.parametrize("first_line", ["echo x |{ENTER}q", "q \\{ENTER}"])
def test_question_on_continuation_line_is_quoted(spied_terminal, python_spy, first_line):
    spied_terminal.run_command(f"{first_line.format(ENTER=ENTER)} what's this")
    assert pop_questions(python_spy) == ["what's this"]


@pytest.mark.parametrize("keys", ["echo !nosuchevent" + ENTER, "echo 'open" + ENTER, "echo )" + ENTER])
def test_quoting_resumes_after_line_that_did_not_run(spied_terminal, python_spy, keys):
    spied_terminal.send_keys(keys)
    spied_terminal.wait_until(
        lambda: len(spied_terminal.screen_lines) > 1 and spied_terminal.screen_lines[-1].endswith(">")
    )
    if "open" in keys:
        spied_terminal.abandon_line()
    spied_terminal.run_command("q what's this")
    assert pop_questions(python_spy) == ["what's this"]


@pytest.mark.parametrize(
    "question",
    [
        "why does this fail:\n  rm victim\necho \"$(rm victim)\" \\$x !! it's > victim\n'' | cat",
        "what's wrong | cat\nrm victim",
        "\nrm victim",
        "summarize <<END\nrm victim; q x\nEND",
        "why\n\n^a^b\n# comment\n!!\nline \\\n^^^ here",
        "sum up" + ' it\'s $(rm victim); a "long" story' * 200,
        "sum up" + " it's $(rm victim);" * 1500,
    ],
    ids=["lines", "pipe", "below", "here-document", "history characters", "long", "very long"],
)
def test_paste_is_literal(spied_terminal, python_spy, home_directory, question):
    spied_terminal.paste_text(f"q {question} --json")
    spied_terminal.submit_keys(ENTER)
    spied_terminal.submit_keys(UP + ENTER)
    calls = python_spy.pop_calls()
    assert [(" ".join(arguments[:-1]), arguments[-1]) for arguments in calls] == [(question, "--json")] * 2
    assert (home_directory / "victim").read_text() == "precious"


def test_question_after_long_command_is_quoted(spied_terminal, python_spy):
    spied_terminal.paste_text("true " + "'a; q b' \"$HOME\" " * 1500 + "| q what's $(this)")
    spied_terminal.submit_keys(ENTER)
    assert pop_questions(python_spy) == ["what's $(this)"]


@pytest.mark.parametrize(
    ("shell_name", "options"),
    [
        ("zsh", "setopt rc_quotes extended_glob interactive_comments magic_equal_subst brace_ccl correct_all"),
        ("zsh", "setopt ksh_arrays sh_word_split sh_glob glob_subst no_unset warn_create_global all_export"),
        ("zsh", "alias -g G='| grep' ...=../.. local=oops word=oops; alias printf=oops read=oops"),
        ("bash", "shopt -s extglob nocasematch failglob histverify; shopt -u interactive_comments; set -au; IFS=:"),
        ("bash", "alias local=oops printf=oops read=oops type=oops"),
    ],
)
@pytest.mark.parametrize("order", ["before", "after"])
def test_shell_options_do_not_affect_quoting(start_shell, shell_name, python_spy, options, order):
    terminal = start_shell(line=python_spy.format_source_line(shell_name), **{order: options})
    assert terminal.screen_lines == ["ready>"]
    questions = ["is G ... it's a==b ^x #y {ab} ~z (a|b) spyy", "is G ... plain", "'' is $x '' --json", "x | grep -f y"]
    assert terminal.run_command(f"q {questions[0]} | cat").splitlines()[1:] == ["answer"]
    for question in questions[1:]:
        terminal.run_command(f"q {question}")
    assert pop_questions(python_spy) == questions
    terminal.run_command("false")
    assert (terminal.read_record().command, terminal.read_record().status) == ("false", 1)


def test_q_prose_off_disables_quoting(start_shell, shell_name, python_spy):
    terminal = start_shell(line=python_spy.format_source_line(shell_name), after="Q_PROSE=off")
    assert terminal.run_command("q hi; echo ran") == "answer\nran"


def generate_question(generator):
    """Return random text with quotes, expansions, backslashes and operators. It has no safe tail."""
    fragments = [
        *("the", "it's", "é", "日本", "rm victim", "touch ran", "sh", "xargs", " ", *string.punctuation, *"'\"\\$" * 4),
        *("&&", "||", "|&", "$(", "${", "$((", "!!", "!$", "<(", ">(", "\\n", "$HOME", '"$HOME"', "'\\''", "$'", "<<E"),
        *("$(touch ran)", '"$(touch ran)"', "`touch ran`", "; touch ran", "| sh", "| cat victim", "| tee notes.txt"),
    ]
    words = ["".join(generator.choices(fragments, k=generator.randint(1, 3))) for _ in range(generator.randint(1, 8))]
    ending = generator.choice(["x", "> notes.txt", ">> notes.txt", "< victim", "| grep x victim", "\\", '"', "'", "&"])
    return " ".join(["so", *words, ending])


def test_random_question_reaches_model_unchanged(start_shell, model_server, home_directory):
    (home_directory / "victim").write_text("precious")
    (home_directory / "notes.txt").write_text("precious")
    model_server.default_response = "touch ran"
    terminal, generator = start_shell(), random.Random(7)
    for _ in range(12):
        question = " ".join(generate_question(generator) for _ in range(3))
        terminal.run_command(f"q --no-context {question}")
        assert model_server.requests.pop().last_message_content == question
    assert not (home_directory / "ran").exists()
    assert (home_directory / "victim").read_text() == (home_directory / "notes.txt").read_text() == "precious"


def test_random_question_is_literal_when_typed_and_recalled(spied_terminal, python_spy, home_directory):
    python_spy.set_answer("touch ran")
    # The spy now prints its stdin too, so a file that the shell opens for it shows on the screen.
    python_spy.executable_path.write_text(python_spy.executable_path.read_text() + "[ -t 0 ] || cat\n")
    expected_files, generator = snapshot_files(home_directory), random.Random(1)
    for _ in range(150):
        question = generate_question(generator)
        assert spied_terminal.run_command(f"q {question}").endswith("touch ran"), question
        spied_terminal.submit_keys(UP + ENTER)
        assert pop_questions(python_spy) == [question] * 2
    assert snapshot_files(home_directory) == expected_files
    assert "precious" not in spied_terminal.screen_text


def test_unquoted_question_with_dry_run_among_final_options_is_not_sent(start_shell, model_server):
    terminal = start_shell()
    assert "--dry-run" in terminal.run_command("echo private | q what's this --dry-run -m other")
    assert not model_server.requests
    terminal.run_command("q isn't git push --dry-run -v safe")
    assert model_server.requests[0].last_message_content == "isn't git push --dry-run -v safe"
