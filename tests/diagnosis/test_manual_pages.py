import os

import pytest

from q.core.environment import Environment
from q.diagnosis.manual_pages import answer_from_manual
from tests.support.linux import linux_only
from tests.support.programs import require_program

pytestmark = linux_only("the layout that man-db gives a page")

MANUAL_PAGE_SOURCE = r""".TH GARDEN 1
.SH NAME
garden \- tend the beds
.SH OPTIONS
.TP
\fB\-w\fR, \fB\-\-water\fR
Water the *whole* bed.
.TP
.B \-q
Work quietly.
.TP
\fB\-b\fR, \fB\-\-bed\fR=\fINAME\fR
Choose a bed.
.TP
.B \-depth
Dig first.
"""


@pytest.fixture
def manual_answerer(user_env, home_directory):
    require_program("man")
    (home_directory / "man/man1").mkdir(parents=True)
    (home_directory / "man/man1/garden.1").write_text(MANUAL_PAGE_SOURCE)
    (home_directory / "man/man1/garden-prune.1").write_text(MANUAL_PAGE_SOURCE.replace("Work quietly", "Snip softly"))
    return lambda question: answer_from_manual(
        question, Environment({**user_env, "MANPATH": str(home_directory / "man")}, str(home_directory), os.getpid())
    )


def test_cluster_is_explained_per_option_with_source(manual_answerer):
    assert manual_answerer("what does garden -wqb roses do?") == (
        "**garden**: tend the beds\n\n"
        "- `-w` (`-w, --water`): Water the `*whole*` bed.\n"
        "- `-q`: Work quietly.\n"
        "- `-b` (`-b, --bed=NAME`): Choose a bed.\n\n"
        "Source: the local manual page, `man garden`."
    )


@pytest.mark.parametrize(
    ("question", "expected_line"),
    [
        ("explain garden -q", "- `-q`: Work quietly."),
        ("What is `garden --bed=roses`", "- `--bed=roses` (`-b, --bed=NAME`): Choose a bed."),
        ("what does garden -broses do", "- `-broses` (`-b, --bed=NAME`): Choose a bed."),
        ("what does sudo garden -depth mean", "- `-depth`: Dig first."),
        ("what does the -q flag in garden do", "- `-q`: Work quietly."),
        ("what does garden prune -q do", "- `-q`: Snip softly."),
        ("explain garden -w | garden -q", "- `-q`: Work quietly."),
        ("explain garden -qz", "- `-z`: not in this manual page."),
        ("what does garden do", "**garden**: tend the beds"),
    ],
)
def test_each_question_form_is_answered(manual_answerer, question, expected_line):
    assert expected_line in manual_answerer(question).splitlines()


@pytest.mark.parametrize(
    "question",
    [
        "",
        "what is garden",
        "explain garden design to me",
        "how do I garden -q",
        "what does nopage -x do",
        "explain -l x",
    ],
)
def test_unrelated_question_has_no_answer(manual_answerer, question):
    assert manual_answerer(question) is None
